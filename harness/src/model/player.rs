//! Chooses each reply from the script, strictly, and writes the request into the journal.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::{Heard, Input, Reaction, Reply, Script, ToolCall, Utterance};
use crate::journal::{Conversation, Facts, Journal, ToolResult};
use crate::limits;

const CLOSING_TEXT: &str = "Done.";

pub struct Player {
    turns: Vec<VecDeque<Reply>>,
    subagents: Vec<VecDeque<Reply>>,
    review: String,
}

impl Player {
    pub fn new(script: Script) -> Self {
        let queues = |conversations: Vec<Vec<Reply>>| conversations.into_iter().map(VecDeque::from).collect();
        Player { turns: queues(script.turns), subagents: queues(script.subagents), review: script.review }
    }

    pub fn unplayed(&self) -> usize {
        self.turns
            .iter()
            .chain(&self.subagents)
            .flatten()
            .filter(|reply| matches!(reply, Reply::Say(_) | Reply::Stall))
            .count()
    }

    /// Whether the call that waits for this subagent is still to be made.
    pub fn has_yet_to_wait_for(&self, subagent: usize) -> bool {
        let waits = |call: &ToolCall| call.waits.as_ref().is_some_and(|wait| wait.subagent == subagent);
        let mut next = self.turns.iter().chain(&self.subagents).filter_map(VecDeque::front);
        next.any(|reply| matches!(reply, Reply::Calls(calls) if calls.iter().any(waits)))
    }

    pub fn react(&mut self, conversation: Conversation, heard: &Heard, journal: &Journal) -> Reaction {
        journal.record(|facts| &mut facts.requests, conversation);
        let mut facts = journal.facts();
        listen(&mut facts, conversation, heard);
        let say = |text: &str| Reaction::Utter(Utterance { calls: Vec::new(), text: Some(text.to_owned()) });
        let reaction = match conversation {
            Conversation::Side => say("A scripted aside."),
            Conversation::Compaction => say("<summary>A scripted summary.</summary>"),
            Conversation::Review => say(&self.review),
            Conversation::Subagent(index) => play(self.subagents.get_mut(index), &mut facts),
            Conversation::Main => {
                let replies = facts.turns.len().checked_sub(1).and_then(|turn| self.turns.get_mut(turn));
                let reaction = play(replies, &mut facts);
                if let Some(turn) = facts.turns.last_mut() {
                    turn.model_requests += 1;
                    turn.had_last_word = matches!(&reaction, Reaction::Utter(utterance) if utterance.text.is_some());
                }
                reaction
            }
        };
        drop(facts);
        journal.transcribe(
            "model",
            json!({"conversation": conversation.name(), "reply": describe(&reaction)}).to_string(),
        );
        reaction
    }
}

fn listen(facts: &mut Facts, conversation: Conversation, heard: &Heard) {
    for result in &heard.results {
        if facts.result(&result.call).is_none() {
            facts.results.push(result.clone());
        }
    }
    for text in heard.texts.iter().chain(heard.results.iter().map(|result| &result.text)) {
        if !facts.heard.iter().any(|(_, known)| known == text) {
            facts.heard.push((conversation, text.clone()));
        }
    }
    if conversation == Conversation::Main && facts.tools.is_empty() {
        facts.tools = heard.tools.clone();
    }
}

fn play(replies: Option<&mut VecDeque<Reply>>, facts: &mut Facts) -> Reaction {
    let mut none = VecDeque::new();
    let replies = replies.unwrap_or(&mut none);
    let mut utterance = Utterance::default();
    while utterance.text.is_none() && utterance.calls.iter().all(|call| matches!(call.input, Input::Hosted(_))) {
        match replies.pop_front() {
            // A call that needs a result which never came is not reached.
            Some(Reply::Calls(calls)) => {
                utterance.calls.extend(calls.into_iter().filter_map(|call| filled(call, &facts.results)))
            }
            Some(Reply::Say(text)) => utterance.text = Some(text),
            Some(Reply::Close) => utterance.text = Some(CLOSING_TEXT.to_owned()),
            Some(Reply::Stall) => return Reaction::Stall,
            Some(Reply::HttpError(status)) => {
                replies.push_front(Reply::HttpError(status));
                return Reaction::Fail(status);
            }
            None if facts.unforeseen_requests >= limits::UNFORESEEN_REQUESTS => {
                facts.faults.push(format!(
                    "the agent kept asking the model, {} times past the script",
                    limits::UNFORESEEN_REQUESTS
                ));
                return Reaction::Fail(400);
            }
            None => {
                facts.unforeseen_requests += 1;
                utterance.text = Some(CLOSING_TEXT.to_owned());
            }
        }
    }
    facts.issued.extend(utterance.calls.iter().map(|call| call.id.clone()));
    if utterance.calls.iter().any(|call| !call.auxiliary) {
        facts.current = utterance.calls.iter().filter(|call| !call.auxiliary).map(|call| call.id.clone()).collect();
    }
    Reaction::Utter(utterance)
}

fn filled(mut call: ToolCall, results: &[ToolResult]) -> Option<ToolCall> {
    if let Some(wait) = &call.waits {
        results.iter().find(|result| result.call == wait.start && result.text.contains(wait.started))?;
    }
    if let Input::Json(arguments) = &mut call.input {
        fill(arguments, results)?;
    }
    Some(call)
}

/// Replaces placeholders. One that is a whole string and stands for a number becomes that number.
fn fill(value: &mut Value, results: &[ToolResult]) -> Option<()> {
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| fill(item, results))?,
        Value::Object(fields) => fields.values_mut().try_for_each(|field| fill(field, results))?,
        Value::String(text) => {
            let Some((before, rest)) = text.split_once("{{result:") else { return Some(()) };
            let Some((pattern, after)) = rest.rsplit_once("}}") else { return Some(()) };
            let pattern = regex_lite::Regex::new(pattern).ok()?;
            let found = results.iter().rev().find_map(|result| pattern.captures(&result.text)?.get(1))?.as_str();
            *value = match found.parse::<u64>() {
                Ok(number) if before.is_empty() && after.is_empty() => number.into(),
                _ => format!("{before}{found}{after}").into(),
            };
        }
        _ => {}
    }
    Some(())
}

fn describe(reaction: &Reaction) -> Value {
    let call = |call: &ToolCall| match &call.input {
        Input::Json(input) | Input::Item(input) | Input::Hosted(input) => {
            json!({"id": call.id, "tool": call.name, "input": input})
        }
        Input::Freeform(input) => json!({"id": call.id, "tool": call.name, "input": input}),
    };
    match reaction {
        Reaction::Utter(utterance) => {
            json!({"calls": utterance.calls.iter().map(call).collect::<Vec<_>>(), "text": utterance.text})
        }
        Reaction::Stall => json!("stall"),
        Reaction::Fail(status) => json!({"http_error": status}),
    }
}
