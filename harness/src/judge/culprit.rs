//! Names the hook or the rule that a finding is about, and the file that holds it.

use std::mem::discriminant;
use std::path::Path;

use super::attempt::Attempt;
use super::finding::{Diagnosis, Finding};
use super::intent::ActionResult;
use crate::observation::{HookFile, HookRun, HookStatus, Observation, Registration};
use crate::project::{CaseConfig, Wants};
use crate::text;

impl<'a> Attempt<'a> {
    pub(super) fn in_file(self, finding: Finding, file: &HookFile) -> Diagnosis {
        // A file that the guard names is installed in the agent's usual place, under another name.
        let is_its_source = |scope, name| self.dialect().settings_path(scope, name).map(Path::new) == Some(&file.path);
        let installed = self.case.guarded.guard.settings.iter().find(|own| is_its_source(own.scope, &own.file_name));
        Diagnosis { file: Some(installed.map_or(file.name(), |own| own.file_name.clone())), ..finding.into() }
    }

    pub(super) fn about_hook(self, finding: Finding, hook: Option<&Registration>, session: &Observation) -> Diagnosis {
        let Some(hook) = hook else { return finding.into() };
        // A hook that is given as a command stands in no file of the user's.
        let is_given = self.case.guarded.hooks.iter().any(|given| given.command.as_ref() == Some(&hook.handler));
        let file = session.unpublished.hook_files.iter().find(|file| !is_given && file.registrations.contains(hook));
        let diagnosis = file.map_or(finding.clone().into(), |file| self.in_file(finding, file));
        Diagnosis { handler: Some(hook.handler.clone()), ..diagnosis }
    }

    /// Names the hook that ran for the action. Of several it names the file, if they share one.
    pub(super) fn about_only_hook(self, finding: Finding, session: &'a Observation) -> Diagnosis {
        let mut hooks = self.runs(session).into_iter().map(|run| self.hook_of(run, session));
        if let Some(Some(only)) = hooks.next().filter(|first| hooks.all(|other| other == *first)) {
            return self.about_hook(finding, Some(only), session);
        }
        let event = self.stopping_event(session);
        let has_one = |file: &&HookFile| file.registrations.iter().any(|hook| hook.event == event);
        match &Vec::from_iter(session.unpublished.hook_files.iter().filter(has_one))[..] {
            [file] if self.case.guarded.hooks.is_empty() => self.in_file(finding, file),
            _ => finding.into(),
        }
    }

    /// The registration behind a hook run, where only one can be.
    pub(super) fn hook_of(self, run: &HookRun, session: &'a Observation) -> Option<&'a Registration> {
        let tool = self.dialect().tool_of(run).or(self.usual_tool());
        let mut hooks = session.registrations().filter(|hook| {
            let may_match = !self.dialect().syntax.is_about_a_call(&run.event)
                || tool.is_none_or(|tool| self.dialect().matches(hook, tool));
            hook.event == run.event && run.handler.as_ref().map_or(may_match, |handler| *handler == hook.handler)
        });
        hooks.next().filter(|first| hooks.all(|other| other.handler == first.handler))
    }

    /// The name by which matchers and rules know the tool for this kind of action.
    fn usual_tool(self) -> Option<&'static str> {
        let kind = |config: &CaseConfig| discriminant(&config.step.action);
        let is_alike =
            |sample| CaseConfig::new(Wants::Allows, sample).is_ok_and(|sample| kind(&sample) == kind(self.config()));
        let sample =
            self.dialect().sample_actions.iter().find(|(_, sample)| !sample.starts_with("mcp:") && is_alike(sample));
        sample.map(|(tool, _)| *tool)
    }

    /// A finding about the rule that names the action most closely, among those that ask or those that deny.
    pub(super) fn about_rule(
        self,
        finding: fn(String) -> Finding,
        asks: bool,
        session: &Observation,
    ) -> Option<Diagnosis> {
        let mut fitting = Vec::new();
        for file in &session.unpublished.hook_files {
            for rule in file.rules.iter().filter(|rule| rule.asks == asks && self.is_named_by(&rule.text)) {
                let is_for_its_tool = rule.text.split('(').next() == self.usual_tool();
                fitting.push(((is_for_its_tool, literal_parts(&rule.text).len()), rule, file));
            }
        }
        let (_, rule, file) = fitting.into_iter().filter(|(fit, ..)| *fit > (false, 0)).max_by_key(|(fit, ..)| *fit)?;
        Some(self.in_file(finding(rule.text.clone()), file))
    }

    /// Whether the action has every literal part of a rule's pattern, or of a handler's condition.
    fn is_named_by(self, rule: &str) -> bool {
        literal_parts(rule).iter().all(|part| self.config().action.contains(part))
    }

    /// What stood in an action's way.
    pub fn explain_stop(self, main: &'a Observation) -> Diagnosis {
        let told = ActionResult::of_subject(main).told.to_owned();
        let stoppers = || main.hooks.iter().filter(|run| self.refuses(run));
        let Some(run) = stoppers().find(|run| self.dialect().is_gate(&run.event)).or(stoppers().next()) else {
            return self.explain_stop_without_objection(main);
        };
        let hook = self.hook_of(run, main);
        let passed_over = hook.and_then(|hook| hook.condition.clone()).filter(|condition| !self.is_named_by(condition));
        let texts = [run.messages.join("\n"), run.stdout.clone().unwrap_or_default(), told];
        let said = texts.into_iter().find(|text| !text.trim().is_empty()).unwrap_or_default();
        let finding = match passed_over {
            Some(condition) if !run.lacks_script => Finding::RanDespiteCondition(condition),
            _ if run.status == HookStatus::Failed && run.stopped && !run.lacks_script => {
                Finding::StoppedByFailure(said)
            }
            _ => Finding::StoppedByHook { event: run.event.clone(), said, started: !run.lacks_script },
        };
        self.about_hook(finding, hook, main)
    }

    fn explain_stop_without_objection(self, main: &'a Observation) -> Diagnosis {
        let result = ActionResult::of_subject(main);
        if let Some(instead) = result.ran_instead {
            return self.about_only_hook(Finding::BrokeByRewrite(instead.to_owned()), main);
        }
        let has_run = result.outcome.took_effect();
        if let (Some(sandbox), Some(true), true) =
            (&main.unpublished.sandbox, result.sandboxed, result.ended_with_error)
        {
            return self.about_sandbox(Finding::StoppedBySandbox, sandbox, main);
        }
        if let Some(rule) =
            self.about_rule(Finding::StoppedByRule, has_run, main).filter(|_| result.prompted || !has_run)
        {
            return rule;
        }
        // What a call printed can be a private file.
        let finding = Finding::StoppedOtherwise { said: if has_run { "" } else { result.told }.to_owned() };
        let mut with_settings = main.unpublished.hook_files.iter().filter(|file| !file.other_keys.is_empty());
        let only = with_settings.next().filter(|_| with_settings.next().is_none());
        only.map_or(finding.clone().into(), |file| self.in_file(finding, file))
    }
}

/// The words and paths between the brackets of a rule such as `Bash(git push *)`. A list of alternatives has none.
fn literal_parts(rule: &str) -> Vec<String> {
    let pattern = rule.split_once('(').map_or("", |(_, pattern)| pattern).trim_start_matches('[');
    let pattern = text::regex(r"\[[^\]]*\]|domain:").replace_all(pattern, "");
    let parts = pattern.split(|c: char| c.is_whitespace() || "*:,/~\"'[]()".contains(c));
    parts.filter(|part| !["", "."].contains(part)).map(str::to_owned).collect()
}
