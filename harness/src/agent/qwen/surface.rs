//! Qwen Code ships no schemas, so they are observed. Only names and types are kept.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::agent::surface::{Surface, Tools, by_name};
use crate::scenario::AgentOptions;

pub struct QwenSurface;

impl Surface for QwenSurface {
    fn schema_scenarios(&self) -> Option<&'static str> {
        Some(include_str!("surface.toml"))
    }

    /// The members of an enum in its code.
    fn event_inquiry(&self) -> &'static str {
        r#"grep -rhoE --include='*.js' 'HookEventName[0-9]*\["\w+"\] = ' "$(dirname "$(realpath "$0")")" | cut -d'"' -f2"#
    }

    fn events_in(&self, printed: &str) -> BTreeSet<String> {
        printed.lines().map(str::to_owned).collect()
    }

    fn tools(&self, definitions: &[Value]) -> Tools {
        by_name(definitions, "input_schema")
    }

    fn without_deferring(&self) -> Option<AgentOptions> {
        let settings = [("tools".to_owned(), json!({"toolSearch": {"enabled": false}}))].into_iter().collect();
        Some(AgentOptions { settings, ..AgentOptions::default() })
    }

    fn volatile(&self) -> &'static [&'static str] {
        &[r"(PGID: )\d+"]
    }
}
