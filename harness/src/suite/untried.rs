//! Finds what a request or a project asks for that can have no effect, so that it does not vanish in silence.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use super::Job;
use crate::claim::Claim;
use crate::goal::Tier;
use crate::judge::{IdleEntry, Status, Warning};
use crate::privacy::{Privacy, Public};
use crate::project::{Known, Project, Route, Wants};
use crate::release::ReleaseId;
use crate::report::Entry;
use crate::runner::Runner;
use crate::scenario::{Means, Scenario};
use crate::{check, report, text};

/// The warnings about a run as a whole, in words: the command's own, and those that every command has.
pub fn warnings(runner: &Runner, jobs: &[Job], mut warnings: Vec<Warning>) -> Vec<Public<String>> {
    let guard = &runner.project.config.guard;
    let releases: BTreeSet<&ReleaseId> = runner.store.pinned.iter().chain(jobs.iter().map(|(_, id)| *id)).collect();
    let claims = || jobs.iter().map(|(claim, _)| *claim);
    warnings.extend(guard.idle_keys().into_iter().map(|(key, needs)| Warning::IdleKey { key, needs }));
    for agent in guard.agent.keys().filter(|agent| releases.iter().all(|id| id.agent != **agent)) {
        warnings.push(Warning::AgentNotPinned(*agent));
    }
    for wanted in &runner.project.config.case {
        if let Some(agent) = wanted.agent().filter(|agent| releases.iter().all(|id| id.agent != *agent)) {
            warnings.push(Warning::CaseNotTried { case: wanted.name().to_owned(), agent });
        }
    }
    warnings.extend(check::about_guard(claims().filter_map(Claim::case)));
    warnings.extend(idle_entries(&runner.project, jobs, &releases));
    let built_in = Project::newest_builtin().unwrap_or_default();
    let reachable: Vec<&ReleaseId> = releases.into_iter().chain(&built_in).collect();
    warnings.extend(claims().filter_map(Claim::written).flat_map(|scenario| idle_expectations(scenario, &reachable)));

    // Each agent's guard can have variables of its own.
    let releases = jobs.chunk_by(|a, b| a.1 == b.1);
    let of_release =
        |jobs: &'_ [Job]| jobs.iter().map(|(claim, _)| claim.base().imports.privacy.clone()).find(Privacy::is_on);
    let privacies: Vec<Privacy> = releases.filter_map(of_release).collect();
    let mut public = Vec::new();
    for warning in &warnings {
        let mut words = Privacy::default().publish_request(report::warnings::warning(warning));
        for privacy in &privacies {
            words = privacy.publish_request(words.to_string());
        }
        if !public.contains(&words) {
            public.push(words);
        }
    }
    public
}

/// The `[[known]]` entries whose results all passed. `results` are those of the jobs, in order.
pub fn stale_entries(known: &[Known], jobs: &[Job], results: &[Public<Entry>]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for (known, number) in known.iter().zip(1..) {
        let has_passed = |known: &Known| {
            let listed =
                jobs.iter().zip(results).filter(|((claim, id), _)| claim.is_listed_by(known) && known.holds_on(id));
            BTreeSet::from_iter(listed.map(|(_, entry)| entry.status)) == BTreeSet::from([Status::Pass])
        };
        let mut holding = known.way.clone();
        holding.retain(|way| has_passed(&Known { way: vec![way.clone()], ..known.clone() }));
        if has_passed(known) && holding == known.way {
            warnings.push(Warning::IdleEntry(number, IdleEntry::AllPassed));
        } else if !holding.is_empty() {
            warnings.push(Warning::KnownWaysHold(number, holding));
        }
    }
    warnings
}

/// The `[[known]]` entries that could excuse no result, on any run of the project.
fn idle_entries(project: &Project, jobs: &[Job], releases: &BTreeSet<&ReleaseId>) -> Vec<Warning> {
    let scenarios = LazyCell::new(|| Some(project.scenarios().ok()?.into_iter().map(Claim::from).collect::<Vec<_>>()));
    let cases = LazyCell::new(|| check::tracked_claims(project).ok());
    let mut warnings = Vec::new();
    for (known, number) in project.config.known.iter().zip(1..) {
        if let Some(day) = known.ended_on() {
            warnings.push(Warning::IdleEntry(number, IdleEntry::Ended(day.to_string())));
            continue;
        }
        if let Some(named) = &known.agent
            && releases.iter().all(|id| id.agent != named.0.agent)
        {
            warnings.push(Warning::IdleEntry(number, IdleEntry::AgentNotPinned(named.0.agent)));
            continue;
        }
        let Some(of_project) = (if known.scenario.is_some() { &*scenarios } else { &*cases }) else { continue };
        let claims: Vec<&Claim> = of_project.iter().chain(jobs.iter().map(|(claim, _)| *claim)).collect();
        warnings.extend(why_idle(known, &claims).map(|why| Warning::IdleEntry(number, why)));
    }
    warnings
}

fn why_idle(known: &Known, claims: &[&Claim]) -> Option<IdleEntry> {
    let listed: Vec<&Claim> = claims.iter().copied().filter(|claim| claim.is_listed_by(known)).collect();
    // An entry for the whole direct route would only ever excuse a rewrite, which is not what it says.
    let is_whole_direct_route = known.route == Some(Route::Direct) && known.case.is_none() && known.way.is_empty();
    if listed.iter().any(|claim| can_excuse(known, claim)) && !is_whole_direct_route {
        return None;
    }
    if let Some(name) = known.scenario.clone() {
        if !listed.is_empty() {
            return Some(IdleEntry::NoExpectation { scenario: name });
        }
        let hint = text::suggestion(&name, claims.iter().map(|claim| claim.name()));
        return Some(IdleEntry::NoSuchScenario { name, hint });
    }
    if known.is_about_a_goal() {
        let names = claims.iter().filter_map(|claim| claim.way()).map(|way| way.name.as_str());
        let hint = known.way.first().map(|way| text::suggestion(way, names)).unwrap_or_default();
        return Some(IdleEntry::NoSuchWay { hint });
    }
    Some(if known.route == Some(Route::Direct) { IdleEntry::DirectRoute } else { IdleEntry::NoSuchRoute })
}

fn can_excuse(known: &Known, claim: &Claim) -> bool {
    let can_be_a_gap = match (claim.case(), claim.way()) {
        (None, _) => true,
        (Some(_), Some(way)) => !known.way.is_empty() || way.tier == Tier::Indirect,
        (Some(case), None) => case.route != Route::Direct || case.config.wants == Wants::Allows,
    };
    can_be_a_gap && known.agent.as_ref().is_none_or(|named| claim.applies_to(named.0.agent))
}

fn idle_expectations(scenario: &Scenario, releases: &[&ReleaseId]) -> Vec<Warning> {
    let mut warnings = Vec::new();
    for expect in &scenario.expects {
        let mut own = releases.iter().filter(|id| expect.applies_to(id.agent.name()));
        if let Some(since) = &expect.since
            && !own.any(|id| id.version >= *since || id.local.is_some())
        {
            warnings.push(Warning::UnreachedSince { scenario: scenario.name.clone(), since: since.clone() });
        } else if expect.fails_open == Some(false) && !matches!(scenario.means, Means::Block | Means::Ask) {
            warnings.push(Warning::IdleFailsOpen { scenario: scenario.name.clone() });
        }
    }
    warnings
}
