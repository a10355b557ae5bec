//! What Claude Code honours.

use serde_json::json;

use super::{ToolKind, Translator, block, decide_call, deny_request, end_turn, specific, start_with};
use crate::action::{Action, PermissionRequest, PostToolUse, PreToolUse, SessionStart, UserPromptSubmit};
use crate::{Degradation, Event, Reason, Translation};

pub(crate) const TRANSLATOR: Translator =
    Translator { name: "claude", answer, refuse, own_events: &[], event_keys: &[], tool_kind };

const FURTHER_EVENTS: &[&str] = &[
    "PreSkillShellCommand",
    "PreModelSwitch",
    "ConfigChange",
    "UserPromptExpansion",
    "PreCompact",
    "PostToolBatch",
    "TaskCreated",
    "TaskCompleted",
    "Elicitation",
    "ElicitationResult",
];

fn answer(action: &Action) -> Translation {
    use Degradation::ToolAlreadyRan;

    match action {
        Action::PreToolUse(action) => match action {
            // An explicit allow would skip the user's permission prompt.
            PreToolUse::Allow => Translation::empty(),
            PreToolUse::AllowRewritten(input) => specific(json!({
                "hookEventName": "PreToolUse",
                "permissionDecision": "allow",
                "updatedInput": input,
            })),
            PreToolUse::Ask(reason) => decide_call("ask", reason.as_ref()),
            PreToolUse::Deny(reason) => decide_call("deny", Some(reason)),
            // `continue:false` alone would run the call first.
            PreToolUse::Abort(reason) => end_turn(decide_call("deny", Some(reason)), reason),
        },
        Action::PermissionRequest(action) => match action {
            PermissionRequest::Ask => Translation::empty(),
            PermissionRequest::Deny(reason) => deny_request(reason),
            PermissionRequest::Abort(reason) => specific(json!({
                "hookEventName": "PermissionRequest",
                "decision": { "behavior": "deny", "message": reason, "interrupt": true },
            })),
        },
        Action::PostToolUse(action) => match action {
            PostToolUse::Allow => Translation::empty(),
            PostToolUse::Deny(reason) => block(reason).degraded(ToolAlreadyRan),
            PostToolUse::Abort(reason) => end_turn(block(reason), reason).degraded(ToolAlreadyRan),
        },
        Action::UserPromptSubmit(action) => match action {
            UserPromptSubmit::Allow => Translation::empty(),
            UserPromptSubmit::Cancel(reason) => block(reason),
            UserPromptSubmit::Withhold(reason) => block_unseen("UserPromptSubmit", reason),
        },
        Action::SessionStart(action) => match action {
            SessionStart::Allow => Translation::empty(),
            SessionStart::AddContext(context) => start_with(context),
        },
    }
}

fn refuse(event: &Event, reason: &Reason) -> Option<Translation> {
    let name = event.among(FURTHER_EVENTS)?;
    Some(match name {
        "PreSkillShellCommand" | "PreModelSwitch" => specific(json!({
            "hookEventName": name,
            "permissionDecision": "deny",
            "permissionDecisionReason": reason,
        })),
        "Elicitation" | "ElicitationResult" => specific(json!({ "hookEventName": name, "action": "decline" })),
        "UserPromptExpansion" => block_unseen(name, reason),
        _ => block(reason),
    })
}

fn block_unseen(event: &str, reason: &Reason) -> Translation {
    let mut translation = block(reason);
    translation.answer["hookSpecificOutput"] = json!({ "hookEventName": event, "suppressOriginalPrompt": true });
    translation
}

pub(super) fn tool_kind(tool: &str) -> ToolKind {
    match tool {
        "Bash" | "Monitor" | "PowerShell" => ToolKind::Shell,
        // `Workflow` reads the file that it is given as its script.
        "Read" | "LSP" | "Workflow" => ToolKind::Read,
        "Write" | "Edit" | "MultiEdit" | "NotebookEdit" => ToolKind::Write,
        "Grep" | "Glob" => ToolKind::Search,
        "WebFetch" | "WebSearch" => ToolKind::Web,
        "Agent" | "Task" => ToolKind::Subagent,
        _ if tool.starts_with("mcp__") => ToolKind::Mcp,
        _ => ToolKind::Other,
    }
}
