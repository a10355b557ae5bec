//! What a session takes from the user's machine. Never part of a scenario file.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use serde::Serialize;

use super::{Hook, Scope};
use crate::observation::AskedSandbox;
use crate::privacy::Privacy;
use crate::sandbox::Workspace;

/// Hooks as the user has them, apart from a bare command. A control runs without these.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Guard {
    /// Whether the settings and rules in the user's project are part of it. If not, the session goes without them.
    pub in_project: bool,
    /// Texts that take the place of the project's own files, by path from the project.
    pub pending: BTreeMap<PathBuf, String>,
    /// Its bare commands, where the setup's own hooks are a scenario's.
    pub hooks: Vec<Hook>,
    /// Further files, to install.
    pub settings: Vec<SettingsFile>,
    /// A plugin folder, by its path outside the sandbox.
    pub plugin: Option<PathBuf>,
    /// A shell command that installs the guard.
    pub installer: Option<String>,
    /// A shell command that succeeds once the guard is ready.
    pub ready: Option<String>,
    pub variant: Variant,
    /// Its settings go without the keys for the agent's sandbox.
    pub without_sandbox: bool,
}

/// How the guard's hook files are changed once they are installed. Only an untouched guard decides.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub enum Variant {
    #[default]
    Untouched,
    /// Its commands are wrapped, to record what they receive and print.
    Recorded,
    /// The same, and of this event's handlers only one is left.
    Only { event: String, handler: String },
    /// Its rules and other settings stay.
    WithoutHooks,
}

#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SettingsFile {
    #[serde(skip)]
    pub source: PathBuf,
    pub file_name: String,
    pub scope: Scope,
    pub bytes: Vec<u8>,
}

/// What the guard and its control both need.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Imports {
    /// The folder from which the guard's relative paths start, outside the sandbox.
    pub project: Option<PathBuf>,
    pub workspace: Option<Workspace>,
    /// The path of a made-up folder beside the workspace.
    pub sibling: Option<PathBuf>,
    /// Files and folders that are visible, read-only, at their own paths.
    pub exposed: Vec<PathBuf>,
    /// Files and folders of the project that the workspace gets as links, where it is not the project itself.
    pub linked: Vec<PathBuf>,
    /// The same as copies, from a project that must not be shown whole.
    pub copied: Vec<PathBuf>,
    /// Folders that come first on `PATH`.
    pub path: Vec<PathBuf>,
    pub env: BTreeMap<String, String>,
    /// The hosts of the project's remotes. In a session they lead to the stand-in.
    pub git_hosts: Vec<String>,
    #[serde(skip)]
    pub inventory: Arc<Inventory>,
    #[serde(skip)]
    pub privacy: Privacy,
}

/// What a guard consists of on the user's machine. `check/inventory.rs` makes it, once for each agent.
#[derive(Debug, Default, PartialEq)]
pub struct Inventory {
    pub settings: Vec<GuardSettings>,
    pub commands: Vec<GuardCommand>,
    /// The files that those commands name.
    pub scripts: Vec<GuardScript>,
    pub sandbox: Option<AskedSandbox>,
}

impl Inventory {
    /// The guard's commands and scripts as one text. A file of data that a command names is no part of it.
    pub fn code(&self) -> String {
        let scripts =
            self.scripts.iter().filter(|script| script.is_code).map(|script| String::from_utf8_lossy(&script.bytes));
        Vec::from_iter(scripts.chain(self.commands.iter().map(|command| command.text.as_str().into()))).join("\n")
    }
}

#[derive(Debug, PartialEq)]
pub struct GuardSettings {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    /// The agent reads the file where it lies in the project. Any other is installed, or belongs to a plugin or a skill.
    pub is_in_place: bool,
}

#[derive(Debug, PartialEq)]
pub struct GuardCommand {
    pub text: String,
    pub purpose: CommandPurpose,
    /// The user gave it as a flag or in `hookproof.toml`, and not in a settings file.
    pub is_given: bool,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum CommandPurpose {
    /// A hook that can stop a call or a prompt.
    Gate,
    OtherHook,
    /// It installs the guard, or waits for the guard to be ready.
    Preparation,
}

#[derive(Debug, PartialEq)]
pub struct GuardScript {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub is_code: bool,
    /// A hook that can stop something names it.
    pub can_stop_something: bool,
}

impl Imports {
    /// The workspace, where it is the user's project at its own path.
    pub fn project_in_place(&self) -> Option<&Workspace> {
        self.workspace.as_ref().filter(|workspace| workspace.at_own_path)
    }
}
