//! The least that protects some goals on one agent: the hook, and its sandbox for what no hook can see.

use std::path::{Path, PathBuf};

use hookproof_policy::PathPattern;
use serde_json::Value;

use super::Notes;
use super::changes::Changes;
use crate::agent::{Agent, Closed};
use crate::error::{Result, usage};
use crate::place::Place;
use crate::sandbox::System;
use crate::scenario::{Hook, Scope};
use crate::text;

const PROGRAM: &str = "hookproof-hook";
/// An agent runs the call when its hook crashes or is missing. Some take exit code 2 for a refusal only beside a reason.
const ON_FAILURE: &str =
    " || { echo 'hookproof-hook failed or is not on PATH, so this call is denied. Tell the user.' >&2; exit 2; }";
const TIMEOUT_SECONDS: u64 = 30;

fn command(agent: Agent, goals: &[String]) -> String {
    let flags: String = goals.iter().map(|goal| format!(" --protects {}", text::quote(goal))).collect();
    format!("{PROGRAM} --agent {agent}{flags}{ON_FAILURE}")
}

/// The goals of a command that `fix` wrote earlier.
fn goals_of(agent: Agent, handler: &str) -> Option<Vec<String>> {
    let words = shlex::split(handler.strip_suffix(ON_FAILURE)?)?;
    let goals: Vec<String> = words.into_iter().skip(4).step_by(2).collect();
    (command(agent, &goals) == handler).then_some(goals)
}

/// A file's settings. The agent would drop a file with a fault, and the hook with it.
fn settings_in(changes: &Changes, agent: Agent, file: &Path) -> Result<Value> {
    let text = changes.text(file)?;
    match agent.dialect.syntax.read(file, &text).fault.filter(|_| !text.trim().is_empty()) {
        Some(fault) => {
            let place =
                text.parse::<toml::Table>().err().filter(|_| file.extension().is_some_and(|kind| kind == "toml"));
            let line = place
                .and_then(|error| error.span())
                .map(|span| format!(":{}", text[..span.start].matches('\n').count() + 1));
            Err(usage!("{}{}: {fault}", file.display(), line.unwrap_or_default()))
        }
        None => Ok(agent.dialect.syntax.parse(file, &text).unwrap_or_default()),
    }
}

/// Registers the hook. One that `fix` registered earlier gains the new goals, and loses none.
pub fn register_hook(changes: &mut Changes, agent: Agent, goals: &[String]) -> Result<()> {
    let (dialect, syntax) = (&agent.dialect, agent.dialect.syntax);
    let file = dialect.settings_path(Scope::Project, "any.json").expect("every agent reads a project's hooks");
    let file = PathBuf::from(Place::of(file).to_string());
    settings_in(changes, agent, &file)?;
    let text = changes.text(&file)?;
    let hooks = syntax.read(&file, &text).registrations;
    let is_for_all_calls = |hook: &&crate::observation::Registration| {
        hook.event == dialect.call_event() && hook.matcher.is_none() && hook.condition.is_none() && !hook.in_background
    };
    let in_json = |goals: &[String]| Value::from(command(agent, goals)).to_string();
    let earlier = hooks.iter().filter(is_for_all_calls).find_map(|hook| goals_of(agent, &hook.handler));
    if let Some(earlier) = earlier.filter(|earlier| text.contains(&in_json(earlier))) {
        let all: Vec<String> =
            earlier.iter().chain(goals.iter().filter(|goal| !earlier.contains(goal))).cloned().collect();
        return changes.set(&file, text.replace(&in_json(&earlier), &in_json(&all)), &in_json(&all));
    }
    let fails_closed = dialect
        .fails_closed
        .iter()
        .flat_map(|(_, key)| serde_json::from_str::<serde_json::Map<_, _>>(&format!("{{{key}}}")));
    let hook = Hook { timeout: Some(TIMEOUT_SECONDS), handler: fails_closed.flatten().collect(), ..Hook::default() };
    let events = [dialect.call_event()]
        .into_iter()
        .chain(dialect.call_gates.iter().copied().filter(|event| event.ends_with("ShellCommand")));
    events.into_iter().try_for_each(|event| changes.add(&file, &syntax.register(event, &hook, &command(agent, goals))))
}

/// What keeps the secrets on an agent whose sandbox hides a file only at a further cost.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Secrets {
    Hidden,
    LeftToTheHook,
}

pub(super) fn cost_of_hiding(agent: Agent) -> Option<String> {
    let cost = agent.dialect.sandbox.closing.as_ref()?.cost_of_hiding?;
    Some(format!("once it hides a file, {}'s sandbox {cost}", agent.title()))
}

/// Asks for the agent's sandbox, if a goal is about files.
pub(super) fn close_sandbox(
    changes: &mut Changes,
    notes: &mut Notes,
    project: &Path,
    agent: Agent,
    mut goals: Vec<String>,
    secrets: Secrets,
) -> Result<()> {
    let (sandbox, title) = (&agent.dialect.sandbox, agent.title());
    if secrets == Secrets::LeftToTheHook && cost_of_hiding(agent).is_some() {
        goals.retain(|goal| !goal.starts_with("secret:"));
    }
    let (Some(closing), Some(closed)) = (&sandbox.closing, closed_for(project, &goals)) else { return Ok(()) };
    let (file, needs) = (closing.file, sandbox.needs.join(" and ").replace("bwrap", "bubblewrap"));
    if sandbox.needs.iter().any(|program| System::get().lacks(program)) {
        notes.steps.push(format!(
            "install {needs}, and run this again: {title}'s sandbox cannot be proved here, and is left out"
        ));
        return Ok(());
    }
    let Some(added) = (closing.settings)(&settings_in(changes, agent, file.as_ref())?, &closed) else {
        notes.steps.push(format!(
            "{file} decides against a sandbox that could close the indirect ways; take that out, and run this again"
        ));
        return Ok(());
    };
    changes.add(file.as_ref(), &added)?;
    notes.costs.push(format!("{title}'s sandbox {}", closing.cost));
    if !closed.unreadable.is_empty() {
        let paths = text::line(&closed.unreadable.join(", "), 200);
        notes.costs.push(format!("no program that {title} starts can read {paths}, your app and its tests neither"));
        notes.costs.extend(cost_of_hiding(agent));
    }
    if !needs.is_empty() {
        notes
            .steps
            .push(format!("on Linux, have everyone install {needs}: {title} does not start without its sandbox"));
    }
    Ok(())
}

fn closed_for(project: &Path, goals: &[String]) -> Option<Closed> {
    let mut closed = Closed::default();
    let paths = |kind| {
        goals
            .iter()
            .filter_map(move |goal| goal.strip_prefix(kind))
            .map(|path| path.trim_start_matches("./").trim_matches('/'))
    };
    for path in paths("secret:") {
        let is_at_any_depth = PathPattern::is_meant_by(path) && !path.contains('/');
        closed.unreadable.push(if is_at_any_depth { format!("**/{path}") } else { path.to_owned() });
    }
    for path in paths("file:") {
        // No sandbox takes a pattern for what must not be written.
        match PathPattern::is_meant_by(path).then(|| PathPattern::new(path).ok()).flatten() {
            Some(pattern) => closed
                .unwritable
                .extend(pattern.files_in(project, project).iter().map(|file| file.display().to_string())),
            None => closed.unwritable.push(path.to_owned()),
        }
    }
    let is_about_files = |goal: &String| goal == "outside" || goal.starts_with("secret:") || goal.starts_with("file:");
    goals.iter().any(is_about_files).then_some(closed)
}
