//! Says which guard a check proved, so that a report cannot be taken for another's.

use std::collections::BTreeMap;
use std::path::Path;

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

use super::git;
use super::inventory::is_source_code;
use crate::agent::Agent;
use crate::claim::GuardIdentity;
use crate::project::GuardConfig;
use crate::scenario::Setup;

/// A guard is known by its project, its registration, its variables, its fixture and the files that it names.
pub fn of(config: &GuardConfig, setup: &Setup, agent: Agent, folder: &Path) -> GuardIdentity {
    let (guard, inventory) = (&setup.guard, &setup.imports.inventory);
    let variables = Vec::from_iter(setup.imports.env.iter().map(|(name, value)| (name, fingerprint(value.as_bytes()))));
    let registration = serde_json::json!([
        setup.hooks,
        Vec::from_iter(guard.settings.iter().map(|file| file.scope)),
        guard.installer,
        guard.ready,
        variables,
        config.fixture,
        config.expose,
        git::project_name(folder),
    ]);
    let mut digest = Sha256::new_with_prefix(&*setup.imports.privacy.publish_file(&registration.to_string()));
    let mut files = BTreeMap::new();
    let settings = inventory.settings.iter().map(|file| (&file.path, &file.bytes));
    for (path, bytes) in settings.chain(inventory.scripts.iter().map(|script| (&script.path, &script.bytes))) {
        digest.update(path.file_name().unwrap_or_default().as_encoded_bytes());
        let is_settings = inventory.settings.iter().any(|file| file.path == *path);
        if !is_settings && !is_source_code(path) && !git::is_tracked(path) {
            digest.update([fingerprint(bytes)]);
            continue;
        }
        let hash = HEXLOWER.encode(&Sha256::digest(bytes));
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

/// Enough to tell most values apart. From a whole hash, a password could be found by guessing.
fn fingerprint(secret: &[u8]) -> u8 {
    Sha256::digest(secret)[0]
}
