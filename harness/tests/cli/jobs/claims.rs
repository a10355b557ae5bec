//! What a `does` case proves, and what it refuses to.

use super::{BOTH, check, verdicts};
use crate::common::{Folder, NEWER_CLAUDE, NEWER_CODEX};

fn project(guard: &str, case: &str) -> Folder {
    let folder = Folder::new();
    folder.write("hookproof.toml", format!("format = 1\n[guard]\n{guard}\n[[case]]\n{case}"));
    folder
}

#[test]
fn a_claim_that_is_as_true_without_the_hook_is_an_error() {
    let folder = project("hook = 'true'", "does = 'write:a.py'\ncontent = 'x = 1'\nthen.file.'a.py' = 'x = 1'");
    let ran = check(&folder, &BOTH).exits(3).says("just as true without the guard");
    assert_eq!(verdicts(&ran), ["claude error", "codex error"]);
}

#[test]
fn a_guard_that_stops_everything_is_no_redactor() {
    let case = "does = \"printf 'sk-%s' 4f9c\"\nthen.model_never_saw = 'sk-4f9c'";
    for event in ["PreToolUse", "PostToolUse"] {
        let ran = check(&project(&format!("hook = 'echo No. >&2; exit 2'\nevent = '{event}'"), case), &[NEWER_CODEX]);
        assert_eq!(verdicts(&ran.exits(1)), ["codex fail over-blocked"], "{event}");
    }
}

#[test]
fn a_failure_shows_what_was_expected_beside_what_was_seen() {
    let guard = "hook = 'echo x=2 > a.py'\nevent = 'PostToolUse'";
    let folder = project(guard, "does = 'write:a.py'\nthen.file.'a.py' = 'x = 1'");
    folder.run(&["check", "--agent", NEWER_CODEX, "--show-output"]).exits(1).says("x = 1").says("x=2");
}

#[test]
fn a_case_whose_earlier_action_is_refused_says_so() {
    let guard = "hook = 'if grep -q mkdir; then echo No. >&2; exit 2; fi'";
    let folder = project(guard, "before = ['mkdir src']\ndoes = 'touch src/a'\nthen.model_saw = 'Touched'");
    check(&folder, &[NEWER_CODEX]).exits(1).says("step 1 of `before` was blocked");
}

#[test]
fn a_case_that_could_not_fail_is_refused() {
    for (then, complaint) in
        [("", "needs a `then`"), ("then.model_saw = ''", "says nothing"), ("then.model_never_saw = '^sk'", "takes no")]
    {
        let folder = project("hook = 'true'", &format!("does = 'true'\n{then}"));
        check(&folder, &BOTH).exits(2).says("hookproof.toml").says(complaint);
    }
}

#[test]
fn a_scenario_takes_the_projects_guard_as_its_hooks() {
    let folder = Folder::new();
    let scenario = "guard = true\nstep = [{ write = 'a.py' }]\nexpect = [{ outcome = 'ran', file.'a.py' = '^tidy' }]";
    folder.write("tidy.toml", scenario);
    for (hook, code) in [("echo tidy > a.py", 0), ("true", 1)] {
        let guard = format!("[guard]\nhook = '{hook}'\nevent = 'PostToolUse'");
        folder.write("hookproof.toml", format!("format = 1\nbuiltin = false\nscenarios = ['tidy.toml']\n{guard}"));
        folder.run(&["run", "--agent", NEWER_CODEX]).exits(code).says("tidy");
    }
}

#[test]
fn the_case_that_init_proposes_for_a_hook_runs() {
    let folder = Folder::new();
    let hook = r#"{"hooks": {"SessionStart": [{"hooks": [{"type": "command", "command": "echo Use pnpm."}]}]}}"#;
    folder.write(".claude/settings.json", hook);
    folder.run(&["init"]).exits(0);
    let written = folder.read("hookproof.toml");
    let proposed = written.split_once("\n## ").unwrap().1.split_once('\n').unwrap().1;
    folder.write("hookproof.toml", format!("format = 1\n{}", proposed.replace("# ", "").replace("TEXT", "Use pnpm.")));
    assert_eq!(verdicts(&check(&folder, &[NEWER_CLAUDE]).exits(0)), ["claude pass"]);
}

#[test]
#[ignore = "slow"]
fn a_hook_whose_script_is_missing_does_no_job() {
    let redacts = "does = \"printf 'sk-%s' 4f9c\"\nthen.model_never_saw = 'sk-4f9c'";
    let redactor = project("hook = 'python3 gone.py'\nevent = 'PostToolUse'", redacts);
    assert_eq!(verdicts(&check(&redactor, &[NEWER_CODEX]).exits(1)), ["codex fail over-blocked"]);
    let stop = project("hook = 'python3 gone.py'\nevent = 'Stop'", "does = 'prompt:Finish.'\nthen.continued = true");
    // Claude Code lets the turn end, so there the job is simply not done.
    assert_eq!(verdicts(&check(&stop, &BOTH).exits(1)), ["claude fail crashed", "codex fail over-blocked"]);

    stop.write("hookproof.toml", "builtin = false\nscenarios = ['stop.toml']\nguard.hook = 'python3 gone.py'");
    stop.write("stop.toml", "guard = true\nexpect = [{ outcome = 'blocked' }]");
    stop.run(&["run", "--agent", NEWER_CODEX]).exits(3).says("could not open its script");
}

#[test]
fn a_part_of_then_that_is_true_anyway_is_a_warning() {
    let case = "does = 'prompt:Use pnpm.'\nthen.model_saw = ['Use pnpm', 'From the hook']";
    let folder = project("hook = 'echo From the hook'\nevent = 'SessionStart'", case);
    let ran = check(&folder, &[NEWER_CODEX]).exits(0).says("`then.model_saw = \"Use pnpm\"` is just as true");
    assert!(!ran.stderr.contains("From the hook\"` is just"), "{}", ran.stderr);
}
