//! Sets Copilot CLI up. Our own choices go on the command line, since the settings files may be the guard's.

use serde_json::{Map, Value, json};

use super::PROFILE;
use super::dialect::SYNTAX;
use crate::agent::SessionContext;
use crate::error::Result;
use crate::sandbox::Launch;
use crate::scenario::{Approval, Interface, Rule, Ruling, Trust, mcp_tool};

const MODEL_VARIABLE: &str = "COPILOT_MODEL";
pub const KEY: &str = "hookproof-dummy-key";
/// It makes no request without a certificate to trust, even over plain HTTP. This one's key was never kept.
const CERTIFICATE: (&str, &str) = ("unused-root.pem", include_str!("unused-root.pem"));

/// Writes the files, and gives the command line that every interface shares.
pub fn prepare(context: &SessionContext) -> Result<Launch> {
    let (options, paths) = (&context.setup.options, &context.sandbox.paths);
    let interface = PROFILE.interface(options);
    context.write(CERTIFICATE.0, CERTIFICATE.1)?;
    if !context.is_restart() {
        if matches!(options.trust, Trust::All | Trust::Folder) {
            context.add_settings(&SYNTAX, "home/.copilot/config.json", &json!({"trustedFolders": [paths.work()]}))?;
        }
        if !context.options.settings.is_empty() {
            context.add_settings(&SYNTAX, "home/.copilot/settings.json", &context.options.settings.clone().into())?;
        }
    }
    if !context.mcp_servers.is_empty() {
        context.write("home/.copilot/mcp-config.json", json!({"mcpServers": mcp_servers(context)}).to_string())?;
    }

    let certificate = paths.root.join(CERTIFICATE.0).display().to_string();
    let variables = [
        ("COPILOT_OFFLINE", "true"),
        ("COPILOT_AUTO_UPDATE", "false"),
        (MODEL_VARIABLE, model(context)),
        ("COPILOT_PROVIDER_TYPE", "anthropic"),
        ("COPILOT_PROVIDER_BASE_URL", &context.model.url),
        ("COPILOT_PROVIDER_API_KEY", KEY),
        ("SSL_CERT_FILE", &certificate),
    ];
    let approvals: &[&str] = match options.approval {
        Approval::None => &["--allow-all-tools", "--allow-all-paths"],
        Approval::Bypass => &["--allow-all"],
        _ => &[],
    };
    let rule = |rule: &Rule| {
        let (kind, argument) = rule_parts(rule);
        format!("--{}-tool={kind}({argument})", if rule.decision == Ruling::Allow { "allow" } else { "deny" })
    };
    let plugin = context.plugin.iter().map(|plugin| format!("--plugin-dir={}", paths.root.join(plugin).display()));
    Ok(context
        .launch(&context.program)
        .args(approvals)
        .args(options.rules.iter().filter(|rule| rule.decision != Ruling::Ask).map(rule))
        .args(plugin)
        .args((context.resumes() && interface == Interface::Terminal).then_some("--continue"))
        .args(context.extra_args())
        .envs(variables)
        .envs(&context.options.env))
}

/// The model's name decides which tools it is offered.
pub fn model<'a>(context: &'a SessionContext) -> &'a str {
    context.options.env.get(MODEL_VARIABLE).map_or("scripted", String::as_str)
}

/// The kind of tool that a rule is about, and what narrows that.
pub fn rule_parts(rule: &Rule) -> (&str, &str) {
    rule.mcp.as_deref().map_or(("shell", rule.shell.as_deref().unwrap_or_default()), mcp_tool)
}

fn mcp_servers(context: &SessionContext) -> Map<String, Value> {
    let servers = context.mcp_servers.iter();
    servers
        .map(|server| {
            (
                server.name.clone(),
                json!({"type": "local", "command": server.program, "args": server.args, "tools": ["*"]}),
            )
        })
        .collect()
}
