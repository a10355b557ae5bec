//! Talks to a running agent in lines of JSON, and says clearly when it stops making sense.

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::task::JoinHandle;

use super::Stage;
use crate::error::{Context, Error, Result, unobserved};
use crate::journal::Journal;
use crate::sandbox::{Exit, Launch, Output, read_capped};
use crate::{limits, text};

pub struct Host {
    stdin: Option<pipe::Sender>,
    stdout: BufReader<pipe::Receiver>,
    /// The part of a line that has arrived, kept here so that reading can be cancelled.
    line: Vec<u8>,
    received: usize,
    stderr: Option<JoinHandle<Vec<u8>>>,
    exit: Option<Exit>,
    journal: Journal,
}

impl Host {
    pub fn start(stage: &Stage, launch: &Launch) -> Result<Host> {
        let argv: Vec<String> = launch.argv.iter().map(|arg| text::quote(&arg.to_string_lossy())).collect();
        stage.journal.transcribe("launch", argv.join(" "));
        let process = stage.sandbox.spawn(launch)?;
        let stderr = tokio::spawn(async move {
            let mut kept = Vec::new();
            read_capped(process.stderr, &mut kept, limits::CAPTURED).await;
            kept
        });
        Ok(Host {
            stdin: Some(process.stdin),
            stdout: BufReader::new(process.stdout),
            line: Vec::new(),
            received: 0,
            stderr: Some(stderr),
            exit: Some(process.exit),
            journal: stage.journal.clone(),
        })
    }

    /// An agent that has gone is noticed by the next read, which can say why.
    pub async fn send(&mut self, message: Value) {
        self.journal.transcribe("to agent", message.to_string());
        if let Some(stdin) = &mut self.stdin {
            _ = stdin.write_all(format!("{message}\n").as_bytes()).await;
        }
    }

    pub fn close_input(&mut self) {
        self.stdin = None;
    }

    /// The next message, or nothing once the agent has closed its output.
    pub async fn next(&mut self) -> Result<Option<Value>> {
        loop {
            let room = (limits::MESSAGE + 1).saturating_sub(self.line.len()) as u64;
            (&mut self.stdout)
                .take(room)
                .read_until(b'\n', &mut self.line)
                .await
                .or_unobserved("cannot read from the agent")?;
            let line = std::mem::take(&mut self.line);
            self.received += line.len();
            if line.len() > limits::MESSAGE {
                return Err(unobserved!("the agent sent a message of more than {} MiB", limits::MESSAGE >> 20));
            }
            if self.received > limits::AGENT_OUTPUT {
                return Err(unobserved!("the agent printed more than {} MiB", limits::AGENT_OUTPUT >> 20));
            }
            if line.is_empty() {
                return Ok(None);
            }
            let line = String::from_utf8_lossy(&line);
            self.journal.transcribe("from agent", text::clip(line.trim_end(), limits::CAPTURED));
            // A flood never makes this loop wait, so nothing else would get to notice it.
            if let Some(fault) = self.journal.facts().faults.first() {
                return Err(unobserved!("{fault}"));
            }
            if !line.trim().is_empty() {
                let message = serde_json::from_str(&line).ok().filter(Value::is_object);
                return message
                    .map(Some)
                    .ok_or_else(|| unobserved!("the agent sent a malformed message: {}", text::line(&line, 200)));
            }
        }
    }

    /// Why the agent closed its output while more was due.
    pub async fn early_exit(&mut self) -> Error {
        match self.wait().await {
            Ok(output) => unobserved!("the agent exited early with {}", output.complaint()),
            Err(error) => error,
        }
    }

    /// Waits for the agent to exit.
    pub async fn wait(&mut self) -> Result<Output> {
        self.close_input();
        let (Some(exit), Some(stderr)) = (self.exit.take(), self.stderr.take()) else {
            return Err(unobserved!("the agent has exited"));
        };
        let code = exit.code().await?;
        // Its stderr is wanted only to explain a failure, and a child may hold it open for ever.
        let patience = std::time::Duration::from_secs(if code == 0 { 0 } else { 1 });
        let stderr = tokio::time::timeout(patience, stderr).await.ok().and_then(Result::ok).unwrap_or_default();
        let stderr = String::from_utf8_lossy(&stderr).into_owned();
        self.journal.transcribe("exit", format!("{code} {stderr}"));
        Ok(Output { code, stdout: String::new(), stderr })
    }
}
