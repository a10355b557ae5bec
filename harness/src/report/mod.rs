//! The results of a run, and their renderings. Runs nothing.

pub mod terminal;

use std::path::PathBuf;

use semver::Version;
use serde::{Deserialize, Serialize};

use crate::error::Exit;
use crate::judge::{self, Judgement, Status};
use crate::observation::Observation;
use crate::release::ReleaseId;
use crate::scenario::{Means, Scenario, is_default};
use crate::stored::Format;
use crate::suite::Shard;
use crate::text;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Report {
    pub format: Format,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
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
    #[serde(default)]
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

impl Report {
    pub fn new(results: Vec<Entry>) -> Self {
        Report { results, ..Report::default() }
    }

    pub fn count(&self, status: Status) -> usize {
        self.results.iter().filter(|entry| entry.status == status).count()
    }

    pub fn exit(&self) -> Exit {
        // One shard of several may well hold nothing but skips.
        let observed_nothing = self.count(Status::Skip) == self.results.len() && self.shard.is_none();
        if self.count(Status::Fail) > 0 {
            Exit::Differs
        } else if self.count(Status::Error) > 0 || observed_nothing {
            Exit::Unobserved
        } else {
            Exit::AsExpected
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
            observation,
            release: id.to_string(),
        }
    }

    /// Notes the command that repeats this result. `flags` are quoted already, each after a space.
    pub fn repeated_by(self, command: &str, flags: &str) -> Self {
        let (name, release) = (text::quote(&self.scenario), text::quote(&self.release));
        Entry { again: format!("hookproof {command} {name} --exact --agent {release}{flags} --keep"), ..self }
    }

    /// One plain line: the status, what ran where, and why it is no pass.
    pub fn headline(&self) -> String {
        let route = self.route.as_ref().map(|route| format!(" ({route})")).unwrap_or_default();
        let note = self.reason.as_deref().or(self.fails_open.then_some("fails open, as expected")).unwrap_or_default();
        let line = format!(
            "{:5} {}{route}  {} {}  {note}",
            text::word(&self.status).to_uppercase(),
            self.scenario,
            self.agent,
            self.version
        );
        text::line(&line, 600)
    }
}
