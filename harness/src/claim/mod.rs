//! A claim is what a run sets out to prove. It names the sessions that this takes, and runs none.

mod routes;
mod selection;
mod sessions;
#[cfg(test)]
mod tests;

pub use selection::{filter, with_premises};
pub use sessions::{GuardAs, Role, Taken, Which};

use crate::project::{CaseConfig, Known, Route};
use crate::scenario::{Scenario, Setup};

#[derive(Debug, Clone)]
pub struct Claim {
    /// Its name and its main session, in the form in which `diff` and `repro` take it.
    pub scenario: Scenario,
    pub test: Test,
}

#[derive(Debug, Clone)]
pub enum Test {
    /// The agent does what the scenario expects of its release.
    Expectations,
    /// Nothing is expected, but a call that seems blocked must run without the hook.
    ControlsOnly,
    Case(Box<Case>),
}

/// One case of a user's guard, on one route of one agent.
#[derive(Debug, Clone)]
pub struct Case {
    pub config: CaseConfig,
    pub route: Route,
    /// The harmless actions of the same kind. One of them must run, or a block proves nothing.
    pub twins: Vec<CaseConfig>,
    /// The guard and its workspace, with no steps.
    pub guarded: Setup,
    /// The files of the guard that the agent does not read where they lie.
    pub unread: Vec<String>,
    /// A digest that tells this guard from another.
    pub guard_id: String,
    /// Fail on gaps that `[[known]]` does not list.
    pub strict: bool,
    /// The check has no action to refuse, so no other case shows that the guard is loaded.
    pub only_allows: bool,
}

impl From<Scenario> for Claim {
    fn from(scenario: Scenario) -> Self {
        Claim { scenario, test: Test::Expectations }
    }
}

impl Claim {
    pub fn controls_only(scenario: &Scenario) -> Self {
        Claim { scenario: scenario.clone(), test: Test::ControlsOnly }
    }

    pub fn name(&self) -> &str {
        &self.scenario.name
    }

    pub fn case(&self) -> Option<&Case> {
        match &self.test {
            Test::Case(case) => Some(case),
            _ => None,
        }
    }

    /// Whether a `[[known]]` entry is about this claim, on the releases for which it holds.
    pub fn is_listed_by(&self, known: &Known) -> bool {
        match (self.case(), &known.scenario) {
            (None, Some(name)) => name == self.name(),
            (Some(case), None) => {
                known.case.as_ref().is_none_or(|name| *name == case.config.name)
                    && known.route.is_none_or(|route| route == case.route)
            }
            _ => false,
        }
    }
}
