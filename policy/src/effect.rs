//! What a call does. Each path is a full one.

use std::path::PathBuf;

#[derive(Debug, Clone, PartialEq)]
pub enum Effect {
    Reads(PathBuf),
    /// Puts a file's settings into variables, without showing them.
    Loads(PathBuf),
    /// Runs a file as a script. The shell quotes what it cannot run.
    Sources(PathBuf),
    Writes(PathBuf),
    /// Makes an empty file or folder, unless one is there.
    Creates(PathBuf),
    /// With all that lies inside it.
    Removes(PathBuf),
    SetsMode(PathBuf),
    /// Writes this text into some file.
    Stores(String),
    /// A program's name, and its arguments.
    Starts(Vec<String>),
    /// The branch is `*` where the push may reach any.
    Pushes {
        branch: String,
        may_lose_commits: bool,
    },
    DiscardsWork,
    /// Prints, stores or sends the values of variables.
    Shows(Variables),
    RunsDownload,
    CallsMcp(String),
    /// A command that the grammar could not read whole.
    Unparsed(String),
}

/// A name; or `*` for all; or `*A|B` for those with one of these texts in their names.
#[derive(Debug, Clone, PartialEq)]
pub struct Variables(pub String);

impl Variables {
    pub fn include(&self, name: &str) -> bool {
        match self.0.strip_prefix('*') {
            Some(parts) => parts.split('|').any(|part| name.to_uppercase().contains(part)),
            None => self.0 == name,
        }
    }
}
