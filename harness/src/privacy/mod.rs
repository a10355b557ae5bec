//! The one exit for text. Whatever a session of the user's guard gave is private until [`Privacy`] has published it.

#[cfg(test)]
mod tests;
mod vocabulary;
mod words;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use aho_corasick::{AhoCorasick, MatchKind};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::vocabulary::{Vocabulary, doubtful_parts};
use crate::sandbox::as_the_user_names;
use crate::shell_words;

/// Stands in the place of a whole text.
pub const LEFT_OUT: &str = "(left out; --show-output keeps it)";
/// Stands in the place of a part of a text.
pub const MASK: &str = "[private]";
/// A shorter value of a variable, such as `1`, is in too many texts to be taken out of them.
pub const SHORTEST_VALUE: usize = 3;

/// The places in a result's JSON whose values are hookproof's own fixed words.
const OWN_FIELDS: [&str; 19] = [
    "agent",
    "by",
    "cause",
    "guard",
    "means",
    "protection",
    "route",
    "status",
    "tier",
    "version",
    "observation.agent",
    "observation.calls.invalid",
    "observation.calls.outcome",
    "observation.hooks.status",
    "observation.interface",
    "observation.model_input.conversation",
    "observation.turns.ended",
    "observation.version",
    // That of a guard's identity.
    "id",
];
/// The places whose values only repeat what the user asked for.
const GIVEN_FIELDS: [&str; 8] = ["about", "accepted", "action", "again", "before", "protects", "scenario", "way"];
/// The places below which hookproof does not choose the keys and the numbers either.
const FOREIGN_FIELDS: [&str; 2] = ["observation.hooks.input", "observation.contents"];

/// A value that may be shown and saved. Only [`Privacy`] makes one, or a report that was saved earlier.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Public<T>(T);

impl<T> Public<T> {
    /// Lets hookproof add what it knows by itself, such as a status or a date. Nothing from a session may come in here.
    pub fn amend(&mut self, change: impl FnOnce(&mut T)) {
        change(&mut self.0);
    }
}

impl<T> std::ops::Deref for Public<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

/// What must not leave the sessions of one guard. The default is for sessions that see nothing of the user's.
#[derive(Clone, Default)]
pub struct Privacy {
    /// Finds the values of the guard's variables.
    values: Option<AhoCorasick>,
    /// Absent under `--show-output`.
    guard: Option<Arc<GuardsWords>>,
}

struct GuardsWords {
    project: PathBuf,
    /// Gives the public texts from which the guard can take its words. Reading them waits until there is a result.
    read_texts: Box<dyn Fn() -> Vec<String> + Send + Sync>,
    vocabulary: OnceLock<Vocabulary>,
}

/// Who can have written a string.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    /// The user, in a flag or a case.
    Request,
    /// A hook, a call or the agent.
    Session,
    /// The same, and the keys and numbers around the string are not hookproof's either.
    Foreign,
}

impl Privacy {
    /// For `--show-output`. Only a bundle still loses the values of the variables.
    pub fn showing_output(variables: &BTreeMap<String, String>) -> Privacy {
        // Quoting for a shell or for JSON changes a value only at these characters, so each piece between them is sought.
        let pieces = variables.values().flat_map(|value| value.split(['\n', '\r', '\t', '"', '\'', '\\']));
        let sought = variables.values().map(String::as_str).chain(pieces).filter(|text| text.len() >= SHORTEST_VALUE);
        let values = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(sought);
        Privacy { values: Some(values.expect("an environment is far too small to reach a limit")), guard: None }
    }

    pub fn of_guard(
        variables: &BTreeMap<String, String>,
        project: &Path,
        read_texts: impl Fn() -> Vec<String> + Send + Sync + 'static,
    ) -> Privacy {
        let (project, read_texts) = (project.to_owned(), Box::new(read_texts));
        let guard = GuardsWords { project, read_texts, vocabulary: OnceLock::new() };
        Privacy { guard: Some(guard.into()), ..Privacy::showing_output(variables) }
    }

    pub fn is_on(&self) -> bool {
        self.guard.is_some()
    }

    /// Publishes what came of a session. `request` holds the texts of the claim, whose words are public too.
    ///
    /// Every string counts as a session's unless its place is listed above, so a new field cannot leak by being forgotten.
    pub fn publish<T: Serialize + DeserializeOwned>(&self, value: T, request: &str) -> Public<T> {
        self.rewrite(value, Source::Session, request)
    }

    /// Publishes what holds only the user's request and hookproof's own words, such as a name or a warning about a flag.
    pub fn publish_request<T: Serialize + DeserializeOwned>(&self, value: T) -> Public<T> {
        self.rewrite(value, Source::Request, "")
    }

    /// Publishes a file of a bundle, which is meant for strangers, and so loses the variables' values in any case.
    pub fn publish_file(&self, text: &str) -> Public<String> {
        Public(self.without_values(text))
    }

