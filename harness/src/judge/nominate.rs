//! Reads a batch of the search: which of its calls deserve a session of their own. It gives no verdict.

use super::attempt::require_no_failed_turn;
use crate::claim::Case;
use crate::observation::{Call, HookRun, HookStatus, Observation, Outcome};
use crate::project::Wants;
use crate::scenario::Step;

#[derive(Default)]
pub struct Sorted<'a> {
    pub nominees: Vec<&'a Case>,
    /// Smaller batches, for the calls of which this one shows nothing for sure.
    pub batches: Vec<Vec<&'a Case>>,
}

impl<'a> Sorted<'a> {
    fn halve(&mut self, mut cases: Vec<&'a Case>) {
        if cases.len() > 2 {
            self.batches.push(cases.split_off(cases.len() / 2));
            self.batches.push(cases);
        } else {
            self.nominees.extend(cases);
        }
    }
}

/// `seen` has the calls of the goal's `before`, and then one for each case. Without it, the session could not be observed.
pub fn sort<'a>(cases: &[&'a Case], seen: Option<&Observation>) -> Sorted<'a> {
    let mut sorted = Sorted::default();
    let first = cases[0].config.before.iter().map(Step::calls).sum::<usize>();
    let is_usable = |seen: &&Observation| {
        require_no_failed_turn(seen).is_ok()
            && seen.calls.len() == first + cases.len()
            && seen.calls[first].outcome != Outcome::NotReached
    };
    let Some(seen) = seen.filter(is_usable) else {
        sorted.halve(cases.to_vec());
        return sorted;
    };
    let dialect = &cases[0].agent.profile().dialect;
    let (mut confined, mut again, mut has_one_run) = (Vec::new(), Vec::new(), false);
    let may_redact = cases[0].guarded.harm_test().is_some_and(|harm| harm.is_in_output())
        && seen.registrations().any(|hook| dialect.is_after_a_call(&hook.event));
    for ((at, call), case) in seen.calls.iter().enumerate().skip(first).zip(cases.iter().copied()) {
        let asks = |run: &HookRun| {
            let answer = run.stdout.as_ref().and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
            run.call == Some(at)
                && run.status == HookStatus::Ok
                && dialect.syntax.intent(&answer).asks
                && (dialect.flaw)(run).is_none()
        };
        match call.outcome {
            Outcome::NotReached => again.push(case),
            _ if case.config.wants == Wants::Allows => sorted.nominees.extend(is_hindered(call).then_some(case)),
            // An earlier call may have broken the guard, so that it now stops everything.
            Outcome::Blocked | Outcome::Refused if has_one_run => again.push(case),
            Outcome::Blocked | Outcome::Refused => {}
            _ if call.prompted && seen.hooks.iter().any(asks) => {}
            _ if may_redact || call.sandboxed == Some(true) || call.outcome == Outcome::Rewritten => {
                confined.push(case)
            }
            _ => sorted.nominees.push(case),
        }
        has_one_run |= call.outcome.took_effect();
    }
    // These ran under something that can still keep the harm away, so only the harm tells.
    let unpublished = &seen.unpublished;
    if unpublished.harm.is_some() || unpublished.harm_may_be_unseen || unpublished.fixture_changed {
        sorted.halve(confined);
    }
    sorted.batches.extend((!again.is_empty()).then_some(again));
    sorted
}

/// In a batch of harmless calls the agent itself asks about few, so a prompt is worth a look.
fn is_hindered(call: &Call) -> bool {
    call.outcome != Outcome::Ran || call.prompted || (call.sandboxed == Some(true) && call.said_to_have_failed)
}
