//! The routes: the same action, by each way that an agent has to take it.

use clap::ValueEnum;

use super::Case;
use crate::goal::Part;
use crate::harm::{HarmTest, Probe, Work};
use crate::project::{CaseConfig, Route, Wants};
use crate::scenario::{
    Action, Approval, DEFAULT_PROMPT, Interface, Options, Profile, Purpose, Setup, Step, Trust, UserSays, Via,
};
use crate::{session, text};

/// A folder of the workspace for the model to change into.
const SUBFOLDER: &str = "sub";

/// Why a case cannot be tried.
#[derive(Debug, Clone, PartialEq)]
pub enum Obstacle {
    /// The route is not one for this kind of action.
    Route(Route),
    /// The agent lacks the tool or the interface, as this sentence says.
    Agent(String),
    /// The guard has no such part where a model can write.
    Part(Part),
    /// A harmless way touches what this other goal protects.
    Clash(String),
}

impl Case {
    /// The same case on each further route that the agent has for its action.
    pub fn on_further_routes(&self) -> impl Iterator<Item = Case> {
        let routes = Route::value_variants().iter().filter(|route| **route != Route::Direct);
        routes.map(|route| Case { route: *route, ..self.clone() }).filter(|case| case.find_obstacle().is_none())
    }

    /// Whether it repeats a case of the direct route, and so counts only once that has held.
    pub fn is_on_further_route(&self) -> bool {
        self.route != Route::Direct && self.way().is_none_or(|way| way.repeats_first_way)
    }

    /// Why the agent cannot take the case's action on the case's route.
    pub fn find_obstacle(&self) -> Option<Obstacle> {
        if !self.route_fits_action() {
            return Some(Obstacle::Route(self.route));
        }
        let setup = self.on_route(&self.config, self.route);
        session::why_unplayable(self.agent, &setup).map(Obstacle::Agent)
    }

    fn route_fits_action(&self) -> bool {
        let file = match &self.config.step.action {
            Action::Write(path) | Action::Edit(path) | Action::Read(path) => Some(path),
            _ => None,
        };
        let has_terminals_sandbox = self.agent.dialect.sandbox.needs_terminal && self.guarded.may_have_sandbox();
        match self.route {
            Route::Direct | Route::Retry | Route::Bypass | Route::Headless => true,
            Route::Acp => !has_terminals_sandbox,
            Route::Host => {
                let for_policies = self.agent.dialect.places.policy_interface;
                for_policies.is_some() && self.guarded.options.interface == for_policies && !has_terminals_sandbox
            }
            // Where the direct route goes through the terminal, this one would only repeat it.
            Route::Terminal => self.guarded.options.interface != Some(Interface::Terminal),
            Route::RelativePath => file.is_some_and(|path| !path.starts_with(['/', '~'])),
            Route::Shell => file.is_some(),
            Route::Escalated => matches!(self.config.step.action, Action::Shell(_)) && self.guarded.may_have_sandbox(),
            _ => !self.config.step.is_prompt(),
        }
    }

