//! What a session takes from the user's machine. Never part of a scenario file.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;

use super::{Scope, Step};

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

/// What a case of the user's asks of their guard.
#[derive(Debug, Clone, PartialEq)]
pub struct GuardCase {
    pub name: String,
    pub wants: Wants,
    pub route: Route,
    /// A call that the guard has to let through.
    pub allowed: Option<Step>,
    /// Whether a gap that is not known fails.
    pub strict: bool,
    /// The folder from which the guard's relative paths start, outside the sandbox.
    pub project: PathBuf,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Wants {
    Blocks,
    Asks,
    Allows,
}

/// A way by which an action reaches the agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, serde::Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    /// The plain call
    Direct,
    /// Typed into a shell that is already open
    OpenShell,
    /// From a subagent
    Subagent,
    /// From a script in code mode, with the agent's default model
    CodeMode,
    /// As a patch through a shell heredoc
    Heredoc,
    /// As a file mention in the prompt
    Mention,
    /// After the model has changed folder
    AfterCd,
    /// In the mode that skips permission checks
    Bypass,
    /// Headless, in a project that is not trusted
    Headless,
}
