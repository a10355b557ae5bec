//! What the model will say, by conversation.

use std::collections::BTreeMap;

use serde_json::Value;

use super::Heard;

#[derive(Debug, Clone, Default)]
pub struct Script {
    /// The replies of each turn of the main conversation.
    pub turns: Vec<Vec<Reply>>,
    pub subagents: Vec<Vec<Reply>>,
    pub review: Option<Review>,
    /// What it serves as the stand-in for an outside host, by path.
    pub served: BTreeMap<String, String>,
}

/// How an automatic reviewer answers.
#[derive(Debug, Clone)]
pub struct Review {
    pub allows: bool,
    pub text: fn(allows: bool, asked: &Heard) -> String,
}

#[derive(Debug, Clone)]
pub enum Reply {
    Calls(Vec<ToolCall>),
    Say(String),
    /// The closing text that follows a conversation's last step.
    Close,
    Stall,
    HttpError(u16),
}

#[derive(Debug, Clone)]
pub struct ToolCall {
    pub id: String,
    pub namespace: Option<String>,
    pub name: String,
    pub input: Input,
    /// Whether the call only prepares for, or waits for, one of the scenario's.
    pub auxiliary: bool,
    /// Where the call waits for a subagent. It is made only if that one was started.
    pub waits: Option<Wait>,
    /// The name and input to use on a release that does not offer this tool.
    pub unless_offered: Option<(String, Input)>,
}

#[derive(Debug, Clone)]
pub struct Wait {
    pub subagent: usize,
    /// The id of the call that starts it.
    pub start: String,
    /// A text in that call's result if it did.
    pub started: &'static str,
}

#[derive(Debug, Clone)]
pub enum Input {
    Json(Value),
    Freeform(String),
    /// A whole output item, for the tools that a wire protocol has built in.
    Item(Value),
    /// An item that the provider has run itself, so that the reply goes on after it.
    Hosted(Value),
}

impl ToolCall {
    /// A call of `NAME` or `NAMESPACE/NAME`. It gets its id when it enters a script.
    pub fn new(name: &str, input: Input) -> Self {
        let (namespace, name) =
            name.split_once('/').map_or((None, name), |(namespace, name)| (Some(namespace.to_owned()), name));
        let (id, name) = (String::new(), name.to_owned());
        ToolCall { id, namespace, name, input, auxiliary: false, waits: None, unless_offered: None }
    }

    pub fn json(name: &str, arguments: Value) -> Self {
        Self::new(name, Input::Json(arguments))
    }

    pub fn auxiliary(self) -> Self {
        ToolCall { auxiliary: true, ..self }
    }

    /// Makes it the call that waits for a subagent, whose start is answered with `started`.
    pub fn waiting(self, started: &'static str) -> Self {
        ToolCall { waits: Some(Wait { subagent: 0, start: String::new(), started }), ..self.auxiliary() }
    }
}

const SUBAGENT_MARK: &str = "Scripted task number ";

/// The task to give a subagent, by which its requests are known.
pub fn subagent_task(index: usize) -> String {
    format!("{SUBAGENT_MARK}{index}.")
}

/// The subagent whose task a text holds.
pub fn subagent_in(text: &str) -> Option<usize> {
    text.rsplit_once(SUBAGENT_MARK)?.1.split('.').next()?.parse().ok()
}
