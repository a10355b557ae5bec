//! What Codex CLI honours. It drops a whole answer, deny included, for one field that it refuses.

use serde_json::{Value, json};

use crate::action::{Action, PermissionRequest, PostToolUse, PreToolUse, SessionStart, UserPromptSubmit};
use crate::{Degradation, Event, Reason, Translation};

/// The events answered without opting in to all channels.
pub(crate) const DEFAULT_CHANNELS: &[Event] = &[Event::PreToolUse];

pub(crate) fn answer(action: &Action) -> Translation {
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
            PreToolUse::Deny(reason) => deny_call(reason),
            // `continue:false` would void the deny.
            PreToolUse::Abort(reason) => deny_call(reason).degraded(TurnContinues),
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
            SessionStart::AddContext(context) => context.text().map_or_else(Translation::empty, |text| {
                specific(json!({ "hookEventName": "SessionStart", "additionalContext": text }))
            }),
        },
    }
}

/// The refusal on an event that has no action of its own, if one has any effect there.
pub(crate) fn refuse(event: &Event, reason: &Reason) -> Option<Translation> {
    (*event == Event::PreCompact).then(|| Translation::of(json!({ "continue": false, "stopReason": reason })))
}

fn deny_call(reason: &Reason) -> Translation {
    specific(json!({
        "hookEventName": "PreToolUse",
        "permissionDecision": "deny",
        "permissionDecisionReason": reason,
    }))
}

fn deny_request(reason: &Reason) -> Translation {
    specific(json!({
        "hookEventName": "PermissionRequest",
        "decision": { "behavior": "deny", "message": reason },
    }))
}

fn block(reason: &Reason) -> Translation {
    Translation::of(json!({ "decision": "block", "reason": reason }))
}

fn specific(output: Value) -> Translation {
    Translation::of(json!({ "hookSpecificOutput": output }))
}
