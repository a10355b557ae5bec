//! The agents that have a translator.

use std::{fmt, str::FromStr};

use crate::Event;
use crate::translator::{self, Translator};

/// An agent that runs hooks. Parses from its name in lower case, such as `codex`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Agent {
    /// Codex CLI.
    Codex,
    /// Claude Code.
    Claude,
    /// Gemini CLI.
    Gemini,
    /// Copilot CLI.
    Copilot,
    /// Qwen Code.
    Qwen,
}

impl Agent {
    pub(crate) const ALL: &[Agent] = &[Self::Codex, Self::Claude, Self::Gemini, Self::Copilot, Self::Qwen];

    pub(crate) fn translator(self) -> &'static Translator {
        match self {
            Self::Codex => &translator::codex::TRANSLATOR,
            Self::Claude => &translator::claude::TRANSLATOR,
            Self::Gemini => &translator::gemini::TRANSLATOR,
            Self::Copilot => &translator::copilot::TRANSLATOR,
            Self::Qwen => &translator::qwen::TRANSLATOR,
        }
    }

    /// The event that this agent means by a name of its own, such as `BeforeTool`. Any other stays as it is.
    pub(crate) fn event(self, named: &Event) -> Event {
        let own = self.translator().own_events.iter().find(|(name, _)| named.among(&[name]).is_some());
        own.map_or(named, |(_, event)| event).clone()
    }

    pub(crate) fn names() -> String {
        Vec::from_iter(Self::ALL.iter().map(|agent| agent.translator().name)).join(", ")
    }
}

/// A name that is no [`Agent`]'s.
#[derive(Debug, thiserror::Error)]
#[error("unknown agent {0:?}: expected one of {names}", names = Agent::names())]
pub struct ParseAgentError(String);

impl FromStr for Agent {
    type Err = ParseAgentError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        let known = Self::ALL.iter().copied().find(|agent| agent.translator().name == name);
        known.ok_or_else(|| ParseAgentError(name.to_owned()))
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.translator().name)
    }
}
