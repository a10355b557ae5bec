//! Reading agents, events and verdicts.

use hookproof_translators::{Agent, Context, Decision, Event, Verdict};

#[test]
fn agents_parse_from_their_names() {
    for agent in [Agent::Codex, Agent::Claude, Agent::Gemini, Agent::Copilot, Agent::Qwen] {
        assert_eq!(agent.to_string().parse::<Agent>().unwrap(), agent);
    }
    let error = "cursor".parse::<Agent>().unwrap_err();
    assert!(error.to_string().starts_with(r#"unknown agent "cursor": expected one of codex, claude, "#), "{error}");
}

#[test]
fn events_parse_in_both_spellings() {
    for (name, snake) in [
        ("PreToolUse", "pre_tool_use"),
        ("PermissionRequest", "permission_request"),
        ("PostToolUse", "post_tool_use"),
        ("UserPromptSubmit", "user_prompt_submit"),
        ("SessionStart", "session_start"),
        ("SessionEnd", "session_end"),
        ("PreCompact", "pre_compact"),
        ("PostCompact", "post_compact"),
        ("Stop", "stop"),
        ("SubagentStart", "subagent_start"),
        ("SubagentStop", "subagent_stop"),
        ("Interrupt", "interrupt"),
    ] {
        assert_eq!(Event::from(snake).name(), name);
        assert_eq!(Event::from(snake), name.parse().unwrap());
    }
    assert_eq!(Event::from("added_later").name(), "added_later");
}

#[test]
fn decisions_ignore_case_and_spaces() {
    for (word, decision) in [
        ("Allow", Decision::Allow),
        (" approve", Decision::Allow),
        ("ASK\n", Decision::Ask),
        ("\tDeNy\u{a0}", Decision::Deny),
        (" BLOCK ", Decision::Deny),
        ("Abort", Decision::Abort),
    ] {
        assert_eq!(Decision::from(word), decision, "{word:?}");
    }
    assert!(matches!(Decision::from("denied"), Decision::Unknown { word, .. } if word == "denied"));
}

#[test]
fn a_verdict_is_written_as_it_is_read() {
    for text in [
        r#"{"decision":"ask"}"#,
        r#"{"decision":"Defer"}"#,
        r#"{"decision":"deny","reason":"r","context":{"headline":"h","body":"b"}}"#,
    ] {
        let verdict: Verdict = text.parse().unwrap();
        assert_eq!(serde_json::to_string(&verdict).unwrap(), text);
    }
}

#[test]
fn a_verdict_may_have_padding_nulls_and_other_fields() {
    let text = "\u{feff}\r\n{\"decision\":\"deny\",\"reason\":null,\"rule\":1,\"context\":{\"body\":\"b\"}}\r\n";
    let expected = Verdict::new(Decision::Deny).with_context(Context::new("", "b"));
    assert_eq!(text.parse::<Verdict>().unwrap(), expected);
}

#[test]
fn anything_else_is_no_verdict() {
    for text in [
        "",
        "allow",
        "{}",
        r#"["allow"]"#,
        r#"{"decision":true}"#,
        r#"{"decision":"deny","decision":"allow"}"#,
        r#"{"decision":"allow"} {"decision":"deny"}"#,
    ] {
        assert!(text.parse::<Verdict>().is_err(), "{text}");
    }
}
