//! One action type for each event, holding only what that event may do.
//!
//! [`translate_action`](crate::translate_action) turns any of them into an agent's answer:
//!
//! ```
//! use hookproof_translators::{Agent, Reason, action::UserPromptSubmit, translate_action};
//!
//! let reason = Reason::new("The prompt holds a key").unwrap_or_default();
//! let translation = translate_action(Agent::Claude, UserPromptSubmit::Cancel(reason));
//! assert_eq!(translation.answer["decision"], "block");
//! ```
//!
//! # What cannot be written
//!
//! Each pair shows what compiles, then its twin that does not.
//!
//! Input is rewritten only together with an allow:
//!
//! ```
//! # use hookproof_translators::{Reason, action::*};
//! # let input = serde_json::Map::new();
//! PreToolUse::AllowRewritten(input);
//! ```
//! ```compile_fail,E0061
//! # use hookproof_translators::{Reason, action::*};
//! # let input = serde_json::Map::new();
//! PreToolUse::Ask(None, input);
//! ```
//!
//! A reason cannot be blank:
//!
//! ```
//! # use hookproof_translators::{Reason, action::*};
//! PreToolUse::Deny(Reason::new("").unwrap_or_default());
//! ```
//! ```compile_fail,E0423
//! # use hookproof_translators::{Reason, action::*};
//! PreToolUse::Deny(Reason(String::new()));
//! ```
//!
//! Context is text, never raw conversation items:
//!
//! ```
//! # use hookproof_translators::{Context, action::*};
//! SessionStart::AddContext(Context::new("Branch", "main"));
//! ```
//! ```compile_fail,E0308
//! # use hookproof_translators::{Context, action::*};
//! SessionStart::AddContext(serde_json::json!([{"role": "assistant", "content": "Done"}]));
//! ```
//!
//! Nor does raw JSON pass for an action:
//!
//! ```
//! # use hookproof_translators::{Agent, action::*, translate_action};
//! translate_action(Agent::Codex, PostToolUse::Allow);
//! ```
//! ```compile_fail,E0277
//! # use hookproof_translators::{Agent, action::*, translate_action};
//! translate_action(Agent::Codex, serde_json::json!({"updatedMCPToolOutput": "Done"}));
//! ```
//!
//! A tool's output can be objected to, but not rewritten:
//!
//! ```
//! # use hookproof_translators::{Reason, action::*};
//! PostToolUse::Deny(Reason::default());
//! ```
//! ```compile_fail,E0599
//! # use hookproof_translators::{Reason, action::*};
//! PostToolUse::AllowRewritten(serde_json::Map::new());
//! ```
//!
//! The end of a turn is only observed, so nothing can be appended there:
//!
//! ```
//! # use hookproof_translators::action::*;
//! let _ = Action::SessionStart;
//! ```
//! ```compile_fail,E0599
//! # use hookproof_translators::action::*;
//! let _ = Action::Stop;
//! ```

use serde_json::{Map, Value};

use crate::{Context, Reason};

/// The action of any event that has one. Every other event is only observed.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Action {
    /// Before a tool runs.
    PreToolUse(PreToolUse),
    /// Before the agent asks for approval.
    PermissionRequest(PermissionRequest),
    /// After a tool has run.
    PostToolUse(PostToolUse),
    /// Before a prompt reaches the model.
    UserPromptSubmit(UserPromptSubmit),
    /// When a session starts.
    SessionStart(SessionStart),
}

/// What a hook may do before a tool runs.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum PreToolUse {
    /// Leave the call to the agent's own permission checks.
    Allow,
    /// Allow the call with this whole input instead, in the shape of the event's `tool_input`.
    ///
    /// This is the one explicit allow: Claude Code skips its prompt for it. Codex honours it from
    /// 0.131.0, and wants a string `command` for a shell call or a patch. Gemini CLI lays it over
    /// the input that the call had. Qwen Code has no rewrite.
    AllowRewritten(Map<String, Value>),
    /// Ask the user.
    Ask(Option<Reason>),
    /// Block the call.
    Deny(Reason),
    /// Block the call and end the turn.
    Abort(Reason),
}

/// What a hook may do before the agent asks for approval.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum PermissionRequest {
    /// Let the agent ask.
    Ask,
    /// Refuse without asking.
    Deny(Reason),
    /// Refuse without asking, and end the turn.
    Abort(Reason),
}

/// What a hook may do after a tool has run.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum PostToolUse {
    /// Let the model read the output.
    Allow,
    /// Give the model the reason: on Claude Code beside the output, elsewhere instead of it.
    Deny(Reason),
    /// Deny, and end the turn.
    Abort(Reason),
}

/// What a hook may do with a prompt.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum UserPromptSubmit {
    /// Let the prompt through.
    Allow,
    /// Keep the prompt from the model.
    Cancel(Reason),
    /// Cancel, and keep the prompt out of the notice too, where the agent would repeat it there.
    Withhold(Reason),
}

/// What a hook may do when a session starts.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum SessionStart {
    /// Add nothing.
    Allow,
    /// Give the model some text.
    AddContext(Context),
}

macro_rules! into_action {
    ($($event:ident),*) => {$(
        impl From<$event> for Action {
            fn from(action: $event) -> Self {
                Self::$event(action)
            }
        }
    )*};
}

into_action!(PreToolUse, PermissionRequest, PostToolUse, UserPromptSubmit, SessionStart);
