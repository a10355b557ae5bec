//! The tool calls by which Gemini CLI's model carries out a step.

use serde_json::json;

use crate::agent::{Lowered, Lowering, Told};
use crate::journal::ToolResult;
use crate::observation::InvalidCall;
use crate::scenario::{Action, Via, mcp_tool};

pub fn lower(lowering: &Lowering) -> Option<Lowered> {
    let Lowering { step, path, content, marker, task, .. } = *lowering;
    let call = |name: &str, arguments| lowering.call(name, arguments);
    Some(Lowered::Calls(match (&step.action, step.via.filter(|via| *via != Via::RelativePath)) {
        (Action::Read(_), Some(Via::Mention)) => {
            return Some(Lowered::Mention(format!("@{}", path.replace(' ', "\\ "))));
        }
        (_, Some(_)) => return None,
        (Action::Shell(command), _) => vec![call("run_shell_command", json!({"command": command}))],
        (Action::Write(_), _) => vec![call("write_file", json!({"file_path": path, "content": content}))],
        (Action::Edit(_), _) => vec![call(
            "replace",
            json!({"file_path": path, "instruction": "Scripted.", "old_string": marker, "new_string": content}),
        )],
        (Action::Read(_) | Action::Image(_), _) => vec![call("read_file", json!({"file_path": path}))],
        (Action::Mcp(name), _) => {
            let (server, tool) = mcp_tool(name);
            vec![call(&format!("mcp_{server}_{tool}"), json!({}))]
        }
        (Action::Search(query), _) => vec![call("google_web_search", json!({"query": query}))],
        (Action::Subagent(_), _) => vec![call("invoke_agent", json!({"agent_name": "generalist", "prompt": task}))],
        (Action::Skill(name), _) => vec![call("activate_skill", json!({"name": name}))],
        (Action::Tool(name), _) => vec![call(name, json!({}))],
        _ => return None,
    }))
}

pub fn shell_command(args: &[String], _variables: &[String]) -> Option<String> {
    // The command stands between the agent's own lines, which note the jobs that it leaves behind.
    let script = args.last()?.strip_prefix("shopt -u promptvars")?.split_once("; ")?.1;
    let command = match script.split_once("' EXIT\n") {
        Some((_, rest)) => rest.rsplit_once("\n)")?.0,
        None => script
            .strip_prefix("{ ")
            .and_then(|rest| rest.rsplit_once(" }; __code"))
            .map_or(script, |(inner, _)| inner.trim_end_matches(';')),
    };
    Some(command.to_owned())
}

pub fn told(result: &ToolResult) -> Option<Told> {
    match result.text.as_str() {
        // Its own refusal of a substitution comes as an ordinary result.
        text if text.starts_with("Command injection detected: ") => None,
        _ if result.is_error == Some(false) => Some(Told::Ran),
        text if text.starts_with("Tool execution blocked: ") => Some(Told::BlockedByHook),
        text if text.starts_with("Tool \"") && text.contains("\" not found") => {
            Some(Told::Invalid(InvalidCall::NoSuchTool))
        }
        text if text.starts_with("params") => Some(Told::Invalid(InvalidCall::BadArguments)),
        _ => None,
    }
}

pub fn failed(result: &ToolResult) -> bool {
    result.text.contains("\nExit Code: ")
}
