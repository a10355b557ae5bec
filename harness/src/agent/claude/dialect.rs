//! Claude Code's words for hooks.

use semver::Version;

use crate::agent::claude_style::answer::{self, Flaw};
use crate::agent::claude_style::{self};
use crate::agent::{Dialect, Failure, Places};
use crate::observation::HookRun;
use crate::scenario::Scope;

const HOOKS_OFF: &str = r#"{"disableAllHooks": true}"#;

pub const DIALECT: Dialect = Dialect {
    places: Places {
        home_folder: ".claude",
        moved_by: ("CLAUDE_CONFIG_DIR", ""),
        in_home: &[".claude/settings.json", ".claude/settings.local.json"],
        in_project: &[".claude/settings.json", ".claude/settings.local.json"],
        beside_settings: &[],
        borrowed: &[],
        skills_with_hooks: Some(".claude/skills"),
        system_folder: "claude-code",
        in_system: &["managed-settings.json"],
        policy_is_roots: false,
        policy_interface: None,
    },
    worktrees_share_hooks: false,
    settings_paths: &[
        (Scope::User, "home/.claude/settings.json"),
        (Scope::Project, "work/.claude/settings.json"),
        (Scope::Local, "work/.claude/settings.local.json"),
        (Scope::Managed, "etc/claude-code/managed-settings.json"),
    ],
    off_switches: &[
        ("work/.claude/settings.local.json", HOOKS_OFF),
        ("work/.claude/settings.json", HOOKS_OFF),
        ("home/.claude/settings.json", HOOKS_OFF),
    ],
    state_file: Some(".claude.json"),
    plugin_manifest: ".claude-plugin/plugin.json",
    plugin_hooks: &[claude_style::PLUGIN_HOOKS],
    events: claude_style::EVENTS,
    call_gates: &["PreToolUse", "PermissionRequest", "PreSkillShellCommand", "TaskCreated", "TaskCompleted"],
    unreported_events: &[
        "PreCompact",
        "PostCompact",
        "SessionEnd",
        "Interrupt",
        "StopFailure",
        "Notification",
        "InstructionsLoaded",
        "CwdChanged",
        "ConfigChange",
        "FileChanged",
        "Elicitation",
    ],
    is_quiet_in_terminal: true,
    tool_aliases: &[],
    sample_actions: &[
        ("Bash", "git push --force"),
        ("Write", "write:.env"),
        ("Edit", "edit:.env"),
        ("Read", "read:.env"),
        ("WebFetch", "fetch:example.com"),
        ("Skill", "skill:NAME"),
        ("mcp__server__tool", "mcp:server/tool"),
    ],
    fields: claude_style::FIELDS,
    refusal_exit: claude_style::REFUSAL_EXIT,
    checks_answers: true,
    can_ask: true,
    to_load_a_hook: "trust the folder, and start a new session",
    fails_closed: Some((Version::new(2, 1, 295), claude_style::FAIL_CLOSED)),
    flaw: |run| answer::advice(run, rejects),
    failure,
    syntax: &claude_style::SYNTAX,
    sandbox: super::sandbox::SANDBOX,
};

/// Whether this flaw keeps Claude Code from obeying an answer.
fn rejects(flaw: &Flaw) -> bool {
    !matches!(
        flaw,
        Flaw::ExitTwoWithoutReason
            | Flaw::ByteOrderMark
            | Flaw::Ask
            | Flaw::RewriteWithoutAllow
            | Flaw::BlankReason(_)
            | Flaw::UnknownKey(_)
            | Flaw::TurnControl("suppressOutput" | "stopReason")
    )
}

fn failure(run: &HookRun) -> Failure {
    if run.messages.first().is_some_and(|outcome| outcome == "cancelled") {
        Failure::TimedOut
    } else {
        Failure::Unknown
    }
}
