//! A shortcut for the plain session, in which no hook can fire after the one turn.
//!
//! It ends at the turn's closing line, and is not quit. Waiting for idleness and quitting would take as long again.

use rustix::process::Signal;

use super::screens::Spent;
use super::user::{GLANCE, User};
use crate::error::Result;

impl<'a> User<'a> {
    /// The signs that the session is over, where the shortcut applies.
    fn early_end(&self) -> Option<&'a Spent> {
        self.screens.spent.as_ref().filter(|_| self.context.ends_with_its_turn())
    }

    pub fn shows_closing_line(&self) -> bool {
        self.had_last_word() && self.early_end().is_some_and(|spent| spent.screen.0.is_match(&self.view()))
    }

    /// Whether the agent may just be ended with the sandbox.
    pub async fn is_spent(&mut self) -> Result<bool> {
        let context = self.context;
        let Some(Spent { log, .. }) = self.early_end() else { return Ok(false) };
        let Some((folder, mark)) = log else { return Ok(true) };
        if !self.shows_closing_line() {
            return Ok(false);
        }
        // The agent then writes its log at once, and not at the next tick of a timer.
        self.emulator.signals.send(Signal::TERM);
        loop {
            let has_exited = !self.emulator.is_open;
            let mut files = context.list(folder).into_iter().flat_map(|inner| context.list(inner));
            if files.any(|file| context.read(file).contains(mark)) {
                return Ok(true);
            }
            // A log that is silent on a hook stands for one that went well, so it has to be whole.
            if has_exited {
                return Err(self.stuck("the agent exited before it had written all of its log"));
            }
            // A file gives no sign when it grows.
            self.watch_for(GLANCE, |_| false).await?;
        }
    }
}
