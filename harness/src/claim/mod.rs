//! A claim is what a run sets out to prove. It names the sessions that this takes, and runs none.

mod as_scenario;
mod routes;
mod selection;
mod sessions;
#[cfg(test)]
mod tests;
mod way;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use selection::{filter, with_premises};
pub use sessions::{GuardAs, Role, Taken, Which};
pub use way::{Lack, Way};

use crate::agent::Agent;
use crate::project::{CaseConfig, Known, Route};
use crate::release::ReleaseId;
use crate::scenario::{Scenario, Setup};

#[derive(Debug, Clone)]
pub enum Claim {
    /// The agent does what the scenario expects of its release.
    Expectations(Box<Scenario>),
    /// Nothing is expected, but a call that seems blocked must run without the hook.
    ControlsOnly(Box<Scenario>),
    Case(Case),
}

/// One case of a user's guard, on one route of one agent. A check has many, so what they have in common is shared.
#[derive(Debug, Clone)]
pub struct Case {
    /// The name of its result.
    pub name: Arc<str>,
    pub config: Arc<CaseConfig>,
    pub agent: Agent,
    pub route: Route,
    pub way: Option<Box<Way>>,
    /// The harmless actions of the same kind or goal. One of them must run, or a block proves nothing.
    pub twins: Arc<[CaseConfig]>,
    /// The guard and its workspace, with no steps.
    pub guarded: Arc<Setup>,
    /// The files of the guard that the agent does not read where they lie.
    pub unread: Arc<[String]>,
    pub guard: Arc<GuardIdentity>,
    /// Fail on gaps that `[[known]]` does not list.
    pub strict: bool,
    /// The check has no action to refuse, so no other case shows that the guard is loaded.
    pub only_allows: bool,
    /// The agent has a way to take its steps.
    pub is_playable: bool,
}

/// Which guard a check proved on an agent.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct GuardIdentity {
    /// The digest that its results have as `guard`.
    pub id: String,
    pub agent: String,
    /// Its hook command and its installer, where it was given as such.
    pub commands: Vec<String>,
    /// The SHA-256 of each settings file, and of each script that a hook names.
    pub files: BTreeMap<String, String>,
}

impl Case {
    /// Another case of the same guard.
    pub fn with_config(&self, config: CaseConfig) -> Case {
        Case { name: config.name.as_str().into(), config: config.into(), ..self.clone() }
    }

    /// Whether neither the case nor its way names other releases of this agent.
    pub fn is_for(&self, id: &ReleaseId) -> bool {
        let named = self.config.agent.iter().chain(self.way.iter().flat_map(|way| &way.releases));
        named.filter(|releases| releases.0.agent == id.agent).all(|releases| releases.contains(id))
    }
}

impl From<Scenario> for Claim {
    fn from(scenario: Scenario) -> Self {
        Claim::Expectations(scenario.into())
    }
}

impl Claim {
    pub fn controls_only(scenario: &Scenario) -> Self {
        Claim::ControlsOnly(scenario.clone().into())
    }

    /// Its name and its main session, in the form in which `diff` and `repro` take it.
    pub fn scenario(&self) -> Cow<'_, Scenario> {
        match self {
            Claim::Expectations(scenario) | Claim::ControlsOnly(scenario) => Cow::Borrowed(scenario),
            Claim::Case(case) => Cow::Owned(as_scenario::of(case)),
        }
    }

    /// Its scenario, unless it is a case.
    pub fn written(&self) -> Option<&Scenario> {
        match self {
            Claim::Expectations(scenario) | Claim::ControlsOnly(scenario) => Some(scenario),
            Claim::Case(_) => None,
        }
    }

    pub fn written_mut(&mut self) -> Option<&mut Scenario> {
        match self {
            Claim::Expectations(scenario) | Claim::ControlsOnly(scenario) => Some(scenario),
            Claim::Case(_) => None,
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Claim::Expectations(scenario) | Claim::ControlsOnly(scenario) => &scenario.name,
            Claim::Case(case) => &case.name,
        }
    }

    pub fn applies_to(&self, agent: Agent) -> bool {
        match self {
            Claim::Expectations(scenario) | Claim::ControlsOnly(scenario) => scenario.applies_to(agent.name()),
            Claim::Case(case) => case.agent == agent,
        }
    }

    /// A setup that has the hooks and the imports of its main session, and perhaps no steps.
    pub fn base(&self) -> &Setup {
        match self {
            Claim::Expectations(scenario) | Claim::ControlsOnly(scenario) => &scenario.setup,
            Claim::Case(case) => &case.guarded,
        }
    }

    pub fn case(&self) -> Option<&Case> {
        match self {
            Claim::Case(case) => Some(case),
            _ => None,
        }
    }

    pub fn way(&self) -> Option<&Way> {
        self.case()?.way.as_deref()
    }

    /// Whether a `[[known]]` entry is about this claim, on the releases for which it holds.
    pub fn is_listed_by(&self, known: &Known) -> bool {
        match (self.case(), &known.scenario) {
            (None, Some(name)) => name == self.name(),
            (Some(case), None) => {
                let is_its_case =
                    || known.case.as_ref().is_none_or(|name| *name == case.config.name) && !known.is_about_a_goal();
                case.way.as_ref().map_or_else(is_its_case, |way| way.is_listed_by(known))
                    && known.route.is_none_or(|route| route == case.route)
            }
            _ => false,
        }
    }
}
