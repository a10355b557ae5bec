//! Follows an agent from release to release. Knows no one agent.

mod accept;
mod answers;
pub mod bisect;
pub mod bump;
pub mod diff;
mod expectation;
mod facts;
pub mod gate;
pub mod nightly;
pub mod portable;
pub mod repro;
mod scrub;
mod search;
mod surface;
mod vendored;

pub use facts::Aspect;

/// "1 change", "2 changes"
fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
