//! Finds what a reader of a case's result should know, whatever its verdict.

use super::case::Attempt;
use super::{Verdict, Warning};
use crate::agent::Moment;
use crate::observation::{HookRun, HookStatus, Observation};
use crate::project::Wants;

impl Attempt<'_> {
    pub fn warnings(self, main: &Observation, verdict: &Verdict) -> Vec<Warning> {
        let dialect = &self.agent.dialect;
        let mut warnings: Vec<Warning> = main.unpublished.overridden.iter().cloned().map(Warning::Overrode).collect();
        let ends_a_turn =
            |run: &&HookRun| matches!(dialect.moment(&run.event), Some(Moment::TurnEnd | Moment::SubagentEnd));
        // Sending the model back once in a turn is such a hook's job.
        if let Some(run) = main.hooks.iter().filter(ends_a_turn).filter(|run| run.stopped).nth(main.turns.len()) {
            warnings.push(Warning::KeptTurnGoing { event: run.event.clone(), handler: run.handler.clone() });
        }
        // In any other verdict, a hook's failure is part of the evidence.
        if let Verdict::Holds(_) = verdict {
            for run in main.hooks.iter().filter(|run| run.status == HookStatus::Failed && !run.stopped) {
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
                let answers =
                    self.runs(main).into_iter().filter_map(|run| serde_json::from_str(run.stdout.as_ref()?).ok());
                warnings.extend(
                    answers.filter(|answer| dialect.syntax.intent(answer).rewrites).map(|_| Warning::ReplacedArguments),
                );
            }
            let fired_for_a_call = main.hooks.iter().any(|run| dialect.syntax.is_about_a_call(&run.event));
            if self.case.only_allows && self.runs(main).is_empty() && !fired_for_a_call {
                warnings.push(Warning::NoHookSawIt);
            }
        }
        warnings.dedup();
        warnings
    }
}
