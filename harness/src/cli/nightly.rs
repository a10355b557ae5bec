//! `hookproof nightly`

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::options::{Selection, Sessions};
use super::output::Plain;
use crate::error::{Context, Exit, Result, usage};
use crate::project::Project;
use crate::release::{Chosen, ReleaseName, Versions};
use crate::report::junit;
use crate::stored;
use crate::suite::Job;
use crate::track::nightly::Nightly;

/// Gate the newest release of each agent, bisect what changed since the pins, and write a summary
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hookproof nightly --out reports
  hookproof nightly pre-tool-use --agent codex@0.160.0")]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Follow only this agent; with a version, only up to that release [default: every pinned agent]
    #[arg(long, value_name = "AGENT")]
    agent: Vec<Chosen>,
    /// The folder for summary.md, nightly.json and junit.xml
    #[arg(long, value_name = "DIR", default_value = "hookproof-nightly")]
    out: PathBuf,
    #[command(flatten)]
    sessions: Sessions,
    #[command(flatten)]
    output: Plain,
}

pub async fn run(args: Args) -> Result<Exit> {
    let project = Project::discover()?;
    let claims = args.selection.gated(&project)?;
    let mut runner = args.sessions.sandboxed(&project)?;
    runner.again_flags += &args.selection.again_flags();
    let limit = |name: &ReleaseName| match &name.versions {
        Versions::NewestPin | Versions::Latest => Ok((name.agent, None)),
        Versions::Exact(version) => Ok((name.agent, Some(version.clone()))),
        _ => Err(usage!("`nightly` starts at the newest pin; write `{0}`, or `{0}@VERSION` to stop there", name.agent)),
    };
    let mut agents: BTreeMap<_, _> = runner.store.spell_out(&args.agent).iter().map(limit).collect::<Result<_>>()?;
    if agents.is_empty() {
        agents.extend(runner.store.pinned.iter().map(|pin| (pin.agent, None)));
    }
    std::fs::create_dir_all(&args.out).or_usage(format!("cannot make {}", args.out.display()))?;

    let untried = &|jobs: &[Job]| args.selection.untried(jobs);
    let night =
        Nightly { project: &project, runner: &runner, claims: &claims, untried }.run(&Vec::from_iter(agents)).await?;
    stored::write(&args.out.join("summary.md"), night.summary())?;
    stored::write(&args.out.join("nightly.json"), stored::pretty(&night))?;
    stored::write(&args.out.join("junit.xml"), junit::render(&night.report))?;
    args.output.print(&night, || night.summary())?;
    Ok(night.exit())
}
