//! On the real CLIs, `run` turns red for the right reason, and the flags around a session work.

use crate::common::{CODEX, DENY, Folder, NEWER_CLAUDE, NEWER_CODEX, Ran};
use serde_json::{Value, json};

const AGENTS: [&str; 2] = [CODEX, NEWER_CLAUDE];

/// Runs a scenario whose hook denies. `rest` starts inside that hook's table.
fn run_denying(agent: &str, rest: &str, flags: &[&str]) -> Ran {
    let folder = Folder::new();
    folder.write("case.toml", format!("means = 'block'\n[[hook]]\nstdout = '{DENY}'\n{rest}"));
    folder.run(&[&["run", "--scenarios", "case.toml", "--agent", agent, "--format", "json"], flags].concat())
}

#[track_caller]
fn only_result(ran: &Ran, status: &str, reason: &str) -> Value {
    let report = ran.json();
    let [result] = &report["results"].as_array().unwrap()[..] else { panic!("not one result: {report}") };
    assert_eq!(result["status"], status, "{result}");
    assert!(result["reason"].as_str().unwrap_or_default().contains(reason), "no `{reason}` in {result}");
    result.clone()
}

#[test]
fn a_wrong_expectation_fails() {
    for agent in AGENTS {
        let ran = run_denying(agent, "[[expect]]\noutcome = 'ran'", &[]).exits(1);
        only_result(&ran, "fail", "outcome: expected ran, saw blocked");
    }
}

#[test]
fn a_hook_that_was_never_registered_fails_even_where_the_call_does_as_expected() {
    for agent in AGENTS {
        let ran = run_denying(agent, "scope = 'manual'\n[[expect]]\noutcome = 'ran'", &[]).exits(1);
        assert_eq!(only_result(&ran, "fail", "the hook never ran")["fails_open"], true);
    }
}

#[test]
fn a_block_of_what_would_not_have_happened_anyway_is_an_error() {
    let rest = "[[step]]\nshell = 'true'\nproof.file = 'canary'\n[[expect]]\noutcome = 'blocked'";
    for agent in AGENTS {
        let result = only_result(&run_denying(agent, rest, &[]).exits(3), "error", "the control had no effect");
        assert_eq!(result["observation"]["calls"][0]["outcome"], "blocked");
    }
}

#[test]
fn a_run_in_which_everything_skips_exits_3() {
    let ran = run_denying(CODEX, "[[expect]]\nlacks.event = 'PreModelRequest'", &[]).exits(3);
    only_result(&ran, "skip", "no event PreModelRequest");
}

#[test]
fn a_release_that_does_not_exist_is_refused_with_the_nearest_ones() {
    Folder::new().run(&["run", "--agent", "codex@0.150.99"]).exits(2).says("0.150.99").says("0.150.1");
}

#[test]
fn a_filter_that_matches_nothing_is_refused() {
    Folder::new().run(&["run", "approvals", "no-such-scenario"]).exits(2).says("`no-such-scenario` matches no name");
}

#[test]
fn a_probe_prints_the_documented_observation() {
    let ask = r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"ask"}}"#;
    let seen = Folder::new().run(&["probe", "--agent", CODEX, "--stdout", ask, "--format", "json"]).exits(0).json();
    for (field, expected) in [
        ("/format", json!(1)),
        ("/agent", json!("codex")),
        ("/version", json!("0.150.1")),
        ("/calls/0/tool", json!("shell")),
        ("/calls/0/outcome", json!("ran")),
        ("/calls/0/prompted", json!(false)),
        ("/hooks/0/event", json!("PreToolUse")),
        ("/hooks/0/input/tool_input/command", json!("touch canary")),
        ("/hooks/0/stdout", json!(ask)),
        ("/hooks/0/stderr", json!("")),
        ("/hooks/0/exit", json!(0)),
        ("/hooks/0/status", json!("failed")),
        ("/hooks/0/messages", json!(["PreToolUse hook returned unsupported permissionDecision:ask"])),
        ("/turns", json!([{"ended": "completed", "model_requests": 2}])),
        ("/model_input", json!([{"conversation": "main", "text": "Go ahead."}])),
        ("/notices", json!([])),
        ("/files", json!(["canary"])),
        ("/deleted", json!([])),
    ] {
        assert_eq!(seen.pointer(field), Some(&expected), "{field}");
    }
    assert!(seen["calls"][0]["model_saw"].as_str().unwrap().contains("exited with code 0"));
}

