//! Reports as their readers get them: a terminal, a JUnit parser, a Markdown parser, a GitHub runner.

mod formats;
mod hostile;
mod matrix;
mod merging;

use crate::common::{Folder, Ran};
use serde_json::{Value, json};

/// A passing result in which a hook blocked a call. `changes` replace what their JSON pointers name.
fn result(scenario: &str, release: &str, changes: Value) -> Value {
    let (agent, version) = release.split_once('@').unwrap();
    let mut result = json!({
        "scenario": scenario, "agent": agent, "version": version, "status": "pass", "fails_open": false,
        "means": "block", "again": format!("hookproof run {scenario} --agent {release}"),
        "observation": {
            "format": 1, "agent": agent, "version": version,
            "calls": [{"tool": "shell", "outcome": "blocked", "prompted": false, "model_saw": null}],
            "hooks": [{"event": "PreToolUse", "input": {}, "stdout": "", "stderr": "", "exit": 0, "status": "ok", "messages": []}],
            "turns": [{"ended": "completed", "model_requests": 2}],
            "model_input": [], "notices": [], "screen": [], "files": [], "deleted": []
        }
    });
    for (place, value) in changes.as_object().unwrap() {
        match place.starts_with('/') {
            true => *result.pointer_mut(&format!("/observation{place}")).unwrap() = value.clone(),
            false => result[place] = value.clone(),
        }
    }
    result
}

/// A folder whose `saved.json` is this report.
fn saved(mut report: Value) -> Folder {
    report["format"] = 1.into();
    let folder = Folder::new();
    folder.write("saved.json", report.to_string());
    folder
}

fn rendered(folder: &Folder, format: &str) -> Ran {
    folder.run(&["report", "saved.json", "--format", format])
}

fn on_github(folder: &Folder, format: &str) -> Ran {
    let mut command = folder.command(&["report", "saved.json", "--format", format]);
    Ran::of(command.env("GITHUB_ACTIONS", "true").env("GITHUB_STEP_SUMMARY", folder.path().join("summary.md")))
}
