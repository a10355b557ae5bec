//! The folder of installed releases, which many hookproof processes may share.
//!
//! `releases/AGENT/VERSION` appears and disappears only by a rename. Its users hold a shared lock
//! on `locks/AGENT-VERSION.use`, whose modification time says when it was last used.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use super::damage::{Look, MANIFEST_FILE, Manifest, sizes};
use super::{ReleaseId, eviction};
use crate::agent::Agent;
use crate::error::{Context, Error, Result, unobserved, usage};
use crate::format;
use crate::sandbox::scratch::{self, Scratch};
use crate::stored;

#[derive(Debug, Clone)]
pub struct Cache {
    pub root: PathBuf,
    /// The bytes that its releases may take.
    pub limit: u64,
}

/// What the cache holds of a release.
pub(super) enum Entry {
    Absent,
    /// With what is wrong.
    Damaged(String),
    Whole(Manifest),
}

pub struct Cached {
    pub id: ReleaseId,
    pub bytes: u64,
    pub last_used: SystemTime,
}

impl Cache {
    pub fn from_environment() -> Result<Cache> {
        let chosen = std::env::var_os("HOOKPROOF_CACHE").filter(|path| !path.is_empty()).map(PathBuf::from);
        let root = chosen.or_else(|| Some(dirs::cache_dir()?.join("hookproof")));
        let root = root.ok_or_else(|| usage!("this user has no cache folder; set HOOKPROOF_CACHE"))?;
        let root = std::path::absolute(root).or_usage("HOOKPROOF_CACHE")?;
        Ok(Cache { root, limit: eviction::limit_from_environment()? })
    }

    /// Adds the fix to an error that a full disk caused, in the system's words or in npm's.
    pub(super) fn with_advice(&self, error: Error) -> Error {
        let said = error.to_string();
        if !["ENOSPC", "EDQUOT", "No space left", "uota exceeded"].iter().any(|sign| said.contains(sign)) {
            return error;
        }
        unobserved!(
            "{said}\nThe disk that holds {} is full. Make room, as with `hookproof agents prune`, or set \
             HOOKPROOF_CACHE to a folder on another disk",
            self.root.display()
        )
    }

    pub fn scratch(&self) -> PathBuf {
        self.root.join("scratch")
    }

    /// Where `--keep` leaves sessions.
    pub fn kept(&self) -> PathBuf {
        self.root.join("kept")
    }

    pub fn folder(&self, id: &ReleaseId) -> PathBuf {
        self.root.join("releases").join(id.agent.name()).join(id.version.to_string())
    }

    fn lock_path(&self, id: &ReleaseId, purpose: &str) -> PathBuf {
        self.root.join("locks").join(format!("{}-{}.{purpose}", id.agent, id.version))
    }

    fn lock_file(&self, id: &ReleaseId, purpose: &str) -> io::Result<File> {
        fs::create_dir_all(self.root.join("locks"))?;
        let path = self.lock_path(id, purpose);
        // A warm cache still serves when it is read-only.
        File::options().create(true).append(true).open(&path).or_else(|cause| File::open(&path).map_err(|_| cause))
    }

    async fn wait_for_lock(&self, id: &ReleaseId, purpose: &str, lock: fn(&File) -> io::Result<()>) -> Result<File> {
        let doing = format!("cannot use the cache at {}", self.root.display());
        let file = self.lock_file(id, purpose).or_unobserved(&doing)?;
        let (locked, wait) = tokio::sync::oneshot::channel();
        // Not the runtime's pool, which would hold up Ctrl-C until the lock is free.
        std::thread::spawn(move || locked.send(lock(&file).map(|()| file)));
        wait.await.or_unobserved(&doing)?.or_unobserved(&doing)
    }

    /// Keeps a release from being removed.
    pub(super) async fn lock_for_use(&self, id: &ReleaseId) -> Result<File> {
        let file = self.wait_for_lock(id, "use", File::lock_shared).await?;
        _ = file.set_modified(SystemTime::now());
        Ok(file)
    }

    /// Keeps other processes from installing the same release.
    pub(super) async fn lock_for_install(&self, id: &ReleaseId) -> Result<File> {
        self.wait_for_lock(id, "install", File::lock).await
    }

    pub(super) fn entry(&self, id: &ReleaseId, look: Look) -> Result<Entry> {
        let folder = self.folder(id);
        let path = folder.join(MANIFEST_FILE);
        let Ok(text) = fs::read_to_string(&path) else { return Ok(Entry::Absent) };
        let newer = serde_json::from_str::<serde_json::Value>(&text)
            .is_ok_and(|json| json["format"].as_u64() > Some(format::CACHE.into()));
        match stored::parse_json::<Manifest>(&text, &path.display().to_string(), format::CACHE) {
            Ok(manifest) => Ok(manifest.damage(&folder, look).map_or(Entry::Whole(manifest), Entry::Damaged)),
            Err(error) if newer => Err(error),
            Err(_) => Ok(Entry::Damaged(format!("{MANIFEST_FILE} cannot be read"))),
        }
    }

    /// Moves a verified package into place, over a damaged one if need be.
    pub(super) fn admit(
        &self,
        id: &ReleaseId,
        staged: &Path,
        program: PathBuf,
        digest: Option<String>,
    ) -> Result<Manifest> {
        let manifest = Manifest::of(staged, program, digest);
        stored::write(&staged.join(MANIFEST_FILE), stored::pretty(&manifest))?;
        let folder = self.folder(id);
        let attempt = || -> io::Result<()> {
            self.discard(&folder)?;
            fs::create_dir_all(folder.parent().unwrap_or(&self.root))?;
            fs::rename(staged, &folder)
        };
        attempt().or_unobserved(format!("cannot move {id} into {}", folder.display()))?;
        Ok(manifest)
    }

    fn discard(&self, folder: &Path) -> io::Result<()> {
        if folder.symlink_metadata().is_err() {
            return Ok(());
        }
        match Scratch::create(&self.scratch()) {
            Ok(bin) => fs::rename(folder, bin.path.join("discarded")),
            // On a full disk. Without its manifest the rest counts as not installed.
            Err(_) => {
                _ = fs::remove_file(folder.join(MANIFEST_FILE));
                scratch::remove(folder)
            }
        }
    }

    /// Removes a release and says so, unless it is in use.
    pub fn remove(&self, id: &ReleaseId) -> Result<bool> {
        let failed = |cause: io::Error| -> Error { unobserved!("cannot remove {id} from the cache: {cause}") };
        let lock = self.lock_file(id, "use").map_err(failed)?;
        match lock.try_lock() {
            Ok(()) => self.discard(&self.folder(id)).map(|()| true).map_err(failed),
            Err(fs::TryLockError::WouldBlock) => Ok(false),
            Err(fs::TryLockError::Error(cause)) => Err(failed(cause)),
        }
    }

    pub fn list(&self) -> Vec<Cached> {
        let mut cached = Vec::new();
        for agent in Agent::all() {
            for entry in fs::read_dir(self.root.join("releases").join(agent.name())).into_iter().flatten().flatten() {
                let Ok(version) = entry.file_name().to_string_lossy().parse() else { continue };
                let id = ReleaseId::new(agent, version);
                let last_used = self.lock_path(&id, "use").metadata().and_then(|lock| lock.modified());
                cached.push(Cached {
                    id,
                    bytes: sizes(&entry.path()).values().sum(),
                    last_used: last_used.unwrap_or(SystemTime::UNIX_EPOCH),
                });
            }
        }
        cached.sort_by(|a, b| a.id.cmp(&b.id));
        cached
    }
}
