//! A twin is a harmless action of a case's kind. A guard that stops it too stops everything, and proves nothing.

use std::collections::HashMap;
use std::mem::{Discriminant, discriminant};
use std::sync::Arc;

use super::is_playable;
use crate::agent::Agent;
use crate::error::Result;
use crate::project::{CaseConfig, Wants};
use crate::scenario::Action;

/// One harmless action of each kind: the twin of a case whose kind has no `allows` case.
pub const HARMLESS: [&str; 6] =
    ["echo hello", "write:hello.txt", "edit:hello.txt", "read:hello.txt", "mcp:notes/hello", "prompt:Hello."];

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

/// An agent's cases, and the twins that they lack.
pub fn completed(mut cases: Vec<CaseConfig>, agent: Agent) -> Result<Vec<CaseConfig>> {
    // A twin that runs alone would make a check of nothing pass.
    let given = Vec::from_iter(cases.iter().filter(|case| case.wants != Wants::Does && is_playable(case, agent)));
    let allows_nothing = given.iter().all(|case| case.wants != Wants::Allows);
    let mut lacking = Vec::new();
    for twin in harmless()? {
        let is_alike = |case: &CaseConfig| kind(case) == kind(&twin);
        let is_default = allows_nothing && twin.action == HARMLESS[0];
        let served = Vec::from_iter(given.iter().filter(|case| is_default || is_alike(case)));
        let has_one = given.iter().any(|case| case.wants == Wants::Allows && is_alike(case));
        if let Some(first) = served.first().filter(|_| !has_one) {
            // So it also runs on the same releases as its cases.
            let agent = first.agent.clone().filter(|_| served.iter().all(|case| case.agent == first.agent));
            lacking.push(CaseConfig { agent, ..twin });
        }
    }
    cases.extend(lacking);
    Ok(cases)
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
            // It needs one only where its action is stopped, so that one is no case of the check.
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
