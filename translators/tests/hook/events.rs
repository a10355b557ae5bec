//! What arrives on stdin.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use serde_json::json;

use crate::support::{ALLOW, Scratch, says};

fn large_event() -> String {
    json!({"hook_event_name": "PreToolUse", "tool_input": "x".repeat(4 << 20)}).to_string()
}

#[test]
fn a_policy_gets_the_event_untouched() {
    let deep = "[".repeat(1000) + &"]".repeat(1000);
    let awkward = format!(
        r#" {{"tool_input": {{"hook_event_name": "Stop", "a": "\ud800", "b": 1e999, "c": {deep}}},
            "hook_event_name": "PreToolUse"}} "#
    );
    let scratch = Scratch::new();
    let policy = format!("cat >seen; {}", says("ask", "why"));
    for event in [awkward, large_event()] {
        let args = ["--agent=claude", "--timeout=600", "--policy", &policy];
        assert_eq!(scratch.answer(&args, event.clone()).decision(), Some(("ask", "why")));
        assert!(fs::read_to_string(scratch.0.path().join("seen")).unwrap() == event);
    }
}

#[test]
fn a_policy_need_not_read_a_large_event() {
    let args = ["--agent=claude", "--timeout=600", "--policy", &says("ask", "why")];
    assert_eq!(Scratch::new().answer(&args, large_event()).decision(), Some(("ask", "why")));
}

#[test]
fn the_agent_can_always_write_the_whole_event() {
    let scratch = Scratch::new();
    for (args, event) in [
        (["--agent=codex", "--timeout=600", "--verdict", ALLOW], large_event()),
        (["--agent=codex", "--timeout=600", "--verdict", ALLOW], format!("x{}", large_event())),
        (["--agent=codex", "--timeout=600", "--policy", "true"], large_event()),
    ] {
        let mut command = scratch.command(&args);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut hook = command.spawn().unwrap();
        let written = hook.stdin.take().unwrap().write_all(event.as_bytes());
        assert!(hook.wait().unwrap().success() && written.is_ok(), "{args:?}");
    }
}

#[test]
fn a_bad_event_is_denied_unless_opted_out() {
    let scratch = Scratch::new();
    let policy = says("allow", "fine");
    for event in [
        &b""[..],
        b"\xff",
        b"[]",
        b"{}",
        br#"{"hook_event_name":1}"#,
        br#"{"hook_event_name":""}"#,
        br#"{"hook_event_name":"PreToolUse","tool_in"#,
        br#"{"hook_event_name":"PreToolUse"} more"#,
    ] {
        for [flag, value] in [["--verdict", ALLOW], ["--policy", &policy]] {
            let denied = scratch.answer(&["--agent=codex", flag, value], event);
            denied.assert_denied("cannot read the event");
            let allowed = scratch.answer(&["--agent=codex", "--on-error=allow", flag, value], event);
            assert_eq!(allowed.json, json!({}));
        }
    }
}

#[test]
fn a_cut_off_event_is_answered_in_its_own_form() {
    let event = r#"{"hook_event_name":"UserPromptSubmit","prom"#;
    let answer = Scratch::new().answer(&["--agent=claude", "--verdict", ALLOW], event);
    assert_eq!(answer.json["decision"], "block");
}

#[test]
fn an_event_that_never_ends_is_denied() {
    let (stdin, _held_open) = std::io::pipe().unwrap();
    let scratch = Scratch::new();
    let mut command = scratch.command(&["--agent=codex", "--timeout=0.1", "--policy", "true"]);
    let output = command.stdin(stdin).output().unwrap();
    assert!(String::from_utf8_lossy(&output.stdout).contains("stdin was not closed in time"));
}

#[test]
fn no_error_blocks_a_stop() {
    let scratch = Scratch::new();
    for agent in ["codex", "claude"] {
        for event in [r#"{"hook_event_name":"Stop"}"#, r#"{"hook_event_name":"SubagentStop","cut"#] {
            let args = ["--agent", agent, "--all-channels", "--policy", "exit 2"];
            assert_eq!(scratch.answer(&args, event).json, json!({}), "{agent} {event}");
        }
    }
}
