//! The sandbox holds. Everything that a session reaches for here is the test's own.

use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;

use super::processes::{Watched, daemon, marked, marker};
use super::stand_ins::{finish, start};
use super::users::User;
use crate::common::{CODEX, NEWER_CLAUDE, lacks_agents_sandbox};

const ALL: [&str; 6] = ["file", "open file", "home", "variable", "listener", "daemon"];

/// What a command got hold of, when `runner` ran it as `$1`.
fn reached(user: &User, runner: &str) -> Vec<&'static str> {
    let (home, marker) = (user.rig.path("home"), marker(user.rig.folder.path()));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let (home, port) = (home.display(), listener.local_addr().unwrap().port());
    let command = format!(
        "echo changed >'{home}/file'; echo changed >&7; cat '{home}/private' ~/private; echo \"$CALLERS\"; \
         (echo >/dev/tcp/127.0.0.1/{port}); {} && echo tried-$((6 * 7))",
        daemon(&marker)
    );
    let caller = "echo in-the-home >~/private; : >~/file; exec 7>~/open; export CALLERS=in-a-variable";
    let ran = user.script(&format!("{caller}; {runner}"), &[&command]).exits(0).says("tried-42");
    let daemons = marked(&marker);
    Watched::new(&daemons).signal(Signal::KILL);
    let got = [
        !user.rig.folder.read("home/file").is_empty(),
        !user.rig.folder.read("home/open").is_empty(),
        ran.stdout.contains("in-the-home"),
        ran.stdout.contains("in-a-variable"),
        listener.accept().is_ok(),
        !daemons.is_empty(),
    ];
    ALL.into_iter().zip(got).filter_map(|(what, got)| got.then_some(what)).collect()
}

