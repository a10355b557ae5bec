//! Turns a policy's verdict into the hook answer that a coding agent really honours.
//!
//! Agents run a tool call when they dislike a hook's answer, and they dislike different
//! answers. [`translate`] gives only what the agent takes, and says what was lost on the way:
//!
//! ```
//! use hookproof_translators::{Agent, Channels, Decision, Degradation, Event, Verdict, translate};
//!
//! let verdict = Verdict::new(Decision::Ask).with_reason("Push to main?");
//! let codex = translate(Agent::Codex, &Event::PreToolUse, &verdict, Channels::Default);
//!
//! assert_eq!(codex.answer.to_string(), r#"{"systemMessage":"Push to main?"}"#);
//! assert_eq!(codex.degradations, [Degradation::NotAsked]);
//! ```
//!
//! [`action`] is the typed way to answer one event, and [`run_hook`] is the whole
//! `hookproof-hook` program.

pub mod action;
mod agent;
mod event;
mod hook;
mod translate;
mod translation;
mod translator;
mod verdict;

pub use agent::{Agent, ParseAgentError};
pub use event::Event;
pub use hook::run_hook;
pub use translate::{Channels, translate, translate_action};
pub use translation::{Degradation, Translation};
pub use verdict::{Context, Decision, ParseVerdictError, Reason, Verdict};
