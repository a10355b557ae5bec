//! All the files of a release: what is extracted from it, and what exploring it adds.

use crate::error::Result;
use crate::explore;
use crate::project::Project;
use crate::release::Release;
use crate::runner::Runner;
use crate::vendor::{self, Vendored};

/// A release's files, extracted now.
pub async fn fresh(project: &Project, runner: &Runner, release: &Release) -> Result<Vendored> {
    completed(project, runner, release, vendor::surface(runner, release).await?).await
}

/// A pin's files as they are kept. Only what they lack is extracted.
pub async fn known(project: &Project, runner: &Runner, release: &Release) -> Result<Vendored> {
    match Vendored::of(project, &release.id)?.filter(|kept| !kept.events().is_empty()) {
        Some(kept) => completed(project, runner, release, vendor::with_deferred(runner, release, kept).await?).await,
        None => fresh(project, runner, release).await,
    }
}

/// With runtime schemas or without, as the project wants.
async fn completed(project: &Project, runner: &Runner, release: &Release, mut files: Vendored) -> Result<Vendored> {
    if !project.config.runtime_schemas {
        return Ok(files.without_runtime());
    }
    if !files.has_runtime() {
        files.0.extend(vendor::runtime_files(explore::runtime_schemas(runner, release).await?));
    }
    Ok(files)
}
