//! Runs a project's scenarios as Rust tests.

use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Completion, Trial};

use crate::cli::Sessions;
use crate::error::{Context, Result};
use crate::judge::Status;
use crate::progress::Progress;
use crate::project::Project;
use crate::report::terminal;
use crate::sandbox::Isolation;
use crate::suite;

/// The `main` of a `harness = false` test: each scenario of the nearest `hookproof.toml`, on each
/// pin, is one test. A release that cannot be installed fails its tests.
pub fn test_scenarios() -> ExitCode {
    crate::role::play().unwrap_or_else(|| match trials() {
        Ok(trials) => libtest_mimic::run(&Arguments::from_args(), trials).exit_code(),
        Err(error) => {
            eprintln!("error: {}", crate::text::inert(&error.to_string()));
            error.exit().into()
        }
    })
}

fn trials() -> Result<Vec<Trial>> {
    let project = Project::discover()?;
    let runner = Arc::new(Sessions::default().runner(&project, Isolation::Sandbox, Progress::Silent)?);
    let runtime = Arc::new(tokio::runtime::Runtime::new().or_unobserved("cannot start")?);
    let scenarios = project.scenarios()?;
    let trial = |(scenario, id): suite::Job| {
        let (scenario, id, runner, runtime) = (scenario.clone(), id.clone(), runner.clone(), runtime.clone());
        let skipped = suite::skip(&scenario, &id).is_some();
        let test = Trial::ignorable_test(format!("{}::{id}", scenario.name), move || {
            let entry = runtime.block_on(async { runner.entry(&scenario, &id, &runner.store.get(&id).await).await });
            match entry.status {
                Status::Pass => Ok(Completion::Completed),
                Status::Skip => Ok(Completion::Ignored { reason: entry.reason }),
                _ => Err(anstream::adapter::strip_str(&terminal::entry(&entry)).to_string().into()),
            }
        });
        test.with_ignored_flag(skipped)
    };
    Ok(suite::jobs(&scenarios, &runner.store.pinned).into_iter().map(trial).collect())
}
