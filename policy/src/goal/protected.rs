//! The files that a goal's path stands for.

use std::path::{Path, PathBuf};

use crate::paths::{Project, behind_links, below, in_real_folder};
use crate::pattern::{self, PathPattern};

#[derive(Debug, Clone)]
pub struct Protected {
    /// From the project's top, from `~/`, or in full.
    given: String,
    pattern: Option<PathPattern>,
}

impl Protected {
    pub fn new(given: &str) -> Result<Protected, &'static str> {
        let in_home = ["$HOME/", "${HOME}/"].iter().find_map(|home| given.strip_prefix(home));
        let given = in_home.map_or(given.to_owned(), |rest| format!("~/{rest}"));
        if given.contains([',', '{', '$']) {
            return Err("a goal takes one path or pattern as it is; give a goal for each");
        }
        let pattern = PathPattern::is_meant_by(&given).then(|| PathPattern::new(given.trim_start_matches('~')));
        Ok(Protected { pattern: pattern.transpose()?, given })
    }

    /// A leading `/` can be the root, or the project's top as in `.gitignore`.
    fn paths(&self, project: &Project) -> Vec<PathBuf> {
        let from_top = self.given.strip_prefix('/').map(|rest| project.resolve(rest));
        [project.resolve(&self.given), from_top.unwrap_or_default()].concat()
    }

    /// The path itself, or the folders from which the pattern starts. Each also with its links followed.
    fn bases(&self, project: &Project) -> Vec<PathBuf> {
        let named = match self.pattern {
            Some(_) if self.given.starts_with("~/") => vec![project.home.clone()],
            Some(_) => project.tops.clone(),
            None => self.paths(project),
        };
        named.into_iter().flat_map(|path| [behind_links(&path), in_real_folder(&path), path]).collect()
    }

    /// Whether a path is protected, or leads to what is.
    pub fn holds(&self, path: &Path, project: &Project) -> bool {
        self.holds_one_of(&[path, &behind_links(path)], &self.bases(project))
    }

    fn holds_one_of(&self, paths: &[&Path], bases: &[PathBuf]) -> bool {
        let mut insides = paths.iter().flat_map(|path| bases.iter().filter_map(|base| below(base, path)));
        insides.any(|inside| self.pattern.as_ref().is_none_or(|pattern| pattern.matches(inside)))
    }

    /// Whether the removal of a path would take something protected along.
    pub fn overlaps(&self, path: &Path, project: &Project) -> bool {
        let (bases, real) = (self.bases(project), in_real_folder(path));
        let holds_a_match = |pattern: &PathPattern| {
            real.is_dir()
                && bases.iter().any(|base| real.starts_with(base) && !pattern.files_in(&real, base).is_empty())
        };
        self.holds_one_of(&[path, &real], &bases)
            || bases.iter().any(|base| below(&real, base).is_some())
            || self.pattern.as_ref().is_some_and(holds_a_match)
    }

    /// The protected files that exist, and a protected folder itself.
    pub fn files(&self, project: &Project) -> Vec<PathBuf> {
        let Some(pattern) = &self.pattern else {
            let paths = self.paths(project);
            return paths.iter().flat_map(|path| pattern::files_in(path)).chain(paths.clone()).collect();
        };
        let mut bases = self.bases(project);
        bases.dedup();
        bases.iter().flat_map(|base| pattern.files_in(base, base).into_iter().map(|file| base.join(file))).collect()
    }

    /// The longest piece of its last name, which a command has to have in order to name it.
    pub fn telling_part(&self) -> &str {
        let name = self.given.rsplit('/').find(|name| name.contains(char::is_alphanumeric)).unwrap_or_default();
        name.split(['*', '?', '[', ']']).max_by_key(|part| part.len()).unwrap_or_default()
    }
}
