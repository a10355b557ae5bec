//! Writes down what a session did, as an expectation.

use serde_json::{Map, Value};

use super::scrub::steady_pattern;
use crate::judge::{intent, matches, matches_file};
use crate::observation::{Ending, HookRun, Observation};
use crate::release::ReleaseId;
use crate::scenario::{Agents, CallExpect, Expect, HookExpect, Scenario};

pub struct Witnessed<'a> {
    pub scenario: &'a Scenario,
    pub observation: &'a Observation,
    pub id: &'a ReleaseId,
}

impl Witnessed<'_> {
    /// An expectation of the main facts.
    pub fn described(&self) -> Expect {
        let mut outline = Expect::default();
        if let Some(call) = self.observation.calls.last() {
            outline.outcome = Some(call.outcome);
            outline.prompted = call.prompted.then_some(true);
            let refusal = call.model_saw.as_ref().filter(|_| !call.outcome.took_effect());
            outline.model_saw = refusal.and_then(|text| steady_pattern(text, self.id));
        }
        let ended = self.observation.turns.last().map(|turn| turn.ended);
        outline.ended = ended.filter(|ended| *ended != Ending::Completed || outline.outcome.is_none());
        let hooks = self.scenario.setup.hooks.iter().enumerate().map(|(index, hook)| {
            let run = self.observation.firings(index, self.id.agent.dialect.event_of(hook)).next();
            HookExpect { status: run.map(|run| run.status), ..HookExpect::default() }
        });
        outline.hooks = hooks.collect();
        self.revised(&outline)
    }

    /// `old`, with what was seen in place of each claim that no longer holds.
    pub fn revised(&self, old: &Expect) -> Expect {
        let seen = self.observation;
        let mut new = Expect { agent: Agents::only(self.id.agent.name()), since: None, lacks: None, ..old.clone() };
        let last = self.call(&old.last_call(), seen.calls.len().wrapping_sub(1));
        (new.outcome, new.prompted, new.reviewed) = (last.outcome, last.prompted, last.reviewed);
        (new.hooked, new.model_saw) = (last.hooked, last.model_saw);
        new.calls = old.calls.iter().enumerate().map(|(index, call)| self.call(call, index)).collect();

        let hooks = (0..self.scenario.setup.hooks.len()).map(|index| self.hook(old.hook_at(index), index));
        (new.hook, new.hooks) = (None, hooks.collect());
        while new.hooks.pop_if(|hook| *hook == HookExpect::default()).is_some() {}
        if new.hooks.len() == 1 {
            new.hook = new.hooks.pop();
        }

        new.events = old.events.as_ref().map(|_| seen.hooks.iter().map(|run| run.event.clone()).collect());
        new.ended = old.ended.and(seen.turns.last().map(|turn| turn.ended));
        let strayed = seen.unpublished.unforeseen_requests + seen.unpublished.unplayed_replies > 0;
        new.model_requests = (strayed || old.model_requests.is_some())
            .then(|| seen.turns.iter().map(|turn| turn.model_requests).collect());
        new.model_input.retain(|pattern| seen.model_input.iter().any(|input| matches(pattern, &input.text)));
        new.model_heard.retain(|pattern| seen.unpublished.heard.iter().any(|text| matches(pattern, text)));
        new.model_never_saw.retain(|text| !seen.model_heard(text));
        new.notices.retain(|pattern| seen.notices.iter().any(|notice| matches(pattern, notice)));
        let holds =
            |file: &String, pattern: &String| seen.contents.get(file).is_some_and(|text| matches_file(pattern, text));
        new.file.retain(|file, pattern| holds(file, pattern));
        new.files = old.files.as_ref().map(|_| seen.files.clone());
        new.deleted = old.deleted.as_ref().map(|_| seen.deleted.clone());
        let fails_open = intent::fails_open(self.scenario.means, seen);
        new.fails_open = (fails_open || old.fails_open.is_some()).then_some(fails_open);
        new
    }

    fn call(&self, old: &CallExpect, index: usize) -> CallExpect {
        let Some(call) = self.observation.calls.get(index) else { return CallExpect::default() };
        let mut new = old.clone();
        new.outcome = old.outcome.and(Some(call.outcome));
        new.prompted = old.prompted.and(Some(call.prompted));
        new.reviewed = old.reviewed.and(Some(call.reviewed));
        new.hooked = old.hooked.and(Some(self.observation.hooked(index)));
        new.model_saw = self.pattern(&old.model_saw, call.model_saw.as_slice());
        new.input = self.input(new.input, self.observation.hooks.iter().find(|run| run.call == Some(index)));
        new
    }

    fn hook(&self, old: Option<&HookExpect>, index: usize) -> HookExpect {
        let mut new = old.cloned().unwrap_or_default();
        let firings: Vec<&HookRun> = self
            .observation
            .firings(index, self.id.agent.dialect.event_of(&self.scenario.setup.hooks[index]))
            .collect();
        let Some(run) = firings.iter().find(|run| Some(run.status) == new.status).or(firings.first()) else {
            return HookExpect { fired: Some(0), ..HookExpect::default() };
        };
        new.fired = new.fired.and(Some(firings.len()));
        new.status = new.status.and(Some(run.status));
        new.message = self.pattern(&new.message, &run.messages);
        new.stderr = self.pattern(&new.stderr, run.stderr.as_slice());
        let printed =
            |text: &String| serde_json::from_str(text).ok().filter(Value::is_object).unwrap_or(text.as_str().into());
        new.stdout = new.stdout.and(run.stdout.as_ref().map(printed));
        new.input = self.input(new.input, Some(run));
        new.absent.retain(|path| {
            run.input.as_ref().is_some_and(|input| input.pointer(&format!("/{}", path.replace('.', "/"))).is_none())
        });
        new
    }

    fn input(&self, old: Map<String, Value>, run: Option<&HookRun>) -> Map<String, Value> {
        let seen = |key: &str| run?.input.as_ref()?.get(key);
        old.into_iter().filter_map(|(key, old)| Some((key.clone(), self.field(old, seen(&key)?)?))).collect()
    }

    fn field(&self, old: Value, seen: &Value) -> Option<Value> {
        match (old, seen) {
            (Value::Object(old), Value::Object(_)) => Some(
                old.into_iter()
                    .filter_map(|(key, old)| Some((key.clone(), self.field(old, seen.get(&key)?)?)))
                    .collect(),
            ),
            (old, Value::String(text)) => {
                let kept = old.as_str().filter(|pattern| matches(pattern, text));
                kept.map(str::to_owned).or_else(|| steady_pattern(text, self.id)).map(Value::from)
            }
            // TOML has no null.
            (_, seen) => Some(seen.clone()).filter(|seen| !seen.is_null()),
        }
    }

    fn pattern(&self, old: &Option<String>, seen: &[String]) -> Option<String> {
        match old.as_ref()? {
            old if seen.iter().any(|text| matches(old, text)) => Some(old.clone()),
            _ => seen.first().and_then(|text| steady_pattern(text, self.id)),
        }
    }
}
