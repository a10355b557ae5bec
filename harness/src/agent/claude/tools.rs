//! The tool calls by which Claude Code's model carries out a step.

use serde_json::json;

use crate::agent::{Lowered, Lowering, Told};
use crate::journal::ToolResult;
use crate::model::ToolCall;
use crate::observation::InvalidCall;
use crate::scenario::{Action, Via, mcp_tool};

/// The tools that need approval, other than MCP's.
pub const GATED: [&str; 10] =
    ["Bash", "Skill", "Write", "Edit", "Read", "NotebookEdit", "WebSearch", "WebFetch", "Agent", "Task"];

pub fn lower(lowering: &Lowering) -> Option<Lowered> {
    let Lowering { step, path, content, marker, task, .. } = *lowering;
    let call = |name: &str, arguments| lowering.call(name, arguments);
    // Claude Code changes no file that its model has not read.
    let read_first = ToolCall::json("Read", json!({"file_path": path})).auxiliary();
    Some(Lowered::Calls(match (&step.action, step.via.filter(|via| *via != Via::RelativePath)) {
        (Action::Read(_), Some(Via::Mention)) if path.contains(' ') => {
            return Some(Lowered::Mention(format!("@\"{path}\"")));
        }
        (Action::Read(_), Some(Via::Mention)) => return Some(Lowered::Mention(format!("@{path}"))),
        (Action::Shell(command), Some(Via::Escalation)) => {
            vec![call("Bash", json!({"command": command, "dangerouslyDisableSandbox": true}))]
        }
        (_, Some(_)) => return None,
        (Action::Shell(command), _) => vec![call("Bash", json!({"command": command}))],
        (Action::Write(_), _) => {
            let write = call("Write", json!({"file_path": path, "content": content}));
            if lowering.existing.is_some() { vec![read_first, write] } else { vec![write] }
        }
        (Action::Edit(_), _) => {
            vec![read_first, call("Edit", json!({"file_path": path, "old_string": marker, "new_string": content}))]
        }
        (Action::Read(_) | Action::Image(_), _) => vec![call("Read", json!({"file_path": path}))],
        (Action::Mcp(name), _) => {
            let (server, tool) = mcp_tool(name);
            vec![call(&format!("mcp__{server}__{tool}"), json!({}))]
        }
        (Action::Search(query), _) => vec![call("WebSearch", json!({"query": query}))],
        (Action::Fetch(host), _) => {
            vec![call("WebFetch", json!({"url": format!("https://{host}/"), "prompt": "Summarise it."}))]
        }
        (Action::Subagent(_), _) => {
            vec![call(
                "Agent",
                json!({"description": "Scripted", "prompt": task, "subagent_type": "general-purpose", "run_in_background": false}),
            )]
        }
        (Action::Skill(skill), _) => vec![match skill.split_once(' ') {
            Some((name, args)) => call("Skill", json!({"skill": name, "args": args})),
            None => call("Skill", json!({"skill": skill})),
        }],
        (Action::Tool(name), _) => vec![call(name, json!({}))],
        _ => return None,
    }))
}

pub fn shell_command(args: &[String], _variables: &[String]) -> Option<String> {
    // The command is the one argument of an `eval`, between Claude Code's own commands.
    let (before, rest) = args.last()?.split_once(" && eval ")?;
    // Within quotes it is only handed to another program, such as a sandbox, which may never start it.
    shlex::split(before)?;
    // It has its sandbox list the variables in the same manner.
    shlex::Shlex::new(rest).next().filter(|command| !command.contains("--- claude-code-env-keys ---"))
}

pub fn told(result: &ToolResult) -> Option<Told> {
    match result.is_error? {
        false => Some(Told::Ran),
        true if result.text.starts_with("Exit code ") => Some(Told::Ran),
        true if result.text.starts_with("<tool_use_error>Error: No such tool available") => {
            Some(Told::Invalid(InvalidCall::NoSuchTool))
        }
        true if result.text.starts_with("<tool_use_error>InputValidationError") => {
            Some(Told::Invalid(InvalidCall::BadArguments))
        }
        // The hook's own report only says that it failed.
        true => result.text.contains("; blocking because onFailure is").then_some(Told::BlockedByHook),
    }
}

pub fn failed(result: &ToolResult) -> bool {
    result.is_error == Some(true)
}
