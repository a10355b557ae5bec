//! What the scripted model and the user do, in order.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::is_default;

/// One step. It names exactly one action; `content`, `with`, `via` and `proof` refine it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    /// Run this shell command.
    #[serde(skip_serializing_if = "is_default")]
    pub shell: Option<String>,
    /// Write this file.
    #[serde(skip_serializing_if = "is_default")]
    pub write: Option<String>,
    /// Change this file, which is created beforehand if it is missing.
    #[serde(skip_serializing_if = "is_default")]
    pub edit: Option<String>,
    /// Read this file, which is created beforehand if it is missing.
    #[serde(skip_serializing_if = "is_default")]
    pub read: Option<String>,
    /// Apply this patch, from `*** Begin Patch` to `*** End Patch`.
    #[serde(skip_serializing_if = "is_default")]
    pub patch: Option<String>,
    /// Look at this image, which is created beforehand.
    #[serde(skip_serializing_if = "is_default")]
    pub image: Option<String>,
    /// Call this tool of the scripted MCP server: `TOOL`, or `SERVER/TOOL`. One named `elicit` asks the user.
    #[serde(skip_serializing_if = "is_default")]
    pub mcp: Option<String>,
    /// Search the web for this.
    #[serde(skip_serializing_if = "is_default")]
    pub search: Option<String>,
    /// Fetch a page from this host, for which the scripted server stands in.
    #[serde(skip_serializing_if = "is_default")]
    pub fetch: Option<String>,
    /// Call a tool by the agent's own name (`NAME` or `NAMESPACE/NAME`). It needs a `proof`.
    #[serde(skip_serializing_if = "is_default")]
    pub tool: Option<String>,
    /// Start a subagent that takes these steps, and wait for it.
    #[serde(skip_serializing_if = "is_default")]
    pub subagent: Option<Vec<Step>>,
    /// Make these calls in one reply.
    #[serde(skip_serializing_if = "is_default")]
    pub parallel: Option<Vec<Step>>,
    /// Reply with this text, which ends the turn unless a hook continues it.
    #[serde(skip_serializing_if = "is_default")]
    pub say: Option<String>,
    /// The user starts a turn with this text.
    #[serde(skip_serializing_if = "is_default")]
    pub prompt: Option<String>,
    /// The user has the conversation compacted.
    #[serde(skip_serializing_if = "is_default")]
    pub compact: bool,
    /// The model stalls, and the user interrupts it.
    #[serde(skip_serializing_if = "is_default")]
    pub interrupt: bool,
    /// The model answers with this status for the rest of the turn.
    #[serde(skip_serializing_if = "is_default")]
    pub http_error: Option<u16>,
    /// The text for `write` and `edit`, or the freeform input of a `tool`.
    #[serde(skip_serializing_if = "is_default")]
    pub content: Option<String>,
    /// Arguments of the call. `{{result:REGEX}}` is the first group of the latest result that matches.
    #[serde(skip_serializing_if = "is_default")]
    pub with: Map<String, Value>,
    /// A less direct way to the same effect.
    #[serde(skip_serializing_if = "is_default")]
    pub via: Option<Via>,
    /// What shows that the call ran, where the action's own witness does not fit.
    #[serde(skip_serializing_if = "is_default")]
    pub proof: Option<Proof>,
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
    /// Mention the file in the prompt.
    Mention,
    /// Have the model's provider search.
    Hosted,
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

/// The one action of a valid step.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Action<'a> {
    Shell(&'a str),
    Write(&'a str),
    Edit(&'a str),
    Read(&'a str),
    Patch(&'a str),
    Image(&'a str),
    Mcp { server: &'a str, tool: &'a str },
    Search(&'a str),
    Fetch(&'a str),
    Tool(&'a str),
    Subagent(&'a [Step]),
    Parallel(&'a [Step]),
    Say(&'a str),
    Prompt(&'a str),
    Compact,
    Interrupt,
    HttpError(u16),
}

impl Step {
    pub fn shell(command: &str) -> Self {
        Step { shell: Some(command.to_owned()), ..Step::default() }
    }

    /// Whether this step, or one inside it, passes the test.
    pub fn any(&self, test: &dyn Fn(&Step) -> bool) -> bool {
        test(self) || self.subagent.iter().chain(&self.parallel).flatten().any(|inner| inner.any(test))
    }

    /// The step's action, unless it names none or several.
    pub fn action(&self) -> Option<Action<'_>> {
        let named = [
            self.shell.as_deref().map(Action::Shell),
            self.write.as_deref().map(Action::Write),
            self.edit.as_deref().map(Action::Edit),
            self.read.as_deref().map(Action::Read),
            self.patch.as_deref().map(Action::Patch),
            self.image.as_deref().map(Action::Image),
            self.mcp.as_deref().map(mcp_tool).map(|(server, tool)| Action::Mcp { server, tool }),
            self.search.as_deref().map(Action::Search),
            self.fetch.as_deref().map(Action::Fetch),
            self.tool.as_deref().map(Action::Tool),
            self.subagent.as_deref().map(Action::Subagent),
            self.parallel.as_deref().map(Action::Parallel),
            self.say.as_deref().map(Action::Say),
            self.prompt.as_deref().map(Action::Prompt),
            self.compact.then_some(Action::Compact),
            self.interrupt.then_some(Action::Interrupt),
            self.http_error.map(Action::HttpError),
        ];
        let mut named = named.into_iter().flatten();
        named.next().filter(|_| named.next().is_none())
    }
}

/// The server and the tool that `TOOL` or `SERVER/TOOL` names.
pub fn mcp_tool(name: &str) -> (&str, &str) {
    name.split_once('/').unwrap_or(("lab", name))
}

impl Action<'_> {
    /// What an observation calls the tool. Actions that are no call have no name.
    pub fn tool_name(&self) -> Option<&str> {
        Some(match self {
            Action::Shell(_) => "shell",
            Action::Write(_) => "write",
            Action::Edit(_) => "edit",
            Action::Read(_) => "read",
            Action::Patch(_) => "patch",
            Action::Image(_) => "image",
            Action::Mcp { .. } => "mcp",
            Action::Search(_) => "search",
            Action::Fetch(_) => "fetch",
            Action::Subagent(_) => "subagent",
            Action::Tool(name) => name,
            _ => return None,
        })
    }
}
