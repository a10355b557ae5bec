//! Lists the ways in which an observation differs from an expectation.

use serde::Serialize;
use serde_json::{Map, Value};

use crate::observation::{HookRun, Observation};
use crate::scenario::{CallExpect, Expect, Hook, HookExpect, Scenario};
use crate::text;

#[derive(Default)]
struct Differences(Vec<String>);

impl Differences {
    fn equal<T: PartialEq + Serialize>(&mut self, what: &str, expected: Option<&T>, seen: &T) {
        if let Some(expected) = expected.filter(|expected| *expected != seen) {
            self.0.push(format!("{what}: expected {}, saw {}", text::word(expected), text::word(seen)));
        }
    }

    fn holds<'a>(&mut self, what: &str, pattern: &str, seen: impl IntoIterator<Item = &'a String>) {
        let seen: Vec<&str> = seen.into_iter().map(String::as_str).collect();
        if !seen.iter().any(|text| matches(pattern, text)) {
            let seen = if seen.is_empty() {
                "nothing".to_owned()
            } else {
                format!("\"{}\"", text::line(&seen.join(" | "), 300))
            };
            self.0.push(format!("{what}: expected \"{}\", saw {seen}", text::line(pattern, 200)));
        }
    }
}

pub fn differences(scenario: &Scenario, expect: &Expect, observation: &Observation) -> Vec<String> {
    let mut found = Differences::default();
    let count = observation.calls.len();
    if !expect.calls.is_empty() {
        found.equal("calls", Some(&expect.calls.len()), &count);
    } else if count == 0 && expect.last_call() != CallExpect::default() {
        found.0.push("the expectation is about a call, and the steps make none".to_owned());
    }
    for index in 0..count {
        compare_call(&mut found, &expect.call(index, count), observation, index);
    }
    for (index, hook) in scenario.setup.hooks.iter().enumerate() {
        let label = if scenario.setup.hooks.len() == 1 { "the hook".to_owned() } else { format!("hook {}", index + 1) };
        compare_hook(
            &mut found,
            &label,
            hook,
            &expect.hook_at(index).cloned().unwrap_or_default(),
            observation.firings(index, hook.event()).collect(),
        );
    }
    found.equal("events", expect.events.as_ref(), &observation.hooks.iter().map(|run| run.event.clone()).collect());
    if let Some(turn) = observation.turns.last() {
        found.equal("ended", expect.ended.as_ref(), &turn.ended);
    }
    found.equal(
        "model_requests",
        expect.model_requests.as_ref(),
        &observation.turns.iter().map(|turn| turn.model_requests).collect(),
    );
    for pattern in &expect.model_input {
        found.holds("model_input", pattern, observation.model_input.iter().map(|input| &input.text));
    }
    for unwanted in expect.model_never_saw.iter().filter(|unwanted| observation.model_heard(unwanted)) {
        found.0.push(format!("the model saw \"{}\"", text::line(unwanted, 200)));
    }
    for pattern in &expect.notices {
        found.holds("notices", pattern, &observation.notices);
    }
    found.equal("files", sorted(&expect.files).as_ref(), &sorted(&Some(observation.files.clone())).unwrap_or_default());
    found.equal(
        "deleted",
        sorted(&expect.deleted).as_ref(),
        &sorted(&Some(observation.deleted.clone())).unwrap_or_default(),
    );
    found.equal("fails_open", expect.fails_open.as_ref(), &super::fails_open(scenario.means, observation));
    found.0
}

fn sorted(paths: &Option<Vec<String>>) -> Option<std::collections::BTreeSet<String>> {
    paths.as_ref().map(|paths| paths.iter().cloned().collect())
}

fn compare_call(found: &mut Differences, expect: &CallExpect, observation: &Observation, index: usize) {
    let call = &observation.calls[index];
    let label =
        |key: &str| if observation.calls.len() == 1 { key.to_owned() } else { format!("call {} {key}", index + 1) };
    found.equal(&label("outcome"), expect.outcome.as_ref(), &call.outcome);
    found.equal(&label("prompted"), expect.prompted.as_ref(), &call.prompted);
    found.equal(&label("reviewed"), expect.reviewed.as_ref(), &call.reviewed);
    found.equal(&label("hooked"), expect.hooked.as_ref(), &observation.hooked(index));
    if let Some(pattern) = &expect.model_saw {
        found.holds(&label("model_saw"), pattern, &call.model_saw);
    }
    let firings = observation.hooks.iter().filter(|run| run.call == Some(index));
    let label = format!("the hook of call {}", index + 1);
    let compare = |run: &HookRun| compare_input(&label, &expect.input, run);
    found.0.extend(firings.map(compare).min_by_key(Vec::len).unwrap_or_else(|| compare(&HookRun::default())));
}

