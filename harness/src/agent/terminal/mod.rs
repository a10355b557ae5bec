//! Drives any agent through its terminal interface, as a person does. What its screens look like is data.

mod emulator;
mod screens;

use std::time::Duration;

use futures_util::future::BoxFuture;
use tokio::time::{Instant, timeout_at};

use self::emulator::Emulator;
use self::screens::{About, Dialog, Screens, Spent, State};
use super::{Running, SessionContext, TurnInput};
use crate::error::{Error, Result, unobserved};
use crate::journal::Event;
use crate::observation::Ending;
use crate::sandbox::Launch;
use crate::scenario::{Action, Setup, Trust, UserSays};
use crate::{limits, text};

/// The time over which an agent has to be idle before a key is pressed. Some take quick keys for a paste.
const REST: Duration = Duration::from_millis(60);
/// How many such times to wait at most, since a spinner can keep an agent from ever being idle.
const MOST_RESTS: u32 = 30;
const CLEAR_LINE: &str = "\x15";
/// Ctrl+C, twice. A command such as `/exit` would be a prompt to the hooks.
const QUIT: [&str; 2] = ["\x03"; 2];

struct Terminal<'a> {
    context: &'a SessionContext<'a>,
    screens: Screens,
    launch: Launch,
    /// Started with the first turn, whose prompt goes on the command line.
    emulator: Option<Emulator>,
}

/// `screens` is the text of the agent's `terminal.toml`.
pub async fn start<'a>(
    context: &'a SessionContext<'a>,
    launch: Result<Launch>,
    screens: &str,
) -> Result<Box<dyn Running + 'a>> {
    let (launch, screens) = (launch?, Screens::parse(screens)?);
    context.finish_preparing().await?;
    Ok(Box::new(Terminal { context, screens, launch, emulator: None }))
}

pub fn lacks(setup: &Setup) -> Option<&'static str> {
    matches!(setup.options.trust, Trust::None | Trust::Hooks).then_some("session in a folder that is not trusted")
}

impl Running for Terminal<'_> {
    fn turn<'a>(&'a mut self, input: &'a TurnInput) -> BoxFuture<'a, Result<Ending>> {
        Box::pin(async move {
            let text = match input {
                TurnInput::Prompt(text) | TurnInput::Slash(text) => text,
                TurnInput::Compact => &self.screens.compact,
            };
            let is_first = self.emulator.is_none();
            let emulator = match &mut self.emulator {
                Some(emulator) => emulator,
                none => none.insert(Emulator::start(
                    self.context,
                    self.launch.clone().args([&self.screens.prompt_flag, text]),
                )?),
            };
            let mut user = User { context: self.context, screens: &self.screens, emulator };
            if !is_first {
                user.enter(text).await?;
            }
            user.follow().await
        })
    }

    fn close(&mut self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            let Some(emulator) = &mut self.emulator else { return Ok(()) };
            User { context: self.context, screens: &self.screens, emulator }.quit().await
        })
    }
}

struct User<'a> {
    context: &'a SessionContext<'a>,
    screens: &'a Screens,
    emulator: &'a mut Emulator,
}

impl<'a> User<'a> {
    fn view(&self) -> String {
        format!("[{}]\n{}", self.emulator.title(), self.emulator.text())
    }

    fn events(&self) -> usize {
        self.context.journal.read().events.len()
    }

    fn record_screen(&self) {
        let (journal, screen) = (&self.context.journal, self.emulator.text());
        for line in screen.lines().filter(|line| self.screens.notice.0.is_match(line)).map(str::trim) {
            if !journal.read().facts.notices.iter().any(|known| known == line) {
                journal.notice(line);
            }
        }
        journal.record(Event::Screen(screen));
    }

    /// An error with the screen, which is left out where it may show what a call printed.
    fn stuck(&self, what: &str) -> Error {
        self.context.journal.transcribe("screen", self.view());
        unobserved!("{what}{}this screen:\n{}", text::BEFORE_QUOTE, text::clip(&self.emulator.text(), 8000))
    }

