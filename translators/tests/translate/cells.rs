//! The exact answer in each cell of the documented tables.

use hookproof_translators::Agent::{self, Claude, Codex};
use hookproof_translators::Degradation::{self, *};
use hookproof_translators::Event::{self, *};
use hookproof_translators::{Channels, action, translate, translate_action};
use serde_json::{Value, json};

const BOTH: &[Agent] = &[Codex, Claude];
const ALWAYS: &[Channels] = &[Channels::Default, Channels::All];
const DEFAULT: &[Channels] = &[Channels::Default];
const ALL: &[Channels] = &[Channels::All];

const ASK: &str = r#"{"decision":"ask","reason":"why"}"#;
const DENY: &str = r#"{"decision":"deny","reason":"why"}"#;
const ABORT: &str = r#"{"decision":"abort","reason":"why"}"#;
const CONTEXT: &str = r#"{"decision":"allow","context":{"headline":"h","body":"b"}}"#;

#[track_caller]
fn check(
    (agents, channels, event): (&[Agent], &[Channels], Event),
    verdict: &str,
    answer: Value,
    degradations: &[Degradation],
) {
    for &agent in agents {
        for &channels in channels {
            let got = translate(agent, &event, &verdict.parse().unwrap(), channels);
            let got = (&got.answer, got.degradations.as_slice());
            assert_eq!(got, (&answer, degradations), "{agent} {channels:?} {verdict}");
        }
    }
}

fn call(decision: &str, reason: &str) -> Value {
    json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse",
        "permissionDecision": decision,
        "permissionDecisionReason": reason,
    }})
}

fn block() -> Value {
    json!({"decision": "block", "reason": "why"})
}

fn ending_the_turn(mut answer: Value) -> Value {
    answer["continue"] = json!(false);
    answer["stopReason"] = json!("why");
    answer
}

