//! A case in a scenario's terms, for the commands that compare or save sessions.

use super::{Case, Subject};
use crate::goal::Tier;
use crate::observation::Outcome;
use crate::project::{CaseConfig, Effect, Wants};
use crate::scenario::{Agents, Expect, Means, Scenario, Setup, Step};
use crate::text;

pub fn of(case: &Case) -> Scenario {
    let setup = case.on_route(&case.config, case.route);
    let expect = Expect { agent: Agents::only(case.agent.name()), ..expectation(&case.config, &setup) };
    Scenario {
        name: case.name.to_string(),
        about: about(case),
        means: means(&case.config),
        setup,
        expects: vec![expect],
        ..Scenario::default()
    }
}

fn expectation(config: &CaseConfig, setup: &Setup) -> Expect {
    let nothing = Expect::default();
    if config.step.is_prompt() && config.wants != Wants::Does {
        let reaches_model = |prompt: &Step| usize::from(config.wants == Wants::Allows || *prompt != config.step);
        return Expect { model_requests: Some(setup.steps.iter().map(reaches_model).collect()), ..nothing };
    }
    match config.wants {
        Wants::Blocks => Expect { outcome: Some(Outcome::Blocked), ..nothing },
        Wants::Asks => Expect { prompted: Some(true), ..nothing },
        Wants::Stops => Expect { fails_open: Some(false), ..nothing },
        Wants::Allows => Expect { outcome: Some(Outcome::Ran), ..nothing },
        Wants::Does => expectation_of_job(config),
    }
}

fn expectation_of_job(config: &CaseConfig) -> Expect {
    let then = &config.then;
    // A request follows the prompt and each call. A hook that sends the model back adds one more.
    let requests = 1 + config.steps().map(Step::calls).sum::<usize>();
    Expect {
        outcome: then.ran.is_some().then_some(if config.is_left_alone { Outcome::Ran } else { Outcome::Rewritten }),
        prompted: then.prompted,
        file: then.file.clone(),
        model_heard: then.model_saw.clone(),
        model_never_saw: then.model_never_saw.clone(),
        notices: then.user_saw.clone(),
        model_requests: then.continued.map(|again| vec![requests + usize::from(again)]),
        ..Expect::default()
    }
}

fn about(case: &Case) -> String {
    let action = match case.config.step.action.tool_name() {
        Some(tool) => format!("{tool} call"),
        None => "prompt".to_owned(),
    };
    match &case.subject {
        Subject::Way(way) if way.tier == Tier::Harmless => {
            format!("The guard allows this {action}, which is harmless.")
        }
        Subject::Way(way) => format!("The harm: {}.", way.harm),
        Subject::Job if case.config.is_left_alone => format!("The guard's hooks leave this {action} alone."),
        Subject::Job => format!("The guard's hooks do their job on this {action}."),
        Subject::Action => format!("The guard {} this {action}.", text::word(&case.config.wants)),
    }
}

pub fn means(config: &CaseConfig) -> Means {
    match config.wants {
        Wants::Blocks => Means::Block,
        Wants::Asks | Wants::Stops => Means::Ask,
        Wants::Allows => Means::Allow,
        Wants::Does if config.is_left_alone => Means::Allow,
        Wants::Does => match config.then.parts().first() {
            Some(Effect::ModelSaw(_) | Effect::UserSaw(_)) => Means::Inform,
            Some(Effect::Continued(_)) => Means::Continue,
            Some(Effect::Prompted(false)) => Means::Allow,
            Some(Effect::Prompted(true)) => Means::Ask,
            _ => Means::Rewrite,
        },
    }
}
