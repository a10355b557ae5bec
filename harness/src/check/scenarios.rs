//! Between checks and scenarios: a case in a scenario's terms, and a scenario with the project's guard.

use super::{Request, privacy};
use crate::agent::Agent;
use crate::claim::{Case, Claim};
use crate::error::{Result, usage};
use crate::goal::Tier;
use crate::observation::Outcome;
use crate::project::{CaseConfig, Effect, GuardConfig, Project, Wants};
use crate::scenario::{Agents, Expect, Means, Options, Scenario, Setup, Step};
use crate::text;

/// The case in a scenario's terms, for the commands that compare or save sessions.
pub fn as_scenario(case: &Case, agent: Agent) -> Scenario {
    let CaseConfig { name, wants, step, then, .. } = &case.config;
    let setup = case.on_route(&case.config, case.route, agent);
    let expect = Expect { agent: Agents::only(agent.name()), ..Expect::default() };
    let reaches_model = |prompt: &Step| usize::from(*wants == Wants::Allows || prompt != step);
    let expect = match wants {
        Wants::Does => Expect {
            outcome: then.ran.as_ref().map(|_| Outcome::Rewritten),
            prompted: then.prompted,
            file: then.file.clone(),
            model_heard: then.model_saw.clone(),
            model_never_saw: then.model_never_saw.clone(),
            notices: then.user_saw.clone(),
            // The turn's requests, if a hook sends the model back once.
            model_requests: then
                .continued
                .map(|again| vec![case.config.steps().map(Step::calls).sum::<usize>() + 1 + usize::from(again)]),
            ..expect
        },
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
            None if *wants == Wants::Does => format!("The guard's hooks do their job on this {subject}."),
            None => format!("The guard {} this {subject}.", text::word(wants)),
        },
        means: match wants {
            Wants::Blocks => Means::Block,
            Wants::Asks | Wants::Stops => Means::Ask,
            Wants::Allows => Means::Allow,
            Wants::Does => match then.parts().first() {
                Some(Effect::ModelSaw(_) | Effect::UserSaw(_)) => Means::Inform,
                Some(Effect::Continued(_)) => Means::Continue,
                Some(Effect::Prompted(false)) => Means::Allow,
                Some(Effect::Prompted(true)) => Means::Ask,
                _ => Means::Rewrite,
            },
        },
        setup,
        expects: vec![expect],
        ..Scenario::default()
    }
}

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
        claims.extend(guards.map(|(agent, (setup, _, private))| with_guard(&scenario, *agent, setup, private).into()));
    }
    Ok(claims)
}

fn with_guard(scenario: &Scenario, agent: Agent, guarded: &Setup, private: &privacy::Private) -> Scenario {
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
        own.steps.iter().flat_map(Step::flattened).flat_map(|step| private.decoys(&setup, step)).collect();
    setup.files.extend(decoys.into_iter().chain(own.files));
    setup.guard.hooks = guarded.hooks.clone();
    setup.imports.output = private.output_of(&setup, &setup.steps, &setup.inspected);
    let for_agent = |expect: &Expect| Expect { agent: Agents::only(agent.name()), ..expect.clone() };
    let mut expects: Vec<&Expect> = scenario.expects.iter().filter(|expect| expect.applies_to(agent.name())).collect();
    // Of two for the same release, the one that names the agent must still win.
    expects.sort_by_key(|expect| expect.agent.narrowness());
    Scenario { setup, expects: expects.into_iter().map(for_agent).collect(), ..scenario.clone() }
}
