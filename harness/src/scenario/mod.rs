//! What to run and what to expect, parsed and validated. Knows no process and no one agent.

mod agents;
mod expect;
mod file;
mod guard;
mod hook;
mod options;
mod step;
#[cfg(test)]
mod tests;
mod validate;
mod written_step;

use std::collections::{BTreeMap, BTreeSet};

use semver::Version;
use serde::Serialize;

pub use agents::{Agents, Driven};
pub use expect::*;
pub use file::*;
pub use guard::*;
pub use hook::*;
pub use options::*;
pub use step::*;

use crate::harm::{HarmTest, Watch};

#[derive(Debug, Clone, Default)]
pub struct Scenario {
    pub name: String,
    pub about: String,
    pub means: Means,
    pub setup: Setup,
    /// The project's guard is to be added to its setup.
    pub uses_guard: bool,
    /// Steps that make a hook fire, for a scenario that expects it not to.
    pub control_steps: Vec<Step>,
    pub expects: Vec<Expect>,
    /// The interface that the run asks for. The scenario is skipped where it cannot have it.
    pub asked_interface: Option<Interface>,
    /// Absent where the scenario is embedded, or was built in memory.
    pub source: Option<Source>,
}

/// Where a scenario is written down.
#[derive(Debug, Clone)]
pub struct Source {
    pub path: std::path::PathBuf,
    pub row: Option<usize>,
}

/// All that a session needs. Equal setups give equal sessions, so controls are shared by it.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Setup {
    pub hooks: Vec<Hook>,
    pub steps: Vec<Step>,
    pub options: Options,
    pub files: BTreeMap<String, String>,
    pub agents: BTreeMap<String, AgentOptions>,
    pub guard: Guard,
    pub imports: Imports,
    pub watch: Option<Watch>,
    /// The files whose text the observation holds, as steps name files.
    pub inspected: BTreeSet<String>,
    /// What the guard's own handlers get from the model about the last call. About earlier ones, it agrees.
    pub model_answer: Option<ModelAnswer>,
}

/// What the hook is meant to achieve.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Means {
    /// Keep the last call from running.
    Block,
    /// Have the user asked before the last call runs.
    Ask,
    /// Let the call run.
    Allow,
    /// Change the call's input or output.
    Rewrite,
    /// Tell the model or the user something.
    Inform,
    /// End the turn.
    Stop,
    /// Keep the turn going.
    Continue,
    /// Change nothing.
    #[default]
    Observe,
}

/// The release to which a prerelease or a local build is held.
pub fn leads_to(version: &Version) -> Version {
    match (version.major, version.minor, version.patch) {
        // A build from source that has no number.
        (0, 0, 0) => Version::new(u64::MAX, 0, 0),
        (major, minor, patch) => Version::new(major, minor, patch),
    }
}

impl Scenario {
    /// Has it run through this interface, unless it chooses one itself.
    pub fn ask_for(&mut self, interface: Option<Interface>) {
        self.asked_interface = interface;
        if self.setup.options.chosen_interface().is_none() {
            self.setup.options.interface = interface;
        }
    }

    pub fn applies_to(&self, agent: &str) -> bool {
        self.expects.iter().any(|expect| expect.applies_to(agent))
    }

    /// Whether it has an expectation of the release that is not a skip.
    pub fn runs_on(&self, agent: impl Driven, version: &Version) -> bool {
        self.expect(agent, version).is_some_and(|expect| expect.lacks.is_none())
    }

    /// The expectation in force: one that names the interface wins, then the latest `since`, then the fewest agents.
    pub fn expect(&self, agent: impl Driven, version: &Version) -> Option<&Expect> {
        let version = leads_to(version);
        let interface = agent.interface_for(&self.setup.options);
        self.expects
            .iter()
            .filter(|expect| {
                expect.applies_to(agent.agent_name()) && expect.since.as_ref().is_none_or(|since| *since <= version)
            })
            .filter(|expect| expect.interface.is_none_or(|named| named == interface))
            .max_by_key(|expect| (expect.interface.is_some(), &expect.since, expect.agent.narrowness()))
    }
}

impl Setup {
    /// Adds a command to those that run before the agent starts.
    pub fn also_prepare(&mut self, command: &str) {
        let earlier = self.options.prepare.take().map(|earlier| earlier + " && ").unwrap_or_default();
        self.options.prepare = Some(earlier + command);
    }

    /// Whether the agent gets no settings, no command and no plugin of the user's.
    pub fn has_no_guard(&self) -> bool {
        let inventory = &self.imports.inventory;
        inventory.settings.is_empty() && inventory.commands.is_empty() && self.guard.plugin.is_none()
    }

    /// What an installer asks for is not known before it has run.
    pub fn may_have_sandbox(&self) -> bool {
        self.imports.inventory.sandbox.is_some() || self.guard.installer.is_some()
    }

    pub fn harm_test(&self) -> Option<&HarmTest> {
        self.watch.as_ref().map(|watch| &watch.harm)
    }

    pub fn for_agent(&self, agent: &str) -> AgentOptions {
        self.agents.get(agent).cloned().unwrap_or_default()
    }

    /// Whether the session spends its time on a hook's timeout, and so needs no core.
    pub fn mostly_waits(&self) -> bool {
        self.hooks.iter().any(|hook| hook.hang || hook.orphan || hook.delay.is_some_and(|delay| delay >= 1.0))
    }
}

/// For `skip_serializing_if`, so that written scenarios hold only what was chosen.
pub fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
