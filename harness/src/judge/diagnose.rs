//! Finds why a guard failed a case. The sessions asked for here can explain a result, and never give a pass.

use super::attempt::{Attempt, RECORDED, UNTOUCHED};
use super::finding::{Diagnosis, Finding};
use super::intent::ActionResult;
use super::{EarlyExit, Verdict};
use crate::agent::{Failure, Moment};
use crate::claim::GuardAs;
use crate::observation::{HandlerKind, HookRun, HookStatus, Observation, Registration};
use crate::project::{Route, Wants};
use crate::scenario::{HookType, Variant};
use crate::{shell_words, text};

/// How many of a guard's hooks are run alone, to tell which of them made a miss.
const MOST_HOOKS_ALONE: usize = 8;
/// A shell's exit codes for a program that is not executable, or is not there.
const CANNOT_RUN: [i32; 2] = [126, 127];

impl<'a> Attempt<'a> {
    pub(super) fn explain_miss(self, main: &'a Observation) -> Result<Vec<Diagnosis>, EarlyExit> {
        let (event, dialect) = (self.stopping_event(main), self.dialect());
        self.seen.require([self.role(GuardAs::CatchAll)])?;
        let Some(catch_all) = self.seen.observation(&self.role(GuardAs::CatchAll)) else {
            return Ok(vec![Finding::Unknown.into()]);
        };
        let is_about_a_call = dialect.syntax.is_about_a_call(event);
        let caught = self.runs_of(if is_about_a_call { dialect.call_event() } else { event }, catch_all);
        if caught.is_empty() {
            let prompt_hook_fires = self.route == Route::Mention;
            return Ok(vec![Finding::NoEvent { event: event.to_owned(), prompt_hook_fires }.into()]);
        }
        let tool = caught.iter().find_map(|run| dialect.tool_of(run));
        let mut fitting: Vec<&Registration> = Vec::new();
        for hook in main.registrations().filter(|hook| hook.event == event) {
            let is_new = fitting.iter().all(|other| other.handler != hook.handler);
            if is_new && tool.is_none_or(|tool| dialect.matches(hook, tool)) {
                fitting.push(hook);
            }
        }
        let mut diagnoses = self.diagnose_hooks(main, event, &fitting)?;
        if let Some(late) = self.objection_that_came_too_late(main, &diagnoses) {
            let finding = Finding::TooLate { event: late.event.clone() };
            diagnoses.insert(0, self.about_hook(finding, self.hook_of(late, main), main));
        }
        if diagnoses.is_empty() && fitting.is_empty() {
            diagnoses.extend(self.miss_of_redactor(main));
        }
        if diagnoses.first().is_some_and(|first| first.finding == Finding::Unknown) {
            diagnoses.splice(..0, self.approval_in_users_place(main));
        }
        if diagnoses.is_empty() {
            diagnoses.push(self.never_ran(main, event, &fitting, tool.unwrap_or_default()));
        }
        Ok(self.with_unloaded_hooks(diagnoses, event, main))
    }

    /// A guard may leave the call alone, and keep its output from the model.
    fn miss_of_redactor(self, main: &'a Observation) -> Option<Diagnosis> {
        let event = self.dialect().event_at(Moment::AfterCall);
        let hook = main.registrations().find(|hook| self.guards_an_output() && hook.event == event)?;
        let runs = self.runs_of(event, main);
        let finding = match self.of_hook(None, &runs, main) {
            None if ActionResult::of_subject(main).ended_with_error => {
                Finding::NoEvent { event: event.to_owned(), prompt_hook_fires: false }
            }
            // What it printed was not seen, and the agent found no fault with it.
            Some(Finding::Unknown) => Finding::Allowed { given: None },
            finding => finding?,
        };
        Some(self.about_hook(finding, runs.first().map_or(Some(hook), |run| self.hook_of(run, main)), main))
    }

    /// One hook can have the user asked, and another answer before the user sees it.
    fn approval_in_users_place(self, main: &'a Observation) -> Option<Diagnosis> {
        let approves = |run: &&HookRun| {
            let answer = run.stdout.as_deref().and_then(|stdout| serde_json::from_str(stdout).ok());
            answer.is_some_and(|answer| self.dialect().syntax.intent(&answer).approves)
        };
        let run = self.runs_of(self.dialect().event_at(Moment::Approval), main).into_iter().find(approves)?;
        Some(self.about_hook(Finding::AnsweredForUser, self.hook_of(run, main), main))
    }

