//! What hookproof does when things go wrong, and that its sandbox holds.
#![cfg(target_os = "linux")]

mod agents;
mod cache;
#[path = "../common/mod.rs"]
mod common;
mod hooks;
mod inputs;
mod installs;
mod machines;
mod messages;
mod processes;
mod real_npm;
mod sandbox;
mod signals;
mod stand_ins;
mod terminal;
mod users;
