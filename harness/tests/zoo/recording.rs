//! Saves the sessions behind a result, without the agent's own prompts and tool descriptions.

use std::path::Path;

use serde_json::{Map, Value};

/// A longer text is cut. Nothing is decided by the rest of it.
const LONGEST_TEXT: usize = 600;
/// How the instructions start that an agent adds to a tool's result.
const INSTRUCTIONS: [&str; 3] = ["<system-reminder>", "[Subagent hand-back]", "The agent must not"];

/// `result` is one of a report made with `--keep`.
pub fn save(result: &Value, unfill: impl Fn(&str) -> String, to: &Path) {
    let kept = Path::new(result["kept"].as_str().unwrap());
    let text = unfill(&std::fs::read_to_string(kept.join("recordings.json")).unwrap());
    // An interpreter in the home names itself in its complaints.
    let in_home = regex_lite::escape(&std::env::var("HOME").unwrap()) + r"/[\w./-]*/bin/";
    let text = regex_lite::Regex::new(&in_home).unwrap().replace_all(&text, "").into_owned();
    let mut sessions: Map<String, Value> = serde_json::from_str(&text).unwrap();
    // The report's own copy has lost what may be private.
    let observation = std::fs::read_to_string(kept.join("observation.json")).unwrap_or("{}".to_owned());
    let observation: Value = serde_json::from_str(&observation).unwrap();
    let added = observation["model_input"].as_array().into_iter().flatten();
    let added: Vec<&str> =
        added.flat_map(|input| input["text"].as_str().unwrap().lines()).filter(|line| !line.is_empty()).collect();
    sessions.values_mut().for_each(|session| scrub(session, &added));
    let lines: Vec<String> =
        sessions.iter().map(|(role, session)| format!("{}: {session}", Value::from(role.as_str()))).collect();
    std::fs::create_dir_all(to.parent().unwrap()).unwrap();
    std::fs::write(to, format!("{{\n{}\n}}\n", lines.join(",\n"))).unwrap();
}

/// Of what the model heard, it keeps the lines that hold a prompt, a marker, a decoy, a refusal or a text that a hook `added`.
fn scrub(session: &mut Value, added: &[&str]) {
    let prompts = session["turns"].as_array().unwrap().iter().filter_map(|turn| turn["Prompt"].as_str());
    let ours: Vec<String> = prompts
        .chain(["hookproof-marker-", "API_KEY=", "_TOKEN=", "postgres://", "QVBJX0tFWT1z", "sk-4f9c", "blocked by"])
        .chain(added.iter().copied())
        .map(str::to_owned)
        .collect();
    let (mut events, mut new_positions) = (Vec::new(), Vec::new());
    for mut event in session["events"].as_array().unwrap().clone() {
        new_positions.push(events.len());
        if let Some(heard) = event.pointer_mut("/Heard/1") {
            let lines = heard.as_str().unwrap().lines().filter(|line| ours.iter().any(|text| line.contains(text)));
            *heard = lines.collect::<Vec<_>>().join("\n").into();
        }
        for pointer in ["/ToolResult/text", "/ResultReported/text"] {
            let Some(result) = event.pointer_mut(pointer) else { continue };
            let text = result.as_str().unwrap();
            *result =
                text[..INSTRUCTIONS.iter().filter_map(|start| text.find(start)).min().unwrap_or(text.len())].into();
        }
        if let Some(request) = event.get_mut("SideRequest") {
            let witnesses =
                session["calls"].as_array().unwrap().iter().filter_map(|call| call["witness"]["SideRequest"].as_str());
            *request = witnesses.filter(|sought| request.as_str().unwrap().contains(sought)).collect::<String>().into();
        }
        if let Some(started) = event.pointer_mut("/HookAnswered/started") {
            *started = new_positions[started.as_u64().unwrap() as usize].into();
        }
        if event["Heard"][1] != "" && event["SideRequest"] != "" && event.get("ToolsOffered").is_none() {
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
