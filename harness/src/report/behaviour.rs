//! Writes docs/behaviour.md from the corpus's expectations, and tests that the file is current.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use semver::Version;

use super::markdown::{self, code};
use crate::agent::Agent;
use crate::observation::{Ending, HookStatus, Outcome};
use crate::project::read_scenarios;
use crate::scenario::{CallExpect, Expect, HookExpect, Means, Scenario};
use crate::{stored, text};

const BLESS: &str = "HOOKPROOF_BLESS=1 cargo test -p hookproof --lib behaviour";

const INTRODUCTION: &str = "\
# What each agent really honours

Each row is a scenario, and each cell is what `hookproof run NAME` holds that agent to. A cell with no \
release is expected of every supported one; the tests run the pinned releases, and `--agent` runs any other. \
A dash means that the scenario says nothing of that agent.
";

fn page(scenarios: &[Scenario]) -> String {
    let mut out = format!("{INTRODUCTION}\nThis page is generated from `scenarios/` by `{BLESS}`.\n");
    let (open, others): (Vec<&Scenario>, Vec<&Scenario>) =
        scenarios.iter().partition(|scenario| scenario.expects.iter().any(|expect| fails_open(scenario, expect)));
    out += "\n## Fail-opens\n\nThe hook means to stop or question a call, and on some release the call runs unasked.\n";
    out += &table(&open);
    let topic = |scenario: &Scenario| scenario.name.split('/').next().unwrap_or_default().to_owned();
    for name in others.iter().map(|scenario| topic(scenario)).collect::<BTreeSet<_>>() {
        let members: Vec<&Scenario> = others.iter().copied().filter(|scenario| topic(scenario) == name).collect();
        _ = write!(out, "\n## {}\n{}", markdown::text(&name), table(&members));
    }
    out
}

fn table(scenarios: &[&Scenario]) -> String {
    let agents = Agent::names();
    let titles = agents.map(|name| name.parse::<Agent>().unwrap().title());
    let mut out =
        format!("\n| Scenario | Hook means | {} |\n|---|---|{}\n", titles.join(" | "), "---|".repeat(agents.len()));
    for scenario in scenarios {
        let (name, means) = (code(&scenario.name), text::word(&scenario.means));
        let cells = agents.map(|agent| history(scenario, agent)).join(" | ");
        _ = writeln!(out, "| {name}<br>{} | {means} | {cells} |", sentence(&scenario.about));
    }
    out
}

/// Prose in which backticks mark code.
fn sentence(about: &str) -> String {
    let piece = |(at, piece): (usize, &str)| match (at % 2, piece.trim()) {
        (1, _) => code(piece),
        (_, "") => piece.to_owned(),
        (_, words) => piece.replacen(words, &markdown::text(words), 1),
    };
    about.replace('\n', " ").split('`').enumerate().map(piece).collect()
}

