//! What hookproof does when things go wrong, and that its sandbox holds.

mod agents;
mod cache;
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
