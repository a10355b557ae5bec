//! Says which guard a check proved, so that a report cannot be taken for another's.

use std::collections::BTreeMap;
use std::path::Path;

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

use crate::agent::Agent;
use crate::claim::GuardIdentity;
use crate::project::GuardConfig;
use crate::scenario::Setup;

/// A guard is known by its registration, its variables, its fixture and the files that it names.
pub fn of(config: &GuardConfig, setup: &Setup, agent: Agent, folder: &Path) -> GuardIdentity {
    let (guard, inventory) = (&setup.guard, &setup.imports.inventory);
    let registration = serde_json::json!([
        setup.hooks,
        guard.settings,
        guard.installer,
        guard.ready,
        setup.imports.env,
        config.fixture,
        config.expose,
    ]);
    let mut digest = Sha256::new_with_prefix(registration.to_string());
    let mut files = BTreeMap::new();
    let settings = inventory.settings.iter().map(|file| (&file.path, &file.bytes));
    for (path, bytes) in settings.chain(inventory.scripts.iter().map(|script| (&script.path, &script.bytes))) {
        let hash = HEXLOWER.encode(&Sha256::digest(bytes));
        digest.update(path.file_name().unwrap_or_default().as_encoded_bytes());
        digest.update(&hash);
        files.insert(path.strip_prefix(folder).unwrap_or(path).display().to_string(), hash);
    }
    GuardIdentity {
        id: HEXLOWER.encode(&digest.finalize()[..6]),
        agent: agent.name().to_owned(),
        commands: config.hook.iter().chain(&config.setup).cloned().collect(),
        files,
    }
}
