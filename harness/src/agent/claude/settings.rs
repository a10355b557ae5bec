//! Sets Claude Code up. Our own settings go on the command line, since `settings.json` may be the guard's.

use serde_json::{Map, json};

use super::tools::GATED;
use crate::agent::SessionContext;
use crate::agent::claude_style::SYNTAX;
use crate::agent::claude_style::permissions::add_permissions;
use crate::error::Result;
use crate::journal::Event;
use crate::json;
use crate::observation::Override;
use crate::sandbox::Launch;
use crate::scenario::{Action, Approval, Trust};

/// Variables that would send the model's requests somewhere else, or change how they are signed.
const ROUTING: [&str; 14] = [
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "ANTHROPIC_UNIX_SOCKET",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_VERTEX",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_MANTLE",
    "CLAUDE_CODE_USE_ANTHROPIC_AWS",
    "CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD",
    "CLAUDE_CODE_USE_GATEWAY",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
];

pub const BYPASS_MODE: &str = "bypassPermissions";
const MODE_KEY: &str = "permissions.defaultMode";
const AUTO_IN_PLAN_KEY: &str = "useAutoModeDuringPlan";
pub const KEY: &str = "hookproof-dummy-key";
pub const STATE_FILE: &str = "home/.claude.json";

/// Writes the files, and gives the command line that every interface shares.
pub fn prepare(context: &SessionContext) -> Result<Launch> {
    let approval = context.setup.options.approval;
    let mode = match approval {
        Approval::None | Approval::Usual if has_own_mode(context) => None,
        Approval::None | Approval::Usual | Approval::Prompt => Some("default"),
        Approval::Bypass => Some(BYPASS_MODE),
        Approval::ReviewAllows | Approval::ReviewDenies => Some("auto"),
    };
    let mut settings = json!({"skipWebFetchPreflight": true});
    add_permissions(&mut settings, context, &GATED, ":*");
    let tmp = context.sandbox.paths.tmp().display().to_string();
    let variables = [
        ("ANTHROPIC_BASE_URL", context.model.url.as_str()),
        ("ANTHROPIC_API_KEY", KEY),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("DISABLE_AUTOUPDATER", "1"),
        // A session ends before compiling any but the hottest code has paid for itself.
        ("BUN_JSC_useDFGJIT", "0"),
        ("BUN_JSC_thresholdForJITAfterWarmUp", "20000"),
        ("BUN_JSC_thresholdForJITSoon", "5000"),
        // Most end before they fill this much, and so never collect garbage.
        ("BUN_JSC_largeHeapSize", "268435456"),
        ("CLAUDE_CODE_TMPDIR", &tmp),
    ];
    // A settings file's `env` wins over the process's, and ours on the command line wins over both.
    let is_routing = |key: &str| key.strip_prefix("env.").is_some_and(|name| ROUTING.contains(&&*name.to_uppercase()));
    let replaced = context.override_settings(|key| is_routing(key) || (key == MODE_KEY && mode == Some("default")));
    for name in replaced.iter().filter_map(|key| key.strip_prefix("env.")) {
        settings["env"][name] = variables.iter().find(|(ours, _)| *ours == name).map_or("", |(_, value)| value).into();
    }
    if mode.is_none() && context.settings(&SYNTAX, MODE_KEY).last().is_some_and(|mode| mode == "plan") {
        // Plan mode would have a model judge each command.
        settings[AUTO_IN_PLAN_KEY] = false.into();
        context.journal.record(Event::Overrode(Override { file: "plan mode".into(), key: AUTO_IN_PLAN_KEY.into() }));
    }
    if context.proves_a_guard() {
        // The answer to the terminal's dialog about `.mcp.json`. The other interfaces start those servers unasked.
        settings["enableAllProjectMcpServers"] = true.into();
    }
    json::merge(&mut settings, &context.options.settings.clone().into());

    if matches!(context.setup.options.trust, Trust::All | Trust::Folder) {
        trust_workspace(context)?;
    }
    let mut launch = context.launch(&context.program).envs(variables);
    if context.proves_a_guard() {
        // Each runs a `git status`, which is slow in a large project: for the system prompt, and to show a diff.
        launch = launch.envs([("CLAUDE_CODE_DISABLE_GIT_INSTRUCTIONS", "1"), ("CLAUDE_CODE_BASH_EDIT_DIFF", "0")]);
    }
    if let Some(plugin) = &context.plugin {
        launch = launch.args(["--plugin-dir"]).args([context.sandbox.paths.root.join(plugin)]);
    }
    if context.has_step(|step| matches!(step.action, Action::Fetch(_))) {
        // WebFetch insists on TLS, so the witness is its request for a tunnel.
        launch = launch.envs([("HTTPS_PROXY", context.model.url.as_str()), ("NO_PROXY", "127.0.0.1")]);
    }
    if !context.mcp_servers.is_empty() {
        let servers = context
            .mcp_servers
            .iter()
            .map(|server| (server.name.clone(), json!({"command": server.program, "args": server.args})));
        launch = launch.args(["--mcp-config", &json!({"mcpServers": servers.collect::<Map<_, _>>()}).to_string()]);
    }
    Ok(launch
        .args(["--settings", &settings.to_string()])
        .args(mode.into_iter().flat_map(|mode| ["--permission-mode", mode]))
        .args(context.resumes().then_some("--continue"))
        .args(context.extra_args())
        .envs(&context.options.env))
}

/// Whether the user's settings choose a permission mode. One that asks a model cannot be scripted.
fn has_own_mode(context: &SessionContext) -> bool {
    context.proves_a_guard() && context.settings(&SYNTAX, MODE_KEY).last().is_some_and(|mode| mode != "auto")
}

/// Notes what the dialog at the first start in a folder does.
fn trust_workspace(context: &SessionContext) -> Result<()> {
    let state = context.sandbox.root.read(STATE_FILE).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    let mut state = state.unwrap_or(json!({}));
    for folder in [&context.sandbox.paths.work(), &context.cwd] {
        json::merge(&mut state, &json!({"projects": {folder.display().to_string(): {"hasTrustDialogAccepted": true}}}));
    }
    context.write(STATE_FILE, state.to_string())
}
