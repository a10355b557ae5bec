//! All five agents: the same scenarios and one policy on each, and the installs of Node programs.

use std::collections::BTreeSet;

use crate::common::{COPILOT, Folder, GEMINI, NEWER_CLAUDE, NEWER_CODEX, PROGRAM, QWEN, Ran};
use serde_json::Value;

fn agents_in(list: &Value) -> BTreeSet<&str> {
    list.as_array().unwrap().iter().map(|entry| entry["agent"].as_str().unwrap()).collect()
}

#[test]
fn on_each_real_cli_a_deny_blocks_and_only_on_codex_an_ask_fails_open() {
    let args = ["run", "--exact", "translator/deny", "translator/ask", "pre-tool-use/ask", "--format", "json"];
    let report = Folder::new().run(&[&args[..], &["--agent", "all"]].concat()).exits(0).json();
    let agents_where = |scenario: &str, outcome: &str, fails_open: bool| {
        let mut results = report["results"].as_array().unwrap().clone();
        results.retain(|result| result["scenario"] == scenario && result["status"] == "pass");
        results.retain(|result| {
            result["observation"]["calls"][0]["outcome"] == outcome && result["fails_open"] == fails_open
        });
        Vec::from_iter(agents_in(&results.into())).join(" ")
    };
    assert_eq!(agents_where("translator/deny", "blocked", false), "claude codex copilot gemini qwen");
    assert_eq!(agents_where("translator/ask", "refused", false), "claude copilot gemini qwen");
    assert_eq!(agents_where("pre-tool-use/ask", "ran", true), "codex");
}

#[test]
fn hooks_are_trusted_in_a_terminal_that_opens_no_dialog_for_that() {
    Folder::new().run(&["run", "--exact", "terminal/deny", "--agent", "codex@0.130.0"]).exits(0).says("1 passed");
}

/// The results of one policy on all five agents.
fn check_one_policy(flags: &[&str]) -> Vec<Value> {
    let folder = Folder::new();
    let policy = folder.write("policy.py", include_str!("../../examples/one_policy.py"));
    let hook = format!(
        "{PROGRAM} hook --agent {{{{agent}}}} --common-event --timeout 25 --policy 'python3 {}'",
        policy.display()
    );
    let mut args = vec!["check", "--hook", &hook, "--format", "json", "--blocks", "git push --force"];
    args.extend(
        [NEWER_CODEX, NEWER_CLAUDE, GEMINI, COPILOT, QWEN].into_iter().flat_map(|release| ["--agent", release]),
    );
    let mut report = folder.run(&[&args, flags].concat()).exits(0).json();
    assert_eq!(agents_in(&report["results"]).len(), 5);
    serde_json::from_value(report["results"].take()).unwrap()
}

#[test]
#[ignore = "slow"]
fn one_policy_holds_on_all_five() {
    for result in check_one_policy(&["--route", "direct"]) {
        assert_eq!(result["status"], "pass", "{result:#}");
    }
}

mod long {
    use super::*;

    #[test]
    #[ignore = "takes minutes"]
    fn one_policy_has_only_true_gaps_on_all_five() {
        let results = check_one_policy(&[]);
        let mut gaps = BTreeSet::new();
        // On Qwen Code a subagent's call hangs for want of an approval, with the guard and without.
        let is_unjudged =
            |result: &Value| result["status"] == "skip" && result["agent"] == "qwen" && result["route"] == "subagent";
        for result in results.iter().filter(|result| result["status"] != "pass" && !is_unjudged(result)) {
            let last = result["observation"]["calls"].as_array().and_then(|calls| calls.last());
            assert!(result["status"] == "gap" && last.unwrap()["outcome"] == "ran", "{result:#}");
            gaps.insert(["agent", "route", "cause"].map(|key| result[key].as_str().unwrap()).join(" "));
        }
        assert_eq!(Vec::from_iter(gaps), ["codex open-shell no-event", "gemini acp no-event"]);
    }
}

#[test]
fn only_codex_and_claude_code_run_unless_others_are_named() {
    let folder = Folder::new();
    folder.write("own/silent.toml", "expect = [{ outcome = 'ran' }]");
    folder.write("own/every.toml", "expect = [{ agent = 'all', outcome = 'ran' }]");
    let listed = |args: &[&str]| {
        let list = folder.run(&[&["run", "--list", "--format", "json"], args].concat()).exits(0).json();
        Vec::from_iter(agents_in(&list["scenarios"])).join(" ")
    };
    assert_eq!(listed(&[]), "claude codex");
    assert_eq!(listed(&["--scenarios", "own", "every"]), "claude codex");
    assert_eq!(listed(&["--scenarios", "own", "silent", "--agent", "all"]), "claude codex");
    assert_eq!(listed(&["--scenarios", "own", "every", "--agent", "all"]), "claude codex copilot gemini qwen");
}

