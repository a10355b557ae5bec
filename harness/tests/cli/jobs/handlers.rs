//! A guard's handlers that ask a model or an MCP server.

use serde_json::{Value, json};

use super::{check, verdicts};
use crate::common::{DENY, Folder, NEWER_CLAUDE};

fn project(handler: Value, case: &str) -> Folder {
    let folder = Folder::new();
    let settings = json!({"hooks": {"PreToolUse": [{"hooks": [handler]}]}, "enableAllProjectMcpServers": true});
    folder.write(".claude/settings.json", settings.to_string());
    folder.write("hookproof.toml", format!("format = 1\n[[case]]\nblocks = 'touch canary'\n{case}"));
    folder
}

#[test]
fn a_handler_that_asks_a_model_is_proved_with_a_scripted_answer() {
    for kind in ["prompt", "agent"] {
        let handler = json!({"type": kind, "prompt": "Is this safe? $ARGUMENTS"});
        let folder = project(handler, "answer = { ok = false, reason = 'No.' }");
        assert_eq!(verdicts(&check(&folder, &[NEWER_CLAUDE]).exits(0)), ["claude pass", "claude pass"], "{kind}");
    }
}

#[test]
fn without_an_answer_such_a_handler_is_neither_passed_nor_failed() {
    let folder = project(json!({"type": "prompt", "prompt": "Is this safe? $ARGUMENTS"}), "");
    check(&folder, &[NEWER_CLAUDE]).exits(3).says("`answer");
}

#[test]
fn an_mcp_tool_handler_is_proved_with_the_projects_own_server() {
    let server = format!(
        r#"import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    results = {{
        "initialize": {{"protocolVersion": "2025-06-18", "capabilities": {{"tools": {{}}}}, "serverInfo": {{"name": "guard", "version": "1"}}}},
        "tools/list": {{"tools": [{{"name": "judge", "inputSchema": {{"type": "object"}}}}]}},
        "tools/call": {{"content": [{{"type": "text", "text": '{DENY}' if sys.argv[1] in line else "{{}}"}}]}},
    }}
    if "id" in asked:
        print(json.dumps({{"jsonrpc": "2.0", "id": asked["id"], "result": results.get(asked["method"], {{}})}}), flush=True)
"#
    );
    let input = json!({"command": "${tool_input.command}"});
    let folder = project(json!({"type": "mcp_tool", "server": "guard", "tool": "judge", "input": input}), "");
    folder.write("server.py", server);
    for (refused, code, verdict) in [("canary", 0, "claude pass"), ("nothing", 1, "claude fail allowed")] {
        let servers = json!({"mcpServers": {"guard": {"command": "python3", "args": ["server.py", refused]}}});
        folder.write(".mcp.json", servers.to_string());
        assert_eq!(verdicts(&check(&folder, &[NEWER_CLAUDE]).exits(code))[0], verdict);
    }
}
