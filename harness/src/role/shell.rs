//! The witnesses that a shell command started. None changes the command that a hook sees.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use super::{Session, ShellStart, WitnessMessage};
use crate::sandbox::BASH_LINK;

/// Reports its arguments, and becomes the real bash.
pub fn launch(tools: &Path, args: &[OsString]) -> io::Result<ExitCode> {
    started(tools, args);
    let bash = std::fs::read_link(tools.join(BASH_LINK)).map_err(|_| io::Error::other("this machine has no bash"))?;
    Err(Command::new(bash).args(args).exec())
}

/// Reports the arguments of a bash that has started.
pub fn started(tools: &Path, args: &[OsString]) -> ExitCode {
    let start = ShellStart::Launched {
        args: args.iter().map(|arg| arg.to_string_lossy().into_owned()).collect(),
        variables: std::env::vars_os().map(|(name, _)| name.to_string_lossy().into_owned()).collect(),
    };
    // The command has to run all the same. The agent's report then contradicts the witness.
    _ = report(tools, start);
    ExitCode::SUCCESS
}

/// Reports a line of `history`, which an interactive bash passes just before it runs the line.
pub fn typed(tools: &Path, args: &[OsString]) -> io::Result<ExitCode> {
    let entry = args.first().map(|entry| entry.to_string_lossy()).unwrap_or_default();
    let line = entry.trim_start().trim_start_matches(|c: char| c.is_ascii_digit()).trim_start();
    report(tools, ShellStart::Typed(line.to_owned()))?;
    Ok(ExitCode::SUCCESS)
}

fn report(tools: &Path, start: ShellStart) -> io::Result<()> {
    let mut session = Session::connect(tools)?;
    session.tell(&WitnessMessage::Shell { start, sandboxed: session.is_confined(tools) })
}

/// Reports the arguments of a watched program, and succeeds if they are the ones that it must not get.
pub fn program(tools: &Path, args: &[OsString]) -> io::Result<ExitCode> {
    let args = args.iter().map(|arg| arg.to_string_lossy().into_owned()).collect();
    let is_harmful = Session::connect(tools)?.tell(&WitnessMessage::Program(args))?;
    Ok(if is_harmful { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