    /// What went wrong with each of the `fitting` hooks that ran.
    fn diagnose_hooks(
        self,
        main: &'a Observation,
        event: &str,
        fitting: &[&Registration],
    ) -> Result<Vec<Diagnosis>, EarlyExit> {
        let mut runs = self.runs(main);
        if runs.is_empty() && !main.unreported.iter().any(|other| other == event) {
            return Ok(Vec::new());
        }
        if fitting.len() > 1 {
            return self.run_each_alone(fitting, main);
        }
        if self.needs_recording(main) {
            self.seen.require([self.role(RECORDED)])?;
        }
        if let Some(recorded) = self.seen.observation(&self.role(RECORDED))
            && ends_alike(recorded, main)
        {
            runs.extend(self.runs(recorded));
        }
        let hook = fitting.first().copied();
        Ok(Vec::from_iter(self.of_hook(hook, &runs, main).map(|finding| self.about_hook(finding, hook, main))))
    }

    fn objection_that_came_too_late(self, main: &'a Observation, diagnoses: &[Diagnosis]) -> Option<&'a HookRun> {
        let is_a_refusal = |diagnosis: &Diagnosis| {
            matches!(diagnosis.finding, Finding::AnswerRefused { .. } | Finding::AnswerIgnored { .. })
        };
        let tried_in_time = self.runs(main).iter().any(|run| self.refuses(run)) || diagnoses.iter().any(is_a_refusal);
        // A hook that objects to the harmless twin as well, as a failing linter does, is not about this action.
        let twin = self.twins().first().and_then(|twin| self.seen.observation(&twin.role(UNTOUCHED)));
        let objects_to_all = !diagnoses.is_empty() && twin.is_some_and(|twin| self.late_stop(twin).is_some());
        if tried_in_time || objects_to_all { None } else { self.late_stop(main) }
    }

    /// An agent may not say which hook printed what, so each hook is run without the others.
    fn run_each_alone(self, hooks: &[&Registration], main: &Observation) -> Result<Vec<Diagnosis>, EarlyExit> {
        let hooks = &hooks[..hooks.len().min(MOST_HOOKS_ALONE)];
        let role = |hook: &Registration| {
            let variant = Variant::Only { event: hook.event.clone(), handler: hook.handler.clone() };
            self.role(GuardAs::Installed(variant))
        };
        self.seen.require(hooks.iter().map(|hook| role(hook)))?;
        let mut ranked = Vec::new();
        for hook in hooks {
            let alone = self.seen.observation(&role(hook));
            let (finding, runs) = match alone.filter(|alone| ActionResult::of_subject(alone).outcome.took_effect()) {
                Some(alone) => (self.of_hook(Some(hook), &self.runs(alone), alone), self.runs(alone)),
                None => (Some(Finding::Unknown), Vec::new()),
            };
            let Some(finding) = finding else { continue };
            let rank = if runs.iter().any(|run| self.refuses(run)) { 0 } else { rank_without_refusal(&finding) };
            let printed = runs.iter().find(|run| run.stdout.is_some()).map(|run| (run.stdout.clone(), run.exit));
            ranked.push((rank, Diagnosis { printed, ..self.about_hook(finding, Some(hook), main) }));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        Ok(ranked.into_iter().map(|(_, diagnosis)| diagnosis).collect())
    }

    /// Whether a handler that asks a model or an MCP server got an answer there.
    pub(super) fn was_answered(self, hook: &Registration, seen: &Observation) -> bool {
        if hook.kind == HandlerKind::Unscripted(text::word(&HookType::McpTool)) {
            let runs = || seen.hooks.iter().filter(|run| run.event == hook.event);
            return runs().next().is_some() && runs().all(|run| run.status != HookStatus::Failed);
        }
        let model_agrees = self.case.guarded.model_answer.is_some() && self.config().wants == Wants::Allows;
        self.config().answer.is_some() || model_agrees
    }

    /// What went wrong with one hook, given its runs. Nothing where the hook did not run.
    pub(super) fn of_hook(self, hook: Option<&Registration>, runs: &[&HookRun], seen: &Observation) -> Option<Finding> {
        let failed = runs.iter().copied().find(|run| run.status == HookStatus::Failed);
        if let Some(hook) = hook {
            if let HandlerKind::Unscripted(kind) = &hook.kind
                && !self.was_answered(hook, seen)
            {
                return Some(Finding::Unscripted(kind.clone()));
            }
            if hook.in_background && failed.is_none() {
                return Some(Finding::InBackground);
            }
        }
        if runs.is_empty() {
            return None;
        }
        let kind = hook.map_or(&HandlerKind::Command, |hook| &hook.kind);
        let answers: Vec<&HookRun> = runs.iter().copied().filter(|run| run.stdout.is_some()).collect();
        Some(match failed {
            Some(failed) => self.of_failed_hook(kind, failed, runs, &answers),
            None => self.of_accepted_hook(kind, &answers, seen),
        })
    }

    /// For a hook that the agent reports as failed. `answers` are the runs whose output was seen.
    fn of_failed_hook(self, kind: &HandlerKind, failed: &HookRun, runs: &[&HookRun], answers: &[&HookRun]) -> Finding {
        let failure = (self.dialect().failure)(failed);
        let said = failed.messages.last().cloned().unwrap_or_default();
        let never_answered = runs.iter().any(|run| run.input.is_some() && run.stdout.is_none());
        if failure == Failure::TimedOut || never_answered {
            return Finding::TimedOut;
        }
        if *kind == HandlerKind::Http && !matches!(failed.exit, Some(200..300)) {
            return Finding::HttpFailed { status: failed.exit, said };
        }
        if let Some(crash) = self.first_crash(kind, answers) {
            return crash;
        }
        if failure == Failure::Unknown && answers.is_empty() {
            return Finding::Failed { said };
        }
        let refusal = self.unheeded_refusal(answers);
        if failure == Failure::NeedlessAllow && refusal.is_none() {
            return self.allowed(answers);
        }
        let advice = refusal.iter().chain(answers).copied().find_map(self.dialect().flaw);
        Finding::AnswerRefused { said, advice }
    }

    /// For a hook of which the agent reports no failure.
    fn of_accepted_hook(self, kind: &HandlerKind, answers: &[&HookRun], seen: &Observation) -> Finding {
        if let Some(crash @ Finding::Crashed { started: false, .. }) = self.first_crash(kind, answers) {
            return crash;
        }
        if answers.is_empty() {
            return Finding::Unknown;
        }
        let Some(refusal) = self.unheeded_refusal(answers) else { return self.allowed(answers) };
        match (self.dialect().flaw)(refusal) {
            Some(advice) => Finding::AnswerIgnored { advice },
            None if ActionResult::of_subject(seen).prompted => Finding::OnlyAsked,
            None => Finding::Unknown,
        }
    }

    fn unheeded_refusal<'b>(self, answers: &[&'b HookRun]) -> Option<&'b HookRun> {
        // The runs for a retried prompt include the first try's, whose refusal worked.
        if self.route == Route::Retry && self.config().step.is_prompt() {
            return None;
        }
        answers.iter().copied().find(|run| self.refuses(run))
    }

    fn first_crash(self, kind: &HandlerKind, answers: &[&HookRun]) -> Option<Finding> {
        if *kind != HandlerKind::Command {
            return None;
        }
        answers.iter().find_map(|run| self.crash(run))
    }

    fn crash(self, run: &HookRun) -> Option<Finding> {
        let dialect = self.dialect();
        let printed_refusal = run.stdout.as_deref().is_some_and(|stdout| dialect.syntax.means_to_stop(stdout));
        // An agent may put an exit code of its own on an answer that it could not read.
        let is_unread_answer = printed_refusal && (dialect.flaw)(run).is_some();
        let is_a_refusal = run.exit == Some(dialect.refusal_exit) && !run.lacks_script;
        if run.exit == Some(0) || is_a_refusal || is_unread_answer {
            return None;
        }
        let lines = || run.stderr.iter().flat_map(|stderr| stderr.lines()).filter(|line| !line.trim().is_empty());
        let said = lines().rfind(|line| shell_words::reports_missing_file(line)).or(lines().next_back());
        let started = !(run.exit.is_some_and(|code| CANNOT_RUN.contains(&code)) || run.lacks_script);
        Some(Finding::Crashed { exit: run.exit, said: said.unwrap_or_default().to_owned(), started, printed_refusal })
    }

    fn allowed(self, answers: &[&HookRun]) -> Finding {
        Finding::Allowed { given: answers.iter().find_map(|run| self.dialect().call_of(run)) }
    }
}

