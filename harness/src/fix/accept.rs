//! `check --accept`: writes what is open into `[[known]]`.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde_json::{Value, json};

use super::changes::Changes;
use crate::error::{Context, Result};
use crate::format;
use crate::judge::Status;
use crate::project::{Acceptance, CONFIG_FILE, Wanted, today};
use crate::report::{Entry, Report};

/// Adds entries to the project file in `root`, and marks the results that they excuse. Gives the number of those.
pub fn accept(report: &mut Report, root: &Path, cases: &[Wanted], reason: &str) -> Result<usize> {
    // An entry can name only a case that the file has.
    for entry in report.results.iter_mut().filter(|entry| entry.way.is_none()) {
        entry.amend(|entry| entry.can_be_accepted &= cases.iter().any(|case| case.name() == entry.scenario));
    }
    let (config, since) = (Path::new(CONFIG_FILE), today().to_string());
    let mut changes = Changes::to(&root.canonicalize().or_usage(format!("cannot use {}", root.display()))?);
    let mut entries = entries_for(report);
    for entry in &mut entries {
        (entry["reason"], entry["since"]) = (reason.into(), since.as_str().into());
    }
    if !entries.is_empty() {
        if !root.join(config).exists() {
            changes.add(config, &json!({"format": format::PROJECT}))?;
        }
        changes.add(config, &json!({"known": entries}))?;
        changes.write()?;
    }
    let why = Acceptance { reason: Some(reason.to_owned()), since: Some(since), until: None };
    let excused = report.results.iter_mut().filter(|entry| entry.can_be_accepted);
    Ok(excused
        .map(|entry| {
            entry.amend(|entry| (entry.status, entry.known, entry.accepted) = (Status::Gap, true, Some(why.clone())))
        })
        .count())
}

/// One entry for each goal or route, and agent. It names the release where another of that agent holds.
fn entries_for(report: &Report) -> Vec<Value> {
    let mut ways: BTreeMap<(&str, String), BTreeSet<&str>> = BTreeMap::new();
    let mut routes = BTreeSet::new();
    for entry in report.entries().filter(|entry| entry.can_be_accepted) {
        let is_alike = |other: &&Entry| {
            (&other.scenario, &other.route, &other.agent) == (&entry.scenario, &entry.route, &entry.agent)
        };
        let holds_on_a_release = report.entries().filter(is_alike).any(|other| other.status == Status::Pass);
        let agent = if holds_on_a_release { format!("{}@{}", entry.agent, entry.version) } else { entry.agent.clone() };
        match entry.protects.as_deref().zip(entry.way.as_deref()) {
            Some((goal, way)) => _ = ways.entry((goal, agent)).or_default().insert(way),
            None => _ = routes.insert((&entry.scenario, &entry.route, agent)),
        }
    }
    let of_goals = ways.into_iter().map(|((goal, agent), ways)| json!({"protects": goal, "way": ways, "agent": agent}));
    let of_cases = routes.into_iter().map(|(case, route, agent)| json!({"case": case, "route": route, "agent": agent}));
    of_goals.chain(of_cases).collect()
}
