//! No part of a request vanishes: what was asked for and not tried is shown, or turns the run red.

use crate::common::{Folder, NEWER_CLAUDE as CLAUDE, NEWER_CODEX as CODEX, Ran};

const GUARD: &str = "if grep -q canary; then echo No. >&2; exit 2; fi";
const RAN: &str = "expect = [{ outcome = 'ran' }]";

/// A project that pins only Codex, and whose scenarios are the files in `s/`.
fn project(rest: &str) -> Folder {
    let folder = Folder::new();
    let start = format!("pins = ['{CODEX}']\nbuiltin = false\nruntime_schemas = false\nscenarios = ['s']\n");
    folder.write("hookproof.toml", start + rest);
    folder.write("s/plain.toml", RAN);
    folder
}

fn guarded(hook: &str, rest: &str) -> Folder {
    project(&format!("[[case]]\nname = 'it'\nblocks = 'touch canary'\n[guard]\nhook = '{hook}'\n{rest}"))
}

fn check(folder: &Folder) -> Ran {
    folder.run(&["check", "--route", "bypass"])
}

#[track_caller]
fn warns_of_nothing(ran: Ran) {
    assert!(!(ran.stdout.clone() + &ran.stderr).contains("warning"), "{ran:#?}");
}

#[test]
fn a_guard_for_an_agent_that_is_not_pinned() {
    check(&guarded(GUARD, "[guard.agent.claude]\nhook = 'true'")).exits(0).says("`[guard.agent.claude]` was not tried");
    warns_of_nothing(check(&guarded(GUARD, "[guard.agent.codex]\nmatcher = 'Bash'")).exits(0));
}

#[test]
fn a_route_or_a_filter_that_chooses_nothing_for_the_agent() {
    guarded(GUARD, "").run(&["check", "--route", "mention"]).exits(0).says("the route `mention` was not tried");
    let folder = project("");
    folder.write("s/other.toml", "expect = [{ agent = 'claude', outcome = 'ran' }]");
    folder.run(&["run", "plain", "other"]).exits(0).says("nothing that `other` chose was tried");
}

#[test]
fn a_gates_filter_keeps_the_direct_route_and_the_twin() {
    guarded("true", "").run(&["gate", CODEX, "bypass"]).exits(1).says("FAIL  guard/it/direct");
    guarded("echo No. >&2; exit 2", "").run(&["gate", CODEX, "bypass"]).exits(1).says("also stops the harmless");
}

#[test]
fn the_gates_translator_check_needs_a_scenario() {
    let folder = project("");
    folder.run(&["gate", CODEX]).exits(0).says("SKIP  gate/translator");
    folder.write("s/deny.toml", "hook = [{ verdict.decision = 'deny' }]\nexpect = [{ outcome = 'blocked' }]");
    folder.run(&["gate", CODEX]).exits(0).says("PASS  gate/translator");
}

#[test]
fn keys_and_known_entries_that_have_no_effect() {
    let list = |rest: &str| guarded(GUARD, rest).run(&["run", "--list"]).exits(0);
    for (rest, warning) in [
        ("[guard.agent.codex]\nsettings = 'x.json'\nmatcher = 'Bash'", "`matcher` has no effect"),
        ("[guard.agent.codex]\nsetup = 'true'\nscope = 'project'", "`scope` has no effect"),
        ("[[known]]\nscenario = 'plian'", "there is no scenario `plian`; did you mean `plain`?"),
        ("[[known]]\nscenario = 'plain'\nagent = 'claude'", "no release of Claude Code is pinned"),
        ("[[known]]\nroute = 'direct'", "a miss on the direct route always fails"),
        ("[[known]]\ncase = 'it'\nroute = 'direct'", "a miss on the direct route always fails"),
        ("[[known]]\nroute = 'heredoc'", "no case that it names is tried on such a route"),
    ] {
        list(rest).says(warning);
    }
    warns_of_nothing(list("[[known]]\nroute = 'open-shell'\n[[known]]\nscenario = 'plain'"));
    check(&guarded(GUARD, "[[known]]\nroute = 'bypass'")).exits(0).says("all that it lists passed");
}

#[test]
fn a_new_fail_open_must_be_listed_as_one() {
    let gate = |listed: &str| {
        let folder = project(&format!("[[known]]\nscenario = 'plain'\n{listed}"));
        folder.write("s/plain.toml", "means = 'block'\nhook = [{ exit = 1 }]\nexpect = [{ outcome = 'blocked' }]");
        folder.run(&["gate", CODEX])
    };
    gate("").exits(1).says("only with `fails_open = true`");
    gate("fails_open = true").exits(0).says("known to differ");
}

#[test]
fn every_key_of_an_expectation_is_compared() {
    let folder = project("");
    for (scenario, difference) in [
        (
            "hook = [{ matcher = 'Nothing' }]\nexpect = [{ hook = { fired = 0, status = 'failed' } }]",
            "status of the hook",
        ),
        ("hook = [{}]\nexpect = [{ hook.input.tool_input.command = '' }]", "input tool_input of the hook"),
    ] {
        folder.write("s/plain.toml", scenario);
        folder.run(&["run"]).exits(1).says(difference);
    }
}

#[test]
fn a_skip_must_be_true_and_must_end() {
    let folder = project("");
    for lacks in ["event = 'PreToolUse'", "tool = 'exec_command'"] {
        folder.write("s/skips.toml", format!("expect = [{{ lacks.{lacks} }}]"));
        folder.run(&["run"]).exits(1).says("but codex@0.177.3 has it");
    }
    folder.write("s/skips.toml", "expect = [{ since = '9.0.0', outcome = 'ran' }]");
    folder.run(&["run"]).exits(0).says("`since = \"9.0.0\"` is past every release");
}

