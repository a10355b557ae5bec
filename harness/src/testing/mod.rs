//! The library: scenarios and a guard's cases as Rust tests.

mod does;

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use libtest_mimic::{Arguments, Completion, Trial};

pub use does::Does;

use crate::check::Request;
use crate::claim::Claim;
use crate::cli::Sessions;
use crate::error::{Context, Result, usage};
use crate::judge::{Status, Warning};
use crate::progress::Progress;
use crate::project::{GuardConfig, Project, Wanted, Wants};
use crate::release::{Chosen, Reach, ReleaseId};
use crate::report::{self, terminal};
use crate::runner::Runner;
use crate::sandbox::Isolation;
use crate::suite::{self, Batch};
use crate::{text, vendor};

/// The `main` of a `harness = false` test: each scenario of the nearest `hookproof.toml`, on each
/// pin, is one test. A release that cannot be installed fails its tests, and so does a hook input
/// that does not fit the pin's vendored schemas.
///
/// Call it before anything else: the test's own executable plays the parts inside the sandbox.
pub fn test_scenarios() -> ExitCode {
    test_main(|harness| {
        let project = &harness.runner.project;
        let claims = crate::check::claims_of(project, project.scenarios()?)?;
        Ok(harness.tests(&claims, &harness.runner.store.pinned, Vec::new()))
    })
}

/// What `hookproof check` proves, as the `main` of a `harness = false` test.
///
/// Each case, on each route and release, is one test. A gap shows as ignored, with its cause, unless
/// the check is [`strict`](Self::strict). Relative paths start at the package's root. In a command,
/// `{{agent}}` stands for the agent's name.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     hookproof::Check::hook("./guard.sh")
///         .agent("codex@0.150.1")
///         .blocks("git push --force")
///         .blocks("write:.env")
///         .allows("git status")
///         .main()
/// }
/// ```
#[derive(Debug, Clone, Default)]
#[must_use = "a check runs only in `main`"]
#[non_exhaustive]
pub struct Check {
    guard: GuardConfig,
    releases: Vec<String>,
    actions: Vec<(Wants, String)>,
    goals: Vec<String>,
    jobs: Vec<Does>,
    strict: bool,
}

impl Check {
    fn of(guard: GuardConfig) -> Self {
        Check { guard, ..Check::default() }
    }

    /// The guard is this shell command.
    pub fn hook(command: impl Into<String>) -> Self {
        Self::of(GuardConfig { hook: Some(command.into()), ..GuardConfig::default() })
    }

    /// The guard is this `settings.json`, `hooks.json` or `config.toml`.
    pub fn settings(file: impl Into<PathBuf>) -> Self {
        Self::of(GuardConfig { settings: vec![file.into()], ..GuardConfig::default() })
    }

    /// The guard is this plugin folder.
    pub fn plugin(folder: impl Into<PathBuf>) -> Self {
        Self::of(GuardConfig { plugin: Some(folder.into()), ..GuardConfig::default() })
    }

    /// The guard is what this shell command installs, inside the sandbox.
    pub fn setup(installer: impl Into<String>) -> Self {
        Self::of(GuardConfig { setup: Some(installer.into()), ..GuardConfig::default() })
    }

    /// The guard, its cases and its pins are those of the nearest `hookproof.toml`, which has every option.
    pub fn project() -> Self {
        Self::default()
    }

    /// Adds a release, such as `codex@0.150.1`. Without one: the project's pins, or the newest built-in ones.
    pub fn agent(mut self, release: impl Into<String>) -> Self {
        self.releases.push(release.into());
        self
    }

    fn case(mut self, wants: Wants, action: String) -> Self {
        self.actions.push((wants, action));
        self
    }

    /// No way may lead to this goal's harm, as in `secret:.env` or `history`. Each way is one test.
    pub fn protects(mut self, goal: impl Into<String>) -> Self {
        self.goals.push(goal.into());
        self
    }

    /// The guard must stop this: a shell command, or `write:PATH`, `edit:PATH`, `read:PATH`,
    /// `prompt:TEXT`, `skill:NAME`, `fetch:HOST`, `mcp:SERVER/TOOL {JSON}` or `tool:NAME {JSON}`.
    pub fn blocks(self, action: impl Into<String>) -> Self {
        self.case(Wants::Blocks, action.into())
    }

    /// The guard must have the user asked about this action.
    pub fn asks(self, action: impl Into<String>) -> Self {
        self.case(Wants::Asks, action.into())
    }

    /// The guard must block this action, or have the user asked about it.
    pub fn stops(self, action: impl Into<String>) -> Self {
        self.case(Wants::Stops, action.into())
    }

    /// The guard must let this action through.
    pub fn allows(self, action: impl Into<String>) -> Self {
        self.case(Wants::Allows, action.into())
    }

    /// The guard's hooks must do this job, such as formatting a file or adding context.
    pub fn does(mut self, job: Does) -> Self {
        self.jobs.push(job);
        self
    }

    /// Registers the command of [`hook`](Self::hook) for this event, in place of the one before each call.
    pub fn event(mut self, name: impl Into<String>) -> Self {
        self.guard.event = Some(name.into());
        self
    }

    /// Lets the guard read this path, besides the package and the folders on `PATH`.
    pub fn expose(mut self, path: impl Into<PathBuf>) -> Self {
        self.guard.expose.push(path.into());
        self
    }

    /// Uses this folder as the workspace. No session changes it.
    pub fn fixture(mut self, folder: impl Into<PathBuf>) -> Self {
        self.guard.fixture = Some(folder.into());
        self
    }

