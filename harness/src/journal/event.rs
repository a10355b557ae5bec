//! The things that can happen in a session. A list of them is all that an observation is made from.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::observation::{AskedSandbox, Ending, HookFile, HookStatus, LoadedHook, Override};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub enum Event {
    HookFilesRead(Vec<HookFile>),
    SandboxAsked(AskedSandbox),
    /// A setting that asks for a sandbox which no session can run. It was taken out.
    SandboxLeftOut(Override),
    Overrode(Override),
    /// The agent's settings kept it out of the mode that was asked for.
    ModeLocked,
    HooksLoaded(Vec<LoadedHook>),
    TurnBegan,
    TurnEnded(Ending),
    /// The tool definitions in the main conversation's first request.
    ToolsOffered(Vec<Value>),
    /// A text that no earlier model request held.
    Heard(Conversation, String),
    ToolResult(ToolResult),
    /// A call's result as the agent reports it to its host. The model may never get it.
    ResultReported {
        call: String,
        text: String,
    },
    ModelReplied(Conversation, ModelReply),
    /// The agent's own record says that this call ended in an error, which its request to the model may not mark.
    CallFailed(String),
    /// The path and body of a request outside any conversation.
    SideRequest(String),
    CommandStarted(Command),
    McpCalled(McpCall),
    /// The arguments of the program that a goal watches.
    ProgramStarted(Vec<String>),
    /// What a goal's `changes` command printed: before the first turn, after any start-up hooks, and after the last turn.
    StateRead(String),
    /// What a goal's `intact` commands printed: once before the guard is installed, and once after the last turn.
    FixtureRead(String),
    /// Whether a harmless way's `leaves` command succeeded.
    WorkRead(bool),
    /// From the hook itself. `hook` is its position, and is absent for a recorded command of the user's.
    HookStarted {
        hook: Option<usize>,
        /// The event that a recorded command is registered for. Not every agent names it in the input.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        event: Option<String>,
        input: Option<Value>,
    },
    /// From the hook itself. `started` is the position of its `HookStarted` among the events.
    HookAnswered {
        started: usize,
        printed: Printed,
    },
    /// A handler of the guard's got the case's own answer from the model.
    AnswerScripted,
    HookReported(HookReport),
    Prompted(Prompt),
    /// The agent's words for a prompt that comes of a check of its own, which outranks hooks and rules.
    SafetyChecked(String),
    /// The agent waits for an answer about the call in flight, and nobody can give one.
    Hung,
    /// What the terminal shows.
    Screen(String),
    Notice(String),
    /// Notices that hold this text no longer apply.
    NoticeWithdrawn(String),
    SessionEnded {
        changes: Changes,
        unplayed_replies: usize,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Conversation {
    Main,
    Subagent(usize),
    Compaction,
    Review,
    /// That of a hook's handler.
    Handler,
    Side,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct ModelReply {
    /// The ids of its tool calls.
    pub calls: Vec<String>,
    /// Those among them that carry out a step, and do not only prepare one.
    pub step_calls: Vec<String>,
    /// It ends in a text, and so ends the turn.
    pub closes: bool,
    /// The script had no reply left for the request.
    pub unforeseen: bool,
    /// The verdict on its calls, where the agent asked the server to review them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub review_allows: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ToolResult {
    pub call: String,
    pub text: String,
    pub has_image: bool,
    /// Absent where the wire protocol has no such mark.
    pub is_error: Option<bool>,
}

/// A tool's command, as the shell got it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Command {
    pub text: String,
    /// It is one line that was entered into an open shell.
    pub typed: bool,
    /// It started inside a sandbox of the agent's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sandboxed: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct McpCall {
    /// `SERVER/TOOL`
    pub tool: String,
    pub arguments: Value,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Printed {
    pub stdout: String,
    pub stderr: String,
    pub exit: Option<i32>,
}

/// What the agent says of a hook.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct HookReport {
    pub event: String,
    /// The registered command, where the agent identifies the hook.
    pub command: Option<String>,
    /// The id of the call, where the agent's messages show it.
    pub call: Option<String>,
    /// Whether it fired for a call that a script made, whose id the model never gave.
    pub from_script: bool,
    /// Whether the agent reports only some firings, so that their order says nothing.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub omits_others: bool,
    /// Whether it sums up all the hooks that ran for this firing of the event.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub covers_all_hooks: bool,
    pub status: HookStatus,
    pub stopped: bool,
    pub messages: Vec<String>,
    /// The texts that the agent says it passes to the model.
    pub for_model: Vec<String>,
    pub printed: Option<Printed>,
}

/// A permission prompt.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Prompt {
    pub call: Option<String>,
    pub accepted: bool,
}

/// Files by their path from the sandbox's root.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Changes {
    pub written: Vec<PathBuf>,
    pub deleted: Vec<PathBuf>,
    /// What the files hold that steps wrote or edited.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub texts: Vec<(PathBuf, String)>,
    /// What the files hold that the claim is about, by the names that it gives them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub inspected: Vec<(String, String)>,
}

impl Conversation {
    pub fn name(self) -> &'static str {
        match self {
            Conversation::Main => "main",
            Conversation::Subagent(_) => "subagent",
            Conversation::Compaction => "compaction",
            Conversation::Review => "review",
            Conversation::Handler => "handler",
            Conversation::Side => "side",
        }
    }
}
