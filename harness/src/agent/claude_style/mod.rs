//! The hook syntax that Claude Code defined and others follow. A profile uses it only by naming it.

pub mod answer;
pub mod permissions;

use std::path::Path;

use serde_json::Value;

use super::syntax::{FileSyntax, finds};
use super::{Fields, Moment, Syntax};

/// The field of a shell call's arguments that holds the command.
pub const SHELL_ARGUMENT: &str = "command";
pub const REFUSAL_EXIT: i32 = 2;
pub const FAIL_CLOSED: &str = r#""onFailure": "block""#;
pub const PLUGIN_HOOKS: &str = "hooks/hooks.json";

/// A release has those of them that it lists itself.
pub const EVENTS: &[(&str, Moment)] = &[
    ("PreToolUse", Moment::BeforeCall),
    ("PermissionRequest", Moment::Approval),
    ("PostToolUse", Moment::AfterCall),
    ("PostToolUseFailure", Moment::AfterFailure),
    ("PostToolBatch", Moment::AfterCall),
    ("UserPromptSubmit", Moment::Prompt),
    ("Stop", Moment::TurnEnd),
    ("SessionStart", Moment::SessionStart),
    ("SubagentStart", Moment::SubagentStart),
    ("SubagentStop", Moment::SubagentEnd),
    ("PreCompact", Moment::Compaction),
    ("PostCompact", Moment::Compaction),
];

pub const FIELDS: Fields = Fields {
    event: "hook_event_name",
    call_id: "tool_use_id",
    tool: &["tool_name"],
    arguments: &["tool_input"],
    path: "file_path",
    repeated_stop: "stop_hook_active",
    opaque: &["tool_input", "tool_response", "updatedInput"],
    keywords: &["hook_event_name", "hookEventName", "permissionDecision", "decision", "behavior"],
};

/// The translator's answer that cancels a prompt, without the key that keeps the prompt out of the notice.
pub fn translated_cancel(translator: hookproof_translators::Agent) -> Value {
    let reason = hookproof_translators::Reason::new("Why.").expect("the text is not blank");
    let cancel = hookproof_translators::action::UserPromptSubmit::Cancel(reason);
    hookproof_translators::translate_action(translator, cancel).answer
}

/// The translator's answer that rewrites a shell call.
pub fn translated_rewrite(translator: hookproof_translators::Agent) -> Value {
    let input = [(SHELL_ARGUMENT.to_owned(), Value::from("true"))].into_iter().collect();
    hookproof_translators::translate_action(
        translator,
        hookproof_translators::action::PreToolUse::AllowRewritten(input),
    )
    .answer
}

pub const SYNTAX: Syntax = Syntax {
    events: EVENTS,
    spellings: &[],
    call_events: &["PreToolUse", "PostToolUse", "PostToolUseFailure", "PermissionRequest", "PermissionDenied"],
    matches,
    rewrite: "/hookSpecificOutput/updatedInput",
    file: FileSyntax {
        allows_comments: false,
        allows_byte_order_mark: true,
        is_flat: false,
        version: None,
        handler_types: &["command", "prompt", "agent", "http", "mcp_tool"],
        command_keys: &["command"],
        timeout: ("timeout", 1),
        other_keys: &["state"],
        off_switch,
    },
};

/// Plain names and lists of them match whole; anything else is an unanchored pattern.
fn matches(matcher: &str, tool: &str) -> bool {
    match matcher.chars().all(|c| c.is_alphanumeric() || "_|, -".contains(c)) {
        true => matcher.split(['|', ',']).any(|name| name.trim() == tool),
        false => finds(matcher, tool),
    }
}

fn off_switch(settings: &Value, path: &Path) -> Option<&'static str> {
    let switches = [
        ("disableAllHooks = true", settings["disableAllHooks"] == true),
        ("allowManagedHooksOnly = true", settings["allowManagedHooksOnly"] == true && path.starts_with("etc")),
        ("allow_managed_hooks_only = true", settings["allow_managed_hooks_only"] == true && path.starts_with("etc")),
        ("features.hooks = false", settings["features"]["hooks"] == false),
    ];
    switches.into_iter().find(|(_, is_set)| *is_set).map(|(setting, _)| setting)
}
