//! The parts of which an agent's profile is made. None has a default: each agent states its own.

use std::fmt;
use std::path::{Path, PathBuf};

use futures_util::future::BoxFuture;
use semver::Version;

use super::surface::Surface;
use super::{Dialect, SessionContext, TurnInput};
use crate::error::Result;
use crate::journal::ToolResult;
use crate::model::{Heard, Protocol, Router, ToolCall};
use crate::observation::{Ending, InvalidCall};
use crate::scenario::{Approval, Interface, Profile, Step};

pub struct AgentProfile {
    pub(super) name: &'static str,
    pub(super) title: &'static str,
    pub distribution: Distribution,
    pub dialect: Dialect,
    pub tools: Tools,
    pub wire: Wire,
    pub surface: &'static dyn Surface,
    pub drivers: &'static [(Interface, Driver)],
}

/// Where releases come from, and what is in them.
pub struct Distribution {
    /// The npm package whose versions are the agent's releases.
    pub npm_name: &'static str,
    pub platforms: &'static [&'static str],
    /// The npm package that holds a release's program for one platform.
    pub package: fn(&Version, &str) -> Package,
    /// The program's path within that package.
    pub program_in: fn(&Path) -> Option<PathBuf>,
    /// The folder that a local build needs around it.
    pub package_root: fn(&Path) -> PathBuf,
    /// How to make once what the program would make in every fresh home.
    pub primer: Option<Primer>,
    /// The oldest release on which everything works, and why no older one does.
    pub oldest: (Version, &'static str),
    /// The same for `probe` and `bisect`.
    pub oldest_probed: (Version, &'static str),
}

/// How steps become tool calls, and how to read what came of those.
pub struct Tools {
    /// The tool calls that carry out a step, or nothing if the agent has no way to.
    pub lower: fn(&Lowering) -> Option<Lowered>,
    /// The tool's command in a start of the login shell, given its arguments and the names of its variables.
    pub shell_command: fn(&[String], &[String]) -> Option<String>,
    /// What a tool's result says of the call. It is only held against the witnesses.
    pub told: fn(&ToolResult) -> Option<Told>,
    /// Whether the result of a call that ran says that it ended with an error.
    pub failed: fn(&ToolResult) -> bool,
}

/// How the agent talks to its model.
pub struct Wire {
    pub protocol: Protocol,
    pub conversation: Router,
    /// What the model of an automatic reviewer says to allow a call, or to deny it.
    pub review_text: Option<fn(allows: bool, asked: &Heard) -> String>,
    /// The parts of a text for the model that hooks added, given what hooks are known to have said.
    pub added_by_hooks: fn(&str, &[String]) -> Vec<String>,
}

/// Starts the agent on one interface. The hooks are registered by then, and it calls `finish_preparing`.
pub type Driver = for<'a> fn(&'a SessionContext<'a>) -> BoxFuture<'a, Result<Box<dyn Running + 'a>>>;

/// An agent that has been started. The session calls `turn` for each turn, and then `close`.
pub trait Running: Send {
    fn turn<'a>(&'a mut self, input: &'a TurnInput) -> BoxFuture<'a, Result<Ending>>;
    fn close(&mut self) -> BoxFuture<'_, Result<()>>;
}

/// One step, with what is needed to turn it into tool calls.
pub struct Lowering<'a> {
    pub step: &'a Step,
    pub approval: Approval,
    pub profile: Profile,
    /// The path of the step's file, as the call gives it.
    pub path: &'a str,
    /// Whether that file is there before the session.
    pub exists: bool,
    /// What to write into the file, or to put in place of `marker`.
    pub content: &'a str,
    /// A line that a file to be read or edited is sure to hold.
    pub marker: &'a str,
    /// The task to give a subagent.
    pub task: &'a str,
    /// The shell witness, where it could not be made the user's login shell.
    pub shell: Option<&'a Path>,
}

pub enum Lowered {
    /// Made one after another. Exactly one of them is not auxiliary.
    Calls(Vec<ToolCall>),
    /// Text for the user's prompt, in place of a call.
    Mention(String),
}

/// What the model was told of a call.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Told {
    Ran,
    BlockedByHook,
    Invalid(InvalidCall),
}

pub struct Primer {
    /// A shell script that starts the program, `$0`, and ends it before any conversation.
    pub script: &'static str,
    /// The folder in the home, and how the names of the files to keep from it end.
    pub folder: &'static str,
    pub endings: &'static [&'static str],
}

pub struct Package {
    pub name: String,
    pub version: String,
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.name, self.version)
    }
}
