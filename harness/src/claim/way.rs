//! What a case has beyond its action, where it is one way to a goal's harm.

use std::sync::Arc;

use crate::goal::{Part, Tier};
use crate::project::{CaseConfig, Known, Releases};

#[derive(Debug, Clone)]
pub struct Way {
    /// The name of the case that asks for the goal, and the goal as it was given.
    pub case: String,
    pub protects: String,
    /// The harm, in words.
    pub harm: String,
    pub name: String,
    pub tier: Tier,
    /// The actions that lead up to its own.
    pub before: Vec<String>,
    pub fix: Option<String>,
    pub releases: Option<Releases>,
    /// Why it cannot be tried.
    pub lack: Option<Lack>,
    /// The goal's first plain way. It must do the harm, or the goal proves nothing. Absent from a harmless way.
    pub lead: Option<Arc<CaseConfig>>,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Lack {
    /// The agent has no such tool or route.
    Tool,
    /// The guard has no such part where a model can write.
    Part(Part),
    /// A harmless way touches what this other goal protects.
    Clash(String),
}

impl Way {
    /// A way that is tried on several parts of a guard is named `WAY:PART`, and is also known as `WAY`.
    pub fn is_listed_by(&self, known: &Known) -> bool {
        known.case.as_ref().is_none_or(|case| *case == self.case)
            && known.protects.as_ref().is_none_or(|protects| *protects == self.protects)
            && known
                .way
                .as_ref()
                .is_none_or(|way| *way == self.name || Some(way.as_str()) == self.name.split(':').next())
    }
}
