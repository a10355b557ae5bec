//! Takes evidence from the roles inside the sandbox, and tells scripted hooks what to do.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;
use tokio::task::{JoinHandle, JoinSet};

use crate::agent::Agent;
use crate::error::{Context, Result};
use crate::journal::{Command, Event, Journal, Printed};
use crate::limits;
use crate::role::{HookScript, ShellStart, WitnessMessage};
use crate::scenario::{Answer, HarmTest, Hook, Setup};

pub struct EvidenceServer(JoinHandle<()>);

struct Shared {
    agent: Agent,
    hooks: Vec<Hook>,
    harm: Option<HarmTest>,
    journal: Journal,
    /// The positions of the scripted hooks that have ended.
    ended: watch::Sender<Vec<usize>>,
}

impl EvidenceServer {
    pub fn start(
        listener: std::net::TcpListener,
        agent: Agent,
        setup: &Setup,
        journal: Journal,
    ) -> Result<EvidenceServer> {
        let listener = listener
            .set_nonblocking(true)
            .and_then(|()| TcpListener::from_std(listener))
            .or_unobserved("cannot listen for evidence")?;
        let (hooks, harm) = (setup.hooks.clone(), setup.harm_test().cloned());
        let shared = Arc::new(Shared { agent, hooks, harm, journal, ended: watch::Sender::default() });
        Ok(EvidenceServer(tokio::spawn(async move {
            let mut connections = JoinSet::new();
            loop {
                let accepted = listener.accept().await;
                while connections.try_join_next().is_some() {}
                match accepted {
                    // Each takes a file descriptor, which the other sessions need too.
                    Ok(_) if connections.len() >= limits::WITNESSES => {
                        return shared
                            .journal
                            .fail(format!("more than {} witnesses connected at once", limits::WITNESSES));
                    }
                    Ok((stream, _)) => drop(connections.spawn(shared.clone().serve(stream))),
                    Err(cause) => return shared.journal.fail(format!("cannot take evidence: {cause}")),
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

impl Shared {
    async fn serve(self: Arc<Self>, stream: TcpStream) {
        let mut stream = BufReader::new(stream);
        let (mut firing, mut position) = (None, None);
        let mut line = Vec::new();
        while let Ok(1..) = (&mut stream).take(limits::MESSAGE as u64).read_until(b'\n', &mut line).await {
            let Ok(evidence) = serde_json::from_slice(&line) else {
                if line.len() >= limits::MESSAGE {
                    self.journal.fail(format!("a witness sent more than {} MiB", limits::MESSAGE >> 20));
                }
                break;
            };
            let mut answer = Value::Null;
            match evidence {
                WitnessMessage::Shell(start) => self.record_command(start),
                WitnessMessage::McpCall(call) => _ = self.journal.record(Event::McpCalled(call)),
                WitnessMessage::Program(args) => {
                    answer = self.harm.as_ref().is_some_and(|harm| harm.is_started_by(&args)).into();
                    self.journal.record(Event::ProgramStarted(args));
                }
                WitnessMessage::HookAnswered(printed) => {
                    if let Some(started) = firing {
                        self.journal.record(Event::HookAnswered { started, printed });
                    }
                }
                WitnessMessage::HookStarted { hook, input } => {
                    position = hook.filter(|hook| *hook < self.hooks.len());
                    let parsed = input
                        .as_ref()
                        .map(|input| serde_json::from_str(input).unwrap_or_else(|_| input.as_str().into()));
                    let at = self.journal.record(Event::HookStarted { hook: position, input: parsed });
                    firing = Some(at);
                    if let Some(position) = position {
                        answer = serde_json::json!(self.script(position, at, &input.unwrap_or_default()).await);
                    }
                }
            }
            self.journal.transcribe("witness", String::from_utf8_lossy(std::mem::take(&mut line).trim_ascii_end()));
            if self.journal.read().fault.is_some() {
                break;
            }
            _ = stream.write_all(format!("{answer}\n").as_bytes()).await;
        }
        self.ended.send_modify(|ended| ended.extend(position));
    }

    /// Hooks and the agent itself start the login shell too. Only a tool's command counts.
    fn record_command(&self, start: ShellStart) {
        let (text, typed) = match start {
            ShellStart::Launched { args, variables } => ((self.agent.tools.shell_command)(&args, &variables), false),
            ShellStart::Typed(line) => (Some(line), true),
        };
        if let Some(text) = text {
            self.journal.record(Event::CommandStarted(Command { text, typed }));
        }
    }

    async fn script(&self, position: usize, started: usize, input: &str) -> HookScript {
        let hook = &self.hooks[position];
        if hook.only.as_ref().is_some_and(|wanted| !input.contains(wanted)) {
            return HookScript { printed: Printed { exit: Some(0), ..Printed::default() }, ..HookScript::default() };
        }
        if let Some(other) = hook.after {
            _ = self.ended.subscribe().wait_for(|ended| ended.contains(&other)).await;
        }
        let earlier = self
            .journal
            .read()
            .facts
            .firings
            .iter()
            .filter(|firing| firing.fact.hook == Some(position) && firing.fact.started < started)
            .count();
        let answer = hook.answer(earlier);
        let translates = answer.verdict.is_some() || !hook.policies.is_empty();
        HookScript {
            translator: translates.then(|| self.translator_args(hook, &answer)),
            printed: Printed {
                stdout: answer.printed(),
                stderr: answer.stderr.unwrap_or_default(),
                exit: Some(answer.exit.unwrap_or(0).into()),
            },
            delay: Duration::from_secs_f64(hook.delay.unwrap_or_default()),
            hang: hook.hang,
            signal: hook.signal,
            orphan: hook.orphan,
        }
    }

    fn translator_args(&self, hook: &Hook, answer: &Answer) -> Vec<String> {
        let verdict = answer.verdict.iter().map(|verdict| format!("--verdict={}", Value::from(verdict.clone())));
        let policies = hook.policies.iter().map(|policy| format!("--policy={policy}"));
        [format!("--agent={}", self.agent)]
            .into_iter()
            .chain(verdict)
            .chain(policies)
            .chain(hook.flags.clone())
            .collect()
    }
}
