//! `hookproof.toml`

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::error::{Error, Result, usage};
use crate::release::{ReleaseId, ReleaseName, Which};
use crate::stored;
use crate::toml_file::TomlFile;

pub const CONFIG_FILE: &str = "hookproof.toml";

/// Paths are relative to the file's folder.
#[derive(Debug, Clone, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    format: stored::Format,
    /// The project's own scenario files and folders.
    pub scenarios: Vec<PathBuf>,
    /// Whether the built-in scenarios run beside them.
    pub builtin: bool,
    /// The folder of pins and vendored schemas.
    pub vendor: Option<PathBuf>,
    /// Pinned releases, besides those in that folder.
    pub pins: Vec<Pinned>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Pinned(pub ReleaseId);

impl Default for Config {
    fn default() -> Self {
        Config { format: Default::default(), scenarios: Vec::new(), builtin: true, vendor: None, pins: Vec::new() }
    }
}

impl Config {
    pub fn read(path: &Path) -> Result<Config> {
        let file = TomlFile { origin: &path.display().to_string(), text: &stored::read_text(path)? };
        file.check_format()?;
        file.parse()
    }
}

impl TryFrom<String> for Pinned {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        match text.trim().parse()? {
            ReleaseName { agent, which: Which::Exact(version) } => Ok(Pinned(ReleaseId::new(agent, version))),
            ReleaseName { agent, .. } => {
                Err(usage!("a pin names one exact release, as in `{agent}@{}`", agent.oldest().0))
            }
        }
    }
}
