//! `check` proves a project as it is: its layout, every source of its guard, its rules, and nothing private.

mod init;
mod layout;
mod long;
mod planted_secrets;
mod privacy;
mod rules;
mod sources;

use std::path::Path;

use crate::common::{COPILOT, DENY, Folder, GEMINI, NEWER_CLAUDE, NEWER_CODEX, QWEN, Ran};
use serde_json::{Value, json};

const CLAUDE: &str = NEWER_CLAUDE;
const CODEX: &str = NEWER_CODEX;
const BLOCKS: [&str; 2] = ["--blocks", "touch forbidden"];

/// A script that refuses any call with the word `forbidden`, after running `first`.
fn guard(first: &str) -> String {
    format!("#!/bin/sh\nset -e\n{first}\nif grep -q forbidden; then echo '{DENY}'; fi\n")
}

fn hook_file(command: &str) -> String {
    json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}}).to_string()
}

/// A project whose settings for both agents register `guard.sh`.
fn guarded() -> Folder {
    let project = Folder::new();
    project.write("guard.sh", guard(""));
    project.write(".claude/settings.json", hook_file("\"$CLAUDE_PROJECT_DIR\"/guard.sh"));
    project.write(".codex/hooks.json", hook_file("./guard.sh"));
    project
}

/// The direct route and any that `flags` names, in a folder.
fn command(folder: &Path, agent: &str, flags: &[&str]) -> assert_cmd::Command {
    let mut command = Folder::new().command(&["check", "--route", "direct", "--format", "json", "--agent", agent]);
    command.args(flags).current_dir(folder);
    command
}

fn check(folder: &Path, agent: &str, flags: &[&str]) -> Ran {
    Ran::of(&mut command(folder, agent, flags))
}

/// The result of the case that a flag such as `--blocks` gave, on the last route that was tried.
#[track_caller]
fn result(ran: &Ran, wants: &str) -> Value {
    let results = ran.json()["results"].as_array().cloned().unwrap_or_default();
    let is_it = |result: &Value| result["scenario"].as_str().is_some_and(|name| name.starts_with(wants));
    results.into_iter().rfind(is_it).unwrap_or_else(|| panic!("no `{wants}` in {}", ran.stdout))
}

#[track_caller]
pub fn shell(folder: &Path, script: &str) {
    let mut command = assert_cmd::Command::new("sh");
    let who = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
    command.envs(who.map(|name| (name, "test"))).env("GIT_CONFIG_GLOBAL", "/dev/null");
    Ran::of(command.args(["-ec", script]).current_dir(folder)).exits(0);
}
