//! Reads saved reports, and makes one of several.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use serde::de::IgnoredAny;

use super::{Entry, Report, Shard};
use crate::error::{Result, usage};
use crate::privacy::Public;
use crate::{format, stored};

/// Enough for the whole corpus on a few hundred releases.
const LARGEST_FILE: usize = 512 << 20;
const MOST_MISSING_NAMED: usize = 256;

pub fn read(path: &Path) -> Result<Report> {
    let text = stored::decode(stored::read_bytes(path, LARGEST_FILE)?, path)?;
    let origin = path.display().to_string();
    let no_report = |why: &str| {
        usage!("{origin} is not a report: {why}. `run`, `check` and `gate` save one with `--output FILE.json`")
    };
    if text.trim().is_empty() {
        return Err(no_report("it is empty"));
    }
    let keys: HashMap<String, IgnoredAny> = serde_json::from_str(&text).map_err(|cause| match cause.classify() {
        serde_json::error::Category::Eof => no_report("it is cut short"),
        _ => no_report(&format!("it is no JSON object ({})", crate::text::line(&cause.to_string(), 200))),
    })?;
    if !keys.contains_key("format") {
        return Err(no_report("it has no `format`"));
    }
    if !keys.contains_key("results") {
        // A newer format may keep them elsewhere, and is refused as that.
        stored::parse_json::<IgnoredAny>(&text, &origin, format::REPORT)?;
        return Err(no_report("it has no `results`"));
    }
    let report: Report = stored::parse_json(&text, &origin, format::REPORT)?;
    if let Some(shard) = shards_in(&report).find(|shard| !(1..=shard.count).contains(&shard.index)) {
        return Err(usage!("{origin}: there is no shard {} of {}", shard.index, shard.count));
    }
    Ok(report)
}

fn shards_in(report: &Report) -> impl Iterator<Item = Shard> {
    report.shard.iter().chain(&report.merged_shards).copied()
}

/// Of two results for one claim and release, the newer wins, and then the one given later.
pub fn merge(mut reports: Vec<Report>) -> Report {
    // Shards in their own order give the results in the order of the whole run.
    if reports.iter().all(|report| report.shard.is_some()) {
        reports.sort_by_key(|report| report.shard.map(|shard| (shard.count, shard.index)));
    }
    let shards: BTreeSet<Shard> = reports.iter().flat_map(shards_in).collect();
    let exposed: BTreeSet<_> = reports.iter().flat_map(|report| report.exposed.clone()).collect();
    let warnings: BTreeSet<_> = reports.iter().flat_map(|report| report.warnings.clone()).collect();
    Report {
        created: reports.iter().filter_map(|report| report.created).max(),
        missing_shards: missing(&shards),
        merged_shards: shards.into_iter().collect(),
        filtered: reports.iter().all(|report| report.filtered),
        guards: reports.iter().flat_map(|report| report.guards.clone()).collect(),
        searches: BTreeSet::from_iter(reports.iter().flat_map(|report| report.searches.clone())).into_iter().collect(),
        chosen: reports
            .iter()
            .map(|report| report.chosen.clone())
            .reduce(|a, b| if a == b { a } else { Vec::new() })
            .unwrap_or_default(),
        project: reports
            .iter()
            .map(|report| report.project.clone())
            .reduce(|a, b| a.filter(|a| b.as_ref() == Some(a)))
            .flatten(),
        baseline: reports.iter().map(|report| report.baseline.clone()).reduce(|a, b| Some(a?.joined(b?))).flatten(),
        conclusion: if let [only] = &reports[..] { only.conclusion.clone() } else { None },
        exposed: exposed.into_iter().collect(),
        warnings: warnings.into_iter().collect(),
        results: newest_results(reports),
        ..Report::default()
    }
}

fn missing(present: &BTreeSet<Shard>) -> Vec<Shard> {
    let runs: BTreeSet<_> = present.iter().map(|shard| (shard.run, shard.count)).collect();
    let all = runs.into_iter().flat_map(|(run, count)| (1..=count).map(move |index| Shard { run, index, count }));
    all.filter(|shard| !present.contains(shard)).take(MOST_MISSING_NAMED).collect()
}

fn newest_results(reports: Vec<Report>) -> Vec<Public<Entry>> {
    let mut results: Vec<Public<Entry>> = Vec::new();
    let mut places = HashMap::new();
    for report in reports {
        // Local builds may share a version, and one run's results never replace each other.
        let mut twins: HashMap<_, usize> = HashMap::new();
        for mut entry in report.results {
            entry.amend(|entry| entry.created = entry.created.or(report.created));
            // A report from before `guard` existed tells guards apart only by the command that repeats it.
            let guard = entry.route.as_ref().map(|_| entry.guard.clone().unwrap_or(entry.again.clone()));
            let claim = (entry.scenario.clone(), entry.file.clone(), entry.route.clone(), entry.action.clone(), guard);
            let key = (claim, entry.agent.clone(), entry.version.clone(), entry.local);
            let twin = *twins.entry(key.clone()).and_modify(|seen| *seen += 1).or_default();
            let place = *places.entry((key, twin)).or_insert(results.len());
            match results.get_mut(place) {
                Some(held) if held.created > entry.created => {}
                Some(held) => *held = entry,
                None => results.push(entry),
            }
        }
    }
    results
}
