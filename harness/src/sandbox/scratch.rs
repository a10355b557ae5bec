//! Folders on the host that last as long as their owner, and are swept up if it is killed.

use std::fs::File;
use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

pub struct Scratch {
    pub path: PathBuf,
    _in_use: File,
}

impl Scratch {
    pub fn create(parent: &Path) -> io::Result<Scratch> {
        std::fs::create_dir_all(parent)?;
        // Keeps a sweep away from a folder that exists and is not yet locked.
        let creating = File::open(parent)?;
        creating.lock_shared()?;
        let private = PermissionsExt::from_mode(0o700);
        let path = tempfile::Builder::new().prefix("s").permissions(private).tempdir_in(parent.canonicalize()?)?.keep();
        let in_use = File::open(&path)?;
        in_use.lock()?;
        Ok(Scratch { path, _in_use: in_use })
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        _ = remove(&self.path);
    }
}

/// Removes the folders under `parent` that no live process owns.
pub fn sweep(parent: &Path) {
    let Ok(_no_creation) = File::open(parent).and_then(|folder| folder.lock().map(|()| folder)) else { return };
    for entry in std::fs::read_dir(parent).into_iter().flatten().flatten() {
        if File::open(entry.path()).is_ok_and(|folder| folder.try_lock().is_ok()) {
            _ = remove(&entry.path());
        }
    }
}

/// Removes a tree, unreadable folders included, and follows no symlink.
pub fn remove(path: &Path) -> io::Result<()> {
    std::fs::remove_dir_all(path).or_else(|_| {
        let mut folders = vec![path.to_owned()];
        while let Some(folder) = folders.pop() {
            if folder.symlink_metadata()?.is_dir() {
                std::fs::set_permissions(&folder, PermissionsExt::from_mode(0o700))?;
                folders.extend(std::fs::read_dir(&folder)?.flatten().map(|entry| entry.path()));
            }
        }
        std::fs::remove_dir_all(path)
    })
}
