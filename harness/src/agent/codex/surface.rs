//! Codex embeds its hook schemas, and names its events in the schema of its host protocol.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use crate::agent::surface::{Rights, Surface, Tools, embedded_json, parameters};
use crate::json::Lenient;

pub struct CodexSurface;

impl Surface for CodexSurface {
    fn schema_rights(&self) -> Option<Rights> {
        Some(Rights { holder: "OpenAI", source: "https://github.com/openai/codex", licence: "Apache-2.0" })
    }

    fn shipped_schemas(&self, program: &[u8]) -> BTreeMap<String, String> {
        let is_plain = |title: &str| title.chars().all(|c| c.is_ascii_lowercase() || "-.".contains(c));
        embedded_json(program, "{\n  \"$schema\": ")
            .map(|(schema, text)| (schema["title"].text().to_owned(), format!("{text}\n")))
            .filter(|(title, _)| title.contains(".command.") && is_plain(title))
            .collect()
    }

    fn event_inquiry(&self) -> &'static str {
        r#""$0" app-server generate-json-schema --out schemas >&2 && cat schemas/v2/HookStartedNotification.json"#
    }

    fn events_in(&self, printed: &str) -> BTreeSet<String> {
        let schema: Value = serde_json::from_str(printed).unwrap_or_default();
        let capitalised = |name: &str| Some(name.get(..1)?.to_uppercase() + name.get(1..)?);
        schema["definitions"]["HookEventName"]["enum"].strings().into_iter().filter_map(capitalised).collect()
    }

    fn tools(&self, definitions: &[Value]) -> Tools {
        let mut tools = Tools::new();
        for definition in definitions {
            let name = definition["name"].as_str().unwrap_or(definition["type"].text());
            if definition["type"] == "namespace" {
                let prefix = if name == "functions" { String::new() } else { format!("{name}/") };
                let inner = self.tools(definition["tools"].items());
                tools.extend(inner.into_iter().map(|(tool, parameters)| (format!("{prefix}{tool}"), parameters)));
            } else {
                tools.insert(name.to_owned(), parameters(&definition["parameters"]));
                let scripted = code_mode_tools(definition["description"].text());
                tools.extend(scripted.map(|(tool, parameters)| (format!("{name}/{tool}"), parameters)));
            }
        }
        tools
    }

    fn volatile(&self) -> &'static [&'static str] {
        &[
            r#"(Chunk ID: |"chunk_id": ?")\w+"#,
            r#"("nickname": ?")[^"]*"#,
            r#"(session ID |token count: |"(?:session_id|original_token_count|wall_time_seconds)": ?)[\d.e-]+"#,
        ]
    }
}

/// In code mode the model learns of its tools from TypeScript declarations in one tool's description.
fn code_mode_tools(description: &str) -> impl Iterator<Item = (String, BTreeMap<String, String>)> {
    description.split("declare const tools: { ").skip(1).filter_map(|declaration| {
        let (name, rest) = declaration.split_once('(')?;
        let mut parameters = BTreeMap::new();
        let mut depth = 0_usize;
        let code: String = rest.lines().filter(|line| !line.trim_start().starts_with("//")).collect();
        for piece in code.split("): Promise<").next()?.split_inclusive(['{', '}', ';']) {
            if let (1, Some((field, kind))) = (depth, piece.split_once(':')) {
                parameters.insert(field.trim().trim_end_matches('?').to_owned(), script_type(kind).to_owned());
            }
            depth = (depth + usize::from(piece.ends_with('{'))).saturating_sub(usize::from(piece.ends_with('}')));
        }
        Some((name.to_owned(), parameters))
    })
}

fn script_type(written: &str) -> &str {
    match written.trim().trim_end_matches(';') {
        kind if kind.starts_with("Array<") => "array",
        kind if kind.starts_with('{') => "object",
        kind if kind.starts_with('"') => "string",
        kind => kind,
    }
}
