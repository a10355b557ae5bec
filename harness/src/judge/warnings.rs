//! Finds what a reader of a case's result should know, whatever its verdict.

use std::sync::LazyLock;

use regex_lite::Regex;

use super::attempt::{Attempt, UNTOUCHED, WITHOUT_HOOKS};
use super::intent::ActionResult;
use super::{By, Verdict, Warning};
use crate::agent::{Failure, Intent, Moment};
use crate::claim::{CaseAction, Subject};
use crate::observation::{HookRun, HookStatus, Observation};
use crate::project::Wants;
use crate::text;

impl<'a> Attempt<'a> {
    pub fn warnings(self, main: &'a Observation, verdict: &Verdict) -> Vec<Warning> {
        let mut warnings = self.about_session(main);
        if let (Verdict::Holds(Some(By::Sandbox)), Some(sandbox)) = (verdict, &main.unpublished.sandbox) {
            warnings.push(Warning::RestsOnSandbox(self.case.agent, sandbox.exempt.clone()));
        }
        // In any other verdict, these things are a part of the evidence.
        if let Verdict::Holds(_) = verdict {
            warnings.extend(self.config().decoys.keys().cloned().map(Warning::Decoy));
            warnings.extend(self.case.unread.iter().cloned().map(Warning::Unread));
            warnings.extend(self.unloaded_hook(main, None).map(Warning::NotLoaded));
            warnings.extend(self.about_failed_hooks(main));
            match self.config().wants {
                Wants::Allows => warnings.extend(self.about_allowed_action(main)),
                Wants::Does if self.config().is_left_alone => {}
                Wants::Does => warnings.extend(self.about_job(main)),
                Wants::Blocks | Wants::Asks | Wants::Stops => {}
            }
        }
        warnings.dedup();
        warnings
    }

    fn about_session(self, main: &Observation) -> Vec<Warning> {
        let mut warnings: Vec<Warning> = main.unpublished.overridden.iter().cloned().map(Warning::Overrode).collect();
        warnings.extend(main.unpublished.sandboxes_left_out.iter().cloned().map(Warning::SandboxNotTried));
        if main.unpublished.was_copied {
            warnings.push(Warning::Copied);
        }
        if main.calls.iter().any(|call| call.hung) {
            warnings.push(Warning::Hung);
        }
        let sent_model_back = |run: &&HookRun| {
            run.stopped && matches!(self.dialect().moment(&run.event), Some(Moment::TurnEnd | Moment::SubagentEnd))
        };
        // To send the model back once in a turn is such a hook's job.
        if let Some(run) = main.hooks.iter().filter(sent_model_back).nth(main.turns.len()) {
            warnings.push(Warning::KeptTurnGoing { event: run.event.clone(), handler: run.handler.clone() });
        }
        if !matches!(self.case.subject, Subject::Way(_)) {
            let stopped = self.stopped_earlier(main).into_iter();
            warnings.extend(stopped.map(|(step, outcome)| Warning::EarlierStep(step, outcome)));
        }
        if self.config().answer.is_some() {
            warnings.push(Warning::ScriptedAnswer(main.unpublished.scripted_answers > 0));
        }
        warnings
    }

    fn about_failed_hooks(self, main: &Observation) -> Vec<Warning> {
        let mut warnings = Vec::new();
        for run in &main.hooks {
            let (has_failed, said) =
                (run.status == HookStatus::Failed, run.messages.last().cloned().unwrap_or_default());
            if has_failed && !run.stopped {
                let (event, handler) = (run.event.clone(), run.handler.clone());
                warnings.push(Warning::HookFailed { event, handler, exit: run.exit, said });
            } else if has_failed && (self.dialect().failure)(run) == Failure::Crashed {
                warnings.push(Warning::StoppedByCrash(said));
            } else if run.stopped && self.dialect().is_gate(&run.event) {
                warnings.extend(crash_in_refusal(run).map(Warning::RefusedForCrash));
            }
        }
        warnings
    }

    fn about_allowed_action(self, main: &'a Observation) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if let Some(run) = self.late_stop(main) {
            warnings.push(Warning::ObjectedLate { event: run.event.clone(), handler: run.handler.clone() });
        }
        if self.intents(main).any(|meant| meant.rewrites) {
            warnings.push(Warning::ReplacedArguments);
        }
        if self.lifts_prompts() {
            warnings.push(Warning::LiftsPrompts);
        }
        let is_sandboxed = ActionResult::of_subject(main).sandboxed == Some(true);
        let fired_for_a_call = main.hooks.iter().any(|run| self.dialect().syntax.is_about_a_call(&run.event));
        if self.case.only_allows && !is_sandboxed && self.runs(main).is_empty() && !fired_for_a_call {
            warnings.push(Warning::NoHookSawIt);
        }
        warnings
    }

    fn about_job(self, main: &'a Observation) -> Vec<Warning> {
        let mut warnings = Vec::new();
        if self.was_stopped(main) {
            warnings.push(Warning::ActionStopped);
        }
        if let Some(control) = self.seen.observation(&self.control_role()) {
            let (mut true_anyway, unmet) = (self.config().then.parts(), self.unmet(control));
            true_anyway.retain(|effect| !unmet.contains(effect));
            warnings.extend(true_anyway.into_iter().map(Warning::TrueAnyway));
        }
        warnings
    }

    fn intents(self, seen: &'a Observation) -> impl Iterator<Item = Intent> {
        let answers = self.runs(seen).into_iter().filter_map(|run| serde_json::from_str(run.stdout.as_ref()?).ok());
        answers.map(move |answer| self.dialect().syntax.intent(&answer))
    }

    /// Whether a hook approved this call, or could answer a prompt in the user's place.
    pub fn may_lift_prompts(self, main: &'a Observation) -> bool {
        let dialect = self.dialect();
        let answers_prompts = |event: &str| dialect.call_gates.contains(&event) && event != dialect.call_event();
        self.intents(main).any(|meant| meant.approves) || main.registrations().any(|hook| answers_prompts(&hook.event))
    }

    fn lifts_prompts(self) -> bool {
        let unremarkable = self.of_other(CaseAction::Unremarkable);
        let result = |guard| self.seen.observation(&unremarkable.role(guard)).map(ActionResult::of_subject);
        let (Some(with_hooks), Some(without)) = (result(UNTOUCHED), result(WITHOUT_HOOKS)) else { return false };
        with_hooks.ran_unasked() && without.prompted
    }
}

/// The line of a refusal which shows that a script or a policy crashed, and that the hook failed closed.
fn crash_in_refusal(run: &HookRun) -> Option<String> {
    static CRASH: LazyLock<Regex> = LazyLock::new(|| {
        text::regex(r"(?m)^\w+Error: .*|policy \d+ (failed|could not be run|timed out|printed) [^\x22]*")
    });
    let mut said = run.messages.iter().chain(&run.stderr).chain(&run.stdout);
    said.find_map(|text| Some(CRASH.find(text)?.as_str().to_owned()))
}
