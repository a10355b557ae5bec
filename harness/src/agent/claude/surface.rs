//! Schemas, events and tools.

impl crate::agent::surface::Surface for super::Claude {}
