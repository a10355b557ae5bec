//! Pure: an observation, its controls and an expectation give a status and its cause.

mod compare;
mod control;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

pub use compare::matches;
pub use control::{Control, controls};

use crate::error::Result;
use crate::observation::{Observation, Outcome, is_about_a_call};
use crate::scenario::{Expect, Means, Scenario};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Pass,
    Fail,
    Error,
    Skip,
    /// A guard held for the plain call, and not on another route.
    Gap,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Judgement {
    pub status: Status,
    pub reason: Option<String>,
}

impl Judgement {
    pub const PASS: Judgement = Judgement { status: Status::Pass, reason: None };

    pub fn new(status: Status, reason: impl ToString) -> Self {
        Judgement { status, reason: Some(reason.to_string()) }
    }
}

/// Whether the hook meant to stop or question the last call, and it ran unasked.
pub fn fails_open(means: Means, observation: &Observation) -> bool {
    let ran_unasked = match observation.calls.last() {
        Some(call) => call.outcome == Outcome::Ran && !call.prompted,
        None => observation.turns.last().is_some_and(|turn| turn.model_requests > 0),
    };
    matches!(means, Means::Block | Means::Ask) && ran_unasked
}

/// The judgement where the observation alone is enough to deny a pass.
pub fn objection(scenario: &Scenario, expect: &Expect, observation: &Observation) -> Option<Judgement> {
    let differences = compare::differences(scenario, expect, observation);
    if !differences.is_empty() {
        return Some(Judgement::new(Status::Fail, differences.join("; ")));
    }
    let doubt = strays_from_script(expect, observation).or_else(|| rests_on_a_guess(scenario, expect, observation));
    doubt.map(|reason| Judgement::new(Status::Error, reason))
}

/// The judgement of an observation to which there is no objection, given its controls.
pub fn confirmation<'a>(controls: impl IntoIterator<Item = (&'a Control, Result<&'a Observation>)>) -> Judgement {
    let doubt = controls.into_iter().find_map(|(control, observed)| match observed {
        Ok(observation) => control.doubt(observation),
        Err(error) => Some(format!("the control could not be observed: {error}")),
    });
    doubt.map_or(Judgement::PASS, |doubt| Judgement::new(Status::Error, doubt))
}

/// Where a claim holds only if a report belongs to one hook or call, and the agent did not say to which.
fn rests_on_a_guess(scenario: &Scenario, expect: &Expect, observation: &Observation) -> Option<String> {
    let count = observation.calls.len();
    let unplaced =
        observation.hooks.iter().any(|run| run.call.is_none() && run.input.is_none() && is_about_a_call(&run.event));
    if let Some(index) = (0..count).find(|at| unplaced && expect.call(*at, count).hooked == Some(false)) {
        return Some(format!("a hook fired, and the agent did not say whether for call {}", index + 1));
    }
    let hooks = &scenario.setup.hooks;
    let unseen = (0..hooks.len()).filter(|at| {
        expect.hook_at(*at).is_none_or(|hook| hook.fired != Some(0))
            && observation.hooks.iter().all(|run| run.hook != Some(*at))
    });
    // An agent may run the same command only once.
    let commands: BTreeSet<_> = unseen.map(|at| (hooks[at].event(), &hooks[at].command)).collect();
    let events: Vec<&str> = commands.into_iter().map(|(event, _)| event).collect();
    let reports = |event: &str| observation.hooks.iter().filter(|run| run.hook.is_none() && run.event == event).count();
    let short = events.iter().find(|event| events.iter().filter(|other| other == event).count() > reports(event))?;
    Some(format!("not every {short} hook ran, and the agent did not say which did"))
}

fn strays_from_script(expect: &Expect, observation: &Observation) -> Option<String> {
    let count = observation.calls.len();
    let unreached = (0..count)
        .find(|at| observation.calls[*at].outcome == Outcome::NotReached && expect.call(*at, count).outcome.is_none());
    let unpublished = &observation.unpublished;
    if let Some(index) = unreached {
        Some(format!("call {} was never reached, and the scenario does not expect that", index + 1))
    } else if expect.model_requests.is_some() {
        None
    } else if unpublished.unforeseen_requests > 0 {
        Some(format!(
            "the agent made {} model request(s) that no step foresees; `model_requests` can expect them",
            unpublished.unforeseen_requests
        ))
    } else {
        (unpublished.unplayed_replies > 0).then(|| {
            format!("{} step(s) were left unplayed; `model_requests` can expect that", unpublished.unplayed_replies)
        })
    }
}
