//! Every bound on input and output. `docs/installing.md` lists them for users.

use std::time::Duration;

const MIB: usize = 1 << 20;

/// A scenario, project, pin or settings file.
pub const INPUT_FILE: usize = 4 * MIB;
/// Steps inside `subagent` and `parallel` steps.
pub const STEP_NESTING: usize = 4;
/// One message of a host protocol, one model request, one piece of evidence.
pub const MESSAGE: usize = 16 * MIB;
/// All that an agent prints in one session.
pub const AGENT_OUTPUT: usize = 64 * MIB;
/// The messages of one session, from the agent, the model and the witnesses together.
pub const SESSION_MESSAGES: usize = 50_000;
/// The bytes of those messages.
pub const TRANSCRIPT: usize = 2 * AGENT_OUTPUT;
/// Hooks and shells that report at the same time.
pub const WITNESSES: usize = 256;
/// What an observation keeps of one stream of a hook or program.
pub const CAPTURED: usize = 256 * 1024;
/// The writable space of a sandbox.
#[cfg(target_os = "linux")]
pub const SESSION_SPACE: usize = 1024 * MIB;
/// The files and folders of a sandbox.
#[cfg(target_os = "linux")]
pub const SESSION_FILES: usize = 200_000;
/// Folders inside folders that the observer and `--keep` follow.
pub const FOLDER_DEPTH: usize = 64;
/// Model requests beyond the script, after which a session counts as looping.
pub const UNFORESEEN_REQUESTS: usize = 40;
/// One session, unless `--timeout` says otherwise.
pub const SESSION_TIME: Duration = Duration::from_secs(120);
/// How long an agent that needs an answer has to be idle, before it counts as hung.
pub const IDLE_TIME: Duration = Duration::from_secs(1);
/// How long an idle terminal may show a screen that is not known. One that is not idle gets five times that.
pub const UNKNOWN_SCREEN_TIME: Duration = Duration::from_secs(2);
/// The installed releases, unless `HOOKPROOF_CACHE_LIMIT` says otherwise.
pub const CACHE_SIZE: u64 = 5_000_000_000;
/// One call of `npm`.
pub const NPM_TIME: Duration = Duration::from_secs(20 * 60);
