//! Which of an agent's packages runs on this machine.

use std::io::Read;

use crate::agent::Agent;

/// This machine, as the agent's pins name it.
pub fn platform(agent: Agent) -> String {
    let system = match std::env::consts::OS {
        "macos" => "darwin",
        other => other,
    };
    let processor = match std::env::consts::ARCH {
        "x86_64" => "x64",
        "aarch64" => "arm64",
        other => other,
    };
    let (usual, musl) = (format!("{system}-{processor}"), format!("{system}-{processor}-musl"));
    if agent.distribution.platforms.contains(&musl.as_str()) && runs_on_musl() { musl } else { usual }
}

/// hookproof itself may be static, and musl may lie beside glibc. The loader that the system's shell names decides.
fn runs_on_musl() -> bool {
    let mut start = Vec::new();
    _ = std::fs::File::open("/bin/sh").and_then(|shell| shell.take(4096).read_to_end(&mut start));
    memchr::memmem::find(&start, b"/ld-musl-").is_some()
}
