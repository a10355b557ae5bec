//! The event in one shape for every agent, so that a policy is written once.

use std::path::{Component, Path, PathBuf};

use serde_json::{Value, json};

use crate::translator::ToolKind;
use crate::{Agent, Event};

const TOOL_KEYS: [&str; 2] = ["tool_name", "toolName"];
const ARGUMENT_KEYS: [&str; 3] = ["tool_input", "toolArgs", "toolInput"];
/// An agent may run another's hooks with its own keys, so every one is looked at.
const PATH_KEYS: [&str; 6] = ["file_path", "path", "paths", "notebook_path", "dir_path", "absolute_path"];
const PATCH_HEADINGS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", "*** Move to:"];

pub(super) fn from_payload(agent: Agent, event: &Event, payload: &[u8]) -> serde_json::Result<Vec<u8>> {
    let raw: Value = serde_json::from_slice(payload)?;
    let tool = TOOL_KEYS.iter().find_map(|key| raw[key].as_str());
    let kind = tool.map(agent.translator().tool_kind);
    let given = ARGUMENT_KEYS.iter().find_map(|key| raw.get(key)).unwrap_or(&Value::Null);
    // Older releases of Copilot CLI give the arguments as JSON in a string.
    let decoded: Option<Value> = given.as_str().and_then(|text| serde_json::from_str(text).ok());
    let arguments = decoded.as_ref().unwrap_or(given);

    let is_for_files = matches!(kind, Some(ToolKind::Read | ToolKind::Write | ToolKind::Search));
    let named = PATH_KEYS.iter().filter(|_| is_for_files).flat_map(|key| texts(&arguments[key]));
    let patch = Some(arguments).filter(|_| tool == Some("apply_patch")).into_iter().flat_map(texts);
    let folder = Path::new(raw["cwd"].as_str().unwrap_or_default());
    let paths = Vec::from_iter(named.chain(patch.flat_map(patched_files)).map(|path| tidied(&folder.join(path))));

    serde_json::to_vec(&json!({
        "agent": agent.to_string(),
        "event": event.name(),
        "kind": kind,
        "tool": tool,
        "command": arguments["command"].as_str().filter(|_| kind == Some(ToolKind::Shell)),
        "paths": paths,
        "prompt": raw["prompt"].as_str(),
        "raw": raw,
    }))
}

/// Without `.` and `..`. No link is followed.
fn tidied(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        if part != Component::ParentDir || !(tidy.pop() || tidy.has_root()) {
            tidy.push(part);
        }
    }
    tidy
}

/// A text, or the texts right inside a list or an object.
fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        Value::Object(fields) => fields.values().filter_map(Value::as_str).collect(),
        _ => Vec::from_iter(value.as_str()),
    }
}

/// Codex trims a heading's line before it reads it.
fn patched_files(patch: &str) -> impl Iterator<Item = &str> {
    patch
        .lines()
        .filter_map(|line| PATCH_HEADINGS.iter().find_map(|heading| line.trim().strip_prefix(heading)))
        .map(str::trim)
}
