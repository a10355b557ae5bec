//! Adds to a JSON or TOML file what it lacks. No value that it has changes, nor its order, comments or line ends.

use std::path::Path;

use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstObject, CstRootNode};
use serde_json::Value;
use toml_edit::{Array, ArrayOfTables, DocumentMut, Item, Table, TableLike};

use crate::error::{Result, usage};

const MOST_IN_A_LINE: usize = 5;

/// `added` holds tables to merge, and lists whose items to append. An error names the place in `file`.
pub fn with_added(file: &Path, text: &str, added: &Value) -> Result<String> {
    let (mark, text) = text.split_at(if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 });
    let edited =
        if file.extension().is_some_and(|kind| kind == "toml") { in_toml(text, added) } else { in_json(text, added) };
    Ok(mark.to_owned() + &edited.map_err(|cause| usage!("{}: {cause}", file.display()))?)
}

fn entries(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// What `added` has and `present` lacks. Null where that is nothing.
fn missing(present: &Value, added: &Value) -> Value {
    let lacking = match (present, added) {
        (Value::Null, _) => return added.clone(),
        (Value::Array(own), Value::Array(items)) => items.iter().filter(|item| !own.contains(item)).cloned().collect(),
        (Value::Object(_), Value::Object(_)) => {
            let inner = entries(added).map(|(key, value)| (key.clone(), missing(&present[key], value)));
            Value::Object(inner.filter(|(_, value)| !value.is_null()).collect())
        }
        (_, Value::Array(_) | Value::Object(_)) => return added.clone(),
        _ => Value::Null,
    };
    let is_empty =
        lacking.as_array().is_some_and(Vec::is_empty) || lacking.as_object().is_some_and(|keys| keys.is_empty());
    if is_empty { Value::Null } else { lacking }
}

fn in_json(text: &str, added: &Value) -> Result<String, String> {
    let root = CstRootNode::parse(if text.trim().is_empty() { "{}\n" } else { text }, &ParseOptions::default());
    let root = root.map_err(|error| error.to_string())?;
    let object = root.object_value_or_create().ok_or("the settings are no JSON object")?;
    add_to_object(&object, &missing(&root.to_serde_value().unwrap_or_default(), added))?;
    Ok(root.to_string())
}

fn add_to_object(object: &CstObject, added: &Value) -> Result<(), String> {
    for (key, value) in entries(added) {
        match value {
            _ if object.get(key).is_none() => _ = object.append(key, as_input(value)),
            Value::Array(items) => {
                let list = object.array_value(key).ok_or(format!("`{key}` has to be a list"))?;
                items.iter().for_each(|item| _ = list.append(as_input(item)));
            }
            _ => add_to_object(&object.object_value(key).ok_or(format!("`{key}` has to be an object"))?, value)?,
        }
    }
    Ok(())
}

fn as_input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(as_input).collect()),
        Value::Object(_) => {
            CstInputValue::Object(entries(value).map(|(key, value)| (key.clone(), as_input(value))).collect())
        }
    }
}

fn in_toml(text: &str, added: &Value) -> Result<String, String> {
    let mut document: DocumentMut = text.parse().map_err(|error: toml_edit::TomlError| error.to_string())?;
    let lacking = missing(&toml::from_str(text).map_err(|error| error.to_string())?, added);
    if lacking.is_null() {
        return Ok(text.to_owned());
    }
    add_to_table(document.as_table_mut(), &lacking)?;
    let edited = document.to_string();
    Ok(if text.contains("\r\n") { edited.replace("\r\n", "\n").replace('\n', "\r\n") } else { edited })
}

fn add_to_table(table: &mut dyn TableLike, added: &Value) -> Result<(), String> {
    for (key, value) in entries(added) {
        match (table.get_mut(key), as_item(value)) {
            (None, item) => _ = table.insert(key, item),
            (Some(Item::ArrayOfTables(own)), Item::ArrayOfTables(more)) => own.extend(more),
            (Some(Item::Value(toml_edit::Value::Array(own))), more) if value.is_array() => {
                own.extend(more.into_value().iter().filter_map(toml_edit::Value::as_array).flatten().cloned());
            }
            (Some(own), _) => {
                let inner = own.as_table_like_mut().filter(|_| value.is_object());
                add_to_table(inner.ok_or(format!("`{key}` is not of the kind that is expected there"))?, value)?
            }
        }
    }
    Ok(())
}

fn as_item(value: &Value) -> Item {
    let as_table = |value: &Value| {
        let mut table = Table::from_iter(entries(value).map(|(key, value)| (key.as_str(), as_item(value))));
        table.set_implicit(true);
        table
    };
    match value {
        Value::Object(_) => Item::Table(as_table(value)),
        Value::Array(items) if items.iter().any(Value::is_object) => {
            Item::ArrayOfTables(ArrayOfTables::from_iter(items.iter().map(as_table)))
        }
        Value::Array(items) => {
            let mut list = Array::from_iter(items.iter().filter_map(|item| as_item(item).into_value().ok()));
            if items.len() > MOST_IN_A_LINE {
                list.iter_mut().for_each(|item| item.decor_mut().set_prefix("\n  "));
                list.set_trailing("\n");
                list.set_trailing_comma(true);
            }
            toml_edit::value(list)
        }
        Value::String(text) => toml_edit::value(text),
        // In JSON these are spelt as in TOML.
        _ => Item::Value(value.to_string().parse().expect("no null is ever added")),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_what_is_missing_is_added_and_all_else_stays() {
        let added = json!({"a": {"on": true, "list": ["x", "y"]}, "z": 1});
        let json = "\u{feff}{\r\n\t// Mine\r\n\t\"z\": 2,\r\n\t\"a\": {\r\n\t\t\"list\": [\"y\"] /* too */\r\n\t}\r\n}";
        let toml = "# Mine\r\nz = 2\r\n\r\n[a]\r\nlist = ['y'] # too\r\n";
        for (file, text) in [("s.json", json), ("s.toml", toml)] {
            let edited = with_added(file.as_ref(), text, &added).unwrap();
            let mut rest = edited.chars();
            assert!(text.chars().all(|c| rest.any(|other| other == c)), "{edited}");
            assert!(edited.contains("\"x\"") && edited.contains("true") && !edited.contains('1'), "{edited}");
            assert!(!edited.replace("\r\n", "").contains('\n'), "{edited}");
            assert_eq!(with_added(file.as_ref(), &edited, &added).unwrap(), edited);
        }
    }

    #[test]
    fn a_file_that_cannot_take_it_is_named_with_the_place() {
        for (file, text, place) in
            [("s.json", "{\n\"a\": [}", "line 2"), ("s.toml", "\na = ", "line 2"), ("s.json", r#"{"a": 1}"#, "`a`")]
        {
            let error = with_added(file.as_ref(), text, &json!({"a": ["x"]})).unwrap_err().to_string();
            assert!(error.starts_with(file) && error.contains(place), "{error}");
        }
    }
}
