//! Which processes outlive the answer. A FIFO is the witness: it ends when its last writer dies.

use std::fs::{self, File};
use std::io::{self, Write};
use std::process::Stdio;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use crate::support::{PRE_TOOL_USE, Scratch, says};

/// Holds `witness` open, in the policy and in a child, for longer than any test waits.
const HANGS: &str = "exec 3>witness; sleep 300 & echo up >&3; wait";

/// Runs `work` at once; the result is `None` if it blocks for good.
fn background<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> impl FnOnce() -> Option<T> {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(work()));
    move || receiver.recv_timeout(Duration::from_secs(60)).ok()
}

/// All that was written to `witness`, once no process holds it.
fn watch(scratch: &Scratch) -> impl FnOnce() -> Option<String> + use<> {
    let path = scratch.0.path().join("witness");
    background(|| fs::read_to_string(path).unwrap())
}

#[test]
fn a_timed_out_policy_is_denied_and_its_group_killed() {
    let scratch = Scratch::with_fifos(&["witness"]);
    let witness = watch(&scratch);
    let policy = format!("{}; {HANGS}", says("allow", "but never exits"));
    let answer = scratch.answer(&["--agent=codex", "--timeout=2.5", "--policy", &policy], PRE_TOOL_USE);
    answer.assert_denied("policy 1 timed out after 2.5s");
    assert_eq!(witness().as_deref(), Some("up\n"));
}

#[test]
fn in_parallel_a_deny_kills_the_later_policies() {
    let scratch = Scratch::with_fifos(&["witness", "gate"]);
    let witness = watch(&scratch);
    let first = format!("cat gate; {}", says("deny", "no"));
    let second = HANGS.replace("wait", ": >gate; wait");
    scratch.guard(&["--parallel"], &[&first, &second]).assert_denied("no");
    assert_eq!(witness().as_deref(), Some("up\n"));
}

#[test]
fn a_child_that_holds_the_output_is_neither_awaited_nor_killed() {
    let scratch = Scratch::with_fifos(&["witness", "gate"]);
    let witness = watch(&scratch);
    let policy = format!("(read -r line <gate; echo $line >witness) & {}", says("ask", "why"));
    assert_eq!(scratch.guard(&[], &[&policy]).decision(), Some(("ask", "why")));

    let gate = scratch.0.path().join("gate");
    thread::spawn(|| fs::write(gate, "alive\n"));
    assert_eq!(witness().as_deref(), Some("alive\n"));
}

#[test]
fn killing_the_hook_kills_its_policies() {
    let scratch = Scratch::with_fifos(&["witness"]);
    // The event is handed over only once the group is watched, so the policy reads it first.
    let policy = format!("cat >/dev/null; {HANGS}");
    let mut command = scratch.command(&["--agent=codex", "--timeout=600", "--policy", &policy]);
    let mut hook = command.stdin(Stdio::piped()).spawn().unwrap();
    hook.stdin.take().unwrap().write_all(PRE_TOOL_USE.as_bytes()).unwrap();

    let path = scratch.0.path().join("witness");
    let witness = background(|| File::open(path).unwrap())().expect("the policy starts");
    hook.kill().unwrap();
    hook.wait().unwrap();
    assert!(background(|| io::read_to_string(witness).unwrap())().is_some());
}

#[test]
fn a_broken_stderr_does_not_lose_the_answer() {
    let (stdin, mut event) = io::pipe().unwrap();
    event.write_all(PRE_TOOL_USE.as_bytes()).unwrap();
    drop(event);
    let (_, stderr) = io::pipe().unwrap();

    let scratch = Scratch::new();
    let mut command = scratch.command(&["--agent=codex", "--policy", "echo log >&2; exit 1"]);
    let output = command.stdin(stdin).stderr(stderr).output().unwrap();
    assert!(output.status.success());
    assert!(String::from_utf8_lossy(&output.stdout).contains(r#""permissionDecision":"deny""#));
}