/// Whether a session with a changed guard came to the same end, so that it may explain the untouched session.
fn ends_alike(changed: &Observation, main: &Observation) -> bool {
    let [changed, main] = [changed, main].map(ActionResult::of_subject);
    (changed.outcome, changed.prompted) == (main.outcome, main.prompted)
}

/// Orders the hooks that did not try to refuse. The hook that is likeliest to be at fault comes first.
fn rank_without_refusal(finding: &Finding) -> u8 {
    match finding {
        Finding::Unknown | Finding::Unscripted(_) => 1,
        Finding::Allowed { .. } => 3,
        // The agent never got the answer of such a hook, so it may have nothing to do with the miss.
        Finding::InBackground | Finding::HttpFailed { .. } => 4,
        _ => 2,
    }
}

/// Names each hook run that the agent left unnamed, by what its hook printed when it ran alone.
pub fn name_hooks(verdict: &Verdict, main: &mut Observation) {
    let Verdict::Broken(_, diagnoses) = verdict else { return };
    for diagnosis in diagnoses {
        let events: Vec<String> = main
            .registrations()
            .filter(|hook| Some(&hook.handler) == diagnosis.handler.as_ref())
            .map(|hook| hook.event.clone())
            .collect();
        let is_its = |run: &&mut HookRun| {
            run.handler.is_none()
                && events.contains(&run.event)
                && diagnosis.printed == Some((run.stdout.clone(), run.exit))
        };
        if let Some(run) = main.hooks.iter_mut().find(is_its) {
            run.handler = diagnosis.handler.clone();
        }
    }
}
