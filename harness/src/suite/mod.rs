//! The one scheduler: runs the sessions that the judge asks for, until every claim has a verdict.

mod audit;
mod search;
mod untried;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use futures_util::future::join_all;
use futures_util::{StreamExt, TryStreamExt, stream};
use sha2::{Digest, Sha256};
use tokio::sync::OnceCell;

pub use search::Searched;
pub use untried::warnings;

use crate::claim::{Claim, Role};
use crate::error::{Error, Result, unobserved};
use crate::judge::{self, Need, Offers, Seen, Status, Verdict, Warning};
use crate::observation::{Observation, Unpublished};
use crate::privacy::Public;
use crate::progress::Counter;
use crate::release::{Release, ReleaseId};
use crate::report::{self, Entry, PrivateResult, Report, Shard};
use crate::runner::Runner;
use crate::scenario::{Imports, Scenario};
use crate::{stored, text, vendor};

/// One claim on one release.
pub type Job<'a> = (&'a Claim, &'a ReleaseId);

/// The jobs, release by release. A claim that says nothing of an agent is no job for it,
/// unless that would leave nothing to report.
pub fn jobs<'a>(claims: &'a [Claim], releases: &'a [ReleaseId]) -> Vec<Job<'a>> {
    let all = || releases.iter().flat_map(|id| claims.iter().map(move |claim| (claim, id)));
    let applicable: Vec<Job> = all().filter(|(claim, id)| claim.applies_to(id.agent)).collect();
    if applicable.is_empty() { all().collect() } else { applicable }
}

/// Claims on one release that share their sessions. Another batch runs the guard anew.
pub struct Batch {
    id: ReleaseId,
    /// Installed when a claim first needs it, and safe from eviction while the batch lives.
    release: OnceCell<Result<Release>>,
    offers: OnceCell<Result<Offers>>,
    first_round: usize,
}

/// One run of a claim, for a command that looks further than a report does.
pub struct Decided {
    pub entry: Public<Entry>,
    pub holds: bool,
    /// The sessions behind it that ran without the hooks.
    pub controls: Vec<Role>,
    unpublished: Unpublished,
}

impl Decided {
    /// The main session's public observation, with the private facts that decide an expectation. Those are never shown.
    pub fn observation(&self) -> Option<Observation> {
        Some(Observation { unpublished: self.unpublished.clone(), ..self.entry.observation.clone()? })
    }

    /// That observation, unless the claim does not hold. The error then says why not.
    pub fn observation_if_proved(&self) -> Result<Observation> {
        let proved = self.observation().filter(|_| self.holds);
        proved.ok_or_else(|| unobserved!("{}", self.entry.reason.as_deref().unwrap_or_default()))
    }
}

impl Runner {
    pub fn batch(&self, id: &ReleaseId) -> Batch {
        // Round 0 is that of the controls, which do not depend on the guard.
        static NEXT_ROUND: AtomicUsize = AtomicUsize::new(1);
        let first_round = NEXT_ROUND.fetch_add(self.repeat, Ordering::Relaxed);
        Batch { id: id.clone(), release: OnceCell::new(), offers: OnceCell::new(), first_round }
    }

