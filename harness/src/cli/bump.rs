//! `hookproof bump`

use crate::error::{Exit, Result};
use crate::project::Project;
use crate::release::{Reach, ReleaseName};

#[derive(clap::Args)]
pub struct Args {
    release: ReleaseName,
}

pub async fn run(args: Args) -> Result<Exit> {
    let project = Project::discover()?;
    let runner = super::Sessions::default().sandboxed(&project)?;
    let id = runner.store.resolve_one(&args.release, Reach::Everything).await?;
    let files = crate::vendor::fresh(&project, &runner, &runner.store.get(&id).await?).await?;
    for (path, text) in &files.0 {
        crate::stored::write(&crate::vendor::folder(&project, &id).unwrap().join(path), text)?;
    }
    Ok(Exit::AsExpected)
}
