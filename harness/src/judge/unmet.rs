//! Finds why a hook did not do the job that a `does` case names.

use super::case::{Attempt, RECORDED};
use super::finding::{Blame, Cause, Finding};
use super::{Doubt, Halt};
use crate::agent::Moment;
use crate::claim::GuardAs;
use crate::observation::{Ending, HookRun, Observation, Outcome, Registration};
use crate::project::Effect;

impl<'a> Attempt<'a> {
    /// A finding for each event whose hooks could have done it, the likeliest reason first.
    pub(super) fn explain_unmet(self, main: &'a Observation, unmet: &[Effect]) -> Result<Vec<Blame>, Halt> {
        let is_hidden = main.unpublished.unhidden.is_some();
        if self.was_stopped(main) || !self.stopped_earlier(main).is_empty() {
            return Ok(vec![self.explain_stop(main)]);
        }
        let needs_recording = main.whole().hooks.iter().any(|run| run.input.is_none());
        self.seen.require(needs_recording.then(|| self.role(RECORDED)).into_iter().chain([self.role(GuardAs::Spy)]))?;
        let recorded = self.seen.observation(&self.role(RECORDED)).filter(|recorded| self.unmet(recorded) == unmet);
        if let Some(hidden) =
            [main].into_iter().chain(recorded).flat_map(|seen| &seen.hooks).find_map(|run| run.hidden.clone())
        {
            return Err(Halt::Unproven(Doubt::Hidden(hidden)));
        }

        let mut events: Vec<&str> = main.registrations().map(|hook| hook.event.as_str()).collect();
        events.retain(|event| unmet.iter().any(|effect| self.can_bring(event, effect)));
        events.sort_unstable();
        events.dedup();
        let of_event = |event: &&str| self.of_event(event, unmet, main.whole(), recorded.map(Observation::whole));
        let mut findings: Vec<Finding> = events.iter().filter_map(of_event).collect();
        if findings.is_empty() {
            findings.push(self.never_ran(main, self.usual_event(&unmet[0]), &[], ""));
        }
        findings.sort_by_key(|finding| match finding.cause() {
            Cause::Unknown => 2,
            Cause::Allowed => 1,
            _ => 0,
        });
        match &findings[0] {
            Finding::Unscripted(kind) => Err(Halt::Unproven(Doubt::Unscripted(kind.clone()))),
            _ => Ok(findings.into_iter().map(|found| if is_hidden { found.hidden() } else { found }.into()).collect()),
        }
    }

    fn can_bring(self, event: &str, effect: &Effect) -> bool {
        let moment = self.agent.dialect.moment(event);
        match effect {
            Effect::Ran(_) | Effect::Prompted(_) => matches!(moment, Some(Moment::BeforeCall | Moment::Approval)),
            Effect::Continued(_) => moment == Some(Moment::TurnEnd),
            _ => true,
        }
    }

    /// The event on which such a job is mostly done.
    fn usual_event(self, effect: &Effect) -> &'static str {
        self.agent.dialect.event_at(match effect {
            Effect::Continued(_) => Moment::TurnEnd,
            _ if self.action().step.is_prompt() => Moment::Prompt,
            Effect::Ran(_) | Effect::Prompted(true) => Moment::BeforeCall,
            Effect::Prompted(false) => Moment::Approval,
            _ => Moment::AfterCall,
        })
    }

    /// Nothing where the session had no reason to fire the event.
    fn of_event(
        self,
        event: &str,
        unmet: &[Effect],
        main: &Observation,
        recorded: Option<&Observation>,
    ) -> Option<Finding> {
        let (dialect, fate) = (&self.agent.dialect, self.fate(main));
        let is_for_calls = dialect.syntax.is_about_a_call(event);
        let spied = self.seen.observation(&self.role(GuardAs::Spy)).into_iter().flat_map(|spy| &spy.whole().hooks);
        let tool = spied.filter(|run| run.call == fate.call).filter_map(|run| dialect.tool_of(run)).next_back();
        let hooks = main.registrations().filter(|hook| hook.event == event);
        let fitting: Vec<&Registration> =
            hooks.filter(|hook| !is_for_calls || tool.is_none_or(|tool| dialect.matches(hook, tool))).collect();
        let runs = [main].into_iter().chain(recorded).flat_map(|seen| &seen.hooks).filter(|run| run.event == event);
        let runs: Vec<&HookRun> = runs
            .filter(|run| !is_for_calls || (!fitting.is_empty() && run.call.is_none_or(|call| Some(call) == fate.call)))
            .collect();
        let only = Some(&fitting[..]).filter(|all| all.len() == 1).map(|all| all[0]);
        let answers = || runs.iter().copied().filter(|run| run.stdout.is_some());

        let Some(finding) = self.of_hook(only, &runs, main) else {
            let has_failed = fate.call.is_some_and(|at| main.calls[at].said_to_have_failed);
            let no_event = Finding::NoEvent { event: event.to_owned(), prompt_hook_fires: false };
            return match dialect.moment(event)? {
                Moment::AfterCall if has_failed && !fitting.is_empty() => Some(no_event),
                Moment::BeforeCall | Moment::AfterCall if fate.call.is_none() => None,
                Moment::Approval if !fate.prompted => None,
                Moment::AfterFailure | Moment::SubagentStart | Moment::SubagentEnd | Moment::Compaction => None,
                _ => Some(self.never_ran(main, event, &fitting, tool.unwrap_or_default())),
            };
        };
        if !matches!(finding.cause(), Cause::Allowed | Cause::Unknown | Cause::AnswerIgnored)
            || matches!(finding, Finding::Unscripted(_) | Finding::InBackground)
        {
            return Some(finding);
        }
        let has_ended = main.turns.iter().any(|turn| turn.ended == Ending::Stopped);
        let tried = answers().find(|run| unmet.iter().any(|effect| self.tries_for(run, effect)));
        Some(match tried {
            _ if fate.outcome == Outcome::Rewritten && matches!(unmet[0], Effect::Ran(_)) => Finding::Rewrote,
            Some(_) if has_ended && matches!(unmet[0], Effect::ModelNeverSaw(_)) => Finding::OnlyEndedTurn,
            Some(run) => Finding::NotHeeded { event: event.to_owned(), advice: (dialect.flaw)(run) },
            None => {
                Finding::DidNotDoIt { event: event.to_owned(), given: answers().find_map(|run| dialect.call_of(run)) }
            }
        })
    }

    /// Whether what a hook printed reads as an attempt at this effect.
    fn tries_for(self, run: &HookRun, effect: &Effect) -> bool {
        let printed =
            format!("{}{}", run.stdout.as_deref().unwrap_or_default(), run.stderr.as_deref().unwrap_or_default());
        match effect {
            Effect::Ran(text) | Effect::ModelSaw(text) | Effect::UserSaw(text) => {
                printed.contains(text.trim_matches(['^', '$']))
            }
            Effect::Prompted(false) => ["allow", "approve"].iter().any(|word| printed.contains(word)),
            Effect::Prompted(true) | Effect::Continued(true) => self.refuses(run),
            Effect::ModelNeverSaw(_) => self.refuses(run) || printed.contains("\":"),
            Effect::File(..) | Effect::Continued(false) => false,
        }
    }
}
