//! The library: exact answers, and what holds for every input.

mod cells;
mod codex_rules;
mod invariants;
mod parsing;
