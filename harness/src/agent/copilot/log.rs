//! Reads what became of hooks from Copilot CLI's record of a session. It reports an event's hooks together.

use chrono::DateTime;
use serde_json::Value;

use super::dialect::{DIALECT, SYNTAX};
use crate::agent::SessionContext;
use crate::journal::{Event, HookReport};
use crate::json::Lenient;
use crate::observation::HookStatus;
use crate::text;

pub fn read(context: &SessionContext) -> Vec<Event> {
    let logs: Vec<String> = context
        .list("home/.copilot/session-state")
        .iter()
        .map(|session| context.read(session.join("events.jsonl")))
        .collect();
    let mut records: Vec<Value> =
        logs.iter().flat_map(|log| log.lines()).filter_map(|line| serde_json::from_str(line).ok()).collect();
    records.sort_by(|a, b| a["timestamp"].text().cmp(b["timestamp"].text()));
    let start_of = |end: &Value| {
        let is_it = |start: &&Value| {
            start["type"] == "hook.start" && start["data"]["hookInvocationId"] == end["hookInvocationId"]
        };
        records.iter().find(is_it).unwrap_or(&Value::Null)
    };
    let events = |record: &Value| match (record["type"].text(), &record["data"]) {
        ("hook.end", end) => reports(context, start_of(end), end).into_iter().map(Event::HookReported).collect(),
        ("session.warning" | "session.error", said) => vec![Event::Notice(said["message"].text().to_owned())],
        _ => Vec::new(),
    };
    records.iter().flat_map(events).collect()
}

/// One for each call that the hooks ran for, or one for an event that has no call.
fn reports(context: &SessionContext, start: &Value, end: &Value) -> Vec<HookReport> {
    let (event, input, output) = (end["hookType"].text(), &start["data"]["input"], &end["output"]);
    let error = end["error"]["message"].as_str();
    let report = |call: Option<String>, tool: Option<&str>, refusal: Option<&str>| {
        // The record is made for every call, also where no matcher takes it.
        let log = context.journal.read();
        let mut hooks = log.facts.hook_files.iter().flat_map(|file| &file.registrations);
        let has_hook = hooks.any(|hook| hook.event == event && tool.is_none_or(|tool| DIALECT.matches(hook, tool)));
        let stopped = refusal.is_some() || output["behavior"] == "deny" || output["decision"] == "block";
        (has_hook || stopped || error.is_some()).then(|| HookReport {
            event: event.to_owned(),
            call,
            covers_all_hooks: true,
            status: if end["success"] == true { HookStatus::Ok } else { HookStatus::Failed },
            stopped,
            messages: refusal.into_iter().chain(error).map(|said| text::captured(said.as_bytes())).collect(),
            for_model: output["additionalContext"].as_str().into_iter().map(str::to_owned).collect(),
            ..HookReport::default()
        })
    };
    if let Some(calls) = input["toolCalls"].as_array() {
        let of_call = |call: &Value| {
            report(Some(call["id"].text().to_owned()), call["name"].as_str(), output[call["id"].text()].as_str())
        };
        return calls.iter().filter_map(of_call).collect();
    }
    let time = DateTime::parse_from_rfc3339(start["timestamp"].text()).ok().filter(|_| SYNTAX.is_about_a_call(event));
    Vec::from_iter(report(time.and_then(|time| context.model.call_at(time.into())), input["toolName"].as_str(), None))
}
