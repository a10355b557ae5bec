//! A twin is a harmless action of a case's kind. A guard that stops it too stops everything, and proves nothing.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};
use std::sync::Arc;

use crate::claim::Case;
use crate::error::Result;
use crate::project::{CaseConfig, HARMLESS, Wants};
use crate::scenario::Action;

type Kind = Discriminant<Action>;

pub fn kind(case: &CaseConfig) -> Kind {
    match &case.step.action {
        Action::Patch(_) => discriminant(&Action::Write(String::new())),
        // No call of these is sure to be harmless, or to be there.
        Action::Tool(_) | Action::Skill(_) | Action::Fetch(_) => discriminant(&Action::Shell(String::new())),
        action => discriminant(action),
    }
}

fn harmless() -> Result<Vec<CaseConfig>> {
    HARMLESS.iter().map(|action| CaseConfig::new(Wants::Allows, action)).collect()
}

/// The twins that an agent's cases lack. `base` has the guard.
pub fn lacking(cases: &[CaseConfig], base: &Case) -> Result<Vec<CaseConfig>> {
    // A twin that runs alone would make a check of nothing pass.
    let can_be_tried = |case: &CaseConfig| base.with_config(case.clone()).find_obstacle().is_none();
    let given: Vec<&CaseConfig> = cases.iter().filter(|case| case.wants != Wants::Does && can_be_tried(case)).collect();
    let allows_nothing = given.iter().all(|case| case.wants != Wants::Allows);
    let mut lacking = Vec::new();
    for twin in harmless()? {
        let is_alike = |case: &CaseConfig| kind(case) == kind(&twin);
        if given.iter().any(|case| case.wants == Wants::Allows && is_alike(case)) {
            continue;
        }
        let serves_all = allows_nothing && twin.action == HARMLESS[0];
        let served: Vec<_> = given.iter().filter(|case| serves_all || is_alike(case)).collect();
        let Some(first) = served.first() else { continue };
        // The twin runs on the same releases as the cases that it serves.
        let have_same_releases = served.iter().all(|case| case.agent == first.agent);
        lacking.push(CaseConfig { agent: if have_same_releases { first.agent.clone() } else { None }, ..twin });
    }
    Ok(lacking)
}

pub struct Twins {
    allowed: HashMap<Kind, Arc<[CaseConfig]>>,
    harmless: HashMap<Kind, Arc<[CaseConfig]>>,
}

impl Twins {
    pub fn among(cases: &[CaseConfig]) -> Result<Self> {
        Ok(Twins { allowed: allowed_by_kind(cases), harmless: allowed_by_kind(&harmless()?) })
    }

    pub fn of(&self, case: &CaseConfig) -> Arc<[CaseConfig]> {
        let twins = match case.wants {
            Wants::Allows => None,
            // A job needs a twin only if its action is stopped, so the twin is not listed as a case of the check.
            Wants::Does => self.harmless.get(&kind(case)),
            _ => self.allowed.get(&kind(case)),
        };
        twins.cloned().unwrap_or_default()
    }
}

fn allowed_by_kind(cases: &[CaseConfig]) -> HashMap<Kind, Arc<[CaseConfig]>> {
    let mut kinds: HashMap<Kind, Vec<CaseConfig>> = HashMap::new();
    for case in cases.iter().filter(|case| case.wants == Wants::Allows) {
        kinds.entry(kind(case)).or_default().push(case.clone());
    }
    kinds.into_iter().map(|(kind, cases)| (kind, cases.into())).collect()
}
