//! The files that an agent would make anew in every fresh home, made once and kept with its release.

use std::io;
use std::path::{Path, PathBuf};

use cap_std::fs::Dir;

use super::Release;
use crate::agent::{Kept, Primer};
use crate::error::{Context, Result};
use crate::sandbox::{Isolation, Sandbox};

const COPIED: &str = "hookproof-home";
const SHARED: &str = "hookproof-shared";

impl Release {
    /// What to copy into a session's home. No session has touched it.
    pub fn primed_home(&self) -> Option<PathBuf> {
        self.primed(COPIED)
    }

    fn primed(&self, name: &str) -> Option<PathBuf> {
        Some(self.folder.join(name)).filter(|folder| self.id.local.is_none() && folder.is_dir())
    }

    /// Links the folder that sessions share into a sandbox's home, where it is read-only.
    pub fn share_primed(&self, sandbox: &Sandbox) -> Result<()> {
        let Some(primer) = self.primed(SHARED).and(self.agent().profile().distribution.primer.as_ref()) else {
            return Ok(());
        };
        let link = Path::new("home").join(primer.folder);
        let linked = sandbox.root.create_dir_all(link.parent().unwrap_or(&link));
        let linked = linked.and_then(|()| sandbox.root.symlink_contents(sandbox.paths.programs.join(SHARED), &link));
        linked.or_unobserved(format!("cannot link ~/{} into the session", primer.folder))
    }

    /// Adds the files to a release that is being installed, all or none. Without them its sessions are only slower.
    pub(super) async fn prime(&self, primer: &Primer, scratch: &Path) {
        if self.write_primed(primer, scratch).await.is_none() {
            [COPIED, SHARED].iter().for_each(|name| _ = std::fs::remove_dir_all(self.folder.join(name)));
        }
    }

    async fn write_primed(&self, primer: &Primer, scratch: &Path) -> Option<()> {
        let asked = self.inquire(&(primer.script)(), Isolation::Sandbox, scratch).await;
        let (_, sandbox) = asked.ok().filter(|(output, _)| output.code == 0)?;
        sandbox.end_processes().await.ok()?;
        let made = sandbox.root.open_dir(Path::new("home").join(primer.folder)).ok()?;
        match primer.kept {
            Kept::Copies(endings) => copy_out(&made, &self.folder.join(COPIED).join(primer.folder), Some(endings)),
            Kept::Shared => copy_out(&made, &self.folder.join(SHARED), None),
        }
        .ok()
    }
}

/// Copies the files whose names have one of these endings, or else every file and folder.
fn copy_out(from: &Dir, to: &Path, endings: Option<&[&str]>) -> io::Result<()> {
    std::fs::create_dir_all(to)?;
    let target = Dir::open_ambient_dir(to, cap_std::ambient_authority())?;
    for entry in from.entries()? {
        let (entry, name) = entry.map(|entry| (entry.file_type(), entry.file_name()))?;
        let is_wanted = endings.is_none_or(|endings| endings.iter().any(|end| name.to_string_lossy().ends_with(end)));
        match entry? {
            kind if kind.is_file() && is_wanted => _ = from.copy(&name, &target, &name)?,
            kind if kind.is_dir() && is_wanted => copy_out(&from.open_dir(&name)?, &to.join(&name), endings)?,
            _ => {}
        }
    }
    Ok(())
}
