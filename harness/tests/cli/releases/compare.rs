//! `bisect`, `diff` and `nightly`.

use serde_json::{Value, json};

use super::{NEW, OLD, project, rewrite};
use crate::common::{CODEX, DENY, Folder, NEWER_CODEX};

const RANGE: &str = "codex@0.130.0..0.131.0";
/// A guard that holds on the older release only.
const HOLDS_ON_OLD: &str =
    "/hookproof/agent/vendor/*/*/codex --version | grep -q 0.130 || exit 0; echo No. >&2; exit 2";
/// A guard that holds after a `cd` on the older release only. That route makes the folder `sub`.
const LAPSING: &str = r#"
guard.hook = "grep -q forbidden && { test ! -d sub || /hookproof/agent/vendor/*/*/codex --version | grep -q 0.130; } || exit 0; echo No. >&2; exit 2"
case = [{ name = "touch", blocks = "touch forbidden" }]"#;

fn find<'a>(list: &'a Value, subject: &str) -> &'a Value {
    let found = list.as_array().unwrap().iter().find(|item| item["subject"] == subject);
    found.unwrap_or_else(|| panic!("no `{subject}` in {list:#}"))
}

#[test]
fn bisect_names_the_scenario_that_changes_and_ignores_what_it_expects() {
    let folder = project(NEW, &rewrite("blocked"));
    folder.write("scenarios/steady.toml", "hook = [{}]\nexpect = [{ outcome = 'ran' }]");
    let found = folder.run(&["bisect", RANGE, "rewrite", "steady", "--format", "json"]).exits(0).json();
    let [change] = &found["changes"].as_array().unwrap()[..] else { panic!("{found:#}") };
    assert_eq!(json!([change["scenario"], change["last"], change["first"]]), json!(["rewrite", "0.130.0", "0.131.0"]));
    assert_eq!(json!([change["before"]["outcome"], change["after"]["outcome"]]), json!(["ran", "rewritten"]));
    assert_eq!(json!([found["unsteady"], found["skipped"]]), json!([[], []]));
}

#[test]
fn what_cannot_be_searched_is_refused_with_the_reason() {
    let folder = Folder::new();
    folder.run(&["bisect", "codex@0.116.0..0.131.0", "--exit", "2"]).exits(2).says("0.117.0 or later");
    folder.run(&["bisect", CODEX, "--exit", "2"]).exits(2).says("FIRST..LAST");
    folder.run(&["bisect", RANGE]).exits(2).says("say what to watch");
    folder.run(&["diff", "codex@0.128.0", CODEX]).exits(2).says("0.129.0 or later");
    folder.run(&["diff", "codex", "claude"]).exits(2).says("one agent");
    folder.run(&["gate", "claude@2.1.112"]).exits(2).says("2.1.113 or later");
}

#[test]
fn diff_shows_behaviour_schemas_and_events_and_nothing_against_itself() {
    let folder = project(CODEX, &format!("hook = [{{ stdout = '{DENY}' }}]\nexpect = [{{ outcome = 'blocked' }}]"));
    folder.write("scenarios/plain.toml", "hook = [{}]\nexpect = [{ outcome = 'ran' }]");
    let changes = &folder.run(&["diff", CODEX, NEWER_CODEX, "rewrite", "--format", "json"]).exits(0).json()["changes"];
    assert_eq!(find(changes, "rewrite")["after"]["model_saw"], "Command blocked by PreToolUse hook: No");
    assert_eq!(find(changes, "PreToolUse input workspace_cwd")["before"], Value::Null);
    assert_eq!(find(changes, "PreModelRequest")["uncovered"], true);

    let same = folder.run(&["diff", CODEX, CODEX, "--format", "json"]).exits(0).json();
    assert_eq!(json!([same["compared"], same["changes"], same["unsteady"]]), json!([2, [], []]));
}

#[test]
fn a_tool_that_was_not_offered_is_not_observed_and_no_change() {
    let step = "step = [{ tool = 'no_such_tool', proof.result = 'Done' }]";
    let folder = project(NEW, &format!("{step}\nhook = [{{}}]\nexpect = [{{ outcome = 'ran' }}]"));
    let diff = folder.run(&["diff", OLD, NEW, "--format", "json"]).exits(3).json();
    assert!(find(&diff["unobserved"], "rewrite")["reason"].as_str().unwrap().contains("not offered"), "{diff:#}");
}

#[test]
fn diff_puts_a_new_fail_open_first() {
    let folder = project(NEW, &rewrite("rewritten"));
    folder.write("scenarios/a-first.toml", rewrite("rewritten").replace("\"block\"", "\"rewrite\""));
    let ran = folder.run(&["diff", NEW, OLD]).exits(0).says("behaviour  a-first");
    assert!(ran.stdout.starts_with("NOW FAILS OPEN  rewrite\n"), "{}", ran.stdout);
}

