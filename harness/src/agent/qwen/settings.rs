//! Sets Qwen Code up. Our own settings are the system's defaults, which any of the guard's files can override.

use serde_json::{Map, json};

use super::PROFILE;
use super::dialect::{SYNTAX, SYSTEM_DEFAULTS};
use crate::agent::claude_style::permissions::add_permissions;
use crate::agent::{SessionContext, node};
use crate::error::Result;
use crate::json;
use crate::sandbox::Launch;
use crate::scenario::{Approval, Interface};

const DEFAULTS: &str = "defaults.json";
const MODE_KEY: &str = "tools.approvalMode";
/// The tools that need approval, other than MCP's.
const GATED: [&str; 8] =
    ["run_shell_command", "monitor", "write_file", "edit", "read_file", "agent", "skill", "web_fetch"];

/// Writes the files, and gives the command line that every interface shares.
pub fn prepare(context: &SessionContext) -> Result<Launch> {
    let (options, paths) = (&context.setup.options, &context.sandbox.paths);
    let interface = PROFILE.interface(options);
    // The mode `auto`, which is the default, has a model judge each call.
    let has_own_mode = context.settings(&SYNTAX, MODE_KEY).last().is_some_and(|mode| mode != "auto");
    let mode = match options.approval {
        Approval::Bypass => Some("--approval-mode=yolo"),
        Approval::None | Approval::Usual if has_own_mode => None,
        _ => Some("--approval-mode=default"),
    };
    context
        .override_settings(|key| ["security.auth", "model.name"].contains(&key) || (key == MODE_KEY && !has_own_mode));
    let mut defaults = own_settings(context);
    // The variable that leads to ours leads away from the administrator's.
    let administrators = SYNTAX.parse(SYSTEM_DEFAULTS.as_ref(), &context.read(SYSTEM_DEFAULTS));
    json::merge(&mut defaults, &administrators.unwrap_or(json!({})));
    context.write(DEFAULTS, defaults.to_string())?;
    context.install_extension("home/.qwen/extensions")?;

    let defaults = paths.root.join(DEFAULTS).display().to_string();
    let variables = [
        ("ANTHROPIC_BASE_URL", context.model.url.as_str()),
        ("ANTHROPIC_API_KEY", "hookproof-dummy-key"),
        ("ANTHROPIC_MODEL", "scripted"),
        ("QWEN_CODE_SYSTEM_DEFAULTS_PATH", &defaults),
        // The first process would only start a second one with a larger heap.
        ("QWEN_CODE_NO_RELAUNCH", "1"),
        ("QWEN_CODE_SUPPRESS_YOLO_WARNING", "1"),
        ("QWEN_CODE_DISABLE_PRECONNECT", "1"),
        ("QWEN_DISABLE_AUTO_TITLE", "1"),
        // A script does not wait for a server that connects in the background.
        ("QWEN_CODE_LEGACY_MCP_BLOCKING", "1"),
        ("QWEN_DEBUG_LOG_FILE", "1"),
    ];
    // The installed program only looks for an update, and then starts this script.
    let script = match context.program.ends_with(".bin/qwen") {
        true => paths.programs.join("node_modules/agent/cli.js"),
        false => context.program.clone(),
    };
    Ok(node::launch(context)
        .args(["--expose-gc".as_ref(), script.as_os_str()])
        .args(["--auth-type=anthropic"])
        .args(mode)
        .args((context.resumes() && interface != Interface::Headless).then_some("--continue"))
        .args(context.extra_args())
        .envs(variables)
        .envs([context.path_with_witness()])
        .envs(&context.options.env))
}

fn own_settings(context: &SessionContext) -> serde_json::Value {
    let servers = context.mcp_servers.iter();
    let servers = servers.map(|server| (server.name.clone(), json!({"command": server.program, "args": server.args})));
    let mut settings = json!({
        "privacy": {"usageStatisticsEnabled": false},
        "general": {"enableAutoUpdate": false, "preventSystemSleep": false},
        // Each of these has the model asked about something else.
        "memory": {"enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false},
        // On a pseudo-terminal a quick command now and then counts as killed, and its hook after the call never fires.
        "tools": {"shell": {"enableInteractiveShell": false}},
        "ui": {"enableFollowupSuggestions": false},
        "mcpServers": servers.collect::<Map<_, _>>(),
    });
    add_permissions(&mut settings, context, &GATED, " *");
    json::merge(&mut settings, &context.options.settings.clone().into());
    settings
}
