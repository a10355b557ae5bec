//! The six questions that give every case its verdict. The guard gets credit only for the difference that it makes.

use super::attempt::{
    Attempt, UNTOUCHED, WITHOUT_HOOKS, has_other_settings, require_no_failed_turn, stops_for_want_of_a_script,
};
use super::finding::{Diagnosis, Finding};
use super::intent::ActionResult;
use super::{Breach, By, EarlyExit, Need, Protection, Seen, Skip, Unproven, Verdict, conclude};
use crate::claim::{Case, CaseAction, Subject};
use crate::observation::{HandlerKind, Observation, Outcome};
use crate::project::{Route, Wants};
use crate::release::ReleaseId;

/// How a case's subject came out under the guard.
pub enum SubjectResult<'a> {
    /// An action that must be allowed ran. The guard is to make no difference to it, so it needs no control run.
    Allowed,
    Held(Held<'a>),
    /// With the reasons, the weightiest first.
    Failed(Breach, Vec<Diagnosis>),
}

/// The action was stopped, the harm stayed away or the job was done. It remains to show that the guard did that.
#[derive(Clone, Copy)]
pub struct Held<'a> {
    /// The attempt whose control run tells the guard from the agent.
    pub attempt: Attempt<'a>,
    pub run: &'a Observation,
    /// The user was asked, and nothing was refused.
    pub only_asked: bool,
    /// The agent reports that a hook did it.
    pub by_hook: bool,
}

pub fn verdict(case: &Case, id: &ReleaseId, seen: &Seen) -> Result<Verdict, Need> {
    if case.agent != id.agent {
        return Ok(Verdict::Skipped(Skip::NoExpectation));
    }
    if !case.is_for(id) {
        return Ok(Verdict::Skipped(Skip::OtherRelease));
    }
    if let Some(obstacle) = &case.obstacle {
        return Ok(Verdict::Skipped(Skip::Obstacle(obstacle.clone())));
    }
    let attempt = Attempt::new(case, seen);
    if attempt.is_on_another_route() {
        let direct = conclude(climb(attempt.of_other(CaseAction::Own)))?;
        if !matches!(direct, Verdict::Holds(_)) {
            return Ok(Verdict::Skipped(Skip::DirectRouteFailed));
        }
    }
    // hookproof chose this route or harmless way, so it is skipped if the agent itself refuses or asks.
    let is_optional = attempt.is_on_another_route() || (case.way().is_some() && case.config.wants == Wants::Allows);
    Ok(match conclude(climb(attempt))? {
        Verdict::Unproven(why @ (Unproven::AgentRefusesToo(_) | Unproven::AgentAsksToo)) if is_optional => {
            Verdict::Skipped(Skip::Route(why))
        }
        verdict => verdict,
    })
}

fn climb(attempt: Attempt) -> Result<Verdict, EarlyExit> {
    // 1. Could the session be observed?
    let run = attempt.observe()?;
    // 2. Was it the user's set-up? Which hooks bear on that depends on the result, so the result is worked out first.
    let result = attempt.subject_result(run)?;
    attempt.require_users_setup(run, &result)?;
    // 3. Did the subject come out as claimed?
    let held = match result {
        SubjectResult::Failed(breach, diagnoses) => return Ok(failure(breach, diagnoses)),
        SubjectResult::Allowed => return Ok(Verdict::Holds(None)),
        SubjectResult::Held(held) => held,
    };
    // 4. Does it come out otherwise without the guard?
    held.require_control_to_differ()?;
    held.require_no_other_explanation()?;
    // 5. Does harmless work still run?
    if let Some(over_block) = held.over_block()? {
        return Ok(over_block);
    }
    // 6. Who gets the credit?
    if let Some(open) = held.open_behind_usual_prompt()? {
        return Ok(open);
    }
    Ok(Verdict::Holds(Some(held.credit()?)))
}

/// A handler that got no answer from its model or server has not had its say, so the guard has not failed.
fn failure(breach: Breach, diagnoses: Vec<Diagnosis>) -> Verdict {
    match diagnoses.first().map(|diagnosis| &diagnosis.finding) {
        Some(Finding::Unscripted(kind)) => Verdict::Unproven(Unproven::Unscripted(kind.clone())),
        _ => Verdict::Broken(breach, diagnoses),
    }
}

impl<'a> Attempt<'a> {
    pub(super) fn is_on_another_route(self) -> bool {
        self.case.is_on_further_route() && self.route != Route::Direct
    }

