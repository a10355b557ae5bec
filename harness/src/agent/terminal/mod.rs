//! Drives any agent through its terminal interface, as a person does. What its screens look like is data.

mod emulator;
mod screens;
mod spent;
mod turn;
mod user;

use futures_util::future::BoxFuture;

use self::emulator::Emulator;
use self::screens::Screens;
use self::user::User;
use super::{Running, SessionContext, TurnInput};
use crate::error::Result;
use crate::observation::Ending;
use crate::sandbox::Launch;
use crate::scenario::{Setup, Trust};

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
            let has_sandbox = self.context.journal.read().facts.sandbox.is_some();
            let is_typed = !is_first || (has_sandbox && self.screens.sandbox_refuses_flag);
            let prompt = [&self.screens.prompt_flag, text].into_iter().filter(|_| !is_typed);
            let emulator = match &mut self.emulator {
                Some(emulator) => emulator,
                none => none.insert(Emulator::start(self.context, self.launch.clone().args(prompt))?),
            };
            let mut user = User { context: self.context, screens: &self.screens, emulator };
            if is_typed {
                if is_first {
                    user.await_input_line().await?;
                }
                user.enter(text).await?;
            }
            user.follow().await
        })
    }

    fn close(&mut self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            let Some(emulator) = &mut self.emulator else { return Ok(()) };
            let mut user = User { context: self.context, screens: &self.screens, emulator };
            if user.is_spent().await? { Ok(()) } else { user.quit().await }
        })
    }
}
