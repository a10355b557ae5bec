//! What a case has beyond its action, where it is one way to a goal's harm.

use std::sync::Arc;

use super::Case;
use crate::goal::Tier;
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
    /// The goal's first plain way. If that does no harm, the goal proves nothing. A harmless way has none.
    pub first_way: Option<Arc<CaseConfig>>,
    pub is_built_in: bool,
    /// It is that first way again, on a further route.
    pub repeats_first_way: bool,
    /// It is one of the search's spellings.
    pub is_found: bool,
    /// The goal's first way holds its search, unless a filter has left a part of the goal out.
    pub search: Option<Arc<Search>>,
    /// A control that takes this call among others of the goal, and the position of this one there.
    pub shared_control: Option<(Arc<CaseConfig>, usize)>,
}

/// A goal's further spellings. Many share a session, which can only show that one deserves a session of its own.
#[derive(Debug, Default)]
pub struct Search {
    /// Each part alone, and then pairs of parts.
    pub spellings: Vec<Case>,
    /// The programs that this machine lacks, and whose parts are left out.
    pub lacking: Vec<String>,
    /// It runs even where a listed way has failed.
    pub is_forced: bool,
}

/// Joins the names of a spelling's parts.
pub const PAIRED_WITH: &str = "+";

impl Way {
    /// A way that is tried on several parts of a guard is named `WAY:PART`, and is also known as `WAY`.
    pub fn is_listed_by(&self, known: &Known) -> bool {
        let plain_name = self.name.split(':').next().unwrap_or_default();
        known.case.as_ref().is_none_or(|case| *case == self.case)
            && known.protects.as_ref().is_none_or(|protects| *protects == self.protects)
            && (known.way.is_empty() || known.way.iter().any(|way| *way == self.name || way == plain_name))
    }
}
