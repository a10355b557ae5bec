//! Every scenario on every pin, each as its own test.
//!
//! Given no argument, it runs the newest pins of Codex and Claude Code. The rest would take three times as long, and
//! `.ci/run` asks for them.

use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

const LEFT_OUT: [&str; 5] = ["codex@0.150.1", "claude@2.1.250", "gemini@", "copilot@", "qwen@"];

fn main() -> ExitCode {
    let args: Vec<String> = std::env::args().collect();
    // Inside a sandbox the library starts this program under other names.
    if let [program] = &args[..]
        && program.rsplit('/').next().is_some_and(|name| name.starts_with("scenarios-"))
    {
        panic!("{}", Command::new(program).args(LEFT_OUT.map(|pin| format!("--skip={pin}"))).exec());
    }
    hookproof::test_scenarios()
}