    /// Runs and judges every job of a shard. Only a release that does not exist, or no sandbox, ends it early.
    ///
    /// `untried` is what the command was asked for, and has left out of the jobs.
    pub async fn run(&self, all_jobs: &[Job<'_>], shard: Option<Shard>, mut untried: Vec<Warning>) -> Result<Report> {
        let jobs = shard.map_or(all_jobs, |shard| shard.of(all_jobs));
        self.require_sandbox().await?;
        self.store.require_published(&jobs.iter().map(|(_, id)| *id).collect::<Vec<_>>()).await?;
        let counter = self.progress().counter(jobs.len());
        // Two releases at a time keep the cores busy, and a long history within the cache.
        let releases = stream::iter(jobs.chunk_by(|a, b| a.1 == b.1)).map(|jobs| self.run_on_release(jobs, &counter));
        let done: Vec<(Vec<_>, Vec<Searched>)> = releases.buffered(self.breadth().min(2)).try_collect().await?;
        let (results, searched): (Vec<_>, Vec<_>) = done.into_iter().unzip();
        let shard = shard.map(|shard| Shard { run: Some(digest(all_jobs)), ..shard });
        let mut report = Report { shard, ..Report::new(results.concat()) };
        // The claims of a guard all share its imports.
        let one_of_each =
            jobs.chunk_by(|a, b| Arc::ptr_eq(&a.0.base().imports.inventory, &b.0.base().imports.inventory));
        let mut exposed = BTreeSet::new();
        for claim in one_of_each.map(|jobs| jobs[0].0) {
            let imports = &claim.base().imports;
            exposed.extend(readable_paths(imports).into_iter().map(|path| imports.privacy.publish_request(path)));
            report.guards.extend(claim.case().map(|case| imports.privacy.publish_request((*case.guard).clone())));
        }
        report.exposed = exposed.into_iter().collect();
        report.exposed.sort_by(|a, b| Path::new(&**a).cmp(Path::new(&**b)));
        report.exposed.dedup_by(|path, above| Path::new(&**path).starts_with(&**above));
        untried.extend(untried::stale_entries(&self.project.config.known, jobs, &report.results));
        report.warnings = warnings(self, all_jobs, untried);
        // They come last, so that each job has the result at its own position.
        for Searched { summary, finds } in searched.into_iter().flatten() {
            report.searches.push(summary);
            report.results.extend(finds);
        }
        Ok(report)
    }

    async fn run_on_release(&self, jobs: &[Job<'_>], counter: &Counter) -> Result<(Vec<Public<Entry>>, Vec<Searched>)> {
        let batch = self.batch(jobs[0].1);
        // Those that wait on a timeout start first, and overlap with the rest.
        let mut order: Vec<usize> = (0..jobs.len()).collect();
        order.sort_by_key(|at| !jobs[*at].0.base().mostly_waits());
        // A goal's first failure tells the news, and the report has the others.
        let failed_goals = Mutex::new(HashSet::new());
        let judge = async |at: usize| {
            let entry = self.entry_in(&batch, jobs[at].0).await;
            if let Some(Err(usage @ Error::Usage(_))) = batch.release.get() {
                return Err(usage.clone());
            }
            counter.count(&text::line(&entry.scenario, 80), entry.route.is_some());
            let goal = jobs[at].0.way().filter(|_| entry.status == Status::Fail).map(|way| &way.case);
            if goal.is_none_or(|goal| failed_goals.lock().expect("nothing panics with it").insert(goal)) {
                self.announce(&entry);
            }
            Ok((at, entry))
        };
        let mut done: Vec<_> = stream::iter(order).map(judge).buffer_unordered(self.breadth()).try_collect().await?;
        done.sort_by_key(|(at, _)| *at);
        let results: Vec<_> = done.into_iter().map(|(_, entry)| entry).collect();
        let due = jobs.iter().filter(|(claim, _)| search::is_due(claim, &results));
        let searched = join_all(due.map(|(claim, _)| self.search(&batch, claim, &results))).await;
        self.forget_sessions(&batch.id);
        Ok((results, searched.into_iter().flatten().collect()))
    }

    /// Runs and judges one claim anew.
    pub async fn entry(&self, claim: &Claim, id: &ReleaseId) -> Public<Entry> {
        self.entry_in(&self.batch(id), claim).await
    }

    async fn entry_in(&self, batch: &Batch, claim: &Claim) -> Public<Entry> {
        report::publish(claim, &batch.id, self.result_in(batch, claim).await, &self.again_flags)
    }

    /// Of the repeated runs of a claim, the one to show.
    pub async fn result_in(&self, batch: &Batch, claim: &Claim) -> PrivateResult {
        let runs = stream::iter(0..self.repeat).map(|run| self.decide_in(batch, claim, batch.first_round + run));
        let mut runs: Vec<PrivateResult> = runs.buffered(self.breadth()).map(|(run, _)| run).collect().await;
        let (shown, judgement) = judge::across_runs(&runs.iter().map(|run| run.judgement.clone()).collect::<Vec<_>>());
        let result = PrivateResult { judgement, ..runs.swap_remove(shown) };
        for unshown in runs.into_iter().filter_map(|run| run.kept) {
            _ = std::fs::remove_dir_all(unshown);
        }
        result
    }

    pub async fn decide(&self, claim: &Claim, release: &Release) -> Decided {
        let batch = Batch { release: Ok(release.clone()).into(), ..self.batch(&release.id) };
        let (result, seen) = self.decide_in(&batch, claim, batch.first_round).await;
        let controls = seen.sessions.into_iter().map(|(role, _)| role).filter(|role| !role.is_guarded());
        Decided {
            holds: matches!(result.judgement.verdict, Verdict::Holds(_)),
            controls: controls.collect(),
            unpublished: result.observation.as_ref().map(|main| main.unpublished.clone()).unwrap_or_default(),
            entry: report::publish(claim, &batch.id, result, &self.again_flags),
        }
    }

    /// A scenario's session as it may be shown, whatever the scenario expects, once its controls bear the session out.
    pub async fn observe_with_controls(&self, scenario: &Scenario, release: &Release) -> Result<Observation> {
        self.decide(&Claim::controls_only(scenario), release).await.observation_if_proved()
    }

    async fn decide_in(&self, batch: &Batch, claim: &Claim, round: usize) -> (PrivateResult, Seen) {
        let (mut seen, mut kept) = (Seen::default(), None);
        let judgement = loop {
            match judge::judge(claim, &batch.id, &self.project.config.known, &seen) {
                Ok(judgement) => break judgement,
                Err(Need::Offers) => {
                    seen.offers = Some(batch.offers.get_or_init(|| vendor::offers(self, &batch.id)).await.clone())
                }
                Err(Need::Sessions(roles)) => {
                    let sessions = join_all(roles.iter().map(|role| self.session(batch, claim, role, round))).await;
                    for (role, (observed, folder)) in roles.into_iter().zip(sessions) {
                        kept = kept.or(folder);
                        seen.sessions.push((role, observed));
                    }
                }
            }
        };
        if let Some(folder) = &kept {
            let recording =
                |(role, _): &(Role, _)| Some((role.key(), seen.observation(role)?.unpublished.recording.clone()?));
            let recordings: serde_json::Value = seen.sessions.iter().filter_map(recording).collect();
            if let Err(error) = stored::write(&folder.join("recordings.json"), recordings.to_string()) {
                self.progress().say(&format!("warning: {error}"));
            }
        }
        (PrivateResult { judgement, observation: seen.observation(&claim.main()).cloned(), kept }, seen)
    }

    /// One session of a claim, and the folder in which it is kept.
    async fn session(
        &self,
        batch: &Batch,
        claim: &Claim,
        role: &Role,
        round: usize,
    ) -> (Result<Arc<Observation>>, Option<PathBuf>) {
        let release = match batch.release.get_or_init(|| self.store.get(&batch.id)).await {
            Ok(release) => release,
            Err(error) => return (Err(error.clone()), None),
        };
        let setup = claim.setup(role, batch.id.agent);
        if *role != claim.main() {
            return (
                self.shared_in_round(release, &setup, if role.is_guarded() { round } else { 0 }, None).await,
                None,
            );
        }
        let route = claim.case().map(|case| format!("-{}", text::word(&case.route))).unwrap_or_default();
        match (self.keep_folder(&batch.id, &format!("{}{route}", *claim.public_name())), claim.case()) {
            // A case's session is also another claim's twin or direct route.
            (Ok(kept), Some(_)) => (self.shared_in_round(release, &setup, round, kept.as_deref()).await, kept),
            (Ok(kept), None) => (self.observe(release, &setup, kept.as_deref()).await.map(Arc::new), kept),
            (Err(error), _) => (Err(error), None),
        }
    }

    /// Shows a result as it arrives: those that need attention, and in a log every scenario's.
    pub fn announce(&self, entry: &Public<Entry>) {
        match entry.status {
            Status::Fail | Status::Error => self.progress().say(&entry.headline()),
            _ if entry.route.is_none() => self.progress().log(&entry.headline()),
            _ => {}
        }
    }
}

/// The same for the same claims, guards and releases, on any machine.
fn digest(jobs: &[Job]) -> u32 {
    let mut digest = Sha256::new();
    for (claim, id) in jobs {
        let of_case = claim.case().map(|case| (text::word(&case.route), &case.guard.id));
        digest.update(serde_json::json!([claim.public_name(), of_case, id.agent, id.version]).to_string());
    }
    u32::from_be_bytes(*digest.finalize().first_chunk().expect("a hash is longer"))
}

/// What of the user's machine a session can read.
fn readable_paths(imports: &Imports) -> Vec<String> {
    let copied = imports.copied.iter().filter_map(|path| Some(imports.project.as_ref()?.join(path)));
    imports.exposed.iter().cloned().chain(copied).map(|path| path.display().to_string()).collect()
}
