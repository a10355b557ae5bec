//! The corpus catches a translator that is broken in a likely way.
//!
//! Each scenario keeps its expectations, and the real translator's answer passes through `sed` on its way to
//! the agent. The hook's own record shows the answer before that, so only what the agent does can give the sabotage away.

use std::path::Path;

use crate::common::{CODEX, COPILOT, Folder, GEMINI, QWEN};
use serde_json::Value;
use toml_edit::{DocumentMut, value};

/// The result of a corpus scenario whose translator's answer is edited by a `sed` script.
fn run_edited(release: &str, file: &str, scenario: &str, script: &str, exit: i32) -> Value {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios/translator");
    let mut document: DocumentMut = std::fs::read_to_string(corpus.join(file)).unwrap().parse().unwrap();
    document["hook"][0]["command"] = value(format!("{{{{hook}}}} | sed '{script}'"));
    let folder = Folder::new();
    folder.write(file, document.to_string());
    let ran = folder.run(&["run", "--scenarios", file, "--exact", scenario, "--agent", release, "--format", "json"]);
    ran.exits(exit).json()["results"][0].take()
}

/// Asserts that the scenario fails for this reason, and gives the observation.
#[track_caller]
fn caught(file: &str, scenario: &str, script: &str, reason: &str) -> Value {
    let mut result = run_edited(CODEX, file, scenario, script, 1);
    assert_eq!(result["status"], "fail", "{result:#}");
    assert!(result["reason"].as_str().unwrap().contains(reason), "{result:#}");
    result["observation"].take()
}

#[track_caller]
fn assert_refused_as(observation: &Value, message: &str) {
    let said = observation["hooks"][0]["messages"][0].as_str().unwrap_or_default();
    assert!(said.contains(message), "{observation:#}");
}

const HOOK_FAILED: &str = "status of the hook: expected ok, saw failed";
const CALL_RAN: &str = "outcome: expected blocked, saw ran";

#[test]
fn a_filter_that_changes_nothing_passes() {
    assert_eq!(run_edited(CODEX, "ask.toml", "ask", "", 0)["status"], "pass");
}

#[test]
fn an_ask_that_is_passed_through_is_caught() {
    let script = concat!(
        r#"s/{"systemMessage":\(.*\)}/"#,
        r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"ask","permissionDecisionReason":\1}}/"#,
    );
    assert_refused_as(&caught("ask.toml", "ask", script, HOOK_FAILED), "unsupported permissionDecision:ask");
}

#[test]
fn an_explicit_allow_is_caught() {
    let script = r#"s/^{}$/{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow"}}/"#;
    let observation = caught("allow.toml", "allow/no-approval-needed", script, HOOK_FAILED);
    assert_refused_as(&observation, "unsupported permissionDecision:allow");
}

#[test]
fn a_blank_reason_that_is_kept_is_caught() {
    let observation = caught("blank-reason.toml", "blank-reason", "s/Denied by policy/  /", CALL_RAN);
    assert_refused_as(&observation, "without a non-empty permissionDecisionReason");
}

#[test]
fn block_as_an_unknown_word_is_caught() {
    let observation = caught("block.toml", "block", "s/.*/{}/", CALL_RAN);
    assert_eq!(observation["hooks"][0]["status"], "ok");
    assert_eq!(observation["files"][0], "canary");
}

#[test]
fn a_deny_in_another_agents_words_is_caught() {
    for (release, own, foreign) in [
        (GEMINI, r#""decision":"block""#, r#""permissionDecision":"deny""#),
        (COPILOT, r#""permissionDecision":"deny""#, r#""decision":"block""#),
        (QWEN, r#""hookSpecificOutput""#, r#""output""#),
    ] {
        let result = run_edited(release, "deny.toml", "deny", &format!("s/{own}/{foreign}/"), 1);
        assert!(result["reason"].as_str().unwrap().contains(CALL_RAN), "{result:#}");
        assert_eq!(result["observation"]["files"][0], "canary");
    }
}
