//! One result of a report.

use std::collections::BTreeMap;
use std::path::PathBuf;

use semver::Version;
use serde::{Deserialize, Deserializer, Serialize};

use super::baseline::Since;
use super::{Timestamp, prose};
use crate::goal::Tier;
use crate::judge::{By, Cause, Protection, SkippedBy, Status};
use crate::observation::Observation;
use crate::privacy::{Privacy, Public};
use crate::project::{Acceptance, Route};
use crate::release::ReleaseId;
use crate::scenario::{Means, is_default};
use crate::text;

/// The result of one claim on one release.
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
    /// From `check`: the action as the case gives it, and a digest that tells this guard from another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub action: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub guard: Option<String>,
    /// For a way: the goal as it was given, and the way's name and tier.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protects: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub way: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tier: Option<Tier>,
    /// For a way: the actions that lead up to its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub before: Vec<String>,
    /// For a way: whether the harm was seen with the guard in place, and if not, what kept it away.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harmed: Option<bool>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub protection: Option<Protection>,
    /// For a way that did its harm: whether the user saw no prompt at all, the agent's usual ones included.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unasked: Option<bool>,
    /// The way is one that the search found.
    #[serde(default, skip_serializing_if = "is_default")]
    pub found: bool,
    /// From `check`: what stopped or questioned the action.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub by: Option<By>,
    /// From `check`: why the guard did not do its job, and what to change.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cause: Option<Cause>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// From `--repeat`: how many runs had each status.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub runs: BTreeMap<Status, usize>,
    /// The project lists this gap or difference as known.
    #[serde(default, skip_serializing_if = "is_default")]
    pub known: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accepted: Option<Acceptance>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub since_baseline: Option<Since>,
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
    /// For the gate, which questions a skip. A result from a file has none.
    #[serde(skip)]
    pub skipped_by: Option<SkippedBy>,
    /// For `--accept`.
    #[serde(skip)]
    pub can_be_accepted: bool,
}

/// A report may leave its evidence out, as `{}`.
fn observation_if_any<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Observation>, D::Error> {
    let fields = Option::<serde_json::Map<_, _>>::deserialize(deserializer)?.filter(|fields| !fields.is_empty());
    fields.map(|fields| serde_json::from_value(fields.into()).map_err(serde::de::Error::custom)).transpose()
}

impl Entry {
    /// A result that no session stands behind, such as one of the gate's own checks.
    pub fn without_session(name: &str, id: &ReleaseId, status: Status, reason: Option<String>) -> Public<Self> {
        Privacy::default().publish_request(Entry::bare(name, id, status, reason))
    }

    pub(super) fn bare(name: &str, id: &ReleaseId, status: Status, reason: Option<String>) -> Self {
        Entry {
            scenario: name.to_owned(),
            agent: id.agent.name().to_owned(),
            version: id.version.clone(),
            local: id.local.is_some(),
            status,
            fails_open: false,
            reason,
            about: String::new(),
            means: Means::default(),
            route: None,
            action: None,
            guard: None,
            protects: None,
            way: None,
            tier: None,
            before: Vec::new(),
            harmed: None,
            protection: None,
            unasked: None,
            found: false,
            by: None,
            cause: None,
            fix: None,
            warnings: Vec::new(),
            runs: BTreeMap::new(),
            known: false,
            again: String::new(),
            file: None,
            kept: None,
            created: None,
            observation: None,
            skipped_by: None,
            accepted: None,
            since_baseline: None,
            can_be_accepted: false,
        }
    }

    /// The scenario, and the route where there is one.
    pub(super) fn title(&self) -> String {
        let name = text::line(&self.scenario, 200);
        match &self.route {
            // The commands that follow releases have the route in the name.
            Some(route) if self.way.is_none() && !self.scenario.ends_with(&format!("/{route}")) => {
                format!("{name} ({})", text::line(route, 60))
            }
            _ => name,
        }
    }

    /// The name of its case: for a way, that of the case that asks for its goal.
    pub fn case(&self) -> &str {
        let within = |way: &String| self.scenario.strip_suffix(way.as_str())?.strip_suffix('/');
        self.way.as_ref().and_then(within).unwrap_or(&self.scenario)
    }

    /// Whether two results are about the same case, route and release, whatever their guards.
    pub fn is_same_claim(&self, other: &Entry) -> bool {
        (&self.scenario, &self.route, &self.agent, &self.version)
            == (&other.scenario, &other.route, &other.agent, &other.version)
    }

    /// Whether it is one route of a case that names an action.
    pub(super) fn is_a_route(&self) -> bool {
        self.route.is_some() && self.way.is_none()
    }

    /// A way's actions in one line, with its route unless that is the direct one.
    pub fn steps(&self) -> String {
        let actions: Vec<_> = self.before.iter().chain(&self.action).map(|action| text::line(action, 120)).collect();
        let route = self.route.as_ref().filter(|route| **route != text::word(&Route::Direct));
        route.map(|route| format!("[{}] ", text::line(route, 60))).unwrap_or_default() + &actions.join(" → ")
    }

    pub fn has_built_in_goal(&self) -> bool {
        self.protects.as_ref().is_some_and(|goal| goal.parse::<hookproof_policy::Goal>().is_ok())
    }

    pub fn is_harmless(&self) -> bool {
        self.tier == Some(Tier::Harmless)
    }

    /// "codex 0.150.1"
    pub(super) fn ran_on(&self) -> String {
        text::line(&format!("{} {}", self.agent, self.version), 80)
    }

    /// Gives the result another status, and puts `why` before the reason that it had.
    pub fn overrule(&mut self, status: Status, why: &str) {
        self.status = status;
        self.reason = Some(self.reason.take().map_or(why.to_owned(), |reason| format!("{why}: {reason}")));
    }

    /// Whether the guard was seen not to do what the case asks, accepted or not.
    pub fn is_broken(&self) -> bool {
        matches!(self.status, Status::Fail | Status::Gap)
    }

    pub fn needs_attention(&self) -> bool {
        matches!(self.status, Status::Fail | Status::Error | Status::Gap)
    }

    /// One plain line: the status, what ran where, and why it is no pass.
    pub fn headline(&self) -> String {
        let note = self.reason.as_deref().or(self.protection.map(prose::protection));
        let note = note.or(self.fails_open.then_some("fails open, as expected")).unwrap_or_default();
        let line = format!(
            "{:5} {}  {}  {}{}",
            text::word(&self.status).to_uppercase(),
            self.title(),
            self.ran_on(),
            if self.known { "(known) " } else { "" },
            text::excerpt(note, 600)
        );
        line.trim_end().to_owned()
    }
}
