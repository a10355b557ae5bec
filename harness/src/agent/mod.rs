//! One profile for each agent. No other module knows an agent's name, events, payloads or exit codes.

mod claude;
mod claude_style;
mod codex;
mod context;
mod dialect;
mod host;
mod profile;
pub mod surface;

use std::fmt;
use std::str::FromStr;

pub use claude_style::{SHELL_ARGUMENT, translated_rewrite};
pub use context::{McpServer, STAND_INS, SessionContext, TurnInput};
pub use dialect::*;
pub use profile::*;

use crate::error::{Error, Result, usage};
use crate::text;

static AGENTS: [Agent; 2] = [Agent(&codex::PROFILE), Agent(&claude::PROFILE)];

#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Agent(&'static AgentProfile);

impl Agent {
    pub fn all() -> [Agent; 2] {
        AGENTS
    }

    pub fn names() -> [&'static str; 2] {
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

    fn position(self) -> Option<usize> {
        AGENTS.iter().position(|agent| agent.name() == self.name())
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
