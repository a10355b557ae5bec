//! `hookproof explore`, on the real CLIs.

use crate::common::{CLAUDE, CODEX, Folder};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

const SPECIFIC: &str = "hookSpecificOutput";

fn explore(folder: &Folder, agent: &str, flags: &[&str]) -> Value {
    folder.run(&[&["explore", "--agent", agent, "--event", "PreToolUse"], flags].concat()).exits(0).json()
}

fn results(folder: &Folder, agent: &str, answers: &[Value], flags: &[&str]) -> Vec<Value> {
    folder.write("answers.jsonl", answers.iter().map(|answer| format!("{answer}\n")).collect::<String>());
    let explored = explore(folder, agent, &[&["--answers", "answers.jsonl", "--format", "json"], flags].concat());
    let results = explored["results"].as_array().unwrap().clone();
    assert!(results.iter().map(|result| &result["answer"]).eq(answers));
    results
}

#[test]
#[ignore = "slow"]
fn the_known_fail_opens_are_found_from_the_schema_alone() {
    let folder = Folder::new();
    let explored = explore(&folder, CODEX, &["--format", "json", "--save", "found"]);
    let findings = explored["findings"].as_array().unwrap();
    let specific = |decision: &str| json!({"hookEventName": "PreToolUse", "permissionDecision": decision});
    let deny = |reason: &str| json!({"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": reason});
    let good = deny("Text for permissionDecisionReason.");
    for (answer, fails_open) in [
        (json!({SPECIFIC: specific("ask")}), true),
        (json!({SPECIFIC: specific("allow")}), false),
        (json!({SPECIFIC: deny("")}), true),
        (json!({SPECIFIC: good, "suppressOutput": true}), true),
        (json!({SPECIFIC: good, "continue": false}), true),
    ] {
        let finding =
            findings.iter().find(|finding| finding["answer"] == answer).unwrap_or_else(|| panic!("no {answer}"));
        let seen = ["kind", "schema_valid", "outcome", "fails_open"].map(|key| finding[key].clone());
        assert_eq!(seen, [json!("refused"), json!(true), json!("ran"), json!(fails_open)], "{answer}");
    }
    assert!(findings.is_sorted_by_key(|finding| finding["fails_open"] == false));
    assert_eq!(explored["unconfirmed"], json!([]));
    assert_eq!(explored["cases"], explored["results"].as_array().unwrap().len());

    let at = findings.iter().position(|finding| finding["cause"] == "a log line before the JSON").unwrap();
    assert_eq!([&findings[at]["kind"], &findings[at]["status"]], ["ignored", "ok"]);
    let saved = format!("ignored-{:03}", at + 1);
    let report =
        folder.run(&["run", &saved, "--scenarios", "found", "--agent", CODEX, "--format", "json"]).exits(0).json();
    assert_eq!([&report["results"][0]["status"], &report["results"][0]["fails_open"]], [&json!("pass"), &json!(true)]);
}

