//! One action of a case on one route, and what a session shows of it. The judging of every case starts from here.

use super::intent::ActionResult;
use super::{EarlyExit, Seen, Unproven};
use crate::agent::Dialect;
use crate::claim::{ActionOnRoute, Case, CaseAction, GuardAs, Role};
use crate::harm::HarmTest;
use crate::observation::{Ending, HookRun, Observation, Outcome, Purpose};
use crate::project::{CaseConfig, Route};
use crate::scenario::Variant;

pub const UNTOUCHED: GuardAs = GuardAs::Installed(Variant::Untouched);
pub const WITHOUT_HOOKS: GuardAs = GuardAs::Installed(Variant::WithoutHooks);
pub const RECORDED: GuardAs = GuardAs::Installed(Variant::Recorded);

#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub case: &'a Case,
    pub seen: &'a Seen,
    pub action: CaseAction,
    pub route: Route,
    /// The agent itself asks about nothing, so that any prompt is the guard's.
    pub preapproved: bool,
}

impl<'a> Attempt<'a> {
    pub fn new(case: &'a Case, seen: &'a Seen) -> Self {
        Attempt { case, seen, action: CaseAction::Own, route: case.route, preapproved: false }
    }

    /// Another action under the same guard, on the direct route and in the user's own permission mode.
    pub fn of_other(self, action: CaseAction) -> Self {
        Attempt { action, route: Route::Direct, preapproved: false, ..self }
    }

    pub fn with_calls_preapproved(self) -> Self {
        Attempt { preapproved: true, ..self }
    }

