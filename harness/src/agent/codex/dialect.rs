//! Codex's words for hooks.

use semver::Version;

use crate::agent::claude_style::{self, answer};
use crate::agent::syntax::{FileSyntax, finds};
use crate::agent::{Dialect, Failure, Fields, Places, Syntax};
use crate::observation::HookRun;
use crate::scenario::Scope;

const FILES: &[&str] = &[".codex/hooks.json", ".codex/config.toml", ".codex/rules/*"];
const HOOKS_OFF: &str = "features.hooks = false";

pub const SYNTAX: Syntax = Syntax {
    // A comma makes a pattern of a list of names, and that matches none of them.
    matches: |matcher, tool| match matcher.chars().all(|c| c.is_alphanumeric() || "_|".contains(c)) {
        true => matcher.split('|').any(|name| name == tool),
        false => finds(matcher, tool),
    },
    file: FileSyntax { allows_byte_order_mark: false, ..claude_style::SYNTAX.file },
    ..claude_style::SYNTAX
};

pub const DIALECT: Dialect = Dialect {
    places: Places {
        home_folder: ".codex",
        moved_by: ("CODEX_HOME", ""),
        in_home: FILES,
        in_project: FILES,
        beside_settings: &[],
        borrowed: &[],
        skills_with_hooks: None,
        system_folder: "codex",
        in_system: &["requirements.toml", "managed_config.toml", "config.toml"],
        policy_is_roots: false,
        policy_interface: None,
    },
    worktrees_share_hooks: true,
    settings_paths: &[
        (Scope::User, "home/.codex/hooks.json"),
        (Scope::User, "home/.codex/config.toml"),
        (Scope::User, "home/.codex/rules/default.rules"),
        (Scope::Project, "work/.codex/hooks.json"),
        (Scope::Project, "work/.codex/config.toml"),
        (Scope::Project, "work/.codex/rules/default.rules"),
        (Scope::Managed, "etc/codex/requirements.toml"),
        (Scope::Managed, "etc/codex/managed_config.toml"),
        (Scope::Managed, "etc/codex/config.toml"),
    ],
    off_switches: &[("work/.codex/config.toml", HOOKS_OFF), ("home/.codex/config.toml", HOOKS_OFF)],
    state_file: None,
    plugin_manifest: ".codex-plugin/plugin.json",
    plugin_hooks: &[claude_style::PLUGIN_HOOKS],
    events: claude_style::EVENTS,
    call_gates: &["PreToolUse", "PermissionRequest"],
    unreported_events: &["SessionEnd"],
    is_quiet_in_terminal: true,
    tool_aliases: &[("apply_patch", "Edit"), ("apply_patch", "Write"), ("spawn_agent", "Agent")],
    sample_actions: &[
        ("Bash", "git push --force"),
        ("apply_patch", "write:.env"),
        ("mcp__server__tool", "mcp:server/tool"),
    ],
    fields: Fields { path: "command", ..claude_style::FIELDS },
    refusal_exit: claude_style::REFUSAL_EXIT,
    checks_answers: true,
    can_ask: false,
    to_load_a_hook: "trust the project, and then the hook under `/hooks`; until then it is skipped",
    fails_closed: Some((Version::new(0, 177, 3), claude_style::FAIL_CLOSED)),
    flaw: |run| answer::advice(run, |_| true),
    failure,
    syntax: &SYNTAX,
    sandbox: super::sandbox::SANDBOX,
};

fn failure(run: &HookRun) -> Failure {
    match run.messages.last().map_or("", String::as_str) {
        _ if run.messages.iter().any(|message| message.starts_with("hook timed out")) => Failure::TimedOut,
        said if !said.contains("returned") => Failure::Unknown,
        said if said.contains("allow") => Failure::NeedlessAllow,
        _ => Failure::Answer,
    }
}
