//! What a release offers to hooks: its schemas, events and tools.

pub trait Surface {}
