//! Turns what ran into a scenario file that stands alone.

use super::expectation::Witnessed;
use crate::agent::Agent;
use crate::error::{Context, Result, usage};
use crate::observation::Observation;
use crate::release::ReleaseId;
use crate::scenario::{Guard, Imports, Scenario, SettingsFile};

/// The scenario's text. A guard's settings are in it; nothing else of the user's is.
pub fn text(scenario: &Scenario, agent: Agent) -> Result<String> {
    let mut alone = scenario.clone();
    if let Some(settings) = &scenario.setup.guard.settings {
        let text = String::from_utf8(settings.bytes.clone())
            .or_usage(format!("a scenario cannot hold {}", settings.file_name))?;
        let place = place(settings, agent)?;
        alone.setup.files.insert(place.clone(), text);
        alone.setup.options.hook_files.push(place);
    }
    (alone.setup.guard, alone.setup.imports) = (Guard::default(), Imports::default());
    alone.to_toml().or_usage("cannot write the scenario as TOML")
}

/// The text of a scenario that expects what a probe showed.
pub fn of_probe(probe: &Scenario, observation: &Observation, id: &ReleaseId) -> Result<String> {
    let expects = vec![Witnessed { scenario: probe, observation, id }.described()];
    text(
        &Scenario { about: format!("Saved from a probe of {} {}.", id.agent, id.version), expects, ..probe.clone() },
        id.agent,
    )
}

/// Where the agent reads a settings file, as a scenario's `files` spell it.
fn place(settings: &SettingsFile, agent: Agent) -> Result<String> {
    let path = agent.dialect.settings_path(settings.scope, &settings.file_name);
    let path = path.ok_or_else(|| usage!("{} has no place for {}", agent.title(), settings.file_name))?;
    Ok(path.strip_prefix("work/").map_or_else(|| path.replacen("home/", "~/", 1), str::to_owned))
}

/// For the one who saves a scenario, where it may not do what the session did.
pub fn warning(scenario: &Scenario) -> Option<String> {
    let left_out = Some(left_out(scenario)).filter(|left_out| !left_out.is_empty())?;
    Some(format!(
        "warning: the scenario leaves out {}. If the hook needs a script, add it to `files`",
        left_out.join("; ")
    ))
}

/// What the session took from the user's machine, and its text leaves out. Names no path outside the workspace.
pub fn left_out(scenario: &Scenario) -> Vec<String> {
    let (guard, imports) = (&scenario.setup.guard, &scenario.setup.imports);
    let copied = imports.copied.keys().map(|path| format!("`{}` in the workspace", path.display()));
    let variables = imports.env.keys().map(|name| format!("the value of the variable {name}"));
    let others = [
        (guard.plugin.is_some(), "the guard's plugin"),
        (guard.installer.is_some(), "the guard's installer, and what it installs"),
        (guard.ready.is_some(), "the command that waits for the guard"),
        (imports.fixture.is_some(), "the fixture"),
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
