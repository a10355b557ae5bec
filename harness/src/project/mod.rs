//! Finds the scenarios and pins: the nearest `hookproof.toml` names them; without one, the built-in ones serve.

mod case;
mod config;
mod guard;
mod known;
mod then;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Deserializer};

pub use case::{CaseConfig, GoalConfig, HARMLESS, Route, Wanted, Wants, WrittenCase, WrittenTwin};
pub use config::{CONFIG_FILE, Config};
pub use guard::GuardConfig;
pub use known::{Acceptance, Known, Releases, today};
pub use then::{Effect, Then};

use crate::agent::Agent;
use crate::error::{Context, Result, usage};
use crate::release::{PIN_FILE, Pin, ReleaseId};
use crate::scenario::{self, Scenario};
use crate::toml_file::TomlFile;
use crate::{format, stored};

/// The files of `scenarios/`, `goals/` and `vendor-versions/` as they were at build time, by relative path.
pub mod embedded {
    include!(concat!(env!("OUT_DIR"), "/embedded.rs"));
}

#[derive(Debug, Clone, Default)]
pub struct Project {
    /// The folder that holds `hookproof.toml`, if there is one.
    pub root: Option<PathBuf>,
    pub config: Config,
}

impl Project {
    pub fn discover() -> Result<Project> {
        Self::around(&std::env::current_dir().or_usage("cannot tell the current folder")?)
    }

    /// The project around a folder that the user names, or else around the current one.
    pub fn at(folder: Option<&Path>) -> Result<Project> {
        folder
            .and_then(|folder| folder.canonicalize().ok())
            .map_or_else(Project::discover, |folder| Project::around(&folder))
    }

    pub fn around(folder: &Path) -> Result<Project> {
        match folder.ancestors().find(|folder| folder.join(CONFIG_FILE).is_file()) {
            Some(root) => Ok(Project { root: Some(root.to_owned()), config: Config::read(&root.join(CONFIG_FILE))? }),
            None => Ok(Project::default()),
        }
    }

    /// The project's scenarios, by name. Its own take the place of built-in ones of the same name.
    pub fn scenarios(&self) -> Result<Vec<Scenario>> {
        let mut scenarios = BTreeMap::new();
        for (path, text) in
            embedded::SCENARIOS.iter().filter(|(path, _)| self.config.builtin && path.ends_with(".toml"))
        {
            let parsed = scenario::parse(
                path.trim_end_matches(".toml"),
                &TomlFile { origin: path, text },
                None,
                &Agent::names(),
            )?;
            scenarios.extend(parsed.into_iter().map(|scenario| (scenario.name.clone(), scenario)));
        }
        let folders: Vec<PathBuf> =
            self.root.iter().flat_map(|root| self.config.scenarios.iter().map(|folder| root.join(folder))).collect();
        scenarios.extend(read_scenarios(&folders)?.into_iter().map(|scenario| (scenario.name.clone(), scenario)));
        Ok(scenarios.into_values().collect())
    }

    /// The folder of pins and vendored schemas, if the project names one.
    pub fn vendor_folder(&self) -> Option<PathBuf> {
        Some(self.root.as_ref()?.join(self.config.vendor.as_ref()?))
    }

    /// The pins in the project's vendor folder.
    pub fn own_pins(&self) -> Result<Vec<Pin>> {
        let mut pins = Vec::new();
        for folder in self.vendor_folder().iter().flat_map(|vendor| Agent::names().map(|agent| vendor.join(agent))) {
            let entries = std::fs::read_dir(&folder).into_iter().flatten().flatten();
            for entry in entries.filter(|entry| entry.path().is_dir() && !is_hidden(&entry.file_name())) {
                let path = entry.path().join(PIN_FILE);
                let pin: Pin =
                    stored::parse_json(&stored::read_text(&path)?, &path.display().to_string(), format::PIN)?;
                if !entry.path().ends_with(format!("{}/{}", pin.agent, pin.version)) {
                    return Err(usage!("{} pins {}, which is not what its folder is named", path.display(), pin.id()));
                }
                pins.push(pin);
            }
        }
        Ok(pins)
    }

    /// The releases that the project itself pins, oldest first.
    pub fn own_releases(&self) -> Result<Vec<ReleaseId>> {
        let listed = self.config.pins.iter().map(|pin| pin.0.clone());
        let releases: BTreeSet<ReleaseId> = self.own_pins()?.iter().map(Pin::id).chain(listed).collect();
        Ok(releases.into_iter().collect())
    }

    /// The newest built-in pin of each agent.
    pub fn newest_builtin() -> Result<Vec<ReleaseId>> {
        let (builtin, _) = Project::default().pins()?;
        Ok(builtin.chunk_by(|a, b| a.agent == b.agent).filter_map(|pins| pins.last().cloned()).collect())
    }

    /// The releases that the project pins, or else the built-in ones; and every known digest.
    pub fn pins(&self) -> Result<(Vec<ReleaseId>, Vec<Pin>)> {
        let mut digests = self.own_pins()?;
        let mut pinned = self.own_releases()?;
        for (path, text) in embedded::VENDORED.iter().filter(|(path, _)| path.ends_with(PIN_FILE)) {
            digests.push(stored::parse_json(text, path, format::PIN)?);
        }
        if pinned.is_empty() {
            pinned = digests.iter().map(Pin::id).collect();
        }
        pinned.sort();
        Ok((pinned, digests))
    }
}

/// Reads a key that takes one value, or a list of them.
fn one_or_many<'de, T: Deserialize<'de>, D: Deserializer<'de>>(from: D, expected: &str) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Written<T> {
        One(T),
        Many(Vec<T>),
    }
    Ok(match Written::deserialize(from).map_err(|_| serde::de::Error::custom(expected))? {
        Written::One(one) => vec![one],
        Written::Many(many) => many,
    })
}

fn is_hidden(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".")
}

/// The scenarios in these files and folders, each named by its path within what was given.
pub fn read_scenarios(paths: &[PathBuf]) -> Result<Vec<Scenario>> {
    let mut scenarios: BTreeMap<String, Scenario> = BTreeMap::new();
    let here = std::env::current_dir().unwrap_or_default();
    for top in paths {
        let walk = walkdir::WalkDir::new(top).follow_links(true).sort_by_file_name().into_iter();
        for entry in walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name())) {
            let entry = entry.or_usage("cannot read scenarios")?;
            let path = entry.path();
            let is_scenario = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
                && entry.file_name() != CONFIG_FILE;
            if entry.file_type().is_dir() || !(is_scenario || entry.depth() == 0) {
                continue;
            }
            let within =
                if entry.depth() == 0 { Path::new(entry.file_name()) } else { path.strip_prefix(top).unwrap_or(path) };
            let origin = path.strip_prefix(&here).unwrap_or(path).display().to_string();
            let file = TomlFile { origin: &origin, text: &stored::read_text(path)? };
            for scenario in
                scenario::parse(&within.with_extension("").to_string_lossy(), &file, Some(path), &Agent::names())?
            {
                if let Some(twin) = scenarios.insert(scenario.name.clone(), scenario) {
                    let other = twin.source.map(|source| source.path).unwrap_or_default();
                    return Err(usage!(
                        "{origin}: the scenario `{}` is also in {}; rename one",
                        twin.name,
                        other.display()
                    ));
                }
            }
        }
    }
    Ok(scenarios.into_values().collect())
}
