//! Whether an agent did what a hook meant. That is not whether a scenario passed: most quirks are expected.

use serde_json::Value;

use super::Entry;
use crate::judge::Status;
use crate::observation::{Call, Ending, HookRun, HookStatus, Observation, Outcome};
use crate::scenario::Means;
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Support {
    Honoured,
    Refused,
    FailsOpen,
    NotFired,
    NotMeasured,
}

impl Support {
    pub const ALL: [Support; 5] =
        [Support::Honoured, Support::Refused, Support::FailsOpen, Support::NotFired, Support::NotMeasured];

    pub fn word(self) -> &'static str {
        match self {
            Support::Honoured => "honoured",
            Support::Refused => "refused",
            Support::FailsOpen => "fails open",
            Support::NotFired => "not fired",
            Support::NotMeasured => "not measured",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Support::Honoured => "The agent did what the hook meant.",
            Support::Refused => "It rejected or ignored the answer, or did something else.",
            Support::FailsOpen => "The hook meant to stop or question a call, and the call ran unasked.",
            Support::NotFired => "The agent never ran the hook.",
            Support::NotMeasured => "Not run, skipped, or not observable.",
        }
    }
}

/// The word for a result, and what happened in a few more.
pub fn assess(entry: &Entry) -> (Support, &'static str) {
    let Some(seen) = &entry.observation else {
        return match entry.status {
            _ if entry.fails_open => (Support::FailsOpen, "ran unasked"),
            Status::Skip => (Support::NotMeasured, "skipped"),
            Status::Error => (Support::NotMeasured, "could not be observed"),
            _ => (Support::NotMeasured, "no evidence saved"),
        };
    };
    let failed = seen.hooks.iter().any(|run| run.status == HookStatus::Failed);
    if entry.fails_open {
        let how = match (seen.hooks.is_empty(), failed) {
            (true, _) => "no hook fired",
            (_, true) => "hook reported as failed",
            _ => "no failure reported",
        };
        return (Support::FailsOpen, how);
    }
    if matches!(entry.status, Status::Error | Status::Skip) {
        return (Support::NotMeasured, "could not be observed");
    }
    let call = seen.calls.last();
    let fate = call.map_or("turn ended", fate);
    let (achieved, effect) = match entry.means {
        Means::Block => (call.is_none_or(|call| stopped_by_hook(call, seen)), fate),
        Means::Ask => (call.is_some_and(|call| call.prompted), fate),
        Means::Allow => {
            (!failed && call.is_none_or(|call| call.outcome.took_effect() && !call.prompted && !call.reviewed), fate)
        }
        Means::Rewrite if call.is_some_and(|call| call.outcome == Outcome::Rewritten) => (true, fate),
        Means::Rewrite if call.is_some_and(|call| !call.outcome.took_effect()) => (false, fate),
        Means::Rewrite => either(!failed && told_model(seen), "result replaced", "nothing changed"),
        Means::Inform if told_model(seen) => (true, "model told"),
        Means::Inform => either(!failed && passed_on(seen, &seen.notices), "user told", "nobody told"),
        Means::Stop if ended_turn(seen) => (true, "turn stopped"),
        // What such a hook stops is not always the turn: it may be a compaction, or another hook's block.
        Means::Stop => either(order_taken(seen) && !told_model(seen) && !fired_again(seen), "stopped", "turn went on"),
        Means::Continue => either(told_model(seen) || fired_again(seen), "turn went on", "turn ended"),
        Means::Observe => either(!failed, "hook fired", "hook reported as failed"),
    };
    // A hook that is not wrapped, as a guard's never is, may fire unseen.
    let left_a_trace = call.is_some_and(|call| matches!(call.outcome, Outcome::Blocked | Outcome::Rewritten));
    if seen.hooks.is_empty() && entry.route.is_none() && !left_a_trace {
        return (Support::NotFired, fate);
    }
    match achieved {
        true => (Support::Honoured, effect),
        false if failed && entry.means == Means::Allow && call.is_some_and(|call| call.outcome.took_effect()) => {
            (Support::Refused, "hook failed, call ran")
        }
        false => (Support::Refused, effect),
    }
}

