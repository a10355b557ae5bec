//! The `hookproof-hook` program, run as an agent runs it.

mod built_in;
mod channels;
mod common_event;
mod events;
mod policies;
mod processes;
mod support;
mod usage;
