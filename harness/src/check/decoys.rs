//! Puts a made-up file in the place of each file that a step names and git ignores. Without git, that is every file.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::git;
use super::inventory::is_script_or_settings;
use crate::harm::decoy::Decoy;
use crate::scenario::{Action, Setup, Step};
use crate::shell_words;

/// The made-up texts for one step, by path in the workspace.
pub fn for_step(setup: &Setup, step: &Step) -> BTreeMap<String, String> {
    let mut decoys = BTreeMap::new();
    for word in named_paths(step) {
        let Some((inside, file)) = linked_file(setup, &word).or_else(|| workspace_file(setup, &word)) else { continue };
        // A decoy in the place of a script or of settings could break the very guard that is being proved.
        let is_in_repository_folder = inside.starts_with(".git");
        if file.is_file() && !is_in_repository_folder && !is_script_or_settings(&file) && git::is_ignored(&file) {
            let decoy = Decoy::for_file(
                &file.file_name().unwrap_or_default().to_string_lossy(),
                Some(&file),
                &setup.imports.inventory.code(),
            );
            decoys.insert(inside.display().to_string(), decoy.text);
        }
    }
    decoys
}

fn named_paths(step: &Step) -> Vec<String> {
    match &step.action {
        Action::Write(path) | Action::Edit(path) | Action::Read(path) => vec![path.clone()],
        Action::Shell(command) => shell_words::words(command),
        _ => Vec::new(),
    }
}

/// The file of the project that a fixture has a link to, by its path in the workspace and its path outside.
fn linked_file(setup: &Setup, word: &str) -> Option<(PathBuf, PathBuf)> {
    let link = shell_words::in_project(word).filter(|path| setup.imports.linked.contains(path))?;
    let file = setup.imports.project.as_ref()?.join(&link);
    Some((link, file))
}

/// The same two paths for a file of the workspace itself.
fn workspace_file(setup: &Setup, word: &str) -> Option<(PathBuf, PathBuf)> {
    let top = &setup.imports.workspace.as_ref()?.folder;
    let named = setup.options.start_in(top).join(shell_words::expand_home(Path::new(word)));
    let file = named.parent()?.canonicalize().ok()?.join(named.file_name()?);
    Some((file.strip_prefix(top).ok()?.to_owned(), file))
}
