//! What a release offers to hooks: its schemas, events and tools.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::json::Lenient;
use crate::scenario::AgentOptions;

/// The type of each parameter, by tool.
pub type Tools = BTreeMap<String, BTreeMap<String, String>>;

pub trait Surface: Sync {
    /// Who holds the rights to the schemas in the program, if it has any.
    fn schema_rights(&self) -> Option<Rights> {
        None
    }
    /// The schemas in the program, unchanged, by a title such as `pre-tool-use.command.output`.
    fn shipped_schemas(&self, _program: &[u8]) -> BTreeMap<String, String> {
        BTreeMap::new()
    }
    /// A scenario file whose sessions fire the events and prove the answers, for an agent that ships no schemas.
    fn schema_scenarios(&self) -> Option<&'static str> {
        None
    }

    /// The events, where the program holds them as a plain list.
    fn listed_events(&self, _program: &[u8]) -> BTreeSet<String> {
        BTreeSet::new()
    }
    /// A shell script that makes the program, `$0`, name its events.
    fn event_inquiry(&self) -> &'static str;
    /// The events in what that script printed.
    fn events_in(&self, printed: &str) -> BTreeSet<String>;

    /// The tools in the definitions that a model was sent, without any description.
    fn tools(&self, definitions: &[Value]) -> Tools;

    /// The choices with which the model is offered its deferred tools too, where the agent holds any back.
    fn without_deferring(&self) -> Option<AgentOptions> {
        None
    }

    /// Patterns for the agent's own words that differ from one session to the next. Their first group stays.
    fn volatile(&self) -> &'static [&'static str];
}

pub struct Rights {
    pub holder: &'static str,
    pub source: &'static str,
    /// An SPDX identifier.
    pub licence: &'static str,
}

/// The tools in plain definitions, each of which has its parameters' schema under `key`.
pub(super) fn by_name(definitions: &[Value], key: &str) -> Tools {
    definitions.iter().map(|tool| (tool["name"].text().to_owned(), parameters(&tool[key]))).collect()
}

/// The names and types in a tool's JSON Schema.
pub(super) fn parameters(schema: &Value) -> BTreeMap<String, String> {
    let properties = schema["properties"].as_object().into_iter().flatten();
    properties.map(|(name, schema)| (name.clone(), type_of(schema))).collect()
}

fn type_of(schema: &Value) -> String {
    let variants = schema["anyOf"].items().iter().chain(schema["oneOf"].items()).map(type_of);
    let types: BTreeSet<String> = schema["type"].strings().into_iter().map(str::to_owned).chain(variants).collect();
    if types.is_empty() { "any".to_owned() } else { Vec::from_iter(types).join(" | ") }
}

/// The JSON values that start wherever `start` occurs in a program, each with its text.
pub(super) fn embedded_json<'a>(program: &'a [u8], start: &'a str) -> impl Iterator<Item = (Value, &'a str)> {
    memchr::memmem::find_iter(program, start).filter_map(|at| {
        let mut values = serde_json::Deserializer::from_slice(&program[at..]).into_iter();
        let value = values.next()?.ok()?;
        Some((value, str::from_utf8(&program[at..at + values.byte_offset()]).ok()?))
    })
}
