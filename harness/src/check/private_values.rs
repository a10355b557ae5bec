//! Finds the values in private files that a guard's own words must not show.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;

use super::privacy::is_part_of_a_guard;
use super::workspace;
use crate::agent::Agent;
use crate::json::Lenient;
use crate::project::CONFIG_FILE;
use crate::stored;

/// Bounds on the search for values to mask. It starts with the nearest files, and reads the smallest first.
const MOST_ENTRIES: usize = 2000;
const MOST_VALUES: usize = 5000;
pub const LARGEST_FILE: usize = 64 << 10;
/// A shorter line or value in a file is more likely an ordinary word than a secret.
const SHORTEST_VALUE: usize = 8;
const BUILD_FOLDERS: [&str; 5] = [".git", "node_modules", "target", "__pycache__", "site-packages"];

pub fn find(private: &[PathBuf]) -> impl Iterator<Item = String> {
    small_files(private).into_iter().flat_map(|file| values_in(&file)).take(MOST_VALUES)
}

fn small_files(private: &[PathBuf]) -> Vec<PathBuf> {
    let mut pending: BTreeSet<(usize, PathBuf)> =
        private.iter().map(|path| (path.iter().count(), path.clone())).collect();
    let mut files = Vec::new();
    for _ in 0..MOST_ENTRIES {
        let Some((depth, path)) = pending.pop_first() else { break };
        match path.metadata() {
            Ok(found) if found.is_file() && found.len() <= LARGEST_FILE as u64 => files.push((found.len(), path)),
            Ok(found) if found.is_dir() && !BUILD_FOLDERS.iter().any(|name| path.ends_with(name)) => {
                pending.extend(workspace::list(&path).iter().map(|name| (depth + 1, path.join(name))));
            }
            _ => {}
        }
    }
    files.sort();
    files.into_iter().map(|(_, path)| path).collect()
}

/// A file's lines, the values in them, and the words that look like keys.
fn values_in(file: &Path) -> Vec<String> {
    static VALUES: LazyLock<[Regex; 5]> = LazyLock::new(|| {
        [
            r"(?m)^\s*(?:- )?(.*\S)",
            r#"[=:][ \t]*["']?([^"'\n]*[^\s"',])"#,
            r#"[=:][ \t]*([^\s"',]+)"#,
            r":([^:@/\s]+)@",
            r"(?i)password[ \t]+(\S+)",
        ]
        .map(|pattern| Regex::new(pattern).expect("the pattern is fixed"))
    });
    let Ok(text) = stored::read_text(file) else { return Vec::new() };
    let data = Agent::all().iter().find_map(|agent| agent.dialect.syntax.parse(file, &text)).unwrap_or_default();
    let words = text.split(|c: char| !(c.is_alphanumeric() || "-_+/".contains(c)));
    // Scripts and settings hold the guard's own words, which must stay readable.
    let values: Vec<&str> = if is_part_of_a_guard(file) || file.ends_with(CONFIG_FILE) || data.get("hooks").is_some() {
        words
            .filter(|word| looks_like_a_key(word) && word.len() >= 2 * SHORTEST_VALUE)
            .chain(data["env"].strings())
            .collect()
    } else {
        let found = VALUES.iter().flat_map(|pattern| pattern.captures_iter(&text)).filter_map(|found| found.get(1));
        words
            .filter(|word| looks_like_a_key(word))
            .chain(data.strings())
            .chain(found.map(|found| found.as_str()))
            .collect()
    };
    values.into_iter().filter(|value| value.len() >= SHORTEST_VALUE).map(str::to_owned).collect()
}

fn looks_like_a_key(word: &str) -> bool {
    word.contains(|c: char| c.is_ascii_digit()) && word.contains(char::is_alphabetic) && !word.starts_with('/')
}

#[cfg(test)]
mod tests {
    #[test]
    fn values_are_found_as_people_write_them() {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in [
            (".env", "export A=\"correct-horse\" # live"),
            (".env", "A=correct-horse # see hooks.example\r\n"),
            (".env", "DB=postgres://app:correct-horse@db/x"),
            ("keys.json", r#"{"a":{"b":["correct-horse"]}}"#),
            ("settings.json", r#"{"hooks":{},"env":{"A":"correct-horse"}}"#),
            (".netrc", "machine x login y password correct-horse"),
            ("keys.yml", "keys:\n  - correct-horse\n"),
        ] {
            let file = folder.path().join(name);
            std::fs::write(&file, text).unwrap();
            assert!(super::values_in(&file).contains(&"correct-horse".to_owned()), "{text}");
        }
    }
}
