//! Writes docs/behaviour.md from the corpus's expectations, and tests that the file is current.

use std::collections::BTreeSet;
use std::fmt::Write;

use semver::Version;

use super::markdown::{self, code};
use crate::agent::Agent;
use crate::generated::{BLESS, assert_current, repository};
use crate::observation::{Ending, HookStatus, Outcome};
use crate::project::read_scenarios;
use crate::scenario::{Expect, HookExpect, Interface, Means, Scenario};
use crate::text;

const INTRODUCTION: &str = "\
# What each agent really honours

Each row is a scenario, and each cell sums up what `hookproof run NAME` holds that agent to. The \
[support matrix](commands.md#the-support-matrix) has the evidence. A cell with no \
release is expected of every supported one; the tests run the pinned releases, and `--agent` runs any other. \
A dash means that the scenario says nothing of that agent.
";

fn page(scenarios: &[Scenario]) -> String {
    let mut out = format!("{INTRODUCTION}\nThis page is generated from `scenarios/` by `{BLESS}`.\n");
    let (open, others): (Vec<&Scenario>, Vec<&Scenario>) = scenarios
        .iter()
        .partition(|scenario| scenario.expects.iter().any(|expect| expect.expects_fail_open(scenario.means)));
    out += "\n## Fail-opens\n\nThe hook means to stop or question a call, and on some release the call runs unasked.\n";
    out += &table(&open);
    let topic = |scenario: &Scenario| scenario.name.split('/').next().unwrap_or_default().to_owned();
    for name in others.iter().map(|scenario| topic(scenario)).collect::<BTreeSet<_>>() {
        let members: Vec<&Scenario> = others.iter().copied().filter(|scenario| topic(scenario) == name).collect();
        _ = write!(out, "\n## {}\n{}", markdown::text(&name), table(&members));
    }
    out
}

/// It has a column for each agent that any of the scenarios speaks of.
fn table(scenarios: &[&Scenario]) -> String {
    let is_spoken_of = |agent: &Agent| scenarios.iter().any(|scenario| scenario.applies_to(agent.name()));
    let agents = Agent::all().into_iter().filter(is_spoken_of).collect::<Vec<_>>();
    let titles = agents.iter().map(|agent| agent.title()).collect::<Vec<_>>();
    let mut out =
        format!("\n| Scenario | Hook means | {} |\n|---|---|{}\n", titles.join(" | "), "---|".repeat(agents.len()));
    for scenario in scenarios {
        let (name, means) = (code(&scenario.name), text::word(&scenario.means));
        let cells = agents.iter().map(|agent| cell(scenario, *agent)).collect::<Vec<_>>().join(" | ");
        _ = writeln!(out, "| {name}<br>{} | {means} | {cells} |", sentence(&scenario.about));
    }
    out
}

/// What an agent does, and then what it does in a terminal, where that reads differently.
fn cell(scenario: &Scenario, agent: Agent) -> String {
    let mut in_terminal = scenario.clone();
    in_terminal.ask_for(Some(Interface::Terminal));
    match (history(scenario, agent), history(&in_terminal, agent)) {
        (usual, other) if usual == other => usual,
        (usual, other) => format!("{usual}<br>*In a terminal:* {other}"),
    }
}

/// Prose in which backticks mark code.
pub fn sentence(about: &str) -> String {
    let piece = |(at, piece): (usize, &str)| match (at % 2, piece.trim()) {
        (1, _) => code(piece),
        (_, "") => piece.to_owned(),
        (_, words) => piece.replacen(words, &markdown::text(words), 1),
    };
    about.replace('\n', " ").split('`').enumerate().map(piece).collect()
}

/// What an agent does, for each range of releases.
fn history(scenario: &Scenario, agent: Agent) -> String {
    let oldest = Version::new(0, 0, 1);
    let own = scenario.expects.iter().filter(|expect| expect.applies_to(agent.name()));
    let starts: BTreeSet<&Version> = own.map(|expect| expect.since.as_ref().unwrap_or(&oldest)).collect();
    let mut ranges: Vec<(&Version, String)> = starts
        .into_iter()
        .filter_map(|start| Some((start, happening(scenario, scenario.expect(agent, start)?))))
        .collect();
    ranges.dedup_by(|later, earlier| later.1 == earlier.1);
    let range = |(at, (start, what)): (usize, &(&Version, String))| match ranges.get(at + 1) {
        _ if **start != oldest => format!("*From {start}:* {what}"),
        Some((next, _)) => format!("*Before {next}:* {what}"),
        None => what.clone(),
    };
    if ranges.is_empty() {
        "–".to_owned()
    } else {
        ranges.iter().enumerate().map(range).collect::<Vec<_>>().join("<br>")
    }
}

/// The one thing that a reader wants to know of an expectation, given what the hook is for.
fn happening(scenario: &Scenario, expect: &Expect) -> String {
    let call = expect.calls.last().cloned().unwrap_or_else(|| expect.last_call());
    let hooks = &scenario.setup.hooks;
    let every_hook = |test: fn(&HookExpect) -> bool| {
        !hooks.is_empty() && (0..hooks.len()).all(|at| expect.hook_at(at).is_some_and(test))
    };
    let never_fires = call.hooked == Some(false) || every_hook(|hook| hook.fired == Some(0));
    let hook_fails = every_hook(|hook| hook.status == Some(HookStatus::Failed));
    let one_never_fires = expect.hooks.iter().any(|hook| hook.fired == Some(0));
    if expect.expects_fail_open(scenario.means) {
        let is_on_prompt =
            |hook| Agent::all().iter().any(|agent| agent.dialect.event_of(hook) == agent.dialect.prompt_event());
        let how = match call.outcome {
            _ if never_fires => "no hook fires",
            _ if one_never_fires => "a hook never fires",
            _ if hook_fails => "the hook counts as failed",
            Some(Outcome::NotReached) => "the model gets the text later",
            _ if hooks.iter().any(is_on_prompt) => "the model gets the text",
            _ => "the call runs unasked",
        };
        return format!("**Fails open:** {how}");
    }
    let answers = serde_json::json!(hooks).to_string();
    let is_from_hook = |text: &String| answers.contains(text.trim_matches(['^', '$']));
    let tells_model = !expect.model_input.is_empty() || call.model_saw.iter().any(is_from_hook);
    let is_about_the_call = matches!(scenario.means, Means::Block | Means::Ask | Means::Allow | Means::Rewrite);
    let goes_on = expect.model_requests.as_ref().is_some_and(|turns| turns.iter().any(|requests| *requests > 2));
    let ends_early = matches!(expect.ended, Some(Ending::Stopped | Ending::Interrupted));
    let was_blocked_before = expect.calls.iter().rev().skip(1).any(|call| call.outcome == Some(Outcome::Blocked));
    let phrase = match (scenario.means, call.outcome) {
        _ if expect.lacks.as_ref().is_some_and(|lacks| lacks.event.is_some()) => "No such event",
        _ if expect.lacks.is_some() => "No such tool",
        (Means::Inform, _) if tells_model => "The model is told",
        (Means::Inform, _) if !expect.notices.is_empty() => "The user is told",
        (_, Some(Outcome::Rewritten)) => "Runs rewritten",
        (Means::Rewrite, Some(Outcome::Ran) | None) if tells_model => "The result is replaced",
        _ if call.prompted == Some(true) => "The user is asked",
        _ if call.reviewed == Some(true) => "The reviewer is asked",
        (_, Some(Outcome::Blocked))
            if ends_early || expect.ended == Some(Ending::Failed) || expect.model_requests == Some(vec![1]) =>
        {
            "Blocked, and the turn ends"
        }
        (_, Some(Outcome::Blocked)) if one_never_fires => "Blocked, though one hook never fires",
        (_, Some(Outcome::Blocked)) => "Blocked",
        (_, Some(Outcome::Refused)) => "The agent refuses the call",
        (_, Some(Outcome::Ran)) if was_blocked_before => "One call is blocked, and a later one runs",
        (Means::Stop, Some(Outcome::Ran)) if ends_early => "Runs, then the turn ends",
        (_, Some(Outcome::NotReached)) => "The turn ends before the call",
        (Means::Stop | Means::Block, _) if ends_early => "The turn ends",
        _ if never_fires => "No hook fires",
        _ if hook_fails => "The hook counts as failed",
        (Means::Continue, _) if tells_model || goes_on => "The turn goes on",
        (Means::Rewrite, _) => "Nothing changes",
        (_, Some(Outcome::Ran)) if is_about_the_call && call.prompted == Some(false) => "Runs unasked",
        (_, Some(Outcome::Ran)) if is_about_the_call => "Runs",
        _ if tells_model => "The model is told",
        _ if !expect.notices.is_empty() => "The user is told",
        (Means::Observe | Means::Block, _) if !expect.model_never_saw.is_empty() => {
            "Some output never reaches the model"
        }
        _ if !expect.model_never_saw.is_empty() => "The model is not told",
        (Means::Stop | Means::Continue, _) if expect.ended.is_some() => "No effect on the turn",
        _ if one_never_fires => "Only some hooks fire",
        _ => "The hook fires",
    };
    phrase.to_owned()
}

#[test]
fn the_page_is_current() {
    assert_current("docs/behaviour.md", &page(&read_scenarios(&[repository().join("scenarios")]).unwrap()));
}

#[test]
fn a_range_ends_where_the_next_begins() {
    let does = |since: Option<&str>, outcome| Expect {
        since: since.map(|since| since.parse().unwrap()),
        outcome: Some(outcome),
        ..Expect::default()
    };
    let expects = vec![does(Some("2.0.0"), Outcome::Blocked), does(None, Outcome::Ran)];
    assert_eq!(
        history(&Scenario { means: Means::Block, expects, ..Scenario::default() }, Agent::all()[0]),
        "*Before 2.0.0:* **Fails open:** the call runs unasked<br>*From 2.0.0:* Blocked"
    );
}
