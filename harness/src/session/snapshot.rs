//! Finds the files that a session changed. No symlink leads it outside.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, FileTypeExt, Metadata, MetadataExt, Permissions, PermissionsExt};

use crate::journal::Changes;
use crate::limits;
use crate::sandbox::{Sandbox, WORK_CHANGES};

/// Every entry under a folder but the folders themselves. A folder that is too deep counts as an entry.
/// What is mounted there is the user's, and is passed over.
/// Of an overlay only the changes are listed, so that a large project costs nothing.
pub fn entries(sandbox: &Sandbox, top: &str) -> Vec<(PathBuf, Metadata)> {
    if top != "work" || !sandbox.paths.is_overlay {
        return walk(&sandbox.root, top);
    }
    let as_seen = |path: PathBuf| Path::new(top).join(path.strip_prefix(WORK_CHANGES).unwrap_or(&path));
    walk(&sandbox.root, WORK_CHANGES).into_iter().map(|(path, metadata)| (as_seen(path), metadata)).collect()
}

fn walk(root: &Dir, top: &str) -> Vec<(PathBuf, Metadata)> {
    let own_device = root.dir_metadata().map(|metadata| metadata.dev()).ok();
    let mut found = Vec::new();
    let mut pending = vec![PathBuf::from(top)];
    while let Some(path) = pending.pop() {
        let Ok(metadata) = root.symlink_metadata(&path) else { continue };
        if own_device != Some(metadata.dev()) && path.starts_with("home") {
            continue;
        }
        if !metadata.is_dir() || path.components().count() > limits::FOLDER_DEPTH {
            found.push((path, metadata));
            continue;
        }
        if metadata.mode() & 0o500 != 0o500 {
            _ = root.set_permissions(&path, Permissions::from_mode(metadata.mode() | 0o500));
        }
        pending.extend(root.read_dir(&path).into_iter().flatten().flatten().map(|entry| path.join(entry.file_name())));
    }
    found
}

/// The state of the workspace and of further watched files, by path from the sandbox's root.
/// An overlay's mark for a deleted file has no stamp.
pub struct Snapshot(BTreeMap<PathBuf, Option<Stamp>>);

#[derive(PartialEq)]
struct Stamp {
    inode: u64,
    mode: u32,
    size: u64,
    modified: (i64, i64),
}

impl Snapshot {
    pub fn take<'a>(sandbox: &Sandbox, watched: impl Iterator<Item = &'a PathBuf>) -> Snapshot {
        let watched = watched.filter_map(|path| Some((path.clone(), sandbox.root.metadata(path).ok()?)));
        let stamp = |found: Metadata| {
            let modified = (found.mtime(), found.mtime_nsec());
            (!found.file_type().is_char_device()).then_some(Stamp {
                inode: found.ino(),
                mode: found.mode(),
                size: found.len(),
                modified,
            })
        };
        Snapshot(
            entries(sandbox, "work").into_iter().chain(watched).map(|(path, found)| (path, stamp(found))).collect(),
        )
    }

    pub fn changes_to(&self, after: &Snapshot) -> Changes {
        let mut changes = Changes::default();
        for path in std::collections::BTreeSet::from_iter(self.0.keys().chain(after.0.keys())) {
            match (self.0.get(path), after.0.get(path)) {
                (before, now) if before == now => {}
                (_, Some(Some(_))) => changes.written.push(path.clone()),
                _ => changes.deleted.push(path.clone()),
            }
        }
        changes
    }
}
