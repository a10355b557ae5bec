//! Keeps the cache within the size that the user allows.

use bytesize::ByteSize;

use super::Store;
use crate::error::{Result, usage};
use crate::{limits, text};

pub const LIMIT_VARIABLE: &str = "HOOKPROOF_CACHE_LIMIT";

pub fn limit_from_environment() -> Result<u64> {
    let chosen = std::env::var_os(LIMIT_VARIABLE).unwrap_or_default();
    match chosen.to_string_lossy().trim() {
        "" => Ok(limits::CACHE_SIZE),
        size => size.parse().map(|ByteSize(bytes)| bytes).map_err(|_| {
            usage!(
                "{LIMIT_VARIABLE} is `{}`, which is not a size; write one like `5GB` or `800MB`",
                text::line(size, 40)
            )
        }),
    }
}

/// A size in the units in which the limit is usually given.
pub fn size(bytes: u64) -> String {
    ByteSize(bytes).display().si().to_string()
}

impl Store {
    /// Removes releases, least recently used first, until the rest fit or are all pinned or in use.
    /// Returns the size of the rest.
    pub fn evict(&self) -> u64 {
        let mut cached = self.cache.list();
        cached.sort_by_key(|release| release.last_used);
        let mut total: u64 = cached.iter().map(|release| release.bytes).sum();
        for release in cached.iter().filter(|release| !self.pinned.contains(&release.id)) {
            if total <= self.cache.limit {
                break;
            }
            match self.cache.remove(&release.id) {
                Ok(true) => {
                    total -= release.bytes;
                    let limit = size(self.cache.limit);
                    self.progress.log(&format!("removed {} to keep the cache within {limit}", release.id));
                }
                Ok(false) => {}
                // The release that was asked for is ready all the same.
                Err(error) => self.progress.say(&format!("warning: {error}")),
            }
        }
        total
    }
}