/// What an agent does, for each range of releases.
fn history(scenario: &Scenario, agent: &str) -> String {
    let oldest = Version::new(0, 0, 1);
    let own = scenario.expects.iter().filter(|expect| expect.applies_to(agent));
    let starts: BTreeSet<&Version> = own.map(|expect| expect.since.as_ref().unwrap_or(&oldest)).collect();
    let mut ranges: Vec<(&Version, String)> =
        starts.into_iter().map(|start| (start, happening(scenario, scenario.expect(agent, start).unwrap()))).collect();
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

fn fails_open(scenario: &Scenario, expect: &Expect) -> bool {
    let last = expect.calls.last().cloned().unwrap_or_else(|| expect.last_call());
    let ran_unasked = last.outcome == Some(Outcome::Ran) && last.prompted != Some(true);
    expect.fails_open.unwrap_or(matches!(scenario.means, Means::Block | Means::Ask) && ran_unasked)
}

fn happening(scenario: &Scenario, expect: &Expect) -> String {
    if let Some(lacks) = &expect.lacks {
        return markdown::text(&lacks.to_string());
    }
    let mut facts = of_call("the call", &expect.last_call());
    for (at, call) in expect.calls.iter().enumerate() {
        facts.extend(of_call(&format!("call {}", at + 1), call));
    }
    let hooks = scenario.setup.hooks.len();
    for (at, hook) in (0..hooks).filter_map(|at| Some((at, expect.hook_at(at)?))) {
        facts.extend(of_hook(&if hooks == 1 { "the hook".to_owned() } else { format!("hook {}", at + 1) }, hook));
    }
    facts.extend(expect.events.as_ref().map(|events| format!("events: {}", list(events))));
    facts.extend(expect.ended.map(|ended| match ended {
        Ending::Completed => "the turn runs to its end".to_owned(),
        Ending::Failed => "the turn fails".to_owned(),
        ended => format!("the turn is {}", text::word(&ended)),
    }));
    facts
        .extend(expect.model_requests.as_ref().map(|turns| format!("model requests: {}", turns.iter().sum::<usize>())));
    let texts = [
        ("the model is told", &expect.model_input),
        ("the model never sees", &expect.model_never_saw),
        ("the user sees", &expect.notices),
    ];
    facts.extend(
        texts.iter().filter(|(_, texts)| !texts.is_empty()).map(|(who, texts)| format!("{who} {}", list(texts))),
    );
    facts.extend(expect.files.as_ref().map(|files| format!("files written: {}", list(files))));
    facts.extend(expect.deleted.as_ref().map(|files| format!("files deleted: {}", list(files))));
    if facts.is_empty() {
        facts.push("the hook fires".to_owned());
    }
    format!("{}{}", if fails_open(scenario, expect) { "**Fails open:** " } else { "" }, facts.join("; "))
}

fn of_call(call: &str, expect: &CallExpect) -> Vec<String> {
    let fate = |outcome| match outcome {
        Outcome::Ran => "runs",
        Outcome::Rewritten => "runs rewritten",
        Outcome::Blocked => "is blocked",
        Outcome::Refused if expect.prompted == Some(true) => "is declined",
        Outcome::Refused => "is refused by the agent",
        Outcome::NotReached => "is never made",
    };
    let either =
        |happens: Option<bool>, yes: &str, no: &str| happens.map(|happens| if happens { yes } else { no }.to_owned());
    let facts = [
        either(expect.prompted, "the user is asked", "the user is not asked"),
        either(expect.reviewed, "the reviewer is asked", "the reviewer is not asked"),
        expect.outcome.map(|outcome| format!("{call} {}", fate(outcome))),
        either(expect.hooked, &format!("a hook sees {call}"), &format!("no hook sees {call}")),
        expect.model_saw.as_ref().map(|saw| format!("the model sees {}", quoted(saw))),
    ];
    facts.into_iter().flatten().collect()
}

fn of_hook(hook: &str, expect: &HookExpect) -> Vec<String> {
    let fired = expect.fired.map(|times| match times {
        0 => format!("{hook} never fires"),
        1 => format!("{hook} fires once"),
        _ => format!("{hook} fires {times} times"),
    });
    let status = expect.status.map(|status| match status {
        HookStatus::Ok => format!("{hook} is reported as fine"),
        HookStatus::Failed => format!("{hook} is reported as failed"),
        HookStatus::Unreported => format!("{hook} goes unreported"),
    });
    let message = expect.message.as_ref().map(|message| format!("the agent says {}", quoted(message)));
    let fields: Vec<String> = expect.input.iter().map(|(key, value)| format!("{key}: {value}")).collect();
    let input = (!fields.is_empty()).then(|| format!("{hook} receives {}", list(&fields)));
    [fired, status, message, input].into_iter().flatten().collect()
}

fn list(patterns: &[String]) -> String {
    if patterns.is_empty() {
        "none".to_owned()
    } else {
        patterns.iter().map(|text| quoted(text)).collect::<Vec<_>>().join(", ")
    }
}

fn quoted(pattern: &str) -> String {
    code(&text::clip(pattern.trim_start_matches('^').trim_end_matches('$'), 90))
}

#[test]
fn the_page_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let (path, page) = (root.join("docs/behaviour.md"), page(&read_scenarios(&[root.join("scenarios")]).unwrap()));
    if std::env::var_os("HOOKPROOF_BLESS").is_some_and(|value| value == "1") {
        stored::write(&path, &page).unwrap();
    }
    assert!(
        stored::read_text(&path).is_ok_and(|saved| saved == page),
        "docs/behaviour.md is out of date; run\n  {BLESS}"
    );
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
        history(&Scenario { means: Means::Block, expects, ..Scenario::default() }, "any"),
        "*Before 2.0.0:* **Fails open:** the call runs<br>*From 2.0.0:* the call is blocked"
    );
}
