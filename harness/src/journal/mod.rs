//! The append-only record of a running session, to which the model, the witnesses and the driver add.

mod event;
mod facts;

use std::sync::{Arc, Mutex, MutexGuard};

use tokio::sync::watch;

pub use event::*;
pub use facts::*;

use crate::limits;

#[derive(Clone, Default)]
pub struct Journal {
    log: Arc<Mutex<Log>>,
    written: watch::Sender<()>,
}

#[derive(Default)]
pub struct Log {
    pub events: Vec<Event>,
    /// The events so far, folded.
    pub facts: Facts,
    /// Every message, for people to read. Nothing is decided by it.
    pub transcript: Vec<Line>,
    transcript_bytes: usize,
    /// How many of the hooks that report themselves are at work.
    pub running_hooks: usize,
    /// Trouble in the model or a witness, which ends the session without an observation.
    pub fault: Option<String>,
}

/// One message between hookproof and the agent.
pub struct Line {
    pub channel: &'static str,
    pub text: String,
}

impl Journal {
    fn lock(&self) -> MutexGuard<'_, Log> {
        self.log.lock().unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    pub fn read(&self) -> impl std::ops::Deref<Target = Log> {
        self.lock()
    }

    /// Appends an event, and gives its position.
    pub fn record(&self, event: Event) -> usize {
        let mut log = self.lock();
        log.facts.apply(event.clone());
        log.events.push(event);
        log.events.len() - 1
    }

    pub fn count_running_hooks(&self, change: isize) {
        let mut log = self.lock();
        log.running_hooks = log.running_hooks.saturating_add_signed(change);
    }

    pub fn notice(&self, text: &str) {
        self.record(Event::Notice(text.to_owned()));
    }

    pub fn transcribe(&self, channel: &'static str, text: impl Into<String>) {
        let (text, mut log) = (text.into(), self.lock());
        log.transcript_bytes += text.len();
        if log.transcript.len() >= limits::SESSION_MESSAGES || log.transcript_bytes > limits::TRANSCRIPT {
            drop(log);
            let (count, size) = (limits::SESSION_MESSAGES, limits::TRANSCRIPT >> 20);
            return self.fail(format!("the session was flooded ({channel}): over {count} messages or {size} MiB"));
        }
        log.transcript.push(Line { channel, text });
        drop(log);
        self.written.send_replace(());
    }

    /// Ends the session with this fault, unless it has one already.
    pub fn fail(&self, fault: String) {
        self.lock().fault.get_or_insert(fault);
        self.written.send_replace(());
    }

    /// Completes once the log passes the test, which is tried after each line of the transcript.
    pub async fn until(&self, test: impl Fn(&Log) -> bool) {
        _ = self.written.subscribe().wait_for(|()| test(&self.lock())).await;
    }
}
