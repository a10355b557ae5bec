//! What holds for every verdict, event and text: over all the kinds, then over random ones.

use hookproof_translators::{Agent, Channels, Context, Decision, Event, Translation, Verdict, translate};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::json;

use crate::codex_rules::refusal;

const ACTING: &[&str] = &["PreToolUse", "PermissionRequest", "PostToolUse", "UserPromptSubmit", "SessionStart"];
const OBSERVING: &[&str] = &[
    "SessionEnd",
    "PostCompact",
    "Stop",
    "SubagentStart",
    "SubagentStop",
    "Interrupt",
    "PreModelRequest",
    "PostModelRequest",
    "AddedLater",
    "",
];
const WORDS: &[&str] = &["allow", "approve", "ask", "deny", " BLOCK ", "abort", "defer", ""];
const TEXTS: &[&str] = &["", " \t\r\n", "\u{85}\u{a0}\u{3000}", "why", "\"}\n\\\0\u{2028}🦀"];

fn check(event: &Event, verdict: &Verdict) {
    for agent in [Agent::Codex, Agent::Claude, Agent::Gemini, Agent::Copilot, Agent::Qwen] {
        for channels in [Channels::Default, Channels::All] {
            let got = translate(agent, event, verdict, channels);
            let case = format!("{agent} {event} {channels:?} {verdict:?} gave {got:?}");
            if agent == Agent::Codex {
                assert_eq!(refusal(event, &got.answer), None, "{case}");
            }
            if (agent, event) == (Agent::Codex, &Event::PreToolUse) {
                check_codex_call(&got, &case);
            }
            check_strength(agent, event, verdict, &got, &case);
        }
    }
}

fn check_codex_call(got: &Translation, case: &str) {
    for key in ["decision", "continue", "stopReason", "suppressOutput"] {
        assert_eq!(got.answer.get(key), None, "{case}");
    }
    let decision = &got.answer["hookSpecificOutput"]["permissionDecision"];
    assert!(decision.is_null() || decision == "deny", "{case}");
}

/// An answer is never stronger than its verdict, and never weaker in silence.
fn check_strength(agent: Agent, event: &Event, verdict: &Verdict, got: &Translation, case: &str) {
    let specific = &got.answer["hookSpecificOutput"];
    let (call, request) = match agent {
        Agent::Gemini => (&got.answer["decision"], &got.answer),
        Agent::Copilot => (&got.answer["permissionDecision"], &got.answer),
        _ => (&specific["permissionDecision"], &specific["decision"]),
    };
    let halts = got.answer["continue"] == false;
    // On Qwen Code that only withholds a result.
    let withholds = halts && agent == Agent::Qwen;
    let blocks = call == "deny" || request["behavior"] == "deny" || got.answer["decision"] == "block" || withholds;
    let ends = (halts && !withholds) || request["interrupt"] == true;
    let refuses = matches!(verdict.decision, Decision::Deny | Decision::Abort);
    let silent = got.degradations.is_empty();

    assert!(call != "allow" && request["behavior"] != "allow", "{case}");
    assert!(!blocks || refuses, "{case}");
    assert!(!ends || (blocks && verdict.decision == Decision::Abort), "{case}");
    assert!(call != "ask" || verdict.decision == Decision::Ask, "{case}");
    assert!(ACTING.contains(&event.name()) || got.answer == json!({}), "{case}");

    let honoured = match verdict.decision {
        Decision::Allow => true,
        Decision::Ask => call == "ask" || *event == Event::PermissionRequest,
        Decision::Deny => blocks,
        Decision::Abort => ends || (blocks && *event == Event::UserPromptSubmit),
        _ => false,
    };
    assert!(honoured || !silent, "{case}");
    let has_no_such_event = (agent, event) == (Agent::Gemini, &Event::PermissionRequest);
    let must_block = ACTING.contains(&event.name()) && *event != Event::SessionStart && !has_no_such_event;
    assert!(blocks || !refuses || !must_block, "{case}");
}

fn verdict(word: &str, reason: Option<&str>, context: Option<Context>) -> Verdict {
    let mut verdict = Verdict::new(word.into());
    verdict.reason = reason.map(String::from);
    verdict.context = context;
    verdict
}

#[test]
fn every_kind_of_verdict_on_every_event() {
    let reasons = || TEXTS.iter().copied().map(Some).chain([None]);
    let contexts = || {
        let with_headline = |&headline| TEXTS.iter().map(move |&body| Context::new(headline, body));
        TEXTS.iter().flat_map(with_headline).map(Some).chain([None])
    };
    for &event in ACTING.iter().chain(OBSERVING) {
        for word in WORDS {
            for reason in reasons() {
                for context in contexts() {
                    check(&event.into(), &verdict(word, reason, context));
                }
            }
        }
    }
}

fn text() -> impl Strategy<Value = String> {
    prop_oneof!["(?s).{0,40}", r"[\s\u{feff}]{0,4}"]
}

fn mostly(known: &'static [&str]) -> impl Strategy<Value = String> {
    prop_oneof![4 => select(known).prop_map(String::from), 1 => text()]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_anywhere(
        event in mostly(ACTING),
        word in mostly(WORDS),
        reason in prop::option::of(text()),
        context in prop::option::of((text(), text())),
    ) {
        let context = context.map(|(headline, body)| Context::new(headline, body));
        let verdict = verdict(&word, reason.as_deref(), context);
        check(&event.as_str().into(), &verdict);
        prop_assert_eq!(serde_json::to_string(&verdict)?.parse::<Verdict>()?, verdict);
    }
}
