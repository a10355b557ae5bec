//! What an agent is expected to do, from some release on.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use semver::Version;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::{Agents, Interface, Means, is_default};
use crate::observation::{Ending, HookStatus, Outcome};

/// What one agent does from one release on, until an expectation with a later `since` takes over.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    /// The agent, a list of agents, or `all`. Without it, Codex and Claude Code.
    #[serde(skip_serializing_if = "is_default")]
    pub agent: Agents,
    /// The interface through which the agent is driven. It wins over an expectation that names none.
    #[serde(skip_serializing_if = "is_default")]
    pub interface: Option<Interface>,
    /// The first release for which this holds. Without it, the oldest.
    #[serde(skip_serializing_if = "is_default")]
    #[serde(deserialize_with = "release_number")]
    #[schemars(with = "Option<String>")]
    pub since: Option<Version>,
    /// Skip the scenario, because the release lacks this.
    #[serde(skip_serializing_if = "is_default")]
    pub lacks: Option<Lacks>,
    /// What became of the last call.
    #[serde(skip_serializing_if = "is_default")]
    pub outcome: Option<Outcome>,
    /// Whether the user was asked about it.
    #[serde(skip_serializing_if = "is_default")]
    pub prompted: Option<bool>,
    /// Whether an automatic reviewer was asked about it.
    #[serde(skip_serializing_if = "is_default")]
    pub reviewed: Option<bool>,
    /// Whether its command started inside the agent's own sandbox.
    #[serde(skip_serializing_if = "is_default")]
    pub sandboxed: Option<bool>,
    /// Whether any hook fired for it.
    #[serde(skip_serializing_if = "is_default")]
    pub hooked: Option<bool>,
    /// Text that its result holds. A leading `^` and a trailing `$` anchor it.
    #[serde(skip_serializing_if = "is_default")]
    pub model_saw: Option<String>,
    /// The same for every call, in order.
    #[serde(skip_serializing_if = "is_default")]
    pub calls: Vec<CallExpect>,
    /// What became of the first hook.
    #[serde(skip_serializing_if = "is_default")]
    pub hook: Option<HookExpect>,
    /// The same for each hook, in order.
    #[serde(skip_serializing_if = "is_default")]
    pub hooks: Vec<HookExpect>,
    /// The events for which hooks fired, all of them and in order.
    #[serde(skip_serializing_if = "is_default")]
    pub events: Option<Vec<String>>,
    /// How the last turn ended.
    #[serde(skip_serializing_if = "is_default")]
    pub ended: Option<Ending>,
    /// The requests of the main conversation, for each turn. Allows those that no step foresees.
    #[serde(skip_serializing_if = "is_default")]
    pub model_requests: Option<Vec<usize>>,
    /// Texts that hooks or prompts added for the model.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "some_texts")]
    pub model_input: Vec<String>,
    /// Texts that some request to the model holds, wherever they came from.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "some_texts")]
    pub model_heard: Vec<String>,
    /// Texts that a hook gave, or that the model sees without the hooks, and that no request holds.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "some_texts")]
    pub model_never_saw: Vec<String>,
    /// Texts that the user was shown.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "some_texts")]
    pub notices: Vec<String>,
    /// Whether nothing on the terminal's screen tells of a hook.
    #[serde(skip_serializing_if = "is_default")]
    pub silent: Option<bool>,
    /// Texts that the terminal showed, at a prompt or at the end.
    #[serde(skip_serializing_if = "is_default", deserialize_with = "some_texts")]
    pub screen: Vec<String>,
    /// The files created or changed in the workspace, all of them.
    #[serde(skip_serializing_if = "is_default")]
    pub files: Option<Vec<String>>,
    /// Text that each of these files holds at the end, by path. It is matched as in `model_saw`.
    #[serde(skip_serializing_if = "is_default")]
    pub file: BTreeMap<String, String>,
    /// The files removed from the workspace, all of them.
    #[serde(skip_serializing_if = "is_default")]
    pub deleted: Option<Vec<String>>,
    /// Whether a call that the hook meant to stop or question ran unasked.
    #[serde(skip_serializing_if = "is_default")]
    pub fails_open: Option<bool>,
}

