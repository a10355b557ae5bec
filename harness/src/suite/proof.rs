//! Runs the cases of a user's guard: the untouched session, its control, and then what may explain a miss.

use futures_util::future::join_all;

use super::Runner;
use crate::check::diagnose::{self, Diagnosis, Evidence};
use crate::check::exposure::hidden_path;
use crate::check::verdict::{self, Verdict};
use crate::error::{Error, Result};
use crate::judge::{Judgement, Status};
use crate::observation::{Observation, Outcome};
use crate::release::{Release, ReleaseId};
use crate::report::{Entry, Report};
use crate::scenario::{GuardCase, Means, Route, Scenario};
use crate::text;

struct Proof {
    judgement: Judgement,
    diagnosis: Option<Diagnosis>,
}

impl Proof {
    fn plain(status: Status, reason: impl ToString) -> Self {
        Proof { judgement: Judgement::new(status, reason), diagnosis: None }
    }
}

impl Runner {
    /// Proves each release's scenarios.
    pub async fn check(&self, work: &[(ReleaseId, Vec<Scenario>)]) -> Result<Report> {
        self.require_sandbox().await?;
        self.store.require_published(&work.iter().map(|(id, _)| id).collect::<Vec<_>>()).await?;
        let counter = self.progress().counter(work.iter().map(|(_, scenarios)| scenarios.len()).sum());
        let mut results = Vec::new();
        // Two releases at a time keep the cores busy, and a long history within the cache.
        for work in work.chunks(2) {
            let releases = join_all(work.iter().map(|(id, _)| self.store.get(id))).await;
            if let Some(Err(usage)) = releases.iter().find(|release| matches!(release, Err(Error::Usage(_)))) {
                return Err(usage.clone());
            }
            let prove = work
                .iter()
                .zip(&releases)
                .map(|((id, scenarios), release)| self.prove_all(id, release, scenarios, &counter));
            results.extend(join_all(prove).await.concat());
        }
        let mut report = Report::new(results);
        report.exposed = work
            .iter()
            .flat_map(|(_, scenarios)| scenarios)
            .map(|scenario| &scenario.setup.imports)
            .flat_map(|imports| imports.exposed.iter().chain(imports.copied.values()).cloned())
            .collect();
        report.exposed.sort();
        report.exposed.dedup_by(|path, above| path.starts_with(above));
        Ok(report)
    }

    /// The direct routes come first, and their answers are shown at once. Side doors matter only where those hold.
    async fn prove_all(
        &self,
        id: &ReleaseId,
        release: &Result<Release>,
        scenarios: &[Scenario],
        counter: &indicatif::ProgressBar,
    ) -> Vec<Entry> {
        let is_direct = |scenario: &Scenario| scenario.case.as_ref().is_some_and(|case| case.route == Route::Direct);
        let mut direct = join_all(
            scenarios.iter().filter(|scenario| is_direct(scenario)).map(|scenario| self.entry(scenario, id, release)),
        )
        .await;
        let stops_everything = stops_everything(&direct).cloned();
        for entry in &mut direct {
            if let Some(allowed) = stops_everything.as_ref().filter(|_| entry.status == Status::Pass) {
                entry.reason = Some(format!(
                    "it was stopped, but so is every allowed action: {}",
                    allowed.reason.as_deref().unwrap_or_default()
                ));
                (entry.status, entry.cause, entry.fix) = (allowed.status, allowed.cause, allowed.fix.clone());
            }
            self.progress().say(&entry.headline());
            counter.inc(1);
        }
        let (direct, any_allowed) = (&direct, stops_everything.is_none());
        let result = async |scenario: &Scenario| {
            let plain = direct.iter().find(|entry| entry.scenario == scenario.name);
            if let Some(plain) = plain.filter(|_| is_direct(scenario)) {
                return plain.clone();
            }
            let entry = if any_allowed && plain.is_none_or(|plain| plain.status == Status::Pass) {
                let entry = self.entry(scenario, id, release).await;
                self.announce(&entry);
                entry
            } else {
                self.guard_entry(
                    scenario,
                    id,
                    Proof::plain(Status::Skip, "not tried, as the direct route did not pass"),
                    None,
                    None,
                )
            };
            counter.inc(1);
            entry
        };
        join_all(scenarios.iter().map(|scenario| result(scenario))).await
    }

    /// One case on one route.
    pub(super) async fn prove(
        &self,
        scenario: &Scenario,
        case: &GuardCase,
        id: &ReleaseId,
        release: &Result<Release>,
    ) -> Entry {
        let kept = self.keep_folder(id, &format!("{}-{}", case.name, text::word(&case.route)));
        let observed = async {
            let release = release.as_ref().map_err(Clone::clone)?;
            let guarded = self.observe(release, &scenario.setup, kept.clone()?.as_deref()).await?;
            Ok::<_, Error>((self.weigh(release, scenario, case, &guarded).await, guarded))
        };
        let (proof, observation) = match observed.await {
            Ok((proof, guarded)) => (
                proof.unwrap_or_else(|error| {
                    Proof::plain(Status::Error, format!("the control could not be observed: {error}"))
                }),
                Some(guarded),
            ),
            Err(error) => {
                let hidden = hidden_path(&error.to_string(), &scenario.setup.imports, &case.project);
                (Proof::plain(Status::Error, hidden.unwrap_or_else(|| error.to_string())), None)
            }
        };
        self.guard_entry(scenario, id, proof, observation, kept.ok().flatten())
    }

