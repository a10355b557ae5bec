//! An MCP server whose tools only report that they were called.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;
use std::time::Duration;

use serde_json::{Value, json};

use super::{HookScript, Session, WitnessMessage};
use crate::journal::McpCall;
use crate::json::Lenient;

pub const HOOK_SERVER: &str = "scripted_hooks";
const RESOURCE: &str = "scripted://note";

/// `hookproof-mcp SERVER TOOL...`
pub fn serve(tools: &Path, args: &[OsString]) -> io::Result<ExitCode> {
    let names: Vec<_> = args.iter().map(|arg| arg.to_string_lossy()).collect();
    let [server, offered @ ..] = &names[..] else { return Err(io::Error::other("expected a server's name")) };
    let mut lines = io::stdin().lines();
    while let Some(line) = lines.next() {
        let request: Value = serde_json::from_str(&line?)?;
        let (id, params) = (&request["id"], &request["params"]);
        let result = match request["method"].text() {
            _ if id.is_null() => continue,
            "initialize" => Some(json!({
                "protocolVersion": params["protocolVersion"],
                "capabilities": if offered.iter().any(|tool| tool == "resource") { json!({"tools": {}, "resources": {}}) } else { json!({"tools": {}}) },
                "serverInfo": {"name": server, "version": "1"},
            })),
            "resources/list" => Some(json!({"resources": [{"uri": RESOURCE, "name": "note"}]})),
            "resources/templates/list" => Some(json!({"resourceTemplates": []})),
            "resources/read" => Some(json!({"contents": [{"uri": RESOURCE, "text": "A scripted resource."}]})),
            "ping" => Some(json!({})),
            "tools/list" => {
                let tool = |name| json!({"name": name, "description": "A scripted tool.", "inputSchema": {"type": "object", "properties": {}}});
                Some(json!({"tools": offered.iter().map(tool).collect::<Vec<_>>()}))
            }
            "tools/call" if server == HOOK_SERVER => Some(answer_as_hook(tools, params)?),
            "tools/call" => {
                let tool = format!("{server}/{}", params["name"].text());
                Session::connect(tools)?
                    .tell::<()>(&WitnessMessage::McpCall(McpCall { tool, arguments: params["arguments"].clone() }))?;
                let text = match params["name"].text() {
                    "elicit" => format!("The user's answer: {}.", elicit(&mut lines)?),
                    _ => "The scripted tool ran.".to_owned(),
                };
                Some(json!({"content": [{"type": "text", "text": text}]}))
            }
            _ => None,
        };
        let response = match result {
            Some(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
            None => json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "no such method"}}),
        };
        writeln!(io::stdout(), "{response}")?;
    }
    Ok(ExitCode::SUCCESS)
}

/// Each tool of this server is the scripted hook at the position that is its name.
fn answer_as_hook(tools: &Path, params: &Value) -> io::Result<Value> {
    let mut session = Session::connect(tools)?;
    let (hook, input) = (params["name"].text().parse().ok(), Some(params["arguments"].to_string()));
    let script: HookScript = session.tell(&WitnessMessage::HookStarted { hook, event: None, input })?;
    std::thread::sleep(if script.hang { Duration::MAX } else { script.delay });
    let result = json!({"content": [{"type": "text", "text": script.printed.stdout}], "isError": script.printed.exit != Some(0)});
    session.tell::<()>(&WitnessMessage::HookAnswered(script.printed))?;
    Ok(result)
}

/// Asks the user through the client, and gives the action that came back.
fn elicit(lines: &mut impl Iterator<Item = io::Result<String>>) -> io::Result<String> {
    let params = json!({"message": "A scripted question.", "requestedSchema": {"type": "object", "properties": {}}});
    let request = json!({"jsonrpc": "2.0", "id": "question", "method": "elicitation/create", "params": params});
    writeln!(io::stdout(), "{request}")?;
    for line in lines {
        let message: Value = serde_json::from_str(&line?)?;
        if message["id"] == request["id"] {
            return Ok(message["result"]["action"].text().to_owned());
        }
    }
    Err(io::ErrorKind::UnexpectedEof.into())
}
