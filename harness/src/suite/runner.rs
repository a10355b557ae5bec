//! The one runner: every command's sessions pass through here.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tokio::sync::{OnceCell, Semaphore};

use crate::error::{Context, Result};
use crate::judge::{self, Judgement, Status};
use crate::observation::Observation;
use crate::progress::Progress;
use crate::project::Known;
use crate::release::{Release, ReleaseId, Store};
use crate::sandbox::{Plan, Sandbox};
use crate::scenario::{Expect, Scenario, Setup};
use crate::session::{self, Conditions};

type SharedControl = Arc<OnceCell<Result<Arc<Observation>>>>;

pub struct Runner {
    pub store: Store,
    pub conditions: Conditions,
    /// Whether scenarios' sessions are kept.
    pub keep: bool,
    /// The flags that a command needs to repeat a result of this run.
    pub repeat_flags: String,
    /// The gaps and differences that the project has accepted.
    pub known: Vec<Known>,
    jobs: usize,
    cores: Semaphore,
    /// As many again, for sessions that only wait.
    waiting: Semaphore,
    controls: Mutex<HashMap<(ReleaseId, String), SharedControl>>,
}

/// A scenario's session and its controls, judged.
pub struct Trial {
    pub judgement: Judgement,
    pub observation: Option<Observation>,
    pub kept: Option<PathBuf>,
}

impl Trial {
    pub fn unobserved(judgement: Judgement) -> Self {
        Trial { judgement, observation: None, kept: None }
    }
}

impl Runner {
    pub fn new(store: Store, conditions: Conditions, jobs: usize) -> Self {
        let (cores, waiting) = (Semaphore::new(jobs), Semaphore::new(jobs));
        Runner {
            store,
            conditions,
            keep: false,
            known: Vec::new(),
            repeat_flags: String::new(),
            jobs,
            cores,
            waiting,
            controls: Mutex::default(),
        }
    }

    pub fn progress(&self) -> &Progress {
        &self.store.progress
    }

    /// How many trials to have under way, so that no core idles while some wait for a control.
    pub fn breadth(&self) -> usize {
        if self.jobs == 1 { 1 } else { 8 * self.jobs }
    }

    /// Fails once, with the cause and the fix, where every session would.
    pub async fn require_sandbox(&self) -> Result<()> {
        Sandbox::start(Plan::new(self.conditions.isolation, &self.conditions.scratch)).await.map(drop)
    }

    /// One session, when a core is free. `keep` names a new folder for its files and transcript.
    pub async fn observe(&self, release: &Release, setup: &Setup, keep: Option<&Path>) -> Result<Observation> {
        let _turn = if setup.mostly_waits() { self.waiting.acquire().await } else { self.cores.acquire().await };
        session::run(release, setup, &self.conditions, keep).await
    }

    /// A session that is run once for all who need the same.
    pub async fn control(&self, release: &Release, setup: &Setup) -> Result<Arc<Observation>> {
        let key = (release.id.clone(), serde_json::to_string(setup).or_usage("a path is not Unicode")?);
        let shared = self.controls.lock().unwrap().entry(key).or_default().clone();
        shared.get_or_init(|| async { self.observe(release, setup, None).await.map(Arc::new) }).await.clone()
    }

    pub fn forget_controls(&self, id: &ReleaseId) {
        self.controls.lock().unwrap().retain(|(of, _), _| of != id);
    }

    /// A new folder for a session, under `--keep`.
    pub fn keep_folder(&self, id: &ReleaseId, name: &str) -> Result<Option<PathBuf>> {
        if !self.keep {
            return Ok(None);
        }
        let parent = self.store.cache.kept();
        let name: String = name.chars().take(80).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
        let prefix = format!("{}-{}-{name}-", id.agent, id.version);
        let folder = std::fs::create_dir_all(&parent)
            .and_then(|()| tempfile::Builder::new().prefix(&prefix).tempdir_in(&parent));
        Ok(Some(folder.or_unobserved(format!("cannot make a folder in {}", parent.display()))?.keep()))
    }

    /// Runs a scenario and the controls that it needs. Without an expectation, it passes once observed.
    pub async fn trial(&self, release: &Release, scenario: &Scenario, expect: Option<&Expect>) -> Trial {
        match self.keep_folder(&release.id, &scenario.name) {
            Ok(kept) => self.trial_kept_in(release, scenario, expect, kept).await,
            Err(error) => Trial::unobserved(Judgement::new(Status::Error, error)),
        }
    }

    pub async fn trial_kept_in(
        &self,
        release: &Release,
        scenario: &Scenario,
        expect: Option<&Expect>,
        kept: Option<PathBuf>,
    ) -> Trial {
        match self.observe(release, &scenario.setup, kept.as_deref()).await {
            Ok(observation) => Trial {
                judgement: self.judge(release, scenario, expect, &observation).await,
                observation: Some(observation),
                kept,
            },
            Err(error) => Trial { judgement: Judgement::new(Status::Error, error), observation: None, kept },
        }
    }

    /// Judges an observation, and runs the controls that this takes.
    pub async fn judge(
        &self,
        release: &Release,
        scenario: &Scenario,
        expect: Option<&Expect>,
        observation: &Observation,
    ) -> Judgement {
        if let Some(objection) = expect.and_then(|expect| judge::objection(scenario, expect, observation)) {
            return objection;
        }
        let controls = judge::controls(scenario, expect, observation);
        let observed =
            futures_util::future::join_all(controls.iter().map(|control| self.control(release, &control.setup))).await;
        judge::confirmation(
            controls.iter().zip(observed.iter().map(|observed| observed.as_deref().map_err(Clone::clone))),
        )
    }
}
