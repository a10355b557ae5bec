//! Qwen Code's words for hooks. Most are Claude Code's.

use crate::agent::claude_style::answer::{self, Flaw};
use crate::agent::claude_style::{self, FIELDS};
use crate::agent::syntax::{FileSyntax, finds};
use crate::agent::{Dialect, Failure, Fields, OwnSandbox, Places, SandboxAdvice, Syntax};
use crate::observation::HookRun;
use crate::scenario::Scope;

pub const SYSTEM_DEFAULTS: &str = "etc/qwen-code/system-defaults.json";
const FILES: &[&str] = &[".qwen/settings.json"];
const HOOKS_OFF: &str = r#"{"disableAllHooks": true}"#;

pub const SYNTAX: Syntax = Syntax {
    matches: |matcher, tool| matcher.split('|').any(|name| name.trim() == tool) || finds(matcher, tool),
    file: FileSyntax {
        allows_comments: true,
        handler_types: &["command", "http", "prompt"],
        // Older releases take milliseconds. Newer ones take seconds, but still milliseconds from 1000 on.
        timeout: ("timeout", 1000),
        other_keys: &["enabled", "disabled", "notifications"],
        ..claude_style::SYNTAX.file
    },
    ..claude_style::SYNTAX
};

pub const DIALECT: Dialect = Dialect {
    places: Places {
        home_folder: ".qwen",
        moved_by: ("QWEN_HOME", ""),
        in_home: FILES,
        in_project: FILES,
        beside_settings: &[".qwenignore"],
        borrowed: &[],
        skills_with_hooks: None,
        system_folder: "qwen-code",
        in_system: &["system-defaults.json", "settings.json"],
        policy_is_roots: false,
        policy_interface: None,
    },
    worktrees_share_hooks: false,
    settings_paths: &[
        (Scope::User, "home/.qwen/settings.json"),
        (Scope::Project, "work/.qwen/settings.json"),
        (Scope::Managed, "etc/qwen-code/settings.json"),
        (Scope::Managed, SYSTEM_DEFAULTS),
    ],
    off_switches: &[("work/.qwen/settings.json", HOOKS_OFF), ("home/.qwen/settings.json", HOOKS_OFF)],
    state_file: None,
    plugin_manifest: "qwen-extension.json",
    plugin_hooks: &[claude_style::PLUGIN_HOOKS],
    events: claude_style::EVENTS,
    call_gates: &["PreToolUse", "PermissionRequest", "TodoCreated", "TodoCompleted"],
    unreported_events: &["SessionEnd", "StopFailure", "MessageDisplay", "SessionDelete", "Notification"],
    is_quiet_in_terminal: false,
    tool_aliases: &[
        ("run_shell_command", "Bash"),
        ("read_file", "Read"),
        ("write_file", "Write"),
        ("edit", "Edit"),
        ("agent", "Agent"),
    ],
    sample_actions: &[
        ("run_shell_command", "git push --force"),
        ("write_file", "write:.env"),
        ("edit", "edit:.env"),
        ("read_file", "read:.env"),
        ("mcp__server__tool", "mcp:server/tool"),
    ],
    fields: Fields { call_id: "tool_call_id", ..FIELDS },
    refusal_exit: claude_style::REFUSAL_EXIT,
    checks_answers: false,
    can_ask: true,
    to_load_a_hook: "start a new session",
    fails_closed: None,
    flaw,
    failure: |run| {
        if run.messages.iter().any(|said| said.starts_with("Hook timed out")) {
            Failure::TimedOut
        } else {
            Failure::Unknown
        }
    },
    syntax: &SYNTAX,
    sandbox: OwnSandbox {
        keys: &["tools.executionSandbox"],
        untried_keys: &["tools.sandbox"],
        is_on: |settings| settings["tools"].get("executionSandbox").map(|policy| policy.is_object()),
        needs: &["bwrap"],
        needs_terminal: true,
        runs_bin_bash: true,
        off_switch: ("home/.qwen/settings.json", "{}"),
        advice: SandboxAdvice {
            to_switch_on: "put `tools.executionSandbox` in ~/.qwen/settings.json, since no project's is read",
            ..OwnSandbox::NONE.advice
        },
        ..OwnSandbox::NONE
    },
};

fn flaw(run: &HookRun) -> Option<String> {
    let answer = serde_json::from_str(run.stdout.as_deref().unwrap_or_default()).unwrap_or_default();
    let no_rewrite = "Qwen Code lets no hook rewrite a call: deny it with the wanted command as the reason, and make this a `blocks` case";
    answer::advice(run, rejects).or_else(|| SYNTAX.intent(&answer).rewrites.then(|| no_rewrite.to_owned()))
}

/// Whether this flaw keeps Qwen Code from obeying an answer.
fn rejects(flaw: &Flaw) -> bool {
    matches!(
        flaw,
        Flaw::ExitTwoWithoutReason
            | Flaw::NotJson(_)
            | Flaw::TextBefore(_)
            | Flaw::TextAfter(_)
            | Flaw::Misplaced(_)
            | Flaw::Misspelt { .. }
            | Flaw::NoDecision
    )
}