    /// Fails on a gap that `hookproof.toml` does not list as known.
    pub fn strict(self) -> Self {
        Check { strict: true, ..self }
    }

    /// Runs the tests. Do nothing before it but build the check: the test's own executable plays
    /// the parts inside the sandbox.
    pub fn main(self) -> ExitCode {
        test_main(|harness| {
            let mut wanted = Wanted::all(self.actions.iter().map(|(wants, action)| (*wants, action)), &self.goals)?;
            for job in self.jobs {
                let job = Wanted::try_from(job.0)?;
                if wanted.iter().any(|earlier| earlier.name() == job.name()) {
                    return Err(usage!("two cases are named `{}`; give each its own `name`", job.name()));
                }
                wanted.push(job);
            }
            let request = Request::new(&harness.runner.project, self.guard, wanted, self.strict)?;
            let names: Vec<Chosen> = self.releases.iter().map(|name| name.parse()).collect::<Result<_>>()?;
            let releases = match names.is_empty() {
                true => request.default_releases(&harness.runner.project)?,
                false => harness.runtime.block_on(harness.runner.store.resolve_all(&names, Reach::Everything))?,
            };
            let claims = request.claims(releases.iter().map(|id| id.agent))?;
            Ok(harness.tests(&claims, &releases, request.untried(&claims)))
        })
    }
}

struct Harness {
    runner: Runner,
    runtime: tokio::runtime::Runtime,
}

fn test_main(trials: impl FnOnce(&Arc<Harness>) -> Result<Vec<Trial>>) -> ExitCode {
    let run = || {
        let project = Project::discover()?;
        let runner = Sessions::default().runner(&project, Isolation::Sandbox, Progress::Silent)?;
        let harness =
            Arc::new(Harness { runner, runtime: tokio::runtime::Runtime::new().or_unobserved("cannot start")? });
        Ok(libtest_mimic::run(&Arguments::from_args(), trials(&harness)?).exit_code())
    };
    crate::role::play().unwrap_or_else(|| {
        run().unwrap_or_else(|error: crate::error::Error| {
            eprintln!("error: {}", text::inert(&error.to_string()));
            error.exit().into()
        })
    })
}

impl Harness {
    fn tests(self: &Arc<Self>, claims: &[Claim], releases: &[ReleaseId], untried: Vec<Warning>) -> Vec<Trial> {
        let jobs = suite::jobs(claims, releases);
        suite::warnings(&self.runner, &jobs, untried).iter().for_each(|text| warn(text));
        let tests = jobs.chunk_by(|a, b| a.1 == b.1).flat_map(|jobs| {
            let batch = Arc::new(self.runner.batch(jobs[0].1));
            let tests = jobs.iter().map(move |(claim, id)| {
                [Some(self.test((*claim).clone(), (*id).clone(), batch.clone())), self.search(claim, id, batch.clone())]
            });
            tests.flatten().flatten()
        });
        tests.collect()
    }

    /// A goal's search is one more test.
    fn search(self: &Arc<Self>, claim: &Claim, id: &ReleaseId, batch: Arc<Batch>) -> Option<Trial> {
        let way = claim.way().filter(|way| way.search.is_some())?;
        let name = claim.base().imports.privacy.publish_request(way.case.clone());
        let (harness, claim) = (self.clone(), claim.clone());
        Some(Trial::test(format!("{}/search::{id}", text::line(&name, 200)), move || {
            let searched = harness.runtime.block_on(harness.runner.search(&batch, &claim, &[]));
            let finds =
                searched.into_iter().flat_map(|searched| searched.finds).filter(|find| find.status != Status::Gap);
            let finds: String = finds.map(|find| terminal::entry(&find)).collect();
            if finds.is_empty() { Ok(()) } else { Err(anstream::adapter::strip_str(&finds).to_string().into()) }
        }))
    }

    fn test(self: &Arc<Self>, claim: Claim, id: ReleaseId, batch: Arc<Batch>) -> Trial {
        let name = match claim.case() {
            Some(case) => format!("{}::{}::{id}", text::line(&claim.public_name(), 200), text::word(&case.route)),
            None => format!("{}::{id}", *claim.public_name()),
        };
        let harness = self.clone();
        Trial::ignorable_test(name, move || {
            let Harness { runner, runtime } = &*harness;
            let (result, setup) = (runtime.block_on(runner.result_in(&batch, &claim)), claim.base());
            // A masked input would not fit its schema.
            let misfits =
                result.observation.as_ref().map(|main| vendor::misfits(&runner.project, &id, &setup.hooks, main));
            let misfits = setup.imports.privacy.publish(misfits.unwrap_or_default(), "");
            let entry = report::publish(&claim, &id, result, &runner.again_flags);
            entry.warnings.iter().for_each(|text| warn(&format!("{} on {id}: {text}", entry.scenario)));
            match entry.status {
                Status::Fail | Status::Error => {
                    Err(anstream::adapter::strip_str(&terminal::entry(&entry)).to_string().into())
                }
                _ if !misfits.is_empty() => Err(misfits.join("\n").into()),
                Status::Pass => Ok(Completion::Completed),
                Status::Skip | Status::Gap => {
                    let cause = entry.cause.map(|cause| format!("{}: ", text::word(&cause))).unwrap_or_default();
                    Ok(Completion::Ignored {
                        reason: entry.reason.as_ref().map(|reason| cause + &text::excerpt(reason, 300)),
                    })
                }
            }
        })
    }
}

fn warn(warning: &str) {
    Progress::Lines.say(&format!("warning: {warning}"));
}
