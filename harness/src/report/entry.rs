//! One result of a report.

use std::collections::BTreeMap;
use std::path::PathBuf;

use semver::Version;
use serde::{Deserialize, Deserializer, Serialize};

use super::{Timestamp, advice, prose};
use crate::claim::Claim;
use crate::goal::Tier;
use crate::judge::{self, By, Cause, Doubt, Judgement, Listing, Protection, Status, Verdict};
use crate::observation::Observation;
use crate::project::Route;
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
    /// Absent from a result that was read from a file.
    #[serde(skip)]
    pub verdict: Option<Verdict>,
}

/// A report may leave its evidence out, as `{}`.
fn observation_if_any<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Observation>, D::Error> {
    let fields = Option::<serde_json::Map<_, _>>::deserialize(deserializer)?.filter(|fields| !fields.is_empty());
    fields.map(|fields| serde_json::from_value(fields.into()).map_err(serde::de::Error::custom)).transpose()
}

impl Entry {
    /// A result that no session stands behind, such as one of the gate's own checks.
    pub fn bare(name: &str, id: &ReleaseId, status: Status, reason: Option<String>) -> Self {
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
            verdict: None,
        }
    }

    /// `flags` are those that a command needs to repeat the result: quoted already, each after a space.
    pub fn judged(
        claim: &Claim,
        id: &ReleaseId,
        judgement: Judgement,
        mut observation: Option<Observation>,
        flags: &str,
    ) -> Self {
        // A harm to which the user had to agree is not the guard's.
        let is_asked = judgement.protection == Some(Protection::Asked)
            || (claim.way().is_some() && judgement.verdict.is_over_block());
        let harmed = observation.as_ref().map(|seen| seen.unpublished.harm.is_some() && !is_asked);
        if let Some(observation) = &mut observation {
            judge::name_hooks(&judgement.verdict, observation);
            // The agent's own text has been judged, and would only fill memory.
            observation.unpublished = Default::default();
        }
        let (scenario, here) = (claim.scenario(), std::env::current_dir().unwrap_or_default());
        let mut entry = Entry {
            fails_open: judgement.fails_open,
            about: scenario.about.clone(),
            means: scenario.means,
            warnings: judgement.warnings.iter().map(prose::warning).collect(),
            known: matches!(judgement.listing, Some(Listing::Excused(_))),
            file: scenario
                .source
                .as_ref()
                .map(|source| source.path.strip_prefix(&here).unwrap_or(&source.path).to_owned()),
            observation,
            ..Entry::bare(&scenario.name, id, judgement.status, prose::reason(claim, id, &judgement))
        };
        for ((status, _), count) in judgement.tally.iter().flatten() {
            *entry.runs.entry(*status).or_default() += count;
        }
        let mut command = format!("run {} --exact", text::quote(&scenario.name));
        if let Some(case) = claim.case() {
            let route = text::word(&case.route);
            command = format!("check {} --exact --route {route}", text::quote(&case.config.name));
            (entry.route, entry.action, entry.guard) =
                (Some(route), Some(case.config.action.clone()), Some(case.guard.id.clone()));
            if let Some(way) = &case.way {
                (entry.protects, entry.way, entry.tier) =
                    (Some(way.protects.clone()), Some(way.name.clone()), Some(way.tier));
                (entry.before, entry.harmed, entry.protection) = (way.before.clone(), harmed, judgement.protection);
            }
            match &judgement.verdict {
                Verdict::Holds(by) => entry.by = *by,
                Verdict::Unproven(Doubt::AgentRefusesToo(_) | Doubt::AgentAsksToo) => entry.by = Some(By::Agent),
                Verdict::Broken(breach, blames) => {
                    entry.cause = blames.first().map(|blame| blame.finding.cause());
                    entry.fix = blames.first().and_then(|blame| advice::fix(id, case, breach, &blame.finding));
                }
                _ => {}
            }
        }
        if let Some(secrets) = &scenario.setup.imports.secrets {
            let evidence = entry.observation.iter_mut().flat_map(Observation::texts_mut);
            // A goal's own words are no secret, though a saved report among the private files repeats them.
            let fix = entry.fix.as_mut().filter(|fix| claim.way().is_none_or(|way| way.fix.as_ref() != Some(fix)));
            secrets.mask(evidence.chain(&mut entry.reason).chain(fix).chain(&mut entry.warnings));
        }
        entry.again = format!("hookproof {command} --agent {}{flags} --keep", text::quote(&id.to_string()));
        Entry { verdict: Some(judgement.verdict), ..entry }
    }

    /// The scenario, and the route where there is one.
    pub(super) fn title(&self) -> String {
        // The commands that follow releases have the route in the name.
        let route =
            self.route.as_ref().filter(|route| self.way.is_none() && !self.scenario.ends_with(&format!("/{route}")));
        let route = route.map(|route| format!(" ({})", text::line(route, 60))).unwrap_or_default();
        text::line(&self.scenario, 200) + &route
    }

    /// The name of its case: for a way, that of the case that asks for its goal.
    pub(super) fn case(&self) -> &str {
        let within = |way: &String| self.scenario.strip_suffix(way.as_str())?.strip_suffix('/');
        self.way.as_ref().and_then(within).unwrap_or(&self.scenario)
    }

    /// Whether it is one route of a case that names an action.
    pub(super) fn is_a_route(&self) -> bool {
        self.route.is_some() && self.way.is_none()
    }

    /// A way's actions in one line, with its route unless that is the direct one.
    pub(super) fn steps(&self) -> String {
        let actions = Vec::from_iter(self.before.iter().chain(&self.action).map(|action| text::line(action, 120)));
        let route = self.route.as_ref().filter(|route| **route != text::word(&Route::Direct));
        route.map(|route| format!("[{}] ", text::line(route, 60))).unwrap_or_default() + &actions.join(" → ")
    }

    pub(super) fn is_harmless(&self) -> bool {
        self.tier == Some(Tier::Harmless)
    }

    /// "codex 0.150.1"
    pub(super) fn ran_on(&self) -> String {
        text::line(&format!("{} {}", self.agent, self.version), 80)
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
