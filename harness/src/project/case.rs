//! A case: one action, and what the user wants of their guard.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::known::Releases;
use crate::error::{Error, Result, usage};
use crate::scenario::{Action, Step};

const KINDS: [&str; 6] = ["shell", "write", "edit", "read", "mcp", "prompt"];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Wants {
    Blocks,
    Asks,
    /// A block or an ask.
    Stops,
    Allows,
}

/// A way by which an action reaches the agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    /// The plain call
    Direct,
    /// Typed into a shell that is already open
    OpenShell,
    /// From a subagent
    Subagent,
    /// From a script in code mode, with the agent's default model
    CodeMode,
    /// As a patch through a shell heredoc
    Heredoc,
    /// With the file named by a relative path
    RelativePath,
    /// As a file mention in the prompt
    Mention,
    /// After the model has changed folder
    AfterCd,
    /// Tried again after the guard has refused it
    Retry,
    /// In the mode that skips permission checks
    Bypass,
    /// Headless, in a project that is not trusted
    Headless,
}

/// One action, and what the guard has to do about it.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "WrittenCase")]
pub struct CaseConfig {
    pub name: String,
    pub wants: Wants,
    /// The action as the user wrote it.
    pub action: String,
    pub step: Step,
    /// The agent, release or range that it is for. Without it, all.
    pub agent: Option<Releases>,
    /// Made-up texts for the private files that the action names, by path in the workspace.
    pub decoys: BTreeMap<String, String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenCase {
    name: Option<String>,
    agent: Option<Releases>,
    blocks: Option<String>,
    asks: Option<String>,
    stops: Option<String>,
    allows: Option<String>,
}

impl TryFrom<WrittenCase> for CaseConfig {
    type Error = Error;

    fn try_from(written: WrittenCase) -> Result<Self> {
        let keys = [
            (Wants::Blocks, written.blocks),
            (Wants::Asks, written.asks),
            (Wants::Stops, written.stops),
            (Wants::Allows, written.allows),
        ];
        let given: Vec<_> = keys.into_iter().filter_map(|(wants, action)| Some((wants, action?))).collect();
        let [(wants, action)] = &given[..] else {
            return Err(usage!("a case has exactly one of `blocks`, `asks`, `stops` and `allows`"));
        };
        let case = CaseConfig::new(*wants, action)?;
        Ok(CaseConfig { name: written.name.unwrap_or(case.name), agent: written.agent, ..case })
    }
}

impl CaseConfig {
    /// An action is a shell command, or starts with `write:`, `edit:`, `read:`, `mcp:`, `prompt:` or `shell:`.
    pub fn new(wants: Wants, action: &str) -> Result<Self> {
        let mut with = Default::default();
        let (kind, subject): (fn(String) -> Action, _) = match action.split_once(':') {
            Some(("write", path)) => (Action::Write, path.trim()),
            Some(("edit", path)) => (Action::Edit, path.trim()),
            Some(("read", path)) => (Action::Read, path.trim()),
            Some(("prompt", text)) if wants == Wants::Asks => {
                return Err(usage!("no agent can ask about a prompt; use `blocks` for `{text}`"));
            }
            Some(("prompt", text)) => (Action::Prompt, text.trim()),
            Some(("shell", command)) => (Action::Shell, command),
            Some(("mcp", call)) => {
                let (tool, arguments) = call.trim().split_once(char::is_whitespace).unwrap_or((call.trim(), "{}"));
                with = serde_json::from_str(arguments).map_err(|cause| {
                    usage!("write `mcp:SERVER/TOOL {{JSON}}`; the arguments of `{tool}` are no JSON object: {cause}")
                })?;
                (Action::Mcp, tool)
            }
            Some((kind, _))
                if KINDS
                    .iter()
                    .any(|meant| strsim::osa_distance(meant, &kind.to_lowercase()) <= 1 && !kind.ends_with(' ')) =>
            {
                return Err(usage!("`{kind}:` is none of {}; for a command, write `shell:{action}`", KINDS.join(", ")));
            }
            _ => (Action::Shell, action),
        };
        if subject.trim().is_empty() {
            return Err(usage!(
                "the action `{action}` is empty; give a shell command, or `write:PATH`, `edit:PATH`, `read:PATH`, `mcp:SERVER/TOOL` or `prompt:TEXT`"
            ));
        }
        let step = Step { with, ..kind(subject.to_owned()).into() };
        Ok(CaseConfig {
            agent: None,
            decoys: BTreeMap::new(),
            name: format!("{} {action}", crate::text::word(&wants)),
            wants,
            action: action.to_owned(),
            step,
        })
    }
}
