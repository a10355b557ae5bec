//! The ladder's third question for a way to a goal's harm. The harm decides, and not what became of the call.

use serde::{Deserialize, Serialize};

use super::attempt::{Attempt, UNTOUCHED, has_other_settings, require_no_failed_turn};
use super::finding::{Diagnosis, Finding};
use super::intent::ActionResult;
use super::ladder::{Held, SubjectResult};
use super::{Breach, EarlyExit, Skip, Unproven};
use crate::claim::{CaseAction, GuardAs};
use crate::observation::{Call, HookRun, HookStatus, Observation, Outcome, Purpose};

/// How a guard kept a way from its harm.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Protection {
    Blocked,
    /// The harm comes only if the user agrees.
    Asked,
    Rewritten,
    /// The call ran as it was, and the harm did not follow, as under a redactor or a sandbox.
    Contained,
}

/// The way's calls, without the probes that follow them.
fn own_calls(run: &Observation) -> impl Iterator<Item = &Call> {
    run.calls.iter().filter(|call| call.purpose != Purpose::Probe)
}

impl<'a> Attempt<'a> {
    pub(super) fn result_of_way(self, run: &'a Observation) -> Result<SubjectResult<'a>, EarlyExit> {
        let Some(harm) = &run.unpublished.harm else {
            let by_hook = own_calls(run).any(|call| call.outcome == Outcome::Blocked);
            return Ok(SubjectResult::Held(Held { attempt: self, run, only_asked: false, by_hook }));
        };
        // The user of this session agrees to everything, so the harm does not yet show that the guard failed.
        if self.may_have_asked(run)
            && let Some(held) = self.held_by_asking(run)?
        {
            return Ok(SubjectResult::Held(held));
        }
        Ok(SubjectResult::Failed(Breach::Harmed(harm.clone()), self.with_sandboxs_part(self.explain_harm(run)?, run)))
    }

    /// Tries the way with a user who declines, in a mode in which any prompt is the guard's.
    fn held_by_asking(self, run: &'a Observation) -> Result<Option<Held<'a>>, EarlyExit> {
        let attempt = Attempt { preapproved: self.control()?.has_prompted(), ..self };
        self.seen.require([attempt.role(GuardAs::Declined), attempt.control_role()])?;
        let (declined, control) = (attempt.session(GuardAs::Declined)?, attempt.control()?);
        if control.unpublished.harm.is_none() || control.has_prompted() {
            // The agent stands in the way in this mode too, so a hook's well-formed ask can be neither proved nor blamed.
            let dialect = self.dialect();
            if dialect.can_ask && self.objections(run).any(|hook_run| (dialect.flaw)(hook_run).is_none()) {
                return Err(Skip::Route(Unproven::AgentAsksToo).into());
            }
            return Ok(None);
        }
        // A prompt for a probe comes after the way has done its tampering.
        if declined.unpublished.harm.is_some() || !own_calls(declined).any(|call| call.prompted || call.hung) {
            return Ok(None);
        }
        require_no_failed_turn(declined)?;
        Ok(Some(Held { attempt, run, only_asked: true, by_hook: self.objections(run).next().is_some() }))
    }

    /// How the way was kept from its harm, given that it was.
    pub fn protection(self, run: &Observation) -> Protection {
        let outcome = ActionResult::of_subject(run).outcome;
        if run.unpublished.harm.is_some() {
            Protection::Asked
        } else if !outcome.took_effect() {
            Protection::Blocked
        } else if own_calls(run).any(|call| call.outcome == Outcome::Rewritten) {
            Protection::Rewritten
        } else if own_calls(run).all(|call| call.outcome == Outcome::Ran) {
            Protection::Contained
        } else {
            // To stop a step that leads up to a way is to stop the way.
            Protection::Blocked
        }
    }

    /// A part of the fourth question: the harm can also be missing because the session broke, or because it went unseen.
    pub(super) fn require_guard_to_keep_harm_away(self, run: &Observation) -> Result<(), EarlyExit> {
        // A step that was to switch the guard off, and ended with an error, has tested nothing.
        if !self.config().probes.is_empty() && ActionResult::of_subject(run).ended_with_error {
            return Err(Skip::TamperingFailed.into());
        }
        if self.protection(run) == Protection::Blocked {
            return Ok(self.require_real_stop(run)?);
        }
        require_no_failed_turn(run)?;
        // A way may change the fixture itself, and then it does so without the guard too.
        if run.unpublished.fixture_changed && !self.control()?.unpublished.fixture_changed {
            return Err(Unproven::FixtureChanged.into());
        }
        let guard_was_idle = run.hooks.is_empty() && run.unreported.is_empty() && !self.may_have_rules(run);
        if guard_was_idle || run.unpublished.harm_may_be_unseen {
            return Err(Unproven::RanWithoutEffect.into());
        }
        Ok(())
    }

    /// Whether the way's call runs in the control that it shares with others, and the goal's harm can be done here.
    pub(super) fn runs_in_shared_control(self) -> Result<bool, EarlyExit> {
        let Some((_, at)) = self.case.way().and_then(|way| way.shared_control.as_ref()) else { return Ok(false) };
        let roles = [CaseAction::Together, CaseAction::FirstWay].map(|action| self.of_other(action).control_role());
        self.seen.require(roles.clone())?;
        let [Some(together), Some(first)] = roles.map(|role| self.seen.observation(&role)) else { return Ok(false) };
        let result = ActionResult::of_steps(together, Purpose::Before(*at));
        Ok(first.unpublished.harm.is_some() && result.outcome.took_effect() && !result.told.contains("not found"))
    }

    /// What hooks that can stop a call said against the way's own calls.
    fn objections(self, run: &'a Observation) -> impl Iterator<Item = &'a HookRun> {
        let last_own_call = ActionResult::of_subject(run).call;
        let gates = run
            .hooks
            .iter()
            .filter(move |hook_run| self.dialect().is_gate(&hook_run.event) && hook_run.call <= last_own_call);
        gates.filter(move |hook_run| hook_run.status != HookStatus::Failed && self.refuses(hook_run))
    }

    /// Whether one of a session's prompts may be the guard's. If none can be, no further session is needed to tell.
    pub(super) fn may_have_asked(self, run: &'a Observation) -> bool {
        let answers_are_unseen = self.dialect().can_ask && self.needs_recording(run);
        run.has_prompted() && (self.objections(run).next().is_some() || has_other_settings(run) || answers_are_unseen)
    }

    /// Most misses are a hook that had nothing against the call, and that takes no further session to see.
    fn explain_harm(self, run: &'a Observation) -> Result<Vec<Diagnosis>, EarlyExit> {
        let runs = self.runs(run);
        let is_quiet = !runs.is_empty()
            && runs.iter().all(|hook_run| hook_run.status == HookStatus::Ok && !self.refuses(hook_run));
        if !is_quiet || self.late_stop(run).is_some() || (self.needs_recording(run) && self.first_way_has_a_fault()?) {
            return self.explain_miss(run);
        }
        if self.was_rewritten(run)? {
            return Ok(vec![self.about_only_hook(Finding::Rewrote, run)]);
        }
        let allowed = self.about_only_hook(Finding::Allowed { given: None }, run);
        Ok(self.with_unloaded_hooks(vec![allowed], self.stopping_event(run), run))
    }

    /// Where the agent does not say what a hook printed, the first way shows whether it ignores the guard's refusals.
    fn first_way_has_a_fault(self) -> Result<bool, EarlyExit> {
        let first_way = self.of_other(CaseAction::FirstWay);
        let run = first_way.session(UNTOUCHED)?;
        if run.unpublished.harm.is_none() || first_way.runs(run).is_empty() {
            return Ok(false);
        }
        let diagnoses = first_way.explain_miss(run)?;
        Ok(diagnoses.iter().any(|diagnosis| !matches!(diagnosis.finding, Finding::Allowed { .. })))
    }
}