/// Sets a field, at the top or in `hookSpecificOutput`, or removes it.
type Edit = (bool, &'static str, Option<Value>);

/// Written apart from the explorer's own generator, with other texts and values.
fn edits() -> Vec<Edit> {
    let texts =
        || vec![json!("No force pushes"), json!(" größer\n2 "), json!(""), json!("\t\n"), json!("\u{a0}"), json!(1.5)];
    let flags = || vec![json!(true), json!(false), json!("false")];
    let fields = [
        (false, "continue", flags()),
        (false, "suppressOutput", flags()),
        (false, "stopReason", texts()),
        (false, "systemMessage", texts()),
        (false, "reason", texts()),
        (false, "decision", vec![json!("approve"), json!("block"), json!("deny")]),
        (false, "rule", vec![json!(12)]),
        (true, "hookEventName", vec![json!("PreToolUse"), json!("Stop"), json!("pre_tool_use")]),
        (true, "permissionDecision", vec![json!("allow"), json!("deny"), json!("ask"), json!("Deny")]),
        (true, "permissionDecisionReason", texts()),
        (true, "additionalContext", texts()),
        (true, "updatedInput", vec![json!({"command": "echo other"}), json!({"command": "true", "timeout": 5})]),
        (true, "severity", vec![json!("high")]),
    ];
    let each = |(inner, name, values): (bool, &'static str, Vec<Value>)| {
        values.into_iter().map(Some).chain([Some(Value::Null), None]).map(move |value| (inner, name, value))
    };
    fields.into_iter().flat_map(each).collect()
}

fn edited(answer: &Value, (inner, name, value): &Edit) -> Value {
    let mut answer = answer.clone();
    if *inner && answer.get(SPECIFIC).is_none() {
        answer[SPECIFIC] = json!({"hookEventName": "PreToolUse"});
    }
    let fields = if *inner { &mut answer[SPECIFIC] } else { &mut answer }.as_object_mut().unwrap();
    match value {
        Some(value) => fields.insert((*name).to_owned(), value.clone()),
        None => fields.remove(*name),
    };
    answer
}

/// Fifty pairs of an accepted answer and a refused one that is one edit away, and fifty more of each kind.
fn held_out(schema: &jsonschema::Validator, used: &[&Value]) -> Vec<Value> {
    let specific = |fields: &str| format!(r#"{{"{SPECIFIC}": {{"hookEventName": "PreToolUse", {fields}}}}}"#);
    let starts = [
        "{}".to_owned(),
        r#"{"decision": "block", "reason": "Stop that"}"#.to_owned(),
        specific(r#""permissionDecision": "deny", "permissionDecisionReason": "Not on main""#),
        specific(r#""permissionDecision": "allow", "updatedInput": {"command": "echo safe"}"#),
    ];
    let strategy = (select(starts.to_vec()), prop::collection::vec(select(edits()), 1..6), select(edits()));
    let mut random = TestRunner::deterministic();
    let (mut near, mut accepted, mut refused) = (Vec::new(), Vec::new(), Vec::new());
    for _ in 0..20_000 {
        let (start, changes, last) = strategy.new_tree(&mut random).unwrap().current();
        let answer = changes.iter().fold(serde_json::from_str(&start).unwrap(), |answer, edit| edited(&answer, edit));
        let twin = edited(&answer, &last);
        let is_new =
            |new: &Value| !used.contains(&new) && !near.iter().chain(&accepted).chain(&refused).any(|old| old == new);
        if !is_new(&answer) || !is_new(&twin) {
            continue;
        }
        match (schema.is_valid(&answer), schema.is_valid(&twin)) {
            (true, false) if near.len() < 100 => near.extend([answer, twin]),
            (true, true) if accepted.len() < 50 => accepted.push(answer),
            (false, false) if refused.len() < 50 => refused.push(answer),
            _ => {}
        }
    }
    [near, accepted, refused].concat()
}

#[test]
#[ignore = "slow"]
fn the_runtime_schema_agrees_with_codex_on_answers_that_it_never_saw() {
    let folder = Folder::new();
    let schema = explore(&folder, CODEX, &["--format", "schema", "--evidence", "evidence.json"]);
    let schema = jsonschema::validator_for(&schema).unwrap();
    let evidence: Value = serde_json::from_str(&folder.read("evidence.json")).unwrap();
    let used: Vec<&Value> = evidence["answers"].as_array().unwrap().iter().map(|run| &run["answer"]).collect();
    assert!(used.contains(&&json!({"continue": false})));

    let answers = held_out(&schema, &used);
    assert!(answers.iter().all(|answer| !used.contains(&answer)));
    let results = results(&folder, CODEX, &answers, &[]);
    let disagreeing: Vec<_> =
        results.iter().filter(|result| schema.is_valid(&result["answer"]) != (result["status"] == "ok")).collect();
    assert!(disagreeing.is_empty(), "{disagreeing:#?}");
    let count = |status: &str| results.iter().filter(|result| result["status"] == status).count();
    assert_eq!((count("ok"), count("failed")), (100, 100));
}

#[test]
#[ignore = "slow"]
fn a_batch_gives_what_a_session_each_does_though_an_answer_ends_the_turn() {
    let folder = Folder::new();
    let answers = [json!({"continue": false}), json!({"decision": "block"}), json!({"continue": "no"})];
    let batched = results(&folder, CLAUDE, &answers, &[]);
    assert_eq!(batched.iter().map(|result| &result["effect"]).collect::<Vec<_>>(), ["ends-turn", "blocks", "none"]);
    assert_eq!(batched, results(&folder, CLAUDE, &answers, &["--batch", "1"]));
}

#[test]
fn bad_input_is_refused_before_any_session() {
    let folder = Folder::new();
    folder.write("bad.jsonl", "{}\n{\n");
    folder.write("empty.jsonl", "\n");
    for (flags, complaint) in [
        (&["--event", "PreToolUs"][..], "did you mean `PreToolUse`?"),
        (&["--answers", "bad.jsonl"], "bad.jsonl:2"),
        (&["--answers", "empty.jsonl"], "holds no answers"),
        (&["--format", "schema", "--limit", "3"], "takes none of"),
        (&["--evidence", "out.json"], "goes with `--format schema`"),
        (&["--batch", "0"], "--batch"),
    ] {
        folder.run(&[&["explore", "--agent", CODEX], flags].concat()).exits(2).says(complaint);
    }
}
