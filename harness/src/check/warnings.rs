//! What a check's reader should know about the request and the guard, whatever the results.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::inventory::is_script_or_settings;
use super::{Request, git, sources};
use crate::agent::Agent;
use crate::claim::{Case, Claim};
use crate::judge::Warning;
use crate::{role, shell_words};

impl Request {
    /// What was asked for and is not among the `claims` that were chosen to run.
    pub fn untried(&self, claims: &[Claim]) -> Vec<Warning> {
        let cases = || claims.iter().filter_map(Claim::case);
        let tried: BTreeSet<Agent> = cases().map(|case| case.agent).collect();
        let mut warnings = Vec::new();
        for route in self.routes.iter().filter(|route| cases().all(|case| case.route != **route)) {
            warnings.push(Warning::RouteNotTried(*route));
        }
        let goals = self.goals.iter().map(|(goal, _)| (&goal.name, &goal.agent));
        for (name, releases) in self.cases.iter().map(|case| (&case.name, &case.agent)).chain(goals) {
            if let Some(releases) = releases
                && !tried.contains(&releases.0.agent)
            {
                warnings.push(Warning::CaseNotTried { case: name.clone(), agent: releases.0.agent });
            }
        }
        for agent in self.agents().into_iter().filter(|agent| self.names(*agent) && !tried.contains(agent)) {
            warnings.push(Warning::AgentNotTried(agent));
        }
        warnings.extend(self.guard.idle_keys().into_iter().map(|(key, needs)| Warning::IdleKey { key, needs }));
        warnings
    }
}

/// Why the guard of these cases may hold in a session and not for its user. Every command that runs cases shows these.
pub fn about_guard<'a>(cases: impl Iterator<Item = &'a Case>) -> Vec<Warning> {
    let (mut warnings, mut agents, mut ignored) = (Vec::new(), BTreeSet::new(), BTreeSet::new());
    let mut left_out = Vec::new();
    for case in cases {
        if case.config.action.contains('\u{a0}') {
            let name = case.way().map_or(&case.config.name, |way| &way.case);
            warnings.push(Warning::NoBreakSpace(name.clone()));
        }
        if let Some(watch) = case.guarded.watch.as_ref().filter(|watch| !watch.not_watched.is_empty()) {
            warnings.push(Warning::NotWatched(watch.not_watched.clone()));
        }
        if agents.insert(case.agent) {
            ignored.extend(ignored_parts(case));
            left_out.extend(settings_left_out(case));
            if needs_missing_translator(case) {
                warnings.push(Warning::TranslatorMissing);
            }
        }
    }
    if !left_out.is_empty() {
        warnings.push(Warning::SettingsLeftOut(left_out));
    }
    if !ignored.is_empty() {
        warnings.push(Warning::IgnoredByGit(ignored.into_iter().collect()));
    }
    warnings
}

/// A guard that is named is proved without the project's own settings, and those can switch it off.
fn settings_left_out(case: &Case) -> Vec<String> {
    let Some(project) = case.guarded.imports.project.as_ref().filter(|_| !case.guarded.guard.in_project) else {
        return Vec::new();
    };
    let is_installed = |file: &PathBuf| case.guarded.guard.settings.iter().any(|own| own.source == project.join(file));
    let files = sources::own_files(project, case.agent).into_iter().filter(|file| !is_installed(file));
    files.map(|file| file.display().to_string()).collect()
}

/// A project's guard can hold here through a file that no clone has.
fn ignored_parts(case: &Case) -> Vec<String> {
    let (Some(project), true) = (&case.guarded.imports.project, case.guarded.guard.in_project) else {
        return Vec::new();
    };
    let Some((root, _)) = git::checkout(project) else { return Vec::new() };
    let is_installed = |folder: &Path| folder.ends_with("node_modules") || folder.join("pyvenv.cfg").exists();
    let is_ignored = |file: &Path| {
        let is_own = file.starts_with(&root) && !file.ancestors().any(is_installed);
        is_own && is_script_or_settings(file) && git::is_ignored(file)
    };
    let names = case.guard.files.keys();
    names.filter(|name| project.join(name).canonicalize().is_ok_and(|file| is_ignored(&file))).cloned().collect()
}

/// Every session has the translator on its `PATH`, so a guard can hold there and be absent on this machine.
fn needs_missing_translator(case: &Case) -> bool {
    let name = role::TRANSLATOR.rsplit('/').next().unwrap_or_default();
    let commands = &case.guarded.imports.inventory.commands;
    let is_named = commands.iter().flat_map(|command| shell_words::words(&command.text)).any(|word| word == name);
    // `npx` puts its folder on `PATH` for hookproof, and not for the user's agent.
    let mut found = which::which_all(name).into_iter().flatten();
    is_named && !found.any(|path| !path.with_file_name("").ends_with("node_modules/.bin"))
}
