//! `hookproof fix`

use std::path::PathBuf;

use super::options::Sessions;
use super::output::Plain;
use crate::check::Request;
use crate::error::{Exit, Result};
use crate::fix::Proposal;
use crate::project::{GuardConfig, Project, Wanted};
use crate::release::{Chosen, Reach};

/// Protect the project's goals with a hook, rules and the agents' sandboxes, and prove the change first
#[derive(clap::Args)]
#[command(after_help = "\
It takes its goals and agents as `check` does. Only --write touches a file.

Examples:
  hookproof fix --write
  hookproof fix --protects secret:.env --protects history --agent claude")]
pub struct Args {
    /// A goal to protect. Can be repeated [default: those of hookproof.toml, or those that fit the project]
    #[arg(long, value_name = "GOAL")]
    protects: Vec<String>,
    /// The releases to protect it on [default: the project's pins, or the newest built-in ones]
    #[arg(long, value_name = "RELEASE")]
    agent: Vec<Chosen>,
    /// The project [default: the folder of hookproof.toml, or this one]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// Make the change, once it is proved
    #[arg(long)]
    write: bool,
    #[command(flatten)]
    sessions: Sessions,
    #[command(flatten)]
    output: Plain,
}

pub async fn run(args: Args) -> Result<Exit> {
    let project = Project::at(args.project.as_deref())?;
    let guard = GuardConfig { project: args.project, ..GuardConfig::default() };
    let asked = Request::new(&project, guard, Wanted::all([].into_iter(), &args.protects)?, false)?;
    let runner = args.sessions.sandboxed(&project)?;
    let releases = match args.agent.is_empty() {
        true => asked.default_releases(&project)?,
        false => runner.store.resolve_all(&args.agent, Reach::Everything).await?,
    };
    let proposal = Proposal::new(&project, &asked, &releases, &runner).await?;
    let mut proof = proposal.prove(&runner).await?;
    let is_to_be_written = args.write && proof.objections().next().is_none();
    let written = if is_to_be_written { proposal.changes.write() } else { Ok(()) };
    proof.written = is_to_be_written && written.is_ok();
    args.output.print(&proof, || proof.summary())?;
    written.map(|()| proof.after.exit())
}
