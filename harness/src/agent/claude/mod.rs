//! Claude Code.

mod guard;
mod settings;
mod stream;
mod surface;
mod tools;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use futures_util::future::BoxFuture;
use regex_lite::Regex;
use semver::Version;

use super::{Adapter, Claim, Lowered, Lowering, Package, Stage};
use crate::error::Result;
use crate::journal::{Conversation, ToolResult};
use crate::json::Lenient;
use crate::model::{Request, Wire, subagent_in};

pub struct Claude;

impl Adapter for Claude {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn title(&self) -> &'static str {
        "Claude Code"
    }

    fn npm_name(&self) -> &'static str {
        "@anthropic-ai/claude-code"
    }

    fn platforms(&self) -> &'static [&'static str] {
        &[
            "darwin-arm64",
            "darwin-x64",
            "linux-arm64",
            "linux-arm64-musl",
            "linux-x64",
            "linux-x64-musl",
            "win32-arm64",
            "win32-x64",
        ]
    }

    fn package(&self, version: &Version, platform: &str) -> Package {
        Package { name: format!("{}-{platform}", self.npm_name()), version: version.to_string() }
    }

    fn program_in(&self, package: &Path) -> Option<PathBuf> {
        package.join("claude").is_file().then(|| "claude".into())
    }

    fn oldest(&self) -> (Version, &'static str) {
        (Version::new(2, 1, 113), "the first Claude Code that ships as a native program")
    }

    fn wire(&self) -> Wire {
        Wire::Messages
    }

    fn route(&self, request: &Request) -> Conversation {
        let heard = &request.heard;
        let last_texts =
            request.body["messages"].items().iter().rfind(|message| message["role"] == "user").map(Lenient::strings);
        let first_texts = request.body["messages"][0].strings();
        if last_texts.unwrap_or_default().iter().any(|text| text.contains("CRITICAL: Respond with TEXT ONLY")) {
            Conversation::Compaction
        } else if heard.tools.iter().all(|tool| tool["type"].text().starts_with("web_search_")) {
            Conversation::Side
        } else {
            first_texts.into_iter().find_map(subagent_in).map_or(Conversation::Main, Conversation::Subagent)
        }
    }

    fn review_text(&self, _allows: bool) -> String {
        String::new()
    }

    fn lower(&self, step: &Lowering) -> Option<Lowered> {
        tools::lower(step)
    }

    fn tool_command(&self, args: &[String], _variables: &[String]) -> Option<String> {
        // The command is the one argument of an `eval`, between Claude Code's own commands.
        let (_, rest) = args.last()?.split_once(" && eval ")?;
        shlex::Shlex::new(rest).next()
    }

    fn claim(&self, result: &ToolResult) -> Option<Claim> {
        match result.is_error? {
            false => Some(Claim::Ran),
            true if result.text.starts_with("Exit code ") => Some(Claim::Ran),
            // The hook's own report only says that it failed.
            true => result.text.contains("; blocking because onFailure is").then_some(Claim::BlockedByHook),
        }
    }

    fn gates_calls(&self, event: &str) -> bool {
        matches!(event, "PreToolUse" | "PermissionRequest" | "TaskCreated")
    }

    fn added_by_hooks(&self, text: &str, given: &[String]) -> Vec<String> {
        let parts = text.split("<system-reminder>").flat_map(|part| part.split("</system-reminder>"));
        parts.flat_map(|part| labelled_paragraphs(part, given)).collect()
    }

    fn drive<'a>(&'a self, stage: &'a Stage<'a>) -> BoxFuture<'a, Result<()>> {
        Box::pin(async move {
            let claude = guard::install(stage, settings::prepare(stage)?).await?;
            stage.finish_preparing().await?;
            stream::drive(stage, claude).await
        })
    }
}

/// The paragraphs that start with a label such as `Stop hook feedback:`. One goes on past an empty
/// line for as long as the text that a hook has given does.
fn labelled_paragraphs(text: &str, given: &[String]) -> Vec<String> {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?m)^[A-Z]\S* hook ").expect("the pattern is fixed"));
    let (mut found, mut rest) = (Vec::new(), text);
    while let Some(label) = LABEL.find(rest) {
        rest = &rest[label.start()..];
        let end_from = |at: usize| rest[at..].find("\n\n").map_or(rest.len(), |length| at + length);
        let end_of = |given: &str| rest.find(given).filter(|at| *at < end_from(0)).map(|at| at + given.len());
        let end = end_from(given.iter().filter_map(|given| end_of(given.trim())).max().unwrap_or(0));
        found.push(rest[..end].trim_end().to_owned());
        rest = &rest[end..];
    }
    found
}
