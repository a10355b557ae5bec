//! Finds where schema and runtime disagree.
