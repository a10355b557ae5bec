//! `hookproof report`

use std::path::PathBuf;

use super::output::{self, Reporting};
use crate::error::{Exit, Result};
use crate::report::merge;

/// Merge saved JSON reports, from other days, releases or shards, and render them
#[derive(clap::Args)]
#[command(after_help = "Where several reports hold the same scenario on the same release, the newest wins.
The exit code is that of the merged results; a missing shard makes it 3, unless something failed.

Examples:
  hookproof report shard-*.json --output all.json --output junit.xml
  hookproof report history.json tonight.json --format html > matrix.html")]
pub struct Args {
    /// Reports that `--format json` or `--output FILE.json` wrote
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    reporting: Reporting,
}

pub async fn run(args: Args) -> Result<Exit> {
    let report = merge::merge(args.files.iter().map(|path| merge::read(path)).collect::<Result<_>>()?);
    if let Some(missing) = report.incompleteness().filter(|_| args.reporting.format != output::ReportFormat::Text) {
        output::complain(&missing);
    }
    args.reporting.emit(&report)
}
