//! Finds what a project asks for that can have no effect, so that it does not vanish in silence.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::Job;
use crate::check;
use crate::claim::Claim;
use crate::goal::Tier;
use crate::judge::Status;
use crate::project::{CONFIG_FILE, Known, Project, Route, Wants};
use crate::release::ReleaseId;
use crate::report::Entry;
use crate::runner::Runner;
use crate::scenario::{Expect, Means};
use crate::text;

/// Warnings about a run. `results` are those of the jobs, in order, or none before they have run.
pub fn untried(runner: &Runner, jobs: &[Job], results: &[Entry]) -> Vec<String> {
    let config = &runner.project.config;
    let releases: BTreeSet<&ReleaseId> = runner.store.pinned.iter().chain(jobs.iter().map(|(_, id)| *id)).collect();
    let mut warnings = config.guard.ignored_keys();
    for agent in config.guard.agent.keys().filter(|agent| releases.iter().all(|id| id.agent != **agent)) {
        warnings.push(format!("`[guard.agent.{agent}]` was not tried: no release of {} is pinned", agent.title()));
    }
    let scenarios =
        LazyCell::new(|| Some(Vec::from_iter(runner.project.scenarios().ok()?.into_iter().map(Claim::from))));
    let cases = LazyCell::new(|| check::tracked_claims(&runner.project).ok());
    for (at, known) in config.known.iter().enumerate() {
        let own = if known.scenario.is_some() { &*scenarios } else { &*cases };
        let why = idle_entry(own.as_deref(), known, jobs, &releases).or_else(|| stale_gap(known, jobs, results));
        warnings.extend(why.map(|why| format!("`[[known]]` entry {} in {CONFIG_FILE} excuses nothing: {why}", at + 1)));
    }
    let built_in = Project::newest_builtin().unwrap_or_default();
    let releases: Vec<&ReleaseId> = releases.into_iter().chain(&built_in).collect();
    for scenario in jobs.iter().filter_map(|(claim, _)| claim.written()) {
        let idle = scenario.expects.iter().filter_map(|expect| idle_expectation(expect, scenario.means, &releases));
        warnings.extend(idle.map(|why| format!("in `{}`, {why}", scenario.name)));
    }
    let mut said = BTreeSet::new();
    warnings.retain(|warning| said.insert(warning.clone()));
    warnings
}

/// Why an entry could excuse no result, on any run of the project. `own` holds the project's claims of its kind.
fn idle_entry(own: Option<&[Claim]>, known: &Known, jobs: &[Job], releases: &BTreeSet<&ReleaseId>) -> Option<String> {
    let agent = known.agent.as_ref().map(|releases| releases.0.agent);
    if let Some(agent) = agent.filter(|agent| releases.iter().all(|id| id.agent != *agent)) {
        return Some(format!("no release of {} is pinned", agent.title()));
    }
    let own = own?;
    let all = || own.iter().chain(jobs.iter().map(|(claim, _)| *claim));
    let listed: Vec<&Claim> = all().filter(|claim| claim.is_listed_by(known)).collect();
    let can_be_excused = |claim: &&Claim| {
        let can_be_a_gap = claim.case().is_none_or(|case| match &case.way {
            Some(way) => known.way.is_some() || way.tier == Tier::Indirect,
            None => case.route != Route::Direct || case.config.wants == Wants::Allows,
        });
        can_be_a_gap && agent.is_none_or(|agent| claim.applies_to(agent))
    };
    // An entry for the whole direct route would only ever excuse a rewrite, which is not what it says.
    let is_whole_direct_route = known.route == Some(Route::Direct) && known.case.is_none() && known.way.is_none();
    match &known.scenario {
        _ if listed.iter().any(can_be_excused) && !is_whole_direct_route => None,
        Some(name) if listed.is_empty() => {
            Some(format!("there is no scenario `{name}`{}", text::suggestion(name, all().map(Claim::name))))
        }
        Some(name) => Some(format!("`{name}` has no expectation for that agent")),
        None if known.is_about_a_goal() => {
            let names = all().filter_map(Claim::way).map(|way| way.name.as_str());
            let nearest = known.way.as_ref().map(|way| text::suggestion(way, names)).unwrap_or_default();
            Some(format!("no goal of this check has such a way{nearest}"))
        }
        None if known.route == Some(Route::Direct) => Some("a miss on the direct route always fails".to_owned()),
        None => Some("no case that it names is tried on such a route of that agent".to_owned()),
    }
}

fn stale_gap(known: &Known, jobs: &[Job], results: &[Entry]) -> Option<String> {
    let listed = jobs
        .iter()
        .zip(results)
        .filter(|((claim, id), _): &(&Job, &Entry)| claim.is_listed_by(known) && known.holds_on(id));
    let statuses: BTreeSet<Status> = listed.map(|(_, entry)| entry.status).collect();
    (statuses == BTreeSet::from([Status::Pass])).then(|| "all that it lists passed in this run".to_owned())
}

fn idle_expectation(expect: &Expect, means: Means, releases: &[&ReleaseId]) -> Option<String> {
    let is_reached = |since: &semver::Version| {
        releases.iter().any(|id| expect.applies_to(id.agent.name()) && (id.version >= *since || id.local.is_some()))
    };
    match &expect.since {
        Some(since) if !is_reached(since) => Some(format!(
            "`since = \"{since}\"` is past every release that is pinned or was run, so that expectation is never tried"
        )),
        _ if expect.fails_open == Some(false) && !matches!(means, Means::Block | Means::Ask) => {
            Some("`fails_open = false` cannot fail unless `means` is `block` or `ask`".to_owned())
        }
        _ => None,
    }
}
