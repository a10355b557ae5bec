//! The flags that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use crate::error::{Result, usage};
use crate::progress::Progress;
use crate::project::{self, Project};
use crate::release::{Cache, Store};
use crate::sandbox::{Isolation, scratch};
use crate::scenario::{Scenario, Wants};
use crate::session::Conditions;
use crate::suite::{self, Runner};
use crate::{limits, text};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Sessions")]
pub struct Sessions {
    /// How many sessions to run at once [default: three for every two cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Give up on a session after this long [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: Option<u64>,
    /// Keep each session's folder and transcript, in the cache
    #[arg(long)]
    keep: bool,
}

impl Sessions {
    pub fn runner(&self, project: &Project, isolation: Isolation, progress: Progress) -> Result<Runner> {
        let cache = Cache::from_environment()?;
        scratch::sweep(&cache.scratch());
        let (pinned, digests) = project.pins()?;
        let conditions = Conditions {
            isolation,
            scratch: cache.scratch(),
            deadline: self.timeout.map_or(limits::SESSION_TIME, Duration::from_secs),
        };
        // A session leaves its core idle for a quarter of its time.
        let usual = std::thread::available_parallelism().map_or(1, |cores| cores.get() * 3 / 2);
        let jobs = self.jobs.map_or(usual, NonZeroUsize::get).min(1024);
        let mut runner = Runner::new(Store { cache, pinned, digests, isolation, progress }, conditions, jobs);
        runner.keep = self.keep;
        runner.known = project.config.known.clone();
        if isolation == Isolation::None {
            runner.repeat_flags += " --no-sandbox";
        }
        Ok(runner)
    }

    /// The runner of every command that has no `--no-sandbox`.
    pub fn sandboxed(&self, project: &Project) -> Result<Runner> {
        self.runner(project, Isolation::Sandbox, Progress::on_stderr())
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Sessions")]
pub struct Sandboxing {
    /// Do without the sandbox: the sessions' commands then run for real on this machine
    #[arg(long)]
    no_sandbox: bool,
}

impl Sandboxing {
    pub fn isolation(&self) -> Isolation {
        if !self.no_sandbox {
            return Isolation::Sandbox;
        }
        super::output::complain(
            "warning: no sandbox. Agents get a cleared environment and a fresh home, but their commands run for real on this machine.",
        );
        Isolation::None
    }
}

#[derive(clap::Args, Default)]
pub struct Selection {
    /// Only the scenarios whose name holds one of these
    #[arg(value_name = "FILTER")]
    pub filters: Vec<String>,
    /// Take each filter as a whole name
    #[arg(long)]
    exact: bool,
    /// Take the scenarios from this file or folder, in place of the project's
    #[arg(long, value_name = "PATH")]
    scenarios: Vec<PathBuf>,
}

impl Selection {
    pub fn scenarios(&self, project: &Project) -> Result<Vec<Scenario>> {
        self.filtered(if self.scenarios.is_empty() {
            project.scenarios()?
        } else {
            project::read_scenarios(&self.scenarios)?
        })
    }

    fn filtered(&self, all: Vec<Scenario>) -> Result<Vec<Scenario>> {
        if all.is_empty() {
            return Err(usage!(
                "there are no scenarios here: a scenario is a file that ends in .toml, and `hookproof check` runs a guard's cases"
            ));
        }
        suite::filter(all, |scenario| &scenario.name, &self.filters, self.exact)
    }

    /// What the commands that follow releases look at: the scenarios, and the cases of the project's guard.
    pub fn tracked(&self, project: &Project) -> Result<Vec<Scenario>> {
        if !self.scenarios.is_empty() {
            return self.scenarios(project);
        }
        self.filtered([project.scenarios()?, crate::check::tracked_scenarios(project)?].concat())
    }

    /// The same for a gate. A guard that stops everything must not pass it, so its allowed actions come along.
    pub fn gated(&self, project: &Project) -> Result<Vec<Scenario>> {
        let allows = |scenario: &Scenario| scenario.case.as_ref().is_some_and(|case| case.wants == Wants::Allows);
        let mut chosen = self.tracked(project)?;
        if chosen.iter().any(|scenario| scenario.case.is_some()) && !chosen.iter().any(allows) {
            chosen.extend(crate::check::tracked_scenarios(project)?.into_iter().filter(allows));
        }
        Ok(chosen)
    }

    /// The flags that find the same scenarios again.
    pub fn repeat_flags(&self) -> String {
        self.scenarios.iter().map(|path| format!(" --scenarios {}", text::quote(&path.to_string_lossy()))).collect()
    }
}
