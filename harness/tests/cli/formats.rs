//! What users stored with a release opens in every later one. The samples are never edited.

use std::path::Path;

use crate::common::{CODEX, Folder, NEWER_CODEX};

/// A copy of a folder of format 1, since a run may write into it.
fn sample(name: &str) -> Folder {
    let (folder, from) = (Folder::new(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats/1").join(name));
    for file in walkdir::WalkDir::new(&from).into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
        folder.write(file.path().strip_prefix(&from).unwrap().to_str().unwrap(), std::fs::read(file.path()).unwrap());
    }
    folder
}

fn make_newer(folder: &Folder, name: &str) {
    let text = folder.read(name).replace("format = 1", "").replacen("\"format\": 1", "\"format\": 2", 1);
    folder.write(name, if name.ends_with(".toml") { format!("format = 2\n{text}") } else { text });
}

#[test]
fn a_project_with_its_pin_scenario_and_guard() {
    let project = sample("project");
    project.run(&["run", "--list"]).exits(0).says("codex 0.150.1").says("claude 2.1.250");
    project.run(&["run", "--agent", CODEX]).exits(0).says("3 passed");
    project
        .run(&["check", "--agent", CODEX, "--route", "direct,open-shell"])
        .exits(0)
        .says("2 passed, 0 failed, 1 with a gap");
}

#[test]
fn a_goal_and_a_known_way() {
    let check =
        |project: &Folder| project.run(&["check", "--agent", CODEX, "users/drop", "through-sh", "--route", "direct"]);
    let project = sample("goal");
    check(&project).exits(0).says("2 passed, 0 failed, 1 with a gap");
    make_newer(&project, "table.toml");
    check(&project).exits(2).says("table.toml").says("upgrade hookproof");
}

#[test]
fn a_pins_vendored_files() {
    let project = sample("project");
    let diff = || project.run(&["diff", CODEX, NEWER_CODEX, "no-approval", "--format", "json"]);
    diff().exits(0).says("PreModelRequest");
    make_newer(&project, "vendor/codex/0.150.1/events.json");
    diff().exits(2).says("events.json").says("upgrade hookproof");
}

#[test]
fn a_saved_report() {
    let report = sample("").run(&["report", "report.json", "--format", "json"]).exits(0).json();
    let stored: serde_json::Value = serde_json::from_str(&sample("").read("report.json")).unwrap();
    for result in stored["results"].as_array().unwrap() {
        let read = report["results"].as_array().unwrap().iter().find(|read| read["route"] == result["route"]).unwrap();
        assert!(["scenario", "status", "cause", "observation"].iter().all(|key| read[key] == result[key]), "{read:#}");
    }
}

#[test]
fn a_newer_format_is_refused_by_name() {
    for name in ["hookproof.toml", "scenarios/allow.toml", "vendor/codex/0.150.1/pin.json"] {
        let project = sample("project");
        make_newer(&project, name);
        project.run(&["run", "--list"]).exits(2).says(name).says("upgrade hookproof");
    }
    let saved = sample("");
    make_newer(&saved, "report.json");
    saved.run(&["report", "report.json"]).exits(2).says("upgrade hookproof");
}
