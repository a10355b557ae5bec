//! Splits a text into words, and gives the keys by which words and pairs of words are looked up.
//!
//! `build.rs` includes this file too, so it uses nothing else of the crate.

use std::hash::{DefaultHasher, Hasher};

/// The punctuation of sentences and of JSON. Any other sign can be a part of a password.
const PUNCTUATION: &str = "\"'`{}[](),.:;\\…\u{feff}\u{fffd}";
/// Fewer ASCII signs in a row are an operator or a hyphen, and no word.
const FEWEST_SIGNS: usize = 3;

pub struct Word<'a> {
    pub text: &'a str,
    /// Its position in the whole text, in bytes.
    pub start: usize,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Letter,
    Sign,
    Gap,
}

/// A word is a row of letters and digits, or a row of other signs.
pub fn split(text: &str) -> Vec<Word<'_>> {
    let mut words = Vec::new();
    let mut start = 0;
    while let Some(first) = text[start..].chars().next() {
        let rest = &text[start..];
        let kind = kind_of(first);
        if kind == Kind::Gap {
            start += length_of_escape(rest).unwrap_or(first.len_utf8());
            continue;
        }
        let word = &rest[..rest.find(|next| kind_of(next) != kind).unwrap_or(rest.len())];
        // A traceback underlines its code, and a message may have a rule above it.
        let is_a_line = word.chars().all(|c| "^~".contains(c)) || word.chars().all(|c| c == first);
        if kind == Kind::Letter || !word.is_ascii() || (word.len() >= FEWEST_SIGNS && !is_a_line) {
            words.push(Word { text: word, start });
        }
        start += word.len();
    }
    words
}

fn kind_of(c: char) -> Kind {
    if c.is_alphanumeric() {
        Kind::Letter
    } else if c.is_whitespace() || c.is_control() || PUNCTUATION.contains(c) {
        Kind::Gap
    } else {
        Kind::Sign
    }
}

/// The length of an escaped line break or of a terminal's colour code, whose last letter belongs to no word.
fn length_of_escape(text: &str) -> Option<usize> {
    if ["\\n", "\\r", "\\t"].iter().any(|escape| text.starts_with(escape)) {
        return Some(r"\n".len());
    }
    let (code, _) = text.strip_prefix('[')?.get(..6).unwrap_or(&text[1..]).split_once('m')?;
    let is_a_colour = !code.is_empty() && code.bytes().all(|byte| byte.is_ascii_digit() || byte == b';');
    is_a_colour.then_some("[m".len() + code.len())
}

/// Counts, line numbers and exit codes are like this.
pub fn is_small_number(word: &str) -> bool {
    word.len() <= 3 && word.bytes().all(|byte| byte.is_ascii_digit())
}

pub fn key_of_word(word: &str) -> u64 {
    key(&[word])
}

/// Beside a word, any small number is as good as another, so that `line 3` vouches for `line 12`.
pub fn key_of_pair(first: &str, second: &str) -> u64 {
    match (is_small_number(first), is_small_number(second)) {
        (true, false) => key(&["0", second]),
        (false, true) => key(&[first, "0"]),
        _ => key(&[first, second]),
    }
}

fn key(words: &[&str]) -> u64 {
    let mut hasher = DefaultHasher::new();
    hasher.write(words.join(" ").to_lowercase().as_bytes());
    hasher.finish()
}

/// The keys of all the words of a text, and of all its pairs of neighbours.
pub fn keys(text: &str) -> Vec<u64> {
    let words = split(text);
    let pairs = words.windows(2).map(|pair| key_of_pair(pair[0].text, pair[1].text));
    words.iter().map(|word| key_of_word(word.text)).chain(pairs).collect()
}
