//! Each command as a user runs it, on the real CLIs.
//!
//! The slower tests are marked as ignored, and `.ci/run` runs them. Those in a module `long` are left to `ci/full`.

mod agents;
mod can_fail;
mod check;
#[path = "../common/mod.rs"]
mod common;
mod explore;
#[cfg(target_os = "linux")]
mod faults;
mod formats;
mod goals;
mod jobs;
mod manual;
mod project;
mod releases;
mod reports;
mod sabotage;
mod untried;
