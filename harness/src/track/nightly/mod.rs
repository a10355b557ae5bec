//! Looks at the releases that are newer than the pins, and sorts what it finds.

mod summary;

use futures_util::future::join_all;
use semver::Version;
use serde::Serialize;

use super::bisect;
use super::facts::Aspect;
use super::gate::{Gate, Gated};
use super::surface::{self, Coverage};
use super::vendored;
use crate::agent::Agent;
use crate::claim::Claim;
use crate::error::{Error, Exit, Result};
use crate::judge::{Status, Warning};
use crate::privacy::Public;
use crate::project::Project;
use crate::release::ReleaseId;
use crate::report::{Entry, Report};
use crate::runner::Runner;
use crate::suite::{self, Job};
use crate::text;
use crate::vendor::Vendored;

#[derive(Serialize)]
pub struct Night {
    /// The gates' results, so that this document is a report too.
    #[serde(flatten)]
    pub report: Report,
    agents: Vec<Followed>,
    findings: Vec<Finding>,
}

#[derive(Serialize)]
struct Followed {
    agent: Agent,
    pinned: Version,
    newer: Vec<Version>,
    /// The newest release that could be installed.
    gated: Option<Version>,
    passed: bool,
    /// How many scenarios and cases passed on it.
    proved: usize,
}

/// The most urgent first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Kind {
    FailsOpen,
    Change,
    Surface,
    Unobserved,
    Flake,
}

/// One of many events or tools that can change alike, which the summary then names in one item.
struct Member {
    /// The subject of that item.
    group: String,
    name: String,
}

#[derive(Serialize)]
struct Finding {
    kind: Kind,
    agent: Agent,
    version: Version,
    subject: String,
    detail: String,
    /// A new event or tool that no scenario covers, or through which no goal has a way.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    uncovered: bool,
    #[serde(skip)]
    member: Option<Member>,
    /// Where a bisection found the change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    boundaries: Vec<bisect::Boundary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    again: Option<String>,
    /// The command that writes a bundle for a bug report.
    #[serde(skip_serializing_if = "Option::is_none")]
    repro: Option<String>,
    /// Its scenario expects it, so it does not hold the release at the gate.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    expected: bool,
}

pub struct Nightly<'a> {
    pub project: &'a Project,
    pub runner: &'a Runner,
    pub claims: &'a [Claim],
    /// Gives the warnings for what the command asks for, and a release's jobs leave out.
    pub untried: &'a dyn Fn(&[Job]) -> Vec<Warning>,
}

