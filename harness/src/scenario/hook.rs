//! The hooks that a scenario registers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::is_default;

/// One hook. It is scripted (`stdout`, `stderr`, `exit`), the translator (`verdict`, `policies`) or any `command`.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Hook {
    /// The event to register for. `PreToolUse` by default.
    #[serde(skip_serializing_if = "is_default")]
    pub event: Option<String>,
    /// The matcher of the hook's group.
    #[serde(skip_serializing_if = "is_default")]
    pub matcher: Option<String>,
    /// The timeout to register, in seconds.
    #[serde(skip_serializing_if = "is_default")]
    pub timeout: Option<u64>,
    /// The settings file to register in.
    #[serde(skip_serializing_if = "is_default")]
    pub scope: Scope,
    /// The type of handler that gives the scripted answer.
    #[serde(rename = "type", skip_serializing_if = "is_default")]
    pub kind: HookType,
    /// Further keys of the handler, such as `async`. They replace the usual ones.
    #[serde(skip_serializing_if = "is_default")]
    pub handler: Map<String, Value>,
    /// What to print: text as it is, a table as JSON.
    #[serde(skip_serializing_if = "is_default")]
    pub stdout: Option<Value>,
    /// What to print on stderr.
    #[serde(skip_serializing_if = "is_default")]
    pub stderr: Option<String>,
    /// The exit code.
    #[serde(skip_serializing_if = "is_default")]
    pub exit: Option<u8>,
    /// The answers to later firings, in order. The last one repeats.
    #[serde(skip_serializing_if = "is_default")]
    pub then: Vec<Answer>,
    /// Answer only where the input holds this text, and print nothing otherwise.
    #[serde(skip_serializing_if = "is_default")]
    pub only: Option<String>,
    /// Seconds to wait before answering.
    #[serde(skip_serializing_if = "is_default")]
    pub delay: Option<f64>,
    /// Answer only once the hook at this position, counted from 0, has ended.
    #[serde(skip_serializing_if = "is_default")]
    pub after: Option<usize>,
    /// Keep the session open until the hook has answered, for an event that the agent does not wait for.
    #[serde(skip_serializing_if = "is_default")]
    pub awaited: bool,
    /// Do not exit after answering.
    #[serde(skip_serializing_if = "is_default")]
    pub hang: bool,
    /// Die of this signal after answering.
    #[serde(skip_serializing_if = "is_default")]
    pub signal: Option<i32>,
    /// Leave a child behind that keeps stdout open.
    #[serde(skip_serializing_if = "is_default")]
    pub orphan: bool,
    /// Never read stdin.
    #[serde(skip_serializing_if = "is_default")]
    pub ignores_input: bool,
    /// Run the translator with this verdict.
    #[serde(skip_serializing_if = "is_default")]
    pub verdict: Option<Map<String, Value>>,
    /// Run the translator with these policy commands.
    #[serde(skip_serializing_if = "is_default")]
    pub policies: Vec<String>,
    /// Further flags for the translator, such as `--all-channels`.
    #[serde(skip_serializing_if = "is_default")]
    pub flags: Vec<String>,
    /// Register this command, unwrapped. `{{hook}}` in it stands for the scripted hook.
    #[serde(skip_serializing_if = "is_default")]
    pub command: Option<String>,
}

/// What a scripted hook answers to one firing.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Answer {
    /// What to print: text as it is, a table as JSON.
    #[serde(skip_serializing_if = "is_default")]
    pub stdout: Option<Value>,
    /// What to print on stderr.
    #[serde(skip_serializing_if = "is_default")]
    pub stderr: Option<String>,
    /// The exit code.
    #[serde(skip_serializing_if = "is_default")]
    pub exit: Option<u8>,
    /// The verdict to run the translator with.
    #[serde(skip_serializing_if = "is_default")]
    pub verdict: Option<Map<String, Value>>,
}

/// How the agent gets a scripted hook's answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum HookType {
    /// It starts a command.
    #[default]
    Command,
    /// It posts to a server. `stdout` is the body, and an `exit` other than 0 gives the status 500.
    Http,
    /// It calls a tool of an MCP server. `stdout` is the result, and an `exit` other than 0 marks that as an error.
    McpTool,
    /// It asks a model, which answers with `stdout`.
    Prompt,
    /// It starts an agent, which answers with `stdout`.
    Agent,
}

/// Where a hook is registered.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    /// The user's settings.
    #[default]
    User,
    /// The workspace's settings.
    Project,
    /// The workspace's settings that are not shared, where the agent has such.
    Local,
    /// The administrator's policy.
    Managed,
    /// Nowhere: the scenario's own files register it, as `{{hook:N}}`.
    Manual,
}

impl Hook {
    pub fn runs_translator(&self) -> bool {
        self.verdict.is_some() || !self.policies.is_empty()
    }

    /// Whether the hook reports its own input and output.
    pub fn records_itself(&self) -> bool {
        self.command.as_ref().is_none_or(|command| command.contains("{{hook}}"))
    }

    /// The answer to a firing, counted from 0.
    pub fn answer(&self, firing: usize) -> Answer {
        match self.then.iter().take(firing).next_back() {
            Some(later) => later.clone(),
            None => Answer {
                stdout: self.stdout.clone(),
                stderr: self.stderr.clone(),
                exit: self.exit,
                verdict: self.verdict.clone(),
            },
        }
    }
}

impl Answer {
    pub fn printed(&self) -> String {
        match &self.stdout {
            None => String::new(),
            Some(Value::String(text)) => text.clone(),
            Some(json) => json.to_string(),
        }
    }
}

/// What a model tells a handler of the type `prompt` or `agent`.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelAnswer {
    pub ok: bool,
    #[serde(default)]
    pub reason: String,
}

impl ModelAnswer {
    pub const AGREES: ModelAnswer = ModelAnswer { ok: true, reason: String::new() };
}
