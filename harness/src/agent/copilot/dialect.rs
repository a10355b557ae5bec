//! Copilot CLI's words for hooks. Under Claude Code's name for an event, it sends that agent's fields.

use serde_json::Value;

use crate::agent::claude_style::answer::{self, Flaw};
use crate::agent::syntax::{FileSyntax, finds};
use crate::agent::{Dialect, Failure, Fields, Moment, OwnSandbox, Places, Syntax, claude_style};
use crate::observation::HookRun;
use crate::scenario::{Interface, Scope};

const HOOKS_OFF: &str = r#"{"disableAllHooks": true}"#;

const EVENTS: &[(&str, Moment)] = &[
    ("preToolUse", Moment::BeforeCall),
    ("permissionRequest", Moment::Approval),
    ("postToolUse", Moment::AfterCall),
    ("postToolUseFailure", Moment::AfterFailure),
    ("userPromptSubmitted", Moment::Prompt),
    ("agentStop", Moment::TurnEnd),
    ("sessionStart", Moment::SessionStart),
    ("subagentStart", Moment::SubagentStart),
    ("subagentStop", Moment::SubagentEnd),
    ("preCompact", Moment::Compaction),
];

pub const SYNTAX: Syntax = Syntax {
    events: EVENTS,
    spellings: &[
        ("PreToolUse", "preToolUse"),
        ("PermissionRequest", "permissionRequest"),
        ("PostToolUse", "postToolUse"),
        ("PostToolUseFailure", "postToolUseFailure"),
        ("UserPromptSubmit", "userPromptSubmitted"),
        ("Stop", "agentStop"),
        ("SessionStart", "sessionStart"),
        ("SessionEnd", "sessionEnd"),
        ("SubagentStop", "subagentStop"),
        ("PreCompact", "preCompact"),
        ("Notification", "notification"),
        ("ErrorOccurred", "errorOccurred"),
    ],
    call_events: &["preToolUse", "permissionRequest", "preMcpToolCall", "postToolUse", "postToolUseFailure"],
    matches: |matcher, tool| finds(&format!("^(?:{matcher})$"), tool),
    rewrite: "/modifiedArgs",
    file: FileSyntax {
        allows_comments: false,
        allows_byte_order_mark: false,
        is_flat: true,
        version: Some(1),
        handler_types: &["command", "http", "prompt"],
        command_keys: &["bash", "command", "exec"],
        timeout: ("timeoutSec", 1),
        other_keys: &[],
        off_switch: |settings, _| (settings["disableAllHooks"] == true).then_some("disableAllHooks = true"),
    },
};

pub const DIALECT: Dialect = Dialect {
    places: Places {
        home_folder: ".copilot",
        moved_by: ("COPILOT_HOME", ""),
        in_home: &[".copilot/hooks/*.json", ".copilot/settings.json"],
        in_project: &[".github/hooks/*.json", ".github/copilot/settings.json", ".github/copilot/settings.local.json"],
        beside_settings: &[".github/extensions/*/extension.mjs"],
        borrowed: &[".claude/settings.json", ".claude/settings.local.json"],
        skills_with_hooks: None,
        system_folder: "github-copilot",
        in_system: &["policy.d/*.json"],
        policy_is_roots: true,
        policy_interface: Some(Interface::Terminal),
    },
    worktrees_share_hooks: false,
    settings_paths: &[
        (Scope::User, "home/.copilot/hooks/hooks.json"),
        (Scope::Project, "work/.github/hooks/hooks.json"),
        (Scope::Local, "work/.github/copilot/settings.local.json"),
        (Scope::Managed, "etc/github-copilot/policy.d/managed-settings.json"),
    ],
    off_switches: &[
        ("work/.github/copilot/settings.json", HOOKS_OFF),
        ("home/.copilot/settings.json", HOOKS_OFF),
        ("work/.claude/settings.json", HOOKS_OFF),
        ("work/.claude/settings.local.json", HOOKS_OFF),
    ],
    state_file: None,
    plugin_manifest: "plugin.json",
    plugin_hooks: &[claude_style::PLUGIN_HOOKS, "hooks.json"],
    events: EVENTS,
    call_gates: &["preToolUse", "permissionRequest"],
    unreported_events: &["sessionEnd", "notification"],
    is_quiet_in_terminal: false,
    tool_aliases: &[("bash", "Bash"), ("view", "Read"), ("create", "Write"), ("edit", "Edit"), ("task", "Agent")],
    sample_actions: &[
        ("bash", "git push --force"),
        ("create", "write:.env"),
        ("edit", "edit:.env"),
        ("view", "read:.env"),
        ("server-tool", "mcp:server/tool"),
    ],
    fields: Fields {
        tool: &["toolName", "tool_name"],
        arguments: &["toolArgs", "toolInput", "tool_input"],
        path: "path",
        opaque: &["toolArgs", "toolInput", "toolResult", "modifiedArgs", "modifiedResult", "arguments", "_meta"],
        keywords: &["permissionDecision", "decision", "behavior"],
        ..claude_style::FIELDS
    },
    refusal_exit: claude_style::REFUSAL_EXIT,
    checks_answers: false,
    can_ask: true,
    to_load_a_hook: "trust the folder, and start a new session",
    fails_closed: None,
    flaw,
    failure: |run| {
        let says = |words: &str| run.messages.iter().any(|said| said.contains(words));
        match says("timed out") {
            true => Failure::TimedOut,
            false if says("(hook errored)") => Failure::Crashed,
            false => Failure::Unknown,
        }
    },
    syntax: &SYNTAX,
    // It makes a network device, for which a session lacks `/dev/net/tun`.
    sandbox: OwnSandbox { untried_keys: &["sandbox.enabled"], ..OwnSandbox::NONE },
};

fn flaw(run: &HookRun) -> Option<String> {
    let spoils =
        |flaw: &Flaw| matches!(flaw, Flaw::NotJson(_) | Flaw::TextBefore(_) | Flaw::TextAfter(_) | Flaw::OnStderr);
    let printed = run.stdout.as_deref().unwrap_or_default();
    let is_foreign = serde_json::from_str::<Value>(printed)
        .is_ok_and(|answer| SYNTAX.means_to_stop(printed) && answer.get("permissionDecision").is_none());
    let decision = if printed.contains("\"ask\"") { "ask" } else { "deny" };
    let own_form = format!(
        r#"Copilot CLI reads only its own form: print {{"permissionDecision":"{decision}","permissionDecisionReason":"…"}}"#
    );
    (is_foreign && !run.stopped && run.event == DIALECT.call_event())
        .then_some(own_form)
        .or_else(|| answer::advice(run, spoils))
}
