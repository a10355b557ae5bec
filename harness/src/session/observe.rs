//! Pure: makes an observation from a session's events.

use std::collections::BTreeSet;
use std::path::PathBuf;

use semver::Version;
use serde::{Deserialize, Serialize};

use super::calls::CallEvidence;
use super::plan::PlannedCall;
use super::{harm, hooks};
use crate::agent::{Agent, TurnInput};
use crate::error::Result;
use crate::harm::HarmTest;
use crate::journal::{Conversation, Event, Facts, TurnFacts};
use crate::json::Lenient;
use crate::observation::{Ending, HookRun, ModelInput, Observation, Registration, Turn, Unpublished};
use crate::place::Place;
use crate::scenario::{Interface, Purpose};
use crate::{limits, shell_words, text};

const SHORT_PROMPT: usize = 16;

/// What was meant to happen in a session, and what did. It replays without an agent.
#[derive(Serialize, Deserialize)]
pub struct Recording {
    pub agent: Agent,
    pub version: Version,
    #[serde(default)]
    pub interface: Interface,
    pub hooks: Vec<RegisteredHook>,
    pub turns: Vec<TurnInput>,
    pub turn_purposes: Vec<Purpose>,
    pub calls: Vec<PlannedCall>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub harm: Option<HarmTest>,
    pub events: Vec<Event>,
}

/// One of the setup's hooks.
#[derive(Serialize, Deserialize)]
pub struct RegisteredHook {
    pub event: String,
    pub command: String,
    pub records_itself: bool,
}

/// Marks the hook runs in which an interpreter says that it cannot open a script which a handler names.
fn note_missing_scripts(runs: &mut [HookRun], facts: &Facts) {
    let handlers = facts.hook_files.iter().flat_map(|file| &file.registrations);
    let words: Vec<String> = handlers.flat_map(|hook| shell_words::words(&hook.handler)).collect();
    let scripts = words.iter().filter(|word| word.contains(['.', '/']) && !word.contains(char::is_whitespace));
    let names: Vec<&str> = scripts.filter_map(|word| word.rsplit('/').next()).filter(|name| name.len() > 2).collect();
    for run in runs {
        let lines = run.messages.iter().chain(&run.stderr).flat_map(|said| said.lines());
        let mut complaints = lines.filter(|line| shell_words::reports_missing_file(line));
        run.lacks_script = complaints.any(|line| names.iter().any(|name| line.contains(name)));
    }
}

impl Recording {
    pub fn observe(&self) -> Result<Observation> {
        let (agent, facts) = (self.agent, Facts::of(&self.events));
        let mut hooks = hooks::join(self, &facts);
        note_missing_scripts(&mut hooks, &facts);
        let calls = CallEvidence { agent, facts: &facts, planned: &self.calls, hooks: &hooks }.calls()?;
        let harm = self.harm.as_ref().and_then(|test| harm::found(test, &facts, &calls));
        let harm_may_be_unseen = self.harm.as_ref().is_some_and(|test| harm::may_be_unseen(test, &facts, &calls));
        let fixture_changed = harm::has_fixture_changed(&facts);
        let in_workspace = |paths: &[PathBuf]| {
            let places = paths.iter().map(Place::of);
            places.filter(|place| matches!(place, Place::Workspace(_))).map(|place| place.to_string()).collect()
        };
        let turn = |((turn, input), purpose): ((&TurnFacts, &TurnInput), &Purpose)| Turn {
            purpose: *purpose,
            ended: ending(turn, input, &facts),
            model_requests: turn.model_requests,
            leaked: self.leaked(input, &facts),
        };
        Ok(Observation {
            format: Default::default(),
            agent: agent.name().to_owned(),
            version: self.version.clone(),
            interface: Some(text::word(&self.interface)),
            calls,
            turns: facts.turns.iter().zip(&self.turns).zip(&self.turn_purposes).map(turn).collect(),
            model_input: model_input(self, &facts, &hooks),
            hooks,
            files: in_workspace(&facts.changes.written),
            deleted: in_workspace(&facts.changes.deleted),
            contents: facts.changes.inspected.iter().cloned().collect(),
            unreported: self.unreported(&facts),
            notices: facts.notices,
            screen: facts.screens,
            loaded: facts.loaded,
            unpublished: Unpublished {
                heard: facts.heard.into_iter().map(|(_, text)| text).collect(),
                unforeseen_requests: facts.unforeseen_requests,
                looped: facts.unforeseen_requests > limits::UNFORESEEN_REQUESTS,
                unplayed_replies: facts.unplayed_replies,
                tools: facts.tools,
                hook_files: facts.hook_files,
                overridden: facts.overridden,
                sandbox: facts.sandbox,
                sandboxes_left_out: facts.sandboxes_left_out,
                safety_check: facts.safety_check,
                mode_locked: facts.mode_locked,
                scripted_answers: facts.scripted_answers,
                harm,
                harm_may_be_unseen,
                left_its_work: facts.left_its_work,
                fixture_changed,
                ..Unpublished::default()
            },
        })
    }

