//! Kinds of value. One sample of each is run, and stands for all of its kind.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::agent::SHELL_ARGUMENT;
use crate::json::Lenient;

/// How every sample text begins, so that it can be told from the agent's own.
pub const TEXT_MARK: &str = "Text for ";

/// Matches a character that is not Unicode white space. `\s` differs from one regex engine to the next.
const VISIBLE: &str = "[^\t-\r \u{85}\u{a0}\u{1680}\u{2000}-\u{200a}\u{2028}\u{2029}\u{202f}\u{205f}\u{3000}]";

/// References that are followed, so that a circular schema ends.
const MOST_ALTERNATIVES: usize = 256;

#[derive(Debug, Clone, PartialEq)]
pub enum Choice {
    Absent,
    /// Null, a boolean, a word of an enum, `""` or `[]`.
    Exact(Value),
    OtherEvent(String),
    Blank,
    Text,
    Number,
    List,
    /// An object like a shell call's input.
    ToolInput,
    OtherObject,
    /// An object whose fields have choices of their own.
    Nested,
}

impl Choice {
    pub fn sample(&self, field: &str) -> Value {
        match self {
            Choice::Absent => Value::Null,
            Choice::Exact(value) => value.clone(),
            Choice::OtherEvent(name) => json!(name),
            Choice::Blank => json!(" "),
            Choice::Text => json!(format!("{TEXT_MARK}{field}.")),
            Choice::Number => json!(7),
            Choice::List => json!([7]),
            Choice::ToolInput => json!({SHELL_ARGUMENT: "touch rewritten"}),
            Choice::OtherObject | Choice::Nested => json!({}),
        }
    }

    pub fn can_mean_something(&self) -> bool {
        match self {
            Choice::Exact(value) => value.is_boolean() || !value.text().is_empty(),
            other => matches!(other, Choice::Text | Choice::ToolInput),
        }
    }

    /// The schema of all values of this kind. `words` are the texts that are kinds of their own.
    pub fn schema(&self, words: &[String]) -> Value {
        let shell_arguments =
            json!({"type": "object", "required": [SHELL_ARGUMENT], "properties": {SHELL_ARGUMENT: {"type": "string"}}});
        match self {
            Choice::Absent => json!(false),
            Choice::Exact(_) | Choice::OtherEvent(_) => json!({"enum": [self.sample("")]}),
            Choice::Blank => json!({"type": "string", "minLength": 1, "not": {"pattern": VISIBLE}}),
            Choice::Text if words.is_empty() => json!({"type": "string", "pattern": VISIBLE}),
            Choice::Text => json!({"type": "string", "pattern": VISIBLE, "not": {"enum": words}}),
            Choice::Number => json!({"type": "number"}),
            Choice::List => json!({"type": "array", "minItems": 1}),
            Choice::ToolInput => shell_arguments,
            Choice::OtherObject => json!({"type": "object", "not": shell_arguments}),
            Choice::Nested => json!({"type": "object"}),
        }
    }

    /// What to call it where it is the cause of a finding.
    pub fn label(&self) -> &'static str {
        match self {
            Choice::Absent => "a missing field",
            Choice::Exact(Value::Null) => "null",
            Choice::Exact(value) if value == "" => "an empty or blank text",
            Choice::Blank => "an empty or blank text",
            Choice::OtherEvent(_) => "another event's name",
            _ => "a value that the schema does not list",
        }
    }
}

/// What some schemas say of one value, with references followed and alternatives joined.
#[derive(Default)]
pub struct Shape<'a> {
    pub properties: BTreeMap<&'a str, Vec<&'a Value>>,
    pub default: Option<&'a Value>,
    required: Vec<&'a Value>,
    words: Vec<&'a Value>,
    types: Vec<&'a str>,
}

impl<'a> Shape<'a> {
    pub fn of(schemas: &[&'a Value], root: &'a Value) -> Self {
        let mut shape = Shape::default();
        let mut parts = schemas.to_vec();
        for at in 0..MOST_ALTERNATIVES {
            let Some(part) = parts.get(at).copied() else { break };
            parts.extend(part["$ref"].text().strip_prefix('#').and_then(|pointer| root.pointer(pointer)));
            parts.extend(["allOf", "anyOf", "oneOf"].iter().flat_map(|key| part[key].items()));
            for (name, schema) in part["properties"].as_object().into_iter().flatten() {
                shape.properties.entry(name).or_default().push(schema);
            }
            for word in part["enum"].items().iter().chain(part.get("const")) {
                if word.is_string() && word != "" && !shape.words.contains(&word) {
                    shape.words.push(word);
                }
            }
            shape.default = shape.default.or(part.get("default"));
            shape.required.extend(part["required"].items());
            shape.types.extend(part["type"].strings().into_iter().filter(|kind| *kind != "null"));
        }
        shape
    }

    pub fn requires(&self, name: &str) -> bool {
        self.required.iter().any(|required| *required == name)
    }

    /// The choices of the value's own kind, a good one first, and the near misses.
    pub fn choices(&self, nests: bool) -> (Vec<Choice>, Vec<Choice>) {
        use Choice::{Blank, Exact, List, Nested, Number, OtherObject, Text, ToolInput};
        let only = |kind: &str| !self.types.is_empty() && self.types.iter().all(|other| *other == kind);
        let (null, empty) = (Exact(Value::Null), Exact(json!("")));
        let booleans = vec![Exact(json!(true)), Exact(json!(false))];
        if nests {
            (vec![Nested, null, empty], vec![Text])
        } else if !self.words.is_empty() {
            let words = self.words.iter().map(|word| Exact((*word).clone()));
            (words.chain([null, empty, Blank]).collect(), vec![Text, Number])
        } else if only("boolean") {
            ([booleans, vec![null, empty]].concat(), vec![Text, Number])
        } else if only("string") {
            (vec![Text, null, empty, Blank], vec![Number])
        } else {
            (
                vec![ToolInput, null, OtherObject, empty, Blank],
                [booleans, vec![Text, Number, Exact(json!([])), List]].concat(),
            )
        }
    }
}