#[test]
fn allow_is_never_explicit() {
    let at = || (BOTH, ALWAYS, PreToolUse);
    check(at(), r#"{"decision":"allow"}"#, json!({}), &[]);
    check(at(), r#"{"decision":"approve","reason":"why"}"#, json!({}), &[]);
    check(at(), CONTEXT, json!({}), &[ContextDropped]);
}

#[test]
fn deny_always_has_a_reason() {
    let context = |headline, body| json!({"headline": headline, "body": body});
    for (reason, context, expected) in [
        (Some("why"), Value::Null, "why"),
        (None, Value::Null, "Denied by policy"),
        (Some(""), Value::Null, "Denied by policy"),
        (Some(" \n\u{85}\u{a0}\u{2028}\u{3000}\u{feff}"), Value::Null, "Denied by policy"),
        (None, context("h", "b"), "h: b"),
        (Some("why"), context("h", "b"), "h: b"),
        (None, context("h", " "), "h"),
        (None, context("", "b"), "b"),
        (Some("why"), context(" ", ""), "why"),
    ] {
        for decision in ["deny", " Block "] {
            let verdict = json!({"decision": decision, "reason": reason, "context": context});
            check((BOTH, ALWAYS, PreToolUse), &verdict.to_string(), call("deny", expected), &[]);
        }
    }
}

#[test]
fn only_claude_asks() {
    let (codex, claude) = (|| (&[Codex][..], ALWAYS, PreToolUse), || (&[Claude][..], ALWAYS, PreToolUse));
    check(codex(), ASK, json!({"systemMessage": "why"}), &[NotAsked]);
    check(claude(), ASK, call("ask", "why"), &[]);
    for verdict in [r#"{"decision":"ask"}"#, r#"{"decision":"ask","reason":" "}"#] {
        let ask = json!({"hookEventName": "PreToolUse", "permissionDecision": "ask"});
        check(codex(), verdict, json!({}), &[NotAsked]);
        check(claude(), verdict, json!({"hookSpecificOutput": ask}), &[]);
    }
}

#[test]
fn only_claude_aborts() {
    let deny = call("deny", "why");
    check((&[Codex], ALWAYS, PreToolUse), ABORT, deny.clone(), &[TurnContinues]);
    check((&[Claude], ALWAYS, PreToolUse), ABORT, ending_the_turn(deny), &[]);
}

#[test]
fn an_unknown_decision_does_nothing() {
    let verdict = r#"{"decision":"defer","context":{"headline":"h","body":"b"}}"#;
    for event in [PreToolUse, SessionStart] {
        check((BOTH, ALWAYS, event), verdict, json!({}), &[UnknownDecision]);
    }
}

#[test]
fn a_prompt_is_cancelled() {
    let mut unseen = block();
    unseen["hookSpecificOutput"] = json!({"hookEventName": "UserPromptSubmit", "suppressOriginalPrompt": true});
    for verdict in [DENY, ABORT] {
        check((&[Claude], ALWAYS, UserPromptSubmit), verdict, unseen.clone(), &[]);
        check((&[Codex], ALWAYS, UserPromptSubmit), verdict, block(), &[]);
    }
    check((BOTH, ALWAYS, UserPromptSubmit), ASK, json!({}), &[NotAsked]);
}

#[test]
fn a_session_starts_with_context() {
    let output = json!({"hookEventName": "SessionStart", "additionalContext": "h: b"});
    let answer = json!({"hookSpecificOutput": output});
    check((BOTH, ALWAYS, SessionStart), CONTEXT, answer.clone(), &[]);
    check((BOTH, ALWAYS, SessionStart), &CONTEXT.replace("allow", "deny"), answer, &[NotBlocked]);
}

#[test]
fn a_permission_request_is_denied() {
    let mut answer = json!({"hookSpecificOutput": {
        "hookEventName": "PermissionRequest",
        "decision": {"behavior": "deny", "message": "why"},
    }});
    check((BOTH, ALWAYS, PermissionRequest), ASK, json!({}), &[]);
    check((BOTH, ALWAYS, PermissionRequest), DENY, answer.clone(), &[]);
    check((&[Codex], ALWAYS, PermissionRequest), ABORT, answer.clone(), &[TurnContinues]);
    answer["hookSpecificOutput"]["decision"]["interrupt"] = json!(true);
    check((&[Claude], ALWAYS, PermissionRequest), ABORT, answer, &[]);
}

#[test]
fn a_tool_is_objected_to_afterwards() {
    check((BOTH, ALWAYS, PostToolUse), DENY, block(), &[ToolAlreadyRan]);
    check((&[Codex], ALWAYS, PostToolUse), ABORT, block(), &[ToolAlreadyRan, TurnContinues]);
    check((&[Claude], ALWAYS, PostToolUse), ABORT, ending_the_turn(block()), &[ToolAlreadyRan]);
}

#[test]
fn a_compaction_is_refused_only_on_request() {
    check((BOTH, DEFAULT, PreCompact), DENY, json!({}), &[ChannelOff]);
    check((&[Claude], ALL, PreCompact), DENY, block(), &[]);
    check((&[Claude], ALL, PreCompact), ABORT, block(), &[TurnContinues]);
    check((&[Codex], ALL, PreCompact), DENY, json!({"continue": false, "stopReason": "why"}), &[]);
}

#[test]
fn a_stop_is_only_observed() {
    check((BOTH, ALWAYS, Stop), DENY, json!({}), &[NotBlocked]);
    check((BOTH, ALWAYS, Stop), CONTEXT, json!({}), &[ContextDropped]);
}

#[test]
fn a_rewrite_comes_with_an_allow() {
    let input = json!({"command": "ls"});
    let expected = json!({"hookSpecificOutput": {
        "hookEventName": "PreToolUse", "permissionDecision": "allow", "updatedInput": input,
    }});
    for &agent in BOTH {
        let action = action::PreToolUse::AllowRewritten(input.as_object().unwrap().clone());
        assert_eq!(translate_action(agent, action).answer, expected);
    }
}

#[test]
fn a_typed_action_without_objection_is_empty() {
    for &agent in BOTH {
        for action in [
            action::Action::from(action::PreToolUse::Allow),
            action::PermissionRequest::Ask.into(),
            action::PostToolUse::Allow.into(),
            action::UserPromptSubmit::Allow.into(),
            action::SessionStart::Allow.into(),
        ] {
            let got = translate_action(agent, action);
            assert_eq!((got.answer, got.degradations), (json!({}), vec![]));
        }
    }
}
