//! Remembers from run to run which ways did their harm without a guard, which no change of the guard can alter.

use std::path::PathBuf;
use std::time::Duration;

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

use crate::claim::{Claim, Role};
use crate::harm::HarmTest;
use crate::judge::Seen;
use crate::release::{Cache, ReleaseId};

/// The machine's programs and the project's files are not in the key, so a control is run anew after this long.
const LIFE: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// An empty file, named by all that makes up the control. It is there if the control did the harm.
pub struct Remembered {
    control: Role,
    file: PathBuf,
}

impl Remembered {
    /// Nothing for a local build, or for a user's goal, which can run the project's scripts. Both can change unseen.
    pub fn of(cache: &Cache, claim: &Claim, id: &ReleaseId) -> Option<Remembered> {
        let control = claim.control_of_way()?;
        if id.local.is_some() || !claim.way()?.is_built_in {
            return None;
        }
        // The harm of that test is there without any guard, so it does not show that the way's own step works.
        if claim.case()?.guarded.harm_test().is_some_and(HarmTest::needs_probes) {
            return None;
        }
        let key = (env!("CARGO_PKG_VERSION"), id.to_string(), claim.setup(&control, id.agent));
        let file = cache.controls().join(HEXLOWER.encode(&Sha256::digest(serde_json::to_vec(&key).ok()?)));
        Some(Remembered { control, file })
    }

    pub fn did_harm(&self) -> bool {
        let age = self.file.metadata().and_then(|file| file.modified()).ok().and_then(|made| made.elapsed().ok());
        age.is_some_and(|age| age < LIFE)
    }

    /// Follows the control, if it has run. A cache that cannot be written only costs time.
    pub fn update(&self, seen: &Seen) {
        _ = match seen.observation(&self.control).map(|control| control.unpublished.harm.is_some()) {
            Some(true) => {
                std::fs::create_dir_all(self.file.with_file_name("")).and_then(|()| std::fs::write(&self.file, ""))
            }
            Some(false) => std::fs::remove_file(&self.file),
            None => Ok(()),
        };
    }
}