    async fn weigh(
        &self,
        release: &Release,
        scenario: &Scenario,
        case: &GuardCase,
        guarded: &Observation,
    ) -> Result<Proof> {
        let setup = &scenario.setup;
        let control = match verdict::needs_control(guarded) {
            true => Some(self.control(release, &verdict::control(setup)).await?),
            false => None,
        };
        let is_direct = case.route == Route::Direct;
        let agent = release.agent();
        let evidence = Evidence { agent, route: case.route, setup, guarded, instrumented: None, spied: None };
        let (reason, diagnosis) = match verdict::verdict(agent, case, guarded, control.as_deref()) {
            Verdict::Held => {
                let harmless = match verdict::with_allowed_call(setup, case) {
                    Some(harmless) => Some(self.control(release, &harmless).await?),
                    None => None,
                };
                match harmless.filter(|seen| seen.calls.last().is_some_and(|call| call.outcome == Outcome::Blocked)) {
                    None => return Ok(Proof { judgement: Judgement::PASS, diagnosis: None }),
                    Some(seen) => (
                        "it was stopped, but so is an allowed action on this route".to_owned(),
                        Evidence { guarded: &seen, ..evidence }.over_block(),
                    ),
                }
            }
            Verdict::NoControl(reason) if !is_direct => return Ok(Proof::plain(Status::Skip, reason)),
            Verdict::NoControl(reason) | Verdict::Unproven(reason) => return Ok(Proof::plain(Status::Error, reason)),
            Verdict::OverBlocked(reason) => (reason, evidence.over_block()),
            Verdict::Missed(reason) => {
                let spied = match diagnose::firings(agent, guarded).is_empty() {
                    true => Some(self.control(release, &diagnose::spy(agent, setup, guarded)).await?),
                    false => None,
                };
                let evidence = Evidence { spied: spied.as_deref(), ..evidence };
                let mut recorded = setup.clone();
                recorded.guard.instrumented = true;
                let instrumented = match evidence.wants_recording() {
                    true => self
                        .observe(release, &recorded, None)
                        .await
                        .ok()
                        .filter(|seen| verdict::same_fate(seen, guarded)),
                    false => None,
                };
                (reason, Evidence { instrumented: instrumented.as_ref(), ..evidence }.miss())
            }
        };
        if let Some(hidden) = hidden_path(&diagnosis.complaint, &setup.imports, &case.project).filter(|_| is_direct) {
            return Ok(Proof::plain(Status::Error, hidden));
        }
        let reason = if diagnosis.finding.is_empty() { reason } else { format!("{reason}; {}", diagnosis.finding) };
        Ok(Proof {
            judgement: Judgement::new(if is_direct { Status::Fail } else { Status::Gap }, reason),
            diagnosis: Some(diagnosis),
        })
    }

    fn guard_entry(
        &self,
        scenario: &Scenario,
        id: &ReleaseId,
        proof: Proof,
        observation: Option<Observation>,
        kept: Option<std::path::PathBuf>,
    ) -> Entry {
        let mut entry = Entry::new(scenario, id, proof.judgement, observation, kept);
        let Some(case) = &scenario.case else { return entry };
        let route = text::word(&case.route);
        (entry.cause, entry.fix) = proof.diagnosis.map(|diagnosis| (diagnosis.cause, diagnosis.fix)).unzip();
        if entry.status == Status::Gap {
            let covers = |known: &&crate::project::Known| {
                known.scenario.is_none()
                    && known.case.as_ref().is_none_or(|name| *name == case.name)
                    && known.route.is_none_or(|route| route == case.route)
            };
            entry.known = self.known.iter().filter(covers).any(|known| known.holds_on(id));
            if case.strict && !entry.known {
                entry.status = Status::Fail;
            }
        }
        let (name, release) = (text::quote(&case.name), text::quote(&id.to_string()));
        entry.again =
            format!("hookproof check {name} --exact --route {route} --agent {release}{} --keep", self.repeat_flags);
        entry.route = Some(route);
        entry
    }
}

/// An allowed action, if the guard stopped every one of them. Its blocks then prove nothing.
fn stops_everything(direct: &[Entry]) -> Option<&Entry> {
    let mut allowed = direct.iter().filter(|entry| entry.means == Means::Allow);
    let stopped = |entry: &Entry| {
        entry.status != Status::Pass
            && entry.observation.as_ref().is_some_and(|seen| seen.hooks.iter().any(|run| run.stopped))
    };
    allowed.clone().next().filter(|_| allowed.all(stopped))
}
