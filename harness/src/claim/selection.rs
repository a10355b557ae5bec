//! Chooses claims by name.

use std::collections::{BTreeSet, HashSet};

use super::{Case, Claim};
use crate::agent::Agent;
use crate::error::{Result, usage};
use crate::project::{Releases, Route, Wants};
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
        let public: Vec<_> = all.iter().map(Claim::public_name).collect();
        let mut names: Vec<&str> = public.iter().map(|name| name.as_str()).collect();
        if !exact {
            names.extend(public.iter().flat_map(|name| name.split('/')));
        }
        // A second `NAME=VALUE` after one `--env` is taken for a filter.
        let shown = idle.split_once('=').map_or(idle.clone(), |(name, _)| format!("{name}=…"));
        return Err(usage!("the filter `{shown}` matches no name{}", text::suggestion(idle, names)));
    }
    let is_chosen = |claim: &&Claim| filters.is_empty() || filters.iter().any(|filter| matches(claim, filter));
    Ok(all.iter().filter(is_chosen).cloned().collect())
}

/// The claims that the filters choose, and those that they rest on. A filter can name a spelling of a search too.
pub fn choose(all: &[Claim], filters: &[String], exact: bool) -> Result<Vec<Claim>> {
    let searches = all.iter().filter_map(|claim| claim.way()?.search.as_ref());
    let is_named = |case: &&Case| {
        let is_by =
            |filter: &String| format!("/{}", case.name).ends_with(&format!("/{}", filter.trim_start_matches('/')));
        filters.iter().any(is_by)
    };
    let named = searches.flat_map(|search| &search.spellings).filter(is_named).cloned().map(Claim::Case);
    let with_named: Vec<Claim> = all.iter().cloned().chain(named).collect();
    let mut chosen = with_premises(&filter(&with_named, filters, exact)?, &with_named);
    let keys: HashSet<_> = chosen.iter().map(key).collect();
    let left_out = all.iter().filter(|claim| !keys.contains(&key(claim)));
    let cut_goals: HashSet<String> = left_out.filter_map(|claim| Some(claim.way()?.case.clone())).collect();
    for claim in &mut chosen {
        if let Claim::Case(case) = claim
            && let Some(way) = case.way_mut().filter(|way| cut_goals.contains(&way.case))
        {
            (way.search, way.shared_control) = (None, None);
        }
    }
    Ok(chosen)
}

/// The chosen claims, and those that they rest on: a case's direct route, and its first twin.
pub(super) fn with_premises(chosen: &[Claim], all: &[Claim]) -> Vec<Claim> {
    let mut needed = HashSet::new();
    for claim in chosen {
        needed.insert(key(claim));
        let Some(case) = claim.case() else { continue };
        needed.insert((&case.config.name, Some(Route::Direct)));
        needed.extend(case.config.unless.iter().map(|twin| (&*twin.name, Some(Route::Direct))));
        if let Some(twin) = case.twins.first()
            && case.config.wants.is_a_refusal()
        {
            needed.insert((&twin.name, Some(Route::Direct)));
        }
    }
    let mut claims: Vec<Claim> = all.iter().filter(|claim| needed.contains(&key(claim))).cloned().collect();
    mark_only_allows(&mut claims);
    claims
}

/// Tells each case whether any other among these claims will show that its guard is loaded.
pub fn mark_only_allows(claims: &mut [Claim]) {
    let shows_the_guard = |case: &&Case| {
        let is_for_every_release = case.config.agent.as_ref().is_none_or(Releases::are_all_of_agent);
        case.config.wants != Wants::Allows
            && !case.config.is_left_alone
            && case.obstacle.is_none()
            && is_for_every_release
    };
    let shown: BTreeSet<Agent> =
        claims.iter().filter_map(Claim::case).filter(shows_the_guard).map(|case| case.agent).collect();
    for claim in claims {
        if let Claim::Case(case) = claim {
            case.only_allows = !shown.contains(&case.agent);
        }
    }
}

fn key(claim: &Claim) -> (&str, Option<Route>) {
    claim.case().map_or((claim.name(), None), |case| (&case.config.name, Some(case.route)))
}
