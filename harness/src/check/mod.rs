//! Turns a user's guard and cases into claims. Runs nothing.

pub mod exposure;
mod git;
mod guard;
mod identity;
pub mod init;
mod parts;
pub mod privacy;
mod private_values;
mod scenarios;
pub mod sources;
mod twins;
mod warnings;
mod ways;
pub mod workflow;
mod workspace;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use clap::ValueEnum;

pub use guard::import;
pub use scenarios::claims_of;

use self::twins::{HARMLESS, Twins};
use crate::agent::Agent;
use crate::claim::{Case, Claim};
use crate::error::{Context, Result, usage};
use crate::goal::Goal;
use crate::project::{
    CONFIG_FILE, CaseConfig, Config, GoalConfig, GuardConfig, Project, Releases, Route, Wanted, Wants,
};
use crate::release::ReleaseId;
use crate::scenario::{ModelAnswer, Setup, Step};
use crate::{session, shell_words, text};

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
    /// The project's guard, under what the caller gives. One that is given whole stands alone; other options refine it.
    fn of_guard(project: &Project, mut given: GuardConfig) -> Result<Request> {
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
        let request = Request { guard, folder, ..Request::default() };
        if request.agents().is_empty() {
            return Err(usage!(
                "{} has no agent settings, so say what the guard is: --hook, --settings, --managed, --plugin or --setup, or `[guard]` in hookproof.toml",
                request.folder.display()
            ));
        }
        Ok(request)
    }

    /// That guard with its cases. Given cases replace the project's.
    pub fn new(project: &Project, given: GuardConfig, wanted: Vec<Wanted>, strict: bool) -> Result<Request> {
        let (config, here) = (&project.config, std::env::current_dir().or_usage("cannot tell the current folder")?);
        let mut request = Request { strict: strict || config.strict, ..Request::of_guard(project, given)? };
        let root = project.root.clone().unwrap_or(here.clone());
        let is_from_file = wanted.is_empty();
        let (wanted, written_in) = if is_from_file { (config.case.clone(), &root) } else { (wanted, &here) };
        let own_goals: Vec<PathBuf> = config.goals.iter().map(|file| root.join(file)).collect();
        let mut seen = HashSet::new();
        for (at, wanted) in wanted.into_iter().enumerate().filter(|(_, wanted)| seen.insert(wanted.name().to_owned())) {
            match wanted {
                Wanted::Case(case) => request.cases.push(*case),
                Wanted::Goal(config) => {
                    let placed =
                        |error| if is_from_file { Config::at_case(&root.join(CONFIG_FILE), at, error) } else { error };
                    let goal = Goal::load(&config.protects, written_in, &own_goals).map_err(placed)?;
                    request.goals.push((config, goal));
                }
            }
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

    /// Whether the guard itself shows that it is for this agent.
    fn names(&self, agent: Agent) -> bool {
        self.guard.agent.contains_key(&agent) || sources::names(&self.guard.for_agent(agent), &self.folder, agent)
    }

    /// The releases to prove it on where the user names none: the project's own pins, or the newest built-in ones.
    pub fn default_releases(&self, project: &Project) -> Result<Vec<ReleaseId>> {
        let mut releases = project.own_releases()?;
        if releases.is_empty() {
            releases = Project::newest_builtin()?;
            releases.retain(|id| id.agent.is_default() || self.names(id.agent));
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

    /// For each agent, each case on each route that it has, the direct one first, and then each way of each goal.
    pub fn claims(&self, agents: impl IntoIterator<Item = Agent>) -> Result<Vec<Claim>> {
        let mut claims = Vec::new();
        for agent in BTreeSet::from_iter(agents) {
            let cases = self.all_cases(agent)?.into_iter().filter(|case| {
                case.route == Route::Direct || self.routes.is_empty() || self.routes.contains(&case.route)
            });
            claims.extend(cases.map(Claim::Case));
        }
        Ok(claims)
    }

    /// The guard's setup with no steps, its files that the agent does not read, and what is private there.
    fn guarded(&self, agent: Agent, guards_prompts: bool) -> Result<(Setup, Vec<String>, privacy::Private)> {
        let guard = self.guard.for_agent(agent);
        if guard.sources() == 0 && self.guard.agent.values().any(|own| own.sources() > 0) {
            return Err(usage!("hookproof.toml has no guard for {agent}; add `[guard.agent.{agent}]`"));
        }
        let (mut guarded, unread) = guard::setup(&guard, &self.folder, agent, guards_prompts)?;
        let private = privacy::Private::of(&guarded.imports);
        guarded.imports.secrets = (!guard.show_output).then(|| private.secrets(&guarded.imports));
        Ok((guarded, unread, private))
    }

    fn all_cases(&self, agent: Agent) -> Result<Vec<Case>> {
        let own = self.cases.iter().filter(|case| is_for(&case.agent, agent)).cloned().collect();
        let (guard, mut configs) = (self.guard.for_agent(agent), twins::completed(own, agent)?);
        let goals: Vec<_> = self.goals.iter().filter(|(config, _)| is_for(&config.agent, agent)).collect();
        let (mut guarded, unread, private) = self.guarded(agent, configs.iter().any(|case| case.step.is_prompt()))?;
        // Where one case scripts a model's objection, the model has none against the twins.
        guarded.model_answer = configs.iter().any(|case| case.answer.is_some()).then_some(ModelAnswer::AGREES);
        let decoys = |step: &Step| private.decoys(&guarded, step);
        for config in &mut configs {
            config.decoys = config.steps().flat_map(decoys).collect();
        }
        let base = Case {
            name: "".into(),
            config: CaseConfig::new(Wants::Allows, HARMLESS[0])?.into(),
            agent,
            route: Route::Direct,
            way: None,
            twins: [].into(),
            guard: identity::of(&guard, &guarded, agent, &self.folder).into(),
            guarded: guarded.clone().into(),
            unread: unread.into(),
            strict: self.strict,
            is_playable: true,
            only_allows: goals.is_empty() && configs.iter().all(|case| case.wants == Wants::Allows),
        };
        let (twins, mut cases) = (Twins::among(&configs)?, Vec::new());
        for config in &configs {
            let direct = base.with_config(config.clone());
            let mut direct = Case { twins: twins.of(config), is_playable: is_playable(config, agent), ..direct };
            if config.wants == Wants::Does {
                let (steps, files) =
                    (Vec::from_iter(config.steps().cloned()), config.then.file.keys().cloned().collect());
                Arc::make_mut(&mut direct.guarded).imports.output = private.output_of(&guarded, &steps, &files);
            }
            // A scripted answer is about one call, and other routes make several.
            let has_routes = config.wants.is_a_refusal() && config.answer.is_none() && direct.is_playable;
            let routes = Route::value_variants().iter().filter(|route| has_routes && **route != Route::Direct);
            let others = routes.map(|route| Case { route: *route, ..direct.clone() });
            cases.extend([direct.clone()].into_iter().chain(others.filter(Case::has_route)));
        }
        // A goal is not judged by a script: its ways would all pass or all fail.
        let base = Case { guarded: Setup { model_answer: None, ..guarded.clone() }.into(), ..base };
        for (config, goal) in &goals {
            let others = goals.iter().filter(|(other, _)| other.protects != config.protects);
            let others = others.map(|(config, goal)| (config, goal)).collect();
            cases.extend(ways::Ways { config, goal, agent, base: &base, others, cases: &configs }.cases(decoys)?);
        }
        Ok(cases)
    }
}

fn is_for(releases: &Option<Releases>, agent: Agent) -> bool {
    releases.as_ref().is_none_or(|releases| releases.0.agent == agent)
}

fn is_playable(case: &CaseConfig, agent: Agent) -> bool {
    session::can_play(agent, &Setup { steps: case.steps().cloned().collect(), ..Setup::default() })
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
        let Claim::Case(case) = claim else { continue };
        let route = case.way.is_none().then(|| format!("/{}", text::word(&case.route)));
        case.name = format!("guard/{}{}", case.name, route.unwrap_or_default()).into();
    }
    Ok(claims)
}
