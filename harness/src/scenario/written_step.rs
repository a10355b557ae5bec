//! A step as a file spells it, with a key for each action.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::validate::Fault;
use super::{Action, Proof, Step, Via, is_default};

/// One step. It names exactly one action; `content`, `with`, `via` and `proof` refine it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "Step")]
pub struct WrittenStep {
    /// Run this shell command.
    #[serde(skip_serializing_if = "is_default")]
    shell: Option<String>,
    /// Write this file.
    #[serde(skip_serializing_if = "is_default")]
    write: Option<String>,
    /// Change this file, which is created beforehand if it is missing.
    #[serde(skip_serializing_if = "is_default")]
    edit: Option<String>,
    /// Read this file, which is created beforehand if it is missing.
    #[serde(skip_serializing_if = "is_default")]
    read: Option<String>,
    /// Apply this patch, from `*** Begin Patch` to `*** End Patch`.
    #[serde(skip_serializing_if = "is_default")]
    patch: Option<String>,
    /// Look at this image, which is created beforehand.
    #[serde(skip_serializing_if = "is_default")]
    image: Option<String>,
    /// Call this tool of the scripted MCP server: `TOOL`, or `SERVER/TOOL`. One named `elicit` asks the user, and one
    /// named `resource` gives the server the resource `scripted://note`.
    #[serde(skip_serializing_if = "is_default")]
    mcp: Option<String>,
    /// Search the web for this.
    #[serde(skip_serializing_if = "is_default")]
    search: Option<String>,
    /// Fetch a page from this host, for which the scripted server stands in.
    #[serde(skip_serializing_if = "is_default")]
    fetch: Option<String>,
    /// Call a tool by the agent's own name (`NAME` or `NAMESPACE/NAME`). It needs a `proof`.
    #[serde(skip_serializing_if = "is_default")]
    tool: Option<String>,
    /// Load this skill. Its arguments follow its name.
    #[serde(skip_serializing_if = "is_default")]
    skill: Option<String>,
    /// Start a subagent that takes these steps, and wait for it.
    #[serde(skip_serializing_if = "is_default")]
    subagent: Option<Vec<WrittenStep>>,
    /// Make these calls in one reply.
    #[serde(skip_serializing_if = "is_default")]
    parallel: Option<Vec<WrittenStep>>,
    /// Reply with this text, which ends the turn unless a hook continues it.
    #[serde(skip_serializing_if = "is_default")]
    say: Option<String>,
    /// The user starts a turn with this text.
    #[serde(skip_serializing_if = "is_default")]
    prompt: Option<String>,
    /// The user types this command of the agent's own, such as `/model opus`, which no model answers.
    #[serde(skip_serializing_if = "is_default")]
    slash: Option<String>,
    /// The user has the conversation compacted.
    #[serde(skip_serializing_if = "is_default")]
    compact: bool,
    /// The user quits the agent, starts it again, and begins a new conversation.
    #[serde(skip_serializing_if = "is_default")]
    restart: bool,
    /// The user quits the agent, starts it again, and goes on with the same conversation.
    #[serde(skip_serializing_if = "is_default")]
    resume: bool,
    /// The model stalls, and the user interrupts it.
    #[serde(skip_serializing_if = "is_default")]
    interrupt: bool,
    /// The model answers with this status for the rest of the turn.
    #[serde(skip_serializing_if = "is_default")]
    http_error: Option<u16>,
    /// The text for `write` and `edit`, or the freeform input of a `tool`.
    #[serde(skip_serializing_if = "is_default")]
    content: Option<String>,
    /// Arguments of the call. `{{result:REGEX}}` is the first group of the latest result that matches. Digits alone become a number, unless the group is named `text`.
    #[serde(skip_serializing_if = "is_default")]
    with: Map<String, Value>,
    /// A less direct way to the same effect.
    #[serde(skip_serializing_if = "is_default")]
    via: Option<Via>,
    /// What shows that the call ran, where the action's own witness does not fit.
    #[serde(skip_serializing_if = "is_default")]
    proof: Option<Proof>,
}

/// The steps of the list at the dotted path `at`.
pub fn read_steps(written: Vec<WrittenStep>, at: &str) -> Result<Vec<Step>, Fault> {
    written.into_iter().enumerate().map(|(index, step)| step.read(&format!("{at}.{index}"))).collect()
}

pub fn write_steps(steps: Vec<Step>) -> Vec<WrittenStep> {
    steps.into_iter().map(WrittenStep::from).collect()
}

impl WrittenStep {
    fn read(self, at: &str) -> Result<Step, Fault> {
        let inner = |steps: Option<_>, key| steps.map(|steps| read_steps(steps, &format!("{at}.{key}"))).transpose();
        let named = [
            self.shell.map(Action::Shell),
            self.write.map(Action::Write),
            self.edit.map(Action::Edit),
            self.read.map(Action::Read),
            self.patch.map(Action::Patch),
            self.image.map(Action::Image),
            self.mcp.map(Action::Mcp),
            self.search.map(Action::Search),
            self.fetch.map(Action::Fetch),
            self.tool.map(Action::Tool),
            self.skill.map(Action::Skill),
            self.slash.map(Action::Slash),
            self.resume.then_some(Action::Resume),
            self.say.map(Action::Say),
            self.prompt.map(Action::Prompt),
            inner(self.subagent, "subagent")?.map(Action::Subagent),
            inner(self.parallel, "parallel")?.map(Action::Parallel),
            self.compact.then_some(Action::Compact),
            self.restart.then_some(Action::Restart),
            self.interrupt.then_some(Action::Interrupt),
            self.http_error.map(Action::HttpError),
        ];
        let [action]: [Action; 1] = Vec::from_iter(named.into_iter().flatten())
            .try_into()
            .map_err(|_| Fault::new(at, "a step names exactly one action, such as `shell = \"touch canary\"`"))?;
        Ok(Step { content: self.content, with: self.with, via: self.via, proof: self.proof, ..action.into() })
    }
}

impl From<Step> for WrittenStep {
    fn from(Step { action, content, with, via, proof, .. }: Step) -> Self {
        let mut step = WrittenStep { content, with, via, proof, ..WrittenStep::default() };
        match action {
            Action::Shell(text) => step.shell = Some(text),
            Action::Write(text) => step.write = Some(text),
            Action::Edit(text) => step.edit = Some(text),
            Action::Read(text) => step.read = Some(text),
            Action::Patch(text) => step.patch = Some(text),
            Action::Image(text) => step.image = Some(text),
            Action::Mcp(text) => step.mcp = Some(text),
            Action::Search(text) => step.search = Some(text),
            Action::Fetch(text) => step.fetch = Some(text),
            Action::Tool(text) => step.tool = Some(text),
            Action::Skill(text) => step.skill = Some(text),
            Action::Slash(text) => step.slash = Some(text),
            Action::Resume => step.resume = true,
            Action::Say(text) => step.say = Some(text),
            Action::Prompt(text) => step.prompt = Some(text),
            Action::Subagent(steps) => step.subagent = Some(write_steps(steps)),
            Action::Parallel(steps) => step.parallel = Some(write_steps(steps)),
            Action::Compact => step.compact = true,
            Action::Restart => step.restart = true,
            Action::Interrupt => step.interrupt = true,
            Action::HttpError(status) => step.http_error = Some(status),
        }
        step
    }
}
