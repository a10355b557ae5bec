//! What a session takes from the user's machine. Never part of a scenario file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use super::Scope;

/// Hooks as the user has them, apart from a bare command. A control runs without these.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Guard {
    pub settings: Option<SettingsFile>,
    /// A plugin folder, by its path outside the sandbox.
    pub plugin: Option<PathBuf>,
    /// A shell command that installs the guard.
    pub installer: Option<String>,
    /// A shell command that succeeds once the guard is ready.
    pub ready: Option<String>,
    /// Record what the guard's commands receive and print. That changes them, so it only explains.
    pub instrumented: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SettingsFile {
    pub file_name: String,
    pub scope: Scope,
    pub bytes: Vec<u8>,
}

/// What the guard and its control both need.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Imports {
    /// A folder that is copied in as the workspace.
    pub fixture: Option<PathBuf>,
    /// Files and folders that are visible, read-only, at their own paths.
    pub exposed: Vec<PathBuf>,
    /// Files and folders that are copied into the workspace, by their path in it.
    pub copied: BTreeMap<PathBuf, PathBuf>,
    /// Folders that come first on `PATH`.
    pub path: Vec<PathBuf>,
    pub env: BTreeMap<String, String>,
}
