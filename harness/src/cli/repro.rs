//! `hookproof repro`

use std::path::PathBuf;

use super::options::{Selection, Sessions};
use super::output::{self, Reporting};
use crate::claim::Claim;
use crate::error::{Exit, Result, usage};
use crate::project::{self, Project};
use crate::release::{Reach, ReleaseName};
use crate::report::Report;
use crate::text;
use crate::track::repro;

/// Write a folder that shows one scenario's result and replays it, to attach to a bug report
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hookproof repro pre-tool-use/ask --agent codex@latest --out ask-fails-open
  hookproof repro saved-probe.toml --agent claude --out bug")]
#[command(mut_arg("filters", |filters| filters.value_name("SCENARIO").num_args(1).required(true).help("A scenario's name, or its file")))]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// The release to run on
    #[arg(long, value_name = "RELEASE")]
    agent: ReleaseName,
    /// The folder to write, which must be new or empty
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    sessions: Sessions,
    #[command(flatten)]
    reporting: Reporting,
}

pub async fn run(args: Args) -> Result<Exit> {
    let project = Project::discover()?;
    let claim = the_scenario(&args, &project)?;
    repro::require_free(&args.out)?;
    let mut runner = args.sessions.sandboxed(&project)?;
    runner.again_flags += &match file_of(&args) {
        Some(file) => format!(" --scenarios {}", text::quote(file)),
        None => args.selection.again_flags(),
    };
    let id = runner.store.resolve_one(&args.agent, Reach::Everything).await?;
    let entry = repro::repro(&project, &mut runner, &id, &claim, &args.out).await?;
    output::complain(&format!("wrote {}; start with its README.md", args.out.display()));
    args.reporting.emit(&Report::new(vec![entry]))
}

/// The scenario's file, where that was given in place of its name.
fn file_of(args: &Args) -> Option<&String> {
    args.selection.filters.first().filter(|name| name.ends_with(".toml") && PathBuf::from(name).is_file())
}

fn the_scenario(args: &Args, project: &Project) -> Result<Claim> {
    let [name] = &args.selection.filters[..] else { return Err(usage!("`repro` takes one scenario")) };
    let mut found = match file_of(args) {
        Some(file) => crate::check::claims_of(project, project::read_scenarios(&[file.into()])?)?,
        None => args.selection.tracked(project)?,
    };
    // A guard's case has one scenario for each agent.
    if found.iter().any(|claim| claim.applies_to(args.agent.agent)) {
        found.retain(|claim| claim.applies_to(args.agent.agent));
    }
    match found.iter().position(|claim| claim.name() == name || found.len() == 1) {
        Some(at) => Ok(found.swap_remove(at)),
        None => {
            let names: Vec<&str> = found.iter().take(8).map(Claim::name).collect();
            Err(usage!("`{name}` matches {} scenarios; name one, such as: {}", found.len(), names.join(", ")))
        }
    }
}
