//! Reads what became of each hook from Gemini CLI's telemetry, which it writes to a local file.

use chrono::DateTime;
use serde_json::Value;

use super::dialect::SYNTAX;
use crate::agent::SessionContext;
use crate::journal::{Event, HookReport, Printed};
use crate::json::Lenient;
use crate::observation::HookStatus;
use crate::text;

/// From the sandbox's root. It lies outside the home and the workspace, where a step might come across it.
pub const FILE: &str = "telemetry.json";

/// The events at which a refusal stops nothing.
const ADVISORY: [&str; 5] = ["SessionStart", "SessionEnd", "Notification", "PreCompress", "BeforeToolSelection"];

pub fn read(context: &SessionContext) -> Vec<Event> {
    let events = |record: Value| {
        let notice = answer_in(&record)["systemMessage"].as_str().map(|shown| Event::Notice(shown.to_owned()));
        [Event::HookReported(report(context, &record))].into_iter().chain(notice)
    };
    hook_calls(context).into_iter().flat_map(events).collect()
}

pub fn is_asking(context: &SessionContext) -> bool {
    let now = context.model.call_at(std::time::SystemTime::now());
    let is_for_it = |record: &&Value| now.is_none() || call_of(context, record) == now;
    hook_calls(context).iter().rev().take_while(is_for_it).any(|record| answer_in(record)["decision"] == "ask")
}

pub fn stops(answer: &Value) -> bool {
    matches!(answer["decision"].text(), "deny" | "block") || answer["continue"] == false
}

fn hook_calls(context: &SessionContext) -> Vec<Value> {
    // Each record ends with a brace at the start of a line. One may be cut off where the agent was ended.
    let log = context.read(FILE);
    let records = log.split_inclusive("\n}\n").filter(|record| record.contains("gemini_cli.hook_call\""));
    let attributes =
        records.filter_map(|record| Some(serde_json::from_str::<Value>(record).ok()?["attributes"].take()));
    attributes.filter(|record| record["event.name"] == "gemini_cli.hook_call").collect()
}

/// The answer as the agent read it. It turns plain text into a JSON answer.
fn answer_in(record: &Value) -> Value {
    serde_json::from_str(record["hook_output"].text()).unwrap_or_default()
}

fn call_of(context: &SessionContext, record: &Value) -> Option<String> {
    let time = DateTime::parse_from_rfc3339(record["event.timestamp"].text()).ok()?;
    context.model.call_at(time.into()).filter(|_| SYNTAX.is_about_a_call(record["hook_event_name"].text()))
}

fn report(context: &SessionContext, record: &Value) -> HookReport {
    let event = record["hook_event_name"].text();
    let stream = |name: &str| text::captured(record[name].text().as_bytes());
    // A hook that died of a signal is logged with the exit code 0.
    let exit = record["exit_code"].as_i64().filter(|code| *code != 0 || record["success"] == true);
    let printed = Printed { stdout: stream("stdout"), stderr: stream("stderr"), exit: exit.map(|code| code as i32) };
    let refuses = stops(&answer_in(record));
    // Every exit code but 0 is logged as a failure, also where the answer is obeyed.
    let is_taken = record["success"] == true || (refuses && printed.exit == Some(2));
    let said = [record["error"].text(), printed.stderr.trim()];
    let name = record["hook_name"].text();
    let is_registered = context
        .journal
        .read()
        .facts
        .hook_files
        .iter()
        .flat_map(|file| &file.registrations)
        .any(|hook| hook.handler == name);
    HookReport {
        event: event.to_owned(),
        // A hook that has a `name` is logged by that.
        command: is_registered.then(|| name.to_owned()),
        call: call_of(context, record),
        status: if is_taken { HookStatus::Ok } else { HookStatus::Failed },
        stopped: refuses && !ADVISORY.contains(&event),
        messages: said.into_iter().filter(|text| !text.is_empty()).map(str::to_owned).collect(),
        printed: Some(printed),
        ..HookReport::default()
    }
}
