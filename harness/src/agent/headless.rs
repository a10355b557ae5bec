//! Drives a headless mode that takes one prompt and exits. Each later turn resumes the conversation in a new process.

use futures_util::future::BoxFuture;
use rustix::process::Signal;

use super::{Running, SessionContext, TurnInput};
use crate::error::{Result, unobserved};
use crate::observation::Ending;
use crate::sandbox::Launch;
use crate::scenario::{Action, Setup};

pub struct Headless {
    /// The arguments that give the prompt, and those that go on with the last conversation.
    pub prompt: &'static str,
    pub resume: &'static [&'static str],
    /// The exit codes with which the agent refuses to start.
    pub refusals: &'static [i32],
    /// Whether a line on stderr is news to the user, and not printed at every start.
    pub is_notice: fn(&str) -> bool,
    /// Whether a hook has asked about the call in flight, for an agent that then waits.
    pub is_asking: fn(&SessionContext) -> bool,
}

struct Driven<'a> {
    context: &'a SessionContext<'a>,
    launch: Launch,
    mode: &'static Headless,
    resumes: bool,
}

impl Headless {
    pub async fn start<'a>(
        &'static self,
        context: &'a SessionContext<'a>,
        launch: Result<Launch>,
    ) -> Result<Box<dyn Running + 'a>> {
        let launch = launch?;
        context.finish_preparing().await?;
        Ok(Box::new(Driven { context, launch, mode: self, resumes: context.resumes() }))
    }
}

impl Running for Driven<'_> {
    fn turn<'a>(&'a mut self, input: &'a TurnInput) -> BoxFuture<'a, Result<Ending>> {
        Box::pin(self.play(input))
    }

    /// It has exited with each turn.
    fn close(&mut self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async { Ok(()) })
    }
}

impl Driven<'_> {
    async fn play(&mut self, input: &TurnInput) -> Result<Ending> {
        let (context, mode) = (self.context, self.mode);
        let TurnInput::Prompt(prompt) = input else { return Err(unobserved!("a headless turn is a prompt")) };
        let launch = self.launch.clone().args(mode.resume.iter().filter(|_| self.resumes));
        let launch = launch.args([format!("{}={prompt}", mode.prompt)]);
        let (process, signals) = context.spawn(&launch)?;
        let mut finished = std::pin::pin!(context.sandbox.finish(process));
        let (output, cut_short) = tokio::select! {
            output = &mut finished => (output?, None),
            () = context.model.stalled() => {
                signals.send(Signal::INT);
                (finished.await?, Some(Ending::Interrupted))
            }
            hung = context.until_hung(|| (mode.is_asking)(context)) => {
                hung?;
                signals.send(Signal::KILL);
                (finished.await?, Some(Ending::Hung))
            }
        };
        context.journal.transcribe("exit", format!("{} {}{}", output.code, output.stdout, output.stderr));
        output.stderr.lines().filter(|line| (mode.is_notice)(line)).for_each(|line| context.journal.notice(line));
        // A prompt that a hook cancelled leaves no conversation to go on with.
        let reached_model = !context.journal.read().facts.requests.is_empty();
        self.resumes = reached_model;
        match (cut_short, output.code) {
            (Some(ending), _) => Ok(ending),
            (_, 0) => Ok(Ending::Completed),
            (_, code) if reached_model || mode.refusals.contains(&code) => Ok(Ending::Failed),
            _ => Err(unobserved!("the agent ended with {}", output.complaint())),
        }
    }
}

/// For `Driver::lacks`, where a headless mode is driven for one turn only.
pub fn later_turns(setup: &Setup) -> Option<&'static str> {
    setup.steps.iter().skip(1).any(|step| step.action.is_the_users()).then_some("second turn").or(commands(setup))
}

/// For `Driver::lacks`, where an interface takes only prompts.
pub fn commands(setup: &Setup) -> Option<&'static str> {
    let compacts = setup.steps.iter().any(|step| step.action == Action::Compact);
    compacts.then_some("compaction").or(super::slash_commands(setup))
}
