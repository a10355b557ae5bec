//! Proves a guard.
