//! The agents that an expectation speaks of.

use std::borrow::Cow;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

use super::{Interface, Options};
use crate::format::{ALL_AGENTS, DEFAULT_AGENTS};

/// What a scenario has to know of an agent, to tell which expectation holds.
pub trait Driven {
    fn agent_name(&self) -> &'static str;
    fn interface_for(&self, options: &Options) -> Interface;
}

/// The names as they are written: none, `all`, or those of agents.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct Agents(Vec<String>);

#[derive(Serialize, Deserialize)]
#[serde(untagged, expecting = "expected an agent's name, a list of names, or `all`")]
enum Written {
    One(String),
    Many(Vec<String>),
}

impl Agents {
    pub fn only(agent: &str) -> Self {
        Agents(vec![agent.to_owned()])
    }

    pub fn include(&self, agent: &str) -> bool {
        match &self.0[..] {
            [] => DEFAULT_AGENTS.contains(&agent),
            names => names.iter().any(|name| name == agent || name == ALL_AGENTS),
        }
    }

    /// Of two expectations for an agent, the narrower one holds.
    pub fn narrowness(&self) -> u8 {
        match self.0.len() {
            _ if self.0.iter().any(|name| name == ALL_AGENTS) => 0,
            0 => 1,
            1 => 3,
            _ => 2,
        }
    }

    pub fn named(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(String::as_str).filter(|name| *name != ALL_AGENTS)
    }
}

impl TryFrom<Written> for Agents {
    type Error = &'static str;

    fn try_from(written: Written) -> Result<Self, Self::Error> {
        match written {
            Written::One(name) => Ok(Agents(vec![name])),
            Written::Many(names) if names.is_empty() => Err("an empty list speaks of no agent; name one, or `all`"),
            Written::Many(names) => Ok(Agents(names)),
        }
    }
}

impl From<Agents> for Written {
    fn from(Agents(mut names): Agents) -> Self {
        if names.len() == 1 { Written::One(names.remove(0)) } else { Written::Many(names) }
    }
}

impl JsonSchema for Agents {
    fn schema_name() -> Cow<'static, str> {
        "Agents".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"type": ["string", "array"], "items": {"type": "string"}, "minItems": 1})
    }
}
