//! A terminal that hookproof cannot read, and a run that is killed while an agent has one.

use rustix::process::{Pid, Signal, kill_process};

use super::processes::{Watched, descendants, marked, marker};
use super::stand_ins::{LOCAL_CLAUDE, Rig, assert_error, finish, start};
use crate::common::{NEWER_CLAUDE, NEWER_CODEX, PROGRAM};

#[test]
fn a_screen_that_is_not_known_is_an_error_that_shows_it() {
    let rig = Rig::new();
    rig.scenario("strange", r"printf '\e[1mPick\e[0m a colour:\n  1. Yes\n'; read -r");
    // The usual deadline would end it with another message.
    let ran = rig.run(&format!("run --scenarios scenarios --interface terminal --format json --agent {LOCAL_CLAUDE}"));
    let result = ran.exits(3).json()["results"][0].take();
    assert_error(&result, "a screen that hookproof does not know");
    assert_error(&result, "Pick a colour:");
}

#[test]
fn an_agent_that_leaves_its_terminal_early_is_an_error() {
    let rig = Rig::new();
    rig.scenario("gone", "echo 'Please log in.'; exit 0");
    let ran = rig.run(&format!("run --scenarios scenarios --interface terminal --format json --agent {LOCAL_CLAUDE}"));
    assert_error(&ran.exits(3).json()["results"][0], "Please log in.");
}

#[test]
fn a_killed_run_leaves_no_process_of_a_real_terminal() {
    for release in [NEWER_CODEX, NEWER_CLAUDE] {
        let rig = Rig::new();
        rig.folder.run(&["agents", "install", release]).exits(0);
        let marker = marker(rig.folder.path());
        // The marker is put together by the hook, so that no other command line has it.
        let (head, tail) = marker.split_at(3);
        let hook = format!("bash -c 'exec -a {head}\"\"{tail} sleep 600'");
        let mut command = std::process::Command::new(PROGRAM);
        command.args(["probe", "--interface", "terminal", "--agent", release, "--hook", &hook]);
        let mut child = start(command.current_dir(rig.folder.path()));
        // Nothing outside the sandbox can be signalled from inside, so the hook is looked for.
        while marked(&marker).is_empty() {
            assert!(child.try_wait().unwrap().is_none(), "{:?}", finish(child));
            std::thread::yield_now();
        }
        let tree = Watched::new(&descendants(Pid::from_child(&child)));
        assert!(!tree.have_ended());
        kill_process(Pid::from_child(&child), Signal::KILL).unwrap();
        finish(child);
        tree.await_end();
        assert_eq!(marked(&marker), [], "{release}");
    }
}
