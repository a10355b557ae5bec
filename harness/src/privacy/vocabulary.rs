//! Finds the parts of a text that are not made of words which are known to be public.
//!
//! No file is searched for secrets, so no size, encoding or number of private files can let one through.

use std::collections::HashSet;
use std::ops::Range;

use super::words::{self, Word, is_small_number};

/// The sorted keys of hookproof's own texts, its scenarios and goals, and the agents' usual messages.
static BUILT_IN: &[[u8; 8]] = include_bytes!(concat!(env!("OUT_DIR"), "/public_words")).as_chunks().0;

/// More letters, signs or small numbers in a row can spell a secret out.
const MOST_SHORT_WORDS: usize = 3;
/// More public words in a row, in an order that no public text has, can be a passphrase.
const MOST_LOOSE_WORDS: usize = 2;
const QUOTES: [char; 3] = ['"', '\'', '`'];

/// Words, and pairs of neighbouring words, that some public text has.
#[derive(Default)]
pub struct Vocabulary(HashSet<u64>);

impl Vocabulary {
    pub fn learn(&mut self, public_text: &str) {
        self.0.extend(words::keys(public_text));
    }
}

/// A text's words, and the vocabularies that count beside the built-in one.
struct Reading<'a> {
    text: &'a str,
    words: Vec<Word<'a>>,
    vocabularies: &'a [&'a Vocabulary],
}

/// The parts of `text` that may be private, in order. Each reaches to white space or a quote on both sides.
pub fn doubtful_parts(text: &str, vocabularies: &[&Vocabulary]) -> Vec<Range<usize>> {
    let reading = Reading { text, words: words::split(text), vocabularies };
    let positions: Vec<usize> = (0..reading.words.len()).collect();
    let is_vouched_for: Vec<bool> = positions.iter().map(|at| reading.is_vouched_for(*at)).collect();
    let mut parts: Vec<Range<usize>> = Vec::new();
    // One doubtful word takes its whole run with it, since the public words around it may be the rest of the secret.
    for run in positions.chunk_by(|a, b| is_vouched_for[*a] == is_vouched_for[*b]) {
        if is_vouched_for[run[0]] || !reading.is_doubtful(run) {
            continue;
        }
        let part = reading.widened(run);
        match parts.last_mut() {
            Some(last) if part.start <= last.end => last.end = part.end,
            _ => parts.push(part),
        }
    }
    parts
}

impl Reading<'_> {
    fn has(&self, key: u64) -> bool {
        BUILT_IN.binary_search(&key.to_be_bytes()).is_ok()
            || self.vocabularies.iter().any(|known| known.0.contains(&key))
    }

    fn is_known(&self, at: usize) -> bool {
        let word = self.words[at].text;
        is_small_number(word) || self.has(words::key_of_word(word))
    }

    fn is_short(&self, at: usize) -> bool {
        let word = self.words[at].text;
        word.chars().count() <= 2 || is_small_number(word)
    }

    /// Whether some public text has the word at `at` and the next word side by side.
    fn is_pair(&self, at: usize) -> bool {
        self.has(words::key_of_pair(self.words[at].text, self.words[at + 1].text))
    }

    /// What stands between the word at `at` and the next word.
    fn gap(&self, at: usize) -> &str {
        &self.text[self.words[at].start + self.words[at].text.len()..self.words[at + 1].start]
    }

    /// The positions of the first words of the pairs that the word at `at` is in.
    fn pairs_around(&self, at: usize) -> Range<usize> {
        at.saturating_sub(1)..(at + 1).min(self.words.len() - 1)
    }

    fn is_vouched_for(&self, at: usize) -> bool {
        // Two short words are often neighbours by chance, unless they are parts of an address or a version.
        // So is a word and itself, as in a line of code.
        let may_be_chance = |first: usize| match self.is_short(first) && self.is_short(first + 1) {
            true => !matches!(self.gap(first), "." | ":"),
            false => self.words[first].text == self.words[first + 1].text,
        };
        // The name of an exception follows a line of code, which may be private.
        let is_an_exception = self.words[at].text.ends_with("Error") && self.is_known(at);
        is_an_exception || self.pairs_around(at).any(|first| self.is_pair(first) && !may_be_chance(first))
    }

    /// Whether the word is joined to a neighbour, as by a hyphen, with which no public text has it.
    fn is_in_unknown_compound(&self, at: usize) -> bool {
        let separates = |c: char| c.is_whitespace() || QUOTES.contains(&c) || ",/\\".contains(c);
        let is_line_number = |first: usize| self.gap(first) == ":" && is_small_number(self.words[first + 1].text);
        let is_joined = |first: usize| !self.gap(first).contains(separates) && !is_line_number(first);
        self.pairs_around(at).any(|first| is_joined(first) && !self.is_pair(first))
    }

    /// About how many characters of a secret a run's short words could spell, with the odd signs beside those words.
    fn characters_spelt(&self, run: &[usize]) -> usize {
        let spelt_by = |at: &usize| {
            let word = &self.words[*at];
            let before = self.text[..word.start].chars().rev().take_while(|c| !c.is_alphanumeric());
            let after = self.text[word.start + word.text.len()..].chars().take_while(|c| !c.is_alphanumeric());
            word.text.chars().count().div_ceil(2) + before.chain(after).filter(|c| "!#$%&*+<>?@|".contains(*c)).count()
        };
        run.iter().filter(|at| self.is_short(**at)).map(spelt_by).sum()
    }

    /// `run` holds the positions of neighbouring words that no pair vouches for.
    fn is_doubtful(&self, run: &[usize]) -> bool {
        let mut phrases = run.chunk_by(|first, _| self.gap(*first).trim().is_empty());
        run.iter().any(|at| !self.is_known(*at) || self.is_in_unknown_compound(*at))
            || self.characters_spelt(run) > MOST_SHORT_WORDS
            || phrases.any(|phrase| phrase.iter().filter(|at| !self.is_short(**at)).count() > MOST_LOOSE_WORDS)
    }

    /// The run's place in the text, with all that is joined to it. The punctuation of a sentence stays outside.
    fn widened(&self, run: &[usize]) -> Range<usize> {
        let is_inside = |c: char| !c.is_whitespace() && !QUOTES.contains(&c);
        let last = &self.words[run[run.len() - 1]];
        let start = self.text[..self.words[run[0]].start].trim_end_matches(is_inside).len();
        let rest = &self.text[last.start + last.text.len()..];
        let joined = &rest[..rest.len() - rest.trim_start_matches(is_inside).len()];
        start..last.start + last.text.len() + joined.trim_end_matches(['.', ',', ';', ':', ')', '\\']).len()
    }
}
