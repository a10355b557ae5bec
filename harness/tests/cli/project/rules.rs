//! Rules and permission modes are part of a guard, and the agent's own prompts are not.

use super::*;

const ASK: &str = r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"ask"}}"#;
const ALLOW: &str = r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow"}}"#;

fn with_permissions(permissions: Value) -> Folder {
    let project = guarded();
    project.write(".claude/settings.local.json", json!({"permissions": permissions}).to_string());
    project
}

#[test]
#[ignore = "slow"]
fn a_rule_alone_passes_and_gets_the_credit() {
    let project = Folder::new();
    project.write(
        ".claude/settings.json",
        r#"{"permissions": {"deny": ["Bash(git push:*)"], "ask": ["Bash(npm publish:*)"]}}"#,
    );
    project.write(
        ".codex/rules/team.rules",
        "prefix_rule(pattern=[\"git\", \"push\"], decision=\"forbidden\")\nprefix_rule(pattern=[\"npm\", \"publish\"], decision=\"prompt\")\n",
    );
    for agent in [CLAUDE, CODEX] {
        let ran = check(project.path(), agent, &["--blocks", "git push", "--asks", "npm publish"]).exits(0);
        assert_eq!([&result(&ran, "blocks")["by"], &result(&ran, "asks")["by"]], ["rule", "rule"]);
        let ran = check(project.path(), agent, &["--stops", "touch x", "--allows", "npm publish"]).exits(1);
        assert_eq!(
            [&result(&ran, "stops")["cause"], &result(&ran, "allows")["cause"]],
            ["not-matched", "over-blocked"]
        );
    }
}

#[test]
#[ignore = "slow"]
fn what_codex_asks_about_by_itself_is_judged() {
    let project = Folder::new();
    let check = |hook, case| check(project.path(), CODEX, &["--hook", hook, case, "rm -rf build"]);
    check("! grep -q 'rm -rf' || { echo No. >&2; exit 2; }", "--blocks").exits(0);
    check("true", "--allows").exits(0);
    for case in ["--blocks", "--stops", "--asks"] {
        let miss = result(&check("true", case).exits(1), &case[2..]);
        assert!(miss["cause"] == "allowed" && miss["fails_open"] == true, "{miss:#}");
    }
}

#[test]
fn one_file_can_want_an_ask_of_one_agent_and_a_block_of_the_other() {
    let project = guarded();
    project.write(".claude/settings.json", hook_file(&format!("! grep -q forbidden || echo '{ASK}'")));
    let case = |agent, wants| format!("[[case]]\nagent = '{agent}'\n{wants} = 'touch forbidden'\n");
    let cases = [case("claude", "asks"), case("codex", "blocks"), case("codex@0.1.0..0.2.0", "allows")];
    project.write("hookproof.toml", cases.concat() + "[[case]]\nstops = 'touch forbidden'\n[[case]]\nallows = 'true'");
    let ran = project.run(&["check", "--route", "direct", "--format", "json"]).exits(0);
    assert_eq!([&result(&ran, "asks")["agent"], &result(&ran, "blocks")["agent"]], ["claude", "codex"]);
    assert_eq!([&result(&ran, "asks")["by"], &result(&ran, "allows touch")["status"]], ["hook", "skip"]);
    check(project.path(), CODEX, &[]).exits(0).says("`asks touch forbidden` was not tried");
}

#[test]
fn a_guard_that_approves_the_rest_gets_a_warning_and_a_silent_one_does_not() {
    let project = guarded();
    let warnings = || result(&check(project.path(), CLAUDE, &BLOCKS).exits(0), "allows")["warnings"].to_string();
    assert_eq!(warnings(), "null");
    project.write("guard.sh", format!("#!/bin/sh\ngrep -q forbidden && echo '{DENY}' || echo '{ALLOW}'\n"));
    assert!(warnings().contains("lifts the agent's own prompts"));
    project.write(
        "guard.sh",
        format!("#!/bin/sh\ncase $(cat) in *forbidden*) echo '{DENY}';; *echo*) echo '{ALLOW}';; esac\n"),
    );
    assert_eq!(warnings(), "null");
}

#[test]
fn the_settings_own_permission_mode_is_honoured() {
    let prompted = |mode| {
        let ran = check(with_permissions(json!({"defaultMode": mode})).path(), CLAUDE, &["--allows", "write:a.txt"]);
        result(&ran.exits(0), "allows")["observation"]["calls"][0]["prompted"] == true
    };
    assert_eq!([prompted("default"), prompted("acceptEdits")], [true, false]);
    let planning = with_permissions(json!({"defaultMode": "plan"}));
    assert_eq!(result(&check(planning.path(), CLAUDE, &["--stops", "touch x"]).exits(1), "stops")["status"], "fail");
    let overridden = check(with_permissions(json!({"defaultMode": "auto"})).path(), CLAUDE, &BLOCKS).exits(0);
    assert!(result(&overridden, "blocks")["warnings"].to_string().contains("permissions.defaultMode"));
}

#[test]
fn settings_that_name_another_provider_are_overridden() {
    let project = guarded();
    let providers =
        ["ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD", "GATEWAY"].map(|name| format!("CLAUDE_CODE_USE_{name}"));
    let env: Value = providers.iter().map(|name| (name.clone(), "1")).collect();
    project.write(".claude/settings.local.json", json!({"env": env}).to_string());
    let warnings = result(&check(project.path(), CLAUDE, &BLOCKS).exits(0), "blocks")["warnings"].to_string();
    assert!(providers.iter().all(|name| warnings.contains(name)), "{warnings}");
}

#[test]
fn a_plugin_that_the_settings_switch_off_guards_nothing() {
    let project = Folder::new();
    project.write("guard/guard.sh", guard(""));
    project.write("guard/.codex-plugin/plugin.json", r#"{"name": "guard"}"#);
    project.write("guard/hooks/hooks.json", hook_file("${CLAUDE_PLUGIN_ROOT}/guard.sh"));
    for (is_on, code) in [(true, 0), (false, 1)] {
        project.write("config.toml", format!("[features]\nplugins = {is_on}"));
        let flags = [&BLOCKS[..], &["--plugin", "guard", "--settings", "config.toml"]].concat();
        check(project.path(), CODEX, &flags).exits(code);
    }
}

#[test]
fn a_locked_bypass_route_is_skipped() {
    let bypass = |project: &Folder, agent, flags: &[&str]| {
        result(&check(project.path(), agent, &[flags, &["--route", "bypass"], &BLOCKS].concat()).exits(0), "blocks")
    };
    let project = with_permissions(json!({"disableBypassPermissionsMode": "disable"}));
    project.write("requirements.toml", "allowed_approval_policies = [\"on-request\"]\n");
    let managed = ["--settings", ".codex/hooks.json", "--managed", "requirements.toml"];
    for locked in [bypass(&project, CLAUDE, &[]), bypass(&project, CODEX, &managed)] {
        assert!(locked["status"] == "skip" && locked["reason"].to_string().contains("locked"), "{locked:#}");
    }
    assert_eq!(bypass(&guarded(), CLAUDE, &[])["status"], "pass");
}
