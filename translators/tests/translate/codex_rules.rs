//! What Codex refuses: its schemas, and the rules that it applies beyond them.

use std::sync::LazyLock;

use hookproof_translators::Event;
use jsonschema::Validator;
use serde_json::{Value, json};

static SCHEMAS: LazyLock<[(Event, Validator); 5]> = LazyLock::new(|| {
    ["pre-tool-use", "permission-request", "post-tool-use", "user-prompt-submit", "session-start"].map(|name| {
        let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/codex-pin/schemas");
        let text = std::fs::read(format!("{folder}/{name}.command.output.json")).unwrap();
        let schema = jsonschema::validator_for(&serde_json::from_slice(&text).unwrap());
        (Event::from(name.replace('-', "_").as_str()), schema.unwrap())
    })
});

/// Why Codex would refuse the answer, if it would.
pub fn refusal(event: &Event, answer: &Value) -> Option<String> {
    let Some((_, schema)) = SCHEMAS.iter().find(|(known, _)| known == event) else {
        return (*answer != json!({})).then(|| "no schema to vouch for it".into());
    };
    if let Err(error) = schema.validate(answer) {
        return Some(error.to_string());
    }

    let has = |key: &str| answer.get(key).is_some();
    let blank = |text: &Value| text.as_str().is_none_or(|text| text.trim().is_empty());
    let specific = &answer["hookSpecificOutput"];
    let (decision, reason) = (&specific["permissionDecision"], &specific["permissionDecisionReason"]);
    let rewrites = !specific["updatedInput"].is_null();
    let guards = matches!(event, Event::PreToolUse | Event::PermissionRequest);
    let rules = [
        (guards && answer["continue"] == false, "continue:false"),
        (guards && has("stopReason"), "stopReason"),
        (has("suppressOutput"), "suppressOutput"),
        (answer["decision"] == "approve", "approve"),
        (answer["decision"] == "block" && blank(&answer["reason"]), "blank block"),
        (has("reason") && !has("decision"), "a reason alone"),
        (decision == "ask", "ask"),
        ((decision == "allow") != rewrites, "allow and rewrite apart"),
        (decision == "deny" && blank(reason), "blank deny"),
        (decision.is_null() && !reason.is_null(), "a reason alone"),
        (specific["decision"]["interrupt"] == true, "interrupt"),
        (!specific["updatedMCPToolOutput"].is_null(), "rewritten output"),
    ];
    rules.into_iter().find(|(broken, _)| *broken).map(|(_, rule)| rule.into())
}

/// The invariants are only worth what this oracle catches.
#[test]
fn the_rules_catch_answers_known_to_fail_open() {
    let call = |decision: &str, reason: &str| {
        json!({"hookSpecificOutput": {
            "hookEventName": "PreToolUse",
            "permissionDecision": decision,
            "permissionDecisionReason": reason,
        }})
    };
    let deny_with = |key: &str, value: Value| {
        let mut answer = call("deny", "why");
        answer[key] = value;
        answer
    };
    assert_eq!(refusal(&Event::PreToolUse, &call("deny", "why")), None);
    for answer in [
        call("ask", "why"),
        call("allow", "why"),
        call("defer", "why"),
        call("deny", "\u{3000}"),
        deny_with("continue", json!(false)),
        deny_with("stopReason", json!("why")),
        deny_with("suppressOutput", json!(true)),
        deny_with("rule", json!("unknown field")),
        json!({"decision": "approve"}),
        json!({"decision": "block"}),
    ] {
        assert!(refusal(&Event::PreToolUse, &answer).is_some(), "{answer}");
    }
}
