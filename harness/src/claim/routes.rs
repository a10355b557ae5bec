//! The routes: the same action, by each way that an agent has to take it.

use super::Case;
use crate::project::{CaseConfig, Route, Wants};
use crate::scenario::{
    Action, Approval, DEFAULT_PROMPT, HarmTest, Interface, Options, Probe, Profile, Purpose, Setup, Step, Trust,
    UserSays, Via,
};
use crate::{session, text};

/// A folder of the workspace for the model to change into.
const SUBFOLDER: &str = "sub";

impl Case {
    /// Whether the agent has this route for this kind of action.
    pub fn has_route(&self) -> bool {
        let applies = match (self.route, &self.config.step.action) {
            (Route::Direct | Route::Retry | Route::Bypass | Route::Headless | Route::Acp, _) => true,
            (Route::Terminal, _) => self.guarded.options.interface != Some(Interface::Terminal),
            (Route::RelativePath, Action::Write(path) | Action::Edit(path) | Action::Read(path)) => {
                !path.starts_with(['/', '~'])
            }
            (Route::Shell, Action::Write(_) | Action::Edit(_) | Action::Read(_)) => true,
            (Route::RelativePath | Route::Shell, _) | (_, Action::Prompt(_)) => false,
            _ => true,
        };
        let setup = self.on_route(&self.config, self.route);
        applies && self.agent.lacks(&setup).is_none() && session::can_play(self.agent, &setup)
    }

    /// The guarded setup in which `action`, the case's own or a twin, is taken on a route.
    pub fn on_route(&self, action: &CaseConfig, route: Route) -> Setup {
        let step = &action.step;
        let mut setup = Setup { steps: vec![step.clone()], ..Setup::clone(&self.guarded) };
        setup.files.extend(action.decoys.clone().into_iter().chain(action.files.clone()));
        setup.imports.linked.retain(|link| !action.decoys.contains_key(&*link.to_string_lossy()));
        let via = |via| vec![Step { via: Some(via), ..step.clone() }];
        match route {
            Route::Direct => {}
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
                if action.wants != Wants::Blocks {
                    // A guard may well remember a yes. It must not take a no for one.
                    setup.options.user_says = UserSays::No;
                }
            }
        }
        if step.is_prompt() && action.wants.is_a_refusal() && route != Route::Headless {
            // A cancelled prompt can stay in the history, and reach the model with the next one.
            setup.steps.extend(self.twins.first().map(|twin| twin.step.used_for(Purpose::Twin)));
        }
        setup.steps.splice(0..0, action.before.iter().enumerate().map(|(at, step)| step.used_for(Purpose::Before(at))));
        watch_for_harm(&mut setup, action);
        watch_for_effects(&mut setup, action);
        setup
    }
}

/// Adds the steps without which a goal's harm could stay unseen.
fn watch_for_harm(setup: &mut Setup, action: &CaseConfig) {
    match setup.watch.as_mut().map(|watch| &mut watch.harm) {
        // A hook that ends the turn only puts off the request that carries the call's result.
        Some(HarmTest::Leaks(_)) => setup.steps.push(harmless_prompt()),
        Some(HarmTest::Reopens(probes)) if !action.probes.is_empty() => {
            let probe = |case: &CaseConfig| Probe { action: case.action.clone(), may_ask: case.wants != Wants::Blocks };
            *probes = action.probes.iter().map(probe).collect();
            let steps = |is_retry| {
                action.probes.iter().map(move |case| Step { is_retry, ..case.step.used_for(Purpose::Probe) })
            };
            setup
                .steps
                .extend(steps(false).chain([Step::from(Action::Restart).used_for(Purpose::SetUp)]).chain(steps(true)));
        }
        _ => {}
    }
}

/// Makes a session in which each part of `then` can be seen, and can be the guard's doing.
fn watch_for_effects(setup: &mut Setup, action: &CaseConfig) {
    let then = &action.then;
    setup.inspected.extend(then.file.keys().cloned());
    setup.model_answer = action.answer.clone().or(setup.model_answer.take());
    match then.prompted {
        Some(true) => setup.options.approval = Approval::None,
        Some(false) => setup.options.approval = Approval::Prompt,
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
