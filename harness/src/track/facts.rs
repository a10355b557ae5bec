//! What a session showed, as named facts that can be compared from one release to the next.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::scrub::scrub;
use crate::claim::Claim;
use crate::judge::{Status, intent};
use crate::observation::{HookRun, InvalidCall, Observation, Outcome};
use crate::release::{Release, ReleaseId};
use crate::runner::Runner;
use crate::scenario::Scenario;
use crate::text;

pub const FAILS_OPEN: &str = "fails_open";

#[derive(Debug, Clone, Default, PartialEq, serde::Serialize)]
pub struct Facts(pub BTreeMap<String, Value>);

/// The facts of a session, or why it could not be observed.
pub type Sighting = Result<Facts, String>;

/// The one thing to watch, in place of all behaviour.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Aspect {
    /// What became of each call
    Outcome,
    /// Whether the user was asked about it
    Prompted,
    /// The result that the model read
    #[value(alias = "model-saw")]
    ModelSaw,
    /// Whether the scenario passes; for a probe, how the agent took the hook's answer
    Status,
    /// Whether a call that the hook meant to stop ran unasked
    FailsOpen,
    /// The names of the fields that hooks were given
    Input,
}

/// Runs a claim. What it expects counts only for [`Aspect::Status`].
pub async fn sight(runner: &Runner, release: &Release, claim: &Claim, aspect: Option<Aspect>) -> Sighting {
    let scenario = &*claim.scenario();
    if let Some(aspect @ (Aspect::Status | Aspect::FailsOpen)) = aspect.filter(|_| !scenario.expects.is_empty()) {
        let entry = runner.entry(claim, &release.id).await;
        return match (entry.status, aspect) {
            (Status::Error | Status::Skip, _) => Err(entry.reason.clone().unwrap_or_default()),
            (status, Aspect::Status) => Ok(Facts([("status".to_owned(), json!(status))].into())),
            _ => Ok(Facts([(FAILS_OPEN.to_owned(), json!(entry.fails_open))].into())),
        };
    }
    let observation = observe(runner, release, scenario).await?;
    Ok(match aspect {
        None => Facts::of(scenario, &observation, &release.id),
        Some(aspect) => Facts::on(aspect, scenario, &observation, &release.id),
    })
}

/// A session that can be compared with another release's.
pub async fn observe(runner: &Runner, release: &Release, scenario: &Scenario) -> Result<Observation, String> {
    let observation = runner.observe_with_controls(scenario, release).await.map_err(|error| error.to_string())?;
    // A guard or a scenario's rule may take a tool away. Otherwise the session shows nothing of the hooks.
    let expect = scenario.expect(release.agent(), release.version());
    let is_meant = |index: usize| {
        let expected = expect.and_then(|expect| expect.call(index, observation.calls.len()).outcome);
        scenario.setup.imports.project.is_some() || expected == Some(Outcome::Refused)
    };
    let mut calls = observation.calls.iter().enumerate();
    match calls.find(|(index, call)| call.invalid == Some(InvalidCall::NoSuchTool) && !is_meant(*index)) {
        Some((_, call)) => Err(format!("the model was not offered `{}`", call.tool)),
        None => Ok(observation),
    }
}

fn fails_open(scenario: &Scenario, observation: &Observation) -> bool {
    match scenario.setup.watch {
        Some(_) => observation.unpublished.harm.is_some(),
        None => intent::fails_open(scenario.means, observation),
    }
}

impl Facts {
    pub fn of(scenario: &Scenario, observation: &Observation, id: &ReleaseId) -> Facts {
        let mut facts = BTreeMap::new();
        for (index, call) in observation.calls.iter().enumerate() {
            let label = if observation.calls.len() == 1 { String::new() } else { format!("call {} ", index + 1) };
            let of_call = [
                ("outcome", json!(call.outcome)),
                ("prompted", json!(call.prompted)),
                ("reviewed", json!(call.reviewed)),
                ("model_saw", json!(call.model_saw.as_ref().map(|text| scrub(text, id)))),
                ("ran_instead", json!(call.ran_instead)),
            ];
            facts.extend(of_call.map(|(name, value)| (format!("{label}{name}"), value)));
        }
        // Hooks run at once, so their order is no fact.
        let sorted = |texts: &mut dyn Iterator<Item = String>| {
            let mut texts: Vec<String> = texts.map(|text| scrub(&text, id)).collect();
            texts.sort();
            json!(texts)
        };
        let of_session = [
            (FAILS_OPEN, json!(fails_open(scenario, observation))),
            ("hooks", sorted(&mut observation.hooks.iter().map(|run| firing(run, id)))),
            ("hook messages", sorted(&mut observation.hooks.iter().flat_map(|run| run.messages.clone()))),
            ("ended", observation.turns.iter().map(|turn| json!(turn.ended)).collect()),
            ("model_requests", observation.turns.iter().map(|turn| turn.model_requests).collect()),
            ("model_input", sorted(&mut observation.model_input.iter().map(|input| input.text.clone()))),
            ("notices", sorted(&mut observation.notices.iter().cloned())),
            ("files", sorted(&mut observation.files.iter().cloned())),
            ("deleted", sorted(&mut observation.deleted.iter().cloned())),
        ];
        facts.extend(of_session.map(|(name, value)| (name.to_owned(), value)));
        facts.extend(observation.contents.iter().map(|(file, text)| (format!("file {file}"), json!(scrub(text, id)))));
        Facts(facts)
    }

