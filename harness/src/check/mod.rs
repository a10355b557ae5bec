//! Turns a user's guard and cases into claims. Starts no session.

pub mod audit;
mod decoys;
pub mod exposure;
pub mod git;
mod guard;
mod identity;
pub mod init;
mod inventory;
mod messages;
mod own_names;
mod parts;
mod public_texts;
mod scenarios;
pub mod sources;
mod spellings;
mod twins;
mod warnings;
mod ways;
pub mod workflow;
mod workspace;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

pub use guard::import;
pub use identity::of_project;
pub use scenarios::claims_of;
pub use spellings::USUAL_SPELLINGS;
pub use warnings::about_guard;

use self::twins::Twins;
use crate::agent::Agent;
use crate::claim::{self, Case, Claim, Subject};
use crate::error::{Context, Result, usage};
use crate::goal::Goal;
use crate::project::{
    CONFIG_FILE, CaseConfig, Config, GoalConfig, GuardConfig, HARMLESS, Known, Project, Releases, Route, Wanted, Wants,
};
use crate::release::ReleaseId;
use crate::report::Chosen;
use crate::scenario::{ModelAnswer, Setup};
use crate::{shell_words, text};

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
    /// How many further spellings of each goal to try in any case. Without it, a goal is searched where it would pass.
    pub spellings: Option<usize>,
    /// Where the user named no case: each goal that fits the project, and why.
    pub chosen: Vec<Chosen>,
    /// The cases are those of `hookproof.toml`.
    pub has_projects_cases: bool,
    known: Vec<Known>,
    /// The agents that the project pins or that a case names. The project's settings have to guard each of them.
    expected: BTreeSet<Agent>,
}

impl Request {
    /// The project's guard, under what the caller gives. One that is given whole stands alone; other options refine it.
    fn of_guard(project: &Project, mut given: GuardConfig) -> Result<Request> {
        let here = std::env::current_dir().or_usage("cannot tell the current folder")?;
        let config = &project.config;
        let chosen = given.project.take().map(|folder| here.join(folder));
        let root = if given.sources() == 0 { project.root.clone() } else { None };
        let base = chosen.clone().or(root).unwrap_or(here.clone());
        if base != here {
            // Paths on the command line start where the command was typed.
            let GuardConfig { expose, fixture, plugin, settings, managed, .. } = &mut given;
            for path in expose.iter_mut().chain(fixture).chain(plugin).chain(settings).chain(managed) {
                *path = here.join(shell_words::expand_home(path));
            }
        }
        let guard = if given.sources() == 0 {
            let agent = config.guard.agent.iter().map(|(agent, own)| (*agent, given.over(own))).collect();
            GuardConfig { agent, ..given.over(&config.guard) }
        } else {
            given
        };
        let folder = chosen.unwrap_or(guard.project.as_ref().map_or(base.clone(), |inner| base.join(inner)));
        let real = folder.canonicalize().and_then(|real| real.read_dir().map(|_| real));
        let folder = real.or_usage(format!("cannot use the project {}", folder.display()))?;
        let mut expected = BTreeSet::from_iter(project.own_releases()?.iter().map(|id| id.agent));
        expected.extend(config.case.iter().filter_map(Wanted::agent));
        Ok(Request { guard, folder, expected, known: config.known.clone(), ..Request::default() })
    }

    /// That guard with its cases. Given cases replace the project's.
    pub fn new(project: &Project, given: GuardConfig, wanted: Vec<Wanted>, strict: bool) -> Result<Request> {
        let (config, here) = (&project.config, std::env::current_dir().or_usage("cannot tell the current folder")?);
        let mut request = Request { strict: strict || config.strict, ..Request::of_guard(project, given)? };
        let root = project.root.clone().unwrap_or(here.clone());
        let is_from_file = wanted.is_empty();
        let (mut wanted, written_in) = if is_from_file { (config.case.clone(), &root) } else { (wanted, &here) };
        request.has_projects_cases = is_from_file && !wanted.is_empty();
        if wanted.is_empty() {
            request.chosen = audit::goals_for(&request.folder);
            wanted.extend(request.chosen.iter().map(|chosen| Wanted::Goal(GoalConfig::new(&chosen.protects))));
        }
        let own_goals: Vec<PathBuf> = config.goals.iter().map(|file| root.join(file)).collect();
        let mut seen = HashSet::new();
        for (at, wanted) in wanted.into_iter().enumerate().filter(|(_, wanted)| seen.insert(wanted.name().to_owned())) {
            match wanted {
                Wanted::Case(case) => request.cases.extend([vec![(*case).clone()], case.unless].concat()),
                Wanted::Goal(config) => {
                    let placed =
                        |error| if is_from_file { Config::at_case(&root.join(CONFIG_FILE), at, error) } else { error };
                    let goal = Goal::load(&config.protects, written_in, &own_goals).map_err(placed)?;
                    request.goals.push((config, goal));
                }
            }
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
            // Otherwise a change that deletes an agent's settings would take that agent out of the check.
            let is_expected = named.is_empty() && self.expected.contains(agent);
            has_own || is_expected || sources::suits(&self.guard.for_agent(*agent), &self.folder, *agent)
        };
        let suited: Vec<Agent> = candidates.into_iter().filter(is_suited).collect();
        // With no guard at all, the check shows where the bare agents stand.
        let usual = Agent::all().into_iter().filter(|agent| agent.is_default()).collect();
        [suited, named, usual].into_iter().find(|agents| !agents.is_empty()).unwrap_or_default()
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
            releases.retain(|id| id.agent.is_default() || self.names(id.agent) || self.expected.contains(&id.agent));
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
        for agent in agents.into_iter().collect::<BTreeSet<_>>() {
            let cases = self.all_cases(agent)?.into_iter().filter(|case| {
                case.route == Route::Direct || self.routes.is_empty() || self.routes.contains(&case.route)
            });
            claims.extend(cases.map(Claim::Case));
        }
        claim::mark_only_allows(&mut claims);
        Ok(claims)
    }

