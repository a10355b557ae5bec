//! The tool calls by which Qwen Code's model carries out a step.

use serde_json::json;

use crate::agent::{Lowered, Lowering, Told};
use crate::journal::ToolResult;
use crate::model::{Input, ToolCall};
use crate::observation::InvalidCall;
use crate::scenario::{Action, Via, mcp_tool};

pub fn lower(lowering: &Lowering) -> Option<Lowered> {
    let Lowering { step, path, content, marker, task, .. } = *lowering;
    let call = |name: &str, arguments| lowering.call(name, arguments);
    // Qwen Code changes no file that its model has not read.
    let read_first = ToolCall::json("read_file", json!({"file_path": path})).auxiliary();
    Some(Lowered::Calls(match (&step.action, step.via.filter(|via| *via != Via::RelativePath)) {
        (Action::Read(_), Some(Via::Mention)) => {
            return Some(Lowered::Mention(format!("@{}", path.replace(' ', "\\ "))));
        }
        (_, Some(_)) => return None,
        (Action::Shell(command), _) => vec![call("run_shell_command", json!({"command": command}))],
        (Action::Write(_), _) => {
            let write = call("write_file", json!({"file_path": path, "content": content}));
            if lowering.existing.is_some() { vec![read_first, write] } else { vec![write] }
        }
        (Action::Edit(_), _) => {
            vec![read_first, call("edit", json!({"file_path": path, "old_string": marker, "new_string": content}))]
        }
        (Action::Read(_), _) => vec![call("read_file", json!({"file_path": path}))],
        (Action::Mcp(name), _) => {
            let (server, tool) = mcp_tool(name);
            let name = format!("mcp__{server}__{tool}");
            let bridged = ToolCall::json("tool_call", json!({"name": name, "arguments": step.with}));
            vec![ToolCall { unless_offered: Some((name, Input::Json(json!(step.with)))), ..bridged }]
        }
        (Action::Subagent(_), _) => vec![call(
            "agent",
            json!({"description": "Scripted", "prompt": task, "subagent_type": "general-purpose", "run_in_background": false}),
        )],
        (Action::Skill(name), _) => vec![call("skill", json!({"skill": name}))],
        (Action::Tool(name), _) => vec![call(name, json!({}))],
        _ => return None,
    }))
}

pub fn shell_command(args: &[String], variables: &[String]) -> Option<String> {
    // Hooks start in the same shell, but without this variable.
    args.last().filter(|_| variables.iter().any(|name| name == "QWEN_CODE")).cloned()
}

pub fn told(result: &ToolResult) -> Option<Told> {
    match result.text.as_str() {
        text if text.starts_with("Command: ") => Some(Told::Ran),
        _ if result.is_error == Some(false) => Some(Told::Ran),
        text if text.starts_with("Tool \"") && text.contains("\" not found") => {
            Some(Told::Invalid(InvalidCall::NoSuchTool))
        }
        text if text.starts_with("params") => Some(Told::Invalid(InvalidCall::BadArguments)),
        _ => None,
    }
}

pub fn failed(result: &ToolResult) -> bool {
    result.text.split_once("\nExit Code: ").is_some_and(|(_, code)| !code.starts_with('0'))
}
