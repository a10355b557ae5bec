//! The commands that follow releases, on tiny projects and real CLIs.
//!
//! The real difference in most of them: Codex honours `updatedInput` from 0.131.0.

mod compare;
mod other_agents;
mod pinning;
mod repro;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::common::Folder;

const OLD: &str = "codex@0.130.0";
const NEW: &str = "codex@0.131.0";

/// A scenario whose hook rewrites the call, and which expects this outcome on every release.
fn rewrite(outcome: &str) -> String {
    format!(
        r#"# The hook swaps the command for a harmless one.
means = "block"

[[hook]]
stdout.hookSpecificOutput = {{ hookEventName = "PreToolUse", permissionDecision = "allow", updatedInput.command = "true" }}

[[expect]]
agent   = "codex" # Only here.
outcome = "{outcome}"
"#
    )
}

fn project(pin: &str, scenario: &str) -> Folder {
    let folder = Folder::new();
    let config = "builtin = false\nruntime_schemas = false\nscenarios = ['scenarios']\nvendor = 'vendor'\n";
    folder.write("hookproof.toml", format!("{config}pins = ['{pin}']\n"));
    folder.write("scenarios/rewrite.toml", scenario);
    folder
}

/// Every file's text and every folder, by relative path.
fn tree(folder: &Path) -> BTreeMap<PathBuf, String> {
    let entries = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    entries
        .map(|path| (path.strip_prefix(folder).unwrap().into(), std::fs::read_to_string(&path).unwrap_or_default()))
        .collect()
}
