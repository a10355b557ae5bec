//! The files that an agent would make anew in every fresh home, made once and kept with its release.

use std::path::{Path, PathBuf};

use super::Release;
use crate::agent::Primer;
use crate::sandbox::{Isolation, Plan, Sandbox};

const FOLDER: &str = "hookproof-home";

impl Release {
    /// What to copy into a session's home. No session has touched it.
    pub fn primed_home(&self) -> Option<PathBuf> {
        Some(self.folder.join(FOLDER)).filter(|folder| self.id.local.is_none() && folder.is_dir())
    }
}

/// Adds the files to an unpacked package, all or none. Without them its sessions are only slower.
pub async fn prime(primer: &Primer, package: &Path, program: &Path, scratch: &Path) {
    if write(primer, package, program, scratch).await.is_none() {
        _ = std::fs::remove_dir_all(package.join(FOLDER));
    }
}

async fn write(primer: &Primer, package: &Path, program: &Path, scratch: &Path) -> Option<()> {
    let plan = Plan { programs: Some(package.to_owned()), ..Plan::new(Isolation::Sandbox, scratch) };
    let (sandbox, _) = Sandbox::start(plan).await.ok()?;
    sandbox.inquire(primer.script, program).await.ok().filter(|output| output.code == 0)?;
    sandbox.end_processes().await.ok()?;
    let (made, kept) = (Path::new("home").join(primer.folder), package.join(FOLDER).join(primer.folder));
    std::fs::create_dir_all(&kept).ok()?;
    for entry in sandbox.root.read_dir(&made).ok()? {
        let entry = entry.ok()?;
        let name = entry.file_name();
        if entry.file_type().ok()?.is_file() && primer.endings.iter().any(|end| name.to_string_lossy().ends_with(end)) {
            std::fs::write(kept.join(&name), sandbox.root.read(made.join(&name)).ok()?).ok()?;
        }
    }
    Some(())
}
