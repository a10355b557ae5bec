//! The Responses wire protocol.

use serde_json::{Value, json};

use super::{Heard, Input, ToolCall, Utterance, event_stream};
use crate::journal::ToolResult;
use crate::json::Lenient;

pub fn hear(body: &Value) -> Heard {
    let mut heard = Heard { tools: body["tools"].items().to_vec(), ..Heard::default() };
    heard.texts.extend(body["instructions"].as_str().map(str::to_owned));
    for item in body["input"].items() {
        match item["type"].text() {
            "additional_tools" => heard.tools.extend_from_slice(item["tools"].items()),
            kind if kind.ends_with("_output") => heard.results.push(ToolResult {
                call: item["call_id"].text().to_owned(),
                text: texts(&item["output"]).join("\n"),
                has_image: item["output"].items().iter().any(|part| part["type"] == "input_image"),
                is_error: None,
            }),
            _ if item["role"] == "assistant" => {}
            _ => heard.texts.extend(texts(&item["content"])),
        }
    }
    heard
}

fn texts(content: &Value) -> Vec<String> {
    let parts = content.items().iter().filter_map(|part| part["text"].as_str().or(part["encrypted_content"].as_str()));
    content.as_str().into_iter().chain(parts).map(str::to_owned).collect()
}

pub fn speak(utterance: &Utterance, serial: usize, tools: &[Value]) -> (&'static str, String) {
    let id = format!("resp_{serial}");
    let message = |text| json!({"type": "message", "role": "assistant", "id": format!("msg_{serial}"), "content": [{"type": "output_text", "text": text}]});
    let items = utterance.calls.iter().map(|call| item(call, tools)).chain(utterance.text.iter().map(message));
    let mut events = vec![json!({"type": "response.created", "response": {"id": id}})];
    events.extend(items.map(|item| json!({"type": "response.output_item.done", "item": item})));
    let usage = json!({"input_tokens": 1, "output_tokens": 1, "total_tokens": 2});
    events.push(json!({"type": "response.completed", "response": {"id": id, "usage": usage}}));
    event_stream(events)
}

fn item(call: &ToolCall, tools: &[Value]) -> Value {
    let mut item = match &call.input {
        Input::Json(arguments) => {
            json!({"type": "function_call", "name": call.name, "arguments": arguments.to_string()})
        }
        Input::Freeform(input) => json!({"type": "custom_tool_call", "name": call.name, "input": input}),
        Input::Item(item) => item.clone(),
        Input::Hosted(item) => return item.clone(),
    };
    item["call_id"] = call.id.as_str().into();
    if let Some(namespace) = call.namespace.as_deref().and_then(|wanted| as_offered(wanted, &call.name, tools)) {
        item["namespace"] = namespace.into();
    }
    item
}

/// A tool's namespace as the request offers it: older clients end it in `__`, or have none.
fn as_offered<'a>(namespace: &'a str, tool: &str, tools: &'a [Value]) -> Option<&'a str> {
    let mut names = tools.iter().map(|offered| offered["name"].text());
    let spelt = names.clone().find(|name| name.trim_end_matches('_') == namespace);
    spelt.or_else(|| (!names.any(|name| name == tool)).then_some(namespace))
}
