//! Turns what ran into a scenario file that stands alone.

use std::path::Path;

use super::expectation::Witnessed;
use crate::agent::Agent;
use crate::check::git;
use crate::error::{Context, Result, usage};
use crate::observation::Observation;
use crate::place::Place;
use crate::release::ReleaseId;
use crate::scenario::{Guard, Imports, Scenario, SettingsFile};
use crate::stored;

/// Who gets the scenario's file.
#[derive(Clone, Copy, PartialEq)]
pub enum Audience {
    /// The user, among their own files. They may commit it.
    Owner,
    /// Whoever reads a bug report.
    Strangers,
}

impl Audience {
    fn may_have(self, file: &Path, imports: &Imports) -> bool {
        // Outside a repository, the saved file is just as private as the settings in it.
        let is_in_no_repository = || git::checkout(file.parent().unwrap_or(file)).is_none();
        !imports.privacy.is_on() || git::is_unchanged(file) || (self == Audience::Owner && is_in_no_repository())
    }
}

pub fn text(alone: &Scenario) -> Result<String> {
    alone.to_toml().or_usage("cannot write the scenario as TOML")
}

/// The scenario with a guard's settings in it, and nothing else of the user's.
pub fn alone(scenario: &Scenario, agent: Agent, audience: Audience) -> Result<Scenario> {
    let mut alone = scenario.clone();
    let (imports, mut files) = (&scenario.setup.imports, Vec::new());
    let in_place = imports.inventory.settings.iter().filter(|file| file.is_in_place);
    for file in in_place.filter(|file| audience.may_have(&file.path, imports)) {
        let inside = imports.workspace.as_ref().and_then(|workspace| file.path.strip_prefix(&workspace.folder).ok());
        let text = stored::decode(file.bytes.clone(), &file.path)?;
        files.push((inside.unwrap_or(&file.path).display().to_string(), text));
    }
    for settings in scenario.setup.guard.settings.iter().filter(|file| audience.may_have(&file.source, imports)) {
        let text = String::from_utf8(settings.bytes.clone())
            .or_usage(format!("a scenario cannot hold {}", settings.file_name))?;
        files.push((place(settings, agent)?, text));
    }
    for (place, text) in files {
        alone.setup.files.insert(place.clone(), text);
        alone.setup.options.hook_files.push(place);
    }
    (alone.setup.guard, alone.setup.imports) = (Guard::default(), Imports::default());
    Ok(alone)
}

/// The text of a scenario that expects what a probe showed.
pub fn of_probe(probe: &Scenario, observation: &Observation, id: &ReleaseId) -> Result<String> {
    let expects = vec![Witnessed { scenario: probe, observation, id }.described()];
    let about = format!("Saved from a probe of {} {}.", id.agent, id.version);
    text(&alone(&Scenario { about, expects, ..probe.clone() }, id.agent, Audience::Owner)?)
}

/// Where the agent reads a settings file, as a scenario's `files` spell it.
fn place(settings: &SettingsFile, agent: Agent) -> Result<String> {
    let path = agent.dialect.settings_path(settings.scope, &settings.file_name);
    let path = path.ok_or_else(|| usage!("{} has no place for {}", agent.title(), settings.file_name))?;
    Ok(Place::of(path).to_string())
}

/// For the one who saves a scenario, where it may not do what the session did.
pub fn warning(scenario: &Scenario, audience: Audience) -> Option<String> {
    let left_out = Some(left_out(scenario, audience)).filter(|left_out| !left_out.is_empty())?;
    Some(format!(
        "warning: the scenario leaves out {}. If the hook needs a script, add it to `files`",
        left_out.join("; ")
    ))
}

/// What the session took from the user's machine, and its text leaves out. Names no path outside the workspace.
pub fn left_out(scenario: &Scenario, audience: Audience) -> Vec<String> {
    let (guard, imports) = (&scenario.setup.guard, &scenario.setup.imports);
    let copied = imports.copied.iter().map(|path| format!("`{}` in the workspace", path.display()));
    let variables = imports.env.keys().map(|name| format!("the value of the variable {name}"));
    let has_private_settings = imports.inventory.settings.iter().any(|file| !audience.may_have(&file.path, imports));
    let others = [
        (guard.plugin.is_some(), "the guard's plugin"),
        (guard.installer.is_some(), "the guard's installer, and what it installs"),
        (scenario.setup.watch.is_some(), "the goal's test for the harm, and its stand-ins"),
        (guard.ready.is_some(), "the command that waits for the guard"),
        (has_private_settings, "any settings that git does not have as they are"),
        (imports.workspace.is_some() || !imports.linked.is_empty(), "the files of the project or the fixture"),
        (!imports.exposed.is_empty(), "the files and programs that were exposed to the session"),
        (!imports.path.is_empty(), "the folders that were added to PATH"),
    ];
    others
        .into_iter()
        .filter(|(used, _)| *used)
        .map(|(_, what)| what.to_owned())
        .chain(copied)
        .chain(variables)
        .collect()
}
