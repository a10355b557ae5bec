//! `repro` and `probe --save`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::{NEW, OLD, project, rewrite, tree};
use crate::common::{CODEX, DENY, Folder, NEWER_CODEX, Ran};
use crate::project::shell;

#[test]
fn a_repro_folder_holds_nothing_of_the_user_and_replays_elsewhere() {
    let (folder, elsewhere) = (project(NEW, &rewrite("rewritten")), Folder::new());
    let out = elsewhere.path().to_str().unwrap();
    let mut repro = folder.command(&["repro", "rewrite", "--agent", OLD, "--out", out]);
    Ran::of(repro.env("A_TOKEN", "a-private-value")).exits(1);
    let files = tree(elsewhere.path());
    for name in ["scenario.toml", "transcript.jsonl", "observation.json", "settings/home/.codex/hooks.json"] {
        assert!(!files[Path::new(name)].is_empty(), "{name}");
    }
    for private in ["a-private-value", folder.path().to_str().unwrap(), out] {
        assert!(files.values().all(|text| !text.contains(private)), "{private}");
    }
    let readme = elsewhere.read("README.md");
    assert!(readme.contains("- outcome: `rewritten`") && readme.contains("- call: `shell: ran`"), "{readme}");
    let replay = readme.lines().find_map(|line| line.strip_prefix("hookproof ")).unwrap();
    elsewhere.run(&Vec::from_iter(replay.split(' '))).exits(1).says("expected rewritten, saw ran");
    folder.run(&["repro", "rewrite", "--agent", OLD, "--out", out]).exits(2).says("exists already");
}

#[test]
fn a_saved_probe_passes_until_its_hook_changes() {
    let folder = Folder::new();
    let hook = r#"{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"echo No. >&2; exit 2"}]}]}}"#;
    folder.write("hooks.json", hook);
    folder
        .write("config.toml", "[[hooks.PreToolUse]]\nhooks = [{ type = 'command', command = 'echo No. >&2; exit 2' }]");
    let probes = [
        ["--exit", "2", "--save", "scripted.toml"],
        ["--settings", "hooks.json", "--save", "from-json.toml"],
        ["--settings", "config.toml", "--save", "from-toml.toml"],
    ];
    for flags in probes {
        folder.run(&[&["probe", "--agent", CODEX], &flags[..]].concat()).exits(0);
        folder.run(&["run", "--scenarios", flags[3], "--agent", CODEX]).exits(0).says("1 passed");
    }
    folder.run(&[&["probe", "--agent", CODEX], &probes[0][..]].concat()).exits(2).says("exists already");
    folder.write("scripted.toml", folder.read("scripted.toml").replace("exit = 2", "exit = 0"));
    folder.run(&["run", "--scenarios", "scripted.toml", "--agent", CODEX]).exits(1);
}

fn asking_guard() -> Folder {
    let (project, ask) = (Folder::new(), DENY.replace("deny", "ask"));
    project.write("guard.sh", format!("#!/bin/sh\n! grep -q publish || echo '{ask}'\n"));
    project.write(
        ".codex/hooks.json",
        r#"{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"./guard.sh"}]}]}}"#,
    );
    project.write("hookproof.toml", format!("pins = ['{CODEX}']\nbuiltin = false\nruntime_schemas = false\n[[case]]\nname = 'it'\nstops = 'echo publish'\n"));
    project
}

#[test]
fn a_guards_bundle_replays_the_refusal_of_its_answer_without_its_script() {
    for is_committed in [false, true] {
        let (project, elsewhere) = (asking_guard(), Folder::new());
        shell(project.path(), if is_committed { "git init -q; git add -A" } else { "git init -q" });
        let out = elsewhere.path().to_str().unwrap();
        project.run(&["repro", "guard/it/direct", "--agent", CODEX, "--out", out]).exits(1);
        drop(project);
        let readme = elsewhere.read("README.md");
        let listed = readme
            .split("## Files")
            .nth(1)
            .unwrap()
            .lines()
            .filter_map(|line| line.strip_prefix("- `")?.split_once("`:"));
        let listed = BTreeSet::from_iter(listed.map(|(name, _)| name).chain(["", "README.md"]).map(PathBuf::from));
        assert_eq!(listed, tree(elsewhere.path()).into_keys().collect());
        let replay = readme.lines().find_map(|line| line.strip_prefix("hookproof ")).unwrap();
        elsewhere.run(&Vec::from_iter(replay.split(' '))).exits(1).says("unsupported permissionDecision:ask");
    }
}

#[test]
#[ignore = "slow"]
fn a_bundle_that_would_end_otherwise_is_not_written() {
    let project = asking_guard();
    shell(project.path(), "git init -q; git add -A");
    project.write(".codex/rules/mine.rules", r#"prefix_rule(pattern=["echo", "publish"], decision="forbidden")"#);
    project
        .run(&["repro", "guard/it/direct", "--agent", CODEX, "--out", "bug"])
        .exits(3)
        .says("its replay ends otherwise");
    assert!(!project.path().join("bug").exists());
}

#[test]
#[ignore = "slow"]
fn the_gate_and_a_diff_say_where_the_pin_fails_in_the_same_way() {
    let project = asking_guard();
    let gate = project
        .run(&["gate", NEWER_CODEX, "guard/it/direct"])
        .exits(1)
        .says("it fails in the same way on codex@0.150.1")
        .stdout;
    let verdict = "codex@0.177.3 may not be pinned: your guard fails 1 case, as it does on the pin";
    assert!(gate.lines().last().unwrap().starts_with(verdict), "{gate}");
    let diff = project.run(&["diff", CODEX, NEWER_CODEX, "guard/it/direct"]).exits(0).stdout;
    assert!(
        diff.starts_with("Your guard: of 1 case, 0 now fail open") && diff.contains("on both  guard/it/direct"),
        "{diff}"
    );
}
