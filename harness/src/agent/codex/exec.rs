//! Drives `codex exec`, the headless mode, which says of a hook only how it ended.

use super::app_server::{AppServer, UNTRUSTED_FOLDER, warn};
use super::tools::needs_approval;
use crate::agent::Stage;
use crate::error::{Result, unobserved};
use crate::journal::HookReport;
use crate::observation::{Ending, HookStatus};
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
    for line in output.stderr.lines() {
        if let Some(warning) = line.strip_prefix("warning: ") {
            warn(stage, warning);
        }
        if let Some((event, status)) = line.strip_prefix("hook: ").and_then(|report| report.split_once(' ')) {
            stage.journal.facts().reports.push(HookReport {
                event: event.to_owned(),
                status: if status == "Failed" { HookStatus::Failed } else { HookStatus::Ok },
                stopped: matches!(status, "Blocked" | "Stopped"),
                ..HookReport::default()
            });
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
