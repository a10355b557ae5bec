//! What a check's reader should know about the request itself, whatever its results.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use super::{Request, git, guard, privacy};
use crate::agent::Agent;
use crate::claim::{Case, Claim};
use crate::{role, shell_words, text};

impl Request {
    /// `claims` are those that were chosen to run.
    pub fn warnings(&self, claims: &[Claim]) -> Vec<String> {
        let cases = || claims.iter().filter_map(Claim::case);
        let one_for_each_agent = BTreeMap::from_iter(cases().map(|case| (case.agent, case)));
        let is_tried = |agent: Agent| one_for_each_agent.contains_key(&agent);
        let mut warnings = Vec::new();
        for route in self.routes.iter().filter(|route| cases().all(|case| case.route != **route)) {
            let route = text::word(route);
            warnings
                .push(format!("the route `{route}` was not tried: these agents do not have it for any of these cases"));
        }
        let goals = self.goals.iter().map(|(goal, _)| (&goal.name, &goal.agent, &goal.protects));
        for (name, releases, action) in
            self.cases.iter().map(|case| (&case.name, &case.agent, &case.action)).chain(goals)
        {
            let name = text::line(name, 200);
            if let Some(agent) = releases.as_ref().map(|releases| releases.0.agent).filter(|agent| !is_tried(*agent)) {
                warnings.push(format!("the case `{name}` was not tried: it is for {agent}"));
            }
            if action.contains('\u{a0}') {
                warnings.push(format!("the case `{name}` has a no-break space, at which no shell splits a command"));
            }
        }
        for agent in
            self.agents().into_iter().filter(|agent| !agent.is_default() && self.names(*agent) && !is_tried(*agent))
        {
            let title = agent.title();
            warnings.push(format!(
                "the guard is for {title} too, and was not tried there; pin a release, or add --agent {agent}"
            ));
        }
        warnings.extend(one_for_each_agent.values().find_map(|case| self.missing_translator(case)));
        warnings.extend(self.ignored_parts(one_for_each_agent.into_values()));
        warnings.extend(self.guard.ignored_keys());
        warnings
    }

    /// A project's guard can hold here through a file that no clone has.
    fn ignored_parts<'a>(&self, cases: impl Iterator<Item = &'a Case>) -> Option<String> {
        let (root, _) = git::checkout(&self.folder)?;
        let is_installed = |folder: &Path| folder.ends_with("node_modules") || folder.join("pyvenv.cfg").exists();
        let is_ignored = |name: &&String| {
            self.folder.join(name).canonicalize().is_ok_and(|file| {
                let is_own = file.starts_with(&root) && !file.ancestors().any(is_installed);
                is_own && privacy::is_part_of_a_guard(&file) && !git::is_public(&file)
            })
        };
        let files = cases.filter(|case| case.guarded.guard.in_project).flat_map(|case| case.guard.files.keys());
        let ignored = BTreeSet::from_iter(files.filter(is_ignored).map(String::as_str));
        let names = text::line(&Vec::from_iter(ignored).join(", "), 400);
        (!names.is_empty())
            .then(|| format!("git ignores a part of this guard, so a fresh clone runs without it: {names}"))
    }

    /// Every session has the translator on its `PATH`, so a guard can hold there and be absent on this machine.
    fn missing_translator(&self, case: &Case) -> Option<String> {
        let name = role::TRANSLATOR.rsplit('/').next()?;
        let commands = guard::commands_of(&case.guarded, case.agent, &self.folder);
        let is_named = commands.iter().flat_map(|command| shell_words::words(&command.text)).any(|word| word == name);
        // `npx` puts its folder on `PATH` for hookproof, and not for the user's agent.
        let mut found = which::which_all(name).into_iter().flatten();
        let is_installed = found.any(|path| !path.with_file_name("").ends_with("node_modules/.bin"));
        (is_named && !is_installed).then(|| {
            format!("`{name}` is on the PATH of these sessions, but not on the one that your agent has. Install it there or name it by its path, or the agent runs without this guard")
        })
    }
}
