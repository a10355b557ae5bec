//! Pins a release, once the gate lets it through.

use std::path::PathBuf;

use super::accept::Acceptance;
use super::gate::{Gate, Gated};
use crate::claim::Claim;
use crate::error::{Exit, Result, unobserved, usage};
use crate::project::{CONFIG_FILE, Project};
use crate::release::{self, Pin, ReleaseId};
use crate::report::Report;
use crate::runner::Runner;
use crate::vendor::{self, Vendored};

pub struct Bump<'a> {
    project: &'a Project,
    runner: &'a Runner,
    id: &'a ReleaseId,
    folder: PathBuf,
}

/// Fails where there is nowhere to keep a pin.
pub fn require_vendor_folder(project: &Project) -> Result<()> {
    match (&project.root, project.vendor_folder()) {
        (None, _) => {
            Err(usage!("`bump` writes into a project, and there is no {CONFIG_FILE} here; run `hookproof init`"))
        }
        (Some(root), None) => Err(usage!(
            "{} names no folder for pins; add `vendor = \"vendor-versions\"`",
            root.join(CONFIG_FILE).display()
        )),
        _ => Ok(()),
    }
}

impl<'a> Bump<'a> {
    pub fn new(project: &'a Project, runner: &'a Runner, id: &'a ReleaseId) -> Result<Self> {
        let folder = vendor::folder(project, id).filter(|_| id.local.is_none());
        let folder = folder.ok_or_else(|| usage!("a local build cannot be pinned; `hookproof gate` can try it"))?;
        Ok(Bump { project, runner, id, folder })
    }

    /// Gives the gate's report. Unless that is a pass, no file has changed.
    pub async fn run(&self, mut claims: Vec<Claim>, accepted: &[String]) -> Result<Report> {
        let Bump { project, runner, id, .. } = *self;
        let acceptance = Acceptance::prepare(runner, id, &mut claims, accepted).await?;
        let Gated { report, fresh } = Gate { project, runner, id, refreshing: true }.run(&claims, Vec::new()).await?;
        match fresh.filter(|_| report.exit() == Exit::AsExpected) {
            Some(files) => self.write(&files, acceptance, &[&release::platform(id.agent)]).await?,
            None => runner.progress().say(&format!("{id} was not pinned, and no file has changed")),
        }
        Ok(report)
    }

    /// Only extracts again and adds the digests that are missing, for a release that has passed the gate before.
    pub async fn refresh(&self) -> Result<()> {
        let Bump { project, runner, id, .. } = *self;
        if !self.folder.is_dir() {
            return Err(usage!("{id} has no vendored files to refresh; `hookproof bump {id}` pins it"));
        }
        let files = super::vendored::fresh(project, runner, &runner.store.get(id).await?).await?;
        self.write(&files, Acceptance::default(), id.agent.distribution.platforms).await
    }

    /// The registry is asked for digests unless the pin has one for each of `platforms`.
    async fn write(&self, files: &Vendored, acceptance: Acceptance, platforms: &[&str]) -> Result<()> {
        let (store, id) = (&self.runner.store, self.id);
        // A digest that is pinned already is never replaced: that is what it guards against.
        let kept = self.project.own_pins()?.into_iter().find(|pin| pin.id() == *id);
        let has = |pin: &Pin, platform: &str| pin.digests.contains_key(platform);
        let pin = match kept {
            Some(kept) if platforms.iter().all(|platform| has(&kept, platform)) => kept,
            Some(kept) => match store.make_pin(id).await {
                Ok(mut pin) => {
                    pin.digests.extend(kept.digests);
                    Pin { tree: if kept.tree.is_empty() { pin.tree } else { kept.tree }, ..pin }
                }
                Err(error) if has(&kept, &release::platform(id.agent)) => {
                    store.progress.say(&format!("warning: no digest was added to the pin: {error}"));
                    kept
                }
                Err(error) => return Err(error),
            },
            None => store.make_pin(id).await?,
        };
        if !has(&pin, &release::platform(id.agent)) {
            return Err(unobserved!("the registry gives no digest of {id} for {}", release::platform(id.agent)));
        }
        acceptance.write(self.runner.progress())?;
        vendor::write_pin(&self.folder, &pin, files)?;
        self.runner.progress().say(&format!("pinned {id} in {}", self.folder.display()));
        Ok(())
    }
}
