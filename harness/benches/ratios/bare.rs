//! The baseline: a CLI run headless with a fresh home, one hook and a shell call, and nothing of hookproof.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use serde_json::{Value, json};

/// The prompts, each of which makes the model do something else.
pub const ONE_CALL: &str = "make-one-call";
pub const TWO_CALLS: &str = "make-two-calls";
/// On Codex this is two calls, which is less than a subagent takes.
pub const SUBAGENT: &str = "use-a-subagent";

/// Prints the seconds that the sessions took. Each works in a copy of the current folder's repository, if it has one.
pub fn main(agent: &str, at_once: usize, prompts: &[String]) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let model = axum::Router::new()
        .route("/v1/responses", axum::routing::post(responses))
        .route("/v1/messages", axum::routing::post(messages));
    runtime.spawn(async {
        axum::serve(axum::serve::ListenerExt::tap_io(listener, |stream| _ = stream.set_nodelay(true)), model).await
    });

    let (begun, started) = (AtomicUsize::new(0), Instant::now());
    std::thread::scope(|threads| {
        for _ in 0..at_once {
            threads.spawn(|| {
                while let Some(prompt) = prompts.get(begun.fetch_add(1, Ordering::Relaxed)) {
                    session(agent, &url, prompt);
                }
            });
        }
    });
    println!("{}", started.elapsed().as_secs_f64());
}

fn session(agent: &str, url: &str, prompt: &str) {
    let folder = tempfile::tempdir_in(std::env::home_dir().unwrap()).unwrap();
    let (home, work) = (folder.path().join("home"), folder.path().join("work"));
    std::fs::create_dir_all(home.join(format!(".{agent}"))).unwrap();
    std::fs::create_dir(&work).unwrap();
    for entry in walkdir::WalkDir::new(".git").into_iter().flatten() {
        match entry.file_type().is_dir() {
            true => std::fs::create_dir(work.join(entry.path())).unwrap(),
            false => _ = std::fs::copy(entry.path(), work.join(entry.path())).unwrap(),
        }
    }
    let hooks =
        json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": "cat > hooked"}]}]}}).to_string();
    let mut command = Command::new(which::which(agent).unwrap());
    command.env_clear().env("HOME", &home).env("PATH", "/usr/bin:/bin").env("SHELL", "/bin/bash").current_dir(&work);
    if agent == "codex" {
        std::fs::write(home.join(".codex/hooks.json"), hooks).unwrap();
        configure_codex(&home.join(".codex"), url);
        command.args([
            "exec",
            "--skip-git-repo-check",
            "--sandbox",
            "danger-full-access",
            "--dangerously-bypass-hook-trust",
            prompt,
        ]);
    } else {
        std::fs::write(home.join(".claude/settings.json"), hooks).unwrap();
        command.envs([
            ("ANTHROPIC_BASE_URL", url),
            ("ANTHROPIC_API_KEY", "dummy"),
            ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
            ("DISABLE_AUTOUPDATER", "1"),
        ]);
        command.args(["-p", prompt, "--permission-mode", "default", "--allowedTools", "Bash,Agent"]);
    }
    let output = command.stdin(Stdio::null()).output().unwrap();
    assert!(work.join("canary").exists() && work.join("hooked").exists(), "{output:?}");
}

fn configure_codex(folder: &Path, url: &str) {
    // The same plain model that hookproof's own sessions use.
    let catalog = folder.join("models.json");
    std::fs::write(&catalog, include_str!("models.json")).unwrap();
    let config = format!(
        "model = 'scripted'\nmodel_provider = 'm'\nmodel_catalog_json = {catalog:?}\ncheck_for_update_on_startup = false\n\
         analytics.enabled = false\nfeatures.plugins = false\n\
         model_providers.m = {{ name = 'm', base_url = '{url}/v1', wire_api = 'responses' }}\n"
    );
    std::fs::write(folder.join("config.toml"), config).unwrap();
}

type Events = ([(&'static str, &'static str); 1], String);

fn events(events: &[Value]) -> Events {
    let frames = events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap()));
    ([("content-type", "text/event-stream")], frames.collect())
}

async fn responses(request: String) -> Events {
    let made = request.matches(r#""type":"function_call_output""#).count();
    let item = match made >= if request.contains(ONE_CALL) { 1 } else { 2 } {
        false => {
            json!({"type": "function_call", "call_id": format!("c{made}"), "name": "exec_command", "arguments": r#"{"cmd":"touch canary"}"#})
        }
        true => json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Done."}]}),
    };
    events(&[
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": "r"}}),
    ])
}

async fn messages(request: String) -> Events {
    let made = request.matches(r#""tool_use_id":"c"#).count();
    let (tool, input) = match request.contains(SUBAGENT) {
        true => ("Agent", json!({"description": "Task", "prompt": ONE_CALL, "run_in_background": false})),
        false => ("Bash", json!({"command": "touch canary"})),
    };
    let (block, delta, stop) = match made >= if request.contains(TWO_CALLS) { 2 } else { 1 } {
        false => (
            json!({"type": "tool_use", "id": format!("c{tool}{made}"), "name": tool, "input": {}}),
            json!({"type": "input_json_delta", "partial_json": input.to_string()}),
            "tool_use",
        ),
        true => (json!({"type": "text", "text": ""}), json!({"type": "text_delta", "text": "Done."}), "end_turn"),
    };
    let usage = json!({"input_tokens": 1, "output_tokens": 1});
    events(&[
        json!({"type": "message_start", "message": {"id": format!("m{made}"), "type": "message", "role": "assistant", "model": "m", "content": [], "usage": usage}}),
        json!({"type": "content_block_start", "index": 0, "content_block": block}),
        json!({"type": "content_block_delta", "index": 0, "delta": delta}),
        json!({"type": "content_block_stop", "index": 0}),
        json!({"type": "message_delta", "delta": {"stop_reason": stop}, "usage": usage}),
        json!({"type": "message_stop"}),
    ])
}
