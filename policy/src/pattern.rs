//! A pattern for paths, as in `.gitignore`.

use std::path::{Path, PathBuf};

use glob::{MatchOptions, Pattern};

/// A walk ends after this many entries, so that a large tree does not hold a call up.
const MOST_ENTRIES: usize = 50_000;
/// Nobody means the files in these.
const PASSED_OVER: [&str; 4] = [".git", "node_modules", ".venv", "target"];

/// A pattern such as `*.lock` or `config/**/*.pem`. One without a `/` fits at any depth.
/// Brackets also stand for themselves, as in `app/[id]/page.tsx`.
#[derive(Debug, Clone, PartialEq)]
pub struct PathPattern([Pattern; 2]);

impl PathPattern {
    /// Whether a goal's path is a pattern, and not one path as it is.
    pub fn is_meant_by(path: &str) -> bool {
        path.contains(['*', '?', '['])
    }

    /// Reads a pattern, or says what is wrong with it.
    pub fn new(text: &str) -> Result<PathPattern, &'static str> {
        let text = text.trim_end_matches('/');
        let anchored = text.strip_prefix("./").or(text.strip_prefix('/')).or(text.contains('/').then_some(text));
        let text = anchored.map_or_else(|| format!("**/{text}"), str::to_owned);
        let with_brackets: String =
            text.chars().map(|c| if "[]".contains(c) { format!("[{c}]") } else { c.into() }).collect();
        let [first, second] = [text, with_brackets].map(|text| Pattern::new(&text).map_err(|error| error.msg));
        Ok(PathPattern([first?, second?]))
    }

    /// Whether a relative path fits, or a folder that holds it does.
    pub fn matches(&self, path: &Path) -> bool {
        let options = MatchOptions { require_literal_separator: true, case_sensitive: false, ..MatchOptions::new() };
        path.ancestors()
            .any(|path| path != Path::new("") && self.0.iter().any(|form| form.matches_path_with(path, options)))
    }

    /// The files in `folder` that fit, by their paths from `top`, the nearest first.
    pub fn files_in(&self, folder: &Path, top: &Path) -> Vec<PathBuf> {
        let mut files: Vec<PathBuf> =
            files_in(folder).filter_map(|file| Some(file.strip_prefix(top).ok()?.into())).collect();
        files.retain(|file| self.matches(file));
        files.sort_by_key(|file| (file.components().count(), file.clone()));
        files
    }
}

/// The files in a folder, or the path itself where it is a file.
pub fn files_in(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let is_meant = |entry: &walkdir::DirEntry| !PASSED_OVER.iter().any(|name| entry.file_name() == *name);
    let entries = walkdir::WalkDir::new(folder).into_iter().filter_entry(is_meant).flatten().take(MOST_ENTRIES);
    entries.filter(|entry| !entry.file_type().is_dir()).map(walkdir::DirEntry::into_path)
}
