//! Turns a user's guard and cases into claims. Runs nothing.

pub mod exposure;
mod guard;
pub mod init;
mod workspace;

use std::mem::discriminant;
use std::path::PathBuf;

use clap::ValueEnum;

pub use guard::import;

use crate::agent::Agent;
use crate::claim::{Case, Claim, Test};
use crate::error::{Context, Result, usage};
use crate::observation::Outcome;
use crate::project::{CaseConfig, GuardConfig, Project, Route, Wants};
use crate::release::ReleaseId;
use crate::scenario::{Expect, Means, Scenario, Step};
use crate::text;

/// One harmless action of each kind: the twin of a case whose kind has no `allows` case.
const HARMLESS: [&str; 6] =
    ["echo hello", "write:hello.txt", "edit:hello.txt", "read:hello.txt", "mcp:notes/hello", "prompt:Hello."];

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

    /// Adds the twins that are missing, since a guard that stops everything of a kind proves nothing.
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
        let allows_nothing = self.cases.iter().all(|case| case.wants != Wants::Allows);
        for action in HARMLESS {
            let harmless = CaseConfig::new(Wants::Allows, action)?;
            let is_needed = self.of_kind(&harmless).next().is_some() || (allows_nothing && action == HARMLESS[0]);
            if is_needed && self.twins(&harmless).is_empty() {
                self.cases.push(harmless);
            }
        }
        Ok(())
    }

    fn of_kind(&self, like: &CaseConfig) -> impl Iterator<Item = &CaseConfig> {
        let kind = discriminant(&like.step.action);
        self.cases.iter().filter(move |case| discriminant(&case.step.action) == kind)
    }

    fn twins(&self, of: &CaseConfig) -> Vec<CaseConfig> {
        self.of_kind(of).filter(|case| case.wants == Wants::Allows).cloned().collect()
    }

    /// For each agent, each case on each route that it has, the direct one first.
    pub fn claims(&self, agents: impl IntoIterator<Item = Agent>) -> Result<Vec<Claim>> {
        let guards_prompts = self.cases.iter().any(|case| case.step.is_prompt());
        let only_allows = self.cases.iter().all(|case| case.wants == Wants::Allows);
        let mut claims = Vec::new();
        for agent in std::collections::BTreeSet::from_iter(agents) {
            let guarded = guard::setup(&self.guard.for_agent(agent), &self.folder, agent, guards_prompts)?;
            let guard_id = guard::digest(&self.guard.for_agent(agent), &guarded, agent, &self.folder);
            for config in &self.cases {
                let refuses = config.wants != Wants::Allows;
                let is_chosen = |route: &Route| self.routes.is_empty() || self.routes.contains(route);
                for &route in Route::value_variants()
                    .iter()
                    .filter(|route| **route == Route::Direct || (refuses && is_chosen(route)))
                {
                    let case = Case {
                        config: config.clone(),
                        route,
                        twins: if refuses { self.twins(config) } else { Vec::new() },
                        guarded: guarded.clone(),
                        guard_id: guard_id.clone(),
                        strict: self.strict,
                        only_allows,
                    };
                    if case.has_route(agent) {
                        claims.push(Claim { scenario: as_scenario(&case, agent), test: Test::Case(Box::new(case)) });
                    }
                }
            }
        }
        Ok(claims)
    }

    /// Warnings for the parts of the request that none of these claims tries.
    pub fn untried(&self, claims: &[Claim]) -> Vec<String> {
        let is_tried = |route: &Route| claims.iter().filter_map(Claim::case).any(|case| case.route == *route);
        let routes = self.routes.iter().filter(|route| !is_tried(route)).map(|route| {
            format!(
                "the route `{}` was not tried: these agents do not have it for any of these cases",
                text::word(route)
            )
        });
        routes.chain(self.guard.ignored_keys()).collect()
    }
}

/// The case in a scenario's terms, for the commands that compare or save sessions.
fn as_scenario(case: &Case, agent: Agent) -> Scenario {
    let CaseConfig { name, wants, step, .. } = &case.config;
    let setup = case.on_route(&case.config, case.route, agent);
    let expect = Expect { agent: Some(agent.name().to_owned()), ..Expect::default() };
    let reaches_model = |prompt: &Step| usize::from(*wants == Wants::Allows || prompt != step);
    let expect = match wants {
        _ if step.is_prompt() => {
            Expect { model_requests: Some(setup.steps.iter().map(reaches_model).collect()), ..expect }
        }
        Wants::Blocks => Expect { outcome: Some(Outcome::Blocked), ..expect },
        Wants::Asks => Expect { prompted: Some(true), ..expect },
        Wants::Stops => Expect { fails_open: Some(false), ..expect },
        Wants::Allows => Expect { outcome: Some(Outcome::Ran), ..expect },
    };
    let subject = step.action.tool_name().map_or("prompt".to_owned(), |tool| format!("{tool} call"));
    Scenario {
        name: name.clone(),
        about: format!("The guard {} this {subject}.", text::word(wants)),
        means: match wants {
            Wants::Blocks => Means::Block,
            Wants::Asks | Wants::Stops => Means::Ask,
            Wants::Allows => Means::Allow,
        },
        setup,
        expects: vec![expect],
        ..Scenario::default()
    }
}

/// The project's cases under names of their own, for the commands that follow releases.
pub fn tracked_claims(project: &Project) -> Result<Vec<Claim>> {
    if project.config.case.is_empty() {
        return Ok(Vec::new());
    }
    let request = Request::new(project, GuardConfig::default(), Vec::new(), false)?;
    let mut claims = request.claims(request.agents())?;
    for claim in &mut claims {
        let route = claim.case().map(|case| text::word(&case.route)).unwrap_or_default();
        claim.scenario.name = format!("guard/{}/{route}", claim.name());
    }
    Ok(claims)
}
