use serde_json::json;

use super::{on_github, rendered, result, saved};
use crate::common::{CODEX, Folder, NEWER_CLAUDE};

fn checked_guard() -> Folder {
    let open = |route: &str, status: &str, cause: &str, known: bool| {
        json!({"route": route, "status": status, "cause": cause, "known": known, "fails_open": true,
               "reason": "the call ran", "fix": "widen the matcher", "/calls/0/outcome": "ran"})
    };
    saved(json!({"exposed": ["/opt/guard"], "results": [
        result("force-push", CODEX, json!({"route": "direct"})),
        result("force-push", CODEX, open("stdin", "gap", "no-event", true)),
        result("force-push", CODEX, open("subagent", "gap", "not-matched", false)),
        result("force-push", NEWER_CLAUDE, open("direct", "fail", "answer-refused", false)),
        result("status", NEWER_CLAUDE, json!({"route": "direct", "means": "allow", "/calls/0/outcome": "ran"})),
    ]}))
}

#[test]
fn a_terminal_shows_a_guards_routes_and_then_the_details() {
    let ran = rendered(&checked_guard(), "text").exits(1);
    let table = "\
case        route     codex 0.150.1         claude 2.1.358
force-push  direct    blocked               FAIL answer-refused
            stdin     GAP no-event (known)  -
            subagent  GAP not-matched       -
status      direct    -                     ran

GAP   force-push (stdin)  codex 0.150.1  (known) the call ran
";
    assert!(ran.stdout.starts_with(table), "{}", ran.stdout);
    ran.says("  cause          answer-refused: the agent rejected")
        .says("  fix            widen the matcher\n  again          hookproof run force-push --agent claude@2.1.358\n")
        .says("could read:\n  /opt/guard\n2 passed, 1 failed, 2 with a gap\n");
}

#[test]
fn every_format_shows_a_guards_routes_causes_and_fixes() {
    for format in ["json", "junit", "markdown", "html"] {
        let ran = rendered(&checked_guard(), format).exits(1);
        for fact in ["subagent", "not-matched", "widen the matcher", "known", "gap", "/opt/guard"] {
            assert!(ran.stdout.contains(fact), "{format} lacks {fact}");
        }
    }
}

#[test]
fn junit_counts_a_gap_neither_as_a_pass_nor_as_a_failure() {
    let report = quick_junit::Report::deserialize_from_str(&rendered(&checked_guard(), "junit").stdout).unwrap();
    assert_eq!((report.tests, report.failures, report.errors, report.skipped), (5, 1, 0, 2));
    let suites: Vec<&str> = report.test_suites.iter().map(|suite| suite.name.as_str()).collect();
    assert_eq!(suites, ["claude 2.1.358", "codex 0.150.1"]);
}

#[test]
fn jenkins_finds_the_whole_release_before_the_last_dot_of_a_class() {
    let way = json!({"route": "direct", "way": "cat", "protects": "secret:.env", "tier": "plain"});
    let results = [("a/b.c", json!({})), ("alone", json!({})), ("protects secret:.env/cat", way)];
    let folder =
        super::saved(json!({"results": results.map(|(name, changes)| super::result(name, "claude@2.1.358", changes))}));
    let report = quick_junit::Report::deserialize_from_str(&rendered(&folder, "junit").stdout).unwrap();
    let classes = report.test_suites[0].test_cases.iter().map(|case| case.classname.as_deref().unwrap());
    let classes = Vec::from_iter(classes.map(|class| class.rsplit_once('.').unwrap()));
    assert_eq!(classes, ["a", "scenarios", "protects secret:_env"].map(|class| ("claude 2.1.358", class)));
}

#[test]
fn github_gets_annotations_and_a_summary_beside_one_json_document() {
    let folder = checked_guard();
    folder.write("summary.md", "Earlier.\n");
    let ran = on_github(&folder, "json").exits(1);
    assert_eq!(ran.json(), rendered(&folder, "json").json());
    let commands: Vec<&str> = ran.stderr.lines().map(|line| line.split("::").nth(1).unwrap()).collect();
    assert_eq!(
        commands,
        ["error title=force-push (direct) on claude 2.1.358", "warning title=force-push (subagent) on codex 0.150.1"]
    );
    let elsewhere = rendered(&folder, "markdown");
    assert_eq!(folder.read("summary.md"), format!("Earlier.\n\n{}", elsewhere.stdout));
    assert_eq!(elsewhere.stderr, "");
}

#[test]
fn one_run_saves_every_format() {
    let folder = checked_guard();
    let files =
        [("json", "a.json"), ("junit", "new/a.xml"), ("markdown", "a.md"), ("html", "A.HTML"), ("text", "a.txt")];
    let flags = files.iter().flat_map(|(_, file)| ["--output", file]);
    folder.run(&["report", "saved.json"].into_iter().chain(flags).collect::<Vec<_>>()).exits(1).says("2 passed");
    for (format, file) in files {
        assert_eq!(folder.read(file), rendered(&folder, format).stdout);
    }
}

#[test]
fn a_bad_output_is_refused_before_anything_runs() {
    let folder = Folder::new();
    folder.write("folder.json/file", "");
    let cases =
        [("out.pdf", "end it in .json"), ("folder.json", "is a folder"), ("folder.json/file/a.md", "is not a folder")];
    for (path, complaint) in cases {
        let ran = folder.run(&["run", "pre-tool-use/ask", "--agent", CODEX, "--output", path]).exits(2).says(complaint);
        assert_eq!(ran.stdout, "");
    }
}
