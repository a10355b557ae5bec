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
use crate::journal::{Firing, Journal, Printed};
use crate::limits;
use crate::role::{Conduct, Evidence};
use crate::scenario::{Answer, Hook};

pub struct Server(JoinHandle<()>);

struct Desk {
    agent: Agent,
    hooks: Vec<Hook>,
    journal: Journal,
    /// The positions of the scripted hooks that have ended.
    ended: watch::Sender<Vec<usize>>,
}

impl Server {
    pub fn start(listener: std::net::TcpListener, agent: Agent, hooks: Vec<Hook>, journal: Journal) -> Result<Server> {
        let listener = listener
            .set_nonblocking(true)
            .and_then(|()| TcpListener::from_std(listener))
            .or_unobserved("cannot listen for evidence")?;
        let desk = Arc::new(Desk { agent, hooks, journal, ended: watch::Sender::default() });
        Ok(Server(tokio::spawn(async move {
            let mut visits = JoinSet::new();
            loop {
                let accepted = listener.accept().await;
                while visits.try_join_next().is_some() {}
                match accepted {
                    // Each takes a file descriptor, which the other sessions need too.
                    Ok(_) if visits.len() >= limits::WITNESSES => {
                        return desk.journal.spoil(format!("more than {} witnesses spoke at once", limits::WITNESSES));
                    }
                    Ok((stream, _)) => drop(visits.spawn(desk.clone().hear(stream))),
                    Err(cause) => return desk.journal.spoil(format!("cannot take evidence: {cause}")),
                }
            }
        })))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Desk {
    async fn hear(self: Arc<Self>, stream: TcpStream) {
        let mut stream = BufReader::new(stream);
        let (mut firing, mut position) = (None, None);
        let mut line = Vec::new();
        while let Ok(1..) = (&mut stream).take(limits::MESSAGE as u64).read_until(b'\n', &mut line).await {
            let Ok(evidence) = serde_json::from_slice(&line) else {
                if line.len() >= limits::MESSAGE {
                    self.journal.spoil(format!("a witness sent more than {} MiB", limits::MESSAGE >> 20));
                }
                break;
            };
            let mut answer = Value::Null;
            match evidence {
                Evidence::Shell(start) => _ = self.journal.record(|facts| &mut facts.shells, start),
                Evidence::McpCall { tool, arguments } => {
                    self.journal.record(|facts| &mut facts.mcp_calls, (tool, arguments));
                }
                Evidence::HookAnswered(printed) => firing
                    .into_iter()
                    .for_each(|at: usize| self.journal.facts().firings[at].fact.printed = Some(printed.clone())),
                Evidence::HookStarted { hook, input } => {
                    position = hook.filter(|hook| *hook < self.hooks.len());
                    let parsed = input
                        .as_ref()
                        .map(|input| serde_json::from_str(input).unwrap_or_else(|_| input.as_str().into()));
                    let at = self
                        .journal
                        .record(|facts| &mut facts.firings, Firing { hook: position, input: parsed, printed: None });
                    firing = Some(at);
                    if let Some(position) = position {
                        answer = serde_json::json!(self.conduct(position, at, &input.unwrap_or_default()).await);
                    }
                }
            }
            self.journal.transcribe("witness", String::from_utf8_lossy(std::mem::take(&mut line).trim_ascii_end()));
            if !self.journal.facts().faults.is_empty() {
                break;
            }
            _ = stream.write_all(format!("{answer}\n").as_bytes()).await;
        }
        self.ended.send_modify(|ended| ended.extend(position));
    }

    async fn conduct(&self, position: usize, firing: usize, input: &str) -> Conduct {
        let hook = &self.hooks[position];
        if hook.only.as_ref().is_some_and(|wanted| !input.contains(wanted)) {
            return Conduct { printed: Printed { exit: Some(0), ..Printed::default() }, ..Conduct::default() };
        }
        if let Some(other) = hook.after {
            _ = self.ended.subscribe().wait_for(|ended| ended.contains(&other)).await;
        }
        let earlier =
            self.journal.facts().firings[..firing].iter().filter(|earlier| earlier.fact.hook == Some(position)).count();
        let answer = hook.answer(earlier);
        let translates = answer.verdict.is_some() || !hook.policies.is_empty();
        Conduct {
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