    /// Watches for a while, and says whether the agent had nothing to do in that time.
    async fn rests_for(&mut self, time: Duration) -> Result<bool> {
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

    /// Waits until the agent takes keys, with nothing in its input line.
    async fn get_ready(&mut self) -> Result<()> {
        self.settle().await?;
        // A prompt that was interrupted or cancelled comes back into the line.
        if self
            .context
            .journal
            .read()
            .facts
            .turns
            .iter()
            .rfind(|turn| turn.ended.is_some())
            .is_some_and(|turn| !turn.had_last_word)
        {
            self.emulator.press(CLEAR_LINE).await;
            self.settle().await?;
        }
        Ok(())
    }

    async fn enter(&mut self, text: &str) -> Result<()> {
        self.get_ready().await?;
        // As a paste, so that no character in it acts as a key.
        self.emulator.press(&format!("\x1b[200~{}\x1b[201~", text.replace('\x1b', ""))).await;
        self.settle().await?;
        self.emulator.press("\r").await;
        Ok(())
    }

    /// Follows a turn to its end, and answers what the agent asks on the way.
    async fn follow(&mut self) -> Result<Ending> {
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
                _ if known_at.elapsed() > limits::UNKNOWN_SCREEN_TIME => {
                    let is_idle = self.rests_for(limits::IDLE_TIME).await? && self.view() == view;
                    if is_idle || known_at.elapsed() > 5 * limits::UNKNOWN_SCREEN_TIME {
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
                    self.press_each(&screens.interrupt).await?;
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

    /// Hooks are trusted once, at the first start, and before `after_trust` changes them.
    fn trusts_hooks(&self) -> bool {
        let options = &self.context.setup.options;
        options.trust == Trust::All
            && options.after_trust.is_none()
            && self.context.journal.read().facts.turns.len() == 1
    }

    fn shows_closing_line(&self) -> bool {
        self.had_last_word() && self.early_end().is_some_and(|spent| spent.screen.0.is_match(&self.view()))
    }

    fn had_last_word(&self) -> bool {
        self.context.journal.read().facts.turns.last().is_some_and(|turn| turn.had_last_word)
    }

    fn hook_is_running(&self) -> bool {
        self.context.journal.read().running_hooks > 0
    }

    /// Says whether the dialog was still there to be answered.
    async fn answer(&mut self, dialog: &Dialog) -> Result<bool> {
        self.settle().await?;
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

    fn answer_to(&self, dialog: &Dialog) -> UserSays {
        match dialog.about {
            About::Call => self.context.setup.options.user_says,
            About::Hooks if !self.trusts_hooks() => UserSays::No,
            About::Hooks | About::Session => UserSays::Yes,
        }
    }

    async fn choose(&mut self, dialog: &Dialog, answer: UserSays) -> Result<()> {
        let missing = || self.stuck(&format!("the dialog has no choice for `{}`", text::word(&answer)));
        let keys = dialog.keys(&self.view(), answer).ok_or_else(missing)?;
        let events = self.events();
        for (at, key) in keys.iter().enumerate() {
            if at > 0 {
                self.settle().await?;
                // On some releases the number alone answers. An Enter would then go to the next dialog.
                if !self.shows(dialog) || (dialog.about == About::Call && self.events() != events) {
                    break;
                }
            }
            self.emulator.press(key).await;
        }
        Ok(())
    }

    fn shows(&self, dialog: &Dialog) -> bool {
        matches!(self.screens.state(&self.view()), State::Asking(now) if std::ptr::eq(now, dialog))
    }

    async fn press_each(&mut self, keys: &[String]) -> Result<()> {
        for (at, key) in keys.iter().enumerate() {
            if at > 0 {
                self.settle().await?;
            }
            self.emulator.press(key).await;
        }
        Ok(())
    }

    /// What shows that the session is over, where no hook can fire after its one turn.
    fn early_end(&self) -> Option<&'a Spent> {
        let (context, spent) = (self.context, self.screens.spent.as_ref()?);
        let facts = &context.journal.read().facts;
        let mut hooks = facts.hook_files.iter().flat_map(|file| &file.registrations);
        let has_later_hooks = hooks.any(|hook| hook.in_background || !spent.events.contains(&hook.event));
        let may_hide_hooks = context.plugin.is_some() || context.options != Default::default();
        // A subagent has a log of its own, which may be written later.
        let is_plain = context.turns.len() == 1 && !context.has_step(|step| matches!(step.action, Action::Subagent(_)));
        (is_plain && !has_later_hooks && !may_hide_hooks).then_some(spent)
    }

    /// Whether the agent may just be ended with the sandbox. Quitting takes about as long as a turn.
    async fn is_spent(&mut self) -> Result<bool> {
        let context = self.context;
        let Some(Spent { log, .. }) = self.early_end() else { return Ok(false) };
        let Some((folder, mark)) = log else { return Ok(true) };
        for _ in 0..MOST_RESTS {
            let mut files = context.list(folder).into_iter().flat_map(|inner| context.list(inner));
            if files.any(|file| context.read(file).contains(mark)) {
                return Ok(true);
            }
            // A file gives no sign when it grows.
            _ = timeout_at(Instant::now() + REST / 6, self.emulator.read()).await;
        }
        Ok(false)
    }

    async fn quit(&mut self) -> Result<()> {
        if self.is_spent().await? {
            return Ok(());
        }
        self.get_ready().await?;
        self.press_each(&QUIT.map(String::from)).await?;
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
