//! Gemini CLI's words for hooks.

use serde_json::Value;

use crate::agent::claude_style::answer::{self, Flaw};
use crate::agent::claude_style::{self, FIELDS};
use crate::agent::syntax::{FileSyntax, finds};
use crate::agent::{Dialect, Failure, Moment, OwnSandbox, Places, SandboxAdvice, Syntax};
use crate::observation::HookRun;
use crate::scenario::Scope;

pub const USER_SETTINGS: &str = "home/.gemini/settings.json";
const HOOKS_OFF: &str = r#"{"hooksConfig": {"enabled": false}}"#;

const EVENTS: &[(&str, Moment)] = &[
    ("BeforeTool", Moment::BeforeCall),
    ("AfterTool", Moment::AfterCall),
    ("BeforeAgent", Moment::Prompt),
    ("AfterAgent", Moment::TurnEnd),
    ("SessionStart", Moment::SessionStart),
];

pub const SYNTAX: Syntax = Syntax {
    events: EVENTS,
    spellings: &[],
    call_events: &["BeforeTool", "AfterTool"],
    matches: |matcher, tool| finds(matcher.trim(), tool),
    rewrite: "/hookSpecificOutput/tool_input",
    file: FileSyntax {
        allows_comments: true,
        allows_byte_order_mark: false,
        handler_types: &["command"],
        timeout: ("timeout", 1000),
        other_keys: &["enabled", "disabled", "notifications"],
        off_switch: |settings, _| {
            (settings["hooksConfig"]["enabled"] == false).then_some("hooksConfig.enabled = false")
        },
        ..claude_style::SYNTAX.file
    },
};

pub const DIALECT: Dialect = Dialect {
    places: Places {
        home_folder: ".gemini",
        moved_by: ("GEMINI_CLI_HOME", ".gemini"),
        in_home: &[".gemini/settings.json", ".gemini/policies/*.toml"],
        in_project: &[".gemini/settings.json"],
        beside_settings: &[".geminiignore"],
        borrowed: &[],
        skills_with_hooks: None,
        system_folder: "gemini-cli",
        in_system: &["system-defaults.json", "settings.json", "policies/*.toml"],
        policy_is_roots: true,
        policy_interface: None,
    },
    worktrees_share_hooks: false,
    settings_paths: &[
        (Scope::User, USER_SETTINGS),
        (Scope::User, "home/.gemini/policies/policy.toml"),
        (Scope::Project, "work/.gemini/settings.json"),
        (Scope::Project, "work/.gemini/policies/policy.toml"),
        (Scope::Managed, "etc/gemini-cli/settings.json"),
        (Scope::Managed, "etc/gemini-cli/system-defaults.json"),
        (Scope::Managed, "etc/gemini-cli/policies/policy.toml"),
    ],
    off_switches: &[("work/.gemini/settings.json", HOOKS_OFF), (USER_SETTINGS, HOOKS_OFF)],
    state_file: None,
    plugin_manifest: "gemini-extension.json",
    plugin_hooks: &[claude_style::PLUGIN_HOOKS],
    events: EVENTS,
    call_gates: &["BeforeTool"],
    unreported_events: &["SessionEnd"],
    is_quiet_in_terminal: false,
    tool_aliases: &[],
    sample_actions: &[
        ("run_shell_command", "git push --force"),
        ("write_file", "write:.env"),
        ("replace", "edit:.env"),
        ("read_file", "read:.env"),
        ("mcp_server_tool", "mcp:server/tool"),
    ],
    fields: crate::agent::Fields {
        opaque: &["tool_input", "tool_response", "llm_request", "llm_response", "details"],
        ..FIELDS
    },
    refusal_exit: claude_style::REFUSAL_EXIT,
    checks_answers: false,
    can_ask: true,
    to_load_a_hook: "trust the folder, and start a new session",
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
        keys: &["security.toolSandboxing"],
        untried_keys: &["tools.sandbox"],
        is_on: |settings| settings["security"]["toolSandboxing"].as_bool(),
        needs: &["bwrap"],
        off_switch: ("work/.gemini/settings.json", r#"{"security": {"toolSandboxing": false}}"#),
        advice: SandboxAdvice { voided_by: "`--yolo`", ..OwnSandbox::NONE.advice },
        ..OwnSandbox::NONE
    },
};

fn flaw(run: &HookRun) -> Option<String> {
    let spoils = |flaw: &Flaw| {
        matches!(flaw, Flaw::ExitTwoWithoutReason | Flaw::NotJson(_) | Flaw::TextBefore(_) | Flaw::TextAfter(_))
    };
    let printed = run.stdout.as_deref().unwrap_or_default();
    let is_foreign = serde_json::from_str::<Value>(printed).is_ok_and(|answer| {
        SYNTAX.means_to_stop(printed) && !super::log::stops(&answer) && answer["decision"] != "ask"
    });
    let decision = if printed.contains("\"ask\"") { "ask" } else { "deny" };
    let own_form = format!(r#"Gemini CLI reads only its own form: print {{"decision":"{decision}","reason":"…"}}"#);
    is_foreign.then_some(own_form).or_else(|| answer::advice(run, spoils))
}
