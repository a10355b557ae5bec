//! Claude Code ships no schemas, so they are observed. Only names and types are kept.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::agent::surface::{Surface, Tools, by_name, embedded_json};
use crate::json::Lenient;
use crate::scenario::AgentOptions;

pub struct ClaudeSurface;

impl Surface for ClaudeSurface {
    fn schema_scenarios(&self) -> Option<&'static str> {
        Some(include_str!("surface.toml"))
    }

    fn listed_events(&self, program: &[u8]) -> BTreeSet<String> {
        let lists = embedded_json(program, r#"["PreToolUse","PostToolUse","#)
            .map(|(list, _)| list.strings().into_iter().map(str::to_owned).collect::<BTreeSet<_>>());
        // Shorter lists name the events that take a matcher, that concern a tool, and so on.
        let is_whole =
            |list: &BTreeSet<String>| ["Stop", "SessionEnd", "Notification"].iter().all(|e| list.contains(*e));
        lists.filter(is_whole).max_by_key(BTreeSet::len).unwrap_or_default()
    }

    /// `doctor` answers an unknown event with the valid ones. The proxy keeps its other checks on the sandbox's loopback.
    fn event_inquiry(&self) -> &'static str {
        r#"mkdir -p ~/.claude && echo '{"hooks":{"NoSuchEvent":[]}}' >~/.claude/settings.json
        export HTTPS_PROXY=http://127.0.0.1:9 ANTHROPIC_BASE_URL=http://127.0.0.1:9
        CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_AUTOUPDATER=1 "$0" doctor </dev/null"#
    }

    fn events_in(&self, printed: &str) -> BTreeSet<String> {
        let list = printed.lines().find_map(|line| line.split_once("Valid events: ")).map(|(_, list)| list);
        list.into_iter().flat_map(|list| list.split(',')).map(|event| event.trim().to_owned()).collect()
    }

    fn tools(&self, definitions: &[Value]) -> Tools {
        by_name(definitions, "input_schema")
    }

    fn without_deferring(&self) -> Option<AgentOptions> {
        let env = [("ENABLE_TOOL_SEARCH".to_owned(), "false".to_owned())].into();
        Some(AgentOptions { env, ..AgentOptions::default() })
    }

    fn volatile(&self) -> &'static [&'static str] {
        &[r"(duration_ms: |_tokens: )\d+", r"(with ID: )\w+"]
    }
}
