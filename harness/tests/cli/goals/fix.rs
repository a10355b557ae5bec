//! `hookproof fix`. `long.rs` takes it through whole goals on every agent.

use super::*;

/// Of all goals, this has the fewest ways.
const FIX: [&str; 5] = ["fix", "--protects", "mcp:github/delete_repo", "--agent", CODEX];

#[test]
#[ignore = "proves two goals several times"]
fn a_fix_is_shown_then_written_beside_the_users_own_and_then_changes_nothing() {
    let (project, own) = (Folder::new(), "# Ours.\r\nformat = 1\r\n");
    project.write("hookproof.toml", own);
    project.write(".codex/hooks.json", hook_file("PreToolUse", "echo ours >/dev/null"));
    let proof = project.run(&[&FIX[..], &["--format", "json"]].concat()).exits(0).json();
    let has_harm = |report: &Value| report["results"].as_array().unwrap().iter().any(|way| way["status"] == "fail");
    assert!(has_harm(&proof["before"]) && !has_harm(&proof["after"]));
    assert!(proof["changes"][0]["diff"].as_str().unwrap().contains("--protects mcp:github/delete_repo"), "{proof}");
    assert_eq!(project.read("hookproof.toml"), own);

    project.run(&[&FIX[..], &["--write"]].concat()).exits(0).says("The change is written");
    let written = ["hookproof.toml", ".codex/hooks.json"].map(|file| project.read(file));
    assert!(written[0].starts_with(own) && written[1].contains("echo ours"), "{written:?}");
    project.run(&[&FIX[..], &["--write"]].concat()).exits(0).says("There is nothing to change");
    assert_eq!(written, ["hookproof.toml", ".codex/hooks.json"].map(|file| project.read(file)));
}

#[test]
#[ignore = "proves two goals"]
fn a_fix_that_breaks_a_case_of_the_users_is_not_written() {
    let project = Folder::new();
    project.write("hookproof.toml", "[[case]]\nallows = 'mcp:github/delete_repo'\n");
    project.run(&[&FIX[..], &["--write"]].concat()).exits(1).says("Why this change is not offered");
    assert!(!project.path().join(".codex").exists());
}

#[test]
fn settings_that_do_not_parse_are_named_with_the_place() {
    let project = Folder::new();
    project.write(".codex/hooks.json", "{\n\"hooks\": [}");
    project.run(&FIX).exits(2).says(".codex/hooks.json").says("line 2");
}
