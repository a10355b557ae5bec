//! The points at which an agent runs a hook.

use std::{convert::Infallible, fmt, str::FromStr};

/// A hook event. Parses from `PreToolUse` and from `pre_tool_use`, and never fails to.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Event {
    /// A tool is about to run.
    PreToolUse,
    /// The agent is about to ask for approval of a call.
    PermissionRequest,
    /// A tool has run.
    PostToolUse,
    /// A prompt is about to reach the model.
    UserPromptSubmit,
    /// A session starts, or starts again after compaction.
    SessionStart,
    /// A session ends.
    SessionEnd,
    /// The conversation is about to be compacted.
    PreCompact,
    /// The conversation has been compacted.
    PostCompact,
    /// A turn ends.
    Stop,
    /// A subagent starts.
    SubagentStart,
    /// A subagent's turn ends.
    SubagentStop,
    /// The user interrupts a turn.
    Interrupt,
    /// Any other event, by the name given. Only parsing makes one.
    #[non_exhaustive]
    Other {
        /// The name as it was parsed.
        name: String,
    },
}

const NAMED: [Event; 12] = [
    Event::PreToolUse,
    Event::PermissionRequest,
    Event::PostToolUse,
    Event::UserPromptSubmit,
    Event::SessionStart,
    Event::SessionEnd,
    Event::PreCompact,
    Event::PostCompact,
    Event::Stop,
    Event::SubagentStart,
    Event::SubagentStop,
    Event::Interrupt,
];

impl Event {
    /// The name that agents send as `hook_event_name`.
    pub fn name(&self) -> &str {
        match self {
            Self::PreToolUse => "PreToolUse",
            Self::PermissionRequest => "PermissionRequest",
            Self::PostToolUse => "PostToolUse",
            Self::UserPromptSubmit => "UserPromptSubmit",
            Self::SessionStart => "SessionStart",
            Self::SessionEnd => "SessionEnd",
            Self::PreCompact => "PreCompact",
            Self::PostCompact => "PostCompact",
            Self::Stop => "Stop",
            Self::SubagentStart => "SubagentStart",
            Self::SubagentStop => "SubagentStop",
            Self::Interrupt => "Interrupt",
            Self::Other { name } => name,
        }
    }

    /// Whether blocking this event tells an agent to keep working, and so to fire it again.
    pub(crate) fn repeats_when_blocked(&self) -> bool {
        self.among(&["Stop", "SubagentStop", "TeammateIdle", "TaskCompleted"]).is_some()
    }

    /// Whether the agent takes whatever a hook prints for a path, and not for an answer.
    pub(crate) fn wants_a_path(&self) -> bool {
        self.among(&["WorktreeCreate"]).is_some()
    }

    /// The one of these names that is this event's, in either spelling.
    pub(crate) fn among<'a>(&self, names: &[&'a str]) -> Option<&'a str> {
        names.iter().copied().find(|name| spells(self.name(), &name.replace('_', "")))
    }
}

fn spells(given: &str, name: &str) -> bool {
    given.replace('_', "").eq_ignore_ascii_case(name)
}

impl From<&str> for Event {
    fn from(name: &str) -> Self {
        let named = NAMED.into_iter().find(|event| spells(name, event.name()));
        named.unwrap_or_else(|| Self::Other { name: name.into() })
    }
}

impl FromStr for Event {
    type Err = Infallible;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Ok(name.into())
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
