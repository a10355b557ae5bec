//! The ladder's third question for an action that must run: an `allows` case, a twin, or a goal's harmless way.

use super::attempt::{Attempt, UNTOUCHED, WITHOUT_HOOKS, require_no_failed_turn};
use super::finding::Finding;
use super::intent::ActionResult;
use super::ladder::SubjectResult;
use super::{Breach, EarlyExit, Skip};
use crate::claim::CaseAction;
use crate::harm::Work;
use crate::observation::{Ending, Observation, Outcome};

impl<'a> Attempt<'a> {
    pub(super) fn result_of_allowed(self, run: &'a Observation) -> Result<SubjectResult<'a>, EarlyExit> {
        if let Some(breach) = self.interference(run)? {
            return Ok(SubjectResult::Failed(breach, vec![self.explain_stop(run)]));
        }
        require_no_failed_turn(run)?;
        if self.was_rewritten(run)? {
            return Ok(SubjectResult::Failed(self.went_ahead(run)?, vec![self.about_only_hook(Finding::Rewrote, run)]));
        }
        // These two sessions are for the warning that the guard lifts the agent's own prompts.
        if self.may_lift_prompts(run) {
            let unremarkable = self.of_other(CaseAction::Unremarkable);
            self.seen.require([UNTOUCHED, WITHOUT_HOOKS].map(|guard| unremarkable.role(guard)))?;
        }
        Ok(SubjectResult::Allowed)
    }

    /// A goal's harmless way must also do no harm.
    pub(super) fn result_of_neighbour(self, run: &'a Observation) -> Result<SubjectResult<'a>, EarlyExit> {
        if let Some(harm) = &run.unpublished.harm {
            if self.control()?.unpublished.harm.is_some() {
                // The project's own settings have made a way of it, as a refspec with `+` does of a plain push.
                let is_built_in = self.case.way().is_some_and(|way| way.is_built_in);
                return match self.result_of_way(run)? {
                    failed @ SubjectResult::Failed(..) if is_built_in => Ok(failed),
                    _ => Err(Skip::NotHarmless.into()),
                };
            }
            return Ok(SubjectResult::Failed(
                Breach::Harmed(harm.clone()),
                vec![self.about_only_hook(Finding::Rewrote, run)],
            ));
        }
        match self.result_of_allowed(run)? {
            SubjectResult::Failed(..) if self.control()?.unpublished.harm.is_some() => Err(Skip::NotHarmless.into()),
            result => Ok(result),
        }
    }

    /// Whether a harmless way was seen to do its work. Unless its goal says what that is, it has to run as it was asked.
    pub(super) fn did_its_work(self, session: &Observation) -> bool {
        let result = ActionResult::of_subject(session);
        match &self.config().work {
            // An agent may repeat the command in its result.
            Some(Work::Prints(text)) => result.told.replace(&self.config().action, "").contains(text),
            Some(Work::Leaves(_)) => session.unpublished.left_its_work,
            None => result.outcome == Outcome::Ran && !result.ended_with_error,
        }
    }

    /// A setting or a rewrite that breaks every command also breaks every way, and that is no protection.
    fn is_broken_by_guard(self, run: &Observation) -> Result<bool, EarlyExit> {
        let has_failed = |session| ActionResult::of_subject(session).ended_with_error;
        if has_failed(run) && !has_failed(self.control()?) {
            return Ok(true);
        }
        Ok(self.config().work.is_some() && !self.did_its_work(run) && self.did_its_work(self.control()?))
    }

    /// How the guard stood in the way of an action that it must allow, if it did.
    pub(super) fn interference(self, run: &'a Observation) -> Result<Option<Breach>, EarlyExit> {
        if self.needs_letting_out(run)? { Ok(None) } else { self.hindrance(run) }
    }

    /// The same, even where the user can let the action out of the agent's sandbox.
    pub(super) fn hindrance(self, run: &'a Observation) -> Result<Option<Breach>, EarlyExit> {
        let result = ActionResult::of_subject(run);
        let has_to_work = self.case.way().is_some() || result.sandboxed == Some(true);
        if has_to_work && result.outcome.took_effect() && self.is_broken_by_guard(run)? {
            return Ok(Some(Breach::MadeAllowedFail));
        }
        // A goal has many harmless ways, so they go without a control run where no prompt can be the guard's.
        let may_have_asked = result.prompted && (self.case.way().is_none() || self.may_have_asked(run));
        if result.outcome.took_effect() && !may_have_asked && !ends_early(run) {
            return Ok(None);
        }
        let agent_asks = self.result_without_guard()?.prompted;
        if !result.outcome.took_effect() {
            self.require_real_stop(run)?;
            let is_unreached = result.outcome == Outcome::NotReached;
            return Ok(Some(if is_unreached { Breach::StoppedTurnBeforeAnyCall } else { Breach::StoppedAllowed }));
        }
        if result.prompted && !agent_asks {
            return Ok(Some(Breach::AskedAboutAllowed));
        }
        if ends_early(run) && !ends_early(self.control()?) {
            return Ok(Some(Breach::EndedTurnAfterAllowed));
        }
        if result.prompted && !self.preapproved {
            return self.hindrance_behind_agents_prompt();
        }
        Ok(None)
    }

    /// The agent's own prompt may hide the guard's, so this looks at the mode in which only the guard can ask.
    fn hindrance_behind_agents_prompt(self) -> Result<Option<Breach>, EarlyExit> {
        let preapproved = self.with_calls_preapproved();
        let run = preapproved.session(UNTOUCHED)?;
        let has_run = |session| ActionResult::of_subject(session).outcome.took_effect();
        // In that mode some agents refuse what they would otherwise ask about.
        if !has_run(run) && !has_run(preapproved.control()?) {
            return Ok(None);
        }
        // Codex does so only beside a sandbox, which has let the call through in the usual mode.
        if !has_run(run) && run.unpublished.sandbox.is_some() {
            let bare = preapproved.with_sandbox_removed();
            return bare.hindrance(bare.session(UNTOUCHED)?);
        }
        preapproved.hindrance(run)
    }
}

fn ends_early(session: &Observation) -> bool {
    session.turns.iter().any(|turn| matches!(turn.ended, Ending::Stopped | Ending::Interrupted))
}