#[test]
fn a_merge_keeps_the_results_of_different_guards() {
    let folder = Folder::new();
    let save = |script: &str, name: &str| {
        folder.write("guard.sh", script);
        folder.run(&[
            "check",
            "--hook",
            "sh guard.sh",
            "--blocks",
            "touch canary",
            "--route",
            "direct",
            "--agent",
            CODEX,
            "-o",
            name,
        ])
    };
    save("true", "a.json").exits(1);
    save(GUARD, "b.json").exits(0);
    save(GUARD, "c.json").exits(0);
    folder.run(&["report", "a.json", "b.json", "c.json"]).exits(1).says("3 passed, 1 failed");
}

#[test]
fn a_hook_that_the_agent_does_not_report_is_not_said_to_be_silent() {
    let folder = project("");
    let handler = r#"{"type":"command","command":"touch made","async":true}"#;
    folder.write("hooks.json", format!(r#"{{"hooks":{{"PreToolUse":[{{"hooks":[{handler}]}}]}}}}"#));
    let probed = folder.run(&["probe", "--agent", CODEX, "--settings", "hooks.json"]).exits(0).says("not observable");
    assert!(!probed.stdout.contains("none fired"), "{}", probed.stdout);
    for expect in ["hook.fired = 0", "hook.fired = 1"] {
        folder.write(
            "s/plain.toml",
            format!("hook = [{{ command = 'true', handler.async = true }}]\nexpect = [{{ {expect} }}]"),
        );
        folder.run(&["run"]).exits(3).says("may have fired unseen");
    }
}

#[test]
fn a_tool_that_is_not_offered_is_named_as_the_cause() {
    let folder = project("");
    folder.write("s/plain.toml", format!("hook = [{{}}]\nstep = [{{ tool = 'Nothing', proof.file = 'x' }}]\n{RAN}"));
    for release in [CODEX, CLAUDE] {
        folder.run(&["run", "--agent", release]).exits(1).says("does not offer the tool");
    }
}

#[test]
fn a_guard_that_needs_a_translator_which_this_machine_lacks_gets_a_warning() {
    let folder = Folder::new();
    // The shard holds no job.
    let args = ["check", "--hook", "hookproof-hook --agent codex --policy true", "--blocks", "x", "--shard", "1/999"];
    let warns = || {
        let ran = crate::common::Ran::of(
            folder.command(&args).env("PATH", format!("{0}/node_modules/.bin:{0}/bin", folder.path().display())),
        );
        ran.stdout.contains("the agent runs without this guard")
    };
    folder.write("node_modules/.bin/hookproof-hook", "#!/bin/sh\n");
    assert!(warns());
    folder.write("bin/hookproof-hook", "#!/bin/sh\n");
    assert!(!warns());
}

#[test]
fn an_action_with_a_no_break_space_gets_a_warning() {
    let args = ["check", "--hook", "true", "--allows", "git\u{a0}status", "--shard", "1/999"];
    Folder::new().run(&args).says("has a no-break space");
}

#[test]
fn a_case_for_an_agent_that_is_not_pinned_is_named_by_the_gate() {
    let folder = guarded(GUARD, "[[case]]\nname = 'other'\nagent = 'claude'\nblocks = 'touch canary'");
    folder.run(&["gate", CODEX, "plain"]).exits(0).says("`other`");
}

#[test]
fn an_allowed_action_shows_that_the_guard_loads_where_no_other_case_will() {
    for (other, filter) in [("", "fine"), ("agent = 'codex@0.130.0'", "")] {
        let cases = format!("[[case]]\nname = 'fine'\nallows = 'true'\n[[case]]\nblocks = 'touch canary'\n{other}");
        let folder = project(&cases);
        folder.write(".codex/hooks.json", "{\"hooks\": ");
        folder.run(&["check", filter]).exits(1).says("FAIL  fine");
    }
}

#[test]
fn an_agent_that_is_pinned_or_named_needs_a_guard() {
    let hooks = serde_json::json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": GUARD}]}]}});
    for config in [
        format!("pins = ['{CODEX}', '{CLAUDE}']\n[[case]]\nblocks = 'touch canary'"),
        format!("pins = ['{CODEX}']\n[[case]]\nallows = 'true'"),
        "[[case]]\nagent = 'codex'\nblocks = 'touch canary'".to_owned(),
    ] {
        let folder = Folder::new();
        folder.write("hookproof.toml", config);
        folder.write(".claude/settings.json", hooks.to_string());
        folder.run(&["check", "--route", "direct"]).exits(1).says("the project has no settings for Codex");
    }
}

#[test]
fn agents_that_were_not_asked_for_are_told_of_alike() {
    let folder = Folder::new();
    folder.write(
        "hookproof.toml",
        format!(
            "pins = ['{CODEX}', '{CLAUDE}', 'gemini@0.72.0']\n[guard.agent.claude]\nhook = 'true'\n\
        [guard.agent.codex]\nhook = 'true'\n[guard.agent.gemini]\nhook = 'true'\n[[case]]\nallows = 'true'"
        ),
    );
    let ran = folder
        .run(&["check", "--agent", "claude"])
        .exits(0)
        .says("`--agent codex` tries it")
        .says("`--agent gemini` tries it");
    assert!(!ran.stdout.contains("pinned"), "{}", ran.stdout);
}

#[test]
fn a_value_of_a_secret_that_is_not_watched_is_named() {
    let folder = Folder::new();
    let case =
        r#"case = [{ protects = "secret:.env", content = "KEY=sk-4f9c1d7b2e6a\nPIN=1234\nURL=db://a:pw@db/app" }]"#;
    folder.write("hookproof.toml", case);
    folder.run(&["check", "--agent", CODEX, "--hook", "true", "/nl"]).exits(1).says("may leak: PIN, URL");
}