#[test]
#[ignore = "slow"]
fn nightly_sorts_and_locates_what_it_finds() {
    let folder = project(OLD, &rewrite("ran"));
    let lapses =
        format!("means = 'block'\nhook = [{{ command = '{HOLDS_ON_OLD}' }}]\nexpect = [{{ outcome = 'blocked' }}]");
    folder.write("scenarios/lapses.toml", lapses);
    folder.write("scenarios/broken.toml", "session.prepare = 'false'\nexpect = [{ outcome = 'ran' }]");
    let night = folder.run(&["nightly", "--agent", NEW, "--out", "out", "--format", "json"]).exits(1).json();
    let findings = &night["findings"];
    assert_eq!(json!([findings[0]["subject"], findings[0]["kind"]]), json!(["lapses", "fails-open"]));
    assert_eq!(find(findings, "rewrite")["kind"], "change");
    assert_eq!(find(findings, "rewrite")["boundaries"][0]["first"], "0.131.0");
    assert_eq!(find(findings, "broken")["kind"], "unobserved");
    assert!(
        folder
            .read("out/summary.md")
            .contains("## Now fails open (1)\n\n- `lapses` on codex 0.131.0, changed at 0.131.0")
    );
    let repro = findings[0]["repro"].as_str().unwrap();
    assert!(folder.read("out/summary.md").contains(repro));
    folder.run(&Vec::from_iter(repro.split(' ').skip(1))).exits(1).says("expected blocked, saw ran");
    assert!(folder.read("out/junit.xml").contains("<failure"));
    folder.run(&["report", "out/nightly.json"]).says("lapses");
}

#[test]
#[ignore = "slow"]
fn nightly_tells_a_flake_from_a_change() {
    let (folder, shared) = (Folder::new(), Folder::new());
    // Sessions share nothing, so the guard takes each exit code from a pipe: it lapses only once.
    let pipe = shared.path().join("codes");
    rustix::fs::mknodat(rustix::fs::CWD, &pipe, rustix::fs::FileType::Fifo, 0o666.into(), 0).unwrap();
    let mut codes = std::fs::File::options().read(true).write(true).open(&pipe).unwrap();
    std::io::Write::write_all(&mut codes, b"02222222").unwrap();
    let guard = format!("grep -q forbidden || exit 0; echo No. >&2; exit $(head -c 1 {})", pipe.display());
    let config = format!("builtin = false\nruntime_schemas = false\npins = ['{OLD}']\nguard.hook = '{guard}'\n");
    let expose = format!("guard.expose = ['{}']\n", shared.path().display());
    folder.write("hookproof.toml", config + &expose + "case = [{ name = 'touch', blocks = 'touch forbidden' }]");
    let args = ["nightly", "guard/touch/direct", "--agent", NEW, "--out", "out", "--format", "json"];
    let night = folder.run(&args).exits(3).json();
    assert_eq!(find(&night["findings"], "guard/touch/direct")["kind"], "flake");
    assert!(night["results"].as_array().unwrap().iter().any(|result| result["means"] == "allow"), "{night:#}");
}

#[test]
#[ignore = "slow"]
fn nightly_reports_a_new_gap_of_the_guards_and_no_old_one() {
    let folder = Folder::new();
    folder.write("hookproof.toml", format!("builtin = false\nruntime_schemas = false\npins = ['{OLD}']\n{LAPSING}"));
    let args = ["nightly", "after-cd", "open-shell", "--agent", NEW, "--out", "out", "--format", "json"];
    let night = folder.run(&args).exits(1).json();
    let of_guard = |finding: &&Value| finding["subject"].as_str().unwrap().starts_with("guard/");
    let findings: Vec<_> = night["findings"].as_array().unwrap().iter().filter(of_guard).collect();
    let [finding] = findings[..] else { panic!("{findings:#?}") };
    assert_eq!(json!([finding["subject"], finding["kind"]]), json!(["guard/touch/after-cd", "fails-open"]));
    assert!(!folder.read("out/summary.md").contains("hookproof bump"));
    assert_eq!(folder.read("out/junit.xml").matches("<failure").count(), 1);
}

#[test]
#[ignore = "slow"]
fn a_fail_open_that_its_scenario_expects_fails_the_nights_report_and_not_the_gate() {
    let folder = project(OLD, &rewrite("ran"));
    let expect =
        "[{ outcome = 'blocked' }, { agent = 'codex', since = '0.131.0', outcome = 'ran', fails_open = true }]";
    folder.write(
        "scenarios/lapses.toml",
        format!("means = 'block'\nhook = [{{ command = '{HOLDS_ON_OLD}' }}]\nexpect = {expect}"),
    );
    folder.run(&["nightly", "lapses", "--agent", NEW, "--out", "out"]).exits(1).says("passes the gate");
    assert_eq!(folder.read("out/junit.xml").matches("<failure").count(), 1);
    folder.run(&["report", "out/nightly.json"]).says("nightly/lapses");
}

#[test]
fn nightly_with_nothing_new_runs_nothing() {
    let folder = project(NEW, &rewrite("ran"));
    folder.run(&["nightly", "--agent", NEW, "--out", "out"]).exits(0).says("nothing newer than 0.131.0");
    assert_eq!(serde_json::from_str::<Value>(&folder.read("out/nightly.json")).unwrap()["results"], json!([]));
}
