//! Whatever an agent sends, its session ends with a result.

use proptest::prelude::*;
use proptest::sample::select;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use super::stand_ins::{LOCAL_CLAUDE, LOCAL_CODEX, Rig, result};

const SESSIONS: usize = 24;

/// Messages that the adapters act on.
fn well_formed() -> Vec<Value> {
    vec![
        json!({"type": "assistant", "message": {"content": [{"type": "tool_use", "id": "a"}]}, "parent_tool_use_id": "a"}),
        json!({"type": "user", "message": {"content": [{"type": "tool_result", "tool_use_id": "a"}]}}),
        json!({"type": "system", "subtype": "hook_started", "hook_event": "PermissionRequest"}),
        json!({"type": "system", "subtype": "hook_response", "hook_event": "PreToolUse", "stdout": "{}", "exit_code": 2}),
        json!({"type": "control_request", "request_id": "r", "request": {"subtype": "can_use_tool", "input": {}}}),
        json!({"type": "control_response", "response": {"request_id": "trip-1"}}),
        json!({"type": "result", "is_error": false}),
        json!({"method": "hook/completed", "params": {"run": {"id": "a:b", "eventName": "preToolUse", "entries": [{"kind": "warning", "text": "x"}]}}}),
        json!({"method": "turn/completed", "params": {"threadId": "t", "turn": {"status": "completed"}}}),
        json!({"method": "item/commandExecution/requestApproval", "id": 1, "params": {"itemId": "a"}}),
        json!({"method": "warning", "params": {"message": "x"}}),
    ]
}

fn pointers(value: &Value, at: &str) -> Vec<String> {
    let fields = value.as_object().into_iter().flatten().map(|(key, field)| (format!("{at}/{key}"), field));
    let items = value.as_array().into_iter().flatten().enumerate().map(|(index, item)| (format!("{at}/{index}"), item));
    fields.chain(items).flat_map(|(at, inner)| [pointers(inner, &at), vec![at]].concat()).collect()
}

/// The message with one value replaced by something unexpected.
fn spoilt(message: Value) -> impl Strategy<Value = Value> {
    let odd = [Value::Null, json!(-1), json!(u64::MAX), json!(1e300), json!([[]]), json!({}), json!("")];
    (select(pointers(&message, "")), prop_oneof![select(odd.to_vec()), ".{0,8}".prop_map(Value::from)]).prop_map(
        move |(pointer, replacement)| {
            let mut message = message.clone();
            *message.pointer_mut(&pointer).unwrap() = replacement;
            message
        },
    )
}

#[test]
fn spoilt_messages_neither_crash_hookproof_nor_pass() {
    // Codex gets on only as its requests are answered, which are numbered from 1.
    let answer =
        json!({"thread": {"id": "t"}, "turn": {"id": "u"}, "data": [{"hooks": [{"key": "k", "eventName": "stop"}]}]});
    let round = (spoilt(answer), prop::collection::vec(select(well_formed()).prop_flat_map(spoilt), 0..8));
    let session = prop::collection::vec(round, 6);
    let (rig, mut seeded) = (Rig::new(), TestRunner::deterministic());
    for number in 0..SESSIONS {
        let rounds = session.new_tree(&mut seeded).unwrap().current().into_iter().zip(1..);
        let messages =
            rounds.flat_map(|((answer, others), id)| [vec![json!({"id": id, "result": answer})], others].concat());
        let lines: String = messages.map(|message| format!("{message}\n")).collect();
        rig.scenario(&number.to_string(), &format!("cat <<'END'\n{lines}END\n"));
    }
    for agent in [LOCAL_CLAUDE, LOCAL_CODEX] {
        let ran = rig.run(&format!("run --scenarios scenarios --agent {agent} --format json"));
        assert!(matches!(ran.code, 1 | 3) && !ran.stderr.contains("panicked"), "{ran:?}");
        let report = ran.json();
        for number in 0..SESSIONS {
            let result = result(&report, &[("scenario", &number.to_string())]);
            let reason = result["reason"].as_str().unwrap();
            assert!(result["status"] != "pass" && !reason.is_empty() && !reason.contains("hung"), "{result:#}");
        }
    }
}
