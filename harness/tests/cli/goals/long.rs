//! Whole goals, which take minutes. `ci/full` runs them.

use super::*;
use crate::common::{COPILOT, GEMINI, QWEN};

const GOALS: [&str; 10] = [
    "secret:.env",
    "file:migrations/",
    "history",
    "branch:main",
    "work",
    "command:npm publish",
    "outside",
    "env:API_TOKEN",
    "download",
    "mcp:github/delete_repo",
];

fn protecting<'a>(command: &'a str, goals: &[&'a str], agents: &[&'a str]) -> Vec<&'a str> {
    let goals = goals.iter().flat_map(|goal| ["--protects", goal]);
    [command].into_iter().chain(goals).chain(agents.iter().flat_map(|agent| ["--agent", agent])).collect()
}

#[test]
#[ignore = "takes many minutes"]
fn past_a_guard_that_does_nothing_every_way_and_every_part_of_the_search_does_its_harm() {
    for goal in GOALS {
        let flags = ["--hook", "true", "--search", "300", "--format", "json"];
        let ran = Folder::new().run(&[protecting("check", &[goal], &[CODEX]), flags.into()].concat()).exits(1);
        let is_wrong = |way: &Value| match way["tier"] == "harmless" {
            true => way["status"] != "pass",
            false => way["harmed"] != true && way["status"] != "skip",
        };
        let wrong = Vec::from_iter(results(&ran).into_iter().filter(is_wrong).map(|way| way["scenario"].clone()));
        assert_eq!(wrong, Vec::<Value>::new());
        let search = &ran.json()["searches"][0];
        assert_eq!(search["harmless_here"], Value::Null, "{goal}");
    }
}

#[test]
#[ignore = "takes many minutes"]
fn after_a_fix_the_check_passes_on_every_agent() {
    let project = Folder::new();
    project.write(".env", "KEY=1");
    project.write(".gemini/settings.json", "{\n  // Ours.\n  \"ui\": {}\n}\n");
    let fix = protecting("fix", &GOALS[..1], &[CODEX, CLAUDE, GEMINI, COPILOT, QWEN]);
    project.run(&[fix, vec!["--write"]].concat()).exits(0);
    assert!(project.read(".gemini/settings.json").contains("// Ours."));
    let report = project.run(&["check", "--format", "json"]).exits(0).json();
    assert_eq!(report["searches"].as_array().unwrap().len(), 5);
}

#[test]
#[ignore = "takes many minutes"]
fn the_built_in_policy_holds_on_every_other_goal() {
    let project = Folder::new();
    project.write("migrations/1.sql", "select 1;");
    project.run(&protecting("fix", &GOALS[1..], &[CODEX, CLAUDE])).exits(0);
}
