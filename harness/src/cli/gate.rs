//! `hookproof gate`

use super::options::{Selection, Sessions};
use super::output::Reporting;
use crate::error::{Exit, Result};
use crate::project::Project;
use crate::release::{Reach, ReleaseName};
use crate::track::gate::Gate;

/// Tell whether a release may be pinned, and write nothing
///
/// It refuses (exit 1) when a scenario fails there, when an answer of the translator does not fit the
/// release's schemas, or when a pin's vendored files differ from a fresh extraction. It exits 3 when a
/// scenario cannot be observed there, or skips though it runs on the pin before it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hookproof gate codex@latest
  hookproof gate codex=target/release/codex --output gate.xml")]
pub struct Args {
    /// The release to try
    release: ReleaseName,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    sessions: Sessions,
    #[command(flatten)]
    reporting: Reporting,
}

pub async fn run(args: Args) -> Result<Exit> {
    let project = Project::discover()?;
    let claims = args.selection.gated(&project)?;
    let mut runner = args.sessions.sandboxed(&project)?;
    runner.again_flags += &args.selection.again_flags();
    let id = runner.store.resolve_one(&args.release, Reach::Everything).await?;
    let untried = args.selection.untried(&crate::suite::jobs(&claims, std::slice::from_ref(&id)));
    let gated = Gate { project: &project, runner: &runner, id: &id, refreshing: false }.run(&claims, untried).await?;
    args.reporting.emit(&gated.report)
}
