//! Names, lists, installs and caches releases. Knows nothing of scenarios.

mod cache;
mod eviction;
mod install;
mod name;
mod npm;
mod pin;
mod primed;

use std::path::PathBuf;
use std::sync::Arc;

use semver::Version;

pub use cache::Cache;
pub use eviction::{LIMIT_VARIABLE, size};
pub use install::Store;
pub use name::{Reach, ReleaseId, ReleaseName, Which};
pub use pin::{PIN_FILE, Pin};

use crate::agent::Agent;

/// A release that is ready to run. The cache keeps it for as long as a clone of this lives.
#[derive(Debug, Clone)]
pub struct Release {
    pub id: ReleaseId,
    /// The folder that a sandbox must show.
    pub folder: PathBuf,
    /// The program, relative to the folder.
    pub program: PathBuf,
    _in_use: Option<Arc<std::fs::File>>,
}

impl Release {
    pub fn agent(&self) -> Agent {
        self.id.agent
    }

    pub fn version(&self) -> &Version {
        &self.id.version
    }
}

/// This machine, as npm's platform packages name it.
pub fn platform() -> String {
    let system = match std::env::consts::OS {
        "macos" => "darwin",
        other => other,
    };
    let processor = match std::env::consts::ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => other,
    };
    format!("{system}-{processor}")
}
