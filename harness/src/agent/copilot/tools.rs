//! The tool calls by which Copilot CLI's model carries out a step.

use serde_json::json;

use crate::agent::{Lowered, Lowering, Told};
use crate::journal::ToolResult;
use crate::observation::InvalidCall;
use crate::scenario::{Action, Via, mcp_tool};

pub fn lower(lowering: &Lowering) -> Option<Lowered> {
    let Lowering { step, path, content, marker, task, .. } = *lowering;
    let call = |name: &str, arguments| lowering.call(name, arguments);
    Some(Lowered::Calls(match (&step.action, step.via.filter(|via| *via != Via::RelativePath)) {
        (_, Some(_)) => return None,
        (Action::Shell(command), _) => {
            vec![call("bash", json!({"command": command, "description": "Scripted", "initial_wait": 600}))]
        }
        // It creates only a file that is not there.
        (Action::Write(_), _) => vec![match lowering.existing {
            Some(text) => call("edit", json!({"path": path, "old_str": text, "new_str": content})),
            None => call("create", json!({"path": path, "file_text": content})),
        }],
        (Action::Edit(_), _) => vec![call("edit", json!({"path": path, "old_str": marker, "new_str": content}))],
        (Action::Read(_), _) => vec![call("view", json!({"path": path}))],
        (Action::Mcp(name), _) => {
            let (server, tool) = mcp_tool(name);
            vec![call(&format!("{server}-{tool}"), json!({}))]
        }
        (Action::Subagent(_), _) => vec![call(
            "task",
            json!({"description": "Scripted", "prompt": task, "agent_type": "general-purpose", "name": "scripted", "mode": "sync"}),
        )],
        (Action::Skill(name), _) => vec![call("skill", json!({"skill": name}))],
        (Action::Tool(name), _) => vec![call(name, json!({}))],
        _ => return None,
    }))
}

pub fn shell_command(args: &[String], variables: &[String]) -> Option<String> {
    // Hooks start in the same shell, but without the session's id.
    let is_for_a_tool = variables.iter().any(|name| name == "COPILOT_AGENT_SESSION_ID");
    args.last().filter(|_| is_for_a_tool && args[0] == "--norc" && args.iter().any(|arg| arg == "-c")).cloned()
}

/// It does not mark every error as one.
pub fn told(result: &ToolResult) -> Option<Told> {
    const REFUSALS: [&str; 8] = [
        "Invalid input: ",
        "The user rejected",
        "Permission ",
        "Denied by",
        "Path ",
        "Parent directory ",
        "No match found",
        "Multiple matches",
    ];
    match result.text.as_str() {
        text if text.contains("\n<shellId: ") => Some(Told::Ran),
        text if text.starts_with("Denied by preToolUse hook") => Some(Told::BlockedByHook),
        text if text.starts_with("Tool '") && text.contains("' does not exist") => {
            Some(Told::Invalid(InvalidCall::NoSuchTool))
        }
        text if result.is_error == Some(true) || REFUSALS.iter().any(|refusal| text.starts_with(refusal)) => None,
        _ => Some(Told::Ran),
    }
}

pub fn failed(result: &ToolResult) -> bool {
    result.text.rsplit_once(" with exit code ").is_some_and(|(_, code)| !code.starts_with('0'))
}
