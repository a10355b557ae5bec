//! Runs sessions as cores come free, and runs equal ones once. Every command's sessions pass through here.

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use tokio::sync::{OnceCell, Semaphore};

use crate::check::exposure::{mark_unexposed, unexposed_path};
use crate::error::{Context, Result, unobserved};
use crate::observation::Observation;
use crate::progress::Progress;
use crate::project::Project;
use crate::release::{Release, ReleaseId, Store};
use crate::report::prose;
use crate::sandbox::{Plan, Sandbox};
use crate::scenario::Setup;
use crate::session::{self, Conditions};

type SharedSession = Arc<OnceCell<Result<Arc<Observation>>>>;

pub struct Runner {
    pub project: Project,
    pub store: Store,
    pub conditions: Conditions,
    /// How many times each claim runs.
    pub repeat: usize,
    /// The flags that a command needs to get a result of this run again.
    pub again_flags: String,
    jobs: usize,
    cores: Semaphore,
    /// A second pool of the same size, for sessions that only wait.
    waiting: Semaphore,
    /// By release, round and setup.
    shared: Mutex<HashMap<(ReleaseId, usize, String), SharedSession>>,
}

impl Runner {
    pub fn new(project: Project, store: Store, conditions: Conditions, jobs: usize) -> Self {
        let (cores, waiting) = (Semaphore::new(jobs), Semaphore::new(jobs));
        Runner {
            project,
            store,
            conditions,
            repeat: 1,
            again_flags: String::new(),
            jobs,
            cores,
            waiting,
            shared: Mutex::default(),
        }
    }

    pub fn progress(&self) -> &Progress {
        &self.store.progress
    }

    /// How many claims to have under way, so that no core idles while some wait for a control.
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
        let observed = session::run(release, setup, &self.conditions, keep).await;
        let mut observation = observed.map_err(|error| match unexposed_path(&error.to_string(), &setup.imports) {
            Some(path) => unobserved!("{}", prose::unexposed(&path)),
            None => error,
        })?;
        mark_unexposed(&mut observation, &setup.imports);
        Ok(observation)
    }

    /// A session that is run once for all who need the same.
    pub async fn shared(&self, release: &Release, setup: &Setup) -> Result<Arc<Observation>> {
        self.shared_in_round(release, setup, 0, None).await
    }

    /// The same, among those who name the same round. One that has already run is run again to be kept.
    pub async fn shared_in_round(
        &self,
        release: &Release,
        setup: &Setup,
        round: usize,
        mut keep: Option<&Path>,
    ) -> Result<Arc<Observation>> {
        let key = (release.id.clone(), round, serde_json::to_string(setup).or_usage("a path is not Unicode")?);
        let shared = self.shared.lock().unwrap().entry(key).or_default().clone();
        let observed =
            shared.get_or_init(|| async { self.observe(release, setup, keep.take()).await.map(Arc::new) }).await;
        if keep.is_some() { self.observe(release, setup, keep).await.map(Arc::new) } else { observed.clone() }
    }

    pub fn forget_sessions(&self, id: &ReleaseId) {
        self.shared.lock().unwrap().retain(|(of, ..), _| of != id);
    }

    /// A new folder for a session, under `--keep`. Nothing in it is masked, so only its owner may read it.
    pub fn keep_folder(&self, id: &ReleaseId, name: &str) -> Result<Option<PathBuf>> {
        if !self.conditions.keep {
            return Ok(None);
        }
        let parent = self.store.cache.kept();
        let name: String = name.chars().take(80).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
        let prefix = format!("{}-{}-{name}-", id.agent, id.version);
        let mut builder = tempfile::Builder::new();
        builder.prefix(&prefix).permissions(std::fs::Permissions::from_mode(0o700));
        let folder = std::fs::create_dir_all(&parent).and_then(|()| builder.tempdir_in(&parent));
        Ok(Some(folder.or_unobserved(format!("cannot make a folder in {}", parent.display()))?.keep()))
    }
}
