//! Where an agent looks for its hooks and rules.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::scenario::Interface;

/// Any part of a file's path can be `*` or `*.EXTENSION`. The usual place for hooks comes first.
pub struct Places {
    /// The agent's own folder in the home.
    pub home_folder: &'static str,
    /// The variable by which a user moves that folder, and the folder's path from where the variable points.
    pub moved_by: (&'static str, &'static str),
    pub in_home: &'static [&'static str],
    pub in_project: &'static [&'static str],
    /// A project's files that can stop a call and are no settings: lists of files to ignore, and extensions.
    pub beside_settings: &'static [&'static str],
    /// Another agent's files in a project, which this one reads too.
    pub borrowed: &'static [&'static str],
    /// The folder of a project's skills, where their frontmatter can hold hooks.
    pub skills_with_hooks: Option<&'static str>,
    /// The folder under `/etc` that holds the administrator's policy, and the files in it.
    pub system_folder: &'static str,
    pub in_system: &'static [&'static str],
    /// Whether the agent ignores a policy that root does not own.
    pub policy_is_roots: bool,
    /// The interface that loads a policy, where the usual one does not.
    pub policy_interface: Option<Interface>,
}

/// Gives the names in a folder.
pub type Lister<'a> = &'a dyn Fn(&Path) -> Vec<PathBuf>;

impl Places {
    /// All that the agent reads in a project, by path from the folder that `list` starts at.
    pub fn project_files(&self, list: Lister) -> Vec<PathBuf> {
        files_among(&[self.in_project, self.beside_settings, self.borrowed].concat(), list)
    }

    /// The file in which the project's skill of this name can have hooks.
    pub fn skill_file(&self, name: &Path) -> Option<PathBuf> {
        Some(Path::new(self.skills_with_hooks?).join(name).join("SKILL.md"))
    }

    /// The folders that hold its own settings, in the home or in a project.
    pub fn folders(&self) -> impl Iterator<Item = &'static Path> {
        self.in_home.iter().chain(self.in_project).filter_map(|file| Path::new(*file).parent())
    }

    /// Whether a path from a project's top is one of the agent's own files.
    pub fn has_in_project(&self, path: &Path) -> bool {
        self.in_project.iter().any(|pattern| fits(pattern, path)) || self.is_beside_settings(path)
    }

    pub fn is_beside_settings(&self, path: &Path) -> bool {
        self.beside_settings.iter().any(|pattern| fits(pattern, path))
    }
}

/// The files that fit one of the patterns, in order.
pub fn files_among(patterns: &[&str], list: Lister) -> Vec<PathBuf> {
    let mut files: Vec<PathBuf> = patterns.iter().flat_map(|pattern| fitting(pattern.as_ref(), list)).collect();
    files.sort();
    files
}

/// What fits a pattern: the entries that fit its last part, in the folders that fit the rest.
fn fitting(pattern: &Path, list: Lister) -> Vec<PathBuf> {
    let above = pattern.parent().unwrap_or(Path::new(""));
    let folders = if above.to_string_lossy().contains('*') { fitting(above, list) } else { vec![above.to_owned()] };
    let entries = folders.iter().flat_map(|folder| list(folder).into_iter().map(|name| folder.join(name)));
    entries.filter(|entry| fits(&pattern.to_string_lossy(), entry)).collect()
}

fn fits(pattern: &str, file: &Path) -> bool {
    let fits_part = |(part, name): (&str, &OsStr)| match part.strip_prefix('*') {
        Some(ending) => name.to_string_lossy().ends_with(ending),
        None => name == part,
    };
    pattern.split('/').count() == file.iter().count() && pattern.split('/').zip(file).all(fits_part)
}