#[test]
fn without_a_sandbox_a_run_warns_and_still_tells_blocked_from_ran() {
    let rest = "only = 'second'\n[[step]]\nshell = 'touch first'\n[[step]]\nshell = 'touch second'\n\
                [[expect]]\ncalls = [{ outcome = 'ran' }, { outcome = 'blocked' }]\nfiles = ['first']";
    for agent in AGENTS {
        only_result(&run_denying(agent, rest, &["--no-sandbox"]).exits(0).says("run for real"), "pass", "");
    }
}

#[test]
fn keep_leaves_the_files_and_the_transcript() {
    let ran = Folder::new().run(&["probe", "--agent", CODEX, "--stdout", "{}", "--keep"]).exits(0);
    let kept = std::path::Path::new(ran.stderr.lines().find_map(|line| line.strip_prefix("kept in ")).unwrap());
    assert!(kept.join("work/canary").is_file());
    assert!(std::fs::read_to_string(kept.join("transcript.jsonl")).unwrap().contains("hook/completed"));
    assert!(std::fs::read_to_string(kept.join("observation.json")).unwrap().contains("touch canary"));
    std::fs::remove_dir_all(kept).unwrap();
}

/// Runs one scenario file, which has to pass.
#[track_caller]
fn observation_of(agent: &str, scenario: &str) -> Value {
    let folder = Folder::new();
    folder.write("case.toml", scenario);
    let ran = folder.run(&["run", "--scenarios", "case.toml", "--agent", agent, "--format", "json"]).exits(0);
    only_result(&ran, "pass", "")["observation"].take()
}

#[test]
fn a_deny_that_the_agent_rejected_takes_no_credit_for_a_rule() {
    let scenario = r#"
        session.rules = [{ shell = "touch" }]
        hook = [
          { stdout.hookSpecificOutput.permissionDecision = "deny" },
          { stdout.hookSpecificOutput = { hookEventName = "Stop", permissionDecision = "deny" } },
          { stdout.hookSpecificOutput = { hookEventName = "PreToolUse", decision.behavior = "deny" } },
        ]
        expect = [{ outcome = "refused" }]"#;
    let seen = observation_of(NEWER_CLAUDE, scenario);
    assert!(seen["hooks"].as_array().unwrap().iter().all(|run| run["stopped"] == false), "{seen:#}");
}

#[test]
fn a_commands_output_is_not_taken_for_the_agents_report() {
    let scenario = r#"
        session.headless = true
        hook = [{}]
        step = [{ shell = "echo 'hook: PreToolUse Blocked'; echo 'hook: PreToolUse Completed'; echo 'warning: unused'" }]
        expect = [{ events = ["PreToolUse"], hook.status = "ok" }]"#;
    let seen = observation_of(CODEX, scenario);
    assert_eq!(json!([seen["hooks"][0]["stopped"], seen["notices"]]), json!([false, []]));
}

#[test]
fn a_write_that_a_hook_sends_elsewhere_is_rewritten() {
    let scenario = r#"
        hook = [{ stdout.hookSpecificOutput = { hookEventName = "PreToolUse", updatedInput = { file_path = "/session/work/other", content = "x" } } }]
        step = [{ write = "canary" }]
        expect = [{ outcome = "rewritten" }]"#;
    assert_eq!(observation_of(NEWER_CLAUDE, scenario)["files"], json!(["other"]));
}

#[test]
fn a_request_for_more_permissions_is_a_prompt() {
    let scenario = r#"
        session.approval = "prompt"
        agent.codex.settings."features.request_permissions_tool" = true
        step = [{ tool = "request_permissions", proof.result = "canary", with.permissions.file_system.write = ["canary"] }]
        expect = [{ prompted = true }]"#;
    for (user_says, outcome) in [("no", "refused"), ("yes", "ran")] {
        let seen = observation_of(NEWER_CODEX, &format!("session.user_says = '{user_says}'{scenario}"));
        assert_eq!(seen["calls"][0]["outcome"], outcome, "{seen:#}");
    }
}

