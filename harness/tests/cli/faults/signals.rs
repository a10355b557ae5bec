//! A signal at any stage leaves no process and no folder.

use std::os::unix::process::CommandExt;
use std::process::Child;

use rustix::process::{Pid, Signal, kill_process_group};

use super::processes::{Pipe, Watched, daemon, descendants, marked, marker};
use super::stand_ins::{LOCAL_CLAUDE, Rig, finish, start};

#[derive(Debug, Clone, Copy)]
enum Stage {
    Download,
    Verification,
    Session,
    SessionWithoutSandbox,
}

/// Starts a run, and returns once it is stuck at that stage with a daemon.
fn stuck_at(rig: &Rig, stage: Stage) -> (Child, Watched) {
    let marker = marker(rig.folder.path());
    let stuck = format!("#!/bin/bash\n{}; echo >\"${{0%/*}}/reached\"; sleep 600", daemon(&marker));
    rig.folder.write("agent/stuck", &stuck);
    rig.scenario("stuck", &stuck);
    let reached = Pipe::new(&rig.path("agent/reached"));
    let (release, fault) = match stage {
        Stage::Download => ("claude@9.0.1", r#""$here/../agent/stuck""#),
        Stage::Verification => (
            "claude@9.0.1",
            r#"ln "$here/../agent/reached" node_modules/agent; cp "$here/../agent/stuck" node_modules/agent/claude"#,
        ),
        Stage::Session | Stage::SessionWithoutSandbox => (LOCAL_CLAUDE, ""),
    };
    let mut command = rig.command(&format!("run --scenarios scenarios --format json --agent {release}"));
    command.args(matches!(stage, Stage::SessionWithoutSandbox).then_some("--no-sandbox"));
    let child = start(command.env("FAULT", fault).process_group(0));
    reached.await_line();
    let tree = descendants(Pid::from_child(&child));
    assert!(tree.len() >= 3, "{stage:?}: a supervisor, a stand-in and its daemon are running");
    assert_eq!(rig.scratch_folders() > 0, !matches!(stage, Stage::Session), "{stage:?}");
    (child, Watched::new(&tree))
}

#[test]
fn a_signal_leaves_nothing_behind() {
    for stage in [Stage::Download, Stage::Verification, Stage::Session, Stage::SessionWithoutSandbox] {
        for (signal, code) in [(Signal::INT, 130), (Signal::TERM, 143), (Signal::KILL, -1)] {
            let rig = Rig::new();
            let (child, tree) = stuck_at(&rig, stage);
            // As a terminal sends it.
            kill_process_group(Pid::from_child(&child), signal).unwrap();
            let ran = finish(child).exits(code);
            if signal == Signal::KILL {
                tree.await_end();
            }
            assert!(tree.have_ended(), "{stage:?} {signal:?}");
            assert_eq!(marked(&marker(rig.folder.path())), [], "{stage:?} {signal:?}");
            assert_eq!((rig.scratch_folders(), ran.stdout.as_str()), (0, ""), "{stage:?} {signal:?}");
            assert!(rig.installed().is_empty(), "{stage:?} {signal:?}");
        }
    }
}

#[test]
fn the_next_run_clears_a_dead_runs_folder_but_not_a_live_ones() {
    let rig = Rig::new();
    let (mut child, tree) = stuck_at(&rig, Stage::Download);
    rig.run("agents list").exits(0);
    assert_eq!(rig.scratch_folders(), 1);
    // As in a power cut, nothing gets to clean up.
    tree.signal(Signal::STOP);
    tree.signal(Signal::KILL);
    child.kill().unwrap();
    child.wait().unwrap();
    tree.await_end();
    assert_eq!(rig.scratch_folders(), 1);
    rig.run("agents install claude@9.0.1").exits(0);
    assert_eq!((rig.scratch_folders(), rig.installed()), (0, vec!["9.0.1".to_owned()]));
}
