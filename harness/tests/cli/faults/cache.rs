//! The cache stays within its limit. Each stand-in release takes a little over 100 kB.

use std::io::Write;

use super::processes::Pipe;
use super::stand_ins::{Rig, finish, start};
use crate::common::Ran;

fn install(rig: &Rig, versions: &str, limit: &str) -> Ran {
    rig.run_with(&format!("agents install claude@{versions}"), &[("HOOKPROOF_CACHE_LIMIT", limit)])
}

#[test]
fn the_least_recently_used_release_goes_first() {
    let rig = Rig::new();
    rig.scenario("plain", "exit 7");
    install(&rig, "9.0.1..9.0.3", "350kB").exits(0);
    let run = |version: &str| {
        let args = format!("run --scenarios scenarios --agent claude@{version}");
        rig.run_with(&args, &[("HOOKPROOF_CACHE_LIMIT", "350 KB")]).says("exit code 7")
    };
    run("9.0.1");
    run("9.0.4").says("removed claude@9.0.2");
    assert_eq!(rig.installed(), ["9.0.1", "9.0.3", "9.0.4"]);
}

#[test]
fn pinned_releases_and_those_just_asked_for_stay() {
    let rig = Rig::new();
    rig.folder.write("hookproof.toml", "pins = ['claude@9.0.1']");
    install(&rig, "9.0.1..9.0.3", "0").exits(0).says("HOOKPROOF_CACHE_LIMIT allows");
    assert_eq!(rig.installed(), ["9.0.1", "9.0.2", "9.0.3"]);
    install(&rig, "9.0.4", "0").exits(0);
    assert_eq!(rig.installed(), ["9.0.1", "9.0.4"]);
    rig.run("agents prune").exits(0);
    assert_eq!(rig.installed(), ["9.0.1"]);
}

#[test]
fn a_release_in_use_is_neither_evicted_nor_pruned() {
    let rig = Rig::new();
    install(&rig, "9.0.1", "").exits(0);
    let [running, mut go_on] =
        ["running", "go-on"].map(|name| Pipe::new(&rig.path("cache/releases/claude/9.0.1").join(name)));
    rig.scenario("waits", r#"echo >"${0%/*}/running"; read -r <"${0%/*}/go-on"; test -s "${0%/*}/padding" && exit 7"#);
    let user = start(&mut rig.command("run --scenarios scenarios --agent claude@9.0.1"));
    running.await_line();
    install(&rig, "9.0.2", "0").exits(0);
    rig.run("agents prune").exits(0).says("kept claude@9.0.1, which is in use");
    go_on.0.write_all(b"\n").unwrap();
    finish(user).says("exit code 7");
    install(&rig, "9.0.3", "0").exits(0);
    assert_eq!(rig.installed(), ["9.0.3"]);
}

#[test]
fn a_cached_release_serves_without_npm_unless_its_manifest_is_of_another_kind() {
    let (rig, manifest) = (Rig::new(), "cache/releases/claude/9.0.1/hookproof-release.json");
    install(&rig, "9.0.1", "").exits(0);
    rig.run_with("agents install claude@9.0.1", &[("PATH", "")]).exits(0).says("claude@9.0.1");
    rig.folder.write(manifest, rig.folder.read(manifest).replace("\"contents\"", "\"other\""));
    install(&rig, "9.0.1", "").exits(0);
    assert_eq!(rig.installs(), 2);
    rig.folder.write(manifest, rig.folder.read(manifest).replace("\"format\": 1", "\"format\": 2"));
    install(&rig, "9.0.1", "").exits(2).says("upgrade hookproof");
}

#[test]
fn a_limit_that_is_no_size_is_refused() {
    let rig = Rig::new();
    for limit in ["lots", "-1", "5 parsecs"] {
        install(&rig, "9.0.1", limit).exits(2).says("HOOKPROOF_CACHE_LIMIT").says("`5GB`");
    }
    assert_eq!(rig.installs(), 0);
}
