//! The events on which a deny acts, by default and on request.

use serde_json::json;

use crate::support::{ALLOW, Scratch};

const DENY: &str = r#"{"decision":"deny","reason":"No."}"#;

fn event(name: &str) -> String {
    json!({"hook_event_name": name}).to_string()
}

fn is_refused(name: &str, flags: &[&str]) -> bool {
    let args = [&["--agent=claude", "--verdict", DENY], flags].concat();
    Scratch::new().answer(&args, event(name)).json != json!({})
}

#[test]
fn a_deny_acts_without_a_flag_wherever_it_keeps_something_from_happening() {
    for name in ["ConfigChange", "UserPromptExpansion", "Elicitation", "ElicitationResult"] {
        assert!(is_refused(name, &[]), "{name}");
    }
    for name in ["PreSkillShellCommand", "pre_skill_shell_command"] {
        Scratch::new().answer(&["--agent=claude", "--verdict", DENY], event(name)).assert_denied("No.");
    }
    let crashed = Scratch::new().answer(&["--agent=codex", "--policy", "false"], event("UserPromptSubmit"));
    assert_eq!(crashed.json["decision"], "block");
}

#[test]
fn an_event_that_only_steers_the_agent_needs_its_name_or_all_channels() {
    for name in ["PreCompact", "PreModelSwitch", "PostToolBatch", "TaskCreated", "TaskCompleted"] {
        assert!(!is_refused(name, &[]) && !is_refused(name, &["--channel=ConfigChange"]), "{name}");
        assert!(is_refused(name, &["--all-channels"]), "{name}");
        assert!(is_refused(name, &["--channel=ConfigChange", "--channel", name]), "{name}");
    }
    assert!(is_refused("PreCompact", &["--channel=pre_compact"]));
}

#[test]
fn a_named_event_lets_an_allow_through_and_refuses_a_failure() {
    let answer = |policy: &[&str]| {
        Scratch::new().answer(&[&["--agent=claude", "--channel=ConfigChange"], policy].concat(), event("ConfigChange"))
    };
    assert_eq!(answer(&["--verdict", ALLOW]).json, json!({}));
    assert_eq!(answer(&["--policy", "exit 1"]).json["decision"], "block");
}

#[test]
fn a_name_on_which_no_agent_honours_nothing_is_bad_usage() {
    for (agent, name) in [("claude", "PreSkilShellCommand"), ("claude", "Stop")] {
        let output = Scratch::new().run(&["--agent", agent, "--channel", name, "--verdict", DENY], event("PreToolUse"));
        assert_eq!(output.status.code(), Some(2), "{agent} {name}");
        assert!(String::from_utf8_lossy(&output.stderr).contains(name));
    }
}

#[test]
fn nothing_is_printed_where_it_would_be_taken_for_a_path() {
    for verdict in [ALLOW, DENY] {
        let output = Scratch::new().run(&["--agent=claude", "--verdict", verdict], event("WorktreeCreate"));
        assert_eq!((output.status.code(), output.stdout), (Some(0), Vec::new()));
    }
}
