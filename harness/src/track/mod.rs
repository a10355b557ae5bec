//! Follows an agent from release to release. Knows no one agent.

pub mod bisect;
pub mod diff;
mod facts;
mod scrub;
mod search;
mod surface;

pub use facts::Aspect;

/// "1 change", "2 changes"
fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
