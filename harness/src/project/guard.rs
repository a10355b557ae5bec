//! The part of `hookproof.toml` that says what the guard is.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::agent::Agent;
use crate::scenario::Scope;

/// A guard as its user has it. The flags of `check` say the same.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GuardConfig {
    /// The folder in which the agent starts, and from which the other paths do.
    pub project: Option<PathBuf>,
    pub hook: Option<String>,
    #[serde(deserialize_with = "one_or_many")]
    pub settings: Vec<PathBuf>,
    #[serde(deserialize_with = "one_or_many")]
    pub managed: Vec<PathBuf>,
    pub plugin: Option<PathBuf>,
    pub setup: Option<String>,
    pub ready: Option<String>,
    pub event: Option<String>,
    pub matcher: Option<String>,
    pub hook_timeout: Option<u64>,
    pub scope: Option<Scope>,
    pub fixture: Option<PathBuf>,
    pub expose: Vec<PathBuf>,
    pub env: Vec<String>,
    pub show_output: bool,
    /// The texts that `fix` would give files of the project. Only the sessions have them.
    #[serde(skip)]
    pub pending: BTreeMap<PathBuf, String>,
    /// What differs for one agent.
    pub agent: BTreeMap<Agent, GuardConfig>,
}

impl GuardConfig {
    pub fn sources(&self) -> usize {
        [
            self.hook.is_some(),
            !self.settings.is_empty(),
            !self.managed.is_empty(),
            self.plugin.is_some(),
            self.setup.is_some(),
        ]
        .into_iter()
        .filter(|given| *given)
        .count()
    }

    /// `self`, with `base` filling in what it leaves open.
    pub fn over(&self, base: &GuardConfig) -> GuardConfig {
        let source = if self.sources() > 0 { self } else { base };
        GuardConfig {
            project: self.project.clone().or(base.project.clone()),
            show_output: self.show_output || base.show_output,
            ready: self.ready.clone().or(base.ready.clone()),
            event: self.event.clone().or(base.event.clone()),
            matcher: self.matcher.clone().or(base.matcher.clone()),
            hook_timeout: self.hook_timeout.or(base.hook_timeout),
            scope: self.scope.or(base.scope),
            fixture: self.fixture.clone().or(base.fixture.clone()),
            expose: [&base.expose[..], &self.expose].concat(),
            env: [&base.env[..], &self.env].concat(),
            pending: base.pending.clone().into_iter().chain(self.pending.clone()).collect(),
            agent: BTreeMap::new(),
            ..source.clone()
        }
    }

    /// Each key that has no effect on this kind of guard, and the keys that it goes with.
    pub fn idle_keys(&self) -> Vec<(String, Option<&'static str>)> {
        let guards = Agent::all().map(|agent| self.for_agent(agent));
        let mut idle = Vec::new();
        let mut check = |key: &str, needs: &'static str, is_set: fn(&Self) -> bool, is_used: fn(&Self) -> bool| {
            let mut setting = guards.iter().filter(|guard| is_set(guard)).peekable();
            if setting.peek().is_some() && !setting.any(is_used) {
                idle.push((key.to_owned(), Some(needs)));
            }
        };
        check("event", "`hook`", |guard| guard.event.is_some(), |guard| guard.hook.is_some());
        check("matcher", "`hook`", |guard| guard.matcher.is_some(), |guard| guard.hook.is_some());
        check("hook_timeout", "`hook`", |guard| guard.hook_timeout.is_some(), |guard| guard.hook.is_some());
        check(
            "scope",
            "`hook` or `settings`",
            |guard| guard.scope.is_some(),
            |guard| guard.hook.is_some() || !guard.settings.is_empty(),
        );
        let nested = self.agent.iter().filter(|(_, own)| !own.agent.is_empty());
        idle.extend(nested.map(|(agent, _)| (format!("agent.{agent}.agent"), None)));
        idle
    }

    pub fn for_agent(&self, agent: Agent) -> GuardConfig {
        self.agent.get(&agent).cloned().unwrap_or_default().over(self)
    }
}

fn one_or_many<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<Vec<PathBuf>, D::Error> {
    super::one_or_many(deserializer, "expected a path, or a list of paths")
}
