//! What Codex CLI honours. It drops a whole answer, deny included, for one field that it refuses.

use serde_json::json;

use super::{ToolKind, Translator, block, decide_call, deny_request, specific, start_with};
use crate::action::{Action, PermissionRequest, PostToolUse, PreToolUse, SessionStart, UserPromptSubmit};
use crate::{Degradation, Event, Reason, Translation};

pub(crate) const TRANSLATOR: Translator =
    Translator { name: "codex", answer, refuse, own_events: &[], event_keys: &[], tool_kind };

fn answer(action: &Action) -> Translation {
    use Degradation::{NotAsked, ToolAlreadyRan, TurnContinues};

    match action {
        Action::PreToolUse(action) => match action {
            // An explicit allow fails the hook, unless it rewrites.
            PreToolUse::Allow => Translation::empty(),
            PreToolUse::AllowRewritten(input) => specific(json!({
                "hookEventName": "PreToolUse",
                "permissionDecision": "allow",
                "updatedInput": input,
            })),
            // So does an ask. The user can at least be told.
            PreToolUse::Ask(None) => Translation::empty().degraded(NotAsked),
            PreToolUse::Ask(Some(reason)) => Translation::of(json!({ "systemMessage": reason })).degraded(NotAsked),
            PreToolUse::Deny(reason) => decide_call("deny", Some(reason)),
            // `continue:false` would void the deny.
            PreToolUse::Abort(reason) => decide_call("deny", Some(reason)).degraded(TurnContinues),
        },
        Action::PermissionRequest(action) => match action {
            PermissionRequest::Ask => Translation::empty(),
            PermissionRequest::Deny(reason) => deny_request(reason),
            // `interrupt:true` would void the deny.
            PermissionRequest::Abort(reason) => deny_request(reason).degraded(TurnContinues),
        },
        Action::PostToolUse(action) => match action {
            PostToolUse::Allow => Translation::empty(),
            PostToolUse::Deny(reason) => block(reason).degraded(ToolAlreadyRan),
            // `continue:false` would not end the turn either.
            PostToolUse::Abort(reason) => block(reason).degraded(ToolAlreadyRan).degraded(TurnContinues),
        },
        Action::UserPromptSubmit(action) => match action {
            UserPromptSubmit::Allow => Translation::empty(),
            UserPromptSubmit::Cancel(reason) | UserPromptSubmit::Withhold(reason) => block(reason),
        },
        Action::SessionStart(action) => match action {
            SessionStart::Allow => Translation::empty(),
            SessionStart::AddContext(context) => start_with(context),
        },
    }
}

fn refuse(event: &Event, reason: &Reason) -> Option<Translation> {
    (*event == Event::PreCompact).then(|| Translation::of(json!({ "continue": false, "stopReason": reason })))
}

fn tool_kind(tool: &str) -> ToolKind {
    match tool {
        "Bash" => ToolKind::Shell,
        "view_image" => ToolKind::Read,
        "apply_patch" => ToolKind::Write,
        "webrun" => ToolKind::Web,
        _ if tool.starts_with("mcp__") => ToolKind::Mcp,
        _ if tool.ends_with("spawn_agent") => ToolKind::Subagent,
        _ => ToolKind::Other,
    }
}
