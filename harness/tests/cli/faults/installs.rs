//! Installs that go wrong, and caches that are damaged.

use std::fs;
use std::io::{BufRead, BufReader, Write};

use serde_json::json;

use super::processes::Pipe;
use super::stand_ins::{Rig, assert_error, finish, result, start};
use crate::common::{CODEX, Ran};

const INSTALL: &str = "agents install claude@9.0.1";

#[test]
fn a_failed_install_gives_its_cause_and_leaves_nothing() {
    let rig = Rig::new();
    for (fault, cause) in [
        ("printf 'npm warn a\\nnpm warn b\\nnpm warn c\\nnpm error code ECONNRESET\\n' >&2; exit 1", "ECONNRESET"),
        ("echo 'node: not found' >&2; exit 127", "node: not found"),
        ("kill -9 $$", "exit code 137"),
        ("rm node_modules/agent/claude", "holds no program"),
        ("truncate -s 40 node_modules/agent/claude", "gave no version"),
        ("sed -i s/9.0.1/9.0.2/ node_modules/agent/claude", "says that it is 9.0.2"),
        ("echo 'npm warn tar TAR_ENTRY_ERROR ENOSPC: no space left' >&2", "is full"),
        ("echo 'npm error code ETARGET' >&2; exit 1", "the registry has no package of it"),
    ] {
        rig.run_with(INSTALL, &[("FAULT", fault)]).exits(3).says("cannot install claude@9.0.1").says(cause);
        assert_eq!(rig.scratch_folders(), 0, "{fault}");
        assert!(!rig.path("cache/releases/claude/9.0.1").exists(), "{fault}");
    }
    rig.run(INSTALL).exits(0);
    assert_eq!(rig.installed(), ["9.0.1"]);
}

#[test]
fn a_release_that_does_not_exist_is_bad_usage() {
    let fault = [("FAULT", "echo 'npm error code ETARGET' >&2; exit 1")];
    Rig::new().run_with("agents install claude@9.0.7", &fault).exits(2).says("the nearest are 9.0.3, 9.0.4");
}

#[test]
fn a_package_with_another_digest_than_the_pin_is_refused() {
    let rig = Rig::new();
    let pin = |digest: &str| {
        let digests = json!({"linux-x64": digest, "linux-arm64": digest});
        let pin = json!({"format": 1, "agent": "claude", "version": "9.0.1", "digests": digests});
        rig.folder.write("pins/claude/9.0.1/pin.json", pin.to_string());
    };
    rig.folder.write("hookproof.toml", "vendor = 'pins'");
    pin("sha512-served");
    rig.run(INSTALL).exits(0);
    pin("sha512-other");
    rig.run(INSTALL).exits(3).says("has the digest sha512-served, and the pin says sha512-other");
    assert!(rig.installed().is_empty());
}

#[test]
fn without_npm_or_after_a_failed_install_other_releases_still_run() {
    let rig = Rig::new();
    rig.scenario("plain", "");
    rig.folder.run(&["agents", "install", CODEX]).exits(0);
    let args = ["run", "--scenarios", "scenarios", "--agent", "codex@0.129.99", "--agent", CODEX, "--format", "json"];
    rig.folder.write("failing/npm", "#!/bin/sh\necho 'npm error code ENOTFOUND' >&2; exit 1");
    for (path, cause) in [("empty", "`npm` is not on PATH"), ("failing", "ENOTFOUND")] {
        let report = Ran::of(rig.folder.command(&args).env("PATH", rig.path(path))).exits(3).json();
        assert_error(&result(&report, &[("version", "0.129.99")]), cause);
        assert_eq!(result(&report, &[("version", "0.150.1")])["status"], "pass");
    }
    rig.run_with("doctor", &[("PATH", "/nowhere")]).exits(3).says("install Node.js");
}

#[test]
fn a_warm_cache_needs_no_npm() {
    let rig = Rig::new();
    rig.scenario("plain", "exit 7");
    rig.run(INSTALL).exits(0);
    let calls = rig.folder.read("bin/calls");
    rig.run(INSTALL).exits(0);
    rig.run("run --scenarios scenarios --agent claude@9.0.1").exits(3).says("exit code 7");
    assert_eq!(rig.folder.read("bin/calls"), calls);
}

#[test]
fn a_damaged_release_is_installed_again() {
    let rig = Rig::new();
    rig.folder.write("hookproof.toml", "pins = ['claude@9.0.1']");
    rig.run(INSTALL).exits(0);
    for damage in [
        "rm 9.0.1/claude",
        "chmod -x 9.0.1/claude",
        "truncate -s 10 9.0.1/padding",
        "printf x | dd of=9.0.1/padding bs=1 seek=9 conv=notrunc",
        "printf x | dd of=9.0.1/claude conv=notrunc; touch -t 200101010000 9.0.1/claude",
        "rm 9.0.1/hookproof-release.json",
        "truncate -s 30 9.0.1/hookproof-release.json",
        "rm -r 9.0.1; touch 9.0.1",
        "rm -r 9.0.1; ln -s nowhere 9.0.1",
    ] {
        let before = rig.installs();
        finish(start(rig.program("sh").args(["-ec", damage]).current_dir(rig.path("cache/releases/claude")))).exits(0);
        rig.run("agents list").exits(0).says("damaged");
        rig.run("doctor").says("damaged");
        assert_eq!(rig.installs(), before, "{damage}");
        rig.run(INSTALL).exits(0);
        assert_eq!((rig.installs(), rig.installed()), (before + 1, vec!["9.0.1".to_owned()]), "{damage}");
    }
}

#[test]
fn damage_that_keeps_size_and_time_is_named_by_an_install_and_a_mere_copy_is_none() {
    let rig = Rig::new();
    rig.run(INSTALL).exits(0);
    let entry = rig.path("cache/releases/claude/9.0.1");
    let change = |script: &str| finish(start(rig.program("sh").args(["-ec", script]).current_dir(&entry))).exits(0);
    change("touch -t 200101010000 hookproof-release.json");
    rig.run(INSTALL).exits(0);
    assert_eq!(rig.installs(), 1);
    change("printf x | dd of=padding bs=1 seek=9 conv=notrunc; touch -t 200101010000 padding");
    rig.run(INSTALL).exits(0).says(&format!("{} is damaged: a file has other contents", entry.display()));
    assert_eq!(rig.installs(), 2);
}

#[test]
fn a_cache_that_cannot_be_made_is_named() {
    let rig = Rig::new();
    fs::write(rig.path("cache"), "").unwrap();
    rig.run(INSTALL).exits(3).says(&format!("cannot use the cache at {}", rig.path("cache").display()));
    rig.run("doctor").exits(3).says("set HOOKPROOF_CACHE");
}

#[test]
fn eight_processes_on_a_cold_cache_install_once() {
    let rig = Rig::new();
    let mut go_on = Pipe::new(&rig.path("bin/go-on"));
    let mut all: Vec<_> =
        (0..8).map(|_| start(rig.command(INSTALL).env("FAULT", r#"read -r _ <"$here/go-on""#))).collect();
    // The install is held up until each has found the cache cold.
    for child in &mut all {
        let mut line = String::new();
        BufReader::new(child.stderr.as_mut().unwrap()).read_line(&mut line).unwrap();
        assert_eq!(line, "installing claude@9.0.1\n");
    }
    go_on.0.write_all(&[b'\n'; 8]).unwrap();
    all.into_iter().for_each(|child| drop(finish(child).exits(0)));
    assert_eq!((rig.installs(), rig.scratch_folders()), (1, 0));
    assert_eq!(rig.installed(), ["9.0.1"]);
}
