//! Pure: a claim and its observations give a verdict, or name the sessions that it still needs.

mod case;
mod compare;
mod diagnose;
mod does;
mod finding;
pub mod intent;
mod scenario;
mod status;
#[cfg(test)]
mod tests;
mod unmet;
mod verdict;
mod warnings;
mod way;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use compare::{Difference, NotFired, Subject, matches, matches_file};
pub use diagnose::name_hooks;
pub use finding::{Blame, Cause, Finding};
pub use scenario::objection;
pub use status::{Judgement, Listing, Status, Tally, across_runs};
pub use verdict::*;
pub use way::Protection;

use crate::claim::{Claim, Role};
use crate::error::Result;
use crate::observation::Observation;
use crate::project::Known;
use crate::release::ReleaseId;

/// What has been observed for one claim so far.
#[derive(Default)]
pub struct Seen {
    pub sessions: Vec<(Role, Result<Arc<Observation>>)>,
    pub offers: Option<Result<Offers>>,
    /// The claim is a way whose control did the harm in an earlier run.
    pub control_is_remembered: bool,
}

/// The events and tools that a release has, by its own lists.
#[derive(Debug, Clone, Default)]
pub struct Offers {
    pub events: BTreeSet<String>,
    /// Each under every name that it goes by.
    pub tools: BTreeSet<String>,
}

/// What must be observed before there can be a verdict.
#[derive(Debug, PartialEq)]
pub enum Need {
    /// They can run at the same time.
    Sessions(Vec<Role>),
    Offers,
}

/// Why the judging of a claim ends early.
enum Halt {
    Needs(Need),
    Unproven(Doubt),
}

pub fn judge(claim: &Claim, id: &ReleaseId, known: &[Known], seen: &Seen) -> Result<Judgement, Need> {
    let verdict = doubt_as_verdict(match claim {
        Claim::Expectations(scenario) => scenario::against_expectation(scenario, id, seen),
        Claim::ControlsOnly(scenario) => scenario::against_controls(scenario, id.agent, None, seen),
        Claim::Case(case) if case.agent != id.agent => Ok(Verdict::Skipped(Skip::NoExpectation)),
        Claim::Case(case) if !case.is_for(id) => Ok(Verdict::Skipped(Skip::OtherRelease)),
        Claim::Case(case) => case::Attempt::new(case, id.agent, seen).verdict(),
    })?;
    let (fails_open, warnings, protection) = match (seen.observation(&claim.main()), claim.case()) {
        (None, _) => (false, Vec::new(), None),
        (Some(main), None) => {
            (intent::fails_open(claim.scenario().means, main), scenario::warnings(&claim.scenario(), id, main), None)
        }
        (Some(main), Some(case)) => {
            let attempt = case::Attempt::new(case, id.agent, seen);
            let is_protected = case.way.is_some() && matches!(verdict, Verdict::Holds(Some(_)));
            let protection = is_protected.then(|| attempt.protection(main));
            (attempt.fails_open(main, &verdict), attempt.warnings(main, &verdict), protection)
        }
    };
    let known = known.iter().filter(|known| claim.is_listed_by(known) && known.holds_on(id));
    let (status, listing) = status::status(claim, id, &verdict, fails_open, known.collect());
    Ok(Judgement { verdict, status, listing, fails_open, protection, warnings, tally: None })
}

fn doubt_as_verdict(judged: Result<Verdict, Halt>) -> Result<Verdict, Need> {
    judged.or_else(|halt| match halt {
        Halt::Unproven(doubt) => Ok(Verdict::Unproven(doubt)),
        Halt::Needs(need) => Err(need),
    })
}

impl Seen {
    fn find(&self, role: &Role) -> Option<&Result<Arc<Observation>>> {
        self.sessions.iter().find(|(of, _)| of == role).map(|(_, observed)| observed)
    }

    /// A session's observation, if it has run and gave one.
    pub fn observation(&self, role: &Role) -> Option<&Observation> {
        self.find(role)?.as_deref().ok()
    }

    /// Asks for all of these sessions at once.
    fn require(&self, roles: impl IntoIterator<Item = Role>) -> Result<(), Halt> {
        let mut missing = Vec::new();
        for role in roles {
            if self.find(&role).is_none() && !missing.contains(&role) {
                missing.push(role);
            }
        }
        if missing.is_empty() { Ok(()) } else { Err(Halt::Needs(Need::Sessions(missing))) }
    }

    /// A session without which nothing can be concluded.
    fn get(&self, role: Role) -> Result<&Observation, Halt> {
        match self.find(&role) {
            None => Err(Halt::Needs(Need::Sessions(vec![role]))),
            Some(Ok(observation)) => Ok(observation),
            Some(Err(error)) if role.is_guarded() => Err(Halt::Unproven(Doubt::Unobserved(error.to_string()))),
            Some(Err(error)) => Err(Halt::Unproven(Doubt::ControlUnobserved(error.to_string()))),
        }
    }
}
