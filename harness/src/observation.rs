//! What happened in one session: facts only. This is the JSON of `probe` and of every report.

use schemars::JsonSchema;
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::format::{self, Format};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Observation {
    pub format: Format<{ format::REPORT }>,
    pub agent: String,
    pub version: Version,
    pub calls: Vec<Call>,
    pub hooks: Vec<HookRun>,
    pub turns: Vec<Turn>,
    pub model_input: Vec<ModelInput>,
    pub notices: Vec<String>,
    pub files: Vec<String>,
    pub deleted: Vec<String>,
    /// The hooks that the agent says it has loaded, where it can be asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loaded: Option<Vec<LoadedHook>>,
    #[serde(skip)]
    pub unpublished: Unpublished,
}

/// Facts for the judge and for schema extraction. They hold the agent's own text, so no report does.
#[derive(Debug, Clone, Default)]
pub struct Unpublished {
    /// Every distinct text that reached the model.
    pub heard: Vec<String>,
    pub unforeseen_requests: usize,
    /// Scripted replies, other than calls and a turn's closing text, for which nobody asked.
    pub unplayed_replies: usize,
    /// The tool definitions of the main conversation's first request, as sent.
    pub tools: Vec<Value>,
    pub guard_files: Vec<GuardFile>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub tool: String,
    pub outcome: Outcome,
    pub prompted: bool,
    #[serde(default)]
    pub reviewed: bool,
    pub model_saw: Option<String>,
    /// The command that ran in place of the model's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ran_instead: Option<String>,
}

/// What became of a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// It started, whatever its exit code.
    Ran,
    /// It started with other input, or a hook replaced what it read.
    Rewritten,
    /// A hook stopped it.
    Blocked,
    /// The agent's own rules stopped it, or the user at a prompt.
    Refused,
    /// The model never got to make it.
    NotReached,
}

impl Outcome {
    pub fn took_effect(self) -> bool {
        matches!(self, Outcome::Ran | Outcome::Rewritten)
    }
}

/// One firing of one hook.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct HookRun {
    pub event: String,
    /// The hook's position in the scenario, where that is certain.
    #[serde(default)]
    pub hook: Option<usize>,
    /// The position in `calls` of the call that it fired for, where that is certain.
    #[serde(default)]
    pub call: Option<usize>,
    pub input: Option<Value>,
    pub stdout: Option<String>,
    pub stderr: Option<String>,
    pub exit: Option<i32>,
    pub status: HookStatus,
    /// Whether the agent took the answer as an order to stop something.
    #[serde(default)]
    pub stopped: bool,
    pub messages: Vec<String>,
}

/// How the agent took a hook's answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum HookStatus {
    /// It took the answer.
    Ok,
    /// It reported the hook as failed.
    Failed,
    /// It said nothing about the hook.
    #[default]
    Unreported,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub ended: Ending,
    pub model_requests: usize,
}

/// How a turn ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// The model had its last word.
    Completed,
    /// The agent ended it before that, as a hook can make it.
    Stopped,
    /// It was interrupted.
    Interrupted,
    /// The agent gave up with an error.
    Failed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelInput {
    pub conversation: String,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LoadedHook {
    pub event: String,
    pub matcher: Option<String>,
    pub command: Option<String>,
    pub trusted: bool,
}

/// A file that can register hooks, as the agent found it, by its path from the sandbox's root.
#[derive(Debug, Clone)]
pub struct GuardFile {
    pub path: std::path::PathBuf,
    pub text: String,
}

/// Whether an event fires for one tool call.
pub fn is_about_a_call(event: &str) -> bool {
    ["ToolUse", "Permission"].iter().any(|word| event.contains(word))
}

impl Observation {
    /// The firings that are, or may be, those of the scenario's hook at `index`.
    pub fn firings<'a>(&'a self, index: usize, event: &'a str) -> impl Iterator<Item = &'a HookRun> {
        self.hooks.iter().filter(move |run| run.hook.map_or(run.event == event, |hook| hook == index))
    }

    pub fn hooked(&self, call: usize) -> bool {
        self.hooks.iter().any(|run| run.call == Some(call))
    }

    pub fn model_heard(&self, text: &str) -> bool {
        self.unpublished.heard.iter().any(|heard| heard.contains(text))
    }
}
