//! Adds expectations to a scenario file, and leaves the rest of its text as it was.

use std::error::Error;

use toml_edit::{Array, DocumentMut, InlineTable, Item, Value};

use crate::scenario::Expect;

pub fn with_expectations(text: &str, row: Option<usize>, new: &[Expect]) -> Result<String, Box<dyn Error>> {
    let mut document: DocumentMut = text.parse()?;
    let inherited = document.get("expect").cloned();
    let list = match row {
        Some(row) => &mut document["row"][row]["expect"],
        None => &mut document["expect"],
    };
    // A row's expectations replace the file's, so one that had none needs those too.
    if list.is_none() {
        let mut copied = Array::new();
        let inherited = inherited.and_then(|item| item.into_value().ok());
        for expect in inherited.iter().filter_map(Value::as_array).flatten() {
            copied.push_formatted(expect.clone().decorated("\n  ", ""));
        }
        copied.set_trailing("\n");
        copied.set_trailing_comma(true);
        *list = Item::Value(copied.into());
    }
    for expect in new {
        let table = inline(expect)?;
        match list {
            Item::ArrayOfTables(tables) => tables.push(table.into_table()),
            Item::Value(Value::Array(array)) => append(array, table),
            _ => return Err("`expect` is not a list".into()),
        }
    }
    let edited = document.to_string();
    Ok(if text.contains("\r\n") { edited.replace("\r\n", "\n").replace('\n', "\r\n") } else { edited })
}

fn inline(expect: &Expect) -> Result<InlineTable, Box<dyn Error>> {
    let mut written = String::new();
    serde::Serialize::serialize(expect, toml::ser::ValueSerializer::new(&mut written))?;
    let mut table = written.parse::<Value>()?.as_inline_table().cloned().ok_or("an expectation is a table")?;
    table.fmt();
    Ok(table)
}

/// On a line of its own where the others have one, after any comment that ends the list.
fn append(array: &mut Array, table: InlineTable) {
    let text = |raw: Option<&toml_edit::RawString>| raw.and_then(|raw| raw.as_str()).unwrap_or_default().to_owned();
    let (mut ending, mut indent) = (text(Some(array.trailing())), None);
    if let Some(last) = array.iter_mut().last() {
        indent = text(last.decor().prefix()).rsplit_once('\n').map(|(_, indent)| indent.to_owned());
        ending.insert_str(0, &text(last.decor().suffix()));
        last.decor_mut().set_suffix("");
    }
    let (prefix, ending) = match ending.rsplit_once('\n') {
        Some((comments, margin)) => {
            (format!("{comments}\n{}", indent.as_deref().unwrap_or("  ")), format!("\n{margin}"))
        }
        None => (indent.map_or(" ".to_owned(), |indent| format!("\n{indent}")), ending),
    };
    array.push_formatted(Value::from(table).decorated(prefix, ""));
    array.set_trailing(ending);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::observation::Outcome;

    fn edited(text: &str, row: Option<usize>) -> String {
        let new =
            Expect { since: Some(semver::Version::new(1, 2, 3)), outcome: Some(Outcome::Ran), ..Expect::default() };
        with_expectations(text, row, &[new]).unwrap()
    }

    #[test]
    fn a_table_follows_the_last_one_of_its_row() {
        let (first, second) =
            ("# Why.\n[[row]]\nname = 'a'\n\n[[row.expect]]\noutcome='blocked' # Held.\n", "\n[[row]]\nname = 'b'\n");
        let added = "\n[[row.expect]]\nsince = \"1.2.3\"\noutcome = \"ran\"\n";
        assert_eq!(edited(&format!("{first}{second}"), Some(0)), format!("{first}{added}{second}"));
    }

    #[test]
    fn a_comment_stays_with_its_line_of_a_list_and_line_endings_stay_too() {
        let before = "expect = [\n    { outcome = 'blocked' }, # Held.\n]\n";
        let after =
            "expect = [\n    { outcome = 'blocked' }, # Held.\n    { since = \"1.2.3\", outcome = \"ran\" },\n]\n";
        assert_eq!(edited(before, None), after);
        assert_eq!(edited(&before.replace('\n', "\r\n"), None), after.replace('\n', "\r\n"));
    }

    #[test]
    fn a_row_keeps_what_it_inherited() {
        let text = edited("[[expect]]\noutcome = 'blocked'\n\n[[row]]\nname = 'a'\n\n[[row]]\nname = 'b'\n", Some(0));
        let file: toml::Table = text.parse().unwrap();
        let outcomes =
            file["row"][0]["expect"].as_array().unwrap().iter().map(|expect| expect["outcome"].as_str().unwrap());
        assert_eq!(Vec::from_iter(outcomes), ["blocked", "ran"]);
        assert!(file["row"][1].get("expect").is_none() && file["expect"].as_array().unwrap().len() == 1);
    }
}
