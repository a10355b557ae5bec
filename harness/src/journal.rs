//! The raw facts of a running session, which the model, the witnesses and the adapter all add to.

use std::sync::{Arc, Mutex, MutexGuard};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::sync::watch;

use crate::limits;
use crate::observation::{Ending, GuardFile, HookStatus, LoadedHook};

#[derive(Clone, Default)]
pub struct Journal {
    facts: Arc<Mutex<Facts>>,
    written: watch::Sender<()>,
}

#[derive(Default)]
pub struct Facts {
    /// Ids of the calls that the model has made.
    pub issued: Vec<String>,
    /// The scenario's calls in the latest reply that had any. A witness that speaks now speaks of these.
    pub current: Vec<String>,
    pub results: Vec<ToolResult>,
    /// Each distinct text in the model's requests, with the conversation that first held it.
    pub heard: Vec<(Conversation, String)>,
    pub requests: Vec<During<Conversation>>,
    /// The paths and bodies of requests outside any conversation.
    pub side_requests: Vec<During<String>>,
    pub unforeseen_requests: usize,
    pub tools: Vec<Value>,
    pub turns: Vec<TurnFacts>,
    pub shells: Vec<During<ShellStart>>,
    /// Calls that reached the MCP server, as `SERVER/TOOL`, with their arguments.
    pub mcp_calls: Vec<During<(String, Value)>>,
    pub firings: Vec<During<Firing>>,
    pub reports: Vec<HookReport>,
    pub prompts: Vec<During<Prompt>>,
    pub notices: Vec<String>,
    pub loaded: Option<Vec<LoadedHook>>,
    pub guard_files: Vec<GuardFile>,
    /// Trouble in the model or a witness, which spoils the observation.
    pub faults: Vec<String>,
    pub transcript: Vec<Line>,
    pub transcript_bytes: usize,
}

/// A fact, and the calls that were under way when it happened.
pub struct During<T> {
    pub calls: Vec<String>,
    pub fact: T,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Conversation {
    Main,
    Subagent(usize),
    Compaction,
    Review,
    Side,
}

#[derive(Debug, Clone)]
pub struct ToolResult {
    pub call: String,
    pub text: String,
    pub has_image: bool,
    /// Absent where the wire protocol has no such mark.
    pub is_error: Option<bool>,
}

#[derive(Default)]
pub struct TurnFacts {
    pub model_requests: usize,
    /// Whether the model's latest reply was a closing text.
    pub had_last_word: bool,
    pub ended: Option<Ending>,
}

/// The login shell was started, or a line was entered into an open one.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum ShellStart {
    Launched { args: Vec<String>, variables: Vec<String> },
    Typed(String),
}

/// What a hook says of itself.
#[derive(Debug, Clone)]
pub struct Firing {
    /// Absent for an instrumented command of the user's guard.
    pub hook: Option<usize>,
    pub input: Option<Value>,
    pub printed: Option<Printed>,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
    pub exit: Option<i32>,
}

/// What the agent says of a hook.
#[derive(Debug, Clone, Default)]
pub struct HookReport {
    pub event: String,
    /// The registered command, where the agent identifies the hook.
    pub command: Option<String>,
    /// The id of the call, where the agent's messages show it.
    pub call: Option<String>,
    /// Whether it fired for a call that a script made, whose id the model never gave.
    pub from_script: bool,
    pub status: HookStatus,
    pub stopped: bool,
    pub messages: Vec<String>,
    /// The texts that the agent says it passes to the model.
    pub for_model: Vec<String>,
    pub printed: Option<Printed>,
}

pub struct Prompt {
    pub call: Option<String>,
    pub accepted: bool,
}

/// One message between hookproof and the agent.
pub struct Line {
    pub channel: &'static str,
    pub text: String,
}

impl Journal {
    pub fn facts(&self) -> MutexGuard<'_, Facts> {
        self.facts.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    pub fn transcribe(&self, channel: &'static str, text: impl Into<String>) {
        let (text, mut facts) = (text.into(), self.facts());
        facts.transcript_bytes += text.len();
        if facts.transcript.len() >= limits::SESSION_MESSAGES || facts.transcript_bytes > limits::TRANSCRIPT {
            drop(facts);
            let (count, size) = (limits::SESSION_MESSAGES, limits::TRANSCRIPT >> 20);
            return self.spoil(format!("the session was flooded ({channel}): over {count} messages or {size} MiB"));
        }
        facts.transcript.push(Line { channel, text });
        drop(facts);
        self.written.send_replace(());
    }

    /// Ends the session with this fault, unless it has one already.
    pub fn spoil(&self, fault: String) {
        if self.facts().faults.is_empty() {
            self.facts().faults.push(fault);
        }
        self.written.send_replace(());
    }

    /// Completes once the facts pass the test, which is tried after each line of the transcript.
    pub async fn until(&self, test: impl Fn(&Facts) -> bool) {
        _ = self.written.subscribe().wait_for(|()| test(&self.facts())).await;
    }

    pub fn notice(&self, text: &str) {
        let mut facts = self.facts();
        if !text.trim().is_empty() && !facts.notices.iter().any(|shown| shown == text) {
            facts.notices.push(text.to_owned());
        }
    }

    /// Adds a fact to one of the lists, with the calls that are under way. Returns its position.
    pub fn record<T>(&self, list: impl FnOnce(&mut Facts) -> &mut Vec<During<T>>, fact: T) -> usize {
        let mut facts = self.facts();
        let calls = facts.current.clone();
        let list = list(&mut facts);
        list.push(During { calls, fact });
        list.len() - 1
    }
}

impl Facts {
    pub fn result(&self, call: &str) -> Option<&ToolResult> {
        self.results.iter().find(|result| result.call == call)
    }
}

impl<T> During<T> {
    pub fn covers(&self, call: &str) -> bool {
        self.calls.iter().any(|id| id == call)
    }
}

impl Conversation {
    pub fn name(self) -> &'static str {
        match self {
            Conversation::Main => "main",
            Conversation::Subagent(_) => "subagent",
            Conversation::Compaction => "compaction",
            Conversation::Review => "review",
            Conversation::Side => "side",
        }
    }
}
