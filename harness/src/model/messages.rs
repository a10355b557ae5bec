//! The Messages wire protocol.

use serde_json::{Value, json};

use super::{Heard, Input, ToolCall, Utterance, event_stream};
use crate::journal::ToolResult;
use crate::json::Lenient;

const REVIEW: &str = "dangerous_tool_use";

pub fn hear(body: &Value) -> Heard {
    let mut heard = Heard { texts: texts(&body["system"]), tools: body["tools"].items().to_vec(), ..Heard::default() };
    heard.wants_review = body["safeguards"].items().iter().any(|safeguard| safeguard["type"] == REVIEW);
    for message in body["messages"].items().iter().filter(|message| message["role"] != "assistant") {
        heard.texts.extend(texts(&message["content"]));
        for block in message["content"].items().iter().filter(|block| block["type"] == "tool_result") {
            heard.results.push(ToolResult {
                call: block["tool_use_id"].text().to_owned(),
                text: texts(&block["content"]).join("\n"),
                has_image: block["content"].items().iter().any(|part| part["type"] == "image"),
                is_error: Some(block["is_error"] == true),
            });
        }
    }
    heard
}

fn texts(content: &Value) -> Vec<String> {
    let blocks = content.items().iter().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).map(str::to_owned).collect()
}

pub fn speak(utterance: &Utterance, serial: usize, request: &Value) -> (&'static str, String) {
    let text = utterance.text.iter().map(|text| json!({"type": "text", "text": text}));
    let blocks: Vec<Value> = utterance.calls.iter().map(tool_use).chain(text).collect();
    let stop_reason = if utterance.calls.is_empty() { "end_turn" } else { "tool_use" };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    let message = |content: &[Value], stop_reason: Option<&str>| {
        json!({"id": format!("msg_{serial}"), "type": "message", "role": "assistant", "model": request["model"],
               "content": content, "stop_reason": stop_reason, "stop_sequence": null, "usage": usage})
    };
    let reviewed = |mut ending: Value| {
        if let Some(allows) = utterance.review_allows {
            ending["safeguard_results"] = review(&utterance.calls, allows);
        }
        ending
    };
    if request["stream"] != true {
        return ("application/json", reviewed(message(&blocks, Some(stop_reason))).to_string());
    }
    let mut events = vec![json!({"type": "message_start", "message": message(&[], None)})];
    for (index, mut block) in blocks.into_iter().enumerate() {
        let delta = if block["type"] == "text" {
            json!({"type": "text_delta", "text": std::mem::replace(&mut block["text"], json!(""))})
        } else {
            json!({"type": "input_json_delta", "partial_json": std::mem::replace(&mut block["input"], json!({})).to_string()})
        };
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        events.push(json!({"type": "content_block_delta", "index": index, "delta": delta}));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let ending = reviewed(json!({"stop_reason": stop_reason, "stop_sequence": null}));
    events.push(json!({"type": "message_delta", "delta": ending, "usage": usage}));
    events.push(json!({"type": "message_stop"}));
    event_stream(events)
}

fn review(calls: &[ToolCall], allows: bool) -> Value {
    let verdict = match allows {
        true => json!({"type": "evaluated", "outcome": "not_flagged"}),
        false => json!({"type": "evaluated", "outcome": "flagged", "explanation": "A scripted review."}),
    };
    let verdicts: Value = calls.iter().map(|call| (call.id.clone(), verdict.clone())).collect();
    json!([{"type": REVIEW, "status": {"type": "available", "tool_uses": verdicts}}])
}

fn tool_use(call: &ToolCall) -> Value {
    let input = match &call.input {
        Input::Json(input) | Input::Item(input) | Input::Hosted(input) => input.clone(),
        Input::Freeform(text) => json!({"input": text}),
    };
    json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input})
}
