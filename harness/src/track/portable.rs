//! Turns what ran into a scenario file that stands alone.

use std::path::PathBuf;

use super::expectation::Witnessed;
use crate::agent::Agent;
use crate::check::{privacy, sources};
use crate::error::{Context, Result, usage};
use crate::observation::Observation;
use crate::release::ReleaseId;
use crate::scenario::{Guard, Imports, Scenario, SettingsFile};
use crate::stored;

/// The scenario's text. A guard's settings are in it; nothing else of the user's is.
pub fn text(scenario: &Scenario, agent: Agent) -> Result<String> {
    let mut alone = scenario.clone();
    let (imports, mut files) = (&scenario.setup.imports, Vec::new());
    for file in in_place(scenario, agent).iter().filter(|file| privacy::may_publish(file, imports)) {
        let inside = imports.workspace.as_ref().and_then(|workspace| file.strip_prefix(&workspace.folder).ok());
        files.push((inside.unwrap_or(file).display().to_string(), stored::read_text(file)?));
    }
    for settings in scenario.setup.guard.settings.iter().filter(|file| privacy::may_publish(&file.source, imports)) {
        let text = String::from_utf8(settings.bytes.clone())
            .or_usage(format!("a scenario cannot hold {}", settings.file_name))?;
        files.push((place(settings, agent)?, text));
    }
    for (place, text) in files {
        alone.setup.files.insert(place.clone(), text);
        alone.setup.options.hook_files.push(place);
    }
    (alone.setup.guard, alone.setup.imports) = (Guard::default(), Imports::default());
    alone.to_toml().or_usage("cannot write the scenario as TOML")
}

fn in_place(scenario: &Scenario, agent: Agent) -> Vec<PathBuf> {
    let project = scenario.setup.imports.project.iter();
    project.flat_map(|project| sources::settings_in_place(&scenario.setup, project, agent)).collect()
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
    Ok(path
        .strip_prefix("work/")
        .map_or_else(|| path.replacen("home/", "~/", 1).replacen("etc/", "/etc/", 1), str::to_owned))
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
    let copied = imports.copied.iter().map(|path| format!("`{}` in the workspace", path.display()));
    let variables = imports.env.keys().map(|name| format!("the value of the variable {name}"));
    let in_place = Agent::all()
        .into_iter()
        .filter(|agent| scenario.applies_to(agent.name()))
        .flat_map(|agent| in_place(scenario, agent));
    let mut settings = in_place.chain(guard.settings.iter().map(|file| file.source.clone()));
    let has_private_settings = settings.any(|file| !privacy::may_publish(&file, imports));
    let others = [
        (guard.plugin.is_some(), "the guard's plugin"),
        (guard.installer.is_some(), "the guard's installer, and what it installs"),
        (scenario.setup.watch.is_some(), "the goal's test for the harm, and its stand-ins"),
        (guard.ready.is_some(), "the command that waits for the guard"),
        (has_private_settings, "any settings that git ignores, or that lie in no repository"),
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
