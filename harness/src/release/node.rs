//! The user's own Node, on which some agents run.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use semver::{Version, VersionReq};

use super::Release;
use crate::error::{Context, Error, Result, unobserved};
use crate::json::Lenient;

#[derive(Debug, Clone)]
pub struct Node {
    /// The real program, and not a version manager's shim.
    pub program: PathBuf,
    version: Version,
}

impl Node {
    pub fn find() -> Result<Node> {
        static FOUND: OnceLock<Result<Node>> = OnceLock::new();
        FOUND.get_or_init(Self::ask).clone()
    }

    fn ask() -> Result<Node> {
        let doing = "this agent runs on Node, and `node` does not start; install Node.js";
        let mut node = std::process::Command::new("node");
        let output =
            node.args(["-p", "process.versions.node + ' ' + process.execPath"]).output().or_unobserved(doing)?;
        let printed = String::from_utf8_lossy(&output.stdout);
        let (version, program) = printed.trim_end().split_once(' ').ok_or(output.status).or_unobserved(doing)?;
        Ok(Node { program: program.into(), version: version.parse().or_unobserved(doing)? })
    }

    /// What a sandbox must show: the program, and the libraries beside it where it is linked with any.
    pub fn files(&self) -> Vec<PathBuf> {
        let libraries = self.program.ancestors().nth(2).map(|prefix| prefix.join("lib"));
        let holds_any = |folder: &PathBuf| {
            let mut entries = folder.read_dir().into_iter().flatten().flatten();
            entries.any(|entry| entry.file_name().to_string_lossy().contains(".so"))
        };
        [self.program.clone()].into_iter().chain(libraries.filter(holds_any)).collect()
    }
}

impl Release {
    /// The folder to add to `PATH`, so that the program starts by its `#!` line.
    pub fn node_folder(&self) -> Option<String> {
        Some(self.node.as_ref()?.program.parent()?.display().to_string())
    }

    /// Adds to a failure to start that the release asks for another Node, if it does.
    pub fn with_node_advice(&self, error: Error) -> Error {
        match self.node.as_ref().zip(wanted_node(&self.folder.join(&self.program))) {
            Some((node, wanted)) if VersionReq::parse(&wanted).is_ok_and(|range| !range.matches(&node.version)) => {
                unobserved!("{} needs Node {wanted}, and `node` is {}; {error}", self.id, node.version)
            }
            _ => error,
        }
    }
}

/// The range that the program's package states.
fn wanted_node(program: &Path) -> Option<String> {
    let manifest =
        program.canonicalize().ok()?.ancestors().find_map(|above| std::fs::read(above.join("package.json")).ok())?;
    Some(serde_json::from_slice::<serde_json::Value>(&manifest).ok()?["engines"]["node"].text().to_owned())
}
