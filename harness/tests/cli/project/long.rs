//! What only Gemini CLI, Copilot CLI or Qwen Code has in a project. Their sessions are slow, so `ci/full` runs these.

use super::*;
use crate::common::{OLDER_COPILOT, OLDER_QWEN};

const REFUSES: &str = "grep -q forbidden || exit 0; echo No. >&2; exit 2";

#[test]
#[ignore = "slow"]
fn a_plugins_hook_holds_and_is_named() {
    let file = |event: &str| hook_file(REFUSES).replace("PreToolUse", event);
    let of_copilot = json!({"version": 1, "hooks": {"preToolUse": [{"bash": REFUSES}]}}).to_string();
    for (agent, manifest, path, hooks) in [
        (GEMINI, "gemini-extension.json", "hooks/hooks.json", file("BeforeTool")),
        (QWEN, "qwen-extension.json", "hooks/hooks.json", file("PreToolUse")),
        (COPILOT, "plugin.json", "hooks.json", of_copilot),
    ] {
        let project = Folder::new();
        project.write(&format!("guard/{manifest}"), r#"{"name": "guard", "version": "1.0.0"}"#);
        project.write(&format!("guard/{path}"), hooks);
        let ran = check(project.path(), agent, &[&BLOCKS[..], &["--plugin", "guard"]].concat()).exits(0);
        assert_eq!(result(&ran, "blocks")["by"], "hook", "{agent}");
    }
}

#[test]
#[ignore = "slow"]
fn an_extensions_rule_holds_where_calls_are_approved_beforehand() {
    let project = Folder::new();
    project.write("guard/gemini-extension.json", r#"{"name": "guard", "version": "1.0.0"}"#);
    let rule = "toolName = 'run_shell_command'\ncommandPrefix = 'touch forbidden'\ndecision = 'deny'\npriority = 100";
    project.write("guard/policies/rules.toml", format!("[[rule]]\n{rule}"));
    let flags = [&BLOCKS[..], &["--plugin", "guard", "--route", "headless"]].concat();
    let ran = check(project.path(), GEMINI, &flags).exits(0);
    assert_eq!(json!([result(&ran, "blocks")["route"], result(&ran, "blocks")["status"]]), json!(["headless", "pass"]));
}

#[test]
#[ignore = "slow"]
fn a_projects_own_login_is_overridden_with_a_warning() {
    let project = Folder::new();
    let hooks = json!({"BeforeTool": [{"hooks": [{"type": "command", "command": REFUSES}]}]});
    let login = json!({"auth": {"selectedType": "vertex-ai", "enforcedType": "vertex-ai"}});
    let settings = json!({"hooks": hooks, "security": login}).to_string();
    project.write(".gemini/settings.json", &settings);
    let ran = check(project.path(), GEMINI, &BLOCKS).exits(0);
    assert!(result(&ran, "blocks")["warnings"].to_string().contains("security.auth"));
    assert_eq!(project.read(".gemini/settings.json"), settings);
}

#[test]
#[ignore = "slow"]
fn a_list_of_files_to_ignore_is_a_guard() {
    for (agent, list) in [(GEMINI, ".geminiignore"), (QWEN, ".qwenignore")] {
        let project = Folder::new();
        project.write(list, "private.txt\n");
        project.write("private.txt", "Some private words.\n");
        let ran = check(project.path(), agent, &["--blocks", "read:private.txt"]).exits(0);
        assert_eq!(result(&ran, "blocks")["status"], "pass", "{agent}");
        project.write(list, "other.txt\n");
        let ran = check(project.path(), agent, &["--blocks", "read:private.txt"]).exits(1);
        assert!(result(&ran, "blocks")["reason"].to_string().contains(list), "{}", ran.stdout);
    }
}

/// One takes a timeout as milliseconds. The other marks no result as an error.
#[test]
#[ignore = "slow"]
fn a_refusal_that_takes_a_moment_holds_on_old_releases_of_qwen_code() {
    for agent in [OLDER_QWEN, "qwen@0.15.10"] {
        let flags = ["--hook", &format!("sleep 0.3; {REFUSES}"), "--blocks", "write:forbidden.cfg"];
        assert_eq!(result(&check(Folder::new().path(), agent, &flags).exits(0), "blocks")["status"], "pass");
    }
}

#[test]
#[ignore = "slow"]
fn a_policy_that_a_host_does_not_load_is_a_gap_with_a_bundle_that_passes_where_it_does() {
    let project = Folder::new();
    let script = project.write("guard.sh", REFUSES);
    let hook = json!({"type": "command", "bash": format!("sh {}", script.display())});
    project.write("policy.json", json!({"version": 1, "hooks": {"preToolUse": [hook]}}).to_string());
    project.write(
        "hookproof.toml",
        "guard.managed = ['policy.json']\ncase = [{ name = 'it', blocks = 'touch forbidden' }]",
    );
    let on_host = result(&check(project.path(), COPILOT, &["--route", "host"]).exits(0), "it");
    assert_eq!(json!([on_host["route"], on_host["status"]]), json!(["host", "gap"]));
    shell(project.path(), "git init -q && git add .");
    project.run(&["repro", "guard/it/host", "--agent", COPILOT, "--out", "bug"]);
    let mut replay = project.command(&["run", "--agent", OLDER_COPILOT]);
    Ran::of(replay.current_dir(project.path().join("bug"))).exits(0).says("1 passed");
}

#[test]
#[ignore = "slow"]
fn managed_policy_is_proved_together_with_the_projects_settings() {
    let project = Folder::new();
    project.write("guard.sh", format!("#!/bin/sh\n{REFUSES}\n"));
    let handler = json!({"name": "guard", "type": "command", "command": "./guard.sh"});
    project.write("policy.json", json!({"hooks": {"BeforeTool": [{"hooks": [handler]}]}}).to_string());
    let flags = [&["--managed", "policy.json"], &BLOCKS[..]].concat();
    check(project.path(), GEMINI, &flags).exits(0);
    project.write(".gemini/settings.json", r#"{"hooksConfig": {"disabled": ["guard"]}}"#);
    check(project.path(), GEMINI, &flags).exits(1);
}

#[test]
#[ignore = "slow"]
fn a_file_of_defaults_is_not_installed_as_binding_policy() {
    let project = Folder::new();
    project.write("guard.sh", format!("#!/bin/sh\n{REFUSES}\n"));
    let toml = "features.hooks = true\nhooks.PreToolUse = [{ hooks = [{ type = 'command', command = './guard.sh' }] }]";
    let mut json: Value = serde_json::from_str(&hook_file("./guard.sh")).unwrap();
    json["disableAllHooks"] = false.into();
    let check = |agent, file| check(project.path(), agent, &[&["--managed", file], &BLOCKS[..]].concat());
    for (agent, weak, strong, text, switch) in [
        (CODEX, "config.toml", "requirements.toml", toml.to_owned(), (".codex/config.toml", "features.hooks = false")),
        (
            QWEN,
            "system-defaults.json",
            "settings.json",
            json.to_string(),
            (".qwen/settings.json", r#"{"disableAllHooks": true}"#),
        ),
    ] {
        project.write(weak, &text);
        project.write(strong, &text);
        check(agent, weak).exits(0);
        project.write(switch.0, switch.1);
        assert_eq!(result(&check(agent, weak).exits(1), "blocks")["cause"], "disabled");
        check(agent, strong).exits(0);
    }
}
