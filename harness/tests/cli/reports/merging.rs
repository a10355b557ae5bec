use serde_json::{Value, json};

use super::{rendered, result, saved};
use crate::common::{CODEX, Folder, NEWER_CODEX};

fn column(report: &Value, key: &str) -> Vec<Value> {
    report["results"].as_array().unwrap().iter().map(|result| result[key].clone()).collect()
}

#[test]
fn the_newer_result_wins_in_any_order_and_after_any_merge() {
    let folder = Folder::new();
    let save = |file: &str, created: &str, scenario: &str, status: &str| {
        let results = [result(scenario, CODEX, json!({"status": status}))];
        folder.write(file, json!({"format": 1, "created": created, "results": results}).to_string());
    };
    save("old.json", "2026-01-01T12:00:00+05:00", "a", "fail");
    save("new.json", "2026-01-01T08:00:00Z", "a", "pass");
    save("newest.json", "2026-02-01T00:00:00Z", "b", "pass");
    folder.run(&["report", "old.json", "newest.json", "--output", "merged.json"]).exits(1);
    for files in [["new.json", "merged.json"], ["merged.json", "new.json"]] {
        let merged = folder.run(&["report", files[0], files[1], "--format", "json"]).exits(0).json();
        assert_eq!(column(&merged, "scenario"), ["a", "b"]);
    }
}

#[test]
fn results_of_one_run_never_replace_each_other() {
    let results = [result("a", CODEX, json!({"status": "fail"})), result("a", CODEX, json!({}))];
    let merged = saved(json!({"results": results})).run(&["report", "saved.json", "saved.json", "--format", "json"]);
    assert_eq!(column(&merged.exits(1).json(), "status"), ["fail", "pass"]);
}

#[test]
fn shards_partition_a_run() {
    let listed = |shard: &[&str]| {
        let args = [&["run", "--list", "--agent", CODEX, "--agent", NEWER_CODEX], shard].concat();
        Folder::new().run(&args).exits(0).stdout
    };
    let whole = listed(&[]);
    for count in [1, 2, 7] {
        let parts: Vec<String> = (1..=count).map(|index| listed(&["--shard", &format!("{index}/{count}")])).collect();
        assert_eq!(parts.concat(), whole);
        assert!(parts.iter().all(|part| part.lines().count().abs_diff(whole.lines().count() / count) <= 1));
    }
}

#[test]
fn real_shards_merge_and_a_missing_one_is_said() {
    let folder = Folder::new();
    for (shard, file) in [("1/2", "1.json"), ("2/2", "2.json")] {
        let run = ["run", "pre-tool-use/ask", "--exact", "--agent", CODEX, "--agent", NEWER_CODEX];
        folder.run(&[&run[..], &["--shard", shard, "--output", file]].concat()).exits(0);
    }
    for format in ["text", "junit", "markdown", "html"] {
        let ran = folder.run(&["report", "1.json", "--format", format, "--output", "part.json"]).exits(3);
        assert!(ran.stdout.contains("shard 2/2 is missing"), "{format}");
    }
    folder.run(&["report", "part.json"]).exits(3);
    for files in [["2.json", "1.json"], ["part.json", "2.json"]] {
        let merged = folder.run(&["report", files[0], files[1], "--format", "json"]).exits(0).json();
        assert_eq!(column(&merged, "version"), ["0.150.1", "0.177.3"]);
        assert!(merged["created"].is_string());
    }
}

#[test]
fn a_failure_outranks_a_missing_shard() {
    let results = [result("a", CODEX, json!({"status": "fail"}))];
    let folder = saved(json!({"shard": {"index": 2, "count": u64::MAX}, "results": results}));
    rendered(&folder, "text").exits(1).says("Incomplete: shards 1/");
}

#[test]
fn a_minimal_report_opens_in_every_format() {
    let folder = saved(json!({"results": [{"scenario": "pre-tool-use/ask", "agent": "codex", "version": "0.150.1",
                                           "status": "pass", "fails_open": true, "observation": {}}]}));
    for format in ["text", "json", "junit", "markdown", "html"] {
        rendered(&folder, format).exits(0).says("pre-tool-use/ask");
    }
}

#[test]
fn what_is_no_report_is_refused_by_name() {
    let folder = Folder::new();
    for (contents, complaint) in [
        ("", "it is empty"),
        (r#"{"format": 1, "results": ["#, "it is cut short"),
        ("<testsuites/>", "it is no JSON object"),
        ("[1]", "it is no JSON object"),
        (r#"{"results": []}"#, "it has no `format`"),
        (r#"{"format": 1, "calls": []}"#, "it has no `results`"),
        (r#"{"format": 2}"#, "upgrade hookproof"),
        (r#"{"format": 2, "results": 0}"#, "upgrade hookproof"),
        (r#"{"format": 1, "results": [{}]}"#, "missing field `scenario` at line 1"),
        (r#"{"format": 1, "results": [], "created": "today"}"#, "expected a time"),
        (r#"{"format": 1, "results": [], "shard": {"index": 3, "count": 2}}"#, "no shard 3 of 2"),
    ] {
        folder.write("bad.json", contents);
        folder.run(&["report", "bad.json"]).exits(2).says("bad.json").says(complaint);
    }
    folder.run(&["report", "absent.json"]).exits(2).says("cannot read absent.json");
}

#[test]
fn two_projects_with_one_hook_keep_their_own_results() {
    let folder = Folder::new();
    for (project, code) in [("api", 1), ("web", 0)] {
        folder.write(&format!("{project}/code"), (2 * code).to_string());
        let hook = "echo No. >&2; exit $(cat co?e)";
        let flags = ["--agent", CODEX, "--hook", hook, "--allows", "true", "--output", &format!("{project}.json")];
        folder.run(&[&["check", "--project", project], &flags[..]].concat()).exits(code);
    }
    folder.run(&["report", "api.json", "web.json"]).exits(1).says("1 passed, 1 failed");
}

#[test]
fn shards_of_two_guards_make_no_whole() {
    let folder = Folder::new();
    for (hook, shard, file) in [("true", "1/2", "a.json"), ("exit 0", "2/2", "b.json"), ("true", "2/2", "c.json")] {
        let flags = ["--hook", hook, "--shard", shard, "--output", file];
        folder.run(&[&["check", "--agent", CODEX, "--allows", "true", "--allows", "ls"], &flags[..]].concat()).exits(0);
    }
    folder.run(&["report", "a.json", "b.json"]).exits(3).says("of different guards");
    folder.run(&["report", "a.json", "c.json"]).exits(0);
}
