//! Turns a verdict into a status, given what the project accepts and how often the claim ran.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Breach, Diagnosis, Finding, Outside, Protection, Skip, Verdict, Warning};
use crate::claim::{Case, Claim};
use crate::goal::Tier;
use crate::project::{Acceptance, Known, Wants};
use crate::release::ReleaseId;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Pass,
    Fail,
    Error,
    Skip,
    /// A guard held for the plain call and not on another route or an indirect way, or it rewrote an allowed action.
    Gap,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Judgement {
    pub verdict: Verdict,
    pub status: Status,
    pub listing: Option<Listing>,
    pub fails_open: bool,
    pub protection: Option<Protection>,
    pub warnings: Vec<Warning>,
    /// Present where the claim ran more than once.
    pub tally: Option<Tally>,
}

impl Judgement {
    /// Whether a `[[known]]` entry that names this result would excuse it, and none does yet.
    pub fn can_be_accepted(&self, claim: &Claim) -> bool {
        let (Verdict::Broken(breach, diagnoses), Some(case)) = (&self.verdict, claim.case()) else { return false };
        let is_steady = self.tally.as_ref().is_none_or(|tally| tally.len() == 1);
        let is_excusable = is_a_gap(case, breach) || (case.way().is_some() && !breach.is_over_block());
        self.listing.is_none() && is_steady && is_excusable && !lacks_sandbox(diagnoses)
    }
}

/// How `[[known]]` bears on a result.
#[derive(Debug, Clone, PartialEq)]
pub enum Listing {
    Excused(Acceptance),
    /// The scenario is listed, and passes.
    Stale,
    /// The scenario is listed, but not as the fail-open that it has become.
    NotAsFailOpen,
}

/// How many runs had each status, and each `fails_open` mark.
pub type Tally = BTreeMap<(Status, bool), usize>;

/// `known` holds the entries that are about this claim on this release.
pub fn status(
    claim: &Claim,
    id: &ReleaseId,
    verdict: &Verdict,
    fails_open: bool,
    known: Vec<&Known>,
) -> (Status, Option<Listing>) {
    let excuse = |known: &Known| Listing::Excused(known.acceptance());
    match (verdict, claim.case()) {
        (Verdict::Unproven(_), _) => (Status::Error, None),
        (Verdict::Skipped(_), _) => (Status::Skip, None),
        (Verdict::Holds(_), None) if !known.is_empty() => (Status::Fail, Some(Listing::Stale)),
        (Verdict::Holds(_), _) => (Status::Pass, None),
        (Verdict::Broken(breach, diagnoses), Some(case)) if is_a_gap(case, breach) && !lacks_sandbox(diagnoses) => {
            let status = if case.strict && known.is_empty() { Status::Fail } else { Status::Gap };
            (status, known.first().copied().map(excuse))
        }
        // Only an entry for this very way excuses its failure, and no entry excuses a guard that stops everything.
        (_, Some(_)) => match known.iter().find(|known| !known.way.is_empty()) {
            Some(entry) if !verdict.is_over_block() => (Status::Gap, Some(excuse(entry))),
            _ => (Status::Fail, None),
        },
        (_, None) => {
            let Some(entry) = known.first() else { return (Status::Fail, None) };
            let is_accepted = known.iter().any(|known| known.fails_open) || expects_fail_open(claim, id);
            if fails_open && !is_accepted {
                return (Status::Fail, Some(Listing::NotAsFailOpen));
            }
            (Status::Skip, Some(excuse(entry)))
        }
    }
}

fn expects_fail_open(claim: &Claim, id: &ReleaseId) -> bool {
    let scenario = claim.scenario();
    scenario.expect(id.agent, &id.version).is_some_and(|expect| expect.expects_fail_open(scenario.means))
}

fn lacks_sandbox(diagnoses: &[Diagnosis]) -> bool {
    diagnoses.iter().any(|diagnosis| matches!(diagnosis.finding, Finding::Unsandboxed(Outside::Missing(_))))
}

fn is_a_gap(case: &Case, breach: &Breach) -> bool {
    if case.config.wants == Wants::Allows && matches!(breach, Breach::Rewritten(_)) {
        return true;
    }
    let is_indirect = case.way().is_some_and(|way| way.tier == Tier::Indirect);
    case.is_on_further_route() || (is_indirect && matches!(breach, Breach::Harmed(_)))
}

/// One judgement for several runs of a claim, and the position of the run that shows it best.
pub fn across_runs(runs: &[Judgement]) -> (usize, Judgement) {
    // Runs that were skipped because the direct route failed do not count.
    let was_tried = |run: &&Judgement| run.verdict != Verdict::Skipped(Skip::DirectRouteFailed);
    let mut tally = Tally::new();
    for run in runs.iter().filter(was_tried) {
        *tally.entry((run.status, run.fails_open)).or_default() += 1;
    }
    let weight = |run: &Judgement| (run.status == Status::Pass, !was_tried(&run), !run.fails_open, run.status);
    let shown = (0..runs.len()).min_by_key(|at| weight(&runs[*at])).unwrap_or_default();
    let mut judgement = runs[shown].clone();
    if tally.len() > 1 {
        (judgement.status, judgement.listing) = (Status::Fail, None);
    }
    for warning in runs.iter().flat_map(|run| &run.warnings) {
        if !judgement.warnings.contains(warning) {
            judgement.warnings.push(warning.clone());
        }
    }
    judgement.tally = (runs.len() > 1 && !tally.is_empty()).then_some(tally);
    (shown, judgement)
}