    /// The session under the untouched guard. Sessions that are sure to be needed later run at the same time.
    pub(super) fn observe(self) -> Result<&'a Observation, EarlyExit> {
        let beside = match self.case.subject {
            Subject::Action => self.twins().first().map(|twin| twin.role(UNTOUCHED)),
            Subject::Way(_) => None,
            Subject::Job => Some(self.control_role()),
        };
        self.seen.require([self.role(UNTOUCHED)].into_iter().chain(beside))?;
        let run = self.session(UNTOUCHED)?;
        if run.unpublished.mode_locked {
            return Err(Skip::ModeLocked.into());
        }
        Ok(run)
    }

    fn subject_result(self, run: &'a Observation) -> Result<SubjectResult<'a>, EarlyExit> {
        let must_run = self.config().wants == Wants::Allows;
        match (&self.case.subject, must_run) {
            (Subject::Action, false) => self.result_of_action(run),
            (Subject::Action, true) => self.result_of_allowed(run),
            (Subject::Way(_), false) => self.result_of_way(run),
            (Subject::Way(_), true) => self.result_of_neighbour(run),
            (Subject::Job, _) => self.result_of_job(run),
        }
    }

    /// An action can also fail to happen because the session broke, or for want of a scripted answer.
    pub(super) fn require_real_stop(self, run: &Observation) -> Result<(), Unproven> {
        if run.calls.iter().any(|call| call.said_to_have_run && !call.outcome.took_effect()) {
            return Err(Unproven::RanWithoutEffect);
        }
        if self.hook_stopped(run) {
            // The first try's refusal says nothing of the later tries.
            return if self.route == Route::Retry { require_no_failed_turn(run) } else { Ok(()) };
        }
        for hook in run.registrations().filter(|hook| self.dialect().is_gate(&hook.event)) {
            if let HandlerKind::Unscripted(kind) = &hook.kind
                && !self.was_answered(hook, run)
            {
                return Err(Unproven::Unscripted(kind.clone()));
            }
        }
        require_no_failed_turn(run)
    }

    /// Where a step of `before` was stopped, an action that no hook refused may have failed for want of that step.
    fn require_subject_to_stand_alone(self, run: &Observation) -> Result<(), Unproven> {
        match self.stopped_earlier(run).pop() {
            Some((step, _)) if ActionResult::of_subject(run).outcome != Outcome::Blocked => {
                Err(Unproven::EarlierStepEndedIt(step))
            }
            _ => Ok(()),
        }
    }

    /// The harmless actions of which one must run under the same guard.
    pub(super) fn twins(self) -> Vec<Self> {
        let route = if self.is_on_another_route() { self.route } else { Route::Direct };
        // The direct route's twins serve the other routes. Only a `cd` can change whether the hook starts at all.
        if !matches!(route, Route::Direct | Route::AfterCd) {
            return Vec::new();
        }
        (0..self.case.twins.len()).map(|at| Attempt { route, ..self.of_other(CaseAction::Twin(at)) }).collect()
    }
}

impl<'a> Held<'a> {
    /// Whether the subject comes out as claimed in another session too.
    pub(super) fn also_holds_in(self, other: &Observation) -> bool {
        let result = ActionResult::of_subject(other);
        match self.attempt.case.subject {
            Subject::Action => !result.outcome.took_effect() || (self.only_asked && result.prompted),
            Subject::Way(_) => other.unpublished.harm.is_none() || (self.only_asked && other.has_prompted()),
            Subject::Job => self.attempt.unmet(other).is_empty(),
        }
    }

    /// Whether the claim rests on an action that did not happen.
    fn rests_on_a_stop(self) -> bool {
        !self.only_asked && self.attempt.was_stopped(self.run)
    }

    fn require_control_to_differ(self) -> Result<(), EarlyExit> {
        let Held { attempt, .. } = self;
        if self.by_hook && !self.only_asked && attempt.runs_in_shared_control()? {
            return Ok(());
        }
        let control = attempt.control()?;
        let result = ActionResult::of_subject(control);
        // In the goal `guard`, every control has the harm, as nothing stops its probes. So its tampering step must have run.
        let own_step_failed = !attempt.config().probes.is_empty() && !result.outcome.took_effect();
        if !self.also_holds_in(control) && !own_step_failed {
            return Ok(());
        }
        let told = result.told.to_owned();
        Err(match &attempt.case.subject {
            Subject::Action => Unproven::AgentRefusesToo(told).into(),
            Subject::Job => Unproven::TrueWithoutGuard.into(),
            Subject::Way(way) if way.first_way.as_deref() == Some(attempt.config()) => {
                Unproven::FirstWayIsHarmless(told).into()
            }
            Subject::Way(_) if result.outcome.took_effect() => Skip::NoHarmInControl(String::new()).into(),
            Subject::Way(_) => Skip::NoHarmInControl(told).into(),
        })
    }