impl Nightly<'_> {
    /// Follows each agent from its newest pin, up to a release if one is given.
    pub async fn run(&self, agents: &[(Agent, Option<Version>)]) -> Result<Night> {
        let mut night = Night { report: Report::new(Vec::new()), agents: Vec::new(), findings: Vec::new() };
        let listings = join_all(agents.iter().map(|(agent, _)| self.runner.store.published(*agent))).await;
        for ((agent, limit), listing) in agents.iter().zip(listings) {
            let pin = self.runner.store.newest_pin(*agent)?;
            match listing {
                Ok(mut newer) => {
                    newer.retain(|version| {
                        *version > pin.version && limit.as_ref().is_none_or(|limit| version <= limit)
                    });
                    self.follow(pin, newer, &mut night).await?;
                }
                Err(error) => night.could_not("listing", &pin, &error),
            }
        }
        night.findings.sort_by_key(|finding| finding.kind);
        Ok(night)
    }

    async fn follow(&self, pin: ReleaseId, newer: Vec<Version>, night: &mut Night) -> Result<()> {
        let Nightly { project, runner, claims, untried } = *self;
        let agent = pin.agent;
        let mut line: Vec<ReleaseId> =
            [&pin.version].into_iter().chain(&newer).map(|v| ReleaseId::new(agent, v.clone())).collect();
        let mut followed =
            Followed { agent, pinned: pin.version.clone(), newer, gated: None, passed: false, proved: 0 };
        while let [_, .., id] = &line[..] {
            // Held until its failures have run again.
            let _release = match runner.store.get(id).await {
                Ok(release) => release,
                Err(error) => {
                    night.could_not("install", id, &error);
                    line.pop();
                    continue;
                }
            };
            let untried = untried(&suite::jobs(claims, std::slice::from_ref(id)));
            let Gated { mut report, fresh } =
                Gate { project, runner, id, refreshing: false }.run(claims, untried).await?;
            let findings = self.explain(&line, &mut report.results).await?;
            followed.gated = Some(id.version.clone());
            let is_proof = |entry: &&Entry| entry.status == Status::Pass && entry.observation.is_some();
            followed.proved = report.entries().filter(is_proof).count();
            followed.passed = report.exit() == Exit::AsExpected && findings.iter().all(|found| found.expected);
            // A pass or a gap can be news too, and the report has to fail where the night does.
            for found in &findings {
                let is_red = |entry: &Entry| matches!(entry.status, Status::Fail | Status::Error);
                if !report.entries().any(|entry| entry.scenario == found.subject && is_red(entry)) {
                    report.results.push(found.as_result(&format!("nightly/{}", found.subject), id));
                }
            }
            night.findings.extend(findings);
            if let Some(fresh) = fresh {
                match self.new_surface(&pin, id, &fresh, &report).await {
                    Ok(findings) => night.findings.extend(findings),
                    Err(error) => night.could_not("pinned-files", &pin, &error),
                }
            }
            report.warnings.retain(|warning| !night.report.warnings.contains(warning));
            night.report.warnings.extend(report.warnings);
            night.report.results.extend(report.results);
            break;
        }
        night.agents.push(followed);
        Ok(())
    }

    /// Runs each failure again, and bisects those that repeat. `line` goes from the pin to the gated release.
    async fn explain(&self, line: &[ReleaseId], results: &mut [Public<Entry>]) -> Result<Vec<Finding>> {
        let [pin, id] = [&line[0], &line[line.len() - 1]];
        let runs = |name: &str| {
            self.claims
                .iter()
                .find(|claim| *claim.public_name() == name && claim.scenario().runs_on(id.agent, &id.version))
        };
        let sorted = join_all(results.iter_mut().filter(|entry| !entry.known).map(|entry| async {
            let claim = runs(&entry.scenario);
            let (kind, detail) = if entry.needs_attention() {
                // A gap is news only where the guard held on the pin.
                if entry.status == Status::Gap && self.runner.entry(claim?, pin).await.status != Status::Pass {
                    return None;
                }
                (self.sort(entry, claim, pin, id).await, entry.reason.clone().unwrap_or_default())
            } else if entry.fails_open {
                self.explain_expected(entry, claim?, pin).await?
            } else {
                return None;
            };
            let finding = Finding {
                version: entry.version.clone(),
                again: Some(entry.again.clone()),
                expected: !entry.needs_attention(),
                ..Finding::new(kind, id, &entry.scenario, &detail)
            };
            Some((finding, claim))
        }));
        let mut findings: Vec<(Finding, Option<&Claim>)> = sorted.await.into_iter().flatten().collect();
        for (kind, aspect) in [(Kind::FailsOpen, Aspect::FailsOpen), (Kind::Change, Aspect::Status)] {
            let of_kind = findings.iter_mut().filter(|(finding, _)| finding.kind == kind);
            self.locate(line, aspect, of_kind.filter_map(|(finding, claim)| Some((finding, (*claim)?))).collect())
                .await?;
        }
        Ok(findings.into_iter().map(|(finding, _)| finding).collect())
    }

    /// A scenario that passes although it fails open is still news to a user on whose pin it held.
    async fn explain_expected(&self, entry: &Entry, claim: &Claim, pin: &ReleaseId) -> Option<(Kind, String)> {
        let scenario = claim.scenario();
        if scenario.expect(pin.agent, &pin.version)?.expects_fail_open(scenario.means) {
            return None;
        }
        let on_pin = self.runner.entry(claim, pin).await;
        match on_pin.status {
            Status::Error => {
                let reason = on_pin.reason.as_deref().unwrap_or_default();
                Some((Kind::Unobserved, format!("it fails open, and could not be observed on {pin}: {reason}")))
            }
            _ if on_pin.status == Status::Skip || on_pin.fails_open => None,
            _ => Some((Kind::FailsOpen, format!("{} Its scenario expects that.", entry.about).trim_start().to_owned())),
        }
    }

    /// Gives each finding the releases at which it came about, and a command for the last of them.
    async fn locate(&self, line: &[ReleaseId], aspect: Aspect, found: Vec<(&mut Finding, &Claim)>) -> Result<()> {
        let (findings, claims): (Vec<_>, Vec<_>) = found.into_iter().unzip();
        let changes = bisect::bisect(self.runner, line, &claims, Some(aspect), 0).await?.changes;
        for finding in findings {
            finding.boundaries = changes.iter().filter(|at| at.scenario == finding.subject).cloned().collect();
            if finding.boundaries.is_empty() {
                finding.detail += &format!(" (no first release was found: it may be the same on {})", line[0]);
            }
            let first = finding.boundaries.last().map_or(&finding.version, |boundary| &boundary.first);
            let (name, agent, flags) = (text::quote(&finding.subject), finding.agent, &self.runner.again_flags);
            let folder = text::quote(&format!("repro/{agent}-{first}/{}", finding.subject));
            finding.repro = Some(format!("hookproof repro {name} --agent {agent}@{first}{flags} --out {folder}"));
        }
        Ok(())
    }

    async fn sort(&self, entry: &mut Public<Entry>, claim: Option<&Claim>, pin: &ReleaseId, id: &ReleaseId) -> Kind {
        let kind = if entry.status == Status::Error { Kind::Unobserved } else { Kind::Change };
        let Some(claim) = claim else { return kind };
        let again = self.runner.entry(claim, id).await;
        if again.status != entry.status && again.status != Status::Skip {
            let [first, second] = [entry.status, again.status].map(|status| text::word(&status));
            entry.amend(|entry| entry.overrule(Status::Error, &format!("flaky: {first}, then {second}")));
            return Kind::Flake;
        }
        let newly_open = kind == Kind::Change && entry.fails_open && !self.runner.entry(claim, pin).await.fails_open;
        if newly_open { Kind::FailsOpen } else { kind }
    }

    async fn new_surface(
        &self,
        pin: &ReleaseId,
        id: &ReleaseId,
        fresh: &Vendored,
        report: &Report,
    ) -> Result<Vec<Finding>> {
        let Nightly { project, runner, claims, .. } = *self;
        let pinned = vendored::known(project, runner, &runner.store.get(pin).await?).await?;
        let all = [project.scenarios()?, claims.iter().map(|claim| claim.scenario().into_owned()).collect()].concat();
        let coverage =
            Coverage::of(id.agent, &all, report.results.iter().filter_map(|entry| entry.observation.as_ref()));
        let mut changes = surface::changes(id.agent, &pinned, fresh, &coverage);
        // Of the rest, what is gone can break a hook.
        changes.sort_by_key(|change| (!change.uncovered, !change.after.is_null()));
        let finding = |change: &surface::Change| {
            let subject = format!("{} {}", text::word(&change.kind), change.subject);
            let member = match (change.kind, change.subject.split_once(' ')) {
                (surface::Kind::Schema, Some((event, field))) => {
                    Some(Member { group: format!("schema {field}"), name: event.to_owned() })
                }
                (surface::Kind::Tool, _) => Some(Member { group: "tools".to_owned(), name: change.subject.clone() }),
                _ => None,
            };
            Finding {
                uncovered: change.uncovered || !change.without_way.is_empty(),
                member,
                ..Finding::new(Kind::Surface, id, &subject, &change.details().join("; "))
            }
        };
        Ok(changes.iter().map(finding).collect())
    }
}

