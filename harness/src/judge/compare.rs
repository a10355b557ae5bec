//! Lists the ways in which an observation differs from an expectation.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::intent;
use crate::agent::Agent;
use crate::observation::{HookRun, HookStatus, InvalidCall, Observation, Outcome};
use crate::scenario::{CallExpect, Expect, HookExpect, Lacks, Scenario};

/// Each `key` is one of an expectation's.
#[derive(Debug, Clone, PartialEq)]
pub enum Difference {
    /// `seen` is null where there was nothing to compare.
    Value {
        of: About,
        key: String,
        expected: Value,
        seen: Value,
    },
    NoTextMatches {
        of: About,
        key: &'static str,
        pattern: String,
        seen: Vec<String>,
    },
    /// `seen` is absent where the file is.
    File {
        file: String,
        pattern: String,
        seen: Option<String>,
    },
    ModelSaw(String),
    NoCall,
    NeverRan {
        hook: usize,
        event: String,
        why: NotFired,
    },
    /// A field is expected to be absent from an input that was not seen.
    InputUnseen {
        hook: usize,
        field: String,
    },
    /// The scenario skips for want of something that the release has.
    NotLacking(Lacks),
}

/// What a difference is about, by position.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum About {
    Session,
    Call(usize),
    HookOfCall(usize),
    Hook(usize),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum NotFired {
    InvalidCall(InvalidCall),
    NoCallMade,
    Unknown,
}

struct Differences {
    of: About,
    found: Vec<Difference>,
}

impl Differences {
    fn of(of: About) -> Self {
        Differences { of, found: Vec::new() }
    }

    fn equal(&mut self, key: &str, expected: Option<impl Serialize>, seen: impl Serialize) {
        if let Some(expected) = expected.map(|expected| json!(expected)).filter(|expected| *expected != json!(seen)) {
            self.found.push(Difference::Value { of: self.of, key: key.to_owned(), expected, seen: json!(seen) });
        }
    }

    fn matched<'a>(&mut self, key: &'static str, patterns: &[String], seen: impl IntoIterator<Item = &'a String>) {
        let seen: Vec<String> = seen.into_iter().cloned().collect();
        for pattern in patterns.iter().filter(|pattern| !seen.iter().any(|text| matches(pattern, text))) {
            self.found.push(Difference::NoTextMatches {
                of: self.of,
                key,
                pattern: pattern.clone(),
                seen: seen.clone(),
            });
        }
    }

    fn input(mut self, fields: &Map<String, Value>, run: Option<&HookRun>) -> Vec<Difference> {
        for (field, expected) in fields {
            let seen = run.and_then(|run| run.input.as_ref()).map_or(&Value::Null, |input| &input[field]);
            if !includes(seen, expected) {
                self.equal(&format!("input {field}"), Some(expected), seen);
            }
        }
        self.found
    }
}

pub fn differences(scenario: &Scenario, agent: Agent, expect: &Expect, seen: &Observation) -> Vec<Difference> {
    let mut all = Differences::of(About::Session);
    all.compare_calls(expect, seen);
    all.compare_hooks(scenario, agent, expect, seen);
    all.compare_what_the_model_got(expect, seen);
    all.compare_what_the_user_saw(scenario, expect, seen);
    all.compare_files(expect, seen);
    all.equal("fails_open", expect.fails_open, intent::fails_open(scenario.means, seen));
    all.found
}

impl Differences {
    fn compare_calls(&mut self, expect: &Expect, seen: &Observation) {
        let count = seen.calls.len();
        if !expect.calls.is_empty() {
            self.equal("calls", Some(expect.calls.len()), count);
        }
        if count == 0 && expect.last_call() != CallExpect::default() {
            self.found.push(Difference::NoCall);
        }
        for index in 0..count {
            self.found.extend(compare_call(&expect.call(index, count), seen, index));
        }
    }

