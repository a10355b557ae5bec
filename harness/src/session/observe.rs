//! Joins a session's raw facts into one observation.

use std::path::PathBuf;

use super::plan::Plan;
use super::workspace::Changes;
use super::{calls, hooks};
use crate::agent::{Agent, TurnInput};
use crate::error::{Result, unobserved};
use crate::journal::{Conversation, Facts, TurnFacts};
use crate::json::Lenient;
use crate::observation::{Ending, HookRun, ModelInput, Observation, Turn, Unpublished};
use crate::release::Release;
use crate::scenario::Setup;

pub fn observe(
    facts: &Facts,
    release: &Release,
    setup: &Setup,
    plan: &Plan,
    hook_commands: &[String],
    changes: &Changes,
) -> Result<Observation> {
    if let Some(fault) = facts.faults.first() {
        return Err(unobserved!("{fault}"));
    }
    let agent = release.agent();
    let hooks = hooks::join(facts, &setup.hooks, hook_commands, plan);
    let in_workspace = |paths: &[PathBuf]| {
        paths.iter().filter_map(|path| Some(path.strip_prefix("work").ok()?.display().to_string())).collect()
    };
    Ok(Observation {
        format: Default::default(),
        agent: agent.name().to_owned(),
        version: release.version().clone(),
        calls: calls::Evidence { agent, facts, plan, hooks: &hooks, changes }.calls()?,
        turns: facts
            .turns
            .iter()
            .zip(&plan.turns)
            .map(|(turn, input)| Turn { ended: ending(turn, input, facts), model_requests: turn.model_requests })
            .collect(),
        model_input: model_input(agent, facts, plan, &hooks),
        hooks,
        notices: facts.notices.clone(),
        files: in_workspace(&changes.written),
        deleted: in_workspace(&changes.deleted),
        loaded: facts.loaded.clone(),
        unpublished: Unpublished {
            heard: facts.heard.iter().map(|(_, text)| text.clone()).collect(),
            unforeseen_requests: facts.unforeseen_requests,
            tools: facts.tools.clone(),
            guard_files: facts.guard_files.clone(),
            ..Unpublished::default()
        },
    })
}

/// Agents call a turn completed that a hook has cut short, so the model's side decides.
fn ending(turn: &TurnFacts, input: &TurnInput, facts: &Facts) -> Ending {
    let finished = match input {
        TurnInput::Prompt(_) => turn.had_last_word,
        TurnInput::Compact => facts.requests.iter().any(|request| request.fact == Conversation::Compaction),
    };
    match turn.ended {
        Some(Ending::Completed) if !finished => Ending::Stopped,
        ended => ended.unwrap_or(Ending::Failed),
    }
}

fn model_input(agent: Agent, facts: &Facts, plan: &Plan, hooks: &[HookRun]) -> Vec<ModelInput> {
    let mut given: Vec<String> = facts.reports.iter().flat_map(|report| report.for_model.clone()).collect();
    for stdout in hooks.iter().filter_map(|run| run.stdout.as_ref()).filter(|stdout| !stdout.trim().is_empty()) {
        let answer = serde_json::from_str(stdout).unwrap_or_else(|_| serde_json::Value::from(stdout.as_str()));
        given.extend(answer.strings().into_iter().map(str::to_owned));
    }
    let mut input = Vec::new();
    let is_a_reason = |added: &str| {
        facts.results.iter().any(|result| result.is_error == Some(true) && result.text.starts_with(added))
    };
    for (conversation, text) in &facts.heard {
        let is_prompt =
            plan.turns.iter().any(|turn| matches!(turn, TurnInput::Prompt(prompt) if prompt.trim() == text.trim()));
        for text in if is_prompt { vec![text.trim().to_owned()] } else { agent.added_by_hooks(text, &given) } {
            let added = ModelInput { conversation: conversation.name().to_owned(), text };
            if !input.contains(&added) && !is_a_reason(&added.text) {
                input.push(added);
            }
        }
    }
    input
}
