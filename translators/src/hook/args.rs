//! The hook's command line.

use std::{ffi::OsString, time::Duration};

use hookproof_policy::Goal;
use lexopt::prelude::*;

use crate::translate::is_a_channel;
use crate::{Agent, Channels, Verdict};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(5);
/// Keeps every deadline far from overflow.
const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;

pub(super) enum Request {
    Help,
    Version,
    Answer(Options),
}

pub(super) struct Options {
    pub agent: Agent,
    pub source: Source,
    /// What the built-in policy protects.
    pub goals: Vec<Goal>,
    pub on_error: OnError,
    pub timeout: Duration,
    pub parallel: bool,
    pub common_event: bool,
    pub channels: Channels,
    /// The events that `--channel` names.
    pub named: Vec<String>,
}

/// Where the verdict comes from.
pub(super) enum Source {
    Verdict(Verdict),
    Policies(Vec<OsString>),
}

#[derive(Clone, Copy)]
pub(super) enum OnError {
    Deny,
    Allow,
}

pub(super) fn parse(args: impl IntoIterator<Item = OsString>) -> Result<Request, lexopt::Error> {
    let (mut agent, mut verdict, mut on_error, mut timeout) = (None, None, None, None);
    let (mut policies, mut goals) = (Vec::new(), Vec::new());
    let mut named = Vec::new();
    let (mut parallel, mut common_event) = (false, false);
    let mut channels = Channels::Default;

    let mut parser = lexopt::Parser::from_args(args);
    while let Some(arg) = parser.next()? {
        match arg {
            Long("agent") => set(&mut agent, "--agent", &mut parser, str::parse)?,
            Long("verdict") => set(&mut verdict, "--verdict", &mut parser, str::parse)?,
            Long("on-error") => set(&mut on_error, "--on-error", &mut parser, parse_on_error)?,
            Long("timeout") => set(&mut timeout, "--timeout", &mut parser, parse_timeout)?,
            Long("policy") => policies.push(parser.value()?),
            Long("protects") => {
                goals.push(parser.value()?.string()?.parse().map_err(|error| format!("--protects: {error}"))?)
            }
            Long("channel") => named.push(parse_channel(parser.value()?.string()?)?),
            Long("parallel") => parallel = true,
            Long("common-event") => common_event = true,
            Long("all-channels") => channels = Channels::All,
            Short('h') | Long("help") => return Ok(Request::Help),
            Short('V') | Long("version") => return Ok(Request::Version),
            _ => return Err(arg.unexpected()),
        }
    }

    Ok(Request::Answer(Options {
        agent: agent.ok_or_else(|| format!("missing --agent: give one of {}", Agent::names()))?,
        source: match (verdict, policies.is_empty() && goals.is_empty()) {
            (Some(verdict), true) => Source::Verdict(verdict),
            (None, false) => Source::Policies(policies),
            (None, true) => return Err("missing --policy or --verdict, or --protects".into()),
            (Some(_), false) => {
                return Err("give --policy or --verdict, not both; --protects counts as a policy".into());
            }
        },
        goals,
        on_error: on_error.unwrap_or(OnError::Deny),
        timeout: timeout.unwrap_or(DEFAULT_TIMEOUT),
        parallel,
        common_event,
        channels,
        named,
    }))
}

/// Reads the value of a flag that may be given once.
fn set<T, E: std::fmt::Display>(
    slot: &mut Option<T>,
    flag: &str,
    parser: &mut lexopt::Parser,
    parse: impl FnOnce(&str) -> Result<T, E>,
) -> Result<(), lexopt::Error> {
    let value = parse(&parser.value()?.string()?).map_err(|error| format!("{flag}: {error}"))?;
    match slot.replace(value) {
        None => Ok(()),
        Some(_) => Err(format!("{flag} is given twice").into()),
    }
}

/// A name that opens nothing would leave its event unguarded in silence.
fn parse_channel(name: String) -> Result<String, String> {
    match is_a_channel(&name.as_str().into()) {
        true => Ok(name),
        false => Err(format!("--channel: no verdict has an effect on an event named {name:?}")),
    }
}

fn parse_on_error(text: &str) -> Result<OnError, String> {
    match text {
        "deny" => Ok(OnError::Deny),
        "allow" => Ok(OnError::Allow),
        _ => Err(format!("expected deny or allow, not {text:?}")),
    }
}

fn parse_timeout(text: &str) -> Result<Duration, String> {
    match text.parse() {
        Ok(seconds) if seconds > 0.0 && seconds <= MAX_TIMEOUT_SECONDS => Ok(Duration::from_secs_f64(seconds)),
        _ => Err(format!("expected seconds, above 0 and at most {MAX_TIMEOUT_SECONDS}, not {text:?}")),
    }
}
