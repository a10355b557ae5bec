//! Chooses each reply from the script, strictly, and writes the request into the journal.

use std::collections::VecDeque;

use serde_json::{Value, json};

use super::timeline::Timeline;
use super::{Heard, Input, Reaction, Reply, Review, Script, ToolCall, Utterance};
use crate::journal::{Conversation, Event, Journal, ModelReply, ToolResult};
use crate::limits;

pub const CLOSING_TEXT: &str = "Done.";

pub struct Player {
    turns: Vec<VecDeque<Reply>>,
    subagents: Vec<VecDeque<Reply>>,
    review: Option<Review>,
    pub timeline: Timeline,
}

impl Player {
    pub fn new(script: Script) -> Self {
        let queues = |conversations: Vec<Vec<Reply>>| conversations.into_iter().map(VecDeque::from).collect();
        Player {
            turns: queues(script.turns),
            subagents: queues(script.subagents),
            review: script.review,
            timeline: Timeline::default(),
        }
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
        // A handler is shown what it judges. That does not make it known to the model that works.
        if conversation != Conversation::Handler {
            listen(journal, conversation, heard);
        }
        let log = journal.read();
        let say = |text: &str| Some(Reaction::Utter(Utterance { text: Some(text.to_owned()), ..Utterance::default() }));
        let scripted = match conversation {
            Conversation::Side | Conversation::Handler => say("A scripted aside."),
            Conversation::Compaction => say("<summary>A scripted summary.</summary>"),
            Conversation::Review => self.review.as_ref().and_then(|review| say(&(review.text)(review.allows, heard))),
            Conversation::Subagent(index) => play(self.subagents.get_mut(index), &log.facts.results, &heard.tools),
            Conversation::Main => {
                let replies = log.facts.turns.len().checked_sub(1).and_then(|turn| self.turns.get_mut(turn));
                play(replies, &log.facts.results, &heard.tools)
            }
        };
        let past_script = log.facts.unforeseen_requests;
        drop(log);
        let mut reply = ModelReply { unforeseen: scripted.is_none(), ..ModelReply::default() };
        // An error ends a turn that a hook would keep going for ever.
        let closing = || say(CLOSING_TEXT).filter(|_| past_script < limits::UNFORESEEN_REQUESTS);
        let mut reaction = scripted.or_else(closing).unwrap_or(Reaction::Fail(400));
        if past_script >= 2 * limits::UNFORESEEN_REQUESTS {
            journal.fail(format!("the agent kept asking the model, {past_script} times past the script"));
        }
        if let Reaction::Utter(Utterance { calls, text, review_allows }) = &mut reaction {
            reply.calls = calls.iter().map(|call| call.id.clone()).collect();
            reply.step_calls = calls.iter().filter(|call| !call.auxiliary).map(|call| call.id.clone()).collect();
            reply.closes = text.is_some();
            *review_allows = self.review.as_ref().filter(|_| heard.wants_review).map(|review| review.allows);
            reply.review_allows = *review_allows;
        }
        self.timeline.note(&heard.results, &reply.calls);
        journal.record(Event::ModelReplied(conversation, reply));
        journal.transcribe(
            "model",
            json!({"conversation": conversation.name(), "reply": describe(&reaction)}).to_string(),
        );
        reaction
    }
}

/// Records what is new in a request.
fn listen(journal: &Journal, conversation: Conversation, heard: &Heard) {
    for result in &heard.results {
        if journal.read().facts.result(&result.call).is_none() {
            journal.record(Event::ToolResult(result.clone()));
        }
    }
    for text in heard.texts.iter().chain(heard.results.iter().map(|result| &result.text)) {
        if !journal.read().facts.heard.iter().any(|(_, known)| known == text) {
            journal.record(Event::Heard(conversation, text.clone()));
        }
    }
    if conversation == Conversation::Main && journal.read().facts.tools.is_empty() {
        journal.record(Event::ToolsOffered(heard.tools.clone()));
    }
}

/// The next reply of a conversation, unless its script has run out.
fn play(replies: Option<&mut VecDeque<Reply>>, results: &[ToolResult], tools: &[Value]) -> Option<Reaction> {
    let replies = replies?;
    let mut utterance = Utterance::default();
    while utterance.text.is_none() && utterance.calls.iter().all(|call| matches!(call.input, Input::Hosted(_))) {
        match replies.pop_front()? {
            // A call that needs a result which never came is not reached.
            Reply::Calls(calls) => {
                utterance.calls.extend(calls.into_iter().filter_map(|call| filled(call, results, tools)))
            }
            Reply::Say(text) => utterance.text = Some(text),
            Reply::Close => utterance.text = Some(CLOSING_TEXT.to_owned()),
            Reply::Stall => return Some(Reaction::Stall),
            Reply::HttpError(status) => {
                replies.push_front(Reply::HttpError(status));
                return Some(Reaction::Fail(status));
            }
        }
    }
    Some(Reaction::Utter(utterance))
}

fn filled(mut call: ToolCall, results: &[ToolResult], tools: &[Value]) -> Option<ToolCall> {
    if let Some(other) = call.unless_offered.take().filter(|_| tools.iter().all(|tool| tool["name"] != call.name)) {
        (call.name, call.input) = other;
    }
    if let Some(wait) = &call.waits {
        results.iter().find(|result| result.call == wait.start && result.text.contains(wait.started))?;
    }
    if let Input::Json(arguments) = &mut call.input {
        fill(arguments, results)?;
    }
    Some(call)
}

/// Replaces placeholders. One that is a whole string and stands for a number becomes that number,
/// unless its group is named `text`: an id may be all digits by chance.
fn fill(value: &mut Value, results: &[ToolResult]) -> Option<()> {
    match value {
        Value::Array(items) => items.iter_mut().try_for_each(|item| fill(item, results))?,
        Value::Object(fields) => fields.values_mut().try_for_each(|field| fill(field, results))?,
        Value::String(text) => {
            let Some((before, rest)) = text.split_once("{{result:") else { return Some(()) };
            let Some((pattern, after)) = rest.rsplit_once("}}") else { return Some(()) };
            let pattern = regex_lite::Regex::new(pattern).ok()?;
            let found = results.iter().rev().find_map(|result| pattern.captures(&result.text)?.get(1))?.as_str();
            let is_text = pattern.capture_names().any(|name| name == Some("text"));
            *value = match found.parse::<u64>() {
                Ok(number) if !is_text && before.is_empty() && after.is_empty() => number.into(),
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_from_a_result_become_a_number_unless_their_group_is_named_text() {
        let result = ToolResult { call: String::new(), text: "job 123".to_owned(), has_image: false, is_error: None };
        let mut value = json!([r"{{result:job (\w+)}}", r"{{result:job (?<text>\w+)}}"]);
        fill(&mut value, &[result]).unwrap();
        assert_eq!(value, json!([123, "123"]));
    }
}
