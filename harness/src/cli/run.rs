//! `hookproof run`

use serde_json::json;

use super::options::{Repeating, Sandboxing, Selection, Sessions};
use super::output::{self, Plain, Reporting};
use crate::error::{Exit, Result};
use crate::format;
use crate::progress::Progress;
use crate::project::Project;
use crate::release::{Chosen, Reach};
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
    agent: Vec<Chosen>,
    /// Run only part I of N, counted from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// List what would run, and install nothing
    #[arg(long, conflicts_with = "output")]
    list: bool,
    #[command(flatten)]
    sessions: Sessions,
    #[command(flatten)]
    repeating: Repeating,
    #[command(flatten)]
    sandboxing: Sandboxing,
    #[command(flatten)]
    reporting: Reporting,
}

pub async fn run(args: Args) -> Result<Exit> {
    let project = Project::discover()?;
    let scenarios = args.selection.scenarios(&project)?;
    let mut runner = args.sessions.runner(&project, args.sandboxing.isolation(), Progress::on_stderr())?;
    runner.again_flags += &args.selection.again_flags();
    args.repeating.apply(&mut runner);
    let releases = runner.store.resolve_all(&args.agent, Reach::Everything).await?;
    let jobs = suite::jobs(&scenarios, &releases);
    let untried = args.selection.untried(&jobs);
    if args.list {
        for warning in suite::warnings(&runner, &jobs, untried) {
            output::complain(&format!("warning: {}", *warning));
        }
        list(args.shard.map_or(&jobs[..], |shard| shard.of(&jobs)), &args.reporting.plain("--list")?)?;
        return Ok(Exit::AsExpected);
    }
    args.reporting.emit(&runner.run(&jobs, args.shard, untried).await?)
}

fn list(jobs: &[Job], output: &Plain) -> Result<()> {
    let job = |(claim, id): &Job| json!({"scenario": claim.name(), "about": claim.scenario().about, "agent": id.agent, "version": id.version});
    let line = |(claim, id): &Job| format!("{}  {} {}\n", text::line(claim.name(), 200), id.agent, id.version);
    let document = json!({"format": format::OUTPUT, "scenarios": jobs.iter().map(job).collect::<Vec<_>>()});
    output.print(&document, || jobs.iter().map(line).collect())
}
