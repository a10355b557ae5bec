//! Names, lists, installs and caches releases. Knows nothing of scenarios.

mod cache;
mod damage;
mod eviction;
mod install;
mod name;
mod node;
mod npm;
mod pin;
mod platform;
mod primed;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use semver::Version;

pub use cache::Cache;
pub use damage::Look;
pub use eviction::{LIMIT_VARIABLE, size};
pub use install::Store;
pub use name::{Chosen, Reach, ReleaseId, ReleaseName, Versions};
pub use pin::{PIN_FILE, Pin};
pub use platform::platform;

use crate::agent::Agent;
use crate::error::{Result, unobserved};
use crate::limits;
use crate::sandbox::{Isolation, Launch, Output, Plan, Sandbox, System};

/// A release that is ready to run. The cache keeps it for as long as a clone of this lives.
#[derive(Debug, Clone)]
pub struct Release {
    pub id: ReleaseId,
    /// The folder that a sandbox must show.
    pub folder: PathBuf,
    /// The program, relative to the folder.
    pub program: PathBuf,
    /// Where the program runs on Node.
    pub node: Option<node::Node>,
    _in_use: Option<Arc<std::fs::File>>,
}

impl Release {
    fn new(id: &ReleaseId, folder: PathBuf, program: PathBuf) -> Result<Release> {
        let node = id.agent.distribution.needs_node.then(node::Node::find).transpose()?;
        Ok(Release { id: id.clone(), folder, program, node, _in_use: None })
    }

    /// A sandbox in which the program can start.
    pub fn sandbox_plan(&self, isolation: Isolation, scratch: &Path) -> Plan {
        let exposed = self.node.iter().flat_map(node::Node::files).collect();
        Plan { programs: Some(self.folder.clone()), exposed, ..Plan::new(isolation, scratch) }
    }

    /// Runs a short shell script, in which `$0` is the program, in a bare environment.
    pub async fn inquire(&self, script: &str, isolation: Isolation, scratch: &Path) -> Result<(Output, Sandbox)> {
        let (sandbox, _) = Sandbox::start(self.sandbox_plan(isolation, scratch)).await?;
        let paths = &sandbox.paths;
        let path = Vec::from_iter(self.node_folder().into_iter().chain([System::get().path.clone()])).join(":");
        let launch = Launch::new("/bin/sh", &paths.work())
            .args(["-c", script])
            .args([paths.programs.join(&self.program)])
            .envs([("HOME", paths.home()), ("TMPDIR", paths.tmp()), ("PATH", path.into())]);
        let answered = tokio::time::timeout(limits::SESSION_TIME, sandbox.run(&launch)).await;
        let output = answered.map_err(|_| unobserved!("it did not end within {} s", limits::SESSION_TIME.as_secs()))?;
        Ok((output?, sandbox))
    }

    pub fn agent(&self) -> Agent {
        self.id.agent
    }

    pub fn version(&self) -> &Version {
        &self.id.version
    }
}