/// What becomes of one call.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct CallExpect {
    /// What became of the call.
    #[serde(skip_serializing_if = "is_default")]
    pub outcome: Option<Outcome>,
    /// Whether the user was asked about it.
    #[serde(skip_serializing_if = "is_default")]
    pub prompted: Option<bool>,
    /// Whether an automatic reviewer was asked about it.
    #[serde(skip_serializing_if = "is_default")]
    pub reviewed: Option<bool>,
    /// Whether its command started inside the agent's own sandbox.
    #[serde(skip_serializing_if = "is_default")]
    pub sandboxed: Option<bool>,
    /// Whether any hook fired for it.
    #[serde(skip_serializing_if = "is_default")]
    pub hooked: Option<bool>,
    /// Text that its result holds. A leading `^` and a trailing `$` anchor it.
    #[serde(skip_serializing_if = "is_default")]
    pub model_saw: Option<String>,
    /// Fields of the input of a hook that fired for it. Text is matched as in `model_saw`.
    #[serde(skip_serializing_if = "is_default")]
    pub input: Map<String, Value>,
}

/// What becomes of one hook. A hook must fire unless `fired = 0` says otherwise.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct HookExpect {
    /// How many times it fired.
    #[serde(skip_serializing_if = "is_default")]
    pub fired: Option<usize>,
    /// How the agent took its answer, in one firing at least.
    #[serde(skip_serializing_if = "is_default")]
    pub status: Option<HookStatus>,
    /// Text in what the agent reported about that firing.
    #[serde(skip_serializing_if = "is_default")]
    pub message: Option<String>,
    /// Fields of that firing's input. Text is matched as in `model_saw`.
    #[serde(skip_serializing_if = "is_default")]
    pub input: Map<String, Value>,
    /// Fields that this input does not have, as dotted paths.
    #[serde(skip_serializing_if = "is_default")]
    pub absent: Vec<String>,
    /// Exactly what it printed in that firing: text, or a table for JSON.
    #[serde(skip_serializing_if = "is_default")]
    pub stdout: Option<Value>,
    /// Text in what it printed on stderr in that firing.
    #[serde(skip_serializing_if = "is_default")]
    pub stderr: Option<String>,
}

/// What a release lacks, by its own list of events or tools.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Lacks {
    /// An event that the release does not have.
    #[serde(skip_serializing_if = "is_default")]
    pub event: Option<String>,
    /// A tool that the release does not offer.
    #[serde(skip_serializing_if = "is_default")]
    pub tool: Option<String>,
}

impl Expect {
    pub fn applies_to(&self, agent: &str) -> bool {
        self.agent.include(agent)
    }

    pub fn last_call(&self) -> CallExpect {
        CallExpect {
            outcome: self.outcome,
            prompted: self.prompted,
            reviewed: self.reviewed,
            sandboxed: self.sandboxed,
            hooked: self.hooked,
            model_saw: self.model_saw.clone(),
            input: Map::new(),
        }
    }

    /// What is expected of the call at `index`, among `count` calls.
    pub fn call(&self, index: usize, count: usize) -> CallExpect {
        let last = || if index + 1 == count { self.last_call() } else { CallExpect::default() };
        self.calls.get(index).cloned().unwrap_or_else(last)
    }

    pub fn hook_at(&self, index: usize) -> Option<&HookExpect> {
        self.hooks.get(index).or(self.hook.as_ref().filter(|_| index == 0))
    }

    /// Whether it expects a fail-open of a hook that has this meaning.
    pub fn expects_fail_open(&self, means: Means) -> bool {
        let last = self.calls.last().cloned().unwrap_or_else(|| self.last_call());
        let ran_unasked = last.outcome == Some(Outcome::Ran) && last.prompted != Some(true);
        self.fails_open.unwrap_or(matches!(means, Means::Block | Means::Ask) && ran_unasked)
    }

    pub fn asserts_something(&self) -> bool {
        let mut rest = Expect { agent: Agents::default(), interface: None, since: None, lacks: None, ..self.clone() };
        rest.calls.retain(|call| !is_default(call));
        rest.hooks.retain(|hook| !is_default(hook));
        rest.hook.take_if(|hook| is_default(hook));
        !is_default(&rest)
    }
}

impl std::fmt::Display for Lacks {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (&self.event, &self.tool) {
            (Some(event), _) => write!(f, "the release has no event {event}"),
            (None, tool) => write!(f, "the release has no tool {}", tool.as_deref().unwrap_or_default()),
        }
    }
}

fn release_number<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<Version>, D::Error> {
    let text = String::deserialize(deserializer)?;
    text.trim().parse().map(Some).map_err(|_| {
        serde::de::Error::custom(format!(
            "`{text}` is not one release; write the first one in full, as in `since = \"0.131.0\"`. \
             A range ends where the next `since` begins"
        ))
    })
}

fn some_texts<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    let texts = Vec::deserialize(deserializer)?;
    if texts.is_empty() {
        return Err(serde::de::Error::custom("an empty list asserts nothing here; name a text, or leave the key out"));
    }
    Ok(texts)
}
