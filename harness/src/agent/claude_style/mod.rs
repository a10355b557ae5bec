//! The hook syntax that Claude Code defined and Codex follows. A profile uses it only by naming it.

pub mod answer;
mod hook_file;

use std::path::Path;

use serde_json::Value;

use super::{Edit, Fields, Intent, Moment, Syntax};
use crate::json::Lenient;
use crate::observation::{HookFile, Registration};
use crate::scenario::Hook;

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
    tool: "tool_name",
    arguments: "tool_input",
    repeated_stop: "stop_hook_active",
    opaque: &["tool_input", "tool_response", "updatedInput"],
    keywords: &["hook_event_name", "hookEventName", "permissionDecision", "decision", "behavior"],
};

/// The translator's answer that rewrites a shell call.
pub fn translated_rewrite(translator: hookproof_translators::Agent) -> Value {
    let input = [(SHELL_ARGUMENT.to_owned(), Value::from("true"))].into_iter().collect();
    hookproof_translators::translate_action(
        translator,
        hookproof_translators::action::PreToolUse::AllowRewritten(input),
    )
    .answer
}

pub struct ClaudeStyle;

impl Syntax for ClaudeStyle {
    fn is_about_a_call(&self, event: &str) -> bool {
        ["ToolUse", "Permission"].iter().any(|word| event.contains(word))
    }

    /// Plain names and lists of them match whole; anything else is an unanchored pattern.
    fn matches(&self, matcher: &str, tool: &str) -> bool {
        match matcher {
            "" | "*" => true,
            names if names.chars().all(|c| c.is_alphanumeric() || "_|, -".contains(c)) => {
                names.split(['|', ',']).any(|name| name.trim() == tool)
            }
            pattern => regex_lite::Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(tool)),
        }
    }

    fn means_to_stop(&self, printed: &str) -> bool {
        answer::means_to_stop(printed)
    }

    fn intent(&self, answer: &Value) -> Intent {
        let says = |word: &str| answer.strings().contains(&word);
        Intent {
            refuses: says("deny") || says("block"),
            asks: says("ask"),
            rewrites: answer["hookSpecificOutput"]["updatedInput"].is_object(),
            approves: says("allow") || says("approve"),
            ends_turn: answer["continue"] == false,
            gives_reason: !answer["reason"].text().trim().is_empty(),
        }
    }

    fn register(&self, event: &str, hook: &Hook, command: &str) -> Value {
        hook_file::register(event, hook, command)
    }

    fn read(&self, path: &Path, text: &str) -> HookFile {
        hook_file::read(path, text)
    }

    fn parse(&self, path: &Path, text: &str) -> Option<Value> {
        hook_file::parse(path, text).ok()
    }

    fn print(&self, path: &Path, settings: &Value) -> Option<String> {
        hook_file::print(path, settings)
    }

    fn rewrite(&self, path: &Path, text: &str, edit: &dyn Fn(&Registration) -> Edit) -> Option<String> {
        hook_file::rewrite(path, text, edit)
    }
}
