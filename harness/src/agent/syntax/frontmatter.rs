//! The hooks in a skill's frontmatter. Only their block is read, since agents take much in the rest that is no YAML.

use std::ops::Range;

use serde_json::{Value, json};

use crate::text;

fn block(text: &str) -> Option<Range<usize>> {
    let frontmatter = text::regex(r"(?s)\A\s*---.*?\n---").find(text)?.as_str();
    Some(text::regex(r"(?m)^hooks:.*\n(?:(?:[ \t#].*|\r?)\n)*").find(frontmatter)?.range())
}

pub fn settings(text: &str) -> Result<Value, String> {
    let parse = |block| {
        serde_yaml_ng::from_str(&text[block]).map_err(|cause| format!("its `hooks` are not valid YAML: {cause}"))
    };
    block(text).map_or(Ok(json!({})), parse)
}

/// The file with the hooks of these settings in place of its own.
pub fn with_hooks(text: &str, settings: &Value) -> Option<String> {
    let block = block(text)?;
    Some(format!("{}hooks: {}\n{}", &text[..block.start], settings["hooks"], &text[block.end..]))
}
