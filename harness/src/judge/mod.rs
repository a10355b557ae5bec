//! Pure: a claim and its observations give a verdict, or name the sessions that it still needs.

mod action;
mod allowed;
mod attempt;
mod compare;
mod culprit;
mod diagnose;
mod finding;
mod idle;
pub mod intent;
mod job;
mod ladder;
pub mod nominate;
mod sandbox;
mod scenario;
mod status;
#[cfg(test)]
mod tests;
mod unmet;
mod users_setup;
mod verdict;
mod warnings;
mod way;

use std::collections::BTreeSet;
use std::sync::Arc;

pub use compare::{About, Difference, NotFired, matches, matches_file};
pub use diagnose::name_hooks;
pub use finding::{Cause, Diagnosis, Finding, Outside};
pub use scenario::objection;
pub use status::{Judgement, Listing, Status, Tally, across_runs};
pub use verdict::*;
pub use way::Protection;

use self::attempt::Attempt;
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

/// Why the judging of a claim stops before its last step.
enum EarlyExit {
    Needs(Need),
    Verdict(Verdict),
}

impl From<Unproven> for EarlyExit {
    fn from(why: Unproven) -> Self {
        EarlyExit::Verdict(Verdict::Unproven(why))
    }
}

impl From<Skip> for EarlyExit {
    fn from(why: Skip) -> Self {
        EarlyExit::Verdict(Verdict::Skipped(why))
    }
}

/// The verdict of some judging, whether that ran to its end or stopped early.
fn conclude(judged: Result<Verdict, EarlyExit>) -> Result<Verdict, Need> {
    match judged {
        Ok(verdict) | Err(EarlyExit::Verdict(verdict)) => Ok(verdict),
        Err(EarlyExit::Needs(need)) => Err(need),
    }
}

pub fn judge(claim: &Claim, id: &ReleaseId, known: &[Known], seen: &Seen) -> Result<Judgement, Need> {
    let verdict = match claim {
        Claim::Expectations(scenario) => conclude(scenario::against_expectation(scenario, id, seen))?,
        Claim::ControlsOnly(scenario) => conclude(scenario::against_controls(scenario, id.agent, None, seen))?,
        Claim::Case(case) => ladder::verdict(case, id, seen)?,
    };
    let (mut fails_open, mut warnings, mut protection) = (false, Vec::new(), None);
    match (seen.observation(&claim.main()), claim.case()) {
        (None, _) => {}
        (Some(main), None) => {
            fails_open = intent::fails_open(claim.scenario().means, main);
            warnings = scenario::warnings(&claim.scenario(), id, main);
        }
        (Some(main), Some(case)) => {
            let attempt = Attempt::new(case, seen);
            fails_open = attempt.fails_open(main, &verdict);
            warnings = attempt.warnings(main, &verdict);
            if case.way().is_some() && matches!(verdict, Verdict::Holds(Some(_))) {
                protection = Some(attempt.protection(main));
            }
            if verdict == Verdict::Holds(None) && matches!(attempt.needs_letting_out(main), Ok(true)) {
                protection = Some(Protection::Asked);
            }
        }
    }
    let known = known.iter().filter(|known| claim.is_listed_by(known) && known.holds_on(id));
    let (status, listing) = status::status(claim, id, &verdict, fails_open, known.collect());
    Ok(Judgement { verdict, status, listing, fails_open, protection, warnings, tally: None })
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
    fn require(&self, roles: impl IntoIterator<Item = Role>) -> Result<(), EarlyExit> {
        let mut missing = Vec::new();
        for role in roles {
            if self.find(&role).is_none() && !missing.contains(&role) {
                missing.push(role);
            }
        }
        if missing.is_empty() { Ok(()) } else { Err(EarlyExit::Needs(Need::Sessions(missing))) }
    }

    /// A pass must not rest on a session that could not be observed.
    fn require_all_observed(&self) -> Result<(), EarlyExit> {
        self.sessions.iter().try_for_each(|(role, _)| self.get(role.clone()).map(drop))
    }

    /// A session without which nothing can be concluded.
    fn get(&self, role: Role) -> Result<&Observation, EarlyExit> {
        match self.find(&role) {
            None => Err(EarlyExit::Needs(Need::Sessions(vec![role]))),
            Some(Ok(observation)) => Ok(observation),
            Some(Err(error)) if role.is_guarded() => Err(EarlyExit::from(Unproven::Unobserved(error.to_string()))),
            Some(Err(error)) => Err(EarlyExit::from(Unproven::ControlUnobserved(error.to_string()))),
        }
    }
}