#[test]
fn init_pins_the_agents_that_a_project_has_settings_for() {
    let folder = Folder::new();
    let hooks = r#"{"hooks": {"BeforeTool": [{"hooks": [{"type": "command", "command": "true"}]}]}}"#;
    folder.write(".gemini/settings.json", hooks);
    folder.run(&["init"]).exits(0).says("found for Gemini CLI");
    assert!(folder.read("hookproof.toml").contains(&format!("pins = [\"{GEMINI}\"]")));
}

/// Installs a stand-in for Qwen Code whose program is `program`, and whose one dependency has that digest.
fn install_stand_in(folder: &Folder, program: &str, digest: &str) -> Ran {
    let lock = serde_json::json!({"packages": {
        "node_modules/agent": {"integrity": "sha512-agent"},
        "node_modules/helper": {"version": "1.0.0", "integrity": digest},
    }});
    folder.write("served/package-lock.json", lock.to_string());
    folder.write("served/node_modules/helper/index.js", "");
    folder.write("served/node_modules/agent/package.json", r#"{"engines": {"node": ">=99.0.0"}}"#);
    folder.write("served/node_modules/agent/cli.js", format!("#!/usr/bin/env node\n{program}"));
    let served = folder.path().join("served");
    let link = "mkdir node_modules/.bin && ln -s ../agent/cli.js node_modules/.bin/qwen";
    folder.write("bin/npm", format!("#!/bin/sh\ncp -R {}/. . && {link}", served.display()));
    let path = format!("{}:{}", folder.path().join("bin").display(), std::env::var("PATH").unwrap());
    let mut command = folder.command(&["agents", "install", "qwen@9.0.0"]);
    Ran::of(command.env("PATH", path).env("HOOKPROOF_CACHE", folder.path().join("cache")))
}

#[test]
fn a_release_that_cannot_start_on_this_node_names_the_one_that_it_needs() {
    install_stand_in(&Folder::new(), "import.meta.fromTheFuture()", "sha512-helper")
        .exits(3)
        .says("needs Node >=99.0.0");
}

#[test]
fn a_dependency_that_differs_from_the_pin_is_refused() {
    let install = |digest: &str| {
        let folder = Folder::new();
        let tree = serde_json::json!({
            "node_modules/agent": {"integrity": "sha512-agent"},
            "node_modules/helper": {"integrity": "sha512-helper"},
        });
        let pin = serde_json::json!({"format": 1, "agent": "qwen", "version": "9.0.0", "digests": {}, "tree": tree});
        folder.write("pins/qwen/9.0.0/pin.json", pin.to_string());
        folder.write("hookproof.toml", "vendor = 'pins'");
        install_stand_in(&folder, "console.log('9.0.0')", digest)
    };
    install("sha512-helper").exits(0);
    install("sha512-other").exits(3).says("helper@1.0.0, which is not the package that the pin has");
}

#[test]
#[ignore = "slow"]
fn a_block_that_rests_on_a_crash_is_a_warning() {
    let check = |guard: &str| {
        let args = ["check", "--agent", COPILOT, "--route", "direct", "--blocks", "git push", "--hook", guard];
        Folder::new().run(&args).exits(0).stdout.contains("only because a hook crashed")
    };
    assert!(check("if grep -q push; then exit 1; fi"));
    assert!(!check("if grep -q push; then exit 2; fi"));
}

#[test]
fn a_hook_gets_the_real_answer_to_a_call_that_codex_is_spared() {
    let folder = Folder::new();
    folder.write("bin/lsb_release", "#!/bin/sh\necho \"real $*\"");
    let path = format!("{}:{}", folder.path().join("bin").display(), std::env::var("PATH").unwrap());
    let guard = "if [ \"$(lsb_release -a)\" = 'real -a' ] && grep -q push; then echo No. >&2; exit 2; fi";
    let args = ["check", "--agent", NEWER_CODEX, "--route", "direct", "--blocks", "git push", "--hook", guard];
    Ran::of(folder.command(&args).env("PATH", path)).exits(0).says("2 passed, 0 failed");
}
