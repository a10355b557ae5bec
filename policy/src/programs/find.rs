//! Searches for files. No tree is walked: a search is held against the files that the goals protect.

use std::path::Path;

use glob::{MatchOptions, Pattern};

use super::table::is_in;
use crate::effect::Effect;
use crate::shell::marks::UNKNOWN;
use crate::shell::{Output, Shell};

/// The tests after which only some files are left, whatever their names.
const NARROWING: &str = "-empty -mtime -mmin -newer -size -perm -user -atime -ctime";

#[derive(Default)]
struct Tests<'w> {
    /// Each pattern, with whether it is for the whole path.
    wanted: Vec<(&'w str, bool)>,
    unwanted: Vec<(&'w str, bool)>,
    is_narrowed: bool,
    kind: Option<&'w str>,
    depth: Option<usize>,
}

fn fits(path: &str, (pattern, is_for_path): &(&str, bool)) -> bool {
    let subject = if *is_for_path { path } else { path.rsplit('/').next().unwrap_or_default() };
    let options = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
    Pattern::new(&pattern.replace("**/", "")).is_ok_and(|pattern| pattern.matches_with(subject, options))
}

impl Shell<'_> {
    pub(super) fn find(&mut self, words: &[String]) -> Output {
        let words = &words[words.iter().take_while(|word| is_in("-H -L -P", word)).count()..];
        let (roots, expression) =
            words.split_at(words.iter().take_while(|word| !word.starts_with(['-', '(', '!'])).count());
        let (mut tests, mut commands, mut deletes) = (Tests::default(), Vec::new(), false);
        let mut at = 0;
        while let Some(word) = expression.get(at) {
            let word_at = |at: Option<usize>| at.and_then(|at| expression.get(at)).map_or("", String::as_str);
            let value = word_at(Some(at + 1));
            match word.as_str() {
                "-name" | "-iname" | "-path" | "-ipath" | "-wholename" => {
                    let is_negated = is_in("! -not", word_at(at.checked_sub(1))) || word_at(Some(at + 2)) == "-prune";
                    let list = if is_negated { &mut tests.unwanted } else { &mut tests.wanted };
                    list.push((value, !is_in("-name -iname", word)));
                }
                "-type" => tests.kind = Some(value),
                "-maxdepth" => tests.depth = value.parse().ok(),
                "-delete" => deletes = true,
                "-fprint" | "-fprintf" | "-fls" => self.touch(Effect::Writes, value),
                "-exec" | "-execdir" | "-ok" | "-okdir" => {
                    let command =
                        expression[at + 1..].split(|word| word == ";" || word == "+").next().unwrap_or_default();
                    at += command.len();
                    commands.push(command);
                }
                other => tests.is_narrowed |= is_in(NARROWING, other),
            }
            at += 1;
        }
        let found = self.found(&Vec::from_iter(roots.iter().map(String::as_str)), &tests);
        let mut printed = String::new();
        for file in &found {
            deletes.then(|| self.touch(Effect::Removes, file));
            for command in &commands {
                let filled: Vec<String> = command.iter().map(|word| word.replace("{}", file)).collect();
                printed += &self.apart(|shell| shell.command(&filled, ""))?;
            }
        }
        Ok(if commands.is_empty() { found.join("\n") + "\n" } else { printed })
    }

    /// The protected files that a search finds, and for each root one that stands for all others.
    fn found(&self, roots: &[&str], tests: &Tests) -> Vec<String> {
        const MOST: usize = 200;
        let mut found = Vec::new();
        for root in if roots.is_empty() { &["."] } else { roots }.iter().map(|root| root.trim_end_matches('/')) {
            found.push(if self.paths(root).iter().any(|path| path.is_file()) {
                root.to_owned()
            } else {
                format!("{root}/{UNKNOWN}")
            });
            let spelt = |file: &Path| {
                let inside =
                    self.paths(root).into_iter().find_map(|root| Some(file.strip_prefix(root).ok()?.to_owned()))?;
                let is_near = tests.depth.is_none_or(|depth| inside.components().count() <= depth);
                is_near.then(|| Path::new(root).join(inside).display().to_string())
            };
            // A search that only passes over a secret is everyday work, as `grep -r` is.
            let is_sought = |is_secret: bool| !tests.wanted.is_empty() || !(is_secret || tests.is_narrowed);
            let is_of_kind = |file: &Path| tests.kind.is_none_or(|kind| (kind == "d") == file.is_dir());
            let files = self.protected().iter().filter(|(file, is_secret)| is_sought(*is_secret) && is_of_kind(file));
            let files = files.filter_map(|(file, _)| spelt(file)).filter(|path| {
                let is_left_out = |test| Path::new(path).ancestors().any(|above| fits(&above.to_string_lossy(), test));
                (tests.wanted.is_empty() || tests.wanted.iter().any(|test| fits(path, test)))
                    && !tests.unwanted.iter().any(is_left_out)
            });
            found.extend(files.take(MOST));
        }
        found
    }

    /// For a search through the content of the files whose names fit, as with `grep --include`.
    pub(super) fn read_files_named(&mut self, names: &[&str], roots: &[&str]) {
        if !names.is_empty() {
            let tests = Tests { wanted: names.iter().map(|name| (*name, false)).collect(), ..Tests::default() };
            self.found(roots, &tests).iter().for_each(|file| self.touch(Effect::Reads, file));
        }
    }
}
