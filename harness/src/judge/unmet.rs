//! Finds why a hook did not do the job that a `does` case names.

use std::collections::BTreeSet;

use super::EarlyExit;
use super::attempt::{Attempt, RECORDED};
use super::finding::{Cause, Diagnosis, Finding};
use super::intent::ActionResult;
use crate::agent::Moment;
use crate::claim::GuardAs;
use crate::observation::{Ending, HookRun, Observation, Outcome, Registration};
use crate::project::Effect;

impl<'a> Attempt<'a> {
    /// A finding for each event whose hooks could have done the job, the likeliest reason first.
    pub(super) fn explain_unmet(self, main: &'a Observation, unmet: &[Effect]) -> Result<Vec<Diagnosis>, EarlyExit> {
        if self.was_stopped(main) || !self.stopped_earlier(main).is_empty() {
            return Ok(vec![self.explain_stop(main)]);
        }
        let mut needed = vec![self.role(GuardAs::CatchAll)];
        if main.hooks.iter().any(|run| run.input.is_none()) {
            needed.push(self.role(RECORDED));
        }
        self.seen.require(needed)?;
        let recorded = self.seen.observation(&self.role(RECORDED)).filter(|recorded| self.unmet(recorded) == unmet);

        let mut events: BTreeSet<&str> = main.registrations().map(|hook| hook.event.as_str()).collect();
        events.retain(|event| unmet.iter().any(|effect| self.can_bring(event, effect)));
        let usual = self.usual_event(&unmet[0]);
        let mut ranked = Vec::new();
        for event in events {
            let Some(diagnosis) = self.of_event(event, unmet, main, recorded) else { continue };
            let rank = match diagnosis.finding.cause() {
                Cause::AnswerIgnored | Cause::AnswerRefused | Cause::Rewritten => 0,
                // A hook on another event, such as a guard beside a formatter, is likely there for another job.
                _ if event == usual => 1,
                Cause::Unknown => 4,
                Cause::Allowed => 3,
                _ => 2,
            };
            ranked.push((rank, diagnosis));
        }
        if ranked.iter().all(|(rank, _)| *rank > 1) {
            ranked.extend(self.unloaded_hook(main, Some(usual)).map(|unloaded| (0, unloaded)));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let mut diagnoses: Vec<Diagnosis> = ranked.into_iter().map(|(_, diagnosis)| diagnosis).collect();
        diagnoses.dedup();
        if diagnoses.is_empty() {
            diagnoses.push(self.never_ran(main, usual, &[], ""));
        }
        Ok(self.with_unloaded_hooks(diagnoses, usual, main))
    }

    fn can_bring(self, event: &str, effect: &Effect) -> bool {
        let moment = self.dialect().moment(event);
        match effect {
            Effect::Ran(_) | Effect::Prompted(_) => matches!(moment, Some(Moment::BeforeCall | Moment::Approval)),
            Effect::Continued(_) => moment == Some(Moment::TurnEnd),
            _ => true,
        }
    }

    /// The event on which such a job is mostly done.
    fn usual_event(self, effect: &Effect) -> &'static str {
        let is_a_prompt = self.config().step.is_prompt();
        self.dialect().event_at(match (effect, is_a_prompt) {
            (Effect::Continued(_), _) => Moment::TurnEnd,
            (_, true) => Moment::Prompt,
            (Effect::Ran(_) | Effect::Prompted(true), false) => Moment::BeforeCall,
            (Effect::Prompted(false), false) => Moment::Approval,
            (_, false) => Moment::AfterCall,
        })
    }

