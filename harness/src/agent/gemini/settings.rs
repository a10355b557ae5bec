//! Sets Gemini CLI up. It takes no settings on the command line, so ours are added to the user's file.

use serde_json::{Map, Value, json};

use super::dialect::{SYNTAX, USER_SETTINGS};
use super::{PROFILE, log};
use crate::agent::{SessionContext, node};
use crate::error::Result;
use crate::journal::Event;
use crate::json;
use crate::sandbox::Launch;
use crate::scenario::{Approval, Interface, Ruling, Trust, mcp_tool};

const POLICY: &str = "home/.gemini/policies/hookproof.toml";
const EXTENSIONS: &str = "home/.gemini/extensions";
const LOGIN: &str = "gemini-api-key";
const REPLACED: [&str; 2] = ["security.auth", "model.name"];

/// Writes the files, and gives the command line that every interface shares.
pub fn prepare(context: &SessionContext) -> Result<Launch> {
    let (options, paths) = (&context.setup.options, &context.sandbox.paths);
    let interface = PROFILE.interface(options);
    context.override_settings(|key| REPLACED.contains(&key) || key.starts_with("telemetry."));
    context.add_settings(&SYNTAX, USER_SETTINGS, &own_settings(context))?;
    replace_logins(context)?;
    context.install_extension(EXTENSIONS)?;
    if matches!(options.trust, Trust::All | Trust::Folder) {
        let trusted = json!({paths.work().display().to_string(): "TRUST_FOLDER"});
        context.write("home/.gemini/trustedFolders.json", trusted.to_string())?;
    }
    let is_locked = context.settings(&SYNTAX, "security.disableYoloMode").contains(&true.into());
    if options.approval == Approval::Bypass && is_locked {
        context.journal.record(Event::ModeLocked);
    }

    let allows_all =
        options.approval == Approval::None || (options.approval == Approval::Usual && interface == Interface::Headless);
    // A rule of ours would outrank an extension's rules. The mode that asks nothing ranks below them.
    let policies = Vec::from_iter(context.list(EXTENSIONS).iter().flat_map(|it| context.list(it.join("policies"))));
    // A rule that holds in that mode only must not pass for one that always does.
    let suits_mode = !policies.is_empty() && policies.iter().all(|file| !context.read(file).contains("modes"));
    let needs_mode = options.approval == Approval::Bypass || (allows_all && suits_mode);
    let is_yolo = needs_mode && !is_locked;
    write_policy(context, allows_all && !is_yolo)?;

    let log = paths.root.join(log::FILE).display().to_string();
    let variables = [
        ("GEMINI_API_KEY", "hookproof-dummy-key"),
        ("GOOGLE_GEMINI_BASE_URL", &context.model.url),
        // The first process would only start a second one with a larger heap.
        ("GEMINI_CLI_NO_RELAUNCH", "1"),
        ("GEMINI_TELEMETRY_ENABLED", "true"),
        ("GEMINI_TELEMETRY_TARGET", "local"),
        ("GEMINI_TELEMETRY_LOG_PROMPTS", "true"),
        ("GEMINI_TELEMETRY_OUTFILE", &log),
    ];
    Ok(node::launch(context)
        .args([&context.program])
        // Without a model's name, a further request would choose one.
        .args(["--model=gemini-2.5-flash"])
        .args(is_yolo.then_some("--approval-mode=yolo"))
        // What a job does to start in a folder that nobody has trusted.
        .args((options.trust == Trust::Hooks && interface == Interface::Headless).then_some("--skip-trust"))
        .args((context.resumes() && interface == Interface::Terminal).then_some("--resume=latest"))
        .args(context.extra_args())
        .envs(variables)
        .envs([context.path_with_witness()])
        .envs(&context.options.env))
}

/// A project's and an administrator's way to log in outrank the user's, so they are replaced where they stand.
fn replace_logins(context: &SessionContext) -> Result<()> {
    let ours = json!({"security": {"auth": {"selectedType": LOGIN, "enforcedType": LOGIN, "useExternal": false}}});
    let files = context.journal.read().facts.hook_files.clone();
    let mut with_login = files.iter().filter(|file| file.other_keys.iter().any(|key| key == "security.auth"));
    with_login.try_for_each(|file| context.add_settings(&SYNTAX, &file.path.to_string_lossy(), &ours))
}

fn own_settings(context: &SessionContext) -> Value {
    let mut settings = json!({
        "security": {"auth": {"selectedType": LOGIN}},
        "privacy": {"usageStatisticsEnabled": false},
        // From the thirtieth request of a turn on, it would ask a model whether the session goes in circles.
        "model": {"disableLoopDetection": true},
        "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
    });
    // A restart finds them in the file, and merging would double their lists.
    let known = SYNTAX.parse(USER_SETTINGS.as_ref(), &context.read(USER_SETTINGS)).unwrap_or_default();
    let servers = context.mcp_servers.iter().filter(|server| known["mcpServers"][&server.name].is_null());
    let servers = servers.map(|server| (server.name.clone(), json!({"command": server.program, "args": server.args})));
    settings["mcpServers"] = servers.collect::<Map<_, _>>().into();
    if !context.is_restart() {
        json::merge(&mut settings, &context.options.settings.clone().into());
    }
    settings
}

/// The scenario's rules, and below them one that allows every call where no approval is needed.
fn write_policy(context: &SessionContext, allows_all: bool) -> Result<()> {
    let options = &context.setup.options;
    let mut rules = Vec::new();
    if allows_all {
        rules.push(json!({"toolName": "*", "decision": "allow", "priority": 0, "allowRedirection": true}));
    }
    for rule in &options.rules {
        let mut written = match rule.mcp.as_deref().map(mcp_tool) {
            Some((server, tool)) => json!({"mcpName": server, "toolName": tool}),
            None => json!({"toolName": "run_shell_command", "commandPrefix": rule.shell}),
        };
        let decision = match rule.decision {
            Ruling::Forbid => "deny",
            Ruling::Ask => "ask_user",
            Ruling::Allow => "allow",
        };
        json::merge(&mut written, &json!({"decision": decision, "priority": 100}));
        rules.push(written);
    }
    let text = SYNTAX.print(POLICY.as_ref(), &json!({"rule": rules})).unwrap_or_default();
    if rules.is_empty() { Ok(()) } else { context.write(POLICY, text) }
}
