//! Follows new releases.
