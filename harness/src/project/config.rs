//! `hookproof.toml`

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::{GuardConfig, Known, Wanted};
use crate::error::{Error, Result, usage};
use crate::format::{self, Format};
use crate::release::{ReleaseId, ReleaseName, Versions};
use crate::stored;
use crate::toml_file::TomlFile;

pub const CONFIG_FILE: &str = "hookproof.toml";

/// Paths are relative to the file's folder.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    format: Format<{ format::PROJECT }>,
    /// The project's own scenario files and folders.
    pub scenarios: Vec<PathBuf>,
    /// Whether the built-in scenarios run beside them.
    pub builtin: bool,
    /// The folder of pins and vendored schemas.
    pub vendor: Option<PathBuf>,
    /// Pinned releases, besides those in that folder.
    pub pins: Vec<Pinned>,
    /// Whether `diff`, `gate` and `bump` explore a release for its runtime schemas.
    pub runtime_schemas: bool,
    pub guard: GuardConfig,
    /// The project's own goal files.
    pub goals: Vec<PathBuf>,
    pub case: Vec<Wanted>,
    /// Fail on gaps that `[[known]]` does not list.
    pub strict: bool,
    pub known: Vec<Known>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Pinned(pub ReleaseId);

impl Default for Config {
    fn default() -> Self {
        Config {
            format: Default::default(),
            scenarios: Vec::new(),
            builtin: true,
            vendor: None,
            pins: Vec::new(),
            runtime_schemas: true,
            guard: GuardConfig::default(),
            goals: Vec::new(),
            case: Vec::new(),
            strict: false,
            known: Vec::new(),
        }
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Config> {
        let file = TomlFile { origin: &path.display().to_string(), text: &stored::read_text(path)? };
        let config: Config = file.parse(format::PROJECT)?;
        config.fault().map_or(Ok(config), |(at, message)| Err(file.error(&at, &message)))
    }

    /// Points an error at a case of the file, unless it shows a place in another file already.
    pub fn at_case(path: &Path, case: usize, error: Error) -> Error {
        match (stored::read_text(path), error.to_string()) {
            (Ok(text), message) if !message.contains('\n') => {
                TomlFile { origin: &path.display().to_string(), text: &text }.error(&format!("case.{case}"), &message)
            }
            _ => error,
        }
    }

    /// What the types cannot rule out, and the dotted path at which it is.
    fn fault(&self) -> Option<(String, String)> {
        let mut names = BTreeSet::new();
        if let Some(at) = self.case.iter().position(|case| !names.insert(case.name())) {
            return Some((format!("case.{at}"), "an earlier case has this name; give each its own".to_owned()));
        }
        self.known.iter().enumerate().find_map(|(at, known)| {
            let is_the_guards = known.case.is_some() || known.route.is_some() || known.is_about_a_goal();
            let message = match &known.case {
                _ if known.scenario.is_some() == is_the_guards => {
                    "name either a `scenario`, or a `route`, `case` or `way` of the guard's".to_owned()
                }
                _ if known.scenario.as_ref().is_some_and(|name| name.starts_with("guard/")) => {
                    "name a gap of the guard's by its `case` and its `route` or `way`; a miss on the direct route cannot be known"
                        .to_owned()
                }
                Some(case) if !names.contains(case.as_str()) => {
                    format!("there is no case `{case}`{}", crate::text::suggestion(case, names.iter().copied()))
                }
                _ => return None,
            };
            Some((format!("known.{at}"), message))
        })
    }
}

impl TryFrom<String> for Pinned {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        match text.trim().parse()? {
            ReleaseName { agent, versions: Versions::Exact(version) } => Ok(Pinned(ReleaseId::new(agent, version))),
            ReleaseName { agent, .. } => {
                Err(usage!("a pin names one exact release, as in `{agent}@{}`", agent.distribution.oldest.0))
            }
        }
    }
}
