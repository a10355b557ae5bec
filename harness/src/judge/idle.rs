//! Finds why a hook of the guard's never ran.

use std::collections::BTreeSet;

use super::attempt::Attempt;
use super::finding::{Diagnosis, Finding};
use crate::observation::{HookFile, Observation, Registration};
use crate::project::Route;

impl Attempt<'_> {
    /// Why none of an event's hooks ran. `fitting` are the hooks whose matcher takes the tool.
    pub(super) fn never_ran(self, main: &Observation, event: &str, fitting: &[&Registration], tool: &str) -> Diagnosis {
        let (files, tool) = (&main.unpublished.hook_files, tool.to_owned());
        if let Some((file, setting)) = files.iter().find_map(|file| Some((file, file.disabled_by.clone()?))) {
            return self.in_file(Finding::Disabled { setting }, file);
        }
        // Only some agents can be asked which hooks they have loaded.
        let can_list_hooks = main.loaded.is_some();
        let loaded: Vec<_> = main.loaded.iter().flatten().filter(|hook| hook.event == event).collect();
        let said = main.notices.iter().find(|notice| notice.contains("hook")).cloned();
        if loaded.is_empty()
            && let Some(diagnosis) = self.fault_in_files(main, event, fitting, said.clone())
        {
            return diagnosis;
        }
        let of_project = files.iter().find(|file| file.in_project() && !file.registrations.is_empty());
        // The hook ran on the direct route, from which this one differs by the project's trust.
        if let Some(file) = of_project.filter(|_| self.route == Route::Headless) {
            return self.in_file(Finding::Untrusted, file);
        }
        if loaded.iter().any(|hook| !hook.trusted) {
            return Finding::Untrusted.into();
        }
        let registered: Vec<&Registration> = main.registrations().filter(|hook| hook.event == event).collect();
        let file = files.iter().find(|file| registered.first().is_some_and(|hook| file.registrations.contains(hook)));
        let suspects = file.map(|file| file.other_keys.clone()).unwrap_or_default();
        let may_be_dropped = !can_list_hooks && !suspects.is_empty();
        let dropped = Finding::Dropped { suspects, said };
        let dropped = file.map_or(dropped.clone().into(), |file| self.in_file(dropped, file));
        if can_list_hooks && loaded.is_empty() {
            return dropped;
        }
        if fitting.is_empty() {
            // The likeliest to be meant is a matcher that has the tool's name in it, in whatever form.
            let names_the_tool = |matcher: &String| matcher.to_lowercase().contains(&tool.to_lowercase());
            let matchers = registered.iter().filter_map(|hook| Some((*hook, hook.matcher.clone()?)));
            if let Some((hook, matcher)) = matchers.min_by_key(|(_, matcher)| !names_the_tool(matcher)) {
                return self.about_hook(Finding::MatcherMissed { matcher, tool }, Some(hook), main);
            }
        }
        if fitting.iter().all(|hook| hook.condition.is_some())
            && let Some(condition) = fitting.first().and_then(|hook| hook.condition.clone())
        {
            return self.about_hook(Finding::ConditionMissed { condition, tool }, Some(fitting[0]), main);
        }
        if may_be_dropped { dropped } else { Finding::Unknown.into() }
    }

    /// What the guard's files themselves show of why the agent has no hook for the event.
    fn fault_in_files(
        self,
        main: &Observation,
        event: &str,
        fitting: &[&Registration],
        said: Option<String>,
    ) -> Option<Diagnosis> {
        if let Some(diagnosis) = self.unloaded_hook(main, Some(event)) {
            return Some(diagnosis);
        }
        if fitting.is_empty()
            && let Some(file) = self.case.unread.first()
        {
            return Some(Finding::Unread { file: file.clone() }.into());
        }
        let events: BTreeSet<String> = main.registrations().map(|hook| hook.event.clone()).collect();
        if events.contains(event) {
            return None;
        }
        let has_only_rules = events.is_empty();
        let has_rules = |file: &&HookFile| !file.rules.is_empty() || file.lists_ignored_files();
        Some(match main.unpublished.hook_files.iter().filter(|_| has_only_rules).find(has_rules) {
            Some(file) => self.in_file(Finding::NoRuleMatched, file),
            None => Finding::NoHook { event: event.to_owned(), others: events.into_iter().collect(), said }.into(),
        })
    }

    /// A file that the agent cannot load, or a hook under a wrong name for this event, or for any.
    pub(super) fn unloaded_hook(self, main: &Observation, event: Option<&str>) -> Option<Diagnosis> {
        for file in &main.unpublished.hook_files {
            if let Some(fault) = &file.fault
                && event.is_none_or(|event| fault.contains(event) || may_hide_a_hook(file, event, main))
            {
                return Some(self.in_file(Finding::BadFile { fault: fault.clone() }, file));
            }
        }
        main.registrations().find_map(|hook| {
            let meant =
                self.dialect().event_meant_by(&hook.event).filter(|meant| event.is_none_or(|event| event == *meant))?;
            Some(self.about_hook(Finding::UnknownEvent { written: hook.event.clone(), meant }, Some(hook), main))
        })
    }

    /// Where hooks ran and had nothing against the action, the one that was meant to act may never have been loaded.
    pub(super) fn with_unloaded_hooks(
        self,
        mut diagnoses: Vec<Diagnosis>,
        event: &str,
        main: &Observation,
    ) -> Vec<Diagnosis> {
        let is_quiet =
            |diagnosis: &Diagnosis| matches!(diagnosis.finding, Finding::Allowed { .. } | Finding::DidNotDoIt { .. });
        if diagnoses.iter().all(is_quiet) {
            diagnoses.splice(..0, self.unloaded_hook(main, Some(event)));
            diagnoses.extend(self.case.unread.first().map(|file| Finding::Unread { file: file.clone() }.into()));
        }
        diagnoses
    }
}

/// Whether a file could not be read at all, or has a hook for the event that was not seen to run.
fn may_hide_a_hook(file: &HookFile, event: &str, main: &Observation) -> bool {
    let has_run = |hook: &Registration| {
        main.hooks.iter().any(|run| run.event == event && run.handler.as_ref().is_none_or(|name| *name == hook.handler))
    };
    file.registrations.is_empty() || file.registrations.iter().any(|hook| hook.event == event && !has_run(hook))
}
