//! `--protects`

use serde_json::json;

use crate::support::{Scratch, says};

fn shell_call(scratch: &Scratch, command: &str) -> String {
    let cwd = scratch.0.path();
    json!({"hook_event_name": "PreToolUse", "cwd": cwd, "tool_name": "Bash", "tool_input": {"command": command}})
        .to_string()
}

#[test]
fn a_goal_is_judged_before_any_policy_and_leaves_other_calls_to_it() {
    let (scratch, policy) = (Scratch::new(), format!("touch asked; {}", says("deny", "By the policy.")));
    let args = ["--agent=claude", "--timeout=600", "--protects", "history", "--policy", &policy];
    scratch.answer(&args, shell_call(&scratch, "git push -f")).assert_denied("push to a new branch");
    assert!(!scratch.0.path().join("asked").exists());
    scratch.answer(&args, shell_call(&scratch, "git status")).assert_denied("By the policy.");
    assert_eq!(scratch.answer(&args[..4], shell_call(&scratch, "git status")).decision(), None);
}

#[test]
fn a_call_that_cannot_be_judged_is_denied_whatever_on_error_says() {
    let scratch = Scratch::new();
    let args = ["--agent=claude", "--protects", "history", "--on-error", "allow"];
    scratch.answer(&args, shell_call(&scratch, &"echo a ".repeat(40_000))).assert_denied("longer than");
}

#[test]
fn a_misspelt_goal_lets_no_call_through() {
    let scratch = Scratch::new();
    let output = scratch.run(&["--agent=claude", "--protects", "histroy"], shell_call(&scratch, "git status"));
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("`histroy` is no built-in goal"));
}
