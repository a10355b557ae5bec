//! Writes docs/coverage.md from the pins and the corpus, and tests that no event or tool is left unexplained.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use super::behaviour::sentence;
use super::markdown::code;
use crate::agent::Agent;
use crate::generated::{BLESS, assert_current, repository};
use crate::model::{Input, ToolCall};
use crate::observation::Outcome;
use crate::project::{Project, read_scenarios};
use crate::release::ReleaseId;
use crate::scenario::{Expect, Scenario};
use crate::vendor::Vendored;
use crate::{session, stored, text};

const INTRODUCTION: &str = "\
# What the corpus covers

Every event and tool of each pin, with one scenario that covers it, or the reason that none can. An event is covered \
where a scenario expects its hook to fire. A tool is covered where a scenario calls it with a hook on calls, and says what came of \
that. `a/b` is the tool `b` in the namespace `a`, or called from a script of the tool `a`. A dash means that the release lacks it.
";

/// For each event or tool of a release, the scenario that covers it.
type Column = BTreeMap<String, Option<String>>;

/// The scenarios that run on a release, the plainest first.
fn running<'a>(scenarios: &'a [Scenario], id: &ReleaseId) -> Vec<(&'a Scenario, &'a Expect)> {
    let running = scenarios.iter().filter(|scenario| scenario.runs_on(id.agent, &id.version));
    let mut running: Vec<_> =
        running.filter_map(|scenario| Some((scenario, scenario.expect(id.agent, &id.version)?))).collect();
    let is_apart = |name: &str| !["events/", "tools/"].iter().any(|folder| name.starts_with(folder));
    running.sort_by_key(|(it, _)| (is_apart(&it.name), it.setup.hooks.len(), it.setup.steps.len(), it.name.len()));
    running
}

fn events(scenarios: &[Scenario], id: &ReleaseId, pin: &Vendored) -> Column {
    let running = running(scenarios, id);
    let covering = |event: &str| {
        let found = running.iter().find(|(scenario, expect)| {
            let fires = |at| expect.hook_at(at).is_none_or(|hook| hook.fired != Some(0));
            let mut hooks = scenario.setup.hooks.iter().enumerate();
            hooks.any(|(at, hook)| id.agent.dialect.event_of(hook) == event && fires(at))
        });
        found.map(|(scenario, _)| scenario.name.clone())
    };
    pin.events().into_iter().map(|event| (event.clone(), covering(&event))).collect()
}

fn tools(scenarios: &[Scenario], id: &ReleaseId, pin: &Vendored) -> Column {
    let calls: Vec<(&Scenario, ToolCall)> = running(scenarios, id)
        .into_iter()
        .flat_map(|(scenario, expect)| {
            judged_calls(id.agent, scenario, expect).into_iter().map(move |call| (scenario, call))
        })
        .collect();
    let covering = |tool: &str| calls.iter().find(|(_, call)| is_call_of(call, tool)).map(|(it, _)| it.name.clone());
    pin.tools().into_values().flat_map(BTreeMap::into_keys).map(|tool| (tool.clone(), covering(&tool))).collect()
}

/// The calls that a scenario is about. Others only prepare for those.
fn judged_calls(agent: Agent, scenario: &Scenario, expect: &Expect) -> Vec<ToolCall> {
    let dialect = &agent.dialect;
    let is_hooked = scenario.setup.hooks.iter().any(|hook| dialect.syntax.is_about_a_call(dialect.event_of(hook)));
    let calls = session::tool_calls(agent, &scenario.setup);
    let count = calls.keys().last().map_or(0, |last| last + 1);
    let is_judged = |at: usize| {
        let call = expect.call(at, count);
        call.hooked.is_some() || call.outcome.is_some_and(|outcome| at + 1 == count || outcome == Outcome::Blocked)
    };
    calls.into_iter().filter(|(at, _)| is_hooked && is_judged(*at)).map(|(_, call)| call).collect()
}