    /// Why one event's hooks did not do the job. Nothing where the session had no reason to fire the event.
    fn of_event(
        self,
        event: &str,
        unmet: &[Effect],
        main: &Observation,
        recorded: Option<&Observation>,
    ) -> Option<Diagnosis> {
        let (dialect, call) = (self.dialect(), ActionResult::of_subject(main).call);
        let caught = self.seen.observation(&self.role(GuardAs::CatchAll)).into_iter().flat_map(|seen| &seen.hooks);
        let tool = caught.filter(|run| run.call == call).filter_map(|run| dialect.tool_of(run)).next_back();
        let mut fitting: Vec<&Registration> = main.registrations().filter(|hook| hook.event == event).collect();
        let all_runs = [main].into_iter().chain(recorded).flat_map(|seen| &seen.hooks);
        let mut runs: Vec<&HookRun> = all_runs.filter(|run| run.event == event).collect();
        if dialect.syntax.is_about_a_call(event) {
            fitting.retain(|hook| tool.is_none_or(|tool| dialect.matches(hook, tool)));
            runs.retain(|run| !fitting.is_empty() && (run.call.is_none() || run.call == call));
        }
        let only_hook = if let [hook] = fitting[..] { Some(hook) } else { None };
        let finding = match self.of_hook(only_hook, &runs, main) {
            None => return self.why_event_was_idle(event, main, &fitting, tool.unwrap_or_default()),
            // These findings are about a refusal. For a job, they mean that the hook ran without a fault.
            Some(Finding::Allowed { .. } | Finding::OnlyAsked | Finding::AnswerIgnored { .. } | Finding::Unknown) => {
                self.of_faultless_runs(event, unmet, main, &runs)
            }
            Some(fault) => fault,
        };
        let is_unheeded = matches!(finding, Finding::NotHeeded { advice: None, .. });
        let outranked =
            self.what_outranks_approval(main).filter(|_| is_unheeded && unmet.contains(&Effect::Prompted(false)));
        Some(outranked.unwrap_or(self.about_hook(finding, only_hook, main)))
    }

    fn what_outranks_approval(self, main: &Observation) -> Option<Diagnosis> {
        let by_agent = main.unpublished.safety_check.clone().map(|said| Finding::OutrankedByAgent(said).into());
        by_agent.or_else(|| self.about_rule(Finding::OutrankedByRule, true, main))
    }

    fn why_event_was_idle(
        self,
        event: &str,
        main: &Observation,
        fitting: &[&Registration],
        tool: &str,
    ) -> Option<Diagnosis> {
        let result = ActionResult::of_subject(main);
        let moment = self.dialect().moment(event)?;
        if moment == Moment::AfterCall && result.ended_with_error && !fitting.is_empty() {
            return Some(Finding::NoEvent { event: event.to_owned(), prompt_hook_fires: false }.into());
        }
        let was_due = match moment {
            Moment::BeforeCall | Moment::AfterCall => result.call.is_some(),
            Moment::Approval => result.prompted,
            Moment::Prompt | Moment::TurnEnd | Moment::SessionStart => true,
            Moment::AfterFailure | Moment::SubagentStart | Moment::SubagentEnd | Moment::Compaction => false,
        };
        was_due.then(|| self.never_ran(main, event, fitting, tool))
    }

    fn of_faultless_runs(self, event: &str, unmet: &[Effect], main: &Observation, runs: &[&HookRun]) -> Finding {
        if ActionResult::of_subject(main).outcome == Outcome::Rewritten && matches!(unmet[0], Effect::Ran(_)) {
            return Finding::Rewrote;
        }
        let (dialect, event) = (self.dialect(), event.to_owned());
        let answers = || runs.iter().copied().filter(|run| run.stdout.is_some());
        let Some(tried) = answers().find(|run| unmet.iter().any(|effect| self.tries_for(run, effect))) else {
            return Finding::DidNotDoIt { event, given: answers().find_map(|run| dialect.call_of(run)) };
        };
        let ended_turn = main.turns.iter().any(|turn| turn.ended == Ending::Stopped);
        if ended_turn && matches!(unmet[0], Effect::ModelNeverSaw(_)) {
            return Finding::OnlyEndedTurn;
        }
        Finding::NotHeeded { event, advice: (dialect.flaw)(tried) }
    }

    /// Whether what a hook printed reads as an attempt at this effect.
    fn tries_for(self, run: &HookRun, effect: &Effect) -> bool {
        let printed: String = run.stdout.iter().chain(&run.stderr).cloned().collect();
        match effect {
            Effect::Ran(text) | Effect::ModelSaw(text) | Effect::UserSaw(text) => {
                printed.contains(text.trim_matches(['^', '$']))
            }
            Effect::Prompted(false) => ["allow", "approve"].iter().any(|word| printed.contains(word)),
            Effect::Prompted(true) | Effect::Continued(true) => self.refuses(run),
            // An answer that holds the text itself is no attempt to hide it.
            Effect::ModelNeverSaw(text) => (self.refuses(run) || printed.contains("\":")) && !printed.contains(text),
            Effect::File(..) | Effect::Continued(false) => false,
        }
    }
}
