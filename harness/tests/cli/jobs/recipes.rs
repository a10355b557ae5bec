//! Each recipe passes as the manual has it, and a broken copy of it fails with the right cause.

use std::collections::BTreeSet;

use super::{BOTH, check, verdicts};
use crate::common::{Folder, Ran};

const PAGE: &str = include_str!("../../../../docs/hooks.md");

/// A folder with the recipe, in whose hook `broken` takes the place of `sound`.
#[track_caller]
fn recipe(name: &str, (sound, broken): (&str, &str)) -> Folder {
    let file = format!("{name}.py");
    let section = PAGE.split("\n## ").find(|section| section.contains(&format!("/{file}"))).unwrap();
    let block =
        |language: &str| section.split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap();
    let linted = std::fs::read_to_string(format!("{}/examples/recipes/{file}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    assert_eq!(block("python"), linted);
    assert!(linted.contains(sound));
    let folder = Folder::new();
    folder.write("hookproof.toml", block("toml"));
    folder.write(&file, linted.replace(sound, broken));
    folder
}

/// Takes the twins out of a recipe's project file.
fn without_twins(folder: Folder) -> Folder {
    let config = folder.read("hookproof.toml");
    folder.write(
        "hookproof.toml",
        String::from_iter(config.split_inclusive('\n').filter(|line| !line.starts_with("unless"))),
    );
    folder
}

/// Runs the recipe, and then its own cases with the broken hook.
#[track_caller]
fn prove(name: &str, fault: (&str, &str), expected: [&str; 2]) -> Ran {
    let distinct = |ran: &Ran| Vec::from_iter(BTreeSet::from_iter(verdicts(ran)));
    assert_eq!(distinct(&check(&recipe(name, ("", "")), &BOTH).exits(0)), ["claude pass", "codex pass"]);
    let broken = check(&without_twins(recipe(name, fault)), &BOTH).exits(1);
    assert_eq!(distinct(&broken), expected, "{}", broken.stdout);
    broken
}

#[test]
#[ignore = "slow"]
fn a_formatter_that_reads_only_file_path_fails_on_codex() {
    prove("format", ("else patched", "else []"), ["claude pass", "codex fail allowed"]).says("apply_patch");
}

#[test]
fn a_formatter_that_is_named_by_a_relative_path_is_not_found_after_a_cd() {
    let folder = without_twins(recipe("format", ("", "")));
    folder.write("hookproof.toml", folder.read("hookproof.toml").replace("${CLAUDE_PROJECT_DIR:-.}/", ""));
    assert_eq!(verdicts(&check(&folder, &BOTH[..1]).exits(1)), ["claude fail crashed", "claude pass"]);
}

#[test]
#[ignore = "slow"]
fn context_outside_its_envelope_reaches_no_model() {
    let bare = ("{\"hookSpecificOutput\": answer}", "answer");
    prove("context", bare, ["claude fail answer-ignored", "codex fail answer-refused"]);
}

#[test]
fn a_rewrite_without_an_allow_is_ignored_by_codex() {
    prove("rewrite", ("\"permissionDecision\": \"allow\", ", ""), ["claude pass", "codex fail answer-ignored"]);
}

#[test]
#[ignore = "slow"]
fn an_approver_that_crashes_fails() {
    prove("approve", ("import json", "import jsn"), ["claude fail crashed", "codex fail crashed"]);
}

#[test]
#[ignore = "slow"]
fn a_redactor_that_answers_both_agents_as_codex_leaks_on_claude() {
    prove("redact", ("sys.argv[1] == \"claude\"", "False"), ["claude fail answer-ignored", "codex pass"]);
}

#[test]
#[ignore = "slow"]
fn a_stop_hook_with_its_test_turned_round_sends_nobody_back() {
    prove("send_back", ("if tests", "if not tests"), ["claude fail allowed", "codex fail allowed"]);
}

/// Runs a recipe whose hook acts on everything, and gives the names of the results that fail.
fn overreaching(name: &str, fault: (&str, &str)) -> Vec<String> {
    let report = check(&recipe(name, fault), &BOTH[1..]).exits(1).json();
    let failed = report["results"].as_array().unwrap().iter().filter(|result| result["status"] == "fail");
    failed
        .map(|result| {
            format!("{} {}", result["scenario"].as_str().unwrap().rsplit('/').next().unwrap(), result["cause"])
        })
        .collect()
}

#[test]
#[ignore = "runs every recipe once more"]
fn a_hook_that_acts_on_everything_fails_only_its_twin() {
    for (name, condition) in [
        ("format", ("name.endswith(\".json\")", "True")),
        ("context", ("\"package\" in", "\"\" in")),
        ("rewrite", (".startswith(\"npm \")", "")),
        ("approve", (" == \"touch build.stamp\"", "")),
        ("redact", ("\"sk-\" in output", "\"4f9\" in output and (clean := str(clean).replace(\"4f9\", \"\"))")),
        ("send_back", ("tests.returncode and ", "")),
    ] {
        assert_eq!(overreaching(name, condition), ["unless 1 \"over-blocked\""], "{name}");
    }
}
