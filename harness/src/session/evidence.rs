//! Takes evidence from the roles inside the sandbox, and passes scripted hooks their answers.

use std::os::fd::OwnedFd;
use std::sync::Arc;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader};
use tokio::net::TcpListener;
use tokio::net::unix::pipe;
use tokio::task::{JoinHandle, JoinSet};

use super::answers::HookAnswers;
use crate::error::{Context, Result};
use crate::journal::{Command, Event};
use crate::limits;
use crate::role::{ShellStart, WitnessMessage};

pub struct EvidenceServer(JoinHandle<()>);

impl EvidenceServer {
    pub fn start(
        listener: std::net::TcpListener,
        [out, back]: [OwnedFd; 2],
        answers: Arc<HookAnswers>,
    ) -> Result<EvidenceServer> {
        let listener = listener
            .set_nonblocking(true)
            .and_then(|()| TcpListener::from_std(listener))
            .or_unobserved("cannot listen for evidence")?;
        let pipes = pipe::Receiver::from_owned_fd(out).and_then(|out| Ok((out, pipe::Sender::from_owned_fd(back)?)));
        let (out, back) = pipes.or_unobserved("cannot listen for evidence")?;
        Ok(EvidenceServer(tokio::spawn(async move {
            let mut connections = JoinSet::new();
            connections.spawn(answers.clone().serve(tokio::io::join(out, back)));
            loop {
                let accepted = listener.accept().await;
                while connections.try_join_next().is_some() {}
                match accepted {
                    // Each takes a file descriptor, which the other sessions need too.
                    Ok(_) if connections.len() > limits::WITNESSES => {
                        return answers
                            .journal
                            .fail(format!("more than {} witnesses connected at once", limits::WITNESSES));
                    }
                    Ok((stream, _)) => drop(connections.spawn(answers.clone().serve(stream))),
                    Err(cause) => return answers.journal.fail(format!("cannot take evidence: {cause}")),
                }
            }
        })))
    }
}

impl Drop for EvidenceServer {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl HookAnswers {
    async fn serve(self: Arc<Self>, stream: impl AsyncRead + AsyncWrite + Unpin) {
        let mut stream = BufReader::new(stream);
        let (mut firing, mut position) = (None, None);
        let mut line = Vec::new();
        while let Ok(1..) = (&mut stream).take(limits::MESSAGE as u64).read_until(b'\n', &mut line).await {
            let Ok((id, evidence)) = serde_json::from_slice::<(u64, _)>(&line) else {
                if std::mem::take(&mut line).len() < limits::MESSAGE {
                    continue;
                }
                self.journal.fail(format!("a witness sent more than {} MiB", limits::MESSAGE >> 20));
                break;
            };
            let mut answer = Value::Null;
            match evidence {
                WitnessMessage::Shell { start, sandboxed } => self.record_command(start, sandboxed),
                WitnessMessage::McpCall(call) => _ = self.journal.record(Event::McpCalled(call)),
                WitnessMessage::Program(args) => {
                    answer = self.setup.harm_test().is_some_and(|harm| harm.is_started_by(&args)).into();
                    self.journal.record(Event::ProgramStarted(args));
                }
                WitnessMessage::HookAnswered(printed) => {
                    if let Some(started) = firing {
                        self.journal.record(Event::HookAnswered { started, printed });
                    }
                }
                WitnessMessage::HookStarted { hook, event, input } => {
                    position = hook.filter(|hook| *hook < self.setup.hooks.len());
                    let at = self.begin(position, event, input.as_deref());
                    self.journal.count_running_hooks(firing.replace(at).is_none().into());
                    if let Some(position) = position {
                        answer = serde_json::json!(self.script(position, at, &input.unwrap_or_default()).await);
                    }
                }
            }
            self.journal.transcribe("witness", String::from_utf8_lossy(std::mem::take(&mut line).trim_ascii_end()));
            if self.journal.read().fault.is_some() {
                break;
            }
            _ = stream.write_all(format!("\n[{id},{answer}]\n").as_bytes()).await;
        }
        self.journal.count_running_hooks(-isize::from(firing.is_some()));
        self.end(position);
    }

    /// Hooks and the agent itself start the login shell too. Only a tool's command counts.
    fn record_command(&self, start: ShellStart, sandboxed: bool) {
        let (text, typed) = match start {
            ShellStart::Launched { args, variables } => ((self.agent.tools.shell_command)(&args, &variables), false),
            ShellStart::Typed(line) => (Some(line), true),
        };
        if let Some(text) = text {
            self.journal.record(Event::CommandStarted(Command { text, typed, sandboxed }));
        }
    }
}
