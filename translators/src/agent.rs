//! The agents that have a translator.

use std::{fmt, str::FromStr};

/// An agent that runs hooks. Parses from `codex` and `claude`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Agent {
    /// Codex CLI.
    Codex,
    /// Claude Code.
    Claude,
}

/// A name that is no [`Agent`]'s.
#[derive(Debug, thiserror::Error)]
#[error("unknown agent {0:?}: expected codex or claude")]
pub struct ParseAgentError(String);

impl FromStr for Agent {
    type Err = ParseAgentError;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        match name {
            "codex" => Ok(Self::Codex),
            "claude" => Ok(Self::Claude),
            _ => Err(ParseAgentError(name.to_owned())),
        }
    }
}

impl fmt::Display for Agent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Codex => "codex",
            Self::Claude => "claude",
        })
    }
}