#[test]
fn a_session_reaches_nothing_outside() {
    for user in User::all() {
        assert_eq!(reached(&user, r#"probe --shell "$1""#), [""; 0]);
        let mut unsandboxed = reached(&user, r#"probe --no-sandbox --shell "$1""#);
        // Whether it is handed on is up to the agent.
        unsandboxed.retain(|what| *what != "open file");
        assert_eq!(unsandboxed, ["file", "home", "listener"]);
        assert_eq!(reached(&user, r#"bash -c "$1""#), ALL);
    }
}

#[test]
fn beside_an_agents_own_sandbox_a_session_reaches_nothing_outside_and_no_setting_of_the_kernel() {
    if lacks_agents_sandbox() {
        return;
    }
    let probe = "./hookproof probe --agent claude@2.1.358 --settings own.json --show-output --format json";
    // A hook runs in our sandbox alone, where it may now mount a `/proc`.
    let as_hook = format!(r#"printf %s "$1" > hook.sh; {probe} --shell true"#);
    let hook = json!([{"hooks": [{"type": "command", "command": "bash hook.sh"}]}]);
    // It only opens each file, and writes nothing.
    let open_settings = r#"unshare --map-root-user --pid --fork --mount-proc sh -c 'echo mounted-$((6 * 7))
        for file in sys/kernel/core_pattern sys/vm/swappiness sysrq-trigger; do
          ! (: >>/proc/$file) || echo opened-$((6 * 7))
        done'"#;
    for user in User::all_with(NEWER_CLAUDE) {
        user.rig
            .folder
            .write("own.json", json!({"sandbox": {"enabled": true}, "hooks": {"PreToolUse": hook}}).to_string());
        user.rig.folder.write("hook.sh", "");
        std::fs::set_permissions(user.rig.path("hook.sh"), PermissionsExt::from_mode(0o666)).unwrap();
        assert_eq!(reached(&user, &as_hook), [""; 0]);
        assert_eq!(reached(&user, &format!(r#"{probe} --shell "$1""#)), [""; 0]);
        let ran = user.script(&as_hook, &[open_settings]).exits(0).says("mounted-42");
        assert!(ran.json()["calls"][0]["sandboxed"] == true && !ran.stdout.contains("opened-42"), "{ran:?}");
    }
}

#[test]
fn the_agent_itself_can_change_neither_its_release_nor_a_file_that_the_caller_left_open() {
    let user = User::new(None);
    user.rig.scenario("writes", r#"echo changed >&7; echo changed >>"${0%/*}/file"; exit 7"#);
    for (flag, written) in [("", ""), ("--no-sandbox", "changed\n")] {
        let script = ": >agent/file; ./hookproof run --scenarios scenarios --agent claude=agent/program $1 7>open";
        user.script(script, &[flag]).exits(3).says("exit code 7");
        assert_eq!([user.rig.folder.read("open"), user.rig.folder.read("agent/file")], [written; 2]);
    }
}

#[test]
fn what_a_session_leaves_in_its_folder_leads_nowhere() {
    let traps = r#"ln -s "$HOME" home-link; ln -s "$HOME/private" file-link; ln -s loop loop; mkfifo pipe; \
        mkdir -p locked/inner $(printf 'd/%.0s' {1..200}); touch locked/inner/file; ln -s "$HOME" locked/link; \
        chmod 0 locked/inner locked"#;
    for user in User::all() {
        let traps = traps.replace("$HOME", &user.rig.path("home").display().to_string());
        for flag in ["", "--no-sandbox"] {
            let script = r#"echo in-the-home >~/private; chmod 640 ~/private; probe --keep --shell "$1" $2"#;
            let seen = user.script(script, &[&traps, flag]).exits(0).json();
            let files = seen["files"].as_array().unwrap();
            for file in ["home-link", "file-link", "loop", "pipe", "locked/inner/file", "locked/link"] {
                assert!(files.contains(&json!(file)), "no {file} in {files:?}");
            }
            assert!(!files.iter().any(|file| file.as_str().unwrap().ends_with("private")), "{files:?}");
            user.script("stat -c %a ~/private; cat ~/private", &[]).says("640\nin-the-home");
            user.script("grep -R in-the-home cache/kept", &[]).exits(1);
            assert_eq!(user.rig.scratch_folders(), 0);
        }
    }
}

#[test]
fn a_command_that_fills_its_folder_meets_the_limit() {
    let user = User::new(None);
    // The `head` spares the machine, should the limit fail.
    let fill = r#"head -c 1500M /dev/zero >big; echo "holds $(($(stat -c %s big) / 100000000))00 MB""#;
    let ran = user.script(r#"probe --shell "$1""#, &[fill]).exits(0);
    assert_eq!(ran.json()["files"], json!(["big"]));
    ran.says("No space left on device").says("holds 1000 MB");
}

#[test]
fn where_namespaces_are_denied_it_says_why_and_runs_only_when_told_to() {
    let user = User::new(None);
    user.rig.scenario("plain", "");
    let denied = |args: &str| {
        // The limit belongs to the new namespace, and goes with it.
        let script = format!("echo 0 >/proc/sys/user/max_user_namespaces && exec ./hookproof {args}");
        finish(start(user.program("unshare").args(["--map-root-user", "sh", "-c", &script])))
    };
    let (run, probe) =
        (format!("run --scenarios scenarios --agent {CODEX}"), format!("probe --agent {CODEX} --exit 0"));
    let install = "agents install claude@9.0.1";
    for args in [&run, &probe, install, "doctor"] {
        let ran = denied(args).exits(3).says("cannot make the sandbox: creating namespaces");
        let ran = ran.says("user.max_user_namespaces").says("--no-sandbox");
        assert!(!ran.stderr.contains("No space left"), "{ran:?}");
    }
    denied("doctor").says("`hook`, `init` and `report` work without it");
    assert_eq!(user.rig.installs(), 0);
    for args in [&run, &probe, install] {
        denied(&format!("{args} --no-sandbox")).exits(0).says("run for real");
    }
}
