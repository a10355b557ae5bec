//! Starts Claude Code in a terminal, and reads what became of hooks from its transcript.

use serde_json::{Value, json};

use super::settings::{self, KEY, STATE_FILE};
use super::stream::orders_a_stop;
use crate::agent::SessionContext;
use crate::agent::claude_style::SYNTAX;
use crate::error::Result;
use crate::journal::{Event, HookReport, Printed};
use crate::json::Lenient;
use crate::observation::HookStatus;
use crate::sandbox::Launch;
use crate::scenario::Action;
use crate::text;

pub fn prepare(context: &SessionContext) -> Result<Launch> {
    let launch = settings::prepare(context)?;
    // What the dialogs of a first start leave behind.
    let state = json!({"hasCompletedOnboarding": true, "theme": "dark", "customApiKeyResponses": {"approved": [KEY]}, "bypassPermissionsModeAccepted": true});
    context.add_settings(&SYNTAX, STATE_FILE, &state)?;
    // Only a terminal sends every subagent to the background, where its steps would race with the script's.
    let has_subagent = context
        .has_step(|step| matches!(step.action, Action::Subagent(_)) && !step.with.contains_key("run_in_background"));
    // Only a terminal tries to clone a list of plugins, whatever else it is told about the network.
    let launch = launch.envs([("CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL", "1")]);
    Ok(launch.envs(has_subagent.then_some(("CLAUDE_CODE_DISABLE_BACKGROUND_TASKS", "1"))))
}

/// The transcript is silent on a hook that printed nothing and went well.
pub fn read(context: &SessionContext) -> Vec<Event> {
    let sessions: Vec<_> =
        context.list("home/.claude/projects").iter().flat_map(|project| context.list(project)).collect();
    let subagents = sessions.iter().flat_map(|session| context.list(session.join("subagents")));
    let logs: Vec<String> = sessions.iter().cloned().chain(subagents).map(|file| context.read(file)).collect();
    let lines =
        logs.iter().flat_map(|log| log.lines()).filter(|line| line.contains("hook") || line.contains("toolDenialKind"));
    let mut records: Vec<Value> = lines.filter_map(|line| serde_json::from_str(line).ok()).collect();
    records.sort_by(|a, b| a["timestamp"].text().cmp(b["timestamp"].text()));
    let reports =
        records.iter().filter_map(|record| of_attachment(&record["attachment"]).or_else(|| of_denial(context, record)));
    let reports = reports.chain(of_skill(context));
    reports.map(|report| Event::HookReported(HookReport { omits_others: true, ..report })).collect()
}

fn of_attachment(attachment: &Value) -> Option<HookReport> {
    let (event, stream) =
        (attachment["hookEvent"].text(), |name: &str| text::captured(attachment[name].text().as_bytes()));
    let (status, stopped, outcome) = match attachment["type"].text() {
        "hook_success" => (HookStatus::Ok, orders_a_stop(event, &stream("stdout")), ""),
        "hook_blocking_error" => (HookStatus::Ok, true, attachment["blockingError"]["blockingError"].text()),
        "hook_permission_decision" => (HookStatus::Ok, attachment["decision"] == "deny", ""),
        "hook_non_blocking_error" | "hook_error_during_execution" => (HookStatus::Failed, false, "error"),
        "hook_cancelled" => (HookStatus::Failed, false, "cancelled"),
        _ => return None,
    };
    let printed = |code: i64| Printed { stdout: stream("stdout"), stderr: stream("stderr"), exit: Some(code as i32) };
    let said = stream("stderr").trim().trim_start_matches("Failed with non-blocking status code: ").to_owned();
    Some(HookReport {
        event: event.to_owned(),
        command: attachment["command"].as_str().map(str::to_owned),
        call: attachment["toolUseID"].as_str().filter(|_| SYNTAX.is_about_a_call(event)).map(str::to_owned),
        status,
        stopped,
        messages: [outcome.to_owned(), said].into_iter().filter(|text| !text.is_empty()).collect(),
        printed: attachment["exitCode"].as_i64().map(printed),
        ..HookReport::default()
    })
}

/// A hook's refusal of a call is written down only in the call's result.
fn of_denial(context: &SessionContext, record: &Value) -> Option<HookReport> {
    let said = record["toolUseResult"].text().trim_start_matches("Error: ");
    let of_task = ["TaskCreated", "TaskCompleted"].into_iter().find(|event| {
        record["message"]["content"][0]["content"]
            .strings()
            .iter()
            .any(|told| told.contains(&format!("{event} hook feedback:")))
    });
    let event = of_task.unwrap_or("PreToolUse");
    let is_a_hooks = match record["permissionDecision"]["reasonCode"].as_str() {
        _ if of_task.is_some() => true,
        Some(code) => code == "hook:PreToolUse" && record["permissionDecision"]["source"] == "hook",
        // Older releases take a hook's refusal for a rule's, but word a rule's themselves.
        None => {
            let log = context.journal.read();
            let mut hooks = log.facts.hook_files.iter().flat_map(|file| &file.registrations);
            record["toolDenialKind"] == "permission-rule"
                && !said.starts_with("Permission ")
                && hooks.any(|hook| hook.event == event)
        }
    };
    is_a_hooks.then(|| HookReport {
        event: event.to_owned(),
        call: record["message"]["content"][0]["tool_use_id"].as_str().map(str::to_owned),
        status: HookStatus::Ok,
        stopped: true,
        messages: vec![text::captured(said.as_bytes())],
        ..HookReport::default()
    })
}

/// A refusal of a skill's inline command shows only on the screen.
fn of_skill(context: &SessionContext) -> Option<HookReport> {
    let log = context.journal.read();
    let is_it = |line: &&str| line.starts_with("∷ Not run in ") && line.contains("hook");
    let line = log.facts.screens.last()?.lines().find(is_it)?;
    let (status, messages) = (HookStatus::Ok, vec![line.to_owned()]);
    Some(HookReport {
        event: "PreSkillShellCommand".to_owned(),
        status,
        stopped: true,
        messages,
        ..HookReport::default()
    })
}
