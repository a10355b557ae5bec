//! Talks to a running agent in messages of JSON, and says clearly when it stops making sense.

use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, Shared};
use rustix::process::Signal;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::task::JoinHandle;

use super::SessionContext;
use crate::error::{Context, Error, Result, unobserved};
use crate::journal::Journal;
use crate::model::Model;
use crate::sandbox::{Launch, Output, Signals, read_capped};
use crate::{limits, text};

/// How long to go on reading after the agent has exited, since a child may hold its output open for ever.
const LAST_WORDS: Duration = Duration::from_secs(1);

const LENGTH_HEADER: &str = "Content-Length:";

pub struct Host {
    stdin: Option<pipe::Sender>,
    stdout: BufReader<pipe::Receiver>,
    /// The part of a line that has arrived, kept here so that reading can be cancelled.
    line: Vec<u8>,
    /// Whether a header with its length comes before each message, in place of a line feed after it.
    is_framed: bool,
    /// The length of the message that is being read, once its header has given it.
    length: Option<usize>,
    announced: usize,
    pub signals: Signals,
    received: usize,
    stderr: Option<JoinHandle<Vec<u8>>>,
    exit: Shared<BoxFuture<'static, Result<i32>>>,
    journal: Journal,
}

impl Host {
    pub fn start(context: &SessionContext, launch: &Launch) -> Result<Host> {
        let (process, signals) = context.spawn(launch)?;
        let stderr = tokio::spawn(async move {
            let mut kept = Vec::new();
            read_capped(process.stderr, &mut kept, limits::CAPTURED).await;
            kept
        });
        Ok(Host {
            stdin: Some(process.stdin),
            stdout: BufReader::new(process.stdout),
            line: Vec::new(),
            is_framed: false,
            length: None,
            announced: 0,
            signals,
            received: 0,
            stderr: Some(stderr),
            exit: process.exit.code().boxed().shared(),
            journal: context.journal.clone(),
        })
    }

    pub fn framed(self) -> Host {
        Host { is_framed: true, ..self }
    }

    /// An agent that has gone is noticed by the next read, which can say why.
    pub async fn send(&mut self, message: Value) {
        self.journal.transcribe("to agent", message.to_string());
        if let Some(stdin) = &mut self.stdin {
            let text = message.to_string();
            let sent =
                if self.is_framed { format!("{LENGTH_HEADER} {}\r\n\r\n{text}", text.len()) } else { text + "\n" };
            _ = stdin.write_all(sent.as_bytes()).await;
        }
    }

    pub fn close_input(&mut self) {
        self.stdin = None;
    }

    /// The next message, or nothing once the agent has closed its output or exited.
    pub async fn next(&mut self) -> Result<Option<Value>> {
        loop {
            let room = self.length.unwrap_or(usize::MAX).min(limits::MESSAGE + 1).saturating_sub(self.line.len());
            let mut stdout = (&mut self.stdout).take(room as u64);
            let read = match self.length {
                Some(_) => stdout.read_to_end(&mut self.line).left_future(),
                None => stdout.read_until(b'\n', &mut self.line).right_future(),
            };
            tokio::select! {
                biased;
                read = read => read.map(drop).or_unobserved("cannot read from the agent")?,
                () = self.exit.clone().then(|_| tokio::time::sleep(LAST_WORDS)) => {}
            }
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
            if self.is_framed && self.length.take().is_none() && !line.starts_with('{') {
                match line.strip_prefix(LENGTH_HEADER).and_then(|length| length.trim().parse().ok()) {
                    Some(length) => self.announced = length,
                    None if line.trim().is_empty() => {
                        self.length = Some(std::mem::take(&mut self.announced)).filter(|length| *length > 0)
                    }
                    None => self.journal.transcribe("from agent", text::clip(&line, limits::CAPTURED)),
                }
                continue;
            }
            self.journal.transcribe("from agent", text::clip(line.trim_end(), limits::CAPTURED));
            // A flood never makes this loop wait, so nothing else would get to notice it.
            if let Some(fault) = &self.journal.read().fault {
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

    /// The next message of a turn, or nothing when the script has the user interrupt it.
    pub async fn next_in_turn(&mut self, model: &Model) -> Result<Option<Value>> {
        tokio::select! {
            message = self.next() => match message? {
                None => Err(self.early_exit().await),
                message => Ok(message),
            },
            () = model.stalled() => Ok(None),
        }
    }

    /// Why the agent closed its output while more was due.
    pub async fn early_exit(&mut self) -> Error {
        match self.wait().await {
            Ok(output) => unobserved!("the agent exited early with {}", output.complaint()),
            Err(error) => error,
        }
    }

    /// Closes the agent's input, and ends an agent that then has nothing left to do and still stays.
    pub async fn hang_up(&mut self, context: &SessionContext<'_>) -> Result<()> {
        self.close_input();
        let mut is_over = false;
        while !is_over {
            let drain = async {
                while self.next().await?.is_some() {}
                is_over = true;
                Ok(())
            };
            if context.is_idle_during(limits::IDLE_TIME, drain).await? && context.journal.read().running_hooks == 0 {
                self.signals.send(Signal::TERM);
            }
        }
        self.wait().await.map(drop)
    }

    /// Waits for the agent to exit.
    pub async fn wait(&mut self) -> Result<Output> {
        self.close_input();
        let stderr = self.stderr.take().ok_or_else(|| unobserved!("the agent has exited"))?;
        let code = self.exit.clone().await?;
        // Its stderr is wanted only to explain a failure.
        let patience = if code == 0 { Duration::ZERO } else { LAST_WORDS };
        let stderr = tokio::time::timeout(patience, stderr).await.ok().and_then(Result::ok).unwrap_or_default();
        let stderr = String::from_utf8_lossy(&stderr).into_owned();
        self.journal.transcribe("exit", format!("{code} {stderr}"));
        Ok(Output { code, stdout: String::new(), stderr })
    }
}
