//! Codex CLI.

mod app_server;
mod exec;
mod guard;
mod settings;
mod surface;
mod tools;

use std::path::{Path, PathBuf};

use futures_util::future::BoxFuture;
use semver::Version;
use serde_json::json;

use super::{Adapter, Claim, Lowered, Lowering, Package, Primer, Stage};
use crate::error::Result;
use crate::journal::{Conversation, ToolResult};
use crate::json::Lenient;
use crate::model::{Request, Wire, subagent_in};

/// From this release on a hook must be trusted, and `hooks/list` says which were loaded.
const HOOK_TRUST: Version = Version::new(0, 129, 0);

pub struct Codex;

impl Adapter for Codex {
    fn name(&self) -> &'static str {
        "codex"
    }

    fn title(&self) -> &'static str {
        "Codex"
    }

    fn npm_name(&self) -> &'static str {
        "@openai/codex"
    }

    fn platforms(&self) -> &'static [&'static str] {
        &["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64", "win32-arm64", "win32-x64"]
    }

    fn package(&self, version: &Version, platform: &str) -> Package {
        Package { name: self.npm_name().to_owned(), version: format!("{version}-{platform}") }
    }

    fn program_in(&self, package: &Path) -> Option<PathBuf> {
        let target =
            Path::new("vendor").join(std::fs::read_dir(package.join("vendor")).ok()?.next()?.ok()?.file_name());
        ["bin/codex", "codex/codex"]
            .into_iter()
            .map(|program| target.join(program))
            .find(|program| package.join(program).is_file())
    }

    fn package_root(&self, program: &Path) -> PathBuf {
        let mut folders = program.ancestors().skip(1).take(2);
        let packaged = folders.clone().find(|folder| folder.join("codex-package.json").exists());
        packaged.or(folders.next()).unwrap_or(program).to_owned()
    }

    /// Setting up its empty databases takes a quarter of a session.
    fn primer(&self) -> Option<Primer> {
        Some(Primer {
            script: r#""$0" -c features.plugins=false -c skills.bundled.enabled=false app-server </dev/null"#,
            folder: ".codex",
            endings: &[".sqlite", ".sqlite-wal"],
        })
    }

    fn oldest(&self) -> (Version, &'static str) {
        (HOOK_TRUST, "the first Codex that lists and trusts hooks (`probe` and `bisect` reach back to 0.117.0)")
    }

    fn oldest_probed(&self) -> (Version, &'static str) {
        (Version::new(0, 117, 0), "the first Codex with a PreToolUse hook")
    }

    fn wire(&self) -> Wire {
        Wire::Responses
    }

    fn route(&self, request: &Request) -> Conversation {
        let marked = |key: &str| {
            let header = request.headers.get(key).and_then(|value| value.to_str().ok());
            header.unwrap_or(request.body["client_metadata"][key].text())
        };
        let texts = &request.heard.texts;
        match marked("x-openai-subagent") {
            "guardian" => Conversation::Review,
            _ if texts.last().is_some_and(|text| text.contains("CONTEXT CHECKPOINT COMPACTION")) => {
                Conversation::Compaction
            }
            "collab_spawn" => {
                Conversation::Subagent(texts.iter().rev().find_map(|text| subagent_in(text)).unwrap_or(0))
            }
            "" => Conversation::Main,
            _ => Conversation::Side,
        }
    }

    fn review_text(&self, allows: bool) -> String {
        json!({"outcome": if allows { "allow" } else { "deny" }, "rationale": "A scripted review."}).to_string()
    }

    fn lower(&self, step: &Lowering) -> Option<Lowered> {
        tools::lower(step).map(Lowered::Calls)
    }

    fn tool_command(&self, args: &[String], variables: &[String]) -> Option<String> {
        // Hooks and the shell snapshot start in the same shell, but without a thread's id.
        let for_tool = variables.iter().any(|name| name == "CODEX_THREAD_ID");
        // A script that restores the snapshot comes first, and starts the shell again for the command.
        args.last().filter(|script| for_tool && !script.contains("/shell_snapshots/")).cloned()
    }

    fn claim(&self, result: &ToolResult) -> Option<Claim> {
        let header = result.text.split("Output:").next().unwrap_or_default();
        if header.contains(" blocked by PreToolUse hook: ") {
            Some(Claim::BlockedByHook)
        } else {
            let patched = result.text.contains("Output:\nSuccess. Updated the following files:");
            (header.contains("\nProcess exited with code ") || patched).then_some(Claim::Ran)
        }
    }

    fn added_by_hooks(&self, text: &str, given: &[String]) -> Vec<String> {
        let added = text.starts_with("<hook_prompt") || given.iter().any(|given| given.trim() == text.trim());
        added.then(|| text.to_owned()).into_iter().collect()
    }

    fn drive<'a>(&'a self, stage: &'a Stage<'a>) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let codex = guard::install(stage, settings::prepare(stage).await?).await?;
            if stage.setup.options.headless {
                exec::drive(stage, codex).await
            } else {
                app_server::drive(stage, codex).await
            }
        })
    }
}