fn compare_hook(found: &mut Differences, label: &str, hook: &Hook, expect: &HookExpect, firings: Vec<&HookRun>) {
    if firings.is_empty() && expect.fired != Some(0) {
        found.0.push(format!("{label} never ran: the agent did not load, trust or match it for {}", hook.event()));
        return;
    }
    // A report that belongs to nobody for certain would count a firing twice.
    let certain = firings.iter().filter(|run| run.hook.is_some()).count();
    found.equal(
        &format!("firings of {label}"),
        expect.fired.as_ref(),
        &if hook.records_itself() { certain } else { firings.len() },
    );
    let nearest = firings.iter().rev().map(|run| compare_firing(label, expect, run)).min_by_key(Vec::len);
    found.0.extend(nearest.unwrap_or_default());
}

fn compare_firing(label: &str, expect: &HookExpect, run: &HookRun) -> Vec<String> {
    let mut found = Differences::default();
    found.equal(&format!("status of {label}"), expect.status.as_ref(), &run.status);
    if let Some(pattern) = &expect.message {
        found.holds(&format!("message about {label}"), pattern, &run.messages);
    }
    if let Some(pattern) = &expect.stderr {
        found.holds(&format!("stderr of {label}"), pattern, &run.stderr);
    }
    let stdout = run.stdout.as_deref().map(|stdout| match expect.stdout {
        Some(Value::String(_)) => stdout.into(),
        _ => serde_json::from_str(stdout).unwrap_or_else(|_| Value::from(stdout)),
    });
    found.equal(&format!("stdout of {label}"), expect.stdout.as_ref(), &stdout.unwrap_or_default());
    found.0.extend(compare_input(label, &expect.input, run));
    for path in &expect.absent {
        match run.input.as_ref().map(|input| path.split('.').try_fold(input, |value, key| value.get(key))) {
            Some(None) => {}
            Some(Some(seen)) => found
                .0
                .push(format!("input {path} of {label}: expected none, saw {}", text::line(&seen.to_string(), 300))),
            None => found.0.push(format!("the input of {label} was not seen, so it may have {path}")),
        }
    }
    found.0
}

fn compare_input(label: &str, fields: &Map<String, Value>, run: &HookRun) -> Vec<String> {
    let mut found = Differences::default();
    for (field, expected) in fields {
        let seen = run.input.as_ref().map_or(&Value::Null, |input| &input[field]);
        if !includes(seen, expected) {
            found.0.push(format!(
                "input {field} of {label}: expected {expected}, saw {}",
                text::line(&seen.to_string(), 300)
            ));
        }
    }
    found.0
}

fn includes(seen: &Value, expected: &Value) -> bool {
    match (seen, expected) {
        (Value::Object(seen), Value::Object(expected)) => {
            expected.iter().all(|(key, value)| seen.get(key).is_some_and(|seen| includes(seen, value)))
        }
        (Value::Array(seen), Value::Array(expected)) => {
            seen.len() == expected.len() && seen.iter().zip(expected).all(|(seen, value)| includes(seen, value))
        }
        (Value::String(seen), Value::String(pattern)) => matches(pattern, seen),
        _ => seen == expected,
    }
}

/// A plain search, which a leading `^` and a trailing `$` anchor.
pub fn matches(pattern: &str, text: &str) -> bool {
    let (at_start, pattern) = pattern.strip_prefix('^').map_or((false, pattern), |rest| (true, rest));
    match (at_start, pattern.strip_suffix('$')) {
        (true, Some(whole)) => text == whole,
        (true, None) => text.starts_with(pattern),
        (false, Some(end)) => text.ends_with(end),
        (false, None) => text.contains(pattern),
    }
}
