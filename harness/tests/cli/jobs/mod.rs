//! Hooks that do more than block, and handlers that are no command, on the real CLIs.

mod claims;
mod handlers;
mod recipes;

use crate::common::{Folder, NEWER_CLAUDE, NEWER_CODEX, Ran};

const BOTH: [&str; 2] = [NEWER_CLAUDE, NEWER_CODEX];

fn check(folder: &Folder, releases: &[&str]) -> Ran {
    let agents = releases.iter().flat_map(|release| ["--agent", release]);
    folder.run(&["check", "--route", "direct", "--format", "json"].into_iter().chain(agents).collect::<Vec<_>>())
}

/// `AGENT STATUS CAUSE` for each result.
fn verdicts(ran: &Ran) -> Vec<String> {
    let verdict = |result: &serde_json::Value| {
        ["agent", "status", "cause"].map(|key| result[key].as_str().unwrap_or_default()).join(" ").trim().to_owned()
    };
    let mut verdicts: Vec<String> = ran.json()["results"].as_array().unwrap().iter().map(verdict).collect();
    verdicts.sort();
    verdicts
}
