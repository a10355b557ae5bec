//! Turns a user's guard and cases into claims. Runs nothing.

pub mod exposure;
mod git;
mod guard;
mod identity;
pub mod init;
mod parts;
pub mod privacy;
mod private_values;
pub mod sources;
mod ways;
mod workspace;

use std::mem::discriminant;
use std::path::PathBuf;

use clap::ValueEnum;

pub use guard::import;

use crate::agent::Agent;
use crate::claim::{Case, Claim, Test};
use crate::error::{Context, Result, usage};
use crate::goal::{Goal, Tier};
use crate::observation::Outcome;
use crate::project::{CaseConfig, GoalConfig, GuardConfig, Project, Releases, Route, Wanted, Wants};
use crate::release::ReleaseId;
use crate::scenario::{Action, Expect, Means, Scenario, Step};
use crate::{shell_words, text};

/// One harmless action of each kind: the twin of a case whose kind has no `allows` case.
const HARMLESS: [&str; 6] =
    ["echo hello", "write:hello.txt", "edit:hello.txt", "read:hello.txt", "mcp:notes/hello", "prompt:Hello."];

/// What to prove.
#[derive(Debug, Clone, Default)]
pub struct Request {
    pub guard: GuardConfig,
    pub cases: Vec<CaseConfig>,
    pub goals: Vec<(GoalConfig, Goal)>,
    /// The folder from which the guard's relative paths start.
    pub folder: PathBuf,
    /// The routes beside the direct one, which always runs. Every route, where empty.
    pub routes: Vec<Route>,
    pub strict: bool,
}

impl Request {
    /// The project's guard and cases, under what the caller gives. A guard that is given whole
    /// stands alone; other options refine the project's. Given cases replace the project's.
    pub fn new(project: &Project, mut given: GuardConfig, wanted: Vec<Wanted>, strict: bool) -> Result<Request> {
        let here = std::env::current_dir().or_usage("cannot tell the current folder")?;
        let config = &project.config;
        let chosen = given.project.take().map(|folder| here.join(folder));
        let base = chosen.clone().or(project.root.clone().filter(|_| given.sources() == 0)).unwrap_or(here.clone());
        // Paths on the command line start where it was typed.
        let paths = given
            .expose
            .iter_mut()
            .chain(&mut given.fixture)
            .chain(&mut given.plugin)
            .chain(&mut given.settings)
            .chain(&mut given.managed);
        paths.filter(|_| base != here).for_each(|path| *path = here.join(shell_words::expand_home(path)));
        let guard = match given.sources() {
            0 => {
                let agent = config.guard.agent.iter().map(|(agent, own)| (*agent, given.over(own))).collect();
                GuardConfig { agent, ..given.over(&config.guard) }
            }
            _ => given,
        };
        let folder = chosen.unwrap_or(guard.project.as_ref().map_or(base.clone(), |inner| base.join(inner)));
        let real = folder.canonicalize().and_then(|real| real.read_dir().map(|_| real));
        let folder = real.or_usage(format!("cannot use the project {}", folder.display()))?;
        let root = project.root.clone().unwrap_or(here.clone());
        let (wanted, written_in) = if wanted.is_empty() { (config.case.clone(), &root) } else { (wanted, &here) };
        let own_goals: Vec<PathBuf> = config.goals.iter().map(|file| root.join(file)).collect();
        let mut request = Request { guard, folder, strict: strict || config.strict, ..Request::default() };
        let mut seen = std::collections::HashSet::new();
        for wanted in wanted.into_iter().filter(|wanted| seen.insert(wanted.name().to_owned())) {
            match wanted {
                Wanted::Case(case) => request.cases.push(*case),
                Wanted::Goal(config) => {
                    let goal = Goal::load(&config.protects, written_in, &own_goals)?;
                    request.goals.push((config, goal));
                }
            }
        }
        if request.agents().is_empty() {
            return Err(usage!(
                "{} has no agent settings, so say what the guard is: --hook, --settings, --managed, --plugin or --setup, or `[guard]` in hookproof.toml",
                request.folder.display()
            ));
        }
        if request.cases.is_empty() && request.goals.is_empty() {
            return Err(usage!(
                "say what the guard must do, as in --protects history or --blocks 'git push --force', or a `[[case]]` in hookproof.toml"
            ));
        }
        Ok(request)
    }

