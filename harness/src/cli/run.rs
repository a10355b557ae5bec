//! `hookproof run`

use serde_json::json;

use super::options::{Repeating, Sandboxing, Selection, Sessions};
use super::output::{self, Reporting};
use crate::error::{Exit, Result};
use crate::format;
use crate::judge::Warning;
use crate::progress::Progress;
use crate::project::Project;
use crate::release::{Chosen, Reach};
use crate::report::Shard;
use crate::runner::Runner;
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
        return list(&runner, &jobs, args.shard, untried, &args.reporting);
    }
    args.reporting.emit(&runner.run(&jobs, args.shard, untried).await?)
}

pub fn list(
    runner: &Runner,
    jobs: &[Job],
    shard: Option<Shard>,
    untried: Vec<Warning>,
    reporting: &Reporting,
) -> Result<Exit> {
    let output = reporting.plain("--list")?;
    for warning in suite::warnings(runner, jobs, untried) {
        output::complain(&format!("warning: {}", *warning));
    }
    let (mut listed, mut lines) = (Vec::new(), String::new());
    for (claim, id) in shard.map_or(jobs, |shard| shard.of(jobs)) {
        let name = claim.public_name();
        let mut job = json!({"scenario": *name, "agent": id.agent, "version": id.version});
        lines += &format!("{}  {} {}", text::line(&name, 200), id.agent, id.version);
        claim.written().into_iter().for_each(|scenario| job["about"] = scenario.about.as_str().into());
        if let Some(case) = claim.case() {
            job["route"] = json!(case.route);
            lines += &format!("  {}", text::word(&case.route));
        }
        if let Some(search) = claim.way().and_then(|way| way.search.as_ref()) {
            job["spellings"] = search.spellings.len().into();
            lines += &format!(", and a search of up to {} spellings", search.spellings.len());
        }
        lines += "\n";
        listed.push(job);
    }
    output.print(&json!({"format": format::OUTPUT, "scenarios": listed}), || lines).map(|()| Exit::AsExpected)
}
