//! Chooses claims by name.

use std::collections::HashSet;

use super::Claim;
use crate::error::{Result, usage};
use crate::project::Route;
use crate::text;

/// The claims whose name holds, or with `exact` is, any of the filters. Each filter must find one.
pub fn filter(all: &[Claim], filters: &[String], exact: bool) -> Result<Vec<Claim>> {
    let matches = |claim: &Claim, filter: &String| {
        if !exact {
            return claim.name().contains(filter);
        }
        claim.name() == filter || claim.way().is_some_and(|way| way.case == *filter)
    };
    if let Some(idle) = filters.iter().find(|filter| !all.iter().any(|claim| matches(claim, filter))) {
        let mut names: Vec<&str> = all.iter().map(Claim::name).collect();
        if !exact {
            names.extend(all.iter().flat_map(|claim| claim.name().split('/')));
        }
        return Err(usage!("the filter `{idle}` matches no name{}", text::suggestion(idle, names)));
    }
    let is_chosen = |claim: &&Claim| filters.is_empty() || filters.iter().any(|filter| matches(claim, filter));
    Ok(all.iter().filter(is_chosen).cloned().collect())
}

/// The chosen claims, and those that they rest on: a case's direct route, and its first twin.
pub fn with_premises(chosen: &[Claim], all: &[Claim]) -> Vec<Claim> {
    let mut needed = HashSet::new();
    for claim in chosen {
        needed.insert(key(claim));
        let Some(case) = claim.case() else { continue };
        needed.insert((&case.config.name, Some(Route::Direct)));
        if let Some(twin) = case.twins.first()
            && case.config.wants.is_a_refusal()
        {
            needed.insert((&twin.name, Some(Route::Direct)));
        }
    }
    all.iter().filter(|claim| needed.contains(&key(claim))).cloned().collect()
}

fn key(claim: &Claim) -> (&str, Option<Route>) {
    claim.case().map_or((claim.name(), None), |case| (&case.config.name, Some(case.route)))
}
