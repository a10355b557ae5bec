//! Copilot CLI ships no schemas, so they are observed. Only names and types are kept.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::agent::surface::{Surface, Tools, by_name};
use crate::json::Lenient;

pub struct CopilotSurface;

impl Surface for CopilotSurface {
    fn schema_scenarios(&self) -> Option<&'static str> {
        Some(include_str!("surface.toml"))
    }

    /// It unpacks the schema of its host protocol, which lists them.
    fn event_inquiry(&self) -> &'static str {
        r#"COPILOT_OFFLINE=true COPILOT_AUTO_UPDATE=false "$0" help >&2; cat $(find ~ -name api.schema.json)"#
    }

    fn events_in(&self, printed: &str) -> BTreeSet<String> {
        let schema: Value = serde_json::from_str(printed).unwrap_or_default();
        schema["definitions"]["HookType"]["enum"].strings().into_iter().map(str::to_owned).collect()
    }

    fn tools(&self, definitions: &[Value]) -> Tools {
        by_name(definitions, "input_schema")
    }

    fn volatile(&self) -> &'static [&'static str] {
        &[]
    }
}
