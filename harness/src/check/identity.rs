//! Says which guard a check proved, so that a report cannot be taken for another's.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use data_encoding::HEXLOWER;
use sha2::{Digest, Sha256};

use super::git;
use super::inventory::is_source_code;
use crate::agent::Agent;
use crate::claim::{Claim, GuardIdentity};
use crate::project::GuardConfig;
use crate::report::Proved;
use crate::scenario::Setup;
use crate::stored;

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

/// The project behind some claims, for whoever reads their report.
pub fn of_project(folder: &Path, claims: &[Claim]) -> Proved {
    let guards = claims.chunk_by(|a, b| Arc::ptr_eq(&a.base().imports.inventory, &b.base().imports.inventory));
    let settings = guards.flat_map(|claims| &claims[0].base().imports.inventory.settings).map(|file| file.path.clone());
    let mut servers = BTreeSet::new();
    for file in
        BTreeSet::from_iter(settings.chain([folder.join(".mcp.json")])).iter().filter(|file| git::is_tracked(file))
    {
        let text = stored::read_text(file).unwrap_or_default();
        let settings =
            Agent::all().into_iter().find_map(|agent| agent.dialect.syntax.parse(file, &text)).unwrap_or_default();
        let tables = ["mcpServers", "mcp_servers"].into_iter().filter_map(|key| settings[key].as_object());
        servers.extend(tables.flat_map(|table| table.keys().cloned()));
    }
    Proved {
        name: git::project_name(folder).display().to_string().trim_end_matches('/').to_owned(),
        commit: git::lines(folder, &["rev-parse", "HEAD"]).pop(),
        has_changes: !git::lines(folder, &["--no-optional-locks", "status", "--porcelain", "--", "."]).is_empty(),
        hookproof: env!("CARGO_PKG_VERSION").to_owned(),
        servers: servers.into_iter().collect(),
    }
}

/// Enough to tell most values apart. From a whole hash, a password could be found by guessing.
fn fingerprint(secret: &[u8]) -> u8 {
    Sha256::digest(secret)[0]
}
