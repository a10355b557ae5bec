//! Finds the releases at which scenarios change.

use std::collections::BTreeMap;
use std::fmt::Write;

use futures_util::StreamExt;
use semver::Version;
use serde::Serialize;
use serde_json::{Value, json};

use super::facts::{self, Aspect, Sighting};
use super::search::{self, History, Oracle};
use crate::claim::Claim;
use crate::error::{Exit, Result};
use crate::format::{self, Format};
use crate::release::{Release, ReleaseId};
use crate::runner::Runner;
use crate::text;

#[derive(Debug, Default, Serialize)]
pub struct Bisection {
    format: Format<{ format::OUTPUT }>,
    pub changes: Vec<Boundary>,
    skipped: Vec<Skipped>,
    unsteady: Vec<Unsteady>,
    searched: Vec<Searched>,
    /// How many different releases were visited.
    visited: usize,
}

#[derive(Debug, Clone, Serialize)]
pub struct Boundary {
    pub scenario: String,
    pub last: Version,
    pub first: Version,
    /// Skipped releases between the two. The change may lie at any of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub between: Vec<Version>,
    before: Value,
    after: Value,
}

#[derive(Debug, Serialize)]
struct Skipped {
    version: Version,
    /// Absent where the release could not be installed.
    #[serde(skip_serializing_if = "Option::is_none")]
    scenario: Option<String>,
    reason: String,
}

#[derive(Debug, Serialize)]
struct Unsteady {
    scenario: String,
    version: Version,
    fact: String,
}

#[derive(Debug, Serialize)]
struct Searched {
    scenario: String,
    observed: Vec<Version>,
}

struct Releases<'a> {
    runner: &'a Runner,
    ids: &'a [ReleaseId],
    scenarios: &'a [&'a Claim],
    aspect: Option<Aspect>,
    /// Safe from eviction. The cache may drop the rest.
    held: BTreeMap<usize, Release>,
    uninstallable: BTreeMap<usize, String>,
}

impl Oracle for Releases<'_> {
    async fn visit(&mut self, at: usize, subjects: &[usize], keep: &[usize]) -> Vec<Sighting> {
        let (runner, id) = (self.runner, &self.ids[at]);
        self.held.retain(|held, _| keep.contains(held) || *held == at);
        if !self.held.contains_key(&at) && !self.uninstallable.contains_key(&at) {
            match runner.store.get(id).await {
                Ok(release) => _ = self.held.insert(at, release),
                Err(error) => _ = self.uninstallable.insert(at, error.to_string()),
            }
        }
        let Some(release) = self.held.get(&at) else {
            runner.progress().say(&format!("skipping {id}: {}", self.uninstallable[&at]));
            return vec![Err(self.uninstallable[&at].clone()); subjects.len()];
        };
        let _activity =
            runner.progress().activity(format!("observing {} on {id}", super::count(subjects.len(), "scenario")));
        let sight = |subject: &usize| facts::sight(runner, release, self.scenarios[*subject], self.aspect);
        let sightings = futures_util::stream::iter(subjects).map(sight).buffered(runner.breadth()).collect().await;
        runner.forget_sessions(id);
        sightings
    }
}

