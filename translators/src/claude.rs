//! What Claude Code honours.

use serde_json::{Value, json};

use crate::action::{Action, PermissionRequest, PostToolUse, PreToolUse, SessionStart, UserPromptSubmit};
use crate::{Degradation, Event, Reason, Translation};

/// The events answered without opting in to all channels.
pub(crate) const DEFAULT_CHANNELS: &[Event] = &[Event::PreToolUse, Event::UserPromptSubmit, Event::SessionStart];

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

pub(crate) fn answer(action: &Action) -> Translation {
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
            PermissionRequest::Deny(reason) => specific(json!({
                "hookEventName": "PermissionRequest",
                "decision": { "behavior": "deny", "message": reason },
            })),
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
            SessionStart::AddContext(context) => context.text().map_or_else(Translation::empty, |text| {
                specific(json!({ "hookEventName": "SessionStart", "additionalContext": text }))
            }),
        },
    }
}

/// The refusal on an event that has no action of its own, if one has any effect there.
pub(crate) fn refuse(event: &Event, reason: &Reason) -> Option<Translation> {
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

fn decide_call(decision: &str, reason: Option<&Reason>) -> Translation {
    let mut output = json!({ "hookEventName": "PreToolUse", "permissionDecision": decision });
    // A null reason would void the decision.
    if let Some(reason) = reason {
        output["permissionDecisionReason"] = json!(reason);
    }
    specific(output)
}

fn end_turn(mut translation: Translation, reason: &Reason) -> Translation {
    translation.answer["continue"] = json!(false);
    translation.answer["stopReason"] = json!(reason);
    translation
}

fn block(reason: &Reason) -> Translation {
    Translation::of(json!({ "decision": "block", "reason": reason }))
}

fn specific(output: Value) -> Translation {
    Translation::of(json!({ "hookSpecificOutput": output }))
}
