//! The event in one shape for every agent, so that a policy is written once.

use serde_json::{Value, json};

use super::tool_call::ToolCall;
use crate::translator::ToolKind;
use crate::{Agent, Event};

pub(super) fn from_payload(agent: Agent, event: &Event, payload: &[u8]) -> serde_json::Result<Vec<u8>> {
    let raw: Value = serde_json::from_slice(payload)?;
    let call = ToolCall::of(agent, &raw);
    let is_for_files = matches!(call.kind, Some(ToolKind::Read | ToolKind::Write | ToolKind::Search));
    serde_json::to_vec(&json!({
        "agent": agent.to_string(),
        "event": event.name(),
        "kind": call.kind,
        "tool": call.tool,
        "command": call.command(),
        "paths": if is_for_files { &call.paths[..] } else { &[] },
        "cwd": raw["cwd"].as_str(),
        "folder": raw["cwd"].as_str().map(|_| &call.folder),
        "prompt": raw["prompt"].as_str(),
        "raw": raw,
    }))
}
