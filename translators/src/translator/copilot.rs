//! What Copilot CLI honours. It takes these answers also from a hook that is registered under Claude Code's name.

use serde_json::json;

use super::{ToolKind, Translator, block, claude, with_reason};
use crate::action::{Action, PermissionRequest, PostToolUse, PreToolUse, SessionStart, UserPromptSubmit};
use crate::{Degradation, Event, Reason, Translation};

pub(crate) const TRANSLATOR: Translator = Translator {
    name: "copilot",
    answer,
    refuse: |_, _| None,
    own_events: &[("userPromptSubmitted", Event::UserPromptSubmit), ("agentStop", Event::Stop)],
    event_keys: &[
        (&["hookName", "toolInput"], "permissionRequest"),
        (&["toolName", "toolResult"], "postToolUse"),
        (&["toolName", "error"], "postToolUseFailure"),
        (&["toolName", "serverName"], "preMcpToolCall"),
        (&["toolName"], "preToolUse"),
        (&["transformedPrompt"], "userPromptTransformed"),
        (&["prompt"], "userPromptSubmitted"),
        (&["source"], "sessionStart"),
        (&["stopReason", "agentName"], "subagentStop"),
        (&["stopReason"], "agentStop"),
        (&["agentName"], "subagentStart"),
        (&["trigger"], "preCompact"),
        (&["reason"], "sessionEnd"),
        (&["error"], "errorOccurred"),
    ],
    tool_kind,
};

fn answer(action: &Action) -> Translation {
    use Degradation::{ToolAlreadyRan, TurnContinues};

    match action {
        Action::PreToolUse(action) => match action {
            PreToolUse::Allow => Translation::empty(),
            PreToolUse::AllowRewritten(input) => Translation::of(json!({ "modifiedArgs": input })),
            PreToolUse::Ask(reason) => decide_call("ask", reason.as_ref()),
            PreToolUse::Deny(reason) => decide_call("deny", Some(reason)),
            // It ignores `continue:false`.
            PreToolUse::Abort(reason) => decide_call("deny", Some(reason)).degraded(TurnContinues),
        },
        Action::PermissionRequest(action) => match action {
            PermissionRequest::Ask => Translation::empty(),
            PermissionRequest::Deny(reason) => Translation::of(json!({ "behavior": "deny", "message": reason })),
            PermissionRequest::Abort(reason) => {
                Translation::of(json!({ "behavior": "deny", "message": reason, "interrupt": true }))
            }
        },
        Action::PostToolUse(action) => match action {
            PostToolUse::Allow => Translation::empty(),
            PostToolUse::Deny(reason) => block(reason).degraded(ToolAlreadyRan),
            PostToolUse::Abort(reason) => block(reason).degraded(ToolAlreadyRan).degraded(TurnContinues),
        },
        Action::UserPromptSubmit(action) => match action {
            UserPromptSubmit::Allow => Translation::empty(),
            UserPromptSubmit::Cancel(reason) | UserPromptSubmit::Withhold(reason) => block(reason),
        },
        Action::SessionStart(action) => match action {
            SessionStart::Allow => Translation::empty(),
            SessionStart::AddContext(context) => context
                .text()
                .map_or_else(Translation::empty, |text| Translation::of(json!({ "additionalContext": text }))),
        },
    }
}

fn decide_call(decision: &str, reason: Option<&Reason>) -> Translation {
    Translation::of(with_reason(json!({ "permissionDecision": decision }), "permissionDecisionReason", reason))
}

fn tool_kind(tool: &str) -> ToolKind {
    match tool {
        "bash" | "powershell" => ToolKind::Shell,
        "view" | "lsp" => ToolKind::Read,
        "create" | "edit" | "apply_patch" | "str_replace_editor" => ToolKind::Write,
        "grep" | "rg" | "glob" => ToolKind::Search,
        "web_fetch" | "web_search" => ToolKind::Web,
        "task" => ToolKind::Subagent,
        // `SERVER-TOOL`. None of its own tools has a hyphen.
        _ if tool.contains('-') => ToolKind::Mcp,
        _ => claude::tool_kind(tool),
    }
}