/// `ids` holds two or more releases, oldest first.
pub async fn bisect(
    runner: &Runner,
    ids: &[ReleaseId],
    scenarios: &[&Claim],
    aspect: Option<Aspect>,
    samples: usize,
) -> Result<Bisection> {
    runner.require_sandbox().await?;
    let mut releases =
        Releases { runner, ids, scenarios, aspect, held: BTreeMap::new(), uninstallable: BTreeMap::new() };
    let histories = search::search(&mut releases, ids.len(), scenarios.len(), samples).await;

    let version = |at: usize| ids[at].version.clone();
    let visited = |at: &usize| histories.iter().any(|h| h.seen.contains_key(at) || h.skipped.contains_key(at));
    let mut found = Bisection { visited: (0..ids.len()).filter(visited).count(), ..Bisection::default() };
    for (at, reason) in &releases.uninstallable {
        found.skipped.push(Skipped { version: version(*at), scenario: None, reason: reason.clone() });
    }
    for (scenario, history) in scenarios.iter().zip(&histories) {
        let name = || scenario.public_name().to_string();
        for (last, first) in history.changes() {
            let [before, after] = sides(history, last, first, aspect);
            let between = (last + 1..first).map(version).collect();
            found.changes.push(Boundary {
                scenario: name(),
                last: version(last),
                first: version(first),
                between,
                before,
                after,
            });
        }
        for (at, reason) in history.skipped.iter().filter(|(at, _)| !releases.uninstallable.contains_key(at)) {
            found.skipped.push(Skipped { version: version(*at), scenario: Some(name()), reason: reason.clone() });
        }
        for (fact, at) in &history.unsteady {
            found.unsteady.push(Unsteady { scenario: name(), version: version(*at), fact: fact.clone() });
        }
        found
            .searched
            .push(Searched { scenario: name(), observed: history.seen.keys().copied().map(version).collect() });
    }
    found.changes.sort_by(|a, b| a.first.cmp(&b.first));
    found.skipped.sort_by(|a, b| a.version.cmp(&b.version));
    Ok(found)
}

/// The facts that differ, or the bare value of the one aspect that was watched.
fn sides(history: &History, last: usize, first: usize, aspect: Option<Aspect>) -> [Value; 2] {
    let names = history.differing(last, first);
    [last, first].map(|at| history.seen[&at].only(&names)).map(|facts| match aspect {
        Some(_) => facts.0.into_values().next().unwrap_or_default(),
        None => json!(facts),
    })
}

impl Boundary {
    /// "0.131.0", or the releases among which the change lies.
    pub fn place(&self) -> String {
        self.between.iter().chain([&self.first]).map(Version::to_string).collect::<Vec<_>>().join(" or ")
    }
}

impl Bisection {
    fn changed(&self, scenario: &str) -> bool {
        self.changes.iter().any(|change| change.scenario == scenario)
    }

    /// "No change" may be said only of what was steady, on two releases at least.
    pub fn exit(&self) -> Exit {
        let blind = self.searched.iter().any(|searched| searched.observed.len() < 2);
        let unsure = self.unsteady.iter().any(|unsteady| !self.changed(&unsteady.scenario));
        if blind || unsure { Exit::Unobserved } else { Exit::AsExpected }
    }

    pub fn text(&self) -> String {
        let mut out = String::new();
        let name = |scenario: &str| text::line(scenario, 200);
        for change in &self.changes {
            _ = writeln!(out, "{} changes at {} (after {})", name(&change.scenario), change.place(), change.last);
            facts::contrast(&change.before, &change.after).iter().for_each(|line| _ = writeln!(out, "  {line}"));
        }
        for Searched { scenario, observed } in self.searched.iter().filter(|searched| !self.changed(&searched.scenario))
        {
            _ = match &observed[..] {
                [oldest, .., newest] => writeln!(
                    out,
                    "{}: saw no change in the {} releases observed from {oldest} to {newest}",
                    name(scenario),
                    observed.len()
                ),
                _ => writeln!(out, "{}: could be observed on fewer than two releases", name(scenario)),
            };
        }
        for Unsteady { scenario, version, fact } in &self.unsteady {
            _ = writeln!(out, "{}: ignored `{fact}`, which differs between two sessions on {version}", name(scenario));
        }
        for Skipped { version, scenario, reason } in &self.skipped {
            let scenario = scenario.as_deref().map(|scenario| format!(" for {}", name(scenario))).unwrap_or_default();
            _ = writeln!(out, "skipped {version}{scenario}: {}", text::line(reason, 300));
        }
        format!(
            "{out}{}, {} visited\n",
            super::count(self.changes.len(), "change"),
            super::count(self.visited, "release")
        )
    }
}
