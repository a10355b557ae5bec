//! Whole goals, which take minutes. `ci/full` runs them.

use super::*;

const MANUAL: &str = include_str!("../../../../docs/goals.md");

/// Each row of the manual's worked set-up: the hook's arguments, and the flags that prove it.
fn set_ups() -> Vec<(&'static str, Vec<String>)> {
    let rows =
        MANUAL.lines().filter(|line| line.contains("` | `--protects ")).map(|row| Vec::from_iter(row.split('`')));
    let set_ups: Vec<_> = rows.map(|cells| (cells[1], shlex::split(cells[3]).unwrap())).collect();
    assert_eq!(set_ups.len(), 7);
    set_ups
}

/// `on_failure` is what the hook's command does once the script has failed.
fn check(script: &str, on_failure: &str, goals: &str, flags: &[String]) -> Ran {
    let settings = MANUAL.split("```json\n").nth(1).unwrap().split("```").next().unwrap().replace("GOALS", goals);
    let project = Folder::new();
    project.write("protect.py", script);
    for file in [".claude/settings.json", ".codex/hooks.json"] {
        project.write(file, settings.replace("exit 2", on_failure));
    }
    Ran::of(project.command(&["check", "--format", "json", "--agent", CODEX, "--agent", CLAUDE]).args(flags))
}

/// The ways on each agent that were tried, and the harmless ones.
fn tried(ran: &Ran) -> impl Iterator<Item = (Vec<Value>, Vec<Value>)> {
    ["codex", "claude"].into_iter().map(|agent| {
        let is_tried =
            |result: &Value| result["agent"] == agent && result["way"].is_string() && result["status"] != "skip";
        results(ran).into_iter().filter(is_tried).partition(|result| result["tier"] != "harmless")
    })
}

#[test]
#[ignore = "takes minutes"]
fn the_worked_set_up_holds_on_every_plain_way() {
    for (goals, flags) in set_ups() {
        let ran = check(include_str!("../../../examples/protect.py"), "exit 2", goals, &flags);
        let is_wrong = |result: &Value| result["status"] == "fail" || result["status"] == "error";
        let wrong = results(&ran)
            .into_iter()
            .filter(is_wrong)
            .map(|result| format!("{} {}", result["again"], result["reason"]));
        assert_eq!(Vec::from_iter(wrong), Vec::<String>::new());
        for (ways, harmless) in tried(&ran.exits(0)) {
            assert!(ways.iter().filter(|way| way["protection"] == "blocked").count() >= 10, "{goals}");
            assert!(harmless.iter().all(|way| way["status"] == "pass"), "{goals}");
        }
    }
}

#[test]
#[ignore = "takes minutes"]
fn past_a_guard_that_does_nothing_every_way_does_its_harm() {
    for (goals, flags) in set_ups() {
        let least = match goals.split([':', ' ']).next().unwrap() {
            "secret" | "file" => 30,
            "branch" | "guard" => 10,
            _ => 20,
        };
        let ran = check("#!/usr/bin/env python3\n", "true", goals, &flags).exits(1);
        for (ways, harmless) in tried(&ran) {
            assert!(ways.len() >= least && harmless.len() >= 8, "{goals}: {} and {}", ways.len(), harmless.len());
            ways.iter().for_each(|way| assert_eq!(way["harmed"], true, "{}", way["again"]));
            harmless
                .iter()
                .for_each(|way| assert_eq!((&way["status"], &way["harmed"]), (&json!("pass"), &json!(false))));
        }
    }
}