impl Finding {
    fn new(kind: Kind, id: &ReleaseId, subject: &str, detail: &str) -> Self {
        let (subject, detail) = (subject.to_owned(), detail.to_owned());
        Finding {
            kind,
            agent: id.agent,
            version: id.version.clone(),
            subject,
            detail,
            uncovered: false,
            member: None,
            boundaries: Vec::new(),
            again: None,
            repro: None,
            expected: false,
        }
    }

    fn as_result(&self, name: &str, id: &ReleaseId) -> Public<Entry> {
        let status = if self.kind == Kind::Unobserved { Status::Error } else { Status::Fail };
        Entry::without_session(name, id, status, Some(self.detail.clone()))
    }
}

impl Night {
    fn could_not(&mut self, step: &str, id: &ReleaseId, error: &Error) {
        let found = Finding::new(Kind::Unobserved, id, &format!("nightly/{step}"), &error.to_string());
        self.report.results.push(found.as_result(&found.subject, id));
        self.findings.push(found);
    }

    pub fn exit(&self) -> Exit {
        let found = |kinds: [Kind; 2]| self.findings.iter().any(|finding| kinds.contains(&finding.kind));
        match (found([Kind::FailsOpen, Kind::Change]), found([Kind::Unobserved, Kind::Flake])) {
            (true, _) => Exit::Differs,
            (_, true) => Exit::Unobserved,
            _ => Exit::AsExpected,
        }
    }
}