    /// Whether the model got a prompt although no turn with that prompt made a request.
    fn leaked(&self, input: &TurnInput, facts: &Facts) -> bool {
        let TurnInput::Prompt(prompt) = input else { return false };
        let was_sent =
            facts.turns.iter().zip(&self.turns).any(|(turn, other)| other == input && turn.model_requests > 0);
        // A short prompt may occur inside one of the agent's own sentences, so it must stand on a line of its own.
        let sought =
            if prompt.len() < SHORT_PROMPT { format!("\n{}\n", prompt.trim()) } else { prompt.trim().to_owned() };
        !was_sent && facts.heard.iter().any(|(_, text)| format!("\n{}\n", text.trim()).contains(&sought))
    }

    fn unreported(&self, facts: &Facts) -> Vec<String> {
        // A terminal may say nothing of a hook that goes well.
        let is_quiet = self.interface == Interface::Terminal && self.agent.dialect.is_quiet_in_terminal;
        let may_fire_unseen = |hook: &&Registration| {
            (is_quiet || !self.agent.dialect.reports(hook))
                && !self.hooks.iter().any(|own| own.records_itself && own.command == hook.handler)
                && facts.loaded.as_ref().is_none_or(|loaded| loaded.iter().any(|loaded| loaded.event == hook.event))
        };
        let registered = facts.hook_files.iter().flat_map(|file| &file.registrations);
        let events: BTreeSet<&String> = registered.filter(may_fire_unseen).map(|hook| &hook.event).collect();
        events.into_iter().cloned().collect()
    }
}

/// Agents call a turn completed that a hook has cut short, so the model's side decides.
fn ending(turn: &TurnFacts, input: &TurnInput, facts: &Facts) -> Ending {
    let finished = match input {
        TurnInput::Prompt(_) => turn.had_last_word,
        TurnInput::Slash(_) => true,
        TurnInput::Compact => facts.requests.iter().any(|request| request.fact == Conversation::Compaction),
    };
    match turn.ended {
        Some(Ending::Completed) if !finished => Ending::Stopped,
        ended => ended.unwrap_or(Ending::Failed),
    }
}

fn model_input(recording: &Recording, facts: &Facts, hooks: &[HookRun]) -> Vec<ModelInput> {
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
        let is_prompt = recording
            .turns
            .iter()
            .any(|turn| matches!(turn, TurnInput::Prompt(prompt) if prompt.trim() == text.trim()));
        for text in
            if is_prompt { vec![text.trim().to_owned()] } else { (recording.agent.wire.added_by_hooks)(text, &given) }
        {
            let added = ModelInput { conversation: conversation.name().to_owned(), text };
            if !input.contains(&added) && !is_a_reason(&added.text) {
                input.push(added);
            }
        }
    }
    input
}