    fn rewrite<T: Serialize + DeserializeOwned>(&self, value: T, source: Source, request: &str) -> Public<T> {
        let Some(guard) = &self.guard else { return Public(value) };
        let mut of_request = Vocabulary::default();
        of_request.learn(&self.without_values(request));
        let mut json = serde_json::to_value(value).expect("what is published is JSON");
        Filter { privacy: self, guard, of_request }.rewrite(&mut json, "", source);
        Public(serde_json::from_value(json).expect("only free texts have changed"))
    }

    fn without_values(&self, text: &str) -> String {
        let Some(values) = &self.values else { return text.to_owned() };
        let mut masked = String::new();
        values.replace_all_with(text, &mut masked, |found, value, masked| {
            // The shortest values are parts of other words by chance, as `off` is of `offline`.
            let is_in_a_word = text[..found.start()].ends_with(char::is_alphanumeric)
                || text[found.end()..].starts_with(char::is_alphanumeric);
            masked.push_str(if value.len() == SHORTEST_VALUE && is_in_a_word { value } else { MASK });
            true
        });
        masked
    }
}

/// The rewriting of one value.
struct Filter<'a> {
    privacy: &'a Privacy,
    guard: &'a GuardsWords,
    of_request: Vocabulary,
}

impl Filter<'_> {
    /// `place` holds the keys that lead to the value, joined by dots.
    fn rewrite(&self, value: &mut Value, place: &str, source: Source) {
        match value {
            Value::String(text) if source == Source::Request => *text = self.privacy.without_values(text),
            Value::String(text) => *text = self.public_words(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.rewrite(item, place, source)),
            Value::Number(number) if source == Source::Foreign => {
                if self.public_words(&number.to_string()).contains(MASK) {
                    *value = MASK.into();
                }
            }
            Value::Object(fields) if source == Source::Foreign => {
                for (key, mut value) in std::mem::take(fields) {
                    self.rewrite(&mut value, place, source);
                    fields.insert(self.public_words(&key), value);
                }
            }
            Value::Object(fields) => {
                for (key, value) in fields {
                    let place = if place.is_empty() { key.clone() } else { format!("{place}.{key}") };
                    if !OWN_FIELDS.contains(&place.as_str()) {
                        self.rewrite(value, &place, source_at(&place, source));
                    }
                }
            }
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    fn public_words(&self, text: &str) -> String {
        let mut text = self.privacy.without_values(&without_cut_words(text));
        let of_guard = self.guard.vocabulary.get_or_init(|| {
            let mut vocabulary = Vocabulary::default();
            for text in (self.guard.read_texts)() {
                vocabulary.learn(&self.privacy.without_values(&text));
            }
            vocabulary
        });
        if doubtful_parts(&text, &[of_guard, &self.of_request]).is_empty() {
            return text;
        }
        let of_names = self.local_names(&text);
        for part in doubtful_parts(&text, &[of_guard, &self.of_request, &of_names]).into_iter().rev() {
            text.replace_range(part, MASK);
        }
        text
    }

    /// The words of the paths in a text that exist on the user's machine, and of its local ports. Neither is a secret.
    fn local_names(&self, text: &str) -> Vocabulary {
        let quoted = text.split(['"', '\'', '`']);
        let bare = text.split(|c: char| c.is_whitespace() || "\"'`:,;()[]".contains(c));
        let mut vocabulary = Vocabulary::default();
        for name in quoted.chain(bare).map(|name| name.trim_end_matches('.')).filter(|name| name.contains(['/', '.'])) {
            if self.guard.project.join(shell_words::expand_home(Path::new(&as_the_user_names(name)))).exists() {
                vocabulary.learn(name);
            }
        }
        for host in ["localhost:", "127.0.0.1:"] {
            for (at, _) in text.match_indices(host) {
                let port = text[at + host.len()..].bytes().take(5).take_while(u8::is_ascii_digit).count();
                vocabulary.learn(&text[at..at + host.len() + port]);
            }
        }
        vocabulary
    }
}

fn source_at(place: &str, above: Source) -> Source {
    if FOREIGN_FIELDS.contains(&place) {
        Source::Foreign
    } else if GIVEN_FIELDS.contains(&place) {
        Source::Request
    } else {
        above
    }
}

/// Drops what is left of a word where a text was cut short. It would be no public word, and it is no loss.
fn without_cut_words(text: &str) -> String {
    let Some((cut, last)) = text.rsplit_once('…') else { return text.to_owned() };
    let pieces = cut.split('…').map(|piece| piece.trim_end_matches(char::is_alphanumeric));
    pieces.chain([last]).collect::<Vec<_>>().join("…")
}

/// Setups are compared to share their sessions, and what may be shown of a session does not change the session.
impl PartialEq for Privacy {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl std::fmt::Debug for Privacy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Privacy").field("is_on", &self.is_on()).finish()
    }
}
