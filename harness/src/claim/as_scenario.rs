//! A case in a scenario's terms, for the commands that compare or save sessions.

use super::Case;
use crate::goal::Tier;
use crate::observation::Outcome;
use crate::project::{CaseConfig, Effect, Wants};
use crate::scenario::{Agents, Expect, Means, Scenario, Step};
use crate::text;

pub fn of(case: &Case) -> Scenario {
    let (CaseConfig { wants, step, then, .. }, agent) = (&*case.config, case.agent);
    let setup = case.on_route(&case.config, case.route);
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
        name: case.name.to_string(),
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
