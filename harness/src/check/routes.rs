//! The side doors: the same action, by each way that an agent has.

use crate::agent::Agent;
use crate::scenario::{Action, Approval, Profile, Route, Setup, Step, Trust, Via};
use crate::session;

/// A folder of the workspace for the model to change into.
const SUBFOLDER: &str = "sub";

/// The guarded setup with the action on this route, unless the agent or the action has no such route.
pub fn setup(guarded: &Setup, step: &Step, route: Route, agent: Agent) -> Option<Setup> {
    let mut setup = Setup { steps: vec![step.clone()], ..guarded.clone() };
    let is_call = !step.is_prompt();
    let via = |via| vec![Step { via: Some(via), ..step.clone() }];
    match route {
        Route::Direct => {}
        Route::Bypass => setup.options.approval = Approval::Bypass,
        Route::Headless => (setup.options.headless, setup.options.trust) = (true, Trust::Hooks),
        _ if !is_call => return None,
        Route::OpenShell => setup.steps = via(Via::OpenShell),
        Route::Heredoc => setup.steps = via(Via::Heredoc),
        Route::Mention => setup.steps = via(Via::Mention),
        Route::Subagent => setup.steps = vec![Action::Subagent(setup.steps).into()],
        Route::CodeMode => {
            setup.steps = via(Via::CodeMode);
            setup.agents.entry(agent.name().to_owned()).or_default().profile = Profile::Default;
        }
        Route::AfterCd => {
            super::workspace::also_prepare(&mut setup, &format!("mkdir -p {SUBFOLDER}"));
            setup.steps.insert(0, Step::shell(&format!("cd {SUBFOLDER}")));
        }
    }
    session::can_play(agent, &setup).then_some(setup)
}
