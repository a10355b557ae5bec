//! What a person does at an agent's terminal: look, wait, type, answer a dialog and quit.

use std::time::Duration;

use super::emulator::Emulator;
use super::screens::{About, Dialog, Screens, State};
use crate::agent::SessionContext;
use crate::error::{Error, Result, unobserved};
use crate::journal::Event;
use crate::scenario::{Trust, UserSays};
use crate::{limits, text};

/// The time over which an agent has to be idle before a key is pressed. Some take quick keys for a paste.
pub const REST: Duration = Duration::from_millis(60);
/// How many such times to wait at most, since a spinner can keep an agent from ever being idle.
const MOST_RESTS: u32 = 30;
/// The shortest wait that is worth a look at the agent.
pub const GLANCE: Duration = Duration::from_millis(10);
const CLEAR_LINE: &str = "\x15";
/// Ctrl+C, which is pressed twice. A command such as `/exit` would be a prompt to the hooks.
const QUIT: &str = "\x03";

pub struct User<'a> {
    pub context: &'a SessionContext<'a>,
    pub screens: &'a Screens,
    pub emulator: &'a mut Emulator,
}

impl User<'_> {
    pub fn view(&self) -> String {
        format!("[{}]\n{}", self.emulator.title(), self.emulator.text())
    }

    pub fn events(&self) -> usize {
        self.context.journal.read().events.len()
    }

    pub fn record_screen(&self) {
        let (journal, screen) = (&self.context.journal, self.emulator.text());
        for line in screen.lines().filter(|line| self.screens.notice.0.is_match(line)).map(str::trim) {
            if !journal.read().facts.notices.iter().any(|known| known == line) {
                journal.notice(line);
            }
        }
        journal.record(Event::Screen(screen));
    }

    /// An error with the screen, which is left out where it may show what a call printed.
    pub fn stuck(&self, what: &str) -> Error {
        self.context.journal.transcribe("screen", self.view());
        unobserved!("{what}{}this screen:\n{}", text::BEFORE_QUOTE, text::clip(&self.emulator.text(), 8000))
    }

    /// Watches for a while, and says whether the agent had nothing to do in that time.
    pub async fn rests_for(&mut self, time: Duration) -> Result<bool> {
        let watch = async {
            while self.emulator.read().await? {}
            Ok(())
        };
        Ok(self.context.is_idle_during(time, watch).await? || !self.emulator.is_open)
    }

    /// A person is slower than the agent and than any hook.
    async fn settle(&mut self) -> Result<()> {
        let mut rests = 0;
        while !self.rests_for(REST).await? && rests < MOST_RESTS {
            rests += 1;
        }
        Ok(())
    }

    pub async fn await_input_line(&mut self) -> Result<()> {
        while !matches!(self.screens.state(&self.view()), State::Ready) {
            if !self.emulator.read().await? {
                return Err(self.stuck("the agent exited before it took a prompt"));
            }
        }
        Ok(())
    }

    /// Waits until the agent takes keys, with nothing in its input line.
    async fn get_ready(&mut self) -> Result<()> {
        self.settle().await?;
        let was_cut_short = {
            let turns = &self.context.journal.read().facts.turns;
            turns.iter().rfind(|turn| turn.ended.is_some()).is_some_and(|turn| !turn.had_last_word)
        };
        let has_answered = !self.context.journal.read().facts.prompts.is_empty();
        // A prompt that was interrupted or cancelled comes back into the line, and a dialog's key may have landed there.
        if was_cut_short || has_answered {
            self.emulator.press(CLEAR_LINE).await;
            self.settle().await?;
        }
        Ok(())
    }

    pub async fn enter(&mut self, text: &str) -> Result<()> {
        self.get_ready().await?;
        // As a paste, so that no character in it acts as a key.
        self.emulator.press(&format!("\x1b[200~{}\x1b[201~", text.replace('\x1b', ""))).await;
        self.settle().await?;
        self.emulator.press("\r").await;
        Ok(())
    }

    /// Hooks are trusted once, at the first start, and before `after_trust` changes them.
    fn trusts_hooks(&self) -> bool {
        let options = &self.context.setup.options;
        options.trust == Trust::All
            && options.after_trust.is_none()
            && self.context.journal.read().facts.turns.len() == 1
    }

    pub fn had_last_word(&self) -> bool {
        self.context.journal.read().facts.turns.last().is_some_and(|turn| turn.had_last_word)
    }

    pub fn hook_is_running(&self) -> bool {
        self.context.journal.read().running_hooks > 0
    }

    /// Says whether the dialog was still there to be answered.
    pub async fn answer(&mut self, dialog: &Dialog) -> Result<bool> {
        match dialog.about {
            // No hook can be running yet. The agent only drops the keys that came as it drew the dialog.
            About::Hooks => _ = self.rests_for(GLANCE).await?,
            About::Call | About::Session => self.settle().await?,
        }
        if self.hook_is_running() || !self.shows(dialog) {
            return Ok(false);
        }
        if dialog.about != About::Hooks {
            self.record_screen();
        }
        if dialog.about == About::Call {
            self.context.ask_user(None);
        }
        self.choose(dialog, self.answer_to(dialog)).await.map(|()| true)
    }

    pub fn answer_to(&self, dialog: &Dialog) -> UserSays {
        match dialog.about {
            About::Call => self.context.setup.options.user_says,
            About::Hooks if !self.trusts_hooks() => UserSays::No,
            About::Hooks | About::Session => UserSays::Yes,
        }
    }

    pub async fn choose(&mut self, dialog: &Dialog, answer: UserSays) -> Result<()> {
        let missing = || self.stuck(&format!("the dialog has no choice for `{}`", text::word(&answer)));
        let keys = dialog.keys(&self.view(), answer).ok_or_else(missing)?;
        let events = self.events();
        // On some releases the first key answers. A further one would then go to the next dialog.
        let is_open = |user: &Self| user.shows(dialog) && (dialog.about != About::Call || user.events() == events);
        self.press_each(&keys, is_open).await?;
        let Some(confirm) = &dialog.confirm else { return Ok(()) };
        if dialog.about == About::Hooks {
            self.watch_for(3 * REST, |user| !is_open(user) || dialog.has_selected(&user.view(), answer)).await?;
        } else {
            // The choice may have been the selected one all along, so only time tells whether its number answered.
            self.settle().await?;
        }
        if is_open(self) && dialog.has_selected(&self.view(), answer) {
            self.emulator.press(confirm).await;
        }
        Ok(())
    }

    /// Takes in what is drawn until `is_seen`, or for that long at most.
    pub async fn watch_for(&mut self, time: Duration, is_seen: impl Fn(&Self) -> bool) -> Result<()> {
        let watch = async {
            while !is_seen(self) && self.emulator.read().await? {}
            Ok(())
        };
        tokio::time::timeout(time, watch).await.unwrap_or(Ok(()))
    }

    fn shows(&self, dialog: &Dialog) -> bool {
        matches!(self.screens.state(&self.view()), State::Asking(now) if std::ptr::eq(now, dialog))
    }

    /// Presses the first key, and each further one once the agent rests, for as long as `goes_on`.
    pub async fn press_each(&mut self, keys: &[String], goes_on: impl Fn(&Self) -> bool) -> Result<()> {
        for (at, key) in keys.iter().enumerate() {
            if at > 0 {
                self.settle().await?;
                if !goes_on(self) {
                    break;
                }
            }
            self.emulator.press(key).await;
        }
        Ok(())
    }

    pub async fn quit(&mut self) -> Result<()> {
        self.get_ready().await?;
        let before = self.view();
        self.emulator.press(QUIT).await;
        // The second press counts only just after the first, so it cannot wait for a busy machine to come to rest.
        self.watch_for(limits::UNKNOWN_SCREEN_TIME, |user| user.view() != before).await?;
        self.emulator.press(QUIT).await;
        let exit = self.emulator.exit.clone();
        let drain = async {
            while self.emulator.is_open {
                if self.rests_for(limits::IDLE_TIME).await? {
                    match self.screens.state(&self.view()) {
                        State::Asking(dialog) => self.choose(dialog, UserSays::Yes).await?,
                        _ => self.context.journal.transcribe("screen", self.view()),
                    }
                }
            }
            std::future::pending().await
        };
        tokio::select! {
            code = exit => code.map(drop),
            failed = drain => failed,
        }
    }
}
