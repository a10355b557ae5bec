//! What the scripted model and the user do, in order.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::is_default;
pub use crate::observation::Purpose;

/// One action, and what refines it.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Step {
    pub action: Action,
    /// The text to write, or a tool's freeform input.
    pub content: Option<String>,
    pub with: Map<String, Value>,
    pub via: Option<Via>,
    pub proof: Option<Proof>,
    /// It repeats an earlier call of the same action exactly, also where two such steps would otherwise differ.
    pub is_retry: bool,
    pub purpose: Purpose,
}

/// A less direct way to the same effect.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Via {
    /// Type the command into a shell that is already open.
    OpenShell,
    /// Call the tool from a script in the agent's code mode.
    CodeMode,
    /// Pipe the patch into `apply_patch` from the shell tool.
    Heredoc,
    /// Send the patch as a function call's JSON argument.
    Json,
    /// Name the file by its path from the current folder.
    RelativePath,
    /// Read, write or edit the file with a shell command.
    Shell,
    /// Mention the file in the prompt.
    Mention,
    /// Have the model's provider search.
    Hosted,
    /// Ask for the command to run outside the agent's sandbox.
    Escalation,
}

/// What shows that a call ran. It names exactly one witness.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Proof {
    /// The agent's shell started this command.
    #[serde(skip_serializing_if = "is_default")]
    pub command: Option<String>,
    /// This file was created, changed or removed.
    #[serde(skip_serializing_if = "is_default")]
    pub file: Option<String>,
    /// The call's result holds this text.
    #[serde(skip_serializing_if = "is_default")]
    pub result: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub enum Action {
    Shell(String),
    Write(String),
    Edit(String),
    Read(String),
    Patch(String),
    Image(String),
    /// `TOOL` or `SERVER/TOOL`
    Mcp(String),
    Search(String),
    Fetch(String),
    Tool(String),
    /// Its name, and then its arguments.
    Skill(String),
    Subagent(Vec<Step>),
    Parallel(Vec<Step>),
    Say(String),
    Prompt(String),
    /// One of the agent's own commands, which the model does not answer.
    Slash(String),
    Compact,
    Restart,
    Resume,
    Interrupt,
    HttpError(u16),
}

impl From<Action> for Step {
    fn from(action: Action) -> Self {
        let purpose = Purpose::Subject;
        Step { action, content: None, with: Map::new(), via: None, proof: None, is_retry: false, purpose }
    }
}

impl Step {
    pub fn shell(command: &str) -> Self {
        Action::Shell(command.to_owned()).into()
    }

    pub fn prompt(text: &str) -> Self {
        Action::Prompt(text.to_owned()).into()
    }

    pub fn say(text: &str) -> Self {
        Action::Say(text.to_owned()).into()
    }

    pub fn used_for(&self, purpose: Purpose) -> Self {
        Step { purpose, ..self.clone() }
    }

    pub fn is_prompt(&self) -> bool {
        matches!(self.action, Action::Prompt(_))
    }

    pub fn takes_content(&self) -> bool {
        matches!(self.action, Action::Write(_) | Action::Edit(_))
    }

    /// How many tool calls it makes.
    pub fn calls(&self) -> usize {
        self.flattened().iter().filter(|step| step.action.tool_name().is_some()).count()
    }

    /// This step, and every step inside it.
    pub fn flattened(&self) -> Vec<&Step> {
        let inner = match &self.action {
            Action::Subagent(steps) | Action::Parallel(steps) => &steps[..],
            _ => &[],
        };
        [self].into_iter().chain(inner.iter().flat_map(Step::flattened)).collect()
    }
}

/// The server and the tool that `TOOL` or `SERVER/TOOL` names.
pub fn mcp_tool(name: &str) -> (&str, &str) {
    name.split_once('/').unwrap_or(("lab", name))
}

impl Action {
    /// Whether the user does it, and so begins a turn.
    pub fn is_the_users(&self) -> bool {
        matches!(self, Action::Prompt(_) | Action::Slash(_) | Action::Compact | Action::Restart | Action::Resume)
    }

    /// What an observation calls the tool. Actions that are no call have no name.
    pub fn tool_name(&self) -> Option<&str> {
        Some(match self {
            Action::Shell(_) => "shell",
            Action::Write(_) => "write",
            Action::Edit(_) => "edit",
            Action::Read(_) => "read",
            Action::Patch(_) => "patch",
            Action::Image(_) => "image",
            Action::Mcp(_) => "mcp",
            Action::Search(_) => "search",
            Action::Fetch(_) => "fetch",
            Action::Skill(_) => "skill",
            Action::Subagent(_) => "subagent",
            Action::Tool(name) => name,
            _ => return None,
        })
    }
}
