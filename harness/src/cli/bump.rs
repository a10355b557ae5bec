//! `hookproof bump`

use super::options::{Selection, Sessions};
use super::output::Reporting;
use crate::error::{Exit, Result};
use crate::project::Project;
use crate::release::{Reach, ReleaseName};
use crate::report::Report;
use crate::track::bump::{self, Bump};

/// Run the gate on a release, and only then pin it and vendor its schemas
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hookproof bump codex@latest
  hookproof bump claude@2.1.358 --accept pre-tool-use/deny
  hookproof bump codex@0.150.1 --refresh")]
pub struct Args {
    /// The release to pin
    release: ReleaseName,
    /// Record what this scenario now does, as a new range of releases in its file. Can be repeated
    #[arg(long, value_name = "SCENARIO")]
    accept: Vec<String>,
    /// Only extract the files of a release that is pinned already, without the gate
    #[arg(long, conflicts_with_all = ["accept", "output"])]
    refresh: bool,
    #[command(flatten)]
    sessions: Sessions,
    #[command(flatten)]
    reporting: Reporting,
}

pub async fn run(args: Args) -> Result<Exit> {
    let project = Project::discover()?;
    bump::require_vendor_folder(&project)?;
    let runner = args.sessions.sandboxed(&project)?;
    let id = runner.store.resolve_one(&args.release, Reach::Everything).await?;
    let bump = Bump::new(&project, &runner, &id)?;
    if !args.refresh {
        return args.reporting.emit(&bump.run(Selection::default().tracked(&project)?, &args.accept).await?);
    }
    let output = args.reporting.plain("--refresh")?;
    bump.refresh().await?;
    output.print(&Report::new(Vec::new()), String::new)?;
    Ok(Exit::AsExpected)
}
