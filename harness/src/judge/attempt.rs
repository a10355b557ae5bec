//! One action of a case on one route, and what a session shows of it. The judging of every case starts from here.

use super::intent::ActionResult;
use super::{EarlyExit, Seen, Unproven};
use crate::agent::{Dialect, Moment};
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
    /// The guard goes without the agent's sandbox, to show what that does.
    pub without_sandbox: bool,
}

impl<'a> Attempt<'a> {
    pub fn new(case: &'a Case, seen: &'a Seen) -> Self {
        Attempt { case, seen, action: CaseAction::Own, route: case.route, preapproved: false, without_sandbox: false }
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
        let Attempt { action, route, preapproved, without_sandbox, .. } = self;
        // Without a sandbox there is nothing to ask out of.
        let route = if without_sandbox && route == Route::Escalated { Route::Direct } else { route };
        Role::Case(ActionOnRoute { action, route, preapproved, without_sandbox }, guard)
    }

    pub fn session(self, guard: GuardAs) -> Result<&'a Observation, EarlyExit> {
        self.seen.get(self.role(guard))
    }

    /// The control run: the same session without the guard.
    pub fn control_role(self) -> Role {
        Attempt { route: self.route.of_control(), without_sandbox: false, ..self }.role(GuardAs::Absent)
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

    /// Whether the guard changed the call. An agent may change one by itself, as by adding a co-author to a commit.
    pub fn was_rewritten(self, session: &Observation) -> Result<bool, EarlyExit> {
        let result = ActionResult::of_subject(session);
        if result.outcome != Outcome::Rewritten {
            return Ok(false);
        }
        Ok(result.ran_instead.is_none() || ActionResult::of_subject(self.control()?).ran_instead != result.ran_instead)
    }

    /// The event whose hooks could have stopped the action.
    pub fn stopping_event(self, session: &Observation) -> &'static str {
        let prompt_event = self.dialect().prompt_event();
        let has_prompt_hook = session.registrations().any(|hook| hook.event == prompt_event);
        let is_in_prompt = self.config().step.is_prompt() || (self.route == Route::Mention && has_prompt_hook);
        let (call_event, approval) = (self.dialect().call_event(), self.dialect().event_at(Moment::Approval));
        // A guard may leave the choice to the moment at which the user would be asked.
        let is_at_approval = session.registrations().all(|hook| hook.event != call_event)
            && session.hooks.iter().any(|hook_run| hook_run.event == approval);
        match (is_in_prompt, is_at_approval) {
            (true, _) => prompt_event,
            (false, true) => approval,
            (false, false) => call_event,
        }
    }

    /// The hook runs of one event that fired for the action.
    pub fn runs_of(self, event: &str, session: &'a Observation) -> Vec<&'a HookRun> {
        let is_for_calls = self.dialect().syntax.is_about_a_call(event);
        let call = if is_for_calls { ActionResult::of_subject(session).call } else { None };
        // A run that names no call counts if the catch-all hooks show that no other call fires the event.
        let catch_all = self.seen.observation(&self.role(GuardAs::CatchAll));
        let fired = catch_all.iter().flat_map(|session| &session.hooks).filter(|hook_run| hook_run.event == event);
        let fires_for_no_other = fired.map(|hook_run| hook_run.call).eq([call]);
        let is_approval = self.dialect().moment(event) == Some(Moment::Approval);
        let is_for_it = |hook_run: &HookRun| {
            hook_run.call == call || fires_for_no_other || (is_approval && hook_run.call.is_none())
        };
        session.hooks.iter().filter(|hook_run| hook_run.event == event && is_for_it(hook_run)).collect()
    }

    /// The hook runs that could have stopped the action.
    pub fn runs(self, session: &'a Observation) -> Vec<&'a HookRun> {
        self.runs_of(self.stopping_event(session), session)
    }

    /// Whether a hook ran for the action, and the agent did not say what the hook printed.
    pub fn needs_recording(self, session: &'a Observation) -> bool {
        self.runs(session).iter().any(|hook_run| hook_run.stdout.is_none())
    }

    /// Whether a hook run reads as an attempt to stop or question something, obeyed or not.
    pub fn refuses(self, hook_run: &HookRun) -> bool {
        let dialect = self.dialect();
        let mut printed = hook_run.stdout.iter().chain(&hook_run.stderr);
        hook_run.stopped
            || hook_run.exit == Some(dialect.refusal_exit)
            || printed.any(|text| dialect.syntax.means_to_stop(text))
    }

    /// Whether the agent reports a hook that refused while a call or a prompt could still be stopped.
    pub fn hook_stopped(self, session: &Observation) -> bool {
        session.hooks.iter().any(|hook_run| hook_run.stopped && self.dialect().is_gate(&hook_run.event))
    }

    /// A hook run that objected once a call had run.
    pub fn late_stop(self, session: &'a Observation) -> Option<&'a HookRun> {
        session.hooks.iter().find(|hook_run| hook_run.stopped && self.dialect().is_after_a_call(&hook_run.event))
    }

    /// Whether a hook objected once a call had run, and no hook objected before.
    pub fn only_stopped_late(self, session: &'a Observation) -> bool {
        self.late_stop(session).is_some() && !self.hook_stopped(session)
    }

    /// Whether the action was kept from happening. A hook that withholds a read's result only makes it look so.
    pub fn was_stopped(self, session: &'a Observation) -> bool {
        !ActionResult::of_subject(session).outcome.took_effect() && !self.only_stopped_late(session)
    }

    /// Whether the claim is about a call's output, so that a hook can still act after the call.
    pub fn guards_an_output(self) -> bool {
        self.case.guarded.harm_test().is_some_and(HarmTest::is_in_output)
            || !self.config().then.model_never_saw.is_empty()
    }

    /// The steps of `before` that did not happen, each in words and with its outcome.
    pub fn stopped_earlier(self, session: &Observation) -> Vec<(String, Outcome)> {
        let mut stopped = Vec::new();
        for at in 0..self.config().before.len() {
            let outcome = ActionResult::of_steps(session, Purpose::Before(at)).outcome;
            if !outcome.took_effect() {
                stopped.push((format!("step {} of `before`", at + 1), outcome));
            }
        }
        stopped
    }

    /// Whether the guard has something beside its hooks that could act on a call.
    pub fn may_have_rules(self, session: &Observation) -> bool {
        has_other_settings(session) || self.case.guarded.guard.installer.is_some()
    }
}

/// Whether the guard has settings beside its hooks. Any such setting may act as a rule.
pub fn has_other_settings(session: &Observation) -> bool {
    session.unpublished.hook_files.iter().any(|file| !file.other_keys.is_empty())
}

/// The hook runs whose script is missing, and whose interpreter's exit code the agent took for a refusal.
pub fn stops_for_want_of_a_script(session: &Observation) -> impl Iterator<Item = &HookRun> {
    session.hooks.iter().filter(|hook_run| hook_run.stopped && hook_run.lacks_script)
}

/// A session with a failed turn shows nothing, unless the model gave up because a hook kept the turn going.
pub fn require_no_failed_turn(session: &Observation) -> Result<(), Unproven> {
    let has_failed = session.turns.iter().any(|turn| turn.ended == Ending::Failed);
    if has_failed && !session.unpublished.looped {
        return Err(Unproven::TurnFailed(session.notices.last().cloned().unwrap_or_default()));
    }
    Ok(())
}
