//! What policies print, and how several combine.

use serde_json::json;

use crate::support::{PRE_TOOL_USE, Scratch, says};

const MODES: [&[&str]; 2] = [&[], &["--parallel"]];

#[test]
fn a_failed_policy_denies_with_the_cause_unless_opted_out() {
    let scratch = Scratch::new();
    for (policy, cause) in [
        ("echo first >&2; echo last >&2; exit 3", "policy 1 failed (exit status: 3): last"),
        (r#"echo '{"decision":"allow"}'; exit 1"#, "exit status: 1"),
        ("kill -s KILL $$", "signal: 9"),
        ("./missing", "exit status: 127"),
        ("true", "printed no verdict"),
        ("echo allow", "not a verdict"),
        (r#"echo log; echo '{"decision":"allow"}'"#, "not a verdict"),
        (r#"echo '{"decision":"allow"}'; echo log"#, "not a verdict"),
        (r#"echo '{"decision":"al'"#, "not a verdict"),
        (r#"printf '{"decision":"allow","reason":"\377"}'"#, "invalid UTF-8"),
        (r#"echo '{"decision":"maybe"}'"#, r#"unknown decision "maybe""#),
        ("head -c 1000000000 /dev/zero", "more than 1 MiB"),
    ] {
        scratch.guard(&[], &[policy]).assert_denied(cause);

        let allowed = scratch.guard(&["--on-error", "allow"], &[policy]);
        assert_eq!(allowed.json, json!({}), "{policy}");
        assert!(allowed.log.contains(cause), "{allowed:?}");
    }
}

#[test]
fn a_byte_order_mark_and_crlf_are_skipped() {
    let policy = r#"printf '\357\273\277\r\n{"decision":"ask","reason":"why"}\r\n'"#;
    assert_eq!(Scratch::new().guard(&[], &[policy]).decision(), Some(("ask", "why")));
}

#[test]
fn a_policys_log_is_passed_on_within_a_limit() {
    let policy = format!("yes noted | head -c 20000000 >&2; {}", says("ask", "why"));
    let answer = Scratch::new().guard(&[], &[&policy]);
    assert_eq!(answer.decision(), Some(("ask", "why")));
    assert!(answer.log.starts_with("noted\n") && answer.log.len() <= (1 << 20) + 1);
}

#[test]
fn a_degradation_is_logged() {
    let scratch = Scratch::new();
    for (verdict, logged) in [
        (r#"{"decision":"ask"}"#, r#"degraded "ask" on codex PreToolUse: the user cannot"#),
        (r#"{"decision":"maybe"}"#, r#"degraded "maybe" on codex PreToolUse: the decision is unknown"#),
    ] {
        let answer = scratch.answer(&["--agent", "codex", "--verdict", verdict], PRE_TOOL_USE);
        assert_eq!(answer.json, json!({}));
        assert!(answer.log.contains(logged), "{answer:?}");
    }
}

#[test]
fn both_modes_combine_policies_alike() {
    let scratch = Scratch::new();
    let allow = &says("allow", "fine");
    let (ask, ask_too) = (&says("ask", "one"), &says("ask", "two"));
    let (deny, abort) = (&says("deny", "denied"), &says("abort", "aborted"));
    let crash = &String::from("exit 1");
    let crashed = "hookproof-hook: policy 2 failed (exit status: 1)";
    for (on_error, policies, expected) in [
        ("deny", [allow, allow, allow], None),
        ("deny", [allow, ask, ask_too], Some(("ask", "one"))),
        ("deny", [ask, allow, allow], Some(("ask", "one"))),
        ("deny", [ask, deny, abort], Some(("deny", "denied"))),
        ("deny", [allow, abort, deny], Some(("deny", "aborted"))),
        ("deny", [ask, crash, deny], Some(("deny", crashed))),
        ("allow", [ask, crash, deny], Some(("deny", "denied"))),
        ("allow", [ask, crash, allow], Some(("ask", "one"))),
    ] {
        for mode in MODES {
            let flags = [mode, &["--on-error", on_error]].concat();
            let answer = scratch.guard(&flags, &policies.map(String::as_str));
            assert_eq!(answer.decision(), expected, "{flags:?} {policies:?}");
        }
    }
}

#[test]
fn policies_after_a_deny_do_not_run() {
    let scratch = Scratch::new();
    let before = format!("touch before; {}", says("ask", "why"));
    let answer = scratch.guard(&[], &[&before, &says("deny", "no"), "touch after"]);
    answer.assert_denied("no");
    let ran = ["before", "after"].map(|name| scratch.0.path().join(name).exists());
    assert_eq!(ran, [true, false]);
}

#[test]
fn in_parallel_the_order_given_beats_the_order_of_finishing() {
    // The first can answer only after the second has, so they must also run at once.
    let first = format!("cat gate; {}", says("deny", "first"));
    let second = format!("exec 3>gate; {}", says("deny", "second"));
    let answer = Scratch::with_fifos(&["gate"]).guard(&["--parallel"], &[&first, &second]);
    assert_eq!(answer.decision(), Some(("deny", "first")));
}

#[test]
fn every_policys_context_reaches_the_session() {
    let policy = |name| {
        let verdict = json!({"decision": "allow", "context": {"headline": name, "body": "text"}});
        format!("--policy=echo '{verdict}'")
    };
    let args = ["--agent=codex", "--timeout=600", &policy("a"), &policy("b")];
    let answer = Scratch::new().answer(&args, r#"{"hook_event_name":"session_start"}"#);
    assert_eq!(answer.json["hookSpecificOutput"]["additionalContext"], "a: text\n\nb: text");
}
