//! `repro` and `probe --save`.

use std::path::Path;

use super::{NEW, OLD, project, rewrite, tree};
use crate::common::{CODEX, Folder, Ran};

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
