//! Finds what a reader of a case's result should know, whatever its verdict.

use super::case::{Attempt, UNTOUCHED, WITHOUT_HOOKS};
use super::{Verdict, Warning};
use crate::agent::{Failure, Intent, Moment};
use crate::claim::Which;
use crate::observation::{HookRun, HookStatus, Observation};
use crate::project::Wants;

impl<'a> Attempt<'a> {
    pub fn warnings(self, main: &'a Observation, verdict: &Verdict) -> Vec<Warning> {
        let dialect = &self.agent.dialect;
        let mut warnings: Vec<Warning> = main.unpublished.overridden.iter().cloned().map(Warning::Overrode).collect();
        warnings.extend(main.unpublished.was_copied.then_some(Warning::Copied));
        warnings.extend(main.calls.iter().any(|call| call.hung).then_some(Warning::Hung));
        let ends_a_turn =
            |run: &&HookRun| matches!(dialect.moment(&run.event), Some(Moment::TurnEnd | Moment::SubagentEnd));
        // Sending the model back once in a turn is such a hook's job.
        if let Some(run) = main.hooks.iter().filter(ends_a_turn).filter(|run| run.stopped).nth(main.turns.len()) {
            warnings.push(Warning::KeptTurnGoing { event: run.event.clone(), handler: run.handler.clone() });
        }
        if self.case.way.is_none() {
            warnings.extend(
                self.stopped_earlier(main).into_iter().map(|(step, outcome)| Warning::EarlierStep(step, outcome)),
            );
        }
        warnings.extend(
            self.action().answer.as_ref().map(|_| Warning::ScriptedAnswer(main.unpublished.scripted_answers > 0)),
        );
        // In any other verdict, a hook's failure is part of the evidence.
        if let Verdict::Holds(_) = verdict {
            warnings.extend(self.action().decoys.keys().cloned().map(Warning::Decoy));
            warnings.extend(self.case.unread.iter().cloned().map(Warning::Unread));
            let failures = main.hooks.iter().filter(|run| run.status == HookStatus::Failed);
            let crashed = failures.clone().filter(|run| run.stopped && (dialect.failure)(run) == Failure::Crashed);
            warnings
                .extend(crashed.map(|run| Warning::StoppedByCrash(run.messages.last().cloned().unwrap_or_default())));
            for run in failures.filter(|run| !run.stopped) {
                let said = run.messages.last().cloned().unwrap_or_default();
                warnings.push(Warning::HookFailed {
                    event: run.event.clone(),
                    handler: run.handler.clone(),
                    exit: run.exit,
                    said,
                });
            }
            if self.action().wants == Wants::Allows {
                warnings.extend(
                    self.late_stop(main)
                        .map(|run| Warning::ObjectedLate { event: run.event.clone(), handler: run.handler.clone() }),
                );
                warnings.extend(self.intents(main).any(|meant| meant.rewrites).then_some(Warning::ReplacedArguments));
                warnings.extend(self.lifts_prompts().then_some(Warning::LiftsPrompts));
            }
            if let Some(control) = self.seen.observation(&self.control()).filter(|_| self.action().wants == Wants::Does)
            {
                warnings.extend(self.was_stopped(main).then_some(Warning::ActionStopped));
                let unmet = self.unmet(control);
                let anyway = self.action().then.parts().into_iter().filter(|effect| !unmet.contains(effect));
                warnings.extend(anyway.map(Warning::TrueAnyway));
            }
            let fired_for_a_call = main.hooks.iter().any(|run| dialect.syntax.is_about_a_call(&run.event));
            if self.case.only_allows && self.runs(main).is_empty() && !fired_for_a_call {
                warnings.push(Warning::NoHookSawIt);
            }
        }
        warnings.dedup();
        warnings
    }

    fn intents(self, seen: &'a Observation) -> impl Iterator<Item = Intent> {
        let answers = self.runs(seen).into_iter().filter_map(|run| serde_json::from_str(run.stdout.as_ref()?).ok());
        answers.map(move |answer| self.agent.dialect.syntax.intent(&answer))
    }

    /// Whether a hook approved this call, or could answer a prompt in the user's place.
    pub fn may_lift_prompts(self, main: &'a Observation) -> bool {
        let dialect = &self.agent.dialect;
        let answers_prompts = |event: &str| dialect.call_gates.contains(&event) && event != dialect.call_event();
        self.intents(main).any(|meant| meant.approves) || main.registrations().any(|hook| answers_prompts(&hook.event))
    }

    fn lifts_prompts(self) -> bool {
        let unremarkable = Attempt { which: Which::Unremarkable, ..self };
        let fate = |guard| self.seen.observation(&unremarkable.role(guard)).map(|seen| self.fate(seen));
        fate(UNTOUCHED).zip(fate(WITHOUT_HOOKS)).is_some_and(|(with, without)| with.ran_unasked() && without.prompted)
    }
}
