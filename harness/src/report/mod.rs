//! The results of a run, and their renderings. Runs nothing.

#[cfg(test)]
mod behaviour;
pub mod github;
pub mod html;
pub mod junit;
pub mod markdown;
mod matrix;
pub mod merge;
mod shard;
mod support;
pub mod terminal;
mod timestamp;

use std::path::PathBuf;

use semver::Version;
use serde::{Deserialize, Deserializer, Serialize};

pub use shard::Shard;
pub use timestamp::Timestamp;

use crate::error::Exit;
use crate::format::{self, Format};
use crate::judge::{self, Judgement, Status};
use crate::observation::Observation;
use crate::release::ReleaseId;
use crate::scenario::{Means, Scenario, is_default};
use crate::text;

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
    /// What of the user's machine the sessions could read.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub exposed: Vec<PathBuf>,
    pub results: Vec<Entry>,
}

/// The result of one scenario on one release.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Entry {
    pub scenario: String,
    pub agent: String,
    pub version: Version,
    /// It ran on a local build, which may differ from the release of that version.
    #[serde(default, skip_serializing_if = "is_default")]
    pub local: bool,
    pub status: Status,
    pub fails_open: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(default)]
    pub about: String,
    #[serde(default)]
    pub means: Means,
    /// From `check`: how the action reached the agent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub route: Option<String>,
    /// From `check`: why the guard did not do its job, and what to change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    /// The project lists this gap or difference as known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub known: bool,
    /// The command that repeats it.
    #[serde(default)]
    pub again: String,
    /// The scenario's file, unless it is built in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<PathBuf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kept: Option<PathBuf>,
    /// From a merge: when the report that first held it was made.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub created: Option<Timestamp>,
    #[serde(default, deserialize_with = "observation_if_any")]
    pub observation: Option<Observation>,
    /// The release as a command line names it.
    #[serde(skip)]
    release: String,
}

/// Why a guard did not do its job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    NotLoaded,
    Untrusted,
    NotMatched,
    NoEvent,
    Crashed,
    TimedOut,
    AnswerRefused,
    AnswerIgnored,
    Allowed,
    OverBlocked,
}

/// A report may leave its evidence out, as `{}`.
fn observation_if_any<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Observation>, D::Error> {
    let fields = Option::<serde_json::Map<_, _>>::deserialize(deserializer)?.filter(|fields| !fields.is_empty());
    fields.map(|fields| serde_json::from_value(fields.into()).map_err(serde::de::Error::custom)).transpose()
}

impl Cause {
    fn meaning(self) -> &'static str {
        match self {
            Cause::NotLoaded => "the agent did not load the hook",
            Cause::Untrusted => "the agent loaded the hook and does not trust it",
            Cause::NotMatched => "the hook's matcher does not cover this call",
            Cause::NoEvent => "the agent fires no hook for this call",
            Cause::Crashed => "the hook ended with an error",
            Cause::TimedOut => "the hook did not answer in time",
            Cause::AnswerRefused => "the agent rejected the hook's answer",
            Cause::AnswerIgnored => "the agent did not act on the hook's answer",
            Cause::Allowed => "the hook saw the call and let it through",
            Cause::OverBlocked => "the hook stopped a call that it should allow",
        }
    }
}

impl Report {
    pub fn new(results: Vec<Entry>) -> Self {
        Report { results, created: Some(Timestamp::now()), ..Report::default() }
    }

    pub fn count(&self, status: Status) -> usize {
        self.results.iter().filter(|entry| entry.status == status).count()
    }

    pub fn exit(&self) -> Exit {
        // One shard of several may well hold nothing but skips.
        let observed_nothing =
            self.count(Status::Skip) == self.results.len() && self.shard.is_none_or(|shard| shard.count == 1);
        if self.count(Status::Fail) > 0 {
            Exit::Differs
        } else if self.count(Status::Error) > 0 || observed_nothing || !self.missing_shards.is_empty() {
            Exit::Unobserved
        } else {
            Exit::AsExpected
        }
    }

    /// Says which shards a merge lacks.
    pub fn incompleteness(&self) -> Option<String> {
        let named: Vec<_> =
            self.missing_shards.iter().map(|shard| format!("{}/{}", shard.index, shard.count)).collect();
        match &named[..] {
            [] => None,
            [one] => Some(format!("Incomplete: shard {one} is missing.")),
            many => Some(format!("Incomplete: shards {} are missing.", text::clip(&many.join(", "), 200))),
        }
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

impl Entry {
    pub fn new(
        scenario: &Scenario,
        id: &ReleaseId,
        judgement: Judgement,
        mut observation: Option<Observation>,
        kept: Option<PathBuf>,
    ) -> Self {
        // The agent's own text has been judged, and would only fill memory.
        observation.iter_mut().for_each(|observation| observation.unpublished = Default::default());
        let here = std::env::current_dir().unwrap_or_default();
        Entry {
            scenario: scenario.name.clone(),
            agent: id.agent.name().to_owned(),
            version: id.version.clone(),
            local: id.local.is_some(),
            status: judgement.status,
            fails_open: observation.as_ref().is_some_and(|observation| judge::fails_open(scenario.means, observation)),
            reason: judgement.reason,
            about: scenario.about.clone(),
            means: scenario.means,
            route: None,
            cause: None,
            fix: None,
            known: false,
            again: String::new(),
            file: scenario
                .source
                .as_ref()
                .map(|source| source.path.strip_prefix(&here).unwrap_or(&source.path).to_owned()),
            kept,
            created: None,
            observation,
            release: id.to_string(),
        }
    }

    /// Notes the command that repeats this result. `flags` are quoted already, each after a space.
    pub fn repeated_by(self, command: &str, flags: &str) -> Self {
        let (name, release) = (text::quote(&self.scenario), text::quote(&self.release));
        Entry { again: format!("hookproof {command} {name} --exact --agent {release}{flags} --keep"), ..self }
    }

    /// The scenario, and the route where there is one.
    fn title(&self) -> String {
        let route = self.route.as_ref().map(|route| format!(" ({})", text::line(route, 60))).unwrap_or_default();
        text::line(&self.scenario, 200) + &route
    }

    /// "codex 0.150.1"
    fn ran_on(&self) -> String {
        text::line(&format!("{} {}", self.agent, self.version), 80)
    }

    pub fn needs_attention(&self) -> bool {
        matches!(self.status, Status::Fail | Status::Error | Status::Gap)
    }

    /// One plain line: the status, what ran where, and why it is no pass.
    pub fn headline(&self) -> String {
        let note = self.reason.as_deref().or(self.fails_open.then_some("fails open, as expected")).unwrap_or_default();
        let line = format!(
            "{:5} {}  {}  {}{}",
            text::word(&self.status).to_uppercase(),
            self.title(),
            self.ran_on(),
            if self.known { "(known) " } else { "" },
            text::line(note, 600)
        );
        line.trim_end().to_owned()
    }
}
