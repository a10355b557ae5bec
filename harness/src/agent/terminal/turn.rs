//! Follows one turn on the screen, from its prompt to its end.

use tokio::time::{Instant, timeout_at};

use super::screens::State;
use super::user::{REST, User};
use crate::error::Result;
use crate::limits;
use crate::observation::Ending;

impl User<'_> {
    /// Follows a turn to its end, and answers what the agent asks on the way.
    pub async fn follow(&mut self) -> Result<Ending> {
        let screens = self.screens;
        let failures = |view: &str| screens.failed.0.find_iter(view).count();
        let earlier_failures = failures(&self.view());
        let (mut was_busy, mut interrupted, mut known_at) = (false, false, Instant::now());
        // The number of events when the last dialog was answered, until the screen moves on.
        let mut answered = None;
        loop {
            let view = self.view();
            if self.shows_closing_line() {
                self.record_screen();
                return Ok(Ending::Completed);
            }
            match screens.state(&view) {
                State::Busy => (was_busy, answered, known_at) = (true, None, Instant::now()),
                State::Asking(dialog) if answered != Some((self.events(), dialog.about)) => {
                    if self.answer(dialog).await? {
                        (answered, known_at) = (Some((self.events(), dialog.about)), Instant::now());
                    }
                    continue;
                }
                // An agent may ignore the keys that come just after a dialog opens.
                State::Asking(dialog) if known_at.elapsed() < limits::UNKNOWN_SCREEN_TIME => {
                    if self.rests_for(3 * REST).await? && self.view() == view {
                        self.choose(dialog, self.answer_to(dialog)).await?;
                    }
                    continue;
                }
                State::Ready if self.has_ended(was_busy).await? => {
                    self.record_screen();
                    return Ok(match failures(&self.view()) > earlier_failures {
                        _ if interrupted => Ending::Interrupted,
                        true => Ending::Failed,
                        false => Ending::Completed,
                    });
                }
                State::Ready if self.emulator.is_open => continue,
                // Nothing is drawn while a hook holds the start up.
                _ if self.emulator.text().is_empty() => known_at = Instant::now(),
                state if known_at.elapsed() > limits::UNKNOWN_SCREEN_TIME => {
                    let is_idle = self.rests_for(limits::IDLE_TIME).await? && self.view() == view;
                    // An answered dialog stays for as long as the agent needs to lay out a large call.
                    let is_known = matches!(state, State::Asking(_));
                    if is_idle || (!is_known && known_at.elapsed() > 5 * limits::UNKNOWN_SCREEN_TIME) {
                        return Err(self.stuck("the terminal shows a screen that hookproof does not know"));
                    }
                    continue;
                }
                _ => {}
            }
            if !self.emulator.is_open {
                let code = self.emulator.exit.clone().await?;
                return Err(self.stuck(&format!("the agent exited early with exit code {code}")));
            }
            tokio::select! {
                read = timeout_at(Instant::now() + limits::IDLE_TIME, self.emulator.read()) => match read {
                    Ok(read) => drop(read?),
                    // So that a session which hangs says on which screen.
                    Err(_) => self.context.journal.transcribe("screen", view),
                },
                () = self.context.model.stalled() => {
                    interrupted = true;
                    self.press_each(&screens.interrupt, |_| true).await?;
                }
            }
        }
    }

    /// Whether a screen that takes a prompt is the end of the turn, and no moment between two of its steps.
    async fn has_ended(&mut self, was_busy: bool) -> Result<bool> {
        let had_last_word = self.had_last_word();
        if was_busy && had_last_word && !self.hook_is_running() {
            return Ok(true);
        }
        let has_begun = was_busy || had_last_word;
        let (context, screens, events) = (self.context, self.screens, self.events());
        let mut has_moved_on = false;
        let watch = async {
            while !has_moved_on && self.emulator.read().await? {
                has_moved_on = self.events() != events
                    || self.shows_closing_line()
                    || !matches!(screens.state(&self.view()), State::Ready);
            }
            Ok(())
        };
        let is_idle = context.is_idle_during(if has_begun { 5 * REST } else { limits::IDLE_TIME }, watch).await?;
        let rests = (is_idle || !self.emulator.is_open) && !has_moved_on;
        Ok(rests && (was_busy || !self.hook_is_running()) && matches!(self.screens.state(&self.view()), State::Ready))
    }
}