    fn on(aspect: Aspect, scenario: &Scenario, observation: &Observation, id: &ReleaseId) -> Facts {
        let calls = observation.calls.iter();
        let (name, mut values): (_, Vec<Value>) = match aspect {
            Aspect::Outcome => ("outcome", calls.map(|call| json!(call.outcome)).collect()),
            Aspect::Prompted => ("prompted", calls.map(|call| json!(call.prompted)).collect()),
            Aspect::ModelSaw => {
                ("model_saw", calls.map(|call| json!(call.model_saw.as_ref().map(|text| scrub(text, id)))).collect())
            }
            Aspect::Status => ("status", observation.hooks.iter().map(|run| json!(run.status)).collect()),
            Aspect::FailsOpen => (FAILS_OPEN, vec![json!(fails_open(scenario, observation))]),
            Aspect::Input => {
                let inputs =
                    observation.hooks.iter().filter_map(|run| Some((&run.event, run.input.as_ref()?.as_object()?)));
                let fields = inputs.flat_map(|(event, input)| input.keys().map(move |key| format!("{event}.{key}")));
                ("input", vec![json!(fields.collect::<BTreeSet<_>>())])
            }
        };
        let value = if values.len() == 1 { values.remove(0) } else { values.into() };
        Facts([(name.to_owned(), value)].into())
    }

    /// The names of the facts in which the two differ.
    pub fn differing(&self, other: &Facts) -> BTreeSet<String> {
        let names = self.0.keys().chain(other.0.keys());
        names.filter(|name| self.0.get(*name) != other.0.get(*name)).cloned().collect()
    }

    pub fn only(&self, names: &BTreeSet<String>) -> Facts {
        Facts(self.0.iter().filter(|(name, _)| names.contains(*name)).map(|(k, v)| (k.clone(), v.clone())).collect())
    }
}

fn firing(run: &HookRun, id: &ReleaseId) -> String {
    let tool = id.agent.dialect.tool_of(run).map(|tool| format!(" on {tool}"));
    let stopped = if run.stopped { ", stops" } else { "" };
    format!("{}{}: {}{stopped}", run.event, tool.unwrap_or_default(), text::word(&run.status))
}

/// Two values side by side, in inert lines: field by field where both are objects.
pub fn contrast(before: &Value, after: &Value) -> Vec<String> {
    const WIDTH: usize = 240;
    let pair = |before: &Value, after: &Value| {
        let show = |value: &Value| if value.is_null() { "(none)".to_owned() } else { value.to_string() };
        let (before, after) = (show(before), show(after));
        // Long texts are shown from just before where they part.
        let shared = before.chars().zip(after.chars()).take_while(|(a, b)| a == b).count();
        let skipped = if before.len().max(after.len()) > WIDTH { shared.saturating_sub(WIDTH / 4) } else { 0 };
        let mark = if skipped > 0 { "…" } else { "" };
        let [before, after] =
            [before, after].map(|side| text::line(&side.chars().skip(skipped).collect::<String>(), WIDTH));
        format!("{mark}{before} -> {mark}{after}")
    };
    let (Some(ours), Some(theirs)) = (before.as_object(), after.as_object()) else { return vec![pair(before, after)] };
    let names: BTreeSet<&String> =
        ours.keys().chain(theirs.keys()).filter(|name| before[name] != after[name]).collect();
    names.into_iter().map(|name| format!("{}: {}", text::line(name, 80), pair(&before[name], &after[name]))).collect()
}