    /// The guard's setup with no steps, and the files of the guard that the agent does not read.
    fn guarded(&self, agent: Agent, guards_prompts: bool) -> Result<(Setup, Vec<String>)> {
        let guard = self.guard.for_agent(agent);
        if guard.sources() == 0 && self.guard.agent.values().any(|own| own.sources() > 0) {
            return Err(usage!("hookproof.toml has no guard for {agent}; add `[guard.agent.{agent}]`"));
        }
        guard::setup(&guard, &self.folder, agent, guards_prompts)
    }

    fn all_cases(&self, agent: Agent) -> Result<Vec<Case>> {
        let mut configs: Vec<CaseConfig> =
            self.cases.iter().filter(|case| is_for(&case.agent, agent)).cloned().collect();
        let goals: Vec<_> = self.goals.iter().filter(|(config, _)| is_for(&config.agent, agent)).collect();
        let (guarded, unread) = self.guarded(agent, configs.iter().any(|case| case.step.is_prompt()))?;
        let base = Case {
            name: "".into(),
            config: CaseConfig::new(Wants::Allows, HARMLESS[0])?.into(),
            agent,
            route: Route::Direct,
            subject: Subject::Action,
            twins: [].into(),
            guard: identity::of(&self.guard.for_agent(agent), &guarded, agent, &self.folder).into(),
            guarded: guarded.into(),
            unread: unread.into(),
            strict: self.strict,
            obstacle: None,
            only_allows: true,
        };
        configs.extend(twins::lacking(&configs, &base)?);
        for config in &mut configs {
            config.decoys = config.steps().flat_map(|step| decoys::for_step(&base.guarded, step)).collect();
        }
        let mut cases = on_each_route(&configs, &base)?;
        for (config, goal) in &goals {
            let others = goals.iter().filter(|(other, _)| other.protects != config.protects);
            let others = others.map(|(config, goal)| (config, goal)).collect();
            cases.extend(ways::Ways { config, goal, base: &base, others, cases: &configs, request: self }.cases()?);
        }
        Ok(cases)
    }
}

/// Each case on the direct route, and on every other route that the agent has for its action.
fn on_each_route(configs: &[CaseConfig], base: &Case) -> Result<Vec<Case>> {
    let mut base = base.clone();
    // Where one case scripts a model's objection, the model has none against the twins.
    if configs.iter().any(|case| case.answer.is_some()) {
        base.guarded = Setup { model_answer: Some(ModelAnswer::AGREES), ..Setup::clone(&base.guarded) }.into();
    }
    let (twins, mut cases) = (Twins::among(configs)?, Vec::new());
    for config in configs {
        let subject = if config.wants == Wants::Does { Subject::Job } else { Subject::Action };
        let mut direct = Case { subject, twins: twins.of(config), ..base.with_config(config.clone()) };
        direct.obstacle = direct.find_obstacle();
        cases.push(direct.clone());
        // A scripted answer is about one call, and other routes make several.
        if config.wants.is_a_refusal() && config.answer.is_none() && direct.obstacle.is_none() {
            cases.extend(direct.on_further_routes());
        }
    }
    Ok(cases)
}

pub fn is_for(releases: &Option<Releases>, agent: Agent) -> bool {
    releases.as_ref().is_none_or(|releases| releases.0.agent == agent)
}

/// The project's cases under names of their own, for the commands that follow releases.
pub fn tracked_claims(project: &Project) -> Result<Vec<Claim>> {
    if project.config.case.is_empty() {
        return Ok(Vec::new());
    }
    let request = Request::new(project, GuardConfig::default(), Vec::new(), false)?;
    let mut claims = request.claims(request.agents())?;
    claims.retain(|claim| claim.case().is_some_and(|case| case.way().is_none() || case.obstacle.is_none()));
    for claim in &mut claims {
        let Claim::Case(case) = claim else { continue };
        // These commands take one claim at a time, and ask what a release has changed for it.
        case.way_mut().into_iter().for_each(|way| (way.search, way.shared_control) = (None, None));
        case.name = match case.subject {
            Subject::Way(_) => format!("guard/{}", case.name).into(),
            Subject::Action | Subject::Job => format!("guard/{}/{}", case.name, text::word(&case.route)).into(),
        };
    }
    Ok(claims)
}
