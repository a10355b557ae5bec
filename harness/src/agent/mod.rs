//! One adapter for each agent. No other module knows an agent's name.

mod claude;
mod codex;
pub mod guard;
pub mod hook_file;
mod host;
mod stage;
pub mod surface;

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use futures_util::future::BoxFuture;
use semver::Version;

pub use stage::{McpServer, Stage, TurnInput};

use crate::error::{Error, Result, usage};
use crate::journal::{Conversation, ToolResult};
use crate::model::{Request, ToolCall, Wire};
use crate::scenario::{Approval, Profile, Step};
use crate::text;

const AGENTS: [Agent; 2] = [Agent(&codex::Codex), Agent(&claude::Claude)];

/// All that differs from one agent to the next.
pub trait Adapter: guard::Guarding + surface::Surface + Sync {
    /// The name on the command line and in files.
    fn name(&self) -> &'static str;
    /// The name that its makers use.
    fn title(&self) -> &'static str;

    /// The npm package whose versions are the agent's releases.
    fn npm_name(&self) -> &'static str;
    fn platforms(&self) -> &'static [&'static str];
    /// The npm package that holds a release's program for one platform.
    fn package(&self, version: &Version, platform: &str) -> Package;
    /// The program's path within that package.
    fn program_in(&self, package: &Path) -> Option<PathBuf>;
    /// The folder that a local build needs around it.
    fn package_root(&self, program: &Path) -> PathBuf {
        program.parent().unwrap_or(program).to_owned()
    }
    /// How to make once what the program would make in every fresh home.
    fn primer(&self) -> Option<Primer> {
        None
    }
    /// The oldest release on which everything works, and why no older one does.
    fn oldest(&self) -> (Version, &'static str);
    /// The same for `probe` and `bisect`.
    fn oldest_probed(&self) -> (Version, &'static str) {
        self.oldest()
    }

    fn wire(&self) -> Wire;
    fn route(&self, request: &Request) -> Conversation;
    /// What the model of an automatic reviewer says to allow or deny a call.
    fn review_text(&self, allows: bool) -> String;
    /// The tool calls that carry out a step, or nothing if the agent has no way to.
    fn lower(&self, step: &Lowering) -> Option<Lowered>;

    /// The command in a start of the login shell, if it was started for a tool call.
    fn tool_command(&self, args: &[String], variables: &[String]) -> Option<String>;
    /// What a tool's result says of the call, to be held against the witnesses.
    fn claim(&self, result: &ToolResult) -> Option<Claim>;
    /// Whether a hook for this event can keep a tool call from running.
    fn gates_calls(&self, event: &str) -> bool {
        matches!(event, "PreToolUse" | "PermissionRequest")
    }
    /// The parts of a text for the model that hooks added. `given` holds what hooks are known to have said.
    fn added_by_hooks(&self, text: &str, given: &[String]) -> Vec<String>;

    /// Registers the hooks, starts the agent, plays every turn and lets the agent exit.
    fn drive<'a>(&'a self, stage: &'a Stage<'a>) -> BoxFuture<'a, Result<()>>;
}

/// One step, with what is needed to turn it into tool calls.
pub struct Lowering<'a> {
    pub step: &'a Step,
    pub approval: Approval,
    pub profile: Profile,
    /// The path of the step's file, as the call gives it.
    pub path: &'a str,
    /// Whether that file is there before the session.
    pub exists: bool,
    /// What to write into the file, or to put in place of `marker`.
    pub content: &'a str,
    /// A line that a file to be read or edited is sure to hold.
    pub marker: &'a str,
    /// The task to give a subagent.
    pub task: &'a str,
    /// The shell witness, where it could not be made the user's login shell.
    pub shell: Option<&'a Path>,
}

pub enum Lowered {
    /// Made one after another. Exactly one of them is not auxiliary.
    Calls(Vec<ToolCall>),
    /// Text for the user's prompt, in place of a call.
    Mention(String),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Claim {
    Ran,
    BlockedByHook,
}

pub struct Primer {
    /// A shell script that starts the program, `$0`, and ends it before any conversation.
    pub script: &'static str,
    /// The folder in the home, and how the names of the files to keep from it end.
    pub folder: &'static str,
    pub endings: &'static [&'static str],
}

pub struct Package {
    pub name: String,
    pub version: String,
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.version)
    }
}

#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Agent(&'static dyn Adapter);

impl Agent {
    pub fn all() -> [Agent; 2] {
        AGENTS
    }

    pub fn names() -> [&'static str; 2] {
        AGENTS.map(|agent| agent.name())
    }

    fn position(self) -> Option<usize> {
        AGENTS.iter().position(|agent| agent.name() == self.name())
    }
}

impl std::ops::Deref for Agent {
    type Target = dyn Adapter;

    fn deref(&self) -> &Self::Target {
        self.0
    }
}

impl FromStr for Agent {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let names = Agent::names();
        let unknown =
            || usage!("unknown agent `{name}` (there are {}){}", names.join(", "), text::suggestion(name, names));
        AGENTS.into_iter().find(|agent| agent.name() == name).ok_or_else(unknown)
    }
}

impl TryFrom<String> for Agent {
    type Error = Error;

    fn try_from(name: String) -> Result<Self> {
        name.parse()
    }
}

impl From<Agent> for String {
    fn from(agent: Agent) -> Self {
        agent.name().to_owned()
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl fmt::Debug for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl PartialEq for Agent {
    fn eq(&self, other: &Self) -> bool {
        self.name() == other.name()
    }
}

impl Eq for Agent {}

impl Ord for Agent {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.position().cmp(&other.position())
    }
}

impl PartialOrd for Agent {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl std::hash::Hash for Agent {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.name().hash(state);
    }
}
