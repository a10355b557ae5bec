//! Drives `codex exec`, the headless mode, which says of a hook only how it ended.

use std::collections::HashMap;

use super::app_server::{AppServer, UNTRUSTED_FOLDER, hook_ending, warn};
use super::tools::needs_approval;
use crate::agent::Stage;
use crate::error::{Result, unobserved};
use crate::journal::HookReport;
use crate::observation::Ending;
use crate::sandbox::Launch;

pub async fn drive(stage: &Stage<'_>, codex: Launch) -> Result<()> {
    let prompt = stage.only_prompt()?;
    // A user trusts hooks in an interactive session, before any headless one.
    AppServer::start_trusting(stage, &codex).await?.close().await?;
    stage.journal.facts().notices.retain(|notice| !notice.contains(UNTRUSTED_FOLDER));
    stage.finish_preparing().await?;

    let sandbox = if needs_approval(stage.setup.options.approval) { "read-only" } else { "danger-full-access" };
    let launch = codex
        .args(["exec", "--skip-git-repo-check", "--color", "never", "--sandbox", sandbox])
        .args(stage.extra_args())
        .args(["--", prompt]);
    stage.model.begin_turn();
    let output = stage.sandbox.run(&launch).await?;
    stage.journal.transcribe("exit", format!("{} {}", output.code, output.stderr));
    for line in own_lines(stage, prompt, &output.stderr) {
        if let Some(warning) = line.strip_prefix("warning: ") {
            warn(stage, warning);
        }
        if let Some((event, word)) = line.strip_prefix("hook: ").and_then(|report| report.split_once(' '))
            && let Some((status, stopped)) = hook_ending(word)
        {
            let report = HookReport { event: event.to_owned(), status, stopped, ..HookReport::default() };
            stage.journal.facts().reports.push(report);
        }
    }
    let reached_model = !stage.journal.facts().requests.is_empty();
    stage.end_turn(match output.code {
        0 => Ending::Completed,
        1 if reached_model => Ending::Failed,
        _ => return Err(unobserved!("the agent ended with {}", output.complaint())),
    });
    Ok(())
}

/// Codex echoes the prompt and each command's output among its own reports, unmarked.
fn own_lines<'a>(stage: &Stage, prompt: &str, printed: &'a str) -> Vec<&'a str> {
    let facts = stage.journal.facts();
    let mut echoes: HashMap<&str, usize> = HashMap::new();
    for line in facts.results.iter().flat_map(|result| result.text.lines()).chain(prompt.lines()) {
        *echoes.entry(line).or_default() += 1;
    }
    let mut is_echo = |line: &str| echoes.get_mut(line).filter(|left| **left > 0).map(|left| *left -= 1).is_some();
    printed.lines().filter(|line| !is_echo(line)).collect()
}
