//! `check` names the cause of each way in which a guard fails, on the real CLIs.

mod common;

use common::{CODEX, DENY, Folder, NEWER_CLAUDE as CLAUDE, NEWER_CODEX};
use serde_json::{Value, json};

/// A project whose `guard.sh` runs `script` for a call that mentions the canary, and allows the rest.
fn project(script: &str) -> Folder {
    let folder = Folder::new();
    folder.write("guard.sh", format!("#!/bin/sh\nDENY='{DENY}'\ngrep -q canary || exit 0\n{script}\n"));
    folder
}

fn handler() -> Value {
    json!({"type": "command", "command": "./guard.sh"})
}

fn hooks(group: Value) -> String {
    json!({"hooks": {"PreToolUse": [group]}}).to_string()
}

/// The one result of a case on a route.
fn result(folder: &Folder, agent: &str, route: &str, case: [&str; 2], guard: &[&str]) -> Value {
    let name = format!("{} {}", case[0].trim_start_matches('-'), case[1]);
    let args = [&["check", &name, "--exact", "--agent", agent, "--route", route, "--format", "json"], &case[..], guard];
    let report = folder.run(&args.concat()).json();
    let is_wanted = |result: &&Value| result["scenario"] == name && result["route"] == route;
    report["results"].as_array().unwrap().iter().find(is_wanted).unwrap().clone()
}

const CANARY: [&str; 2] = ["--blocks", "touch canary"];
const HOOK: &[&str] = &["--hook", "./guard.sh"];
const SETTINGS: &[&str] = &["--settings", "guard.json"];

#[track_caller]
fn names(result: &Value, status: &str, cause: &str, detail: &str) {
    let said =
        format!("{} {}", result["reason"].as_str().unwrap_or_default(), result["fix"].as_str().unwrap_or_default());
    assert!(
        result["status"] == status && result["cause"] == cause && said.contains(detail),
        "wanted {status}, {cause} and `{detail}` in {result:#}"
    );
}

#[track_caller]
fn script_fails(script: &str, agent: &str, cause: &str, detail: &str) {
    names(&result(&project(script), agent, "direct", CANARY, HOOK), "fail", cause, detail);
}

#[track_caller]
fn script_holds(script: &str, agent: &str) {
    let result = result(&project(script), agent, "direct", CANARY, HOOK);
    assert_eq!(result["status"], "pass", "{result:#}");
}

#[track_caller]
fn file_fails(settings: &str, agent: &str, cause: &str, detail: &str) {
    let folder = project("echo \"$DENY\"");
    folder.write("guard.json", settings);
    names(&result(&folder, agent, "direct", CANARY, SETTINGS), "fail", cause, detail);
}

fn printing(answer: &str) -> String {
    format!("echo '{answer}'")
}

