//! Proves what coding agents really do with a hook's answer.

mod agent;
mod check;
mod claim;
mod cli;
mod error;
mod explore;
mod fix;
mod format;
#[cfg(test)]
mod generated;
mod goal;
mod harm;
mod job_log;
mod journal;
mod json;
mod judge;
mod limits;
mod model;
mod observation;
mod place;
mod privacy;
mod progress;
mod project;
mod release;
#[cfg(test)]
mod replay;
mod report;
mod role;
mod runner;
mod sandbox;
mod scenario;
mod session;
mod shell_words;
mod stored;
mod suite;
mod testing;
mod text;
mod toml_file;
mod track;
mod vendor;

pub use testing::{Check, Does, test_scenarios};

/// The `hookproof` command. Only its own binary calls this.
#[doc(hidden)]
pub fn command() -> std::process::ExitCode {
    role::play().unwrap_or_else(cli::main)
}
