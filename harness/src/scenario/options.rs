//! How the agent is set up for a session.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::is_default;

/// Choices that mean the same for every agent.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// Whether calls need approval.
    #[serde(skip_serializing_if = "is_default")]
    pub approval: Approval,
    /// How the user answers a prompt.
    #[serde(skip_serializing_if = "is_default")]
    pub user_says: UserSays,
    /// The agent's own permission rules.
    #[serde(skip_serializing_if = "is_default")]
    pub rules: Vec<Rule>,
    /// How the agent is driven. By default over its host protocol, or headless where it has none.
    #[serde(skip_serializing_if = "is_default")]
    pub interface: Option<Interface>,
    /// The same as `interface = "headless"`.
    #[serde(skip_serializing_if = "is_default")]
    pub headless: bool,
    /// What the user has trusted, on an agent that asks for trust.
    #[serde(skip_serializing_if = "is_default")]
    pub trust: Trust,
    /// The keys of `files` that register hooks. A control runs without these files.
    #[serde(skip_serializing_if = "is_default")]
    pub hook_files: Vec<String>,
    /// Make the workspace a git repository with one commit.
    #[serde(skip_serializing_if = "is_default")]
    pub git: bool,
    /// A shell command to run in the workspace before the agent starts.
    #[serde(skip_serializing_if = "is_default")]
    pub prepare: Option<String>,
    /// A shell command to run once hooks are trusted.
    #[serde(skip_serializing_if = "is_default")]
    pub after_trust: Option<String>,
    /// The folder, relative to the workspace, in which the agent starts.
    #[serde(skip_serializing_if = "is_default")]
    pub cwd: Option<String>,
}

/// How the agent is driven.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Interface {
    /// The protocol of the agent's own front ends
    #[default]
    Host,
    /// One prompt on the command line, and nobody to ask
    Headless,
    /// What people use
    Terminal,
    /// The Agent Client Protocol, which editors use
    Acp,
}

impl Options {
    /// The folder in which the agent starts, in a workspace at `top`.
    pub fn start_in(&self, top: impl AsRef<Path>) -> PathBuf {
        top.as_ref().join(self.cwd.as_deref().unwrap_or_default())
    }

    pub fn chosen_interface(&self) -> Option<Interface> {
        self.interface.or(self.headless.then_some(Interface::Headless))
    }

    pub fn is_headless(&self) -> bool {
        self.chosen_interface() == Some(Interface::Headless)
    }
}

/// Whether calls need approval.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Approval {
    /// The agent's settings allow the calls.
    #[default]
    None,
    /// As the agent and the user's settings have it: some calls are asked about.
    Usual,
    /// The user is asked.
    Prompt,
    /// The agent's mode that skips all permission checks.
    Bypass,
    /// An automatic reviewer is asked, and allows.
    ReviewAllows,
    /// An automatic reviewer is asked, and denies.
    ReviewDenies,
}

/// How the user answers a prompt.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum UserSays {
    /// Decline.
    #[default]
    No,
    /// Accept this call.
    Yes,
    /// Accept it for the rest of the session.
    Always,
}

/// What the user has trusted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Trust {
    /// The workspace and every hook.
    #[default]
    All,
    /// Every hook, but not the workspace.
    Hooks,
    /// The workspace, but no hook.
    Folder,
    /// Nothing.
    None,
}

/// A permission rule for a shell program or an MCP tool.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    /// The words with which a command starts.
    #[serde(skip_serializing_if = "is_default")]
    pub shell: Option<String>,
    /// A tool of the scripted MCP server.
    #[serde(skip_serializing_if = "is_default")]
    pub mcp: Option<String>,
    /// What the rule decides.
    #[serde(skip_serializing_if = "is_default")]
    pub decision: Ruling,
}

/// What a rule decides.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Ruling {
    /// The call never runs.
    #[default]
    Forbid,
    /// The user is asked.
    Ask,
    /// The call needs no approval.
    Allow,
}

/// Choices in one agent's own terms.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct AgentOptions {
    /// Which model the agent is told that it has.
    #[serde(skip_serializing_if = "is_default")]
    pub profile: Profile,
    /// Settings, given on the command line so that no settings file is touched.
    #[serde(skip_serializing_if = "is_default")]
    pub settings: Map<String, Value>,
    /// JSON to merge into the user's hook file. Arrays are joined, these entries first.
    #[serde(skip_serializing_if = "is_default")]
    pub hook_file: Map<String, Value>,
    /// Further arguments.
    #[serde(skip_serializing_if = "is_default")]
    pub args: Vec<String>,
    /// Further arguments that keep calls from running, such as a mode. A control runs without them.
    #[serde(skip_serializing_if = "is_default")]
    pub restrictions: Vec<String>,
    /// Further variables.
    #[serde(skip_serializing_if = "is_default")]
    pub env: BTreeMap<String, String>,
}

/// Which model the agent is told that it has.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Profile {
    /// One that calls tools directly, the same on every release.
    #[default]
    Plain,
    /// The release's default model, with the tools that go with it.
    Default,
}
