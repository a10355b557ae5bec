//! The scripted hook, and the recorder that explains a user's hook.

use std::ffi::{OsStr, OsString};
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use rustix::process::Signal;
use serde::{Deserialize, Serialize};

use super::{Session, TRANSLATOR, WitnessMessage};
use crate::journal::Printed;
use crate::text;

pub const IGNORE_INPUT: &str = "--ignore-input";

/// What a scripted hook does in one firing.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct HookScript {
    pub printed: Printed,
    /// The translator's arguments, where it gives the answer.
    pub translator: Option<Vec<String>>,
    pub delay: Duration,
    pub hang: bool,
    pub signal: Option<i32>,
    pub orphan: bool,
}

/// `hookproof-scripted POSITION [--ignore-input]`
pub fn scripted(tools: &Path, args: &[OsString]) -> io::Result<ExitCode> {
    let hook = args.first().and_then(|position| position.to_str()?.parse().ok());
    let input = if args.iter().any(|arg| arg == IGNORE_INPUT) { None } else { Some(read_input()?) };
    let mut session = Session::connect(tools)?;
    let script: HookScript = session.tell(&started(hook, None, input.as_deref()))?;
    std::thread::sleep(script.delay);
    let mut answer = match &script.translator {
        Some(args) => run(Command::new(tools.join(TRANSLATOR)).args(args), input.unwrap_or_default())?,
        None => Answer {
            stdout: script.printed.stdout.into(),
            stderr: script.printed.stderr.into(),
            exit: script.printed.exit,
        },
    };
    answer.exit.take_if(|_| script.hang || script.signal.is_some());
    let code = answer.give(&mut session)?;
    if script.orphan {
        Command::new("sleep").arg("3600").stdin(Stdio::null()).spawn()?;
    }
    if let Some(signal) = script.signal.and_then(Signal::from_named_raw) {
        rustix::process::kill_process(rustix::process::getpid(), signal)?;
    }
    if script.hang {
        loop {
            std::thread::park();
        }
    }
    Ok(code)
}

/// `hookproof-record EVENT COMMAND`
pub fn record(tools: &Path, args: &[OsString]) -> io::Result<ExitCode> {
    let [event, command] = args else { return Err(io::Error::other("expected an event and a command")) };
    let input = read_input()?;
    let mut session = Session::connect(tools)?;
    session.tell::<()>(&started(None, Some(event), Some(&input)))?;
    run(Command::new("bash").args([OsStr::new("-c"), command]), input)?.give(&mut session)
}

fn read_input() -> io::Result<Vec<u8>> {
    let mut input = Vec::new();
    io::stdin().read_to_end(&mut input)?;
    Ok(input)
}

fn started(hook: Option<usize>, event: Option<&OsStr>, input: Option<&[u8]>) -> WitnessMessage {
    let event = event.map(|event| event.to_string_lossy().into_owned());
    WitnessMessage::HookStarted { hook, event, input: input.map(|input| String::from_utf8_lossy(input).into_owned()) }
}

struct Answer {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
    exit: Option<i32>,
}

impl Answer {
    /// Tells the session first, since the agent may kill a hook that has answered.
    fn give(self, session: &mut Session) -> io::Result<ExitCode> {
        let printed =
            Printed { stdout: text::captured(&self.stdout), stderr: text::captured(&self.stderr), exit: self.exit };
        session.tell::<()>(&WitnessMessage::HookAnswered(printed))?;
        io::stdout().write_all(&self.stdout)?;
        io::stdout().flush()?;
        io::stderr().write_all(&self.stderr)?;
        Ok(ExitCode::from(self.exit.unwrap_or(128) as u8))
    }
}

fn run(command: &mut Command, input: Vec<u8>) -> io::Result<Answer> {
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
    let stdin = child.stdin.take();
    std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(&input)));
    let output = child.wait_with_output()?;
    Ok(Answer { stdout: output.stdout, stderr: output.stderr, exit: output.status.code() })
}
