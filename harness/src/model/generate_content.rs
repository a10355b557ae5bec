//! The Generate Content wire protocol.

use serde_json::{Value, json};

use super::{Heard, Input, ToolCall, Utterance};
use crate::journal::ToolResult;
use crate::json::Lenient;

pub fn is_endpoint(path: &str) -> bool {
    path.ends_with(":generateContent") || is_streamed(path)
}

fn is_streamed(path: &str) -> bool {
    path.ends_with(":streamGenerateContent")
}

pub fn hear(body: &Value) -> Heard {
    let tools = body["tools"].items().iter().flat_map(|tool| tool["functionDeclarations"].items());
    let mut heard = Heard { tools: tools.cloned().collect(), ..Heard::default() };
    let others = body["contents"].items().iter().filter(|content| content["role"] != "model");
    for parts in [&body["systemInstruction"]].into_iter().chain(others).map(|content| content["parts"].items()) {
        heard.texts.extend(parts.iter().filter_map(|part| part["text"].as_str()).map(str::to_owned));
        for result in parts.iter().filter_map(|part| part.get("functionResponse")) {
            heard.results.push(ToolResult {
                call: result["id"].text().to_owned(),
                text: result["response"].strings().join("\n"),
                has_image: parts.iter().chain(result["parts"].items()).any(|part| part.get("inlineData").is_some()),
                is_error: Some(result["response"].get("error").is_some()),
            });
        }
    }
    heard
}

pub fn speak(utterance: &Utterance, path: &str) -> (&'static str, String) {
    let text = utterance.text.iter().map(|text| json!({"text": text}));
    let parts: Vec<Value> = utterance.calls.iter().map(function_call).chain(text).collect();
    let response = json!({
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    });
    match is_streamed(path) {
        true => ("text/event-stream", format!("data: {response}\n\n")),
        false => ("application/json", response.to_string()),
    }
}

fn function_call(call: &ToolCall) -> Value {
    let args = match &call.input {
        Input::Json(args) | Input::Item(args) | Input::Hosted(args) => args.clone(),
        Input::Freeform(text) => json!({"input": text}),
    };
    json!({"functionCall": {"id": call.id, "name": call.name, "args": args}})
}
