//! Claude Code's sandbox for commands.

use crate::agent::{OwnSandbox, SandboxAdvice};
use crate::json::Lenient;

pub const SANDBOX: OwnSandbox = OwnSandbox {
    keys: &["sandbox"],
    untried_keys: &[],
    is_on: |settings| settings["sandbox"]["enabled"].as_bool(),
    exempt: |_, settings| {
        let patterns = settings["sandbox"]["excludedCommands"].strings();
        patterns.iter().map(|pattern| pattern.trim_end_matches(['*', ':', ' ']).to_owned()).collect()
    },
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
};
