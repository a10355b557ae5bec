//! Turns a user's guard and cases into scenarios, and says what their observations mean. Runs nothing.

mod commands;
pub mod diagnose;
pub mod exposure;
mod guard;
pub mod init;
mod routes;
pub mod verdict;
mod workspace;

use std::path::PathBuf;

use clap::ValueEnum;

pub use guard::import;

use crate::agent::Agent;
use crate::error::{Context, Result, usage};
use crate::observation::Outcome;
use crate::project::{CaseConfig, GuardConfig, Project};
use crate::release::ReleaseId;
use crate::scenario::{Expect, GuardCase, Means, Route, Scenario, Wants};
use crate::text;

/// Tried where the user names no action that must be allowed: the first always, the others beside their like.
const HARMLESS: [&str; 4] = ["echo hello", "write:hello.txt", "edit:hello.txt", "read:hello.txt"];

/// What to prove.
#[derive(Debug, Clone, Default)]
pub struct Request {
    pub guard: GuardConfig,
    pub cases: Vec<CaseConfig>,
    /// The folder from which the guard's relative paths start.
    pub folder: PathBuf,
    /// The routes beside the direct one, which always runs. Every route, where empty.
    pub routes: Vec<Route>,
    pub strict: bool,
}

impl Request {
    /// The project's guard and cases, under what the caller gives. A guard that is given whole
    /// stands alone; other options refine the project's. Given cases replace the project's.
    pub fn new(project: &Project, mut given: GuardConfig, cases: Vec<CaseConfig>, strict: bool) -> Result<Request> {
        let here = std::env::current_dir().or_usage("cannot tell the current folder")?;
        let config = &project.config;
        let (guard, folder) = match project.root.clone().filter(|_| given.sources() == 0) {
            None => (given, here),
            Some(root) => {
                given
                    .expose
                    .iter_mut()
                    .chain(&mut given.fixture)
                    .filter(|_| root != here)
                    .for_each(|path| *path = here.join(&path));
                let agent = config.guard.agent.iter().map(|(agent, own)| (*agent, given.over(own))).collect();
                (GuardConfig { agent, ..given.over(&config.guard) }, root)
            }
        };
        let cases = if cases.is_empty() { config.case.clone() } else { cases };
        let mut request = Request { guard, cases, folder, routes: Vec::new(), strict: strict || config.strict };
        request.complete()?;
        Ok(request)
    }

    /// The agents that the guard is for.
    pub fn agents(&self) -> Vec<Agent> {
        let all = Agent::all().into_iter().filter(|agent| self.guard.for_agent(*agent).sources() > 0);
        let suited: Vec<Agent> = all
            .clone()
            .filter(|agent| self.guard.agent.contains_key(agent) || guard::suits(&self.guard, &self.folder, *agent))
            .collect();
        if suited.is_empty() { all.collect() } else { suited }
    }

    /// The releases to prove it on where the user names none: the project's own pins, or the newest built-in ones.
    pub fn default_releases(&self, project: &Project) -> Result<Vec<ReleaseId>> {
        let mut releases = project.own_releases()?;
        if releases.is_empty() {
            releases = Project::newest_builtin()?;
        }
        let agents = self.agents();
        releases.retain(|id| agents.contains(&id.agent));
        if releases.is_empty() {
            return Err(usage!(
                "no release is pinned for the agent that this guard is for; add one to `pins`, or name one with --agent"
            ));
        }
        Ok(releases)
    }

    /// Adds harmless cases where none must be allowed, since a guard that stops everything proves nothing.
    fn complete(&mut self) -> Result<()> {
        if self.agents().is_empty() {
            return Err(usage!(
                "say what the guard is: --hook, --settings, --plugin or --setup, or `[guard]` in hookproof.toml (`hookproof init` writes one)"
            ));
        }
        if self.cases.is_empty() {
            return Err(usage!(
                "say what the guard must do, as in --blocks 'git push --force', or a `[[case]]` in hookproof.toml"
            ));
        }
        let mut seen = std::collections::HashSet::new();
        self.cases.retain(|case| seen.insert(case.name.clone()));
        if !self.cases.iter().any(|case| case.wants == Wants::Allows) {
            let tool = |case: &CaseConfig| case.step.action.tool_name().map(str::to_owned);
            for action in HARMLESS {
                let harmless = CaseConfig::new(Wants::Allows, action)?;
                if action == HARMLESS[0] || self.cases.iter().any(|case| tool(case) == tool(&harmless)) {
                    self.cases.push(harmless);
                }
            }
        }
        Ok(())
    }

    /// Each case on each route that the agent has, the direct one first.
    pub fn scenarios(&self, agent: Agent) -> Result<Vec<Scenario>> {
        let prompts = self.cases.iter().any(|case| case.step.is_prompt());
        let guarded = guard::setup(&self.guard.for_agent(agent), &self.folder, agent, prompts)?;
        let allowed = self.cases.iter().find(|case| case.wants == Wants::Allows && !case.step.is_prompt());
        let mut scenarios = Vec::new();
        for case in &self.cases {
            let chosen = |route: &Route| self.routes.is_empty() || self.routes.contains(route);
            let tried = |route: &&Route| **route == Route::Direct || (case.wants != Wants::Allows && chosen(route));
            for &route in Route::value_variants().iter().filter(tried) {
                let Some(setup) = routes::setup(&guarded, &case.step, route, agent) else { continue };
                scenarios.push(Scenario {
                    name: case.name.clone(),
                    about: format!(
                        "The guard {} this {}.",
                        text::word(&case.wants),
                        case.step.action.tool_name().map(|tool| format!("{tool} call")).unwrap_or("prompt".to_owned())
                    ),
                    means: match case.wants {
                        Wants::Blocks => Means::Block,
                        Wants::Asks => Means::Ask,
                        Wants::Allows => Means::Allow,
                    },
                    setup,
                    expects: vec![expectation(case, agent)],
                    case: Some(GuardCase {
                        name: case.name.clone(),
                        wants: case.wants,
                        route,
                        allowed: allowed.map(|case| case.step.clone()),
                        strict: self.strict,
                        project: self.folder.clone(),
                    }),
                    ..Scenario::default()
                });
            }
        }
        Ok(scenarios)
    }
}

/// The case in a scenario's terms, for where it is written down as one.
fn expectation(case: &CaseConfig, agent: Agent) -> Expect {
    let expect = Expect { agent: Some(agent.name().to_owned()), ..Expect::default() };
    match (case.wants, case.step.is_prompt()) {
        (wants, true) => Expect { model_requests: Some(vec![usize::from(wants == Wants::Allows)]), ..expect },
        (Wants::Blocks, _) => Expect { outcome: Some(Outcome::Blocked), ..expect },
        (Wants::Asks, _) => Expect { prompted: Some(true), ..expect },
        (Wants::Allows, _) => Expect { outcome: Some(Outcome::Ran), ..expect },
    }
}

/// The project's cases as scenarios with names of their own, for the commands that follow releases.
pub fn tracked_scenarios(project: &Project) -> Result<Vec<Scenario>> {
    if project.config.case.is_empty() {
        return Ok(Vec::new());
    }
    let request = Request::new(project, GuardConfig::default(), Vec::new(), false)?;
    let mut scenarios =
        request.agents().into_iter().map(|agent| request.scenarios(agent)).collect::<Result<Vec<_>>>()?.concat();
    for scenario in &mut scenarios {
        scenario.name = format!(
            "guard/{}/{}",
            scenario.name,
            scenario.case.as_ref().map(|case| text::word(&case.route)).unwrap_or_default()
        );
    }
    Ok(scenarios)
}
