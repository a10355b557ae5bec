//! A program that runs inside a sandbox, seen from outside.

use std::ffi::{OsStr, OsString};
use std::io;
use std::os::fd::AsFd;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::net::UnixStream;
use tokio::net::unix::pipe;

use super::{Sandbox, wire};
use crate::error::{Context, Result, unobserved};
use crate::{limits, text};

/// A program to start. It gets no variable but these.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Launch {
    pub argv: Vec<OsString>,
    pub env: Vec<(OsString, OsString)>,
    pub cwd: PathBuf,
    /// The rows and columns of the pseudo-terminal to start it in, if any.
    pub terminal: Option<(u16, u16)>,
}

impl Launch {
    pub fn new(program: impl AsRef<OsStr>, cwd: &Path) -> Self {
        Launch { argv: vec![program.as_ref().into()], env: Vec::new(), cwd: cwd.to_owned(), terminal: None }
    }

    pub fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.argv.extend(args.into_iter().map(|arg| arg.as_ref().into()));
        self
    }

    pub fn envs(mut self, variables: impl IntoIterator<Item = (impl AsRef<OsStr>, impl AsRef<OsStr>)>) -> Self {
        self.env.extend(variables.into_iter().map(|(name, value)| (name.as_ref().into(), value.as_ref().into())));
        self
    }
}

pub struct Process {
    pub stdin: pipe::Sender,
    pub stdout: pipe::Receiver,
    pub stderr: pipe::Receiver,
    pub exit: Exit,
}

/// Has the supervisor send signals to a process and its group.
pub struct Signals(std::os::unix::net::UnixStream);

impl Signals {
    /// A process that has ended gets nothing.
    pub fn send(&self, signal: rustix::process::Signal) {
        _ = io::Write::write_all(&mut &self.0, &[signal.as_raw() as u8]);
    }
}

/// Where the supervisor says how a process ended.
pub struct Exit(UnixStream);

impl Exit {
    /// The exit code, or 128 plus the signal.
    pub async fn code(mut self) -> Result<i32> {
        let mut said = String::new();
        self.0.read_to_string(&mut said).await.or_unobserved("the sandbox ended early")?;
        said.parse().map_err(|_| unobserved!("{}", if said.is_empty() { "the sandbox ended early" } else { &said }))
    }
}

pub struct Output {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Output {
    /// The exit code and the last of what was printed, for an error message.
    pub fn complaint(&self) -> String {
        let printed = if self.stderr.trim().is_empty() { &self.stdout } else { &self.stderr };
        let lines: Vec<&str> = printed.lines().filter(|line| !line.trim().is_empty()).collect();
        let tail = lines[lines.len().saturating_sub(6)..].iter().map(|line| format!("\n{}", text::clip(line, 400)));
        format!("exit code {}{}", self.code, tail.collect::<String>())
    }
}

impl Sandbox {
    pub fn spawn(&self, launch: &Launch) -> Result<(Process, Signals)> {
        let attempt = || -> io::Result<(Process, Signals)> {
            let ((their_stdin, stdin), (stdout, their_stdout), (stderr, their_stderr)) =
                (io::pipe()?, io::pipe()?, io::pipe()?);
            let (channel, their_channel) = std::os::unix::net::UnixStream::pair()?;
            wire::send_fds(
                &self.control,
                &[their_stdin.as_fd(), their_stdout.as_fd(), their_stderr.as_fd(), their_channel.as_fd()],
            )?;
            drop(their_channel);
            wire::write_json(&channel, launch)?;
            channel.set_nonblocking(true)?;
            let signals = Signals(channel.try_clone()?);
            let process = Process {
                stdin: pipe::Sender::from_owned_fd(stdin.into())?,
                stdout: pipe::Receiver::from_owned_fd(stdout.into())?,
                stderr: pipe::Receiver::from_owned_fd(stderr.into())?,
                exit: Exit(UnixStream::from_std(channel)?),
            };
            Ok((process, signals))
        };
        attempt().or_unobserved("cannot start a program in the sandbox")
    }

    /// Runs a program to its end, without waiting for a daemon that keeps its output open.
    pub async fn run(&self, launch: &Launch) -> Result<Output> {
        self.finish(self.spawn(launch)?.0).await
    }

    /// The same for a program that has been started.
    pub async fn finish(&self, process: Process) -> Result<Output> {
        let Process { stdin, stdout, stderr, exit } = process;
        drop(stdin);
        let (ended, has_ended) = tokio::sync::watch::channel(false);
        let code = async {
            let code = exit.code().await;
            ended.send_replace(true);
            code
        };
        let (code, stdout, stderr) =
            tokio::join!(code, read_until(stdout, has_ended.clone()), read_until(stderr, has_ended));
        Ok(Output { code: code?, stdout, stderr })
    }
}

async fn read_until(mut stream: pipe::Receiver, mut has_ended: tokio::sync::watch::Receiver<bool>) -> String {
    let mut kept = Vec::new();
    tokio::select! {
        () = read_capped(&mut stream, &mut kept, limits::MESSAGE) => {}
        _ = has_ended.wait_for(|ended| *ended) => {}
    }
    // All that the program wrote is in the pipe by now, whatever the reactor has noticed.
    let mut buffer = vec![0; 1 << 16];
    while let Ok(count @ 1..) = rustix::io::read(&stream, &mut buffer[..])
        && kept.len() < limits::MESSAGE
    {
        kept.extend(&buffer[..count]);
    }
    // A daemon that inherited the pipe must not die of writing to it.
    tokio::spawn(async move { tokio::io::copy(&mut stream, &mut tokio::io::sink()).await });
    String::from_utf8_lossy(&kept).into_owned()
}

/// Reads to the end, and keeps the first `limit` bytes.
pub async fn read_capped(mut stream: impl AsyncRead + Unpin, kept: &mut Vec<u8>, limit: usize) {
    let mut buffer = vec![0; 1 << 14];
    while let Ok(count @ 1..) = stream.read(&mut buffer).await {
        kept.extend(&buffer[..count.min(limit.saturating_sub(kept.len()))]);
    }
}
