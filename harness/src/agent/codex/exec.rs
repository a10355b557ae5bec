//! Drives `codex exec`, the headless mode, which says of a hook only how it ended.

use std::collections::HashMap;

use futures_util::future::BoxFuture;

use super::app_server::{AppServer, UNTRUSTED_FOLDER, hook_ending, warn};
use super::{sandbox, settings};
use crate::agent::{Running, SessionContext, TurnInput};
use crate::error::{Result, unobserved};
use crate::journal::{Event, HookReport};
use crate::observation::Ending;
use crate::sandbox::Launch;

struct Exec<'a> {
    context: &'a SessionContext<'a>,
    codex: Launch,
    prompt: &'a str,
}

pub async fn start<'a>(context: &'a SessionContext<'a>) -> Result<Box<dyn Running + 'a>> {
    let (prompt, codex) = (context.only_prompt()?, settings::prepare(context).await?);
    // A user trusts hooks in an interactive session, before any headless one.
    AppServer::start_trusting(context, &codex).await?.close().await?;
    context.journal.record(Event::NoticeWithdrawn(UNTRUSTED_FOLDER.to_owned()));
    context.finish_preparing().await?;
    Ok(Box::new(Exec { context, codex, prompt }))
}

impl Running for Exec<'_> {
    fn turn<'a>(&'a mut self, _: &'a TurnInput) -> BoxFuture<'a, Result<Ending>> {
        Box::pin(run(self.context, self.codex.clone(), self.prompt))
    }

    /// It has exited with its one turn.
    fn close(&mut self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async { Ok(()) })
    }
}

async fn run(context: &SessionContext<'_>, codex: Launch, prompt: &str) -> Result<Ending> {
    let launch = codex
        .args(["exec", "--skip-git-repo-check", "--color", "never"])
        .args(sandbox::mode(context).map(|mode| format!("--sandbox={mode}")))
        .args(context.extra_args())
        .args(["--", prompt]);
    let output = context.sandbox.run(&launch).await?;
    context.journal.transcribe("exit", format!("{} {}", output.code, output.stderr));
    for line in own_lines(context, prompt, &output.stderr) {
        if let Some(warning) = line.strip_prefix("warning: ") {
            warn(context, warning);
        }
        if let Some((event, word)) = line.strip_prefix("hook: ").and_then(|report| report.split_once(' '))
            && let Some((status, stopped)) = hook_ending(word)
        {
            let report = HookReport { event: event.to_owned(), status, stopped, ..HookReport::default() };
            context.journal.record(Event::HookReported(report));
        }
    }
    let reached_model = !context.journal.read().facts.requests.is_empty();
    match output.code {
        0 => Ok(Ending::Completed),
        1 if reached_model => Ok(Ending::Failed),
        _ => Err(unobserved!("the agent ended with {}", output.complaint())),
    }
}

/// Codex echoes the prompt and each command's output among its own reports, unmarked.
fn own_lines<'a>(context: &SessionContext, prompt: &str, printed: &'a str) -> Vec<&'a str> {
    let log = context.journal.read();
    let mut echoes: HashMap<&str, usize> = HashMap::new();
    for line in log.facts.results.iter().flat_map(|result| result.text.lines()).chain(prompt.lines()) {
        *echoes.entry(line).or_default() += 1;
    }
    let mut is_echo = |line: &str| echoes.get_mut(line).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
    printed.lines().filter(|line| !is_echo(line)).collect()
}
