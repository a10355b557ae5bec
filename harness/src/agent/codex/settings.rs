//! Sets Codex up. Our own settings go on the command line, since `config.toml` may be the guard's.

use std::path::Path;

use serde_json::{Map, Value, json};

use super::dialect::SYNTAX;
use crate::agent::{STAND_INS, SessionContext};
use crate::error::{Context, Result};
use crate::json::{self, Lenient};
use crate::sandbox::Launch;
use crate::scenario::{Action, Profile, Ruling, Via, mcp_tool};
use crate::text;

const CATALOG: &str = "home/.codex/scripted-models.json";
/// The user's settings that give way to the scripted model.
const REPLACED: [&str; 3] = ["model", "model_provider", "model_catalog_json"];

/// Writes the files, and gives the command line up to the subcommand.
pub async fn prepare(context: &SessionContext<'_>) -> Result<Launch> {
    let mut config = json!({
        "model_provider": "scripted",
        "model_providers.scripted": {
            "name": "scripted", "base_url": format!("{}/v1", context.model.url), "wire_api": "responses",
            "request_max_retries": 0, "stream_max_retries": 0,
        },
        "model_catalog_json": context.sandbox.paths.root.join(CATALOG),
        "check_for_update_on_startup": false,
        "analytics.enabled": false,
        "suppress_unstable_features_warning": true,
        "skills.bundled.enabled": false,
    });
    // Looking for plugins slows each start, so it is off where the guard neither has one nor says anything of them.
    if ["features.plugins", "plugins"].iter().all(|key| context.settings(&SYNTAX, key).is_empty()) {
        config["features.plugins"] = (context.plugin.is_some() || context.setup.guard.installer.is_some()).into();
    }
    let mut model = match context.options.profile {
        Profile::Plain => plain_model(),
        Profile::Default => default_model(context).await?,
    };
    if context.options.profile == Profile::Plain && context.has_step(|step| step.via == Some(Via::CodeMode)) {
        model["tool_mode"] = "code_mode".into();
        config["features.code_mode"] = true.into();
    }
    config["model"] = model["slug"].clone();
    context.write(CATALOG, json!({"models": [model]}).to_string())?;
    if context.version < semver::Version::new(0, 124, 0) {
        config["features.codex_hooks"] = true.into();
    }
    if context.has_step(|step| matches!(step.action, Action::Search(_)) && step.via != Some(Via::Hosted)) {
        config["features.standalone_web_search"] = true.into();
        config["model_providers.scripted"]["supports_standalone_web_search"] = true.into();
    }
    for server in &context.mcp_servers {
        config[format!("mcp_servers.{}", server.name)] =
            json!({"command": server.program, "args": server.args, "required": true});
    }
    apply_rules(context, &mut config)?;
    json::merge(&mut config, &context.options.settings.clone().into());

    if context.setup.imports.workspace.is_some() {
        // Whether the checkout has changes, which is slow to learn in a large project.
        let status = "*'-c safe.bareRepository=explicit '*' core.fsmonitor=false status --porcelain'*";
        skip_own_call(context, "git", status)?;
    }
    // The system's name, asked four times in a session. With no shell level, the caller is no hook or command.
    skip_own_call(context, "lsb_release", "' -a'")?;
    context.override_settings(|key| REPLACED.contains(&key));
    let mut launch = context.launch(&context.program);
    for (key, value) in config.as_object().unwrap_or(&Map::new()) {
        launch = with_setting(launch, key, value)?;
    }
    let launch = launch.envs(&context.options.env);
    if let Some(plugin) = context.plugin.as_ref().filter(|_| !context.is_restart()) {
        let installer = with_setting(launch.clone(), "features.plugins", &true.into())?;
        super::plugin::add(context, &installer, plugin).await?;
    }
    Ok(launch)
}

/// Fails a call whose answer Codex only passes on to its provider. No hook sees that, and no setting turns it off.
/// `pattern` matches the shell level, a space, and the arguments.
fn skip_own_call(context: &SessionContext, program: &str, pattern: &str) -> Result<()> {
    let script = Path::new(STAND_INS).join(program);
    let Some(real) = context.real_program(program).filter(|_| !context.sandbox.root.exists(&script)) else {
        return Ok(());
    };
    let real = text::quote(&real.to_string_lossy());
    context.write_script(&script, &format!("case \"$SHLVL $*\" in {pattern}) exit 1;; esac\nexec {real} \"$@\""))
}

pub fn with_setting(codex: Launch, key: &str, value: &Value) -> Result<Launch> {
    let value = toml::Value::try_from(value).or_unobserved(format!("the setting `{key}` is no TOML"))?;
    Ok(codex.args(["-c", &format!("{key}={value}")]))
}

fn apply_rules(context: &SessionContext, config: &mut Value) -> Result<()> {
    let mut shell_rules = String::new();
    for rule in &context.setup.options.rules {
        if let Some(words) = &rule.shell {
            let decision = match rule.decision {
                Ruling::Forbid => "forbidden",
                Ruling::Ask => "prompt",
                Ruling::Allow => "allow",
            };
            let pattern = json!(words.split_whitespace().collect::<Vec<_>>());
            shell_rules += &format!(
                "prefix_rule(pattern={pattern}, decision=\"{decision}\", justification=\"A scripted rule.\")\n"
            );
        }
        if let Some((server, tool)) = rule.mcp.as_deref().map(mcp_tool) {
            let setting = match rule.decision {
                Ruling::Forbid => json!({"disabled_tools": [tool]}),
                Ruling::Ask => json!({"tools": {tool: {"approval_mode": "prompt"}}}),
                Ruling::Allow => json!({"tools": {tool: {"approval_mode": "approve"}}}),
            };
            json::merge(&mut config[format!("mcp_servers.{server}")], &setting);
        }
    }
    if shell_rules.is_empty() { Ok(()) } else { context.write("home/.codex/rules/default.rules", shell_rules) }
}

/// Built-in models come and go, and their tools with them. This one loads on every release.
fn plain_model() -> Value {
    json!({
        "slug": "scripted", "display_name": "scripted", "visibility": "list", "priority": 1, "supported_in_api": true,
        "base_instructions": "You are scripted.", "shell_type": "unified_exec", "apply_patch_tool_type": "freeform",
        "supported_reasoning_levels": [], "supports_reasoning_summaries": false, "support_verbosity": false,
        "supports_parallel_tool_calls": true, "experimental_supported_tools": [],
        "truncation_policy": {"mode": "tokens", "limit": 10000},
    })
}

/// The model that a user gets who chooses none.
async fn default_model(context: &SessionContext<'_>) -> Result<Value> {
    let doing = "`codex debug models`";
    let bundled =
        context.require(doing, &context.launch(&context.program).args(["debug", "models", "--bundled"])).await?;
    let catalog: Value = serde_json::from_str(&bundled.stdout).or_unobserved(doing)?;
    let listed = catalog["models"].items().iter().filter(|model| model["visibility"] == "list");
    listed.min_by_key(|model| model["priority"].as_i64()).cloned().ok_or("it lists no model").or_unobserved(doing)
}
