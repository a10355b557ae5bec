//! Readies the agent settings that a mounted project brings along.

use std::collections::BTreeSet;
use std::io;
use std::path::Path;

use cap_std::fs::Dir;

use super::guard;
use super::workspace::copy_in;
use crate::agent::{Dialect, Edit};
use crate::error::{Context, Result};
use crate::place::{MAIN_CHECKOUT, WORKSPACE};
use crate::sandbox::SYSTEM_FOLDERS;
use crate::scenario::Setup;

/// Makes them readable from outside, and removes them where they are no part of the guard.
pub fn arrange(root: &Dir, dialect: &Dialect, setup: &Setup) -> Result<()> {
    let Some(workspace) = setup.imports.project_in_place() else { return Ok(()) };
    resolve_links(root, dialect, setup, &workspace.folder)
        .or_unobserved("cannot follow the links to the project's settings")?;
    for (file, text) in &setup.guard.pending {
        let path = setup.options.start_in(WORKSPACE).join(file);
        let written = root.create_dir_all(path.with_file_name("")).and_then(|()| root.write(&path, text));
        written.or_unobserved(format!("cannot write {} in the session", file.display()))?;
    }
    if !setup.guard.in_project {
        for file in [WORKSPACE, MAIN_CHECKOUT].iter().flat_map(|top| guard::project_files(root, dialect, setup, top)) {
            root.remove_file(&file).or_unobserved(format!("cannot take {} out of the session", file.display()))?;
        }
        for file in guard::skill_files(dialect, setup) {
            let without_hooks = |text: String| dialect.syntax.rewrite(&file, &text, &|_| Edit::Remove);
            let Some(text) = guard::read(root, &file).and_then(without_hooks) else { continue };
            root.write(&file, text).or_unobserved(format!("cannot take the hooks out of {}", file.display()))?;
        }
    }
    Ok(())
}

/// hookproof follows no link out of a session, yet has to read and remove the agent's settings.
/// So a linked folder becomes a folder of links, and a linked file a copy.
fn resolve_links(root: &Dir, dialect: &Dialect, setup: &Setup, outside: &Path) -> io::Result<()> {
    let target = |path: &Path| {
        let real = outside.join(path.strip_prefix(WORKSPACE).ok()?).canonicalize().ok()?;
        let is_shown = setup.imports.exposed.iter().any(|exposed| real.starts_with(exposed))
            || SYSTEM_FOLDERS.iter().any(|system| real.starts_with(system));
        (is_shown && root.metadata(path).is_err() && root.symlink_metadata(path).is_ok()).then_some(real)
    };
    let start = setup.options.start_in(WORKSPACE);
    // A folder comes before those inside it.
    let patterns = dialect.places.in_project.iter().chain(dialect.places.borrowed);
    let folders: BTreeSet<&Path> = patterns.flat_map(|file| Path::new(file).ancestors().skip(1)).collect();
    let folders = folders.iter().filter(|folder| !folder.as_os_str().is_empty());
    for folder in start.ancestors().flat_map(|above| folders.clone().map(|folder| above.join(folder))) {
        let Some(real) = target(&folder) else { continue };
        root.remove_file(&folder)?;
        root.create_dir(&folder)?;
        for entry in real.read_dir()?.flatten() {
            root.symlink_contents(entry.path(), folder.join(entry.file_name()))?;
        }
    }
    for file in guard::project_files(root, dialect, setup, WORKSPACE) {
        let Some(real) = target(&file) else { continue };
        root.remove_file(&file)?;
        copy_in(&real, root, &file)?;
    }
    Ok(())
}
