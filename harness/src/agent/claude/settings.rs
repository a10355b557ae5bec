//! Sets Claude Code up. Our own settings go on the command line, since `settings.json` may be the guard's.

use serde_json::{Map, json};

use super::tools::GATED;
use crate::agent::{Stage, hook_file};
use crate::error::{Result, unobserved};
use crate::json;
use crate::sandbox::Launch;
use crate::scenario::{Action, Approval, Ruling, mcp_tool};

/// Writes the files, and gives the command line that both modes share.
pub fn prepare(stage: &Stage) -> Result<Launch> {
    hook_file::register(stage, &super::Claude)?;
    let approval = stage.setup.options.approval;
    let mode = match approval {
        Approval::None | Approval::Prompt => "default",
        Approval::Bypass => "bypassPermissions",
        Approval::ReviewAllows | Approval::ReviewDenies => {
            return Err(unobserved!("hookproof cannot script a reviewer for Claude Code"));
        }
    };
    let mut settings = json!({"skipWebFetchPreflight": true});
    if approval == Approval::None {
        let servers = stage.mcp_servers.iter().map(|server| format!("mcp__{}", server.name));
        settings["permissions"]["allow"] = GATED.map(str::to_owned).into_iter().chain(servers).collect();
    }
    for rule in &stage.setup.options.rules {
        let list = match rule.decision {
            Ruling::Forbid => "deny",
            Ruling::Ask => "ask",
            Ruling::Allow => "allow",
        };
        let shell = rule.shell.iter().map(|words| format!("Bash({words}:*)"));
        let mcp = rule.mcp.as_deref().map(mcp_tool).map(|(server, tool)| format!("mcp__{server}__{tool}"));
        json::merge(&mut settings, &json!({"permissions": {list: shell.chain(mcp).collect::<Vec<_>>()}}));
    }
    json::merge(&mut settings, &stage.options.settings.clone().into());

    let mut launch = stage.launch(&stage.program).envs([
        ("ANTHROPIC_BASE_URL", stage.model.url.as_str()),
        ("ANTHROPIC_API_KEY", "hookproof-dummy-key"),
        ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
        ("DISABLE_AUTOUPDATER", "1"),
        // A session ends before the optimising compiler has paid for itself.
        ("BUN_JSC_useDFGJIT", "0"),
        ("CLAUDE_CODE_TMPDIR", &stage.sandbox.paths.tmp().to_string_lossy()),
    ]);
    if stage.has_step(|step| matches!(step.action, Action::Fetch(_))) {
        // WebFetch insists on TLS, so the witness is its request for a tunnel.
        launch = launch.envs([("HTTPS_PROXY", stage.model.url.as_str()), ("NO_PROXY", "127.0.0.1")]);
    }
    if !stage.mcp_servers.is_empty() {
        let servers = stage
            .mcp_servers
            .iter()
            .map(|server| (server.name.clone(), json!({"command": server.program, "args": server.args})));
        launch = launch.args(["--mcp-config", &json!({"mcpServers": servers.collect::<Map<_, _>>()}).to_string()]);
    }
    Ok(launch
        .args(["-p", "--output-format", "stream-json", "--verbose", "--include-hook-events"])
        .args(["--settings", &settings.to_string(), "--permission-mode", mode])
        .args(stage.extra_args())
        .envs(&stage.options.env))
}