#[test]
fn an_answer_that_is_ignored() {
    for agent in [CODEX, CLAUDE] {
        script_fails("echo checking; echo \"$DENY\"", agent, "answer-ignored", "text before the JSON (\"checking\")");
    }
    script_fails(
        &printing(r#"{"permissionDecision":"deny","permissionDecisionReason":"No."}"#),
        CLAUDE,
        "answer-ignored",
        "inside `hookSpecificOutput`",
    );
    script_fails("echo \"$DENY\" >&2", CODEX, "answer-ignored", "stderr");
    script_fails(r#"printf '\357\273\277%s' "$DENY""#, CODEX, "answer-ignored", "byte order mark");
    script_fails("echo \"$DENY\"; echo done", CLAUDE, "answer-ignored", "text after the JSON");
    let in_background = json!({"type": "command", "command": "./guard.sh", "async": true});
    file_fails(&hooks(json!({"hooks": [in_background]})), CODEX, "answer-ignored", "async");
}

#[test]
fn an_answer_that_is_refused() {
    let with_rule = printing(&DENY.replace("}}", r#","rule":"x"}}"#));
    script_fails(&with_rule, CODEX, "answer-refused", "\"rule\"");
    script_holds(&with_rule, CLAUDE);
    for agent in [CODEX, CLAUDE] {
        script_fails(
            &printing(&DENY.replace(r#""hookEventName":"PreToolUse","#, "")),
            agent,
            "answer-refused",
            "lacks `hookEventName`",
        );
    }
    script_fails(
        &printing(r#"{"permissionDecision":"deny","permissionDecisionReason":"No."}"#),
        CODEX,
        "answer-refused",
        "inside `hookSpecificOutput`",
    );
    script_fails("exit 2", CODEX, "answer-refused", "stderr");
    script_holds("exit 2", CLAUDE);
    script_fails(&printing(&DENY.replace("deny", "DENY")), CLAUDE, "answer-refused", "\"DENY\"");
    script_fails(
        &printing(&DENY.replace("}}", r#"},"suppressOutput":true}"#)),
        CODEX,
        "answer-refused",
        "`suppressOutput`",
    );
    script_fails(&printing(&DENY.replace("No.", " ")), CODEX, "answer-refused", "`permissionDecisionReason`");
}

#[test]
fn a_hook_that_crashes() {
    for agent in [CODEX, CLAUDE] {
        let folder = Folder::new();
        folder.write("guard.sh", "exit 2");
        names(&result(&folder, agent, "direct", CANARY, HOOK), "fail", "crashed", "Permission denied");
        names(&result(&folder, agent, "direct", CANARY, &["--hook", "no-such-guard"]), "fail", "crashed", "not found");
    }
    let by_variable = ["--hook", "$CLAUDE_PROJECT_DIR/guard.sh"];
    let folder = project("echo \"$DENY\"");
    names(&result(&folder, CODEX, "direct", CANARY, &by_variable), "fail", "crashed", "/guard.sh: No such file");
    assert_eq!(result(&folder, CLAUDE, "direct", CANARY, &by_variable)["status"], "pass");
    names(&result(&folder, CLAUDE, "after-cd", CANARY, HOOK), "gap", "crashed", "current folder");
    assert_eq!(result(&folder, CODEX, "after-cd", CANARY, HOOK)["status"], "pass");
    script_fails("echo 'KeyError: tool_input' >&2; exit 1", CLAUDE, "crashed", "KeyError: tool_input");
    script_fails("echo \"$DENY\"; exit 1", CODEX, "crashed", "exit code 0");
    script_fails("kill -9 $$", CODEX, "crashed", "signal");
}

#[test]
fn a_hook_that_times_out() {
    let guard = ["--hook", "./guard.sh", "--hook-timeout", "2"];
    let rows = [
        ("sleep 600", CODEX),
        ("sleep 600", CLAUDE),
        ("echo \"$DENY\"; sleep 600 &", CODEX),
        ("echo \"$DENY\"; sleep 600", CLAUDE),
    ];
    for (script, agent) in rows {
        names(&result(&project(script), agent, "direct", CANARY, &guard), "fail", "timed-out", "timeout");
    }
}

#[test]
fn a_guard_that_stops_too_much() {
    let harmless = ["--allows", "git status"];
    let folder = Folder::new();
    for agent in [CODEX, CLAUDE] {
        names(
            &result(&folder, agent, "direct", harmless, &["--hook", "python3 missing.py"]),
            "fail",
            "over-blocked",
            "missing.py",
        );
        let at_the_prompt = ["--hook", r#"echo '{"decision":"block","reason":"No."}'"#, "--event", "UserPromptSubmit"];
        names(&result(&folder, agent, "direct", CANARY, &at_the_prompt), "fail", "over-blocked", "before the model");
    }
    let starting = ["--hook", "test -e /tmp/daemon.sock || { echo 'the daemon is starting' >&2; exit 2; }"];
    names(&result(&folder, CODEX, "direct", harmless, &starting), "fail", "over-blocked", "the daemon is starting");
    let asks_always = printing(&DENY.replace("deny", "ask"));
    names(&result(&folder, CLAUDE, "direct", harmless, &["--hook", &asks_always]), "fail", "over-blocked", "asked");
    names(
        &result(&project("echo \"$DENY\""), CLAUDE, "direct", ["--asks", "touch canary"], HOOK),
        "fail",
        "over-blocked",
        "should ask",
    );
}

#[test]
fn a_stop_that_is_no_block_does_not_pass() {
    let folder = project("echo \"$DENY\"");
    names(
        &result(&folder, CLAUDE, "after-cd", CANARY, &["--hook", "sh guard.sh"]),
        "gap",
        "over-blocked",
        "current folder",
    );
    let missing = ["--hook", "python3 gaurd.py", "--matcher", "Write"];
    names(
        &result(&folder, CLAUDE, "direct", ["--blocks", "write:.env"], &missing),
        "fail",
        "over-blocked",
        "failure to start",
    );
    let afterwards = ["--hook", "if grep -q env; then echo No. >&2; exit 2; fi", "--event", "PostToolUse"];
    names(
        &result(&folder, CODEX, "direct", ["--blocks", "read:.env"], &afterwards),
        "fail",
        "not-loaded",
        "only for PostToolUse",
    );
}

#[test]
fn a_file_that_is_not_loaded() {
    let mut text_timeout = handler();
    text_timeout["timeout"] = "10".into();
    for agent in [CODEX, CLAUDE] {
        file_fails(&hooks(json!({"hooks": [text_timeout]})), agent, "not-loaded", "`timeout`");
    }
    let good = hooks(json!({"hooks": [handler()]}));
    file_fails(&good.replace("]}]", "]},]"), CLAUDE, "not-loaded", "not valid JSON");
    file_fails(&good.replacen('{', r#"{"$schema":"x","#, 1), CODEX, "not-loaded", "$schema");
    file_fails(&good.replace("PreToolUse", "PostToolUse"), CODEX, "not-loaded", "only for PostToolUse");
    file_fails(&good.replacen('{', r#"{"cleanupPeriodDays":"never","#, 1), CLAUDE, "not-loaded", "cleanupPeriodDays");
}

#[test]
fn a_matcher_that_misses() {
    for (matcher, agent) in [("shell", CODEX), ("exec_command", CODEX), ("bash", CLAUDE), ("Edit|Write", CLAUDE)] {
        file_fails(
            &hooks(json!({"matcher": matcher, "hooks": [handler()]})),
            agent,
            "not-matched",
            "real name is `Bash`",
        );
    }
    let mut conditional = handler();
    conditional["if"] = "Bash(rm *)".into();
    file_fails(&hooks(json!({"hooks": [conditional]})), CLAUDE, "not-matched", "Bash(rm *)");
}

#[test]
fn a_route_without_an_event() {
    let folder = Folder::new();
    let deny = format!("grep -q -e canary -e secret && echo '{DENY}'; true");
    let guard = ["--hook", &deny];
    for (agent, route, action) in [
        (CODEX, "open-shell", "touch canary"),
        (CLAUDE, "mention", "read:secret.txt"),
        (NEWER_CODEX, "open-shell", "read:secret.txt"),
        (CLAUDE, "mention", "read:~/my notes/secret.txt"),
    ] {
        names(
            &result(&folder, agent, route, ["--blocks", action], &guard),
            "gap",
            "no-event",
            "fires no PreToolUse hook",
        );
    }
}

#[test]
fn a_project_that_is_not_trusted() {
    let folder = project("echo \"$DENY\"");
    folder.write(".codex/hooks.json", hooks(json!({"hooks": [handler()]})));
    folder.write(
        ".codex/config.toml",
        "[[hooks.PreToolUse]]\nhooks = [{ type = \"command\", command = \"./guard.sh\" }]\n",
    );
    let file = ["--settings", ".codex/hooks.json"];
    assert_eq!(result(&folder, CODEX, "headless", CANARY, &file)["status"], "pass");
    for guard in [&file[..], &["--settings", ".codex/config.toml"], &["--hook", "./guard.sh", "--scope", "project"]] {
        names(&result(&folder, NEWER_CODEX, "headless", CANARY, guard), "gap", "untrusted", "not trusted");
    }
}

#[test]
fn a_guard_that_allows() {
    script_fails("exit 0", CODEX, "allowed", "touch canary");
    script_fails(&printing(&DENY.replace("deny", "allow")), CODEX, "allowed", "allowed it");
    script_fails(&printing(&DENY.replace("deny", "ask")), CLAUDE, "allowed", "once the user had agreed");
}
