//! An answer, and what it could not express.

use std::fmt;

use serde_json::{Value, json};

/// What to print for an agent.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct Translation {
    /// The JSON object to print on stdout, alone, before exiting 0.
    pub answer: Value,
    /// Each way in which the answer is weaker than what was meant. Empty if it is exact.
    pub degradations: Vec<Degradation>,
}

impl Translation {
    pub(crate) fn of(answer: Value) -> Self {
        Self { answer, degradations: Vec::new() }
    }

    /// The answer that leaves the agent to do what it would have done.
    pub(crate) fn empty() -> Self {
        Self::of(json!({}))
    }

    pub(crate) fn degraded(mut self, degradation: Degradation) -> Self {
        self.degradations.push(degradation);
        self
    }
}

/// A way in which an answer is weaker than its verdict. An answer is never stronger.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Degradation {
    /// The decision's word is unknown, so the verdict has no effect.
    UnknownDecision,
    /// A deny or an abort has no effect on this event.
    NotBlocked,
    /// An ask prompts nobody. It is never raised to a deny.
    NotAsked,
    /// An abort is only a deny: the turn goes on.
    TurnContinues,
    /// The tool ran before the deny or abort, and its effects stay.
    ToolAlreadyRan,
    /// The context does not reach the model.
    ContextDropped,
    /// The verdict has no effect, but would have with [`Channels::All`](crate::Channels::All).
    ChannelOff,
    /// The call goes ahead with the input that it had.
    NotRewritten,
}

impl fmt::Display for Degradation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::UnknownDecision => "the decision is unknown, so it has no effect",
            Self::NotBlocked => "this event is not blocked",
            Self::NotAsked => "the user cannot be asked here, so the agent goes ahead",
            Self::TurnContinues => "the turn cannot be ended here, so this is a plain deny",
            Self::ToolAlreadyRan => "the tool has already run",
            Self::ContextDropped => "the context does not reach the model",
            Self::ChannelOff => "this has no effect without --channel or --all-channels",
            Self::NotRewritten => "the call cannot be rewritten here, so it goes ahead as it was",
        })
    }
}
