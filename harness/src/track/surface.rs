//! What changed in schemas, events and tools from one release to another.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use serde_json::{Value, json};

use super::facts;
use crate::agent::Agent;
use crate::agent::reach::Reach;
use crate::observation::Observation;
use crate::scenario::{Action, Scenario, Step, is_default};
use crate::vendor::{self, RUNTIME, SCHEMAS, Vendored, schema};
use crate::{session, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Behaviour,
    Event,
    Tool,
    Schema,
}

/// `before` or `after` is null where the subject is new or gone.
#[derive(Debug, Clone, Serialize)]
pub struct Change {
    pub kind: Kind,
    pub subject: String,
    pub before: Value,
    pub after: Value,
    /// A guard that held now fails open.
    #[serde(skip_serializing_if = "is_default")]
    pub fails_open: bool,
    /// A new tool or event that no scenario covers.
    #[serde(skip_serializing_if = "is_default")]
    pub uncovered: bool,
    /// The new tool, or a tool's new arguments, that have neither a way in a goal nor a reason for having none.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub without_way: Vec<String>,
}

/// The events and tools that scenarios reach.
#[derive(Default)]
pub struct Coverage {
    events: BTreeSet<String>,
    tools: BTreeSet<String>,
}

impl Coverage {
    pub fn of<'a>(
        agent: Agent,
        scenarios: &[Scenario],
        observations: impl IntoIterator<Item = &'a Observation>,
    ) -> Self {
        let (dialect, mut coverage) = (&agent.dialect, Coverage::default());
        for scenario in scenarios {
            coverage.events.extend(scenario.setup.hooks.iter().map(|hook| dialect.event_of(hook).to_owned()));
            let steps = scenario.setup.steps.iter().flat_map(Step::flattened);
            coverage.tools.extend(steps.filter_map(|step| match &step.action {
                Action::Tool(name) => Some(name.clone()),
                _ => None,
            }));
            // A hook may be shown another name than the one that the model called.
            if scenario.applies_to(agent.name()) && !scenario.setup.hooks.is_empty() {
                coverage.tools.extend(session::tool_calls(agent, &scenario.setup).into_values().map(|call| call.name));
            }
        }
        for run in observations.into_iter().flat_map(|observation| &observation.hooks) {
            coverage.events.insert(run.event.clone());
            coverage.tools.extend(dialect.tool_of(run).map(str::to_owned));
        }
        coverage
    }
}

pub fn changes(agent: Agent, before: &Vendored, after: &Vendored, coverage: &Coverage) -> Vec<Change> {
    let events = |side: &Vendored| side.events().into_iter().map(|event| (event.clone(), json!(event))).collect();
    let mut changes = compare(Kind::Event, events(before), events(after));
    changes.iter_mut().for_each(|new| new.uncovered = new.is_new() && !coverage.events.contains(&new.subject));

    let mut tools = compare(Kind::Tool, tools(before), tools(after));
    for new in tools.iter_mut().filter(|change| change.is_new()) {
        new.uncovered = !vendor::names_of(&new.subject).iter().any(|name| coverage.tools.contains(name));
    }
    let reach = Reach::of(agent);
    for change in tools.iter_mut().filter(|change| !change.after.is_null()) {
        let keys = change.after.as_object().into_iter().flatten().map(|(key, _)| key);
        let new = keys.filter(|key| change.before[key].is_null()).filter_map(|key| key.strip_prefix("parameter "));
        change.without_way = reach.unexplained(&change.subject, new).into_iter().map(str::to_owned).collect();
    }
    changes.extend(tools);

    let both_explored = before.has_runtime() && after.has_runtime();
    for (folder, label) in [(SCHEMAS, ""), (RUNTIME, "runtime ")].into_iter().take(1 + usize::from(both_explored)) {
        let [ours, theirs] = [before, after].map(|side| side.schemas(folder));
        for key @ (event, side) in ours.keys().chain(theirs.keys()).collect::<BTreeSet<_>>() {
            let name = format!("{event} {label}{}", text::word(side));
            let whole = ours.contains_key(key) != theirs.contains_key(key);
            let [ours, theirs] = [&ours, &theirs].map(|schemas| {
                let fields = schemas.get(key).map(schema::fields).unwrap_or_default();
                let subject = |path: &str| format!("{name} {path}").trim_end().to_owned();
                let shown = fields.into_iter().filter(|(path, _)| !whole || path.is_empty());
                shown.map(|(path, demands)| (subject(&path), demands)).collect()
            });
            changes.extend(compare(Kind::Schema, ours, theirs));
        }
    }
    changes
}

/// Each tool's parameters, and the profiles that offer it.
fn tools(side: &Vendored) -> BTreeMap<String, Value> {
    let mut tools: BTreeMap<String, Value> = BTreeMap::new();
    for (profile, offered) in side.tools() {
        for (name, parameters) in offered {
            let tool = tools.entry(name).or_insert(json!({}));
            crate::json::merge(tool, &json!({"profiles": [profile]}));
            parameters.into_iter().for_each(|(parameter, kind)| tool[format!("parameter {parameter}")] = kind.into());
        }
    }
    tools
}

fn compare(kind: Kind, before: BTreeMap<String, Value>, after: BTreeMap<String, Value>) -> Vec<Change> {
    let subjects: BTreeSet<&String> = before.keys().chain(after.keys()).collect();
    let side = |side: &BTreeMap<String, Value>, subject: &str| side.get(subject).cloned().unwrap_or_default();
    let changed = subjects.into_iter().filter(|subject| before.get(*subject) != after.get(*subject));
    changed.map(|subject| Change::new(kind, subject, side(&before, subject), side(&after, subject))).collect()
}

impl Change {
    pub fn new(kind: Kind, subject: &str, before: Value, after: Value) -> Self {
        Change {
            kind,
            subject: subject.to_owned(),
            before,
            after,
            fails_open: false,
            uncovered: false,
            without_way: Vec::new(),
        }
    }

    fn is_new(&self) -> bool {
        self.before.is_null()
    }

    /// What happened to the subject, in inert lines.
    pub fn details(&self) -> Vec<String> {
        let without_way =
            self.without_way.iter().map(|name| format!("no goal has a way through `{}`", text::line(name, 80)));
        self.difference().into_iter().chain(without_way).collect()
    }

    fn difference(&self) -> Vec<String> {
        match (self.is_new(), self.after.is_null()) {
            _ if self.uncovered => vec!["new, and no scenario covers it: a guard may not see it".to_owned()],
            (true, _) if self.kind == Kind::Schema => {
                vec![format!("new: {}", text::line(&self.after.to_string(), 200))]
            }
            (true, _) => vec!["new".to_owned()],
            (_, true) => vec!["gone".to_owned()],
            _ => facts::contrast(&self.before, &self.after),
        }
    }
}
