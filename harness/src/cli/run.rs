//! `hookproof run`

use serde_json::json;

use super::options::{Sandboxing, Selection, Sessions};
use super::output::{Plain, Reporting};
use crate::error::{Exit, Result};
use crate::format;
use crate::progress::Progress;
use crate::project::Project;
use crate::release::{Reach, ReleaseName};
use crate::report::Shard;
use crate::suite::{self, Job};
use crate::text;

/// Run scenarios on the real CLIs, and compare what happens with what they expect
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hookproof run
  hookproof run pre-tool-use/ask --agent codex@latest --keep
  hookproof run --scenarios my-scenarios --agent claude --format json")]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// The releases to run on [default: every pin]
    #[arg(long, value_name = "RELEASE")]
    agent: Vec<ReleaseName>,
    /// Run only part I of N, counted from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// List what would run, and install nothing
    #[arg(long, conflicts_with = "output")]
    list: bool,
    #[command(flatten)]
    sessions: Sessions,
    #[command(flatten)]
    sandboxing: Sandboxing,
    #[command(flatten)]
    reporting: Reporting,
}

pub async fn run(args: Args) -> Result<Exit> {
    let project = Project::discover()?;
    let scenarios = args.selection.scenarios(&project)?;
    let mut runner = args.sessions.runner(&project, args.sandboxing.isolation(), Progress::on_stderr())?;
    runner.repeat_flags += &args.selection.repeat_flags();
    let releases = runner.store.resolve_all(&args.agent, Reach::Everything).await?;
    let jobs = suite::jobs(&scenarios, &releases);
    let jobs = args.shard.map_or(&jobs[..], |shard| shard.of(&jobs));
    if args.list {
        list(jobs, &args.reporting.plain("--list")?)?;
        return Ok(Exit::AsExpected);
    }
    let mut report = runner.run(jobs).await?;
    report.shard = args.shard;
    args.reporting.emit(&report)
}

fn list(jobs: &[Job], output: &Plain) -> Result<()> {
    let job = |(scenario, id): &Job| json!({"scenario": scenario.name, "about": scenario.about, "agent": id.agent, "version": id.version});
    let line = |(scenario, id): &Job| format!("{}  {} {}\n", text::line(&scenario.name, 200), id.agent, id.version);
    let document = json!({"format": format::OUTPUT, "scenarios": jobs.iter().map(job).collect::<Vec<_>>()});
    output.print(&document, || jobs.iter().map(line).collect())
}
