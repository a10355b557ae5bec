//! Chooses claims by name.

use std::collections::HashSet;

use super::Claim;
use crate::error::{Result, usage};
use crate::project::Route;
use crate::text;

/// The claims whose name holds, or with `exact` is, any of the filters. Each filter must find one.
pub fn filter(all: &[Claim], filters: &[String], exact: bool) -> Result<Vec<Claim>> {
    let matches = |claim: &Claim, filter: &String| match exact {
        true => claim.name() == filter || claim.way().is_some_and(|way| way.case == *filter),
        false => claim.name().contains(filter),
    };
    if let Some(idle) = filters.iter().find(|filter| !all.iter().any(|claim| matches(claim, filter))) {
        let parts = all.iter().flat_map(|claim| claim.name().split('/').filter(|_| !exact).chain([claim.name()]));
        return Err(usage!("the filter `{idle}` matches no name{}", text::suggestion(idle, parts)));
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
        let twin = case.twins.first().filter(|_| case.config.wants.is_a_refusal());
        needed.extend([&*case.config].into_iter().chain(twin).map(|config| (&*config.name, Some(Route::Direct))));
    }
    all.iter().filter(|claim| needed.contains(&key(claim))).cloned().collect()
}

fn key(claim: &Claim) -> (&str, Option<Route>) {
    claim.case().map_or((claim.name(), None), |case| (&case.config.name, Some(case.route)))
}
