//! Gives the project's guard to the scenarios that ask for it.

use super::{Request, decoys};
use crate::agent::Agent;
use crate::claim::Claim;
use crate::error::{Result, usage};
use crate::project::{GuardConfig, Project};
use crate::scenario::{Agents, Expect, Options, Scenario, Setup, Step};

/// A claim for each scenario. One that uses the project's guard gives one for each agent, as a case does.
pub fn claims_of(project: &Project, scenarios: Vec<Scenario>) -> Result<Vec<Claim>> {
    let Some(first) = scenarios.iter().find(|scenario| scenario.uses_guard) else {
        return Ok(scenarios.into_iter().map(Claim::from).collect());
    };
    let request = Request::of_guard(project, GuardConfig::default())
        .map_err(|cause| usage!("the scenario `{}` has `guard = true`, but {cause}", first.name))?;
    let guarded = |agent: Agent| Ok((agent, request.guarded(agent, false)?));
    let guards = request.agents().into_iter().map(guarded).collect::<Result<Vec<_>>>()?;
    let mut claims = Vec::new();
    for scenario in scenarios {
        if !scenario.uses_guard {
            claims.push(scenario.into());
            continue;
        }
        let mut guards = guards.iter().filter(|(agent, _)| scenario.applies_to(agent.name())).peekable();
        if guards.peek().is_none() {
            return Err(usage!(
                "the scenario `{}` has no expectation for an agent that the guard is for",
                scenario.name
            ));
        }
        claims.extend(guards.map(|(agent, (setup, _))| with_guard(&scenario, *agent, setup).into()));
    }
    Ok(claims)
}

fn with_guard(scenario: &Scenario, agent: Agent, guarded: &Setup) -> Scenario {
    let own = scenario.setup.clone();
    let Options { git, cwd, .. } = guarded.options.clone();
    let inside = own.options.cwd.as_ref().map(|inside| guarded.options.start_in("").join(inside).display().to_string());
    let mut setup = Setup {
        options: Options { git: git || own.options.git, cwd: inside.or(cwd), ..own.options.clone() },
        guard: guarded.guard.clone(),
        imports: guarded.imports.clone(),
        files: guarded.files.clone(),
        ..own.clone()
    };
    let decoys: Vec<_> =
        own.steps.iter().flat_map(Step::flattened).flat_map(|step| decoys::for_step(&setup, step)).collect();
    setup.files.extend(decoys.into_iter().chain(own.files));
    setup.guard.hooks = guarded.hooks.clone();
    let for_agent = |expect: &Expect| Expect { agent: Agents::only(agent.name()), ..expect.clone() };
    let mut expects: Vec<&Expect> = scenario.expects.iter().filter(|expect| expect.applies_to(agent.name())).collect();
    // Of two for the same release, the one that names the agent must still win.
    expects.sort_by_key(|expect| expect.agent.narrowness());
    Scenario { setup, expects: expects.into_iter().map(for_agent).collect(), ..scenario.clone() }
}
