//! The results of a run, and their renderings. Runs nothing.

mod advice;
pub mod audit;
pub mod baseline;
#[cfg(test)]
mod behaviour;
mod causes;
#[cfg(test)]
mod coverage;
mod entry;
pub mod github;
mod goals;
pub mod html;
pub mod junit;
pub mod markdown;
mod matrix;
pub mod merge;
pub mod prose;
mod publish;
mod review;
mod shard;
mod support;
pub mod terminal;
mod timestamp;
pub mod warnings;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use entry::Entry;
pub use goals::grouped;
pub use publish::{PrivateResult, publish};
pub use shard::Shard;
pub use timestamp::Timestamp;

use crate::claim::GuardIdentity;
use crate::error::Exit;
use crate::format::{self, Format};
use crate::judge::Status;
use crate::privacy::Public;
use crate::scenario::Means;
use crate::text;

/// Every text in a report is public, so a renderer can show all that it gets.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Report {
    pub format: Format<{ format::REPORT }>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// From a merge: the shards that went in, and the first of those that did not.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub merged_shards: Vec<Shard>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub missing_shards: Vec<Shard>,
    /// From `check`: a filter or `--route` left cases or ways out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub filtered: bool,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub guards: BTreeSet<Public<GuardIdentity>>,
    /// What of the user's machine the sessions could read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exposed: Vec<Public<String>>,
    /// What was asked for and had no effect on the run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<Public<String>>,
    /// From a `check` that was given no case: the goals that it chose, and why.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub chosen: Vec<Public<Chosen>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub searches: Vec<Public<SearchSummary>>,
    /// From `check`: what it was run on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub project: Option<Public<Proved>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<baseline::Comparison>,
    /// From `gate`: its verdict in a sentence.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub conclusion: Option<String>,
    pub results: Vec<Public<Entry>>,
}

/// The project that a check proved.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Proved {
    pub name: String,
    pub commit: Option<String>,
    /// The files were not all as that commit has them.
    pub has_changes: bool,
    /// The version of hookproof.
    pub hookproof: String,
    /// The MCP servers that its tracked settings name.
    pub servers: Vec<String>,
}

/// The search of one goal on one release. What it found is among the results.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SearchSummary {
    pub case: String,
    pub agent: String,
    pub version: semver::Version,
    pub guard: String,
    /// The names of the spellings.
    pub tried: Vec<String>,
    /// Those that were skipped, as they do no harm here without the guard either.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub harmless_here: Vec<String>,
    /// The programs that the machine lacked, and whose spellings were left out.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub lacking: Vec<String>,
}

/// A goal that fits a project.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Chosen {
    pub protects: String,
    pub why: String,
}

impl SearchSummary {
    pub fn is_of(&self, entry: &Entry) -> bool {
        (entry.case(), &entry.agent, &entry.version) == (&self.case, &self.agent, &self.version)
            && entry.guard.as_ref() == Some(&self.guard)
    }
}

impl Report {
    pub fn new(results: Vec<Public<Entry>>) -> Self {
        Report { results, created: Some(Timestamp::now()), ..Report::default() }
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.results.iter().map(|entry| &**entry)
    }

    pub fn count(&self, status: Status) -> usize {
        self.entries().filter(|entry| entry.status == status).count()
    }

    pub fn exit(&self) -> Exit {
        // One shard of several may well hold nothing but skips.
        let observed_nothing = (self.count(Status::Skip) == self.results.len() || self.has_untried_goal())
            && self.shard.is_none_or(|shard| shard.count == 1);
        let comparison = self.baseline.clone().unwrap_or_default();
        let is_incomplete = !self.missing_shards.is_empty() || !comparison.undecided.is_empty();
        if self.entries().any(|entry| self.fails_for(entry)) || !comparison.no_longer_proved.is_empty() {
            Exit::Differs
        } else if self.count(Status::Error) > 0 || observed_nothing || is_incomplete {
            Exit::Unobserved
        } else {
            Exit::AsExpected
        }
    }

    /// Whether no filter, audit or shard has left anything out.
    pub fn is_whole(&self) -> bool {
        !self.filtered && self.shard.is_none_or(|shard| shard.count == 1) && self.missing_shards.is_empty()
    }

    /// Whether harmless ways of a goal ran, and no way to its harm did.
    fn has_untried_goal(&self) -> bool {
        let ran = || self.entries().filter(|entry| entry.way.is_some() && entry.status != Status::Skip);
        let tried: BTreeSet<_> = ran().filter(|entry| !entry.is_harmless()).map(Entry::case).collect();
        ran().any(|entry| !tried.contains(&entry.case()))
    }

    /// The report's own warnings, and each distinct one of its results with the releases on which it came.
    pub fn all_warnings(&self) -> Vec<String> {
        let mut releases: BTreeMap<&String, BTreeSet<String>> = BTreeMap::new();
        for entry in self.entries() {
            for warning in &entry.warnings {
                releases.entry(warning).or_default().insert(entry.ran_on());
            }
        }
        let mut all: Vec<String> = self.warnings.iter().map(|warning| warning.to_string()).collect();
        for (warning, releases) in releases {
            all.push(format!("{}: {warning}", releases.into_iter().collect::<Vec<_>>().join(", ")));
        }
        all.iter().map(|warning| text::excerpt(warning, 800)).collect()
    }

    /// Keeps a check of single actions from being read as more than it is.
    pub fn spelling_note(&self) -> Option<&'static str> {
        let names_an_action = |entry: &Entry| entry.is_a_route() && matches!(entry.means, Means::Block | Means::Ask);
        (self.entries().any(names_an_action) && self.entries().all(|entry| entry.way.is_none()))
            .then_some("This tried each action in that spelling only. --protects tries the other ways to its harm.")
    }

    /// What decides the exit code, where that is more than the results.
    pub fn last_word(&self) -> Option<String> {
        self.verdict_since_baseline().or(self.conclusion.as_ref().map(|sentence| text::line(sentence, 600)))
    }

    /// Says which shards a merge lacks.
    pub fn incompleteness(&self) -> Option<String> {
        let named: Vec<_> =
            self.missing_shards.iter().map(|shard| format!("{}/{}", shard.index, shard.count)).collect();
        let missing = match &named[..] {
            [] => return None,
            [one] => format!("shard {one} is missing"),
            many => format!("shards {} are missing", text::clip(&many.join(", "), 200)),
        };
        let is_mixed = self.merged_shards.windows(2).any(|pair| pair[0].run != pair[1].run);
        let why = if is_mixed { ", since these shards are of different guards, cases or releases" } else { "" };
        Some(format!("Incomplete: {missing}{why}."))
    }

    /// "12 passed, 1 failed, 2 skipped"
    pub fn tally(&self) -> String {
        let rare = [(Status::Error, "could not be observed"), (Status::Gap, "with a gap"), (Status::Skip, "skipped")];
        let rare = rare
            .into_iter()
            .filter(|(status, _)| self.count(*status) > 0)
            .map(|(status, word)| format!(", {} {word}", self.count(status)));
        format!("{} passed, {} failed{}", self.count(Status::Pass), self.count(Status::Fail), rare.collect::<String>())
    }
}
