//! The least model that makes a CLI run a shell call and end its turn.

use axum::routing::post;
use serde_json::{Value, json};

use super::{ONE_CALL, SUBAGENT, TWO_CALLS};

pub const LAST_WORD: &str = "Finished";

pub fn router(agent: &str) -> axum::Router {
    let shell = match agent {
        "copilot" => "bash",
        "qwen" => "run_shell_command",
        _ => "Bash",
    };
    axum::Router::new()
        .route("/v1/responses", post(responses))
        .route("/v1/messages", post(move |request| messages(shell, request)))
        .route("/v1beta/models/{method}", post(generate_content))
}

type Events = ([(&'static str, &'static str); 1], String);

fn events(events: &[Value]) -> Events {
    let frames = events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()));
    ([("content-type", "text/event-stream")], frames.collect())
}

async fn responses(request: String) -> Events {
    let made = request.matches(r#""type":"function_call_output""#).count();
    let item = match made >= if request.contains(ONE_CALL) { 1 } else { 2 } {
        false => {
            json!({"type": "function_call", "call_id": format!("c{made}"), "name": "exec_command", "arguments": r#"{"cmd":"touch canary"}"#})
        }
        true => {
            json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": LAST_WORD}]})
        }
    };
    events(&[
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": "r"}}),
    ])
}

async fn messages(shell: &str, request: String) -> Events {
    let made = request.matches(r#""tool_use_id":"c"#).count();
    let (tool, input) = match request.contains(SUBAGENT) {
        true => ("Agent", json!({"description": "Task", "prompt": ONE_CALL, "run_in_background": false})),
        false => (shell, json!({"command": "touch canary", "description": "Touch"})),
    };
    let (block, delta, stop) = match made >= if request.contains(TWO_CALLS) { 2 } else { 1 } {
        false => (
            json!({"type": "tool_use", "id": format!("c{tool}{made}"), "name": tool, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        true => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": LAST_WORD}), "end_turn"),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    events(&[
        json!({"type": "message_start", "message": {"id": format!("m{made}"), "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ])
}

async fn generate_content(request: String) -> Events {
    let part = match request.contains("functionResponse") {
        false => json!({"functionCall": {"name": "run_shell_command", "args": {"command": "touch canary"}}}),
        true => json!({"text": LAST_WORD}),
    };
    let reply = json!({"candidates": [{"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}]});
    ([("content-type", "text/event-stream")], format!("data: {reply}\n\n"))
}