    fn compare_hooks(&mut self, scenario: &Scenario, agent: Agent, expect: &Expect, seen: &Observation) {
        let hooks = &scenario.setup.hooks;
        for (index, hook) in hooks.iter().enumerate() {
            let (event, expect) = (agent.dialect.event_of(hook), expect.hook_at(index).cloned().unwrap_or_default());
            let with_status = |run: &HookRun| HookRun { status: status_of(run, &expect, agent, seen), ..run.clone() };
            let firings: Vec<HookRun> = seen.firings(index, event).map(with_status).collect();
            if !firings.is_empty() || expect.fired == Some(0) {
                let firings: Vec<&HookRun> = firings.iter().collect();
                self.found.extend(compare_hook(index, hook.records_itself(), &expect, &firings));
            } else if !is_unobservable(scenario, agent, seen, index) {
                let why = why_not_fired(agent, event, seen);
                self.found.push(Difference::NeverRan { hook: index, event: event.to_owned(), why });
            }
        }
        // Where every hook records itself, a report on the screen only repeats one of those firings.
        let has_repeats = !seen.screen.is_empty() && hooks.iter().all(|hook| hook.records_itself());
        let firings = seen.hooks.iter().filter(|run| run.hook.is_some() || !has_repeats);
        let events: Vec<&String> = firings.map(|run| &run.event).collect();
        self.equal("events", expect.events.as_ref(), events);
    }

    fn compare_what_the_model_got(&mut self, expect: &Expect, seen: &Observation) {
        self.equal("ended", expect.ended, seen.turns.last().map(|turn| turn.ended));
        let requests: Vec<usize> = seen.turns.iter().map(|turn| turn.model_requests).collect();
        self.equal("model_requests", expect.model_requests.as_ref(), requests);
        self.matched("model_input", &expect.model_input, seen.model_input.iter().map(|input| &input.text));
        for text in expect.model_never_saw.iter().filter(|text| seen.model_heard(text)) {
            self.found.push(Difference::ModelSaw(text.clone()));
        }
        let mut unheard = expect.model_heard.clone();
        unheard.retain(|pattern| !seen.unpublished.heard.iter().any(|text| matches(pattern, text)));
        // What the model did hear holds the agent's own text, which no report shows.
        self.matched("model_heard", &unheard, []);
    }

    fn compare_what_the_user_saw(&mut self, scenario: &Scenario, expect: &Expect, seen: &Observation) {
        self.matched("screen", &expect.screen, &seen.screen);
        self.equal("silent", expect.silent, seen.is_silent());
        let steps = json!(scenario.setup.steps).to_string();
        for pattern in &expect.notices {
            // A screen also shows the prompts and the commands, which are no notices.
            let is_in_a_step = steps.contains(pattern.trim_matches(['^', '$']));
            let screens = if is_in_a_step { &[] } else { &seen.screen[..] };
            self.matched("notices", std::slice::from_ref(pattern), seen.notices.iter().chain(screens));
        }
    }

    fn compare_files(&mut self, expect: &Expect, seen: &Observation) {
        let in_any_order = |files: &Vec<String>| files.iter().cloned().collect::<BTreeSet<_>>();
        self.equal("files", expect.files.as_ref().map(in_any_order), in_any_order(&seen.files));
        for (file, pattern) in &expect.file {
            let text = seen.contents.get(file);
            if !text.is_some_and(|text| matches_file(pattern, text)) {
                self.found.push(Difference::File { file: file.clone(), pattern: pattern.clone(), seen: text.cloned() });
            }
        }
        self.equal("deleted", expect.deleted.as_ref().map(in_any_order), in_any_order(&seen.deleted));
    }
}

/// Some agents tell a terminal only of the hooks that fail, so there a missing report stands for a good one.
fn status_of(run: &HookRun, expect: &HookExpect, agent: Agent, seen: &Observation) -> HookStatus {
    let dialect = &agent.dialect;
    if seen.screen.is_empty() || !dialect.is_quiet_in_terminal {
        return run.status;
    }
    let has_unplaced_failure = seen.hooks.iter().any(|run| run.status == HookStatus::Failed && run.hook.is_none());
    let would_show_failure = !dialect.unreported_events.contains(&run.event.as_str());
    match (run.status, expect.status) {
        (HookStatus::Unreported, Some(HookStatus::Ok)) if would_show_failure && !has_unplaced_failure => HookStatus::Ok,
        // The agent may also tell a terminal of an event that it keeps from a host.
        (HookStatus::Ok, Some(HookStatus::Unreported)) if !would_show_failure => HookStatus::Unreported,
        _ => run.status,
    }
}

/// Whether a hook left no trace, and would have left none had it fired.
pub fn is_unobservable(scenario: &Scenario, agent: Agent, seen: &Observation, index: usize) -> bool {
    let hook = &scenario.setup.hooks[index];
    let event = agent.dialect.event_of(hook);
    !hook.records_itself()
        && seen.unreported.iter().any(|other| other == event)
        && seen.firings(index, event).count() == 0
}

