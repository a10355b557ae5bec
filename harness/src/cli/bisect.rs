//! `hookproof bisect`

use super::options::{Selection, Sessions};
use super::output::Plain;
use super::probe::Probe;
use crate::error::{Exit, Result, usage};
use crate::project::Project;
use crate::release::{Reach, ReleaseName, Versions};
use crate::suite;
use crate::track::{Aspect, bisect};

/// Find the releases at which a scenario or a probe changes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  hookproof bisect codex@0.129.0..0.177.3 pre-tool-use/deny tools/
  hookproof bisect claude@2.1.250..2.1.358 --exit 2 --stderr 'No.' --on model_saw")]
pub struct Args {
    /// The releases to search, as AGENT@FIRST..LAST
    range: ReleaseName,
    #[command(flatten)]
    selection: Selection,
    /// Watch only this [default: all behaviour]
    #[arg(long, value_enum, value_name = "WHAT")]
    on: Option<Aspect>,
    /// How many releases to try between two ends that agree
    #[arg(long, value_name = "N", default_value_t = 8)]
    samples: usize,
    #[command(flatten)]
    probe: Probe,
    #[command(flatten)]
    sessions: Sessions,
    #[command(flatten)]
    output: Plain,
}

pub async fn run(args: Args) -> Result<Exit> {
    let (project, agent) = (Project::discover()?, args.range.agent);
    if !matches!(args.range.versions, Versions::Range(..)) {
        return Err(usage!("`bisect` takes a range of releases; write `{agent}@FIRST..LAST`"));
    }
    let selects = !args.selection.filters.is_empty() || !args.selection.scenarios.is_empty();
    let scenarios = match (selects, args.probe != Probe::default()) {
        (true, false) => args.selection.tracked(&project)?,
        (false, true) => vec![args.probe.scenario(agent, args.selection.interface)?.into()],
        (true, true) => return Err(usage!("give either scenarios or a probe's flags, not both")),
        (false, false) => return Err(usage!("say what to watch: a filter of scenarios, or a probe's flags")),
    };
    let runner = args.sessions.sandboxed(&project)?;
    let ids = runner.store.resolve(&args.range, Reach::Probing).await?;
    if let [only] = &ids[..] {
        return Err(usage!("the range holds only {only}, and a change takes two releases"));
    }
    let scenarios: Vec<_> = suite::jobs(&scenarios, &ids[..1]).into_iter().map(|(scenario, _)| scenario).collect();
    let found = bisect::bisect(&runner, &ids, &scenarios, args.on, args.samples).await?;
    args.output.print(&found, || found.text())?;
    Ok(found.exit())
}
