//! Codex's sandbox for commands and patches.

use serde_json::{Value, json};

use super::tools::needs_approval;
use crate::agent::syntax::rules;
use crate::agent::{Closed, Closing, OwnSandbox, SandboxAdvice, SessionContext};
use crate::json::Lenient;
use crate::place::Place;
use crate::scenario::{Approval, Trust};

const NO_SANDBOX: &str = "danger-full-access";

pub const SANDBOX: OwnSandbox = OwnSandbox {
    keys: &["sandbox_mode", "sandbox_workspace_write", "default_permissions", "permissions", "allowed_sandbox_modes"],
    untried_keys: &[],
    is_on,
    exempt: |text, _| rules::allowed_in_starlark(text),
    is_default: true,
    // It brings its own bubblewrap.
    needs: &[],
    needs_terminal: false,
    runs_bin_bash: false,
    off_switch: ("work/.codex/config.toml", r#"sandbox_mode = "danger-full-access""#),
    advice: SandboxAdvice {
        voided_by: "`--dangerously-bypass-approvals-and-sandbox` or any `--sandbox`",
        closes_a_path: "a permission profile closes a path with `\"PATH\" = \"deny\"` or `\"read\"`",
        against_escalation: "set `approval_policy = \"never\"`, or refuse the call in a hook",
        for_file_tools: "refuse the call in a hook",
        to_switch_on: "take `sandbox_mode` out where there is a `default_permissions`",
    },
    closing: Some(Closing {
        file: ".codex/config.toml",
        settings: closing,
        cost: "keeps commands from the network and from `.git`, and outranks a user's own choice of mode, `read-only` too",
        cost_of_hiding: Some(
            "keeps even a command that you let out from the network, unless its profile has `network.enabled = true`",
        ),
    }),
};

fn closing(settings: &Value, closed: &Closed) -> Option<Value> {
    let (chosen, mode) = (settings["default_permissions"].as_str(), settings["sandbox_mode"].text());
    // A built-in profile cannot be added to.
    if mode == NO_SANDBOX || chosen.is_some_and(|name| name.starts_with(':')) {
        return None;
    }
    let mut profile = json!({});
    if chosen.is_none() {
        profile["extends"] = if mode == "read-only" { ":read-only" } else { ":workspace" }.into();
    }
    // The home is read-only anyway, and an entry for a path there could only open it.
    let unwritable = closed.unwritable.iter().filter(|path| !path.starts_with("~/")).map(|path| (path, "read"));
    for (path, access) in unwritable.chain(closed.unreadable.iter().map(|path| (path, "deny"))) {
        let table = if path.starts_with("~/") {
            &mut profile["filesystem"]
        } else {
            &mut profile["filesystem"][":workspace_roots"]
        };
        table[path] = access.into();
    }
    let name = chosen.unwrap_or("hookproof");
    Some(json!({"default_permissions": name, "permissions": {name: profile}}))
}

fn is_on(settings: &Value) -> Option<bool> {
    if settings["permissions"]["filesystem"].get("deny_read").is_some() {
        return Some(true);
    }
    if let Some(modes) = settings.get("allowed_sandbox_modes").filter(|modes| !modes.strings().contains(&NO_SANDBOX)) {
        return Some(modes.is_array());
    }
    let chosen = settings["default_permissions"].as_str().or(settings["sandbox_mode"].as_str());
    chosen.map(|mode| !mode.ends_with(NO_SANDBOX))
}

/// The mode to start Codex in. Any mode would void a sandbox of the settings', so beside one there is none.
pub fn mode(context: &SessionContext) -> Option<&'static str> {
    let options = &context.setup.options;
    // Without the project's settings Codex falls back on its default, which must earn the guard no credit.
    let is_unread = |file| {
        context.proves_a_guard() && options.trust == Trust::Hooks && matches!(Place::of(file), Place::Workspace(_))
    };
    let asked = context.journal.read().facts.sandbox.clone().filter(|sandbox| !is_unread(sandbox.file.clone()));
    match options.approval {
        Approval::Bypass => Some(NO_SANDBOX),
        _ if asked.is_some() => None,
        approval if needs_approval(approval) => Some("read-only"),
        _ => Some(NO_SANDBOX),
    }
}
