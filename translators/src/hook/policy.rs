//! One policy command: the event in, a verdict or a failure out.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use super::group::{Group, SHELL};
use super::log::{excerpt, relay};
use super::pipes::{self, Capture, End};
use crate::{Decision, Verdict};

/// Why a policy gave no verdict. Each message follows the words "policy 1".
#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("could not be run: {0}")]
    Io(#[from] io::Error),
    #[error("timed out after {0:?}")]
    TimedOut(Duration),
    #[error("failed ({status}){}", last_line(.stderr))]
    Crashed { status: ExitStatus, stderr: String },
    #[error("printed more than {} MiB", pipes::LIMIT >> 20)]
    Flooded,
    #[error("printed no verdict")]
    Silent,
    #[error("printed invalid UTF-8")]
    NotUtf8,
    #[error("printed what is {}", excerpt(&.0.to_string()))]
    Garbage(#[from] crate::ParseVerdictError),
    #[error("gave the unknown decision {:?}", excerpt(.0))]
    UnknownDecision(String),
}

fn last_line(stderr: &str) -> String {
    let line = stderr.trim().lines().next_back();
    line.map_or_else(String::new, |line| format!(": {}", excerpt(line)))
}

/// A policy under way. Dropping it kills the policy and its children.
pub(super) struct Running {
    group: Group,
    output: JoinHandle<io::Result<Output>>,
}

struct Output {
    /// The exit status, or why it was not waited for.
    status: Result<ExitStatus, Failure>,
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Running {
    pub fn start(command: &OsStr, event: Arc<[u8]>, timeout: Duration) -> io::Result<Self> {
        // No stream is inherited: Codex waits for whoever holds the hook's, then fails open.
        let mut child = Command::new(SHELL)
            .arg("-c")
            .arg(command)
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()?;
        let deadline = Instant::now() + timeout;
        let group = Group::of(&child);

        if let Some(mut stdin) = child.stdin.take() {
            // Never joined, and its error unread: a policy need not read the event.
            spawn(move || stdin.write_all(&event))?;
        }
        let mut stdout = Capture::new(child.stdout.take())?;
        let mut stderr = Capture::new(child.stderr.take())?;

        // A pipe that closes at the exit lets one `poll` wait for output and exit, on any Unix.
        let (exit, alive) = io::pipe()?;
        let waiter = spawn(move || {
            let _alive = alive;
            child.wait()
        })?;

        let output = spawn(move || {
            let status = match pipes::pump(&mut stdout, &mut stderr, &exit, deadline)? {
                End::Exited => Ok(join(waiter)?),
                End::TimedOut => Err(Failure::TimedOut(timeout)),
                End::Flooded => Err(Failure::Flooded),
            };
            Ok(Output { status, stdout: stdout.bytes, stderr: stderr.bytes })
        })?;
        Ok(Self { group, output })
    }

    /// Waits for the verdict, and passes on what the policy logged.
    pub fn finish(self) -> Result<Verdict, Failure> {
        let output = join(self.output)?;
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        relay(&stderr);

        let status = output.status?;
        self.group.spare();
        if !status.success() {
            return Err(Failure::Crashed { status, stderr });
        }
        parse(&output.stdout)
    }
}

fn parse(stdout: &[u8]) -> Result<Verdict, Failure> {
    let text = str::from_utf8(stdout).map_err(|_| Failure::NotUtf8)?;
    if text.trim().is_empty() {
        return Err(Failure::Silent);
    }
    let verdict: Verdict = text.parse()?;
    match verdict.decision {
        Decision::Unknown { word } => Err(Failure::UnknownDecision(word)),
        _ => Ok(verdict),
    }
}

/// Unlike `thread::spawn`, does not panic on a machine that is out of threads.
fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<JoinHandle<T>> {
    thread::Builder::new().spawn(work)
}

fn join<T>(thread: JoinHandle<io::Result<T>>) -> io::Result<T> {
    thread.join().map_err(|_| io::Error::other("a thread panicked"))?
}
