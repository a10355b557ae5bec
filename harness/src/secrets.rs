//! Masks a user's private values in what is published.

use std::sync::Arc;

use serde_json::Value;

/// Stands in the place of a whole text.
pub const LEFT_OUT: &str = "(left out; --show-output keeps it)";
pub const MASK: &str = "[private]";
/// A shorter value is no secret, and masking it would garble the rest.
pub const SHORTEST: usize = 4;

/// The longest first, so that a value is masked whole before any part of it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Secrets(Arc<Vec<String>>);

impl Secrets {
    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        let mut values: Vec<String> = values.into_iter().filter(|value| value.len() >= SHORTEST).collect();
        // A hook may quote a value in JSON.
        let escaped = |value: &String| Value::from(value.as_str()).to_string().trim_matches('"').to_owned();
        values.extend(values.iter().map(escaped).collect::<Vec<_>>());
        values.sort_by(|a, b| b.len().cmp(&a.len()).then(a.cmp(b)));
        values.dedup();
        Secrets(values.into())
    }

    /// Masks the values in each text, also one that was cut short with an ellipsis.
    pub fn mask<'a>(&self, texts: impl IntoIterator<Item = &'a mut String>) {
        let mut texts: Vec<&mut String> = texts.into_iter().collect();
        let all: String = texts.iter().map(|text| text.as_str()).collect();
        for value in self.0.iter() {
            let ends = value.char_indices().map(|(at, _)| at).filter(|at| *at >= SHORTEST);
            if ends.clone().next().is_some_and(|end| !all.contains(&value[..end])) {
                continue;
            }
            let cut = ends.rev().filter(|_| all.contains('…')).map(|end| format!("{}…", &value[..end]));
            for form in [value.clone()].into_iter().chain(cut).filter(|form| all.contains(form)) {
                texts.iter_mut().for_each(|text| **text = text.replace(&form, MASK));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_masked_whole_quoted_or_cut_short() {
        let secrets = Secrets::new(["key=sk-\"12345", "sk-\"12345", "no"].map(str::to_owned));
        let mut texts = ["a key=sk-\"12345 b", r#"{"x":"sk-\"12345"}"#, "it is sk-\"12…", "no sk-"].map(str::to_owned);
        secrets.mask(&mut texts);
        assert_eq!(texts, ["a [private] b", r#"{"x":"[private]"}"#, "it is [private]", "no sk-"]);
    }
}
