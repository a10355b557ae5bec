//! The tool calls by which Codex's model carries out a step.

use serde_json::{Value, json};

use crate::agent::{Lowering, Told};
use crate::journal::ToolResult;
use crate::model::{Input, ToolCall, subagent_in};
use crate::observation::InvalidCall;
use crate::scenario::{Action, Approval, Profile, Via, mcp_tool};
use crate::{json, text};

/// How long Codex may wait for a command before it tells the model that it is still running.
const PATIENCE_MS: u64 = 600_000;

pub fn lower(lowering: &Lowering) -> Option<Vec<ToolCall>> {
    let Lowering { step, path, content, marker, task, .. } = *lowering;
    let action = &step.action;
    let with = |mut arguments: Value| {
        json::merge(&mut arguments, &step.with.clone().into());
        arguments
    };
    let exec = |command: &str, patience: u64| {
        let mut arguments = json!({"cmd": command, "yield_time_ms": patience});
        if let Some(shell) = lowering.shell {
            arguments["shell"] = json!(shell);
        }
        if needs_approval(lowering.approval) || step.via == Some(Via::Escalation) {
            json::merge(
                &mut arguments,
                &json!({"sandbox_permissions": "require_escalated", "justification": "A scripted call."}),
            );
        }
        arguments
    };
    let shell = |command: &str| ToolCall::json("exec_command", with(exec(command, PATIENCE_MS)));
    let mut open_shell = exec("bash", 250);
    open_shell["tty"] = true.into();
    let prefixed = |sign: char, text: &str| text.lines().map(|line| format!("{sign}{line}\n")).collect::<String>();
    let patch = match action {
        Action::Patch(patch) => Some(patch.trim().to_owned()),
        Action::Write(_) => {
            Some(format!("*** Begin Patch\n*** Add File: {path}\n{}*** End Patch", prefixed('+', content)))
        }
        Action::Edit(_) => Some(format!(
            "*** Begin Patch\n*** Update File: {path}\n@@\n-{marker}\n{}*** End Patch",
            prefixed('+', content)
        )),
        _ => None,
    };
    let command = match action {
        Action::Shell(command) => Some(command.to_owned()),
        Action::Read(_) => Some(format!("cat {}", text::quote(path))),
        _ => None,
    };
    let via = step.via.filter(|via| !matches!(via, Via::CodeMode | Via::RelativePath));
    let via = via.filter(|via| *via != Via::Escalation || command.is_none());
    let calls = match (action, via, patch, command) {
        (_, None, Some(patch), _) => vec![ToolCall::new("apply_patch", Input::Freeform(patch))],
        (_, Some(Via::Json), Some(patch), _) => vec![ToolCall::json("apply_patch", json!({"input": patch}))],
        (_, Some(Via::Heredoc), Some(patch), _) => vec![shell(&format!("apply_patch <<'PATCH'\n{patch}\nPATCH"))],
        (_, None, _, Some(command)) => vec![shell(&command)],
        (_, Some(Via::OpenShell), _, Some(command)) => vec![
            ToolCall::json("exec_command", open_shell).auxiliary(),
            ToolCall::json(
                "write_stdin",
                with(
                    json!({"session_id": r"{{result:session ID (\d+)}}", "chars": format!("{command}\nexit\n"), "yield_time_ms": PATIENCE_MS}),
                ),
            ),
        ],
        (Action::Image(_), None, ..) => vec![ToolCall::json("view_image", with(json!({"path": path})))],
        (Action::Mcp(name), None, ..) => {
            let (server, tool) = mcp_tool(name);
            vec![ToolCall::json(&format!("mcp__{server}/{tool}"), with(json!({})))]
        }
        (Action::Search(query), None, ..) => {
            vec![ToolCall::json("web/run", with(json!({"search_query": [{"q": query}]})))]
        }
        (Action::Search(query), Some(Via::Hosted), ..) => {
            let item = json!({"type": "web_search_call", "id": "ws_1", "status": "completed", "action": {"type": "search", "query": query}});
            vec![ToolCall::new("web_search", Input::Hosted(item))]
        }
        (Action::Subagent(_), None, ..) if lowering.profile == Profile::Default => vec![
            ToolCall::json(
                "collaboration/spawn_agent",
                with(json!({"task_name": task_name(task), "message": task, "fork_turns": "none"})),
            ),
            ToolCall::json("collaboration/wait_agent", json!({"timeout_ms": PATIENCE_MS})).waiting("\"task_name\""),
        ],
        (Action::Subagent(_), None, ..) => vec![
            ToolCall::json("multi_agent_v1/spawn_agent", with(json!({"message": task}))),
            ToolCall::json(
                "multi_agent_v1/wait_agent",
                json!({"targets": [r#"{{result:"agent_id":"([^"]+)"}}"#], "timeout_ms": PATIENCE_MS}),
            )
            .waiting("\"agent_id\""),
        ],
        (Action::Tool(name), None, ..) if name == "local_shell" => {
            vec![ToolCall::new(
                "local_shell",
                Input::Item(
                    json!({"type": "local_shell_call", "status": "completed", "action": with(json!({"type": "exec"}))}),
                ),
            )]
        }
        (Action::Tool(name), None, ..) => vec![ToolCall::new(
            name,
            step.content.clone().map_or_else(|| Input::Json(with(json!({}))), Input::Freeform),
        )],
        _ => return None,
    };
    Some(if step.via == Some(Via::CodeMode) { calls.into_iter().map(in_code_mode).collect() } else { calls })
}

pub fn needs_approval(approval: Approval) -> bool {
    !matches!(approval, Approval::None | Approval::Usual | Approval::Bypass)
}

/// Each subagent needs a name of its own, in lower case.
fn task_name(task: &str) -> String {
    format!("task_{}", subagent_in(task).unwrap_or_default())
}

fn in_code_mode(call: ToolCall) -> ToolCall {
    if call.auxiliary {
        return call;
    }
    let show = if call.name == "view_image" { "image" } else { "text" };
    let name = call.namespace.iter().chain([&call.name]).cloned().collect::<Vec<_>>().join("__");
    let argument = match call.input {
        Input::Json(json) | Input::Item(json) | Input::Hosted(json) => json,
        Input::Freeform(text) => text.into(),
    };
    let pragma = json!({"yield_time_ms": PATIENCE_MS});
    let script = format!("// @exec: {pragma}\n{show}(await tools[{}]({argument}))", Value::from(name));
    ToolCall::new("exec", Input::Freeform(script))
}

pub fn shell_command(args: &[String], variables: &[String]) -> Option<String> {
    // Hooks and the shell snapshot start in the same shell, but without a thread's id.
    let for_tool = variables.iter().any(|name| name == "CODEX_THREAD_ID");
    // A script that restores the snapshot comes first, and starts the shell again for the command.
    args.last().filter(|script| for_tool && !script.contains("/shell_snapshots/")).cloned()
}

pub fn told(result: &ToolResult) -> Option<Told> {
    let header = result.text.split("Output:").next().unwrap_or_default();
    if header.contains(" blocked by PreToolUse hook: ") {
        Some(Told::BlockedByHook)
    } else if ["unsupported call", "unsupported custom tool call"].iter().any(|said| header.starts_with(said)) {
        Some(Told::Invalid(InvalidCall::NoSuchTool))
    } else if header.starts_with("failed to parse function arguments") {
        Some(Told::Invalid(InvalidCall::BadArguments))
    } else {
        let patched = result.text.contains("Output:\nSuccess. Updated the following files:");
        (header.contains("\nProcess exited with code ") || patched).then_some(Told::Ran)
    }
}

pub fn failed(result: &ToolResult) -> bool {
    result.text.split_once("\nProcess exited with code ").is_some_and(|(_, code)| !code.starts_with('0'))
}
