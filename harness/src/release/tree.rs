//! The packages that a Node program is installed with.

use std::collections::BTreeMap;
use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::json::Lenient;

pub const LOCK_FILE: &str = "package-lock.json";

/// The entries of npm's lock file, by path, for every platform. They name no registry.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Tree(BTreeMap<String, Value>);

impl Tree {
    pub fn read(lock_file: &Path) -> Tree {
        let mut lock: Value = serde_json::from_slice(&std::fs::read(lock_file).unwrap_or_default()).unwrap_or_default();
        let entries: BTreeMap<String, Value> = serde_json::from_value(lock["packages"].take()).unwrap_or_default();
        let portable = |(path, mut entry): (String, Value)| {
            entry.as_object_mut()?.remove("resolved");
            // npm spells a package's path from the prefix, in more than one way.
            Some((path[path.find("node_modules/")?..].to_owned(), entry))
        };
        Tree(entries.into_iter().filter_map(portable).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn digest(&self, path: &str) -> Option<&str> {
        self.0.get(path)?["integrity"].as_str()
    }

    /// A lock file with which npm installs just these.
    pub fn as_lock(&self) -> String {
        serde_json::json!({"lockfileVersion": 3, "requires": true, "packages": self}).to_string()
    }

    /// The first package that lies in `folder` and is not the one that `pinned` has there.
    pub fn stranger(&self, folder: &Path, pinned: &Tree) -> Option<String> {
        let mut installed = self.0.iter().filter(|(path, _)| folder.join(path).exists());
        let (path, entry) = installed.find(|(path, _)| self.digest(path) != pinned.digest(path))?;
        Some(format!("{}@{}", path.rsplit("node_modules/").next()?, entry["version"].text()))
    }
}
