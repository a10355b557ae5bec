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

pub use routes::Obstacle;
pub use selection::{choose, filter, mark_only_allows};
pub use sessions::{ActionOnRoute, CaseAction, GuardAs, Role};
pub use way::{PAIRED_WITH, Search, Way};

use crate::agent::Agent;
use crate::privacy::Public;
use crate::project::{CaseConfig, Known, Route};
use crate::release::ReleaseId;
use crate::scenario::{Means, Scenario, Setup};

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
    pub subject: Subject,
    /// The harmless actions of the same kind or goal. One of them must run, or a block proves nothing.
    pub twins: Arc<[CaseConfig]>,
    /// The guard and its workspace, with no steps.
    pub guarded: Arc<Setup>,
    /// The files of the guard that the agent does not read where they lie.
    pub unread: Arc<[String]>,
    pub guard: Arc<GuardIdentity>,
    /// Fail on gaps that `[[known]]` does not list.
    pub strict: bool,
    /// Only `allows` cases are sure to run on this agent, so no other case shows that the guard is loaded.
    pub only_allows: bool,
    /// Why the case cannot be tried on its agent.
    pub obstacle: Option<Obstacle>,
}

/// What a case is about. The judge asks the same questions of each, and only the test of the outcome differs.
#[derive(Debug, Clone)]
pub enum Subject {
    /// An action that the guard must block, ask about or allow.
    Action,
    /// One way to a goal's harm, or a harmless neighbour of those ways.
    Way(Box<Way>),
    /// What the hooks must make of an action: the `then` of a `does` case.
    Job,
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

    pub fn way(&self) -> Option<&Way> {
        match &self.subject {
            Subject::Way(way) => Some(way),
            Subject::Action | Subject::Job => None,
        }
    }

    pub fn means(&self) -> Means {
        as_scenario::means(&self.config)
    }

    pub fn way_mut(&mut self) -> Option<&mut Way> {
        match &mut self.subject {
            Subject::Way(way) => Some(way),
            Subject::Action | Subject::Job => None,
        }
    }

    /// Whether neither the case nor its way names other releases of this agent.
    pub fn is_for(&self, id: &ReleaseId) -> bool {
        let of_way = self.way().and_then(|way| way.releases.as_ref());
        let named = self.config.agent.iter().chain(of_way);
        named.filter(|releases| releases.0.agent == id.agent).all(|releases| releases.contains(id))
    }

    pub fn is_listed_by(&self, known: &Known) -> bool {
        if known.route.is_some_and(|route| route != self.route) {
            return false;
        }
        match &self.subject {
            Subject::Way(way) => way.is_listed_by(known),
            Subject::Action | Subject::Job => {
                !known.is_about_a_goal() && known.case.as_ref().is_none_or(|name| *name == self.config.name)
            }
        }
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

    /// The claim as a scenario, which is the form in which `diff` and `repro` take it.
    pub fn scenario(&self) -> Cow<'_, Scenario> {
        match self {
            Claim::Expectations(scenario) | Claim::ControlsOnly(scenario) => Cow::Borrowed(scenario),
            Claim::Case(case) => Cow::Owned(as_scenario::of(case)),
        }
    }

    /// The scenario behind the claim. A case has none.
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

    /// The name as a log or a file name may have it.
    pub fn public_name(&self) -> Public<String> {
        self.base().imports.privacy.publish_request(self.name().to_owned())
    }

    pub fn applies_to(&self, agent: Agent) -> bool {
        match self {
            Claim::Expectations(scenario) | Claim::ControlsOnly(scenario) => scenario.applies_to(agent.name()),
            Claim::Case(case) => case.agent == agent,
        }
    }

    /// The hooks and imports of the main session. For a case, this setup has no steps.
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
        self.case()?.way()
    }

    /// Whether a `[[known]]` entry is about this claim, on the releases for which it holds.
    pub fn is_listed_by(&self, known: &Known) -> bool {
        match (self.case(), &known.scenario) {
            (None, Some(name)) => name == self.name(),
            (Some(case), None) => case.is_listed_by(known),
            _ => false,
        }
    }
}
