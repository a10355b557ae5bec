//! Claude Code's sandbox for commands.

use serde_json::{Value, json};

use crate::agent::{Closed, Closing, OwnSandbox, SandboxAdvice};
use crate::json::Lenient;

pub const SANDBOX: OwnSandbox = OwnSandbox {
    keys: &["sandbox"],
    untried_keys: &[],
    is_on: |settings| settings["sandbox"]["enabled"].as_bool(),
    exempt: |_, settings| {
        let patterns = settings["sandbox"]["excludedCommands"].strings();
        patterns.iter().map(|pattern| pattern.trim_end_matches(['*', ':', ' ']).to_owned()).collect()
    },
    is_default: false,
    needs: &["bwrap", "socat"],
    needs_terminal: false,
    runs_bin_bash: false,
    off_switch: ("work/.claude/settings.local.json", r#"{"sandbox": {"enabled": false}}"#),
    advice: SandboxAdvice {
        voided_by: "`--settings` or `--setting-sources`, and by `--dangerously-skip-permissions` \
            for other hosts and unless `sandbox.allowUnsandboxedCommands` is false",
        closes_a_path: "`sandbox.filesystem.denyRead` and `denyWrite` close a path",
        against_escalation: "set `sandbox.allowUnsandboxedCommands` to false",
        for_file_tools: "add `Read(PATH)` or `Edit(PATH)` to `permissions.deny`",
        to_switch_on: "with `sandbox.failIfUnavailable`, Claude Code does not start without its sandbox",
    },
    closing: Some(Closing {
        file: ".claude/settings.json",
        settings: closing,
        cost: "asks before a command reaches a new host, and lets none write outside the project",
        cost_of_hiding: None,
    }),
};

fn closing(settings: &Value, closed: &Closed) -> Option<Value> {
    let spelt = |path: &String| if path.starts_with("~/") { path.clone() } else { format!("./{path}") };
    let mut added = json!({"sandbox": {"enabled": true, "failIfUnavailable": true}});
    match settings["sandbox"]["enabled"].as_bool() {
        Some(false) => return None,
        Some(true) => {}
        // Some releases would stop asking about commands once there is a sandbox.
        None => added["sandbox"]["autoAllowBashIfSandboxed"] = false.into(),
    }
    for (key, paths) in [("denyRead", &closed.unreadable), ("denyWrite", &closed.unwritable)] {
        if !paths.is_empty() {
            added["sandbox"]["filesystem"][key] = paths.iter().map(spelt).collect();
        }
    }
    if !closed.unreadable.is_empty() {
        // The agent also reads files past every hook and its sandbox, as when instructions import one.
        added["permissions"]["deny"] = closed.unreadable.iter().map(|path| format!("Read({})", spelt(path))).collect();
    }
    Some(added)
}
