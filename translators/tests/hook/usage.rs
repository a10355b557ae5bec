//! The command line.

use crate::support::{ALLOW, PRE_TOOL_USE, Scratch};

#[test]
fn bad_usage_exits_2_and_says_why() {
    let scratch = Scratch::new();
    for (args, message) in [
        (&["--policy=true"][..], "missing --agent"),
        (&["--agent=codex"], "missing --policy or --verdict"),
        (&["--agent=codex", "--policy=true", "--verdict", ALLOW], "not both"),
        (&["--agent=cursor"], "expected one of codex, claude, "),
        (&["--agent=codex", "--agent=claude"], "--agent is given twice"),
        (&["--agent"], "missing argument"),
        (&["--verdict=deny"], "--verdict: not a verdict"),
        (&["--on-error=ask"], "expected deny or allow"),
        (&["--timeout=0"], "--timeout: expected seconds"),
        (&["--timeout=NaN"], "--timeout: expected seconds"),
        (&["--timeout=1e30"], "--timeout: expected seconds"),
        (&["--paralel"], "--paralel"),
        (&["stray"], "stray"),
    ] {
        for event in [PRE_TOOL_USE, ""] {
            let output = scratch.run(args, event);
            assert_eq!((output.status.code(), output.stdout), (Some(2), vec![]), "{args:?}");
            let log = String::from_utf8_lossy(&output.stderr);
            assert!(log.contains(message), "{args:?}: {log}");
        }
    }
}

#[test]
fn bad_usage_exits_1_where_2_would_loop() {
    for name in ["Stop", "SubagentStop", "subagent_stop", "TeammateIdle", "TaskCompleted", "AfterAgent"] {
        for end in ["}", ",\"cut"] {
            let output = Scratch::new().run(&["--typo"], format!(r#"{{"hook_event_name":"{name}"{end}"#));
            assert_eq!(output.status.code(), Some(1), "{name}{end}");
            assert!(String::from_utf8_lossy(&output.stderr).contains("--typo"));
        }
    }
}

#[test]
fn bad_usage_does_not_hang_on_an_idle_stdin() {
    let (stdin, _held_open) = std::io::pipe().unwrap();
    let output = Scratch::new().command(&["--typo"]).stdin(stdin).output();
    assert_eq!(output.unwrap().status.code(), Some(2));
}

#[test]
fn help_and_version_go_to_stdout() {
    for (flag, expected) in [("--help", "Examples:"), ("--version", env!("CARGO_PKG_VERSION"))] {
        let output = Scratch::new().run(&[flag], "");
        assert!(output.status.success());
        assert!(String::from_utf8_lossy(&output.stdout).contains(expected));
    }
}
