//! The events that a user opts in to by name.

use serde_json::json;

use crate::support::{ALLOW, Scratch};

const DENY: &str = r#"{"decision":"deny","reason":"No."}"#;

fn event(name: &str) -> String {
    json!({"hook_event_name": name}).to_string()
}

#[test]
fn a_further_event_is_open_only_by_its_own_name() {
    let answer = |flags: &[&str]| {
        let args = [&["--agent=claude", "--verdict", DENY], flags].concat();
        Scratch::new().answer(&args, event("PreSkillShellCommand"))
    };
    for flags in [&[][..], &["--all-channels"], &["--channel=ConfigChange"]] {
        assert_eq!(answer(flags).json, json!({}), "{flags:?}");
    }
    for name in ["PreSkillShellCommand", "pre_skill_shell_command"] {
        answer(&["--channel=ConfigChange", "--channel", name]).assert_denied("No.");
    }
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
