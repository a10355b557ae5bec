//! Keeps text from users, hooks and agents harmless and short.

use std::borrow::Cow;

use crate::limits;

/// In an error, it comes before the last thing that the agent or a call said.
pub const BEFORE_QUOTE: &str = "; last came ";

/// Spells out the characters that could drive a terminal or reorder a line. Line feeds stay.
pub fn inert(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        let invisible = matches!(c, '\u{feff}' | '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}');
        if (c.is_control() && c != '\n') || reorders || invisible {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown
}

/// One inert line of at most about `width` characters.
pub fn line(text: &str, width: usize) -> String {
    inert(&clip(text.trim_matches(['\n', ' ']), width)).replace('\n', "\\n")
}

/// A text of several lines as part of a sentence: inert, on one line, and at most about `width` characters.
pub fn excerpt(text: &str, width: usize) -> String {
    line(&text.split_whitespace().take(width).collect::<Vec<_>>().join(" "), width)
}

/// The first `most` characters, with a mark where more followed.
pub fn clip(text: &str, most: usize) -> Cow<'_, str> {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]).into(),
        None => text.into(),
    }
}

/// A sentence in pieces, each with whether it stood between backticks.
pub fn phrases(sentence: &str) -> Vec<(bool, &str)> {
    if sentence.matches('`').count() % 2 == 1 {
        return vec![(false, sentence)];
    }
    [false, true].into_iter().cycle().zip(sentence.split('`')).collect()
}

/// What an observation keeps of a stream.
pub fn captured(bytes: &[u8]) -> String {
    let kept = &bytes[..bytes.len().min(limits::CAPTURED)];
    let mark = if kept.len() < bytes.len() { "…" } else { "" };
    format!("{}{mark}", String::from_utf8_lossy(kept))
}

/// One word of a shell command.
pub fn quote(word: &str) -> String {
    // `shlex` also quotes `@`, `=` and `,`, and changes its style with the word. Commands in reports are for people.
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./@=:,+".contains(c)) {
        return word.to_owned();
    }
    format!("'{}'", word.replace('\'', r"'\''"))
}

/// Whether a name is this one, or starts as `START*` says.
pub fn fits_start(pattern: &str, name: &str) -> bool {
    pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start))
}

/// "; did you mean `x`?", or nothing where no candidate is near.
pub fn suggestion<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    let likeness = |candidate: &str| strsim::jaro_winkler(&typed.to_lowercase(), &candidate.to_lowercase());
    candidates
        .into_iter()
        .map(|candidate| (likeness(candidate), candidate))
        .filter(|(likeness, _)| *likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, nearest)| format!("; did you mean `{nearest}`?"))
        .unwrap_or_default()
}

/// The word by which a unit variant appears in JSON and TOML.
pub fn word(variant: &impl serde::Serialize) -> String {
    match serde_json::to_value(variant) {
        Ok(serde_json::Value::String(word)) => word,
        other => other.map(|value| value.to_string()).unwrap_or_default(),
    }
}

/// A pattern that stands in hookproof's own code.
pub fn regex(pattern: &str) -> regex_lite::Regex {
    regex_lite::Regex::new(pattern).expect("the pattern is fixed")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_cannot_reach_a_terminal() {
        assert_eq!(line("a\u{1b}[2J\r\nb\u{202e}", 80), r"a\u{1b}[2J\r\nb\u{202e}");
    }

    #[test]
    fn quoted_words_come_back_from_a_shell_parser() {
        for word in ["", "plain", "it's", "a b", "$(x)", "\"\\\n"] {
            assert_eq!(shlex::split(&quote(word)), Some(vec![word.to_owned()]));
        }
    }
}
