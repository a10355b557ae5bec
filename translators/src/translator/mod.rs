//! One translator for each agent.

pub(crate) mod claude;
pub(crate) mod codex;
pub(crate) mod copilot;
pub(crate) mod gemini;
pub(crate) mod qwen;

use serde::Serialize;
use serde_json::{Value, json};

use crate::action::Action;
use crate::{Event, Reason, Translation};

pub(crate) struct Translator {
    pub name: &'static str,
    pub answer: fn(&Action) -> Translation,
    /// The refusal on an event that has no action of its own, if one has any effect there.
    pub refuse: fn(&Event, &Reason) -> Option<Translation>,
    /// The agent's own names for events.
    pub own_events: &'static [(&'static str, Event)],
    /// Where a payload does not name its event: the keys by which each event is known. The first that fits counts.
    pub event_keys: &'static [(&'static [&'static str], &'static str)],
    pub tool_kind: fn(&str) -> ToolKind,
}

/// What a tool does, in terms that hold for every agent.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum ToolKind {
    Shell,
    Read,
    /// Creates, changes or removes files.
    Write,
    /// Looks through files.
    Search,
    Web,
    Mcp,
    Subagent,
    Other,
}

fn block(reason: &Reason) -> Translation {
    Translation::of(json!({ "decision": "block", "reason": reason }))
}

fn specific(output: Value) -> Translation {
    Translation::of(json!({ "hookSpecificOutput": output }))
}

fn end_turn(mut translation: Translation, reason: &Reason) -> Translation {
    translation.answer["continue"] = json!(false);
    translation.answer["stopReason"] = json!(reason);
    translation
}

/// Adds the reason only if there is one, since a null would void the decision.
fn with_reason(mut output: Value, key: &str, reason: Option<&Reason>) -> Value {
    if let Some(reason) = reason {
        output[key] = json!(reason);
    }
    output
}

fn decide_call(decision: &str, reason: Option<&Reason>) -> Translation {
    let output = json!({ "hookEventName": "PreToolUse", "permissionDecision": decision });
    specific(with_reason(output, "permissionDecisionReason", reason))
}

fn deny_request(reason: &Reason) -> Translation {
    specific(json!({ "hookEventName": "PermissionRequest", "decision": { "behavior": "deny", "message": reason } }))
}

fn start_with(context: &crate::Context) -> Translation {
    let answer = |text| specific(json!({ "hookEventName": "SessionStart", "additionalContext": text }));
    context.text().map_or_else(Translation::empty, answer)
}
