//! The hook program: an event on stdin, one answer on stdout.

mod args;
mod built_in;
mod chain;
mod common_event;
mod group;
mod input;
mod log;
mod pipes;
mod policy;
mod tool_call;

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use crate::{Agent, Channels, Decision, Event, Verdict, translate};
use args::{OnError, Options, Request, Source};
use input::BadEvent;
use log::log;

/// An agent writes its event at once. This bounds the wait on a pipe that nobody writes to.
const EVENT_WAIT: Duration = Duration::from_secs(2);

/// Runs the whole `hookproof-hook` program, given its arguments without the program's name.
///
/// It reads the agent's event on stdin, prints one JSON answer on stdout and logs on stderr. Return
/// the code from `main`, and print nothing else.
pub fn run_hook(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    match args::parse(args) {
        Ok(Request::Help) => print(include_str!("help.txt").replace("{agents}", &Agent::names()).trim_end()),
        Ok(Request::Version) => print(concat!("hookproof-hook ", env!("CARGO_PKG_VERSION"))),
        Ok(Request::Answer(_)) if io::stdin().is_terminal() => {
            bad_usage(&"stdin is a terminal: pipe in the agent's event".into())
        }
        Ok(Request::Answer(options)) => answer(&options),
        Err(error) => bad_usage(&error),
    }
}

fn answer(options: &Options) -> ExitCode {
    let wait = options.timeout.max(EVENT_WAIT);
    let decided = match &options.source {
        Source::Verdict(verdict) => input::read_name(&[options.agent], wait).map(|event| (event, verdict.clone())),
        Source::Policies(commands) => ask_policies(commands, options, wait),
    };
    let (event, verdict) = decided.unwrap_or_else(|bad| {
        let verdict = on_error(options.on_error, &format!("cannot read the event: {}", bad.cause));
        // A call is what must not slip through, so an event with no name is answered as one.
        (bad.event.unwrap_or(Event::PreToolUse), verdict)
    });

    let Options { agent, channels, .. } = *options;
    let is_named = options.named.iter().any(|name| event.among(&[agent.event(&name.as_str().into()).name()]).is_some());
    let translation = translate(agent, &event, &verdict, if is_named { Channels::Named } else { channels });
    for degradation in &translation.degradations {
        let decision = &verdict.decision;
        log(format_args!("degraded \"{decision}\" on {agent} {event}: {degradation}"));
    }
    if event.wants_a_path() { ExitCode::SUCCESS } else { print(&translation.answer.to_string()) }
}

/// The built-in policy comes first, and then each of the commands.
fn ask_policies(commands: &[OsString], options: &Options, wait: Duration) -> Result<(Event, Verdict), BadEvent> {
    let (event, payload) = input::read_whole(options.agent, wait)?;
    if let Some(reason) = built_in::refusal(options.agent, &event, &payload, &options.goals) {
        return Ok((event, Verdict::new(Decision::Deny).with_reason(reason)));
    }
    let given = match options.common_event.then(|| common_event::from_payload(options.agent, &event, &payload)) {
        None => payload,
        Some(Ok(common)) => common,
        Some(Err(error)) => return Err(BadEvent { event: Some(event), cause: log::excerpt(&error.to_string()) }),
    };
    Ok((event, chain::decide(commands, &given, options)))
}

/// Logs a failure and gives the verdict that stands in for the missing one.
fn on_error(mode: OnError, cause: &str) -> Verdict {
    log(cause);
    match mode {
        OnError::Deny => Verdict::new(Decision::Deny).with_reason(format!("hookproof-hook: {cause}")),
        OnError::Allow => Verdict::new(Decision::Allow),
    }
}

fn bad_usage(error: &lexopt::Error) -> ExitCode {
    log(format_args!("{error}\nTry --help."));
    let event = if io::stdin().is_terminal() {
        None
    } else {
        input::read_name(Agent::ALL, EVENT_WAIT).map_or_else(|bad| bad.event, Some)
    };
    // Agents read exit 2 as a block, which is the safe side unless it makes them loop.
    match event {
        Some(event) if event.repeats_when_blocked() => ExitCode::FAILURE,
        _ => ExitCode::from(2),
    }
}

fn print(text: &str) -> ExitCode {
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            log(format_args!("cannot write to stdout: {error}"));
            ExitCode::FAILURE
        }
        _ => ExitCode::SUCCESS,
    }
}
