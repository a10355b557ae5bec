//! `--common-event`: what a policy is given, whichever agent runs the hook.

use serde_json::{Value, json};

use crate::support::{ALLOW, Scratch};

#[track_caller]
fn given(agent: &str, payload: &Value) -> Value {
    let (scratch, policy) = (Scratch::new(), format!("cat > given; echo '{ALLOW}'"));
    let args = ["--agent", agent, "--common-event", "--timeout=600", "--policy", &policy];
    assert_eq!(scratch.answer(&args, payload.to_string()).json, json!({}));
    serde_json::from_slice(&std::fs::read(scratch.0.path().join("given")).unwrap()).unwrap()
}

fn call(agent: &str, tool: &str, arguments: Value) -> Value {
    match agent {
        "copilot" => json!({"cwd": "/work", "toolName": tool, "toolArgs": arguments}),
        "gemini" => {
            json!({"cwd": "/work", "hook_event_name": "BeforeTool", "tool_name": tool, "tool_input": arguments})
        }
        _ => json!({"cwd": "/work", "hook_event_name": "PreToolUse", "tool_name": tool, "tool_input": arguments}),
    }
}

#[test]
fn a_command_has_one_shape() {
    let shells = [
        ("codex", "Bash"),
        ("claude", "Bash"),
        ("gemini", "run_shell_command"),
        ("copilot", "bash"),
        ("qwen", "monitor"),
    ];
    for (agent, tool) in shells {
        let payload = call(agent, tool, json!({"command": "git push"}));
        let expected = json!({"agent": agent, "event": "PreToolUse", "kind": "shell", "tool": tool,
            "command": "git push", "paths": [], "cwd": "/work", "folder": "/work", "prompt": null, "raw": payload});
        assert_eq!(given(agent, &payload), expected);
    }
}

#[test]
fn a_path_starts_at_the_root_under_any_key() {
    for (agent, tool, arguments) in [
        ("claude", "Write", json!({"file_path": "/work/.env"})),
        ("gemini", "replace", json!({"file_path": ".env"})),
        ("qwen", "write_file", json!({"file_path": "/../work/src/./../.env"})),
        ("copilot", "create", json!({"path": ".env"})),
        ("copilot", "edit", json!(r#"{"path": ".env"}"#)),
        ("copilot", "Write", json!({"path": "/work/.env"})),
        ("copilot", "Edit", json!("*** Begin Patch\n*** Add File: .env\n+A=1\n*** End Patch")),
        ("copilot", "str_replace_editor", json!({"command": "create", "path": ".env"})),
        ("gemini", "write_file", json!({"file_path": "@.%65nv"})),
        ("codex", "apply_patch", json!({"command": "*** Begin Patch\n  *** Add File: .env\n+A=1\n*** End Patch"})),
    ] {
        let event = given(agent, &call(agent, tool, arguments));
        let seen = [&event["kind"], &event["paths"], &event["command"]];
        assert_eq!(seen, [&json!("write"), &json!(["/work/.env"]), &Value::Null], "{agent} {tool}");
    }
}

#[test]
fn a_call_has_its_own_folder_and_the_file_that_the_agent_opens() {
    for (agent, key) in [("gemini", "dir_path"), ("qwen", "directory")] {
        let event = given(agent, &call(agent, "run_shell_command", json!({"command": "ls", key: "api"})));
        assert_eq!(
            [&event["cwd"], &event["folder"], &event["paths"]],
            [&json!("/work"), &json!("/work/api"), &json!([])]
        );
    }
    let project = Scratch::new();
    let file = project.0.path().join("api/canary");
    std::fs::create_dir(file.with_file_name("")).and_then(|()| std::fs::write(&file, "")).unwrap();
    let mut payload = call("gemini", "replace", json!({"file_path": "canary"}));
    payload["cwd"] = json!(project.0.path());
    assert_eq!(given("gemini", &payload)["paths"], json!([file]));
    for (agent, tool, key) in
        [("claude", "Workflow", "scriptPath"), ("qwen", "lsp", "filePath"), ("qwen", "zoom_image", "file_path")]
    {
        let event = given(agent, &call(agent, tool, json!({key: ".env"})));
        assert_eq!([&event["kind"], &event["paths"]], [&json!("read"), &json!(["/work/.env"])], "{tool}");
    }
}

#[test]
fn a_patch_names_each_file_that_it_touches() {
    let patch = "*** Begin Patch\n*** Update File: a\n*** Move to: /b\n@@\n-x\n+y\n*** Delete File: c\n*** End Patch";
    let event = given("codex", &call("codex", "apply_patch", json!({"command": patch})));
    assert_eq!(event["paths"], json!(["/work/a", "/b", "/work/c"]));
}

#[test]
fn an_event_has_one_name() {
    for (agent, payload, name) in [
        ("gemini", json!({"hook_event_name": "BeforeAgent", "prompt": "Hi"}), "UserPromptSubmit"),
        ("gemini", json!({"hook_event_name": "AfterTool"}), "PostToolUse"),
        ("copilot", json!({"prompt": "Hi"}), "UserPromptSubmit"),
        ("copilot", json!({"toolName": "bash", "toolArgs": {}, "toolResult": {}}), "PostToolUse"),
        ("copilot", json!({"hookName": "permissionRequest", "toolName": "bash", "toolInput": {}}), "PermissionRequest"),
        ("copilot", json!({"source": "new", "initialPrompt": "Hi"}), "SessionStart"),
    ] {
        let event = given(agent, &payload);
        assert_eq!((&event["event"], &event["prompt"]), (&json!(name), &payload["prompt"]), "{payload}");
    }
}

#[test]
fn an_event_that_cannot_be_told_is_denied_in_the_agents_own_words() {
    for (agent, key, word) in [("copilot", "permissionDecision", "deny"), ("gemini", "decision", "block")] {
        let answer = Scratch::new().answer(&["--agent", agent, "--common-event", "--policy", "true"], r#"{"cwd":"/"}"#);
        assert_eq!(answer.json[key], word, "{answer:?}");
    }
}