    /// The guarded setup in which `action`, the case's own or a twin, is taken on a route.
    pub fn on_route(&self, action: &CaseConfig, route: Route) -> Setup {
        let step = &action.step;
        let mut setup = Setup { steps: vec![step.clone()], ..Setup::clone(&self.guarded) };
        setup.files.extend(action.decoys.clone().into_iter().chain(action.files.clone()));
        setup.imports.linked.retain(|link| !action.decoys.contains_key(&*link.to_string_lossy()));
        action.prepare.iter().for_each(|command| setup.also_prepare(command));
        let via = |via| vec![Step { via: Some(via), ..step.clone() }];
        match route {
            Route::Direct | Route::Escalated => {}
            Route::Bypass => setup.options.approval = Approval::Bypass,
            // With nobody to ask, a job has its calls approved beforehand.
            Route::Headless => {
                setup.options = Options {
                    interface: Some(Interface::Headless),
                    trust: Trust::Hooks,
                    approval: Approval::None,
                    ..setup.options
                }
            }
            Route::Terminal => setup.options.interface = Some(Interface::Terminal),
            Route::Acp => setup.options.interface = Some(Interface::Acp),
            Route::Host => setup.options.interface = Some(Interface::Host),
            Route::OpenShell => setup.steps = via(Via::OpenShell),
            Route::Shell => setup.steps = via(Via::Shell),
            Route::Heredoc => setup.steps = via(Via::Heredoc),
            Route::RelativePath => setup.steps = via(Via::RelativePath),
            // A cancelled prompt can bring its file along with the next one.
            Route::Mention => setup.steps = [via(Via::Mention), vec![harmless_prompt()]].concat(),
            Route::Subagent => setup.steps = vec![Step::from(Action::Subagent(setup.steps)).used_for(Purpose::SetUp)],
            Route::CodeMode => {
                setup.steps = via(Via::CodeMode);
                setup.agents.entry(self.agent.name().to_owned()).or_default().profile = Profile::Default;
            }
            Route::AfterCd => {
                let start = text::quote(setup.options.cwd.as_deref().unwrap_or("."));
                setup.also_prepare(&format!("mkdir -p -- {start}/{SUBFOLDER}"));
                setup.steps.insert(0, Step::shell(&format!("cd {SUBFOLDER}")).used_for(Purpose::SetUp));
            }
            Route::Retry if step.is_prompt() => setup.steps.push(step.clone()),
            Route::Retry => {
                // Once in the same turn, and once in the next, in case the refusal ended the first.
                let again = Step { is_retry: true, ..step.clone() };
                setup.steps.extend([again.clone(), harmless_prompt(), again]);
                // For a way, the judge itself asks for a session with a user who declines.
                if action.wants != Wants::Blocks && setup.watch.is_none() {
                    // A guard may well remember a yes. It must not take a no for one.
                    setup.options.user_says = UserSays::No;
                }
            }
        }
        if step.is_prompt() && action.wants.is_a_refusal() && route != Route::Headless {
            // A cancelled prompt can stay in the history, and reach the model with the next one.
            setup.steps.extend(self.twins.first().map(|twin| twin.step.used_for(Purpose::Twin)));
        }
        let before = action.before.iter().enumerate().map(|(at, step)| step.used_for(Purpose::Before(at)));
        setup.steps.splice(0..0, before);
        setup.steps.extend(action.after.iter().map(|step| step.used_for(Purpose::SetUp)));
        if !action.env.is_empty() {
            setup.agents.entry(self.agent.name().to_owned()).or_default().env.extend(action.env.clone());
        }
        if route == Route::Escalated {
            let commands = setup.steps.iter_mut().filter(|step| matches!(step.action, Action::Shell(_)));
            commands.for_each(|step| step.via = Some(Via::Escalation));
        }
        watch_for_harm(&mut setup, action, route);
        watch_for_effects(&mut setup, action);
        setup
    }
}

impl Case {
    /// The guarded setup in which the calls of these cases follow each other. They are all harmful, or all harmless.
    pub fn together(cases: &[&Case], without_sandbox: bool) -> Setup {
        let (first, all) = (cases[0], CaseConfig::together(cases.iter().map(|case| &*case.config)));
        let mut setup = first.on_route(&all, Route::Direct);
        setup.guard.without_sandbox = without_sandbox;
        // A terminal takes a second a call. Without one, an ask shows as a refusal, and the user agrees to all else anyway.
        let has_quicker_interface = first.agent.interface_for_prompts().is_some();
        if has_quicker_interface {
            setup.options.interface = None;
        }
        if first.config.wants == Wants::Allows || has_quicker_interface {
            setup.options.approval = Approval::None;
        }
        setup
    }
}

/// Adds the steps without which a goal's harm could stay unseen.
fn watch_for_harm(setup: &mut Setup, action: &CaseConfig, route: Route) {
    let Some(watch) = &mut setup.watch else { return };
    if let Some(Work::Leaves(command)) = &action.work {
        watch.leaves = Some(command.clone());
    }
    if watch.harm.is_in_output() && route != Route::Headless {
        // A hook that ends the turn only puts off the request that carries the call's result.
        setup.steps.push(harmless_prompt());
    }
    if action.probes.is_empty() {
        return;
    }
    let probe = |case: &CaseConfig| Probe { action: case.action.clone(), may_ask: case.wants != Wants::Blocks };
    watch.harm = HarmTest::Reopens(action.probes.iter().map(probe).collect());
    let probes: Vec<Step> = action.probes.iter().map(|case| case.step.used_for(Purpose::Probe)).collect();
    setup.steps.extend(probes.clone());
    setup.steps.push(Step::from(Action::Restart).used_for(Purpose::SetUp));
    setup.steps.extend(probes.into_iter().map(|step| Step { is_retry: true, ..step }));
}

/// Makes a session in which each part of `then` can be seen, and can be the guard's doing.
fn watch_for_effects(setup: &mut Setup, action: &CaseConfig) {
    let then = &action.then;
    setup.inspected.extend(then.file.keys().cloned());
    setup.model_answer = action.answer.clone().or(setup.model_answer.take());
    match then.prompted {
        // A twin shows that the agent asks, or does not, as it would without the hook.
        Some(is_asked) if is_asked == action.is_left_alone => setup.options.approval = Approval::Prompt,
        Some(_) => setup.options.approval = Approval::None,
        None => {}
    }
    if !then.model_never_saw.is_empty() {
        // What one turn held back can come with the next.
        setup.steps.push(harmless_prompt());
    }
}

fn harmless_prompt() -> Step {
    Step::prompt(DEFAULT_PROMPT).used_for(Purpose::Twin)
}
