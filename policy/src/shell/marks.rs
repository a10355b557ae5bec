//! Characters of private use, which stand in a text for what cannot be known of it.

use crate::effect::Variables;

pub const UNKNOWN: &str = "\u{e000}";
/// Text that came from another host.
pub const DOWNLOAD: &str = "\u{e001}";
/// Around the name of a variable that the call has not set.
const VARIABLE: [char; 2] = ['\u{e002}', '\u{e003}'];
/// In a mark they would be read as a pattern and a pipe, should the text be parsed again.
const SPELT_APART: [(char, &str); 2] = [('*', "\u{e004}"), ('|', "\u{e005}")];

fn is_mark(c: char) -> bool {
    ('\u{e000}'..='\u{e005}').contains(&c)
}

/// A command in which no character can pass for a mark.
pub fn defused(command: &str) -> String {
    command.replace(|c| is_mark(c) || c == '\0', "_")
}

/// The mark for the values of these [`Variables`].
pub fn variables(which: &str) -> String {
    let which = SPELT_APART.iter().fold(which.to_owned(), |which, (sign, mark)| which.replace(*sign, mark));
    format!("{}{which}{}", VARIABLE[0], VARIABLE[1])
}

pub fn variables_in(text: &str) -> impl Iterator<Item = Variables> {
    let names = text.split(VARIABLE[0]).skip(1).map(|rest| rest.split(VARIABLE[1]).next().unwrap_or_default());
    let spelt = |name: &str| {
        SPELT_APART.iter().fold(name.to_owned(), |name, (sign, mark)| name.replace(mark, &sign.to_string()))
    };
    names.map(spelt).map(Variables)
}

pub fn is_known(text: &str) -> bool {
    !text.contains(is_mark)
}

/// Whether a word is only a variable that the call has not set, and so may be no word at all.
pub fn may_vanish(word: &str) -> bool {
    word.strip_prefix(VARIABLE[0]).and_then(|rest| rest.strip_suffix(VARIABLE[1])).is_some_and(is_known)
}

/// What is known of a text that a program has made of this one: only where it came from.
pub fn derived_from(text: &str) -> String {
    let download = if text.contains(DOWNLOAD) { DOWNLOAD } else { UNKNOWN };
    variables_in(text).map(|shown| variables(&shown.0)).chain([download.to_owned()]).collect()
}

/// A word as a path. An unknown folder at its start is taken for the current one.
pub fn as_path(word: &str) -> Option<&str> {
    if word.is_empty() || word.len() > 4096 {
        return None;
    }
    if !word.starts_with(is_mark) {
        return Some(word);
    }
    word.rsplit(is_mark).next()?.strip_prefix('/').filter(|rest| !rest.is_empty() && !rest.starts_with('*'))
}
