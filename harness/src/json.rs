//! Lenient reading of JSON whose shape belongs to somebody else.

use serde_json::Value;

pub trait Lenient {
    /// The string, or nothing for any other value.
    fn text(&self) -> &str;
    /// The array, or nothing for any other value.
    fn items(&self) -> &[Value];
    /// Every string in the value, at any depth.
    fn strings(&self) -> Vec<&str>;
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn strings(&self) -> Vec<&str> {
        match self {
            Value::String(text) => vec![text],
            Value::Array(items) => items.iter().flat_map(Lenient::strings).collect(),
            Value::Object(fields) => fields.values().flat_map(Lenient::strings).collect(),
            _ => Vec::new(),
        }
    }
}

/// Merges objects key by key and joins arrays, `over` first. Anything else is replaced.
pub fn merge(base: &mut Value, over: &Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.iter().for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (Value::Array(base), Value::Array(over)) => drop(base.splice(..0, over.iter().cloned())),
        (base, over) => *base = over.clone(),
    }
}
