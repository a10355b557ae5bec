//! A user's guard on Claude Code.

use super::Claude;
use crate::agent::Stage;
use crate::agent::guard::{self, Failure, Flaw, Guarding, PLUGIN_COPY};
use crate::error::Result;
use crate::observation::HookRun;
use crate::sandbox::Launch;

impl Guarding for Claude {
    fn settings_folder(&self) -> &'static str {
        ".claude"
    }

    fn settings_files(&self) -> &'static [&'static str] {
        &["settings.json", "settings.local.json"]
    }

    fn plugin_folder(&self) -> &'static str {
        ".claude-plugin"
    }

    fn minds(&self, flaw: &Flaw) -> bool {
        !matches!(
            flaw,
            Flaw::ExitTwoWithoutReason
                | Flaw::ByteOrderMark
                | Flaw::Ask
                | Flaw::BlankReason(_)
                | Flaw::UnknownKey(_)
                | Flaw::TurnControl("suppressOutput" | "stopReason")
        )
    }

    fn failure(&self, run: &HookRun) -> Failure {
        if run.messages.first().is_some_and(|outcome| outcome == "cancelled") {
            Failure::TimedOut
        } else {
            Failure::Unknown
        }
    }

    fn state_file(&self) -> Option<&'static str> {
        Some(".claude.json")
    }
}

/// Installs the guard, and gives the command line with what it needs.
pub async fn install(stage: &Stage<'_>, claude: Launch) -> Result<Launch> {
    guard::install(stage, &Claude).await?;
    Ok(match stage.setup.guard.plugin {
        Some(_) => claude.args(["--plugin-dir"]).args([stage.sandbox.paths.root.join(PLUGIN_COPY)]),
        None => claude,
    })
}
