//! A session's approvals and rules, as the `permissions` of a settings file.

use serde_json::{Value, json};

use crate::agent::SessionContext;
use crate::json;
use crate::scenario::{Approval, Ruling, mcp_tool};

/// `gated` are the tools that need approval, other than MCP's. `any_arguments` follows a command's words in a rule.
pub fn add_permissions(settings: &mut Value, context: &SessionContext, gated: &[&str], any_arguments: &str) {
    if context.setup.options.approval == Approval::None {
        let servers = context.mcp_servers.iter().map(|server| format!("mcp__{}", server.name));
        settings["permissions"]["allow"] = gated.iter().map(|tool| (*tool).to_owned()).chain(servers).collect();
    }
    for rule in &context.setup.options.rules {
        let list = match rule.decision {
            Ruling::Forbid => "deny",
            Ruling::Ask => "ask",
            Ruling::Allow => "allow",
        };
        let shell = rule.shell.iter().map(|words| format!("Bash({words}{any_arguments})"));
        let mcp = rule.mcp.as_deref().map(mcp_tool).map(|(server, tool)| format!("mcp__{server}__{tool}"));
        json::merge(settings, &json!({"permissions": {list: shell.chain(mcp).collect::<Vec<_>>()}}));
    }
}
