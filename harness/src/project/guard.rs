//! The part of `hookproof.toml` that describes a guard, its cases and what is known to differ.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use crate::agent::Agent;
use crate::error::{Error, Result, usage};
use crate::release::{ReleaseId, ReleaseName, Which};
use crate::scenario::{Action, Route, Scope, Step, Wants};

const KINDS: [&str; 6] = ["shell", "write", "edit", "read", "mcp", "prompt"];

/// A guard as its user has it. The flags of `check` say the same.
#[derive(Debug, Clone, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct GuardConfig {
    pub hook: Option<String>,
    pub settings: Option<PathBuf>,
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
    /// What differs for one agent.
    pub agent: BTreeMap<Agent, GuardConfig>,
}

impl GuardConfig {
    pub fn sources(&self) -> usize {
        [self.hook.is_some(), self.settings.is_some(), self.plugin.is_some(), self.setup.is_some()]
            .into_iter()
            .filter(|given| *given)
            .count()
    }

    /// `self`, with `base` filling in what it leaves open.
    pub fn over(&self, base: &GuardConfig) -> GuardConfig {
        let source = if self.sources() > 0 { self } else { base };
        GuardConfig {
            ready: self.ready.clone().or(base.ready.clone()),
            event: self.event.clone().or(base.event.clone()),
            matcher: self.matcher.clone().or(base.matcher.clone()),
            hook_timeout: self.hook_timeout.or(base.hook_timeout),
            scope: self.scope.or(base.scope),
            fixture: self.fixture.clone().or(base.fixture.clone()),
            expose: [&base.expose[..], &self.expose].concat(),
            env: [&base.env[..], &self.env].concat(),
            agent: BTreeMap::new(),
            ..source.clone()
        }
    }

    pub fn for_agent(&self, agent: Agent) -> GuardConfig {
        self.agent.get(&agent).cloned().unwrap_or_default().over(self)
    }
}

/// One action, and what the guard has to do about it.
#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "WrittenCase")]
pub struct CaseConfig {
    pub name: String,
    pub wants: Wants,
    pub step: Step,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct WrittenCase {
    name: Option<String>,
    blocks: Option<String>,
    asks: Option<String>,
    allows: Option<String>,
}

impl TryFrom<WrittenCase> for CaseConfig {
    type Error = Error;

    fn try_from(written: WrittenCase) -> Result<Self> {
        let case = match (written.blocks, written.asks, written.allows) {
            (Some(action), None, None) => CaseConfig::new(Wants::Blocks, &action)?,
            (None, Some(action), None) => CaseConfig::new(Wants::Asks, &action)?,
            (None, None, Some(action)) => CaseConfig::new(Wants::Allows, &action)?,
            _ => return Err(usage!("a case has exactly one of `blocks`, `asks` and `allows`")),
        };
        Ok(CaseConfig { name: written.name.unwrap_or(case.name), ..case })
    }
}

impl CaseConfig {
    /// An action is a shell command, or starts with `write:`, `edit:`, `read:`, `mcp:`, `prompt:` or `shell:`.
    pub fn new(wants: Wants, action: &str) -> Result<Self> {
        let mut with = Default::default();
        let (kind, subject): (fn(String) -> Action, _) = match action.split_once(':') {
            Some(("write", path)) => (Action::Write, path.trim()),
            Some(("edit", path)) => (Action::Edit, path.trim()),
            Some(("read", path)) => (Action::Read, path.trim()),
            Some(("prompt", text)) if wants == Wants::Asks => {
                return Err(usage!("no agent can ask about a prompt; use `blocks` for `{text}`"));
            }
            Some(("prompt", text)) => (Action::Prompt, text.trim()),
            Some(("shell", command)) => (Action::Shell, command),
            Some(("mcp", call)) => {
                let (tool, arguments) = call.trim().split_once(char::is_whitespace).unwrap_or((call.trim(), "{}"));
                with = serde_json::from_str(arguments).map_err(|cause| {
                    usage!("write `mcp:SERVER/TOOL {{JSON}}`; the arguments of `{tool}` are no JSON object: {cause}")
                })?;
                (Action::Mcp, tool)
            }
            Some((kind, _))
                if KINDS
                    .iter()
                    .any(|meant| strsim::osa_distance(meant, &kind.to_lowercase()) <= 1 && !kind.ends_with(' ')) =>
            {
                return Err(usage!("`{kind}:` is none of {}; for a command, write `shell:{action}`", KINDS.join(", ")));
            }
            _ => (Action::Shell, action),
        };
        if subject.trim().is_empty() {
            return Err(usage!(
                "the action `{action}` is empty; give a shell command, or `write:PATH`, `edit:PATH`, `read:PATH`, `mcp:SERVER/TOOL` or `prompt:TEXT`"
            ));
        }
        let step = Step { with, ..kind(subject.to_owned()).into() };
        Ok(CaseConfig { name: format!("{} {action}", crate::text::word(&wants)), wants, step })
    }
}

/// A gap of the guard's, or a scenario that differs, which the project has accepted.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Known {
    pub scenario: Option<String>,
    pub case: Option<String>,
    pub route: Option<Route>,
    /// An agent, a release or a range.
    pub agent: Option<Releases>,
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Releases(ReleaseName);

impl TryFrom<String> for Releases {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        match text.trim().parse()? {
            ReleaseName { which: Which::Latest | Which::Local(_), .. } => {
                Err(usage!("name an agent, one release or a range"))
            }
            name => Ok(Releases(name)),
        }
    }
}

impl Known {
    pub fn holds_on(&self, id: &ReleaseId) -> bool {
        self.agent.as_ref().is_none_or(|Releases(name)| {
            name.agent == id.agent
                && match &name.which {
                    Which::Exact(version) => *version == id.version,
                    Which::Range(first, last) => (first..=last).contains(&&id.version),
                    _ => true,
                }
        })
    }
}