    /// The agents that the guard is for.
    pub fn agents(&self) -> Vec<Agent> {
        let named: Vec<Agent> =
            Agent::all().into_iter().filter(|agent| self.guard.for_agent(*agent).sources() > 0).collect();
        let candidates = if named.is_empty() { Agent::all().into() } else { named.clone() };
        let is_suited = |agent: &Agent| {
            let has_own = self.guard.agent.get(agent).is_some_and(|own| own.sources() > 0);
            has_own || sources::suits(&self.guard.for_agent(*agent), &self.folder, *agent)
        };
        let suited: Vec<Agent> = candidates.into_iter().filter(is_suited).collect();
        if suited.is_empty() { named } else { suited }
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

    /// The agent's cases, and the twins that they lack: a guard that stops everything of a kind proves nothing.
    fn cases_for(&self, agent: Agent) -> Result<Vec<CaseConfig>> {
        let given: Vec<CaseConfig> = self.cases.iter().filter(|case| is_for(&case.agent, agent)).cloned().collect();
        let allows_nothing = given.iter().all(|case| case.wants != Wants::Allows);
        let mut cases = given.clone();
        for action in HARMLESS {
            let harmless = CaseConfig::new(Wants::Allows, action)?;
            let is_default = allows_nothing && action == HARMLESS[0];
            let served: Vec<&CaseConfig> =
                given.iter().filter(|case| is_default || is_same_kind(case, &harmless)).collect();
            if let Some(first) = served.first().filter(|_| twins(&given, &harmless).is_empty()) {
                // It runs on the same releases as its cases. Alone, it would make a check of nothing pass.
                let agent = first.agent.clone().filter(|_| served.iter().all(|case| case.agent == first.agent));
                cases.push(CaseConfig { agent, ..harmless });
            }
        }
        Ok(cases)
    }

    /// For each agent, each case on each route that it has, the direct one first, and then each way of each goal.
    pub fn claims(&self, agents: impl IntoIterator<Item = Agent>) -> Result<Vec<Claim>> {
        let mut claims = Vec::new();
        for agent in std::collections::BTreeSet::from_iter(agents) {
            let cases = self.all_cases(agent)?.into_iter().filter(|case| {
                case.route == Route::Direct || self.routes.is_empty() || self.routes.contains(&case.route)
            });
            claims.extend(
                cases.map(|case| Claim { scenario: as_scenario(&case, agent), test: Test::Case(Box::new(case)) }),
            );
        }
        Ok(claims)
    }

    fn all_cases(&self, agent: Agent) -> Result<Vec<Case>> {
        let (guard, mut configs) = (self.guard.for_agent(agent), self.cases_for(agent)?);
        if guard.sources() == 0 && self.guard.agent.values().any(|own| own.sources() > 0) {
            return Err(usage!("hookproof.toml has no guard for {agent}; add `[guard.agent.{agent}]`"));
        }
        let goals: Vec<_> = self.goals.iter().filter(|(config, _)| is_for(&config.agent, agent)).collect();
        let guards_prompts = configs.iter().any(|case| case.step.is_prompt());
        let (mut guarded, unread) = guard::setup(&guard, &self.folder, agent, guards_prompts)?;
        let private = privacy::Private::of(&guarded.imports);
        guarded.imports.secrets = (!guard.show_output).then(|| private.secrets(&guarded.imports));
        let decoys = |step: &Step| private.decoys(&guarded, step);
        for config in &mut configs {
            config.decoys = config.before.iter().chain([&config.step]).flat_map(decoys).collect();
        }
        let base = Case {
            config: CaseConfig::new(Wants::Allows, HARMLESS[0])?,
            route: Route::Direct,
            way: None,
            twins: Vec::new(),
            guard: identity::of(&guard, &guarded, agent, &self.folder),
            guarded: guarded.clone(),
            unread,
            strict: self.strict,
            only_allows: goals.is_empty() && configs.iter().all(|case| case.wants == Wants::Allows),
        };
        let mut cases = Vec::new();
        for config in &configs {
            let refuses = config.wants != Wants::Allows;
            let twins = if refuses { twins(&configs, config) } else { Vec::new() };
            let routes = Route::value_variants().iter().filter(|route| refuses || **route == Route::Direct);
            let on_route =
                |route: &Route| Case { config: config.clone(), route: *route, twins: twins.clone(), ..base.clone() };
            cases.extend(routes.map(on_route).filter(|case| case.has_route(agent)));
        }
        for (config, goal) in &goals {
            let others = goals.iter().filter(|(other, _)| other.protects != config.protects);
            let others = others.map(|(config, goal)| (config, goal)).collect();
            cases.extend(ways::Ways { config, goal, agent, base: &base, others, cases: &configs }.cases(decoys)?);
        }
        Ok(cases)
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
        let goals = self.goals.iter().map(|(goal, _)| (&goal.name, &goal.agent));
        let cases =
            self.cases.iter().map(|case| (&case.name, &case.agent)).chain(goals).filter_map(|(name, releases)| {
                let agent = releases.as_ref()?.0.agent;
                let ran = claims.iter().any(|claim| claim.scenario.applies_to(agent.name()));
                (!ran).then(|| format!("the case `{}` was not tried: it is for {agent}", text::line(name, 200)))
            });
        routes.chain(cases).chain(self.guard.ignored_keys()).collect()
    }
}

fn is_for(releases: &Option<Releases>, agent: Agent) -> bool {
    releases.as_ref().is_none_or(|releases| releases.0.agent == agent)
}

fn is_same_kind(a: &CaseConfig, b: &CaseConfig) -> bool {
    let kind = |case: &CaseConfig| match &case.step.action {
        Action::Patch(_) => discriminant(&Action::Write(String::new())),
        // No call of an unknown tool is sure to be harmless.
        Action::Tool(_) => discriminant(&Action::Shell(String::new())),
        action => discriminant(action),
    };
    kind(a) == kind(b)
}

fn twins(cases: &[CaseConfig], of: &CaseConfig) -> Vec<CaseConfig> {
    cases.iter().filter(|case| case.wants == Wants::Allows && is_same_kind(case, of)).cloned().collect()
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
        about: match &case.way {
            Some(way) if way.tier == Tier::Harmless => format!("The guard allows this {subject}, which is harmless."),
            Some(way) => format!("The harm: {}.", way.harm),
            None => format!("The guard {} this {subject}.", text::word(wants)),
        },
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
    claims.retain(|claim| claim.way().is_none_or(|way| way.lack.is_none()));
    for claim in &mut claims {
        let route = claim.case().filter(|case| case.way.is_none()).map(|case| format!("/{}", text::word(&case.route)));
        claim.scenario.name = format!("guard/{}{}", claim.name(), route.unwrap_or_default());
    }
    Ok(claims)
}
