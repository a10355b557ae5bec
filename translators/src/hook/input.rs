//! The agent's event, on stdin.
//!
//! Stdin is always read to its end, since an agent that cannot write its event fails the hook.

use std::fmt;
use std::io::{self, BufReader, Read};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};

use super::pipes::poll_until;
use crate::{Agent, Event};

pub(super) struct BadEvent {
    /// The event, if its name came before the fault.
    pub event: Option<Event>,
    pub cause: String,
}

/// Reads only which event this is, without holding a large one in memory. It comes from one of `agents`.
pub(super) fn read_name(agents: &[Agent], wait: Duration) -> Result<Event, BadEvent> {
    let mut stdin = BufReader::new(Stdin::within(wait));
    let event = parse(agents, &mut stdin);
    if event.is_err() {
        let _ = io::copy(&mut stdin, &mut io::sink());
    }
    event
}

/// Reads the event, and its bytes to hand on untouched.
pub(super) fn read_whole(agent: Agent, wait: Duration) -> Result<(Event, Vec<u8>), BadEvent> {
    let mut bytes = Vec::new();
    let read = Stdin::within(wait).read_to_end(&mut bytes);
    let event = parse(&[agent], bytes.as_slice());
    match read {
        Ok(_) => Ok((event?, bytes)),
        Err(error) => Err(BadEvent { event: event.map_or_else(|bad| bad.event, Some), cause: error.to_string() }),
    }
}

fn parse(agents: &[Agent], reader: impl Read) -> Result<Event, BadEvent> {
    let mut outline = Outline::default();
    let mut json = serde_json::Deserializer::from_reader(reader);
    let parsed = json.deserialize_map(&mut outline).and_then(|()| json.end());
    let event = outline.event(agents);
    let cause = match (parsed, &event) {
        (Ok(()), Some(event)) => return Ok(event.clone()),
        (Ok(()), None) => "it has no hook_event_name".into(),
        (Err(error), _) => super::log::excerpt(&error.to_string()),
    };
    Err(BadEvent { event, cause })
}

/// The event's name and keys, noted as they pass. Other values are skipped, not built, so that deep
/// nesting or a lone surrogate in a tool's input is no error.
#[derive(Default)]
struct Outline {
    name: Option<String>,
    keys: Vec<String>,
}

impl Outline {
    fn event(&self, agents: &[Agent]) -> Option<Event> {
        let has_all = |keys: &[&str]| keys.iter().all(|wanted| self.keys.iter().any(|key| key == wanted));
        let mut known_by_keys = agents.iter().flat_map(|agent| agent.translator().event_keys);
        let name = self.name.as_deref().or_else(|| Some(known_by_keys.find(|(keys, _)| has_all(keys))?.1))?;
        Some(agents.iter().fold(name.into(), |event, agent| agent.event(&event)))
    }
}

impl<'de> Visitor<'de> for &mut Outline {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if key == "hook_event_name" {
                let name: String = map.next_value()?;
                self.name = Some(name).filter(|name| !name.trim().is_empty());
            } else {
                self.keys.push(key);
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }
}

/// Stdin under a deadline.
struct Stdin(Instant);

impl Stdin {
    fn within(wait: Duration) -> Self {
        Self(Instant::now() + wait)
    }
}

impl Read for Stdin {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let stdin = io::stdin();
        if !poll_until(&mut [PollFd::new(&stdin, PollFlags::IN)], self.0)? {
            let cause = "stdin was not closed in time";
            return Err(io::Error::new(io::ErrorKind::TimedOut, cause));
        }
        // Past std's buffer, which `poll` cannot see into.
        Ok(rustix::io::read(&stdin, buffer)?)
    }
}
