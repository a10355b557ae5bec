//! `hookproof doctor`

use std::collections::BTreeSet;

use serde::Serialize;

use super::options::Sessions;
use super::output::Plain;
use crate::agent::Agent;
use crate::error::{Context, Error, Exit, Result, unobserved};
use crate::format;
use crate::judge::Status;
use crate::observation::Outcome;
use crate::project::Project;
use crate::release::{Look, ReleaseId};
use crate::report::terminal;
use crate::runner::Runner;
use crate::sandbox::System;
use crate::sandbox::scratch::Scratch;
use crate::scenario::{Hook, Setup, default_steps};
use crate::text;

const WITHOUT_SANDBOX: &str = "`check`, `explore`, `diff`, `bisect`, `gate`, `bump`, `nightly` and `repro` need the sandbox. \
    `hook`, `init` and `report` work without it, and so do `run`, `probe` and `agents install` with --no-sandbox";

/// Check that this machine can run sessions, and say how to mend it. Installs nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookproof doctor")]
pub struct Args {
    #[command(flatten)]
    output: Plain,
}

#[derive(Serialize)]
struct Check {
    name: String,
    status: Status,
    detail: String,
}

impl Check {
    fn new(name: impl ToString, found: Result<String>) -> Self {
        let (status, detail) =
            found.map_or_else(|error| (Status::Error, error.to_string()), |detail| (Status::Pass, detail));
        Check { name: name.to_string(), status, detail }
    }

    fn skipped(name: impl ToString, why: &str) -> Self {
        Check { name: name.to_string(), status: Status::Skip, detail: why.to_owned() }
    }
}

pub async fn run(args: Args) -> Result<Exit> {
    let project = Project::discover()?;
    let scenarios = project.scenarios()?.len();
    let runner = Sessions::default().sandboxed(&project)?;
    let cache = &runner.store.cache;
    let place = project.root.as_ref().map_or("built in".to_owned(), |root| root.display().to_string());
    let system_program = |name| {
        let found = System::get().program(name).map(|path| path.display().to_string());
        found.ok_or_else(|| unobserved!("not in {}; install it", System::get().path))
    };
    let mut checks = vec![
        Check::new("project", Ok(format!("{place}: {scenarios} scenarios"))),
        Check::new(
            "npm",
            which::which("npm")
                .map(|path| path.display().to_string())
                .or_unobserved("install Node.js, which includes npm"),
        ),
        Check::new("bash", system_program("bash")),
        Check::new("git", system_program("git")),
        Check::new(
            "cache",
            Scratch::create(&cache.scratch())
                .map(|_| cache.root.display().to_string())
                .or_unobserved(format!("set HOOKPROOF_CACHE, as {} is not writable", cache.root.display())),
        ),
    ];
    let sandbox = runner.require_sandbox().await;
    checks.push(Check::new("sandbox", sandbox.clone().map(|()| "namespaces work".to_owned())));
    let needed: BTreeSet<&str> =
        Agent::all().iter().flat_map(|agent| agent.profile().dialect.sandbox.needs).copied().collect();
    checks.extend(needed.into_iter().map(for_agents_sandbox));
    if sandbox.is_err() {
        checks.push(Check::skipped("sessions", WITHOUT_SANDBOX));
    }
    // An agent that is no default is tried once it has been used.
    let further = runner.store.agents.iter().filter_map(|agent| runner.store.newest_pin(*agent).ok());
    let is_cached = |id: &ReleaseId| !runner.store.pinned.contains(id) && cache.folder(id).exists();
    let further = Vec::from_iter(further.filter(is_cached));
    for id in runner.store.pinned.iter().chain(&further).filter(|_| sandbox.is_ok()) {
        checks.push(match runner.store.holds(id, Look::Thorough) {
            true => Check::new(id, try_session(&runner, id).await),
            false => {
                Check::skipped(id, &format!("not installed, or damaged; `hookproof agents install {id}` installs it"))
            }
        });
    }
    let line = |check: &Check| {
        let style = terminal::style(check.status);
        format!(
            "{style}{:5}{style:#} {:16} {}\n",
            text::word(&check.status).to_uppercase(),
            check.name,
            text::inert(&check.detail)
        )
    };
    args.output.print(&serde_json::json!({"format": format::OUTPUT, "checks": checks}), || {
        checks.iter().map(line).collect()
    })?;
    Ok(if checks.iter().any(|check| check.status == Status::Error) { Exit::Unobserved } else { Exit::AsExpected })
}

/// No session needs such a program unless its settings ask for the agent's own sandbox.
fn for_agents_sandbox(program: &str) -> Check {
    if let Some(path) = which::which(program).ok().or(System::get().program(program)) {
        return Check::new(program, Ok(path.display().to_string()));
    }
    let agents = Agent::all().into_iter().filter(|agent| agent.dialect.sandbox.needs.contains(&program));
    let agents = Vec::from_iter(agents.map(Agent::title)).join(", ");
    Check::skipped(
        program,
        &format!("missing, so these cannot start their own sandbox, and may run without it: {agents}"),
    )
}

async fn try_session(runner: &Runner, id: &ReleaseId) -> Result<String, Error> {
    let setup = Setup { hooks: vec![Hook::default()], steps: default_steps(), ..Setup::default() };
    let seen = runner.observe(&runner.store.get(id).await?, &setup, None).await?;
    match seen.hooked(0) && seen.calls[0].outcome == Outcome::Ran {
        true => Ok("a session ran, and its hook fired".to_owned()),
        false => Err(unobserved!("a plain session went wrong:\n{}", terminal::observation(&seen))),
    }
}
