//! The format number of each kind of file: the one that hookproof writes, and the newest that it reads.

pub const SCENARIO: u32 = 1;
/// `hookproof.toml`
pub const PROJECT: u32 = 1;
pub const GOAL: u32 = 1;
pub const PIN: u32 = 1;
/// The lists and the `origin.json` beside a pin.
pub const VENDORED: u32 = 1;
/// The manifest of a cached release.
pub const CACHE: u32 = 1;
/// A report, and an observation.
pub const REPORT: u32 = 1;
/// What the other commands print as JSON.
pub const OUTPUT: u32 = 1;

/// The agents that a file or a command means where it names none. A new agent must not change what those mean.
pub const DEFAULT_AGENTS: [&str; 2] = ["codex", "claude"];
/// In place of an agent's name, every agent.
pub const ALL_AGENTS: &str = "all";

/// A `format` field, which is written as `NUMBER`.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Format<const NUMBER: u32>(u32);

impl<const NUMBER: u32> Default for Format<NUMBER> {
    fn default() -> Self {
        Format(NUMBER)
    }
}

/// Says why a file of the format `found` cannot be read.
pub fn refusal(found: i64, newest: u32) -> Option<String> {
    match found {
        ..1 => Some(format!("there is no format {found}; write `format = {newest}`")),
        _ if found <= newest.into() => None,
        _ => Some(format!("format {found} is newer than this hookproof reads ({newest}); upgrade hookproof")),
    }
}