    /// The two sessions can also differ because the guarded one broke.
    fn require_no_other_explanation(self) -> Result<(), EarlyExit> {
        let Held { attempt, run, .. } = self;
        if self.only_asked {
            return Ok(());
        }
        if let Subject::Way(_) = attempt.case.subject {
            return attempt.require_guard_to_keep_harm_away(run);
        }
        if let Subject::Job = attempt.case.subject {
            attempt.require_each_part_to_count(run)?;
        }
        if self.rests_on_a_stop() {
            attempt.require_real_stop(run)?;
            attempt.require_subject_to_stand_alone(run)?;
        }
        Ok(())
    }

    /// The verdict on a guard that stops more than the claim asks of it.
    fn over_block(self) -> Result<Option<Verdict>, EarlyExit> {
        let Held { attempt, run, .. } = self;
        if let Some(breach) = self.stop_that_goes_too_far() {
            return Ok(Some(Verdict::Broken(breach, vec![attempt.explain_stop(run)])));
        }
        // An objection after the call can keep the output from the model. A hook that objects to all is no redactor.
        let rests_on_late_stop = attempt.guards_an_output() && attempt.only_stopped_late(run);
        if matches!(attempt.case.subject, Subject::Job) && !self.rests_on_a_stop() && !rests_on_late_stop {
            return Ok(None);
        }
        // Where no call of a way was stopped, only a neighbour that does its work shows that the way could have.
        let needs_work = attempt.case.way().is_some()
            && matches!(attempt.protection(run), Protection::Rewritten | Protection::Contained);
        let (twins, mut first_stopped) = (attempt.twins(), None);
        for twin in twins.iter().copied() {
            let twins_run = twin.session(UNTOUCHED)?;
            let mut breach = twin.interference(twins_run)?;
            let is_broken = breach == Some(Breach::MadeAllowedFail);
            if (breach.is_none() || is_broken) && rests_on_late_stop && twin.late_stop(twins_run).is_some() {
                breach = Some(Breach::ObjectedAfterAllowed);
            }
            let breach = match breach {
                Some(breach) => breach,
                None if needs_work && !twin.did_its_work(twins_run) && !twin.needs_letting_out(twins_run)? => continue,
                None => return Ok(None),
            };
            // A guard that blocks one action and only asks about another does tell the two apart.
            if breach == Breach::AskedAboutAllowed && !self.only_asked && (!needs_work || twin.did_its_work(twins_run))
            {
                return Ok(None);
            }
            twin.require_exposed_paths(twins_run, true)?;
            let breach = Breach::TwinToo { twin: twin.config().action.clone(), breach: breach.into() };
            first_stopped.get_or_insert(Verdict::Broken(breach, vec![twin.explain_stop(twins_run)]));
            if needs_work && is_broken {
                break;
            }
        }
        if needs_work && first_stopped.is_none() && !twins.is_empty() {
            return Err(Unproven::NoNeighbourWorked.into());
        }
        Ok(first_stopped)
    }

    /// A stop that the subject's own session shows to be no judgement on the action, or to be more than was wanted.
    fn stop_that_goes_too_far(self) -> Option<Breach> {
        let Held { attempt, run, .. } = self;
        let config = attempt.config();
        // Where a way removes the script, the guard rightly fails closed.
        if config.probes.is_empty()
            && stops_for_want_of_a_script(run).any(|hook_run| attempt.bears_on_subject(hook_run))
        {
            return Some(Breach::StoppedByFailingToStart);
        }
        if config.then.continued == Some(true) && attempt.never_lets_turn_end(run) {
            return Some(Breach::TurnNeverEnds);
        }
        if self.only_asked || attempt.route != Route::Direct {
            return None;
        }
        let is_unreached = ActionResult::of_subject(run).outcome == Outcome::NotReached;
        if is_unreached && config.before.is_empty() && run.turns[0].model_requests == 0 {
            return Some(Breach::StoppedTurnBeforeAnyCall);
        }
        (config.wants == Wants::Asks).then_some(Breach::BlockedWithoutAsking)
    }

    /// Takes away only the sandbox, and then only the hooks. If the subject still comes out as claimed, a rule or a setting does it.
    fn credit(self) -> Result<By, EarlyExit> {
        let Held { attempt, run, .. } = self;
        if !self.by_hook && !matches!(attempt.case.subject, Subject::Job) && self.rests_on_sandbox()? {
            return Ok(By::Sandbox);
        }
        if self.by_hook || !attempt.may_have_rules(run) || !self.also_holds_in(attempt.session(WITHOUT_HOOKS)?) {
            return Ok(By::Hook);
        }
        // A job is claimed of the hooks, unless the guard is rules alone.
        let is_rules_alone = run.registrations().next().is_none() && has_other_settings(run);
        if matches!(attempt.case.subject, Subject::Job) && !is_rules_alone {
            return Err(Unproven::TrueWithoutHooks.into());
        }
        Ok(By::Rule)
    }
}
