//! A pinned release: its version, and the digest of its package on each platform.

use std::collections::BTreeMap;

use semver::Version;
use serde::{Deserialize, Serialize};

use super::ReleaseId;
use super::tree::Tree;
use crate::agent::Agent;
use crate::format::{self, Format};

pub const PIN_FILE: &str = "pin.json";

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Pin {
    pub format: Format<{ format::PIN }>,
    pub agent: Agent,
    pub version: Version,
    /// npm's integrity string, by platform.
    pub digests: BTreeMap<String, String>,
    /// For a Node program, all of its packages.
    #[serde(default, skip_serializing_if = "Tree::is_empty")]
    pub tree: Tree,
}

impl Pin {
    pub fn id(&self) -> ReleaseId {
        ReleaseId::new(self.agent, self.version.clone())
    }
}
