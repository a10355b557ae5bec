//! Which calls were open when, for an agent whose log says only at what time a hook ran.

use std::time::SystemTime;

use crate::journal::ToolResult;

#[derive(Default)]
pub struct Timeline {
    /// The calls of each reply that have no result yet. A subagent's come after the call that started it.
    open: Vec<Vec<String>>,
    /// From each time on, the one call that a hook can have run for.
    changes: Vec<(SystemTime, Option<String>)>,
}

impl Timeline {
    /// Notes a request's results, and the calls of its reply.
    pub fn note(&mut self, results: &[ToolResult], calls: &[String]) {
        self.open.iter_mut().for_each(|ids| ids.retain(|id| results.iter().all(|result| result.call != *id)));
        self.open.push(calls.to_vec());
        self.open.retain(|ids| !ids.is_empty());
        let only = self.open.last().filter(|ids| ids.len() == 1).map(|ids| ids[0].clone());
        self.changes.push((SystemTime::now(), only));
    }

    pub fn call_at(&self, time: SystemTime) -> Option<String> {
        self.changes.iter().rfind(|(from, _)| *from <= time)?.1.clone()
    }
}
