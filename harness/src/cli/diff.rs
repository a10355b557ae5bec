//! `hookproof diff`

use super::options::{Selection, Sessions};
use super::output::Plain;
use crate::error::{Exit, Result, usage};
use crate::project::Project;
use crate::release::{Reach, ReleaseName};
use crate::track::diff;

/// Show what changed between two releases: in behaviour, schemas, events and tools
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hookproof diff codex@0.150.1 codex@latest
  hookproof diff claude claude@latest pre-tool-use --no-runtime --format json")]
pub struct Args {
    /// The release to start from
    before: ReleaseName,
    /// The release to compare with it
    after: ReleaseName,
    #[command(flatten)]
    selection: Selection,
    /// Leave out the runtime schemas, which take about a minute for a release that is not pinned
    #[arg(long)]
    no_runtime: bool,
    #[command(flatten)]
    sessions: Sessions,
    #[command(flatten)]
    output: Plain,
}

pub async fn run(args: Args) -> Result<Exit> {
    let (ours, theirs) = (args.before.agent, args.after.agent);
    if ours != theirs {
        return Err(usage!("`diff` compares two releases of one agent, not {ours} with {theirs}"));
    }
    let mut project = Project::discover()?;
    project.config.runtime_schemas &= !args.no_runtime;
    let chosen: Vec<_> = args.selection.tracked(&project)?.iter().map(|claim| claim.scenario().into_owned()).collect();
    let all = [project.scenarios()?, chosen.clone()].concat();
    let runner = args.sessions.sandboxed(&project)?;
    let before = runner.store.resolve_one(&args.before, Reach::Everything).await?;
    let after = runner.store.resolve_one(&args.after, Reach::Everything).await?;
    runner.require_sandbox().await?;
    let (before, after) = (runner.store.get(&before).await?, runner.store.get(&after).await?);
    let diff = diff::diff(&project, &runner, [&before, &after], &chosen, &all).await?;
    args.output.print(&diff, || diff.text())?;
    Ok(diff.exit())
}
