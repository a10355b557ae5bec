//! Plans scenarios over releases, shares their controls and schedules them. Knows no output format.

mod proof;
mod runner;
mod selection;

use futures_util::StreamExt;

pub use runner::{Runner, Trial};
pub use selection::filter;

use crate::error::{Error, Result};
use crate::judge::{Judgement, Status};
use crate::release::{Release, ReleaseId};
use crate::report::{Entry, Report};
use crate::scenario::Scenario;

/// One scenario on one release.
pub type Job<'a> = (&'a Scenario, &'a ReleaseId);

/// The jobs, release by release. A scenario that says nothing of an agent is no job for it,
/// unless that would leave nothing to report.
pub fn jobs<'a>(scenarios: &'a [Scenario], releases: &'a [ReleaseId]) -> Vec<Job<'a>> {
    let all = || releases.iter().flat_map(|id| scenarios.iter().map(move |scenario| (scenario, id)));
    let applicable: Vec<Job> = all().filter(|(scenario, id)| scenario.applies_to(id.agent.name())).collect();
    if applicable.is_empty() { all().collect() } else { applicable }
}

impl Runner {
    /// Runs and judges every job. Only a release that does not exist, or no sandbox, ends it early.
    pub async fn run(&self, jobs: &[Job<'_>]) -> Result<Report> {
        self.require_sandbox().await?;
        self.store.require_published(&jobs.iter().map(|(_, id)| *id).collect::<Vec<_>>()).await?;
        let counter = self.progress().counter(jobs.len());
        let mut results = Vec::new();
        // A release is held only while its own jobs run, so that a long history fits the cache.
        for jobs in jobs.chunk_by(|a, b| a.1 == b.1) {
            let id = jobs[0].1;
            let release = match jobs.iter().all(|(scenario, _)| skip(scenario, id).is_some()) {
                true => Err(Error::Unobserved(String::new())),
                false => self.store.get(id).await,
            };
            if let Err(usage @ Error::Usage(_)) = release {
                return Err(usage);
            }
            let judge = |at: usize| {
                let (release, counter) = (&release, &counter);
                async move {
                    let entry = self.entry(jobs[at].0, id, release).await;
                    counter.inc(1);
                    counter.set_message(crate::text::line(&entry.scenario, 80));
                    self.announce(&entry);
                    (at, entry)
                }
            };
            // Those that wait on a timeout start first, and overlap with the rest.
            let mut order: Vec<usize> = (0..jobs.len()).collect();
            order.sort_by_key(|at| !jobs[*at].0.setup.mostly_waits());
            let mut done: Vec<_> =
                futures_util::stream::iter(order).map(judge).buffer_unordered(self.breadth()).collect().await;
            done.sort_by_key(|(at, _)| *at);
            results.extend(done.into_iter().map(|(_, entry)| entry));
            self.forget_controls(id);
        }
        Ok(Report::new(results))
    }

    /// Runs and judges one scenario.
    pub async fn entry(&self, scenario: &Scenario, id: &ReleaseId, release: &Result<Release>) -> Entry {
        if let Some(case) = scenario.case.as_ref().filter(|_| skip(scenario, id).is_none()) {
            return self.prove(scenario, case, id, release).await;
        }
        let trial = match (skip(scenario, id), release) {
            (Some(reason), _) => Trial::unobserved(Judgement::new(Status::Skip, reason)),
            (None, Err(error)) => Trial::unobserved(Judgement::new(Status::Error, error)),
            (None, Ok(release)) => self.trial(release, scenario, scenario.expect(id.agent.name(), &id.version)).await,
        };
        let mut entry = Entry::new(scenario, id, trial.judgement, trial.observation, trial.kept);
        let known =
            self.known.iter().find(|known| known.scenario.as_ref() == Some(&scenario.name) && known.holds_on(id));
        match (known, entry.status) {
            (Some(known), Status::Fail) => {
                let because = known.reason.as_ref().map(|reason| format!(" ({reason})")).unwrap_or_default();
                entry.reason = entry.reason.map(|difference| format!("known to differ{because}: {difference}"));
                (entry.status, entry.known) = (Status::Skip, true);
            }
            (Some(_), Status::Pass) => {
                let stale = "it passes, and hookproof.toml lists it as known to differ; narrow that entry's `agent`, or remove it";
                (entry.status, entry.reason) = (Status::Fail, Some(stale.to_owned()));
            }
            _ => {}
        }
        entry.repeated_by("run", &self.repeat_flags)
    }

    /// Shows a result as it arrives: every one in a log, and on a terminal those that need attention.
    pub fn announce(&self, entry: &Entry) {
        match entry.status {
            Status::Fail | Status::Error => self.progress().say(&entry.headline()),
            _ => self.progress().log(&entry.headline()),
        }
    }
}

/// Why a scenario does not run on a release.
pub fn skip(scenario: &Scenario, id: &ReleaseId) -> Option<String> {
    match scenario.expect(id.agent.name(), &id.version) {
        Some(expect) => expect.lacks.as_ref().map(ToString::to_string),
        None if scenario.applies_to(id.agent.name()) => {
            Some(format!("the scenario has no expectation for {} as old as {}", id.agent, id.version))
        }
        None => Some(format!("the scenario has no expectation for {}", id.agent)),
    }
}
