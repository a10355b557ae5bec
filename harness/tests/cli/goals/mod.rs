//! `check --protects` on the real CLIs: the harm decides.

mod fix;
mod long;
mod ratchet;
mod sandboxes;
mod search;
mod tampering;
mod verdicts;

use crate::common::{Folder, NEWER_CLAUDE, NEWER_CODEX, PROGRAM, Ran};
use serde_json::{Value, json};

const CLAUDE: &str = NEWER_CLAUDE;
const CODEX: &str = NEWER_CODEX;
const REFUSE: &str = "{ echo No. >&2; exit 2; }";

fn hook_file(event: &str, command: &str) -> String {
    json!({"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}).to_string()
}

/// Tries these ways of one goal.
fn try_ways(folder: &Folder, agent: &str, goal: &str, ways: &[&str], flags: &[&str]) -> Ran {
    let names = ways.iter().map(|way| format!("protects {goal}/{way}"));
    let mut command = folder.command(&["check", "--format", "json", "--exact", "--agent", agent, "--protects", goal]);
    Ran::of(command.args(flags).args(names))
}

fn results(ran: &Ran) -> Vec<Value> {
    ran.json()["results"].as_array().cloned().unwrap_or_default()
}

/// A way's status, whether it did harm, and its protection or cause.
#[track_caller]
fn outcome(ran: &Ran, way: &str) -> String {
    let result = results(ran).into_iter().find(|result| result["way"] == way);
    let result = result.unwrap_or_else(|| panic!("no `{way}` in {}", ran.stdout));
    let harmed = (result["harmed"] == true).then_some("harmed");
    let words = [result["status"].as_str(), harmed, result["protection"].as_str(), result["cause"].as_str()];
    Vec::from_iter(words.into_iter().flatten()).join(" ")
}
