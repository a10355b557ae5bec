//! A tool call in one shape for every agent: what kind it is, and which command and files it means.

use std::path::{Path, PathBuf};

use hookproof_policy::{patched_files, tidied};
use serde_json::Value;

use crate::Agent;
use crate::translator::ToolKind;

const TOOL_KEYS: [&str; 2] = ["tool_name", "toolName"];
const ARGUMENT_KEYS: [&str; 3] = ["tool_input", "toolArgs", "toolInput"];
/// An agent may run another's hooks with its own keys, so every one is looked at.
const PATH_KEYS: [&str; 9] =
    ["file_path", "filePath", "path", "paths", "notebook_path", "dir_path", "absolute_path", "scriptPath", "file"];
const FOLDER_KEYS: [&str; 3] = ["workdir", "dir_path", "directory"];
/// Gemini CLI looks through a bounded number of folders for a bare name, and so does this.
const MOST_ENTRIES: usize = 50_000;

pub(super) struct ToolCall {
    pub tool: Option<String>,
    pub kind: Option<ToolKind>,
    pub arguments: Value,
    pub cwd: PathBuf,
    /// The folder in which it runs.
    pub folder: PathBuf,
    /// The files that its arguments name, each from the root.
    pub paths: Vec<PathBuf>,
}

impl ToolCall {
    pub fn of(agent: Agent, payload: &Value) -> ToolCall {
        let mut tool = TOOL_KEYS.iter().find_map(|key| payload[key].as_str());
        let mut given = ARGUMENT_KEYS.iter().find_map(|key| payload.get(key)).unwrap_or(payload);
        // Qwen Code's model reaches a deferred tool through this one.
        if let (Some("tool_call"), Some(inner)) = (tool, given["name"].as_str()) {
            (tool, given) = (Some(inner), &given["arguments"]);
        }
        // Older releases of Copilot CLI give the arguments as JSON in a string.
        let decoded: Option<Value> = given.as_str().and_then(|text| serde_json::from_str(text).ok());
        let arguments = decoded.unwrap_or_else(|| given.clone());
        let kind = match tool.map(agent.translator().tool_kind) {
            Some(ToolKind::Write) if arguments["command"] == "view" => Some(ToolKind::Read),
            kind => kind,
        };
        let cwd = PathBuf::from(payload["cwd"].as_str().unwrap_or_default());
        let is_shell = kind == Some(ToolKind::Shell);
        let own_folder = FOLDER_KEYS.iter().filter(|_| is_shell).find_map(|key| arguments[key].as_str());
        let folder = tidied(&cwd.join(own_folder.unwrap_or_default()));

        let named = PATH_KEYS.iter().filter(|_| !is_shell).flat_map(|key| texts(&arguments[key]));
        // A patch may come under the name of another tool that writes. No other call of those is without a path.
        let is_patch = kind == Some(ToolKind::Write) && named.clone().next().is_none();
        let patched = is_patch.then(|| texts(&arguments)).into_iter().flatten().flat_map(patched_files);
        let opened = |name| match agent {
            Agent::Gemini => as_gemini_opens(name, &cwd, tool == Some("replace")),
            _ => vec![cwd.join(name)],
        };
        let paths = named.chain(patched).flat_map(opened).map(|path| tidied(&path)).collect();
        ToolCall { tool: tool.map(str::to_owned), kind, arguments, cwd, folder, paths }
    }

    pub fn command(&self) -> Option<&str> {
        self.arguments["command"].as_str().filter(|_| self.kind == Some(ToolKind::Shell))
    }
}

/// Gemini CLI undoes percent escapes, drops an `@` in front, and for an edit looks for a missing file in the subfolders.
fn as_gemini_opens(name: &str, cwd: &Path, looks_below: bool) -> Vec<PathBuf> {
    let name = percent_encoding::percent_decode_str(name.trim_start_matches("file://")).decode_utf8_lossy();
    let name = name.strip_prefix('@').filter(|_| !cwd.join(&*name).exists()).unwrap_or(&name);
    if !looks_below || cwd.join(name).exists() || name.starts_with('/') {
        return vec![cwd.join(name)];
    }
    let entries = walkdir::WalkDir::new(cwd).into_iter().filter_entry(|entry| entry.file_name() != "node_modules");
    let paths = entries.flatten().take(MOST_ENTRIES).map(walkdir::DirEntry::into_path);
    let found: Vec<PathBuf> = paths.filter(|path| path.ends_with(name)).collect();
    if found.is_empty() { vec![cwd.join(name)] } else { found }
}

/// A text, or the texts right inside a list or an object.
pub(super) fn texts(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().filter_map(Value::as_str).collect(),
        Value::Object(fields) => fields.values().filter_map(Value::as_str).collect(),
        _ => Vec::from_iter(value.as_str()),
    }
}
