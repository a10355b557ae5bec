//! Which of an agent's tools and arguments the goals' ways reach. `reach.toml` has the lists, and the reasons.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::Agent;
use crate::text;

#[derive(Deserialize)]
pub struct Reach {
    /// The arguments that ways give each tool, with spaces between them.
    pub has_ways: BTreeMap<String, String>,
    /// Tools and arguments, by the reason why they can do no goal's harm.
    needs_none: BTreeMap<String, String>,
}

impl Reach {
    pub fn of(agent: Agent) -> Reach {
        let mut all: BTreeMap<Agent, Reach> = toml::from_str(include_str!("reach.toml")).expect("a test reads it");
        all.remove(&agent).expect("a test reads it for each agent")
    }

    /// The tool, or else those of its arguments, that have neither a way nor a reason.
    pub fn unexplained<'a>(&self, tool: &'a str, arguments: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
        let name = tool.rsplit('/').next().unwrap_or(tool);
        let has_reason = |subject: &str| {
            self.needs_none.values().any(|list| list.split(' ').any(|it| text::fits_start(it, subject)))
        };
        let Some(used) = self.has_ways.get(name) else { return Vec::from_iter((!has_reason(name)).then_some(tool)) };
        arguments
            .filter(|argument| !used.split(' ').any(|it| it == *argument) && !has_reason(&format!(".{argument}")))
            .collect()
    }
}
