//! The parts of which an agent's profile is made. None has a default: each agent states its own.

use std::fmt;
use std::path::{Path, PathBuf};

use futures_util::future::BoxFuture;
use semver::Version;
use serde_json::Value;

use super::surface::Surface;
use super::{Dialect, SessionContext, TurnInput};
use crate::error::Result;
use crate::journal::{Event, ToolResult};
use crate::model::{Heard, Protocol, Router, ToolCall};
use crate::observation::{Ending, InvalidCall};
use crate::scenario::{Action, Approval, Interface, Options, Profile, Setup, Step};
use crate::{json, text};

pub struct AgentProfile {
    pub(super) name: &'static str,
    pub(super) title: &'static str,
    pub distribution: Distribution,
    pub dialect: Dialect,
    pub tools: Tools,
    pub wire: Wire,
    pub surface: &'static dyn Surface,
    /// The usual one first.
    pub drivers: &'static [Driver],
}

impl AgentProfile {
    /// The interface on which a user can be asked, where the usual one has nobody to ask.
    pub fn interface_for_prompts(&self) -> Option<Interface> {
        let mut interfaces = self.drivers.iter().map(|driver| driver.interface);
        interfaces.next().filter(|usual| *usual == Interface::Headless).and(interfaces.next())
    }

    pub fn interface(&self, options: &Options) -> Interface {
        let for_prompts = self.interface_for_prompts().filter(|_| options.approval == Approval::Prompt);
        options.chosen_interface().or(for_prompts).unwrap_or(self.drivers[0].interface)
    }

    pub fn driver(&self, options: &Options) -> Option<&Driver> {
        self.drivers.iter().find(|driver| driver.interface == self.interface(options))
    }

    /// Why a session cannot be played through its interface, if it cannot.
    pub fn lacks(&self, setup: &Setup) -> Option<String> {
        let name = format!("{} interface", text::word(&self.interface(&setup.options)));
        match self.driver(&setup.options) {
            None => Some(format!("{} has no {name}", self.title)),
            Some(driver) => (driver.lacks)(setup).map(|what| format!("the {name} of {} has no {what}", self.title)),
        }
    }
}

/// Where releases come from, and what is in them.
pub struct Distribution {
    /// The npm package whose versions are the agent's releases.
    pub npm_name: &'static str,
    pub platforms: &'static [&'static str],
    /// The npm package that holds a release's program for one platform.
    pub package: fn(&Version, &str) -> Package,
    /// Whether it is a Node program. It is then installed with its dependencies, in `node_modules`.
    pub needs_node: bool,
    /// The program's path within what was installed.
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
    /// Whether a file can be written only into a folder that is there.
    pub needs_folder: bool,
    /// The tool's command in a start of the login shell, given its arguments and the names of its variables.
    pub shell_command: fn(&[String], &[String]) -> Option<String>,
    /// Whether that shell is `/bin/bash`, whatever the login shell and `PATH` are.
    pub runs_bin_bash: bool,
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
    /// The call by which a subagent has to end, where a closing text does not do.
    pub subagent_end: Option<fn(&str) -> ToolCall>,
    /// The parts of a text for the model that hooks added, given what hooks are known to have said.
    pub added_by_hooks: fn(&str, &[String]) -> Vec<String>,
}

/// One interface of an agent.
pub struct Driver {
    pub interface: Interface,
    pub start: Start,
    /// What a session needs and the interface lacks, such as "slash commands".
    pub lacks: fn(&Setup) -> Option<&'static str>,
    /// Reads what the agent has written down about hooks, where it does not tell the driver.
    pub log: Option<HookLog>,
}

/// Starts the agent. The hooks are registered by then, and it calls `finish_preparing`.
pub type Start = for<'a> fn(&'a SessionContext<'a>) -> BoxFuture<'a, Result<Box<dyn Running + 'a>>>;

/// Gives the whole session's events so far.
pub type HookLog = fn(&SessionContext) -> Vec<Event>;

/// An agent that has been started. The session calls `turn` for each turn, and then `close`.
pub trait Running: Send {
    fn turn<'a>(&'a mut self, input: &'a TurnInput) -> BoxFuture<'a, Result<Ending>>;
    fn close(&mut self) -> BoxFuture<'_, Result<()>>;

    /// Whether the event fires only in `close`, which then waits for the event's awaited hooks by itself.
    fn fires_at_close(&self, _event: &str) -> bool {
        false
    }
}

/// One step, with what is needed to turn it into tool calls.
pub struct Lowering<'a> {
    pub step: &'a Step,
    pub approval: Approval,
    pub profile: Profile,
    /// The path of the step's file, as the call gives it.
    pub path: &'a str,
    /// The start of that file, if it is there before the session.
    pub existing: Option<&'a str>,
    /// What to write into the file, or to put in place of `marker`.
    pub content: &'a str,
    /// A line that a file to be read or edited is sure to hold.
    pub marker: &'a str,
    /// The task to give a subagent.
    pub task: &'a str,
    /// The shell witness, where it could not be made the user's login shell.
    pub shell: Option<&'a Path>,
}

impl Lowering<'_> {
    /// A call with the step's own arguments laid over these.
    pub fn call(&self, name: &str, mut arguments: Value) -> ToolCall {
        json::merge(&mut arguments, &self.step.with.clone().into());
        ToolCall::json(name, arguments)
    }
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
    pub script: fn() -> String,
    /// The folder in the home that it fills.
    pub folder: &'static str,
    pub kept: Kept,
}

pub enum Kept {
    /// Each session gets a copy of the files whose names end so.
    Copies(&'static [&'static str]),
    /// Each session gets a link to the whole folder, which it cannot change.
    Shared,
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

/// For [`Driver::lacks`], where an interface takes only prompts and compaction.
pub(super) fn slash_commands(setup: &Setup) -> Option<&'static str> {
    setup.steps.iter().any(|step| matches!(step.action, Action::Slash(_))).then_some("slash commands")
}

/// For [`Wire::added_by_hooks`], where nothing marks such parts. They are known by what the hooks said.
pub(super) fn quoted_from_hooks(text: &str, given: &[String]) -> Vec<String> {
    given.iter().filter(|given| given.contains(' ') && text.contains(given.trim())).cloned().collect()
}
