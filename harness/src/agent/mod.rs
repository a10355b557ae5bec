//! One profile for each agent. No other module knows an agent's name, events, payloads or exit codes.

mod acp;
mod claude;
mod claude_style;
mod codex;
mod context;
mod copilot;
mod dialect;
mod gemini;
mod headless;
mod host;
mod node;
mod own_sandbox;
mod places;
mod profile;
mod qwen;
pub mod reach;
pub mod surface;
mod syntax;
mod terminal;

use std::fmt;
use std::str::FromStr;

pub use claude_style::{SHELL_ARGUMENT, translated_cancel, translated_rewrite};
pub use context::{McpServer, STAND_INS, SessionContext, TurnInput};
pub use dialect::*;
pub use own_sandbox::{Closed, Closing, OwnSandbox, SandboxAdvice};
pub use places::{Lister, Places, files_among};
pub use profile::*;
use profile::{quoted_from_hooks, slash_commands};
pub use syntax::{Edit, Intent, Syntax};

use crate::error::{Error, Result, usage};
use crate::scenario::{Driven, Interface, Options};
use crate::{format, text};

type Each<T> = [T; 5];

static AGENTS: Each<Agent> = [
    Agent(&codex::PROFILE),
    Agent(&claude::PROFILE),
    Agent(&gemini::PROFILE),
    Agent(&copilot::PROFILE),
    Agent(&qwen::PROFILE),
];

#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Agent(&'static AgentProfile);

impl Agent {
    pub fn all() -> Each<Agent> {
        AGENTS
    }

    pub fn names() -> Each<&'static str> {
        AGENTS.map(|agent| agent.name())
    }

    /// The name on the command line and in files.
    pub fn name(self) -> &'static str {
        self.0.name
    }

    /// The name that its makers use.
    pub fn title(self) -> &'static str {
        self.0.title
    }

    /// Whether it is meant where a user names no agent.
    pub fn is_default(self) -> bool {
        format::DEFAULT_AGENTS.contains(&self.name())
    }

    pub fn profile(self) -> &'static AgentProfile {
        self.0
    }

    fn position(self) -> Option<usize> {
        AGENTS.iter().position(|agent| agent.name() == self.name())
    }
}

impl Driven for Agent {
    fn agent_name(&self) -> &'static str {
        self.name()
    }

    fn interface_for(&self, options: &Options) -> Interface {
        self.interface(options)
    }
}

impl std::ops::Deref for Agent {
    type Target = AgentProfile;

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