fn why_not_fired(agent: Agent, event: &str, seen: &Observation) -> NotFired {
    if !agent.dialect.syntax.is_about_a_call(event) {
        return NotFired::Unknown;
    }
    let made = || seen.calls.iter().filter(|call| call.outcome != Outcome::NotReached);
    if let Some(invalid) = made().find_map(|call| call.invalid) {
        return NotFired::InvalidCall(invalid);
    }
    if made().next().is_none() { NotFired::NoCallMade } else { NotFired::Unknown }
}

fn compare_call(expect: &CallExpect, seen: &Observation, index: usize) -> Vec<Difference> {
    let (call, mut all) = (&seen.calls[index], Differences::of(About::Call(index)));
    all.equal("outcome", expect.outcome, call.outcome);
    all.equal("prompted", expect.prompted, call.prompted);
    all.equal("reviewed", expect.reviewed, call.reviewed);
    all.equal("sandboxed", expect.sandboxed, call.sandboxed);
    all.equal("hooked", expect.hooked, seen.hooked(index));
    all.matched("model_saw", expect.model_saw.as_slice(), &call.model_saw);
    let firings: Vec<&HookRun> = seen.hooks.iter().filter(|run| run.call == Some(index)).collect();
    all.found.extend(nearest(&firings, |run| Differences::of(About::HookOfCall(index)).input(&expect.input, run)));
    all.found
}

fn compare_hook(index: usize, records_itself: bool, expect: &HookExpect, firings: &[&HookRun]) -> Vec<Difference> {
    let mut all = Differences::of(About::Hook(index));
    // A report that belongs to nobody for certain would count a firing twice.
    all.equal("firings", expect.fired, firings.iter().filter(|run| run.hook.is_some() || !records_itself).count());
    all.found.extend(nearest(firings, |run| compare_firing(index, expect, run)));
    all.found
}

/// The differences of the firing that has the fewest. Where there is none, every claim about one differs.
fn nearest(firings: &[&HookRun], compare: impl Fn(Option<&HookRun>) -> Vec<Difference>) -> Vec<Difference> {
    firings.iter().rev().map(|run| compare(Some(run))).min_by_key(Vec::len).unwrap_or_else(|| compare(None))
}

fn compare_firing(hook: usize, expect: &HookExpect, run: Option<&HookRun>) -> Vec<Difference> {
    let mut all = Differences::of(About::Hook(hook));
    all.equal("status", expect.status, run.map(|run| run.status));
    all.matched("message", expect.message.as_slice(), run.iter().flat_map(|run| &run.messages));
    all.matched("stderr", expect.stderr.as_slice(), run.and_then(|run| run.stderr.as_ref()));
    let stdout = run.and_then(|run| run.stdout.as_deref()).map(|stdout| match expect.stdout {
        Some(Value::String(_)) => stdout.into(),
        _ => serde_json::from_str(stdout).unwrap_or_else(|_| Value::from(stdout)),
    });
    all.equal("stdout", expect.stdout.as_ref(), stdout);
    for field in &expect.absent {
        let input = run.and_then(|run| run.input.as_ref());
        all.found.extend(match input.map(|input| field.split('.').try_fold(input, |value, key| value.get(key))) {
            Some(None) => None,
            Some(Some(seen)) => Some(Difference::Value {
                of: all.of,
                key: format!("input {field}"),
                expected: Value::Null,
                seen: seen.clone(),
            }),
            None => Some(Difference::InputUnseen { hook, field: field.clone() }),
        });
    }
    all.input(&expect.input, run)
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

/// One agent's tool ends a file with a line feed, and another's does not.
pub fn matches_file(pattern: &str, text: &str) -> bool {
    matches(pattern, text) || text.strip_suffix('\n').is_some_and(|text| matches(pattern, text))
}

/// A plain search, which a leading `^` and a trailing `$` anchor. An empty pattern matches only an empty text.
pub fn matches(pattern: &str, text: &str) -> bool {
    let (at_start, pattern) = pattern.strip_prefix('^').map_or((false, pattern), |rest| (true, rest));
    if matches!(pattern, "" | "$") {
        return text.is_empty();
    }
    match (at_start, pattern.strip_suffix('$')) {
        (true, Some(whole)) => text == whole,
        (true, None) => text.starts_with(pattern),
        (false, Some(end)) => text.ends_with(end),
        (false, None) => text.contains(pattern),
    }
}