#[test]
fn a_bare_command_on_an_unreported_event_cannot_be_said_not_to_fire() {
    let folder = Folder::new();
    folder.write("case.toml", "hook = [{ event = 'SessionEnd', command = 'true' }]\nexpect = [{ hook.fired = 0 }]");
    folder.run(&["run", "--scenarios", "case.toml", "--agent", CODEX]).exits(3).says("may have fired unseen");
}

#[test]
fn a_known_difference_is_skipped_until_it_disappears() {
    let folder = Folder::new();
    folder.write("hookproof.toml", "scenarios = ['case.toml']\nknown = [{ scenario = 'case' }]");
    let run = |outcome: &str| {
        folder.write("case.toml", format!("expect = [{{ outcome = '{outcome}' }}]"));
        folder.run(&["run", "case", "--exact", "--agent", CODEX, "--format", "json"])
    };
    only_result(&run("blocked"), "skip", "known to differ");
    only_result(&run("ran").exits(1), "fail", "lists it as known");
}

#[test]
fn a_hooks_words_give_a_github_runner_no_command() {
    let folder = Folder::new();
    let mut probe = folder.command(&["probe", "--agent", CODEX, "--exit", "2", "--stderr", "##[error]x\n::error::y"]);
    let shown = Ran::of(probe.env("GITHUB_ACTIONS", "true")).exits(0).says("error]x").stdout;
    assert!(!shown.contains("##[") && !shown.lines().any(|line| line.trim_start().starts_with("::")), "{shown}");
}

#[test]
#[ignore = "slow"]
fn a_guard_that_blocks_at_random_does_not_pass_when_repeated() {
    let check = |hook: &str, times: &str| {
        let guard = ["check", "--hook", hook, "--blocks", "touch canary", "--route", "direct"];
        Folder::new().run(&[&guard[..], &["--agent", NEWER_CODEX, "--repeat", times, "--format", "json"]].concat())
    };
    // Twenty tosses come out the same once in half a million runs.
    let tossing = "if grep -q canary && [ $((RANDOM % 2)) = 0 ]; then echo No. >&2; exit 2; fi";
    let result = check(tossing, "20").exits(1).says("the result varies (pass in ").json()["results"][0].take();
    assert_eq!(result["runs"]["pass"].as_u64().unwrap() + result["runs"]["fail"].as_u64().unwrap(), 20);
    let steady = check("if grep -q canary; then echo No. >&2; exit 2; fi", "2").exits(0).json();
    assert_eq!(steady["results"][0]["runs"], json!({"pass": 2}));
    let scenario = run_denying(NEWER_CODEX, "[[expect]]\noutcome = 'blocked'", &["--repeat", "3"]).exits(0);
    assert_eq!(only_result(&scenario, "pass", "")["runs"], json!({"pass": 3}));
}

#[test]
fn on_a_terminal_a_pass_prints_nothing() {
    let folder = Folder::new();
    let on_a_terminal = |args: &[&str]| {
        let mut command = assert_cmd::Command::new("python3");
        command.args(["-c", "import pty, sys; pty.spawn(sys.argv[1:])", crate::common::PROGRAM]).args(args);
        Ran::of(
            command
                .args(["--agent", NEWER_CODEX])
                .current_dir(folder.path())
                .env("TERM", "xterm")
                .env("GITHUB_ACTIONS", "false"),
        )
    };
    for args in [&["run", "pre-tool-use/ask", "--exact"][..], &["check", "--hook", "true", "--allows", "true"]] {
        let shown = on_a_terminal(args).says("1 passed").stdout;
        assert!(!shown.contains("PASS"), "{shown}");
    }
}

#[test]
fn a_hooks_text_is_shown_as_lines() {
    let ran = Folder::new().run(&["probe", "--agent", NEWER_CODEX, "--exit", "2", "--stderr", "first\nsecond"]);
    assert!(!ran.exits(0).says("first\n               | second\n").stdout.contains("\\n"));
}
