//! Saves the sessions behind a result, without the agent's own prompts and tool descriptions.

use std::path::Path;

use serde_json::{Map, Value};

use crate::fault::Folders;

/// A longer text is cut. Nothing is decided by the rest of it.
const LONGEST_TEXT: usize = 600;

pub fn save(kept: &Path, folders: &Folders, to: &Path) {
    let text = folders.unfill(&std::fs::read_to_string(kept.join("recordings.json")).unwrap());
    // An interpreter in the home names itself in its complaints.
    let text = text.replace(&format!("{}/", std::env::var("HOME").unwrap()), "/home/user/");
    let mut sessions: Map<String, Value> = serde_json::from_str(&text).unwrap();
    sessions.values_mut().for_each(scrub);
    let lines: Vec<String> =
        sessions.iter().map(|(role, session)| format!("{}: {session}", Value::from(role.as_str()))).collect();
    std::fs::create_dir_all(to.parent().unwrap()).unwrap();
    std::fs::write(to, format!("{{\n{}\n}}\n", lines.join(",\n"))).unwrap();
}

fn scrub(session: &mut Value) {
    let prompts = session["turns"].as_array().unwrap().iter().filter_map(|turn| turn["Prompt"].as_str());
    let ours: Vec<String> = prompts.chain(["hookproof-marker-"]).map(str::to_owned).collect();
    let (mut events, mut new_positions) = (Vec::new(), Vec::new());
    for mut event in session["events"].as_array().unwrap().clone() {
        new_positions.push(events.len());
        if let Some(heard) = event.pointer_mut("/Heard/1") {
            let lines = heard.as_str().unwrap().lines().filter(|line| ours.iter().any(|text| line.contains(text)));
            *heard = lines.collect::<Vec<_>>().join("\n").into();
        }
        if let Some(result) = event.pointer_mut("/ToolResult/text") {
            *result = result.as_str().unwrap().split("<system-reminder>").next().into();
        }
        if let Some(started) = event.pointer_mut("/HookAnswered/started") {
            *started = new_positions[started.as_u64().unwrap() as usize].into();
        }
        if event["Heard"][1] != "" && ["ToolsOffered", "SideRequest"].iter().all(|kind| event.get(kind).is_none()) {
            shorten(&mut event);
            events.push(event);
        }
    }
    session["events"] = events.into();
}

fn shorten(value: &mut Value) {
    match value {
        Value::String(text) => *text = text.chars().take(LONGEST_TEXT).collect(),
        Value::Array(items) => items.iter_mut().for_each(shorten),
        Value::Object(fields) => fields.values_mut().for_each(shorten),
        _ => {}
    }
}