fn is_call_of(call: &ToolCall, tool: &str) -> bool {
    match (tool.split_once('/'), &call.input) {
        (None, _) => call.name == tool,
        (Some((outer, inner)), Input::Freeform(script)) if call.name == outer => {
            script.contains(&format!("\"{inner}\""))
        }
        (Some((namespace, name)), _) => call.namespace.as_deref() == Some(namespace) && call.name == name,
    }
}

/// Takes the reasons that it uses out of `unused`. A row with neither a scenario nor a reason is an error.
fn table(
    kind: &str,
    columns: &[(&ReleaseId, Column)],
    reasons: &BTreeMap<String, String>,
    unused: &mut BTreeSet<String>,
) -> Result<String, String> {
    let versions: Vec<String> = columns.iter().map(|(id, _)| id.version.to_string()).collect();
    let mut out = format!("\n| {kind} | {} |\n|---|{}\n", versions.join(" | "), "---|".repeat(columns.len()));
    let mut unexplained = Vec::new();
    for name in columns.iter().flat_map(|(_, column)| column.keys()).collect::<BTreeSet<_>>() {
        let reason = reasons.iter().find(|(pattern, _)| text::fits_start(pattern, name));
        let cell = |(id, column): &(&ReleaseId, Column)| match (column.get(name), reason) {
            (None, _) => "–".to_owned(),
            (Some(Some(scenario)), _) => code(scenario),
            (Some(None), Some((pattern, reason))) => {
                unused.remove(pattern);
                format!("**Not covered.** {}", sentence(reason))
            }
            (Some(None), None) => {
                unexplained.push(format!("{name} on {id}"));
                String::new()
            }
        };
        _ = writeln!(out, "| {} | {} |", code(name), columns.iter().map(cell).collect::<Vec<_>>().join(" | "));
    }
    if unexplained.is_empty() { Ok(out) } else { Err(format!("no scenario covers {}", unexplained.join(", "))) }
}

fn page(scenarios: &[Scenario]) -> Result<String, String> {
    let mut out = format!("{INTRODUCTION}\nThis page is generated by `{BLESS}`.\n");
    let (pins, _) = Project::around(&repository()).unwrap().pins().unwrap();
    for agent in Agent::all() {
        let file = format!("harness/src/agent/{agent}/uncovered.toml");
        let reasons: BTreeMap<String, String> =
            toml::from_str(&stored::read_text(&repository().join(&file)).unwrap()).unwrap();
        let mut unused = reasons.keys().cloned().collect();
        _ = write!(out, "\n## {}\n", agent.title());
        for (kind, column) in [("Event", events as fn(&[Scenario], &ReleaseId, &Vendored) -> Column), ("Tool", tools)] {
            let own = pins.iter().filter(|id| id.agent == agent);
            let columns: Vec<_> = own.map(|id| (id, column(scenarios, id, &Vendored::built_in(id).unwrap()))).collect();
            out += &table(kind, &columns, &reasons, &mut unused)
                .map_err(|gap| format!("{gap}; write one, or give the reason in {file}"))?;
        }
        if let Some(name) = unused.first() {
            return Err(format!("{file} gives a reason for {name}, which needs none"));
        }
    }
    Ok(out)
}

fn corpus() -> Vec<Scenario> {
    read_scenarios(&[repository().join("scenarios")]).unwrap()
}

#[test]
fn the_page_is_current() {
    assert_current("docs/coverage.md", &page(&corpus()).unwrap_or_else(|gap| panic!("{gap}")));
}

#[test]
fn a_tool_whose_scenarios_have_no_hook_is_not_covered() {
    let mut scenarios = corpus();
    scenarios.iter_mut().filter(|it| it.name.starts_with("tools/others-of")).for_each(|it| it.setup.hooks.clear());
    assert!(page(&scenarios).unwrap_err().starts_with("no scenario covers"));
}