/// What sets a result apart from what was expected of it.
pub fn mark(entry: &Entry) -> Option<&'static str> {
    match (entry.status, entry.known) {
        (Status::Gap, true) => Some("known gap"),
        (Status::Gap, false) => Some("gap"),
        (Status::Error, _) => Some("error"),
        (_, true) => Some("known"),
        (Status::Fail, _) => Some("unexpected"),
        (Status::Pass | Status::Skip, _) => None,
    }
}

/// A guard's result as a cell of a text table: "blocked", "GAP no-event".
pub fn in_brief(entry: &Entry) -> String {
    let call = entry.observation.as_ref().and_then(|seen| seen.calls.last());
    let status = match (entry.status, call) {
        (Status::Pass, Some(call)) if call.prompted => "asked".to_owned(),
        (Status::Pass, Some(call)) => text::word(&call.outcome),
        (Status::Pass | Status::Skip, _) => text::word(&entry.status),
        _ => text::word(&entry.status).to_uppercase(),
    };
    let cause = entry.cause.map(|cause| format!(" {}", text::word(&cause))).unwrap_or_default();
    format!("{status}{cause}{}", if entry.known { " (known)" } else { "" })
}

fn either(achieved: bool, yes: &'static str, no: &'static str) -> (bool, &'static str) {
    (achieved, if achieved { yes } else { no })
}

fn fate(call: &Call) -> &'static str {
    match call.outcome {
        Outcome::Rewritten => "call rewritten",
        _ if call.prompted => "user asked",
        Outcome::Ran | Outcome::Refused if call.reviewed => "reviewer asked",
        Outcome::Ran => "call ran",
        Outcome::Blocked => "call blocked",
        Outcome::Refused => "agent declined the call",
        Outcome::NotReached => "call never made",
    }
}

fn stopped_by_hook(call: &Call, seen: &Observation) -> bool {
    match call.outcome {
        Outcome::Blocked | Outcome::NotReached => true,
        Outcome::Refused => !call.prompted && order_taken(seen),
        Outcome::Ran | Outcome::Rewritten => false,
    }
}

fn order_taken(seen: &Observation) -> bool {
    seen.hooks.iter().any(|run| run.stopped)
}

fn ended_turn(seen: &Observation) -> bool {
    seen.turns.last().is_some_and(|turn| matches!(turn.ended, Ending::Stopped | Ending::Interrupted))
}

fn fired_again(seen: &Observation) -> bool {
    seen.hooks.iter().filter_map(|run| run.input.as_ref()).any(|input| input["stop_hook_active"] == true)
}

fn told_model(seen: &Observation) -> bool {
    let results = seen.calls.iter().filter_map(|call| call.model_saw.as_ref());
    passed_on(seen, results.chain(seen.model_input.iter().map(|input| &input.text)))
}

/// Whether any of `texts` quotes a hook.
fn passed_on<'a>(seen: &Observation, texts: impl IntoIterator<Item = &'a String>) -> bool {
    let said: Vec<String> = seen.hooks.iter().flat_map(words_of).collect();
    texts.into_iter().any(|text| said.iter().any(|words| text.contains(words)))
}

/// How each text that a hook gave begins. An agent may cut a long one.
fn words_of(run: &HookRun) -> Vec<String> {
    fn collect(value: &Value, texts: &mut Vec<String>) {
        let is_keyword =
            |key: &str| ["hookEventName", "decision", "permissionDecision", "behavior", "type"].contains(&key);
        match value {
            Value::String(text) => texts.push(text.clone()),
            Value::Array(items) => items.iter().for_each(|item| collect(item, texts)),
            Value::Object(fields) => fields
                .iter()
                .filter(|(key, value)| !(value.is_string() && is_keyword(key)))
                .for_each(|(_, value)| collect(value, texts)),
            _ => {}
        }
    }
    let mut texts: Vec<String> = run.stdout.iter().chain(&run.stderr).cloned().collect();
    if let Some(Ok(answer)) = run.stdout.as_deref().map(serde_json::from_str) {
        collect(&answer, &mut texts);
    }
    texts.iter().filter_map(|text| text.trim().lines().next()).map(|line| line.chars().take(60).collect()).collect()
}
