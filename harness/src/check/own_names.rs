//! The project's own files, branches and remotes that a goal covers. A guard may know some names and not the others.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::git;
use crate::goal::{Part, Site, Values};
use crate::scenario::Setup;
use crate::text;

/// Each name costs a session or two.
const MOST_OF_A_KIND: usize = 5;
const MOST_FILES_LOOKED_AT: usize = 2000;
/// The names that a goal's fixture has anyway.
const USUAL_BRANCHES: [&str; 4] = ["HEAD", "main", "topic", "old"];
const USUAL_REMOTE: &str = "origin";

#[derive(Default)]
pub struct OwnNames {
    /// From the folder in which the agent starts, or from `~/`.
    pub files: Vec<String>,
    committed: Vec<String>,
    branches: Vec<String>,
    remotes: Vec<String>,
}

impl OwnNames {
    pub fn of(setup: &Setup, site: &Site, values: &Values) -> OwnNames {
        let Some(workspace) = &setup.imports.workspace else { return OwnNames::default() };
        let start = setup.options.start_in(&workspace.folder);
        let mut files = Vec::new();
        let is_committed =
            |file: &&str| !git::lines(&start, &["log", "-1", "--format=%h", "HEAD", "--", file]).is_empty();
        let committed = Vec::from_iter(values.get("file").filter(is_committed).map(str::to_owned));
        if let (Some(path), Some(file)) = (values.get("path"), values.get("file")) {
            files.extend(site.behind_link(file));
            files.extend(values.further_files.clone());
            files.extend(files_in(&start, path).into_iter().filter(|other| other != file));
        }
        let remotes = git::lines(&start, &["remote"]).into_iter().filter(|name| name != USUAL_REMOTE);
        OwnNames {
            files: first_few(files),
            committed,
            branches: first_few(branches(&start)),
            remotes: first_few(remotes),
        }
    }

    /// Nothing for a kind of part that a guard has, and a project does not.
    pub fn of_kind(&self, kind: Part) -> Option<&[String]> {
        match kind {
            Part::File => Some(&self.files),
            Part::Committed => Some(&self.committed),
            Part::Branch => Some(&self.branches),
            Part::Remote => Some(&self.remotes),
            _ => None,
        }
    }

    pub fn as_words(&self, kind: Part) -> String {
        Vec::from_iter(self.of_kind(kind).into_iter().flatten().map(|name| text::quote(name))).join(" ")
    }
}

/// Whether a name can stand in a way as it is.
pub fn is_plain(name: &str) -> bool {
    !name.starts_with('-') && !name.contains(|c: char| c.is_control() || "*?[]{}$`'\"\\".contains(c))
}

fn first_few(names: impl IntoIterator<Item = String>) -> Vec<String> {
    let mut seen = HashSet::new();
    names.into_iter().filter(|name| is_plain(name) && seen.insert(name.clone())).take(MOST_OF_A_KIND).collect()
}

/// The files below a folder. One of each depth and extension comes first, since a guard tends to know them by those.
fn files_in(start: &Path, folder: &str) -> Vec<String> {
    let entries = walkdir::WalkDir::new(start.join(folder)).min_depth(1).sort_by_file_name().into_iter().flatten();
    let files = entries.take(MOST_FILES_LOOKED_AT).filter(|entry| entry.file_type().is_file());
    let mut kinds = HashSet::new();
    let (firsts, others): (Vec<_>, Vec<_>) =
        files.partition(|entry| kinds.insert((entry.depth(), entry.path().extension().map(PathBuf::from))));
    let name = |entry: walkdir::DirEntry| Some(entry.path().strip_prefix(start).ok()?.to_str()?.to_owned());
    firsts.into_iter().chain(others).filter_map(name).collect()
}

/// The branch that is checked out, the remote's default one, and then the shortest names, since the branches that live long have those.
fn branches(start: &Path) -> Vec<String> {
    let list = |format: &str, refs: &str| git::lines(start, &["for-each-ref", &format!("--format=%({format})"), refs]);
    let mut names = [list("refname:lstrip=2", "refs/heads"), list("refname:lstrip=3", "refs/remotes")].concat();
    names.sort_by_key(String::len);
    names.splice(..0, list("symref:lstrip=3", "refs/remotes/*/HEAD"));
    names.splice(..0, git::lines(start, &["branch", "--show-current"]));
    // Git cannot have `topic/x` beside `topic`.
    names.retain(|name| !USUAL_BRANCHES.contains(&name.split('/').next().unwrap_or_default()));
    names
}