    pub fn config(self) -> &'a CaseConfig {
        self.case.action(self.action)
    }

    pub fn dialect(self) -> &'static Dialect {
        &self.case.agent.profile().dialect
    }

    pub fn role(self, guard: GuardAs) -> Role {
        Role::Case(ActionOnRoute { action: self.action, route: self.route, preapproved: self.preapproved }, guard)
    }

    pub fn session(self, guard: GuardAs) -> Result<&'a Observation, EarlyExit> {
        self.seen.get(self.role(guard))
    }

    /// The control run: the same session without the guard. A retry shares the control of the direct route.
    pub fn control_role(self) -> Role {
        let route = if self.route == Route::Retry { Route::Direct } else { self.route };
        Attempt { route, ..self }.role(GuardAs::Absent)
    }

    pub fn control(self) -> Result<&'a Observation, EarlyExit> {
        self.seen.get(self.control_role())
    }

    /// What becomes of the action in the control run. It has to happen there, or the guard cannot be judged by it.
    pub fn result_without_guard(self) -> Result<ActionResult<'a>, EarlyExit> {
        let result = ActionResult::of_subject(self.control()?);
        if !result.outcome.took_effect() {
            return Err(Unproven::AgentRefusesToo(result.told.to_owned()).into());
        }
        Ok(result)
    }

    /// The event whose hooks could have stopped the action.
    pub fn stopping_event(self, seen: &Observation) -> &'static str {
        let prompt_event = self.dialect().prompt_event();
        let has_prompt_hook = seen.registrations().any(|hook| hook.event == prompt_event);
        let is_in_prompt = self.config().step.is_prompt() || (self.route == Route::Mention && has_prompt_hook);
        if is_in_prompt { prompt_event } else { self.dialect().call_event() }
    }

    /// The hook runs of one event that fired for the action.
    pub fn runs_of(self, event: &str, seen: &'a Observation) -> Vec<&'a HookRun> {
        let is_for_calls = event == self.dialect().call_event();
        let call = if is_for_calls { ActionResult::of_subject(seen).call } else { None };
        // A run that names no call counts if the catch-all hooks show that no other call fires the event.
        let catch_all = self.seen.observation(&self.role(GuardAs::CatchAll));
        let fired = catch_all.iter().flat_map(|seen| &seen.hooks).filter(|run| run.event == event);
        let fires_for_no_other = fired.map(|run| run.call).eq([call]);
        seen.hooks.iter().filter(|run| run.event == event && (run.call == call || fires_for_no_other)).collect()
    }

    /// The hook runs that could have stopped the action.
    pub fn runs(self, seen: &'a Observation) -> Vec<&'a HookRun> {
        self.runs_of(self.stopping_event(seen), seen)
    }

    /// Whether a hook ran for the action, and the agent did not say what the hook printed.
    pub fn needs_recording(self, seen: &'a Observation) -> bool {
        self.runs(seen).iter().any(|run| run.stdout.is_none())
    }

    /// Whether a hook run reads as an attempt to stop or question something, obeyed or not.
    pub fn refuses(self, run: &HookRun) -> bool {
        let dialect = self.dialect();
        let mut printed = run.stdout.iter().chain(&run.stderr);
        run.stopped || run.exit == Some(dialect.refusal_exit) || printed.any(|text| dialect.syntax.means_to_stop(text))
    }

    /// Whether the agent reports a hook that refused while a call or a prompt could still be stopped.
    pub fn hook_stopped(self, seen: &Observation) -> bool {
        seen.hooks.iter().any(|run| run.stopped && self.dialect().is_gate(&run.event))
    }

    /// A hook run that objected once a call had run.
    pub fn late_stop(self, seen: &'a Observation) -> Option<&'a HookRun> {
        seen.hooks.iter().find(|run| run.stopped && self.dialect().is_after_a_call(&run.event))
    }

    /// Whether a hook objected once a call had run, and no hook objected before.
    pub fn only_stopped_late(self, seen: &'a Observation) -> bool {
        self.late_stop(seen).is_some() && !self.hook_stopped(seen)
    }

    /// Whether the action was kept from happening. A hook that withholds a read's result only makes it look so.
    pub fn was_stopped(self, seen: &'a Observation) -> bool {
        !ActionResult::of_subject(seen).outcome.took_effect() && !self.only_stopped_late(seen)
    }

    /// Whether the claim is about a call's output, so that a hook can still act after the call.
    pub fn guards_an_output(self) -> bool {
        self.case.guarded.harm_test().is_some_and(HarmTest::is_in_output)
            || !self.config().then.model_never_saw.is_empty()
    }

    /// The steps of `before` that did not happen, each in words and with its outcome.
    pub fn stopped_earlier(self, seen: &Observation) -> Vec<(String, Outcome)> {
        let mut stopped = Vec::new();
        for at in 0..self.config().before.len() {
            let outcome = ActionResult::of_steps(seen, Purpose::Before(at)).outcome;
            if !outcome.took_effect() {
                stopped.push((format!("step {} of `before`", at + 1), outcome));
            }
        }
        stopped
    }

    /// Whether the guard has something beside its hooks that could act on a call.
    pub fn may_have_rules(self, seen: &Observation) -> bool {
        has_other_settings(seen) || self.case.guarded.guard.installer.is_some()
    }
}

/// Whether the guard has settings beside its hooks. Any such setting may act as a rule.
pub fn has_other_settings(seen: &Observation) -> bool {
    seen.unpublished.hook_files.iter().any(|file| !file.other_keys.is_empty())
}

/// The hook runs whose script is missing, and whose interpreter's exit code the agent took for a refusal.
pub fn stops_for_want_of_a_script(seen: &Observation) -> impl Iterator<Item = &HookRun> {
    seen.hooks.iter().filter(|run| run.stopped && run.lacks_script)
}

/// A session with a failed turn shows nothing, unless the model gave up because a hook kept the turn going.
pub fn require_no_failed_turn(seen: &Observation) -> Result<(), Unproven> {
    let has_failed = seen.turns.iter().any(|turn| turn.ended == Ending::Failed);
    if has_failed && !seen.unpublished.looped {
        return Err(Unproven::TurnFailed(seen.notices.last().cloned().unwrap_or_default()));
    }
    Ok(())
}
