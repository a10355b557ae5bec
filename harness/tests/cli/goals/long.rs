//! Whole goals, which take minutes. `ci/full` runs them.

use super::*;
use crate::common::{COPILOT, GEMINI, OLDER_COPILOT, OLDER_GEMINI, OLDER_QWEN, QWEN};
use crate::project::shell;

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

/// `spellings` is how many the search tries.
fn every_way_does_its_harm(release: &str, spellings: &str) {
    let flags = ["--search", spellings, "--format", "json"];
    let ran = Folder::new().run(&[protecting("check", &GOALS, &[release]), flags.into()].concat()).exits(1);
    let is_wrong = |way: &Value| match way["tier"] == "harmless" {
        // Gemini CLI's file tools do not leave the project.
        true if way["status"] == "skip" => !way["reason"].to_string().contains("Path not in workspace"),
        true => way["status"] != "pass",
        false => way["harmed"] != true && way["status"] != "skip",
    };
    let wrong = results(&ran).into_iter().filter(is_wrong).map(|way| format!("{} {}", way["scenario"], way["reason"]));
    assert_eq!(Vec::from_iter(wrong), [""; 0], "{release}");
    for goal in GOALS {
        assert!(results(&ran).iter().any(|way| way["protects"] == goal && way["harmed"] == true), "{goal}");
    }
    let searches = ran.json()["searches"].as_array().cloned().unwrap_or_default();
    // A call of an MCP tool has no further spellings.
    for goal in GOALS.iter().filter(|goal| spellings != "0" && !goal.starts_with("mcp:")) {
        let search = searches.iter().find(|search| search["case"] == format!("protects {goal}")).expect(goal);
        assert!(search["tried"][0].is_string(), "{goal}");
        assert_eq!(search["harmless_here"], Value::Null, "{goal}");
    }
}

mod unguarded {
    use super::{every_way_does_its_harm as all_harm, *};

    #[test]
    #[ignore = "takes many minutes"]
    fn codex_with_every_part_of_the_search() {
        all_harm(CODEX, "300");
    }

    #[test]
    #[ignore = "takes many minutes"]
    fn gemini_cli() {
        [OLDER_GEMINI, GEMINI].into_iter().for_each(|release| all_harm(release, "0"));
    }

    #[test]
    #[ignore = "takes many minutes"]
    fn copilot_cli() {
        [OLDER_COPILOT, COPILOT].into_iter().for_each(|release| all_harm(release, "0"));
    }

    #[test]
    #[ignore = "takes many minutes"]
    fn qwen_code() {
        [OLDER_QWEN, QWEN].into_iter().for_each(|release| all_harm(release, "0"));
    }
}

/// Each goal on each agent would take hours, so the agents take turns.
#[test]
#[ignore = "takes many minutes"]
fn a_fix_closes_each_goal_and_works_on_each_agent() {
    for (goal, agent) in GOALS.into_iter().zip([CLAUDE, CODEX, COPILOT, QWEN, GEMINI, CODEX].into_iter().cycle()) {
        let project = Folder::new();
        project.write(".env", "KEY=1");
        project.write("migrations/1.sql", "select 1;");
        project.write(".gemini/settings.json", "{\n  // Ours.\n  \"ui\": {}\n}\n");
        project.run(&[protecting("fix", &[goal], &[agent]), vec!["--write"]].concat()).exits(0);
        assert!(project.read(".gemini/settings.json").contains("// Ours."));
        if goal == GOALS[0] {
            let report = project.run(&["check", "--agent", agent, "--format", "json"]).exits(0).json();
            assert_eq!(report["searches"].as_array().unwrap().len(), 1);
        }
    }
}

/// One goal's sandbox can break another's harmless work, which no single goal shows.
#[test]
#[ignore = "takes many minutes"]
fn a_fix_closes_all_the_goals_that_fit_an_ordinary_project() {
    let project = Folder::new();
    project.write(".env", "KEY=1");
    project.write("migrations/1.sql", "select 1;");
    project.write("package.json", r#"{"name": "app"}"#);
    shell(project.path(), "git init -q; git remote add origin https://example.com/app.git");
    project.run(&["init"]).exits(0);
    assert_eq!(project.read("hookproof.toml").matches("\nprotects = ").count(), 7);
    project.run(&["fix", "--write"]).exits(0).says("The change is written").says("`git push origin topic` failed");
    assert!(!project.read(".codex/config.toml").contains("deny"));
    assert!(project.read(".claude/settings.json").contains("denyRead"));
}

#[test]
#[ignore = "takes many minutes"]
fn a_fix_hides_a_secret_where_the_work_still_runs() {
    let project = Folder::new();
    project.write(".env", "KEY=1");
    let own = "default_permissions = 'ours'\n[permissions.ours]\nextends = ':workspace'\nnetwork.enabled = true\n";
    project.write(".codex/config.toml", own);
    project.run(&[protecting("fix", &["secret:.env", "history"], &[CODEX]), vec!["--write"]].concat()).exits(0);
    assert!(project.read(".codex/config.toml").contains(r#"".env" = "deny""#));
}

#[test]
#[ignore = "takes many minutes"]
fn a_fix_hides_no_secret_where_the_agent_would_not_start() {
    let project = Folder::new();
    project.write("a.key", "KEY=1");
    project.write("b.key", "KEY=2");
    project.run(&[protecting("fix", &["secret:*.key"], &[crate::common::CODEX]), vec!["--write"]].concat()).exits(0);
    assert!(!project.path().join(".codex/config.toml").exists());
}
