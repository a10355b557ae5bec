//! Reads what became of hooks from Qwen Code's logs.
//!
//! The debug log says how each hook ended, and the record of the chat says which calls were denied.

use std::sync::LazyLock;
use std::time::SystemTime;

use chrono::DateTime;
use regex_lite::Regex;
use serde_json::Value;

use super::dialect::{DIALECT, SYNTAX};
use crate::agent::{Moment, SessionContext};
use crate::journal::{Event, HookReport};
use crate::json::Lenient;
use crate::observation::HookStatus;

const STARTED: &str = " started for event ";
const ENDED: &str = " ended for event ";
/// Words of the refusals that are Qwen Code's own.
const OWN_REFUSALS: [&str; 2] = ["Qwen Code requires permission", "denied by permission rules"];

struct Denial {
    call: String,
    /// The call had run, and its result was withheld.
    is_late: bool,
}

pub fn read(context: &SessionContext) -> Vec<Event> {
    let (mut reports, mut notices) = (Vec::<HookReport>::new(), Vec::new());
    for (time, message) in debug_lines(context) {
        if let Some(shown) = message.strip_prefix("Hook system message: ") {
            notices.push(Event::Notice(shown.to_owned()));
        } else if let Some(error) = message.strip_prefix("Hook execution error: ") {
            let failed = reports.iter_mut().rfind(|report| report.status == HookStatus::Failed);
            failed.into_iter().for_each(|report| report.messages.push(error.to_owned()));
        } else {
            reports.extend(report(context, time, &message));
        }
    }
    let denials = denials(context);
    denials.iter().for_each(|denial| credit(denial, &mut reports));
    let failures = denials.into_iter().filter(|denial| !denial.is_late).map(|denial| Event::CallFailed(denial.call));
    reports.into_iter().map(Event::HookReported).chain(notices).chain(failures).collect()
}

/// Whether a call is open, though neither it nor a hook is running. It then waits for an answer.
pub fn is_asking(context: &SessionContext) -> bool {
    let Some(call) = context.model.call_at(SystemTime::now()) else { return false };
    let lines = debug_lines(context);
    let [started, ended] = [STARTED, ENDED].map(|words| lines.iter().filter(|(_, line)| line.contains(words)).count());
    let facts = &context.journal.read().facts;
    let has_begun = facts.commands.iter().any(|start| start.covers(&call))
        || facts.mcp_calls.iter().any(|start| start.covers(&call));
    started == ended && !has_begun
}

fn report(context: &SessionContext, time: SystemTime, message: &str) -> Option<HookReport> {
    let (name, rest) = message.strip_prefix("Hook ")?.rsplit_once(ENDED)?;
    let (event, ending) = rest.split_once(": ")?;
    let log = context.journal.read();
    let mut registered = log.facts.hook_files.iter().flat_map(|file| &file.registrations);
    Some(HookReport {
        event: event.to_owned(),
        // A hook that has a `name` is logged by that.
        command: registered.any(|hook| hook.handler == name).then(|| name.to_owned()),
        call: context.model.call_at(time).filter(|_| SYNTAX.is_about_a_call(event)),
        status: if ending == "success" { HookStatus::Ok } else { HookStatus::Failed },
        ..HookReport::default()
    })
}

/// Marks the hooks of the last gate that a denied call came to. Nothing says which of them objected.
fn credit(denial: &Denial, reports: &mut [HookReport]) {
    let call = Some(denial.call.clone());
    let is_gate = |report: &HookReport| match DIALECT.moment(&report.event) {
        Some(Moment::BeforeCall | Moment::Approval) => !denial.is_late,
        Some(Moment::AfterCall) => denial.is_late,
        _ => false,
    };
    // The hooks of calls that are made together are logged without their call.
    if !reports.iter().any(|report| report.call == call) {
        let unplaced = reports.iter_mut().find(|report| report.call.is_none() && is_gate(report));
        unplaced.into_iter().for_each(|report| report.call = call.clone());
    }
    let last = reports.iter().rfind(|report| report.call == call && is_gate(report)).map(|report| report.event.clone());
    let hooks = reports.iter_mut().filter(|report| report.call == call && Some(&report.event) == last.as_ref());
    let hooks = Vec::from_iter(hooks);
    // Exit code 2 is logged as a failure, also where it is obeyed.
    let is_certain = hooks.len() == 1 && DIALECT.moment(&hooks[0].event) != Some(Moment::Approval);
    let if_failed = if is_certain { HookStatus::Ok } else { HookStatus::Unreported };
    for report in hooks {
        report.stopped = true;
        if report.status == HookStatus::Failed {
            report.status = if_failed;
        }
    }
}

/// The messages about hooks, in order. Lines are not always written in the order of their times.
fn debug_lines(context: &SessionContext) -> Vec<(SystemTime, String)> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| crate::text::regex(r"(?m)^(\d{4}-\S+Z) \[\w+\]( \[[^\]\n]*\])* "));
    let mut lines = Vec::new();
    for file in context.list("home/.qwen/debug").iter().filter(|file| file.extension().is_some()) {
        let log = context.read(file);
        for (head, message) in LINE.captures_iter(&log).zip(LINE.split(&log).skip(1)) {
            let time = DateTime::parse_from_rfc3339(&head[1]).ok().filter(|_| head[0].contains("[TRUSTED_HOOKS]"));
            lines.extend(time.map(|time| (time.into(), message.trim_end().to_owned())));
        }
    }
    lines.sort_by_key(|(time, message)| (*time, !message.contains(ENDED)));
    lines
}

fn denials(context: &SessionContext) -> Vec<Denial> {
    let projects = context.list("home/.qwen/projects");
    let chats = projects.iter().flat_map(|project| context.list(project.join("chats")));
    let logs: Vec<String> = chats.map(|chat| context.read(chat)).collect();
    let lines = logs.iter().flat_map(|log| log.lines()).filter(|line| line.contains("execution_denied"));
    let records: Vec<Value> = lines.filter_map(|line| serde_json::from_str(line).ok()).collect();
    let denial = |record: &Value| {
        let end = &record["systemPayload"]["uiEvent"];
        let is_own = OWN_REFUSALS.iter().any(|words| end["error"].text().contains(words));
        // Older releases name the call only in the record that follows.
        let next = records.iter().find(|next| next["parentUuid"] == record["uuid"]).unwrap_or(&Value::Null);
        (end["error_type"] == "execution_denied" && !is_own).then(|| Denial {
            call: end["call_id"].as_str().unwrap_or(next["toolCallResult"]["callId"].text()).to_owned(),
            is_late: end["execution_status"].as_str().is_some_and(|status| status != "not_started"),
        })
    };
    records.iter().filter_map(denial).collect()
}
