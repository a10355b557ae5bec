//! The flags that several commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use crate::agent::Agent;
use crate::claim::{self, Claim};
use crate::error::{Result, usage};
use crate::judge::Warning;
use crate::progress::Progress;
use crate::project::{self, Project};
use crate::release::{Cache, Store};
use crate::runner::Runner;
use crate::sandbox::{Isolation, scratch};
use crate::scenario::Interface;
use crate::session::Conditions;
use crate::suite::Job;
use crate::{check, limits, text};

#[derive(clap::Args, Default)]
#[command(next_help_heading = "Sessions")]
pub struct Sessions {
    /// How many sessions to run at once [default: three for every two cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Give up on a session after this long [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u64).range(1..=86_400))]
    timeout: Option<u64>,
    /// Keep each session's folder and transcript in the cache, with nothing masked
    #[arg(long)]
    keep: bool,
}

impl Sessions {
    pub fn runner(&self, project: &Project, isolation: Isolation, progress: Progress) -> Result<Runner> {
        let cache = Cache::from_environment()?;
        scratch::sweep(&cache.scratch());
        let (mut pinned, digests) = project.pins()?;
        let agents = Agent::all().into_iter().filter(|agent| pinned.iter().any(|pin| pin.agent == *agent)).collect();
        if project.own_releases()?.is_empty() {
            pinned.retain(|pin| pin.agent.is_default());
        }
        let conditions = Conditions {
            isolation,
            keep: self.keep,
            scratch: cache.scratch(),
            deadline: self.timeout.map_or(limits::SESSION_TIME, Duration::from_secs),
        };
        // A session leaves its core idle for a quarter of its time.
        let usual = std::thread::available_parallelism().map_or(1, |cores| cores.get() * 3 / 2);
        let jobs = self.jobs.map_or(usual, NonZeroUsize::get).min(1024);
        let mut runner = Runner::new(
            project.clone(),
            Store { cache, pinned, agents, digests, isolation, progress },
            conditions,
            jobs,
        );
        if isolation == Isolation::None {
            runner.again_flags += " --no-sandbox";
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
pub struct Repeating {
    /// Run each scenario or case N times. One whose result varies fails
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=1000))]
    repeat: u16,
}

impl Repeating {
    pub fn apply(&self, runner: &mut Runner) {
        runner.repeat = self.repeat.into();
        if self.repeat > 1 {
            runner.again_flags += &format!(" --repeat {}", self.repeat);
        }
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
    pub scenarios: Vec<PathBuf>,
    /// Drive the agents through this interface, and skip what cannot run so [default: the scenario's, or the agent's usual one]
    #[arg(long, value_enum)]
    pub interface: Option<Interface>,
}

impl Selection {
    pub fn scenarios(&self, project: &Project) -> Result<Vec<Claim>> {
        claim::filter(&self.all(project, false)?, &self.filters, self.exact)
    }

    /// What the commands that follow releases look at: the scenarios, and the cases of the project's guard.
    pub fn tracked(&self, project: &Project) -> Result<Vec<Claim>> {
        claim::filter(&self.all(project, true)?, &self.filters, self.exact)
    }

    /// The same for a gate, where a filter must not drop what a chosen case rests on.
    pub fn gated(&self, project: &Project) -> Result<Vec<Claim>> {
        claim::choose(&self.all(project, true)?, &self.filters, self.exact)
    }

    fn all(&self, project: &Project, with_cases: bool) -> Result<Vec<Claim>> {
        let is_projects = self.scenarios.is_empty();
        let scenarios = if is_projects { project.scenarios()? } else { project::read_scenarios(&self.scenarios)? };
        let mut all = check::claims_of(project, scenarios)?;
        if is_projects && with_cases {
            all.extend(check::tracked_claims(project)?);
        }
        all.iter_mut().filter_map(Claim::written_mut).for_each(|scenario| scenario.ask_for(self.interface));
        if all.is_empty() {
            return Err(usage!(
                "there are no scenarios here: a scenario is a file that ends in .toml, and a guard needs a `[[case]]`, which `hookproof check` runs"
            ));
        }
        Ok(all)
    }

    /// Warnings for the filters that chose nothing which applies to these releases.
    pub fn untried(&self, jobs: &[Job]) -> Vec<Warning> {
        let idle = self.filters.iter().filter(|filter| !jobs.iter().any(|(claim, _)| claim.name().contains(*filter)));
        idle.cloned().map(Warning::FilterNotTried).collect()
    }

    /// The flags that find the same scenarios again.
    pub fn again_flags(&self) -> String {
        let paths = self.scenarios.iter().map(|path| format!(" --scenarios {}", text::quote(&path.to_string_lossy())));
        paths.chain(self.interface.map(|interface| format!(" --interface {}", text::word(&interface)))).collect()
    }
}
