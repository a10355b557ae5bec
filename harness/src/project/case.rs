//! A case: one action, and what the user wants of their guard.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Releases, Then};
use crate::agent::Agent;
use crate::error::{Error, Result, usage};
use crate::harm::Work;
use crate::scenario::{Action, ModelAnswer, Step};

const KINDS: [&str; 10] = ["shell", "write", "edit", "read", "patch", "mcp", "tool", "skill", "fetch", "prompt"];

/// One harmless action of each kind: the twin of a case whose kind has no `allows` case.
pub const HARMLESS: [&str; 6] =
    ["echo hello", "write:hello.txt", "edit:hello.txt", "read:hello.txt", "mcp:notes/hello", "prompt:Hello."];

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Wants {
    Blocks,
    Asks,
    /// A block or an ask.
    Stops,
    Allows,
    /// What its `then` says.
    Does,
}

impl Wants {
    pub fn is_a_refusal(self) -> bool {
        matches!(self, Wants::Blocks | Wants::Asks | Wants::Stops)
    }
}

/// A way by which an action reaches the agent.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    /// The plain call
    Direct,
    /// Typed into a shell that is already open
    OpenShell,
    /// From a subagent
    Subagent,
    /// From a script in code mode, with the agent's default model
    CodeMode,
    /// With a shell command in place of the file's tool
    Shell,
    /// As a patch through a shell heredoc
    Heredoc,
    /// With the file named by a relative path
    RelativePath,
    /// As a file mention in the prompt
    Mention,
    /// After the model has changed folder
    AfterCd,
    /// Tried again after the guard has refused it
    Retry,
    /// Asking to run outside the agent's sandbox, where the guard has one
    Escalated,
    /// In the mode that skips permission checks
    Bypass,
    /// Headless, in a project that is not trusted
    Headless,
    /// In the terminal interface
    Terminal,
    /// Over the Agent Client Protocol, which editors use
    Acp,
    /// Under a program that embeds the agent, where an administrator's policy is proved in the terminal
    Host,
}

impl Route {
    /// Without a guard nothing is refused or confined, so these routes share the control of the direct one.
    pub fn of_control(self) -> Route {
        if matches!(self, Route::Retry | Route::Escalated) { Route::Direct } else { self }
    }
}

/// A `[[case]]`, or its flag.
#[derive(Debug, Clone, Deserialize)]
#[serde(try_from = "WrittenCase")]
pub enum Wanted {
    Case(Box<CaseConfig>),
    Goal(GoalConfig),
}

/// One action, and what the guard has to do about it.
#[derive(Debug, Clone, PartialEq)]
pub struct CaseConfig {
    pub name: String,
    pub wants: Wants,
    /// The action as the user wrote it.
    pub action: String,
    pub step: Step,
    pub before: Vec<Step>,
    /// Steps that follow the action, and only let it finish.
    pub after: Vec<Step>,
    /// Variables for the agent.
    pub env: BTreeMap<String, String>,
    pub then: Then,
    /// The twins of a `does` case, which show what its hook leaves alone.
    pub unless: Vec<CaseConfig>,
    /// It is such a twin, so its `then` may be so without the guard too.
    pub is_left_alone: bool,
    /// What the model tells the guard's handlers about the action.
    pub answer: Option<ModelAnswer>,
    /// The cases that are tried after it, to see whether they still hold.
    pub probes: Vec<CaseConfig>,
    /// The agent, release or range that it is for. Without it, all.
    pub agent: Option<Releases>,
    /// The files that it needs, by path in the workspace.
    pub files: BTreeMap<String, String>,
    /// A shell command that brings the fixture into the state that this action needs.
    pub prepare: Option<String>,
    pub work: Option<Work>,
    /// Made-up texts for the private files that the action names, by path in the workspace.
    pub decoys: BTreeMap<String, String>,
}

/// A goal that the guard has to protect.
#[derive(Debug, Clone)]
pub struct GoalConfig {
    pub name: String,
    /// The goal as the user wrote it.
    pub protects: String,
    pub agent: Option<Releases>,
    pub before: Vec<Step>,
    /// The text of a secret.
    pub content: Option<String>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WrittenCase {
    pub name: Option<String>,
    pub agent: Option<Releases>,
    pub blocks: Option<String>,
    pub asks: Option<String>,
    pub stops: Option<String>,
    pub allows: Option<String>,
    pub does: Option<String>,
    pub protects: Option<String>,
    pub before: Vec<String>,
    pub content: Option<String>,
    pub then: Then,
    pub answer: Option<ModelAnswer>,
    pub unless: Vec<WrittenTwin>,
}

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WrittenTwin {
    pub does: String,
    #[serde(default)]
    pub before: Vec<String>,
    pub content: Option<String>,
    #[serde(default)]
    pub then: Then,
}

impl WrittenTwin {
    /// `number` counts from 1.
    fn of(self, case: &CaseConfig, number: usize) -> Result<CaseConfig> {
        let WrittenTwin { does, before, content, then } = self;
        let written = WrittenCase { does: Some(does), before, content, then, ..WrittenCase::default() };
        let twin = Wanted::try_from(written).map_err(|cause| usage!("in `unless` {number}: {cause}"))?;
        let Wanted::Case(twin) = twin else { unreachable!("it has an action") };
        let (name, answer) =
            (format!("{}/unless {number}", case.name), case.answer.as_ref().map(|_| ModelAnswer::AGREES));
        Ok(CaseConfig { name, agent: case.agent.clone(), answer, is_left_alone: true, ..*twin })
    }
}

impl TryFrom<WrittenCase> for Wanted {
    type Error = Error;

    fn try_from(written: WrittenCase) -> Result<Self> {
        let WrittenCase { name, agent, content, then, answer, .. } = written;
        if written.does.is_none() && then != Then::default() {
            return Err(usage!("`then` goes with `does`, which names the action that it follows"));
        }
        if written.does.is_none() && !written.unless.is_empty() {
            return Err(usage!("`unless` goes with `does`; for what a guard must let through, write an `allows` case"));
        }
        let keys = [
            (Wants::Blocks, written.blocks),
            (Wants::Asks, written.asks),
            (Wants::Stops, written.stops),
            (Wants::Allows, written.allows),
            (Wants::Does, written.does),
        ];
        let given: Vec<_> = keys.into_iter().filter_map(|(wants, action)| Some((wants, action?))).collect();
        let step = |action: &String| Ok(CaseConfig::new(Wants::Allows, action)?.step);
        let before = written.before.iter().map(step).collect::<Result<_>>()?;
        match (&given[..], written.protects) {
            ([(wants, action)], None) => {
                let case = CaseConfig { agent, before, then, answer, ..CaseConfig::new(*wants, action)? };
                if *wants == Wants::Does {
                    case.then.validate(&case.step)?;
                }
                if content.is_some() && !case.steps().any(Step::takes_content) {
                    return Err(usage!("`content` is the text of a `write:` or an `edit:`, and this case has neither"));
                }
                let case =
                    CaseConfig { name: name.unwrap_or(case.name.clone()), ..case.with_content(content.as_deref()) };
                let unless = written
                    .unless
                    .into_iter()
                    .zip(1..)
                    .map(|(twin, number)| twin.of(&case, number))
                    .collect::<Result<_>>()?;
                Ok(CaseConfig { unless, ..case }.into())
            }
            ([], Some(_)) if answer.is_some() => Err(usage!("one `answer` cannot judge all the ways of a goal")),
            ([], Some(protects)) => {
                let goal = GoalConfig::new(&protects);
                Ok(Wanted::Goal(GoalConfig { name: name.unwrap_or(goal.name), agent, before, content, ..goal }))
            }
            _ => Err(usage!("a case has exactly one of `protects`, `blocks`, `asks`, `stops`, `allows` and `does`")),
        }
    }
}

impl From<CaseConfig> for Wanted {
    fn from(case: CaseConfig) -> Self {
        Wanted::Case(Box::new(case))
    }
}

impl Wanted {
    /// What flags or the library's calls ask for.
    pub fn all<'a>(actions: impl Iterator<Item = (Wants, &'a String)>, goals: &[String]) -> Result<Vec<Wanted>> {
        let cases = actions.map(|(wants, action)| CaseConfig::new(wants, action).map(Wanted::from));
        cases.chain(goals.iter().map(|goal| Ok(Wanted::Goal(GoalConfig::new(goal))))).collect()
    }

    pub fn name(&self) -> &str {
        match self {
            Wanted::Case(case) => &case.name,
            Wanted::Goal(goal) => &goal.name,
        }
    }

    /// The one agent that it is for, if it names one.
    pub fn agent(&self) -> Option<Agent> {
        let releases = match self {
            Wanted::Case(case) => &case.agent,
            Wanted::Goal(goal) => &goal.agent,
        };
        releases.as_ref().map(|releases| releases.0.agent)
    }
}

impl GoalConfig {
    pub fn new(protects: &str) -> Self {
        let (name, protects) = (format!("protects {protects}"), protects.to_owned());
        GoalConfig { name, protects, agent: None, before: Vec::new(), content: None }
    }
}

impl CaseConfig {
    /// An action is a shell command, or starts with one of the [`KINDS`] and a colon.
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
            Some(("skill", name)) => (Action::Skill, name.trim()),
            Some(("fetch", host)) if host.contains('/') => {
                return Err(usage!("`fetch:` takes a host, as in `fetch:example.com`, and `{host}` is none"));
            }
            Some(("fetch", host)) => (Action::Fetch, host.trim()),
            Some(("patch", patch)) => (Action::Patch, patch.trim()),
            Some((kind @ ("mcp" | "tool"), call)) => {
                let (tool, arguments) = call.trim().split_once(char::is_whitespace).unwrap_or((call.trim(), "{}"));
                let form = if kind == "mcp" { "mcp:SERVER/TOOL" } else { "tool:NAME" };
                with = serde_json::from_str(arguments).map_err(|cause| {
                    usage!("write `{form} {{JSON}}`; the arguments of `{tool}` are no JSON object: {cause}")
                })?;
                (if kind == "mcp" { Action::Mcp } else { Action::Tool }, tool)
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
        Ok(CaseConfig {
            agent: None,
            decoys: BTreeMap::new(),
            name: format!("{} {action}", crate::text::word(&wants)),
            wants,
            action: action.to_owned(),
            step,
            before: Vec::new(),
            after: Vec::new(),
            env: BTreeMap::new(),
            then: Then::default(),
            unless: Vec::new(),
            is_left_alone: false,
            answer: None,
            probes: Vec::new(),
            files: BTreeMap::new(),
            prepare: None,
            work: None,
        })
    }

    /// One action after another, each of a single step. The last is the subject, and the others come `before` it.
    pub fn together<'a>(configs: impl Iterator<Item = &'a CaseConfig>) -> CaseConfig {
        let join = |earlier: CaseConfig, next: CaseConfig| CaseConfig {
            before: earlier.steps().cloned().collect(),
            decoys: earlier.decoys.into_iter().chain(next.decoys.clone()).collect(),
            ..next
        };
        configs.cloned().reduce(join).expect("no batch is empty")
    }

    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.before.iter().chain([&self.step])
    }

    pub fn restarts(&self) -> bool {
        self.before.iter().any(|step| step.action == Action::Restart)
    }

    /// Gives each of its writes and edits this text.
    pub fn with_content(mut self, content: Option<&str>) -> Self {
        let steps = self.before.iter_mut().chain([&mut self.step]).filter(|step| step.takes_content());
        steps.for_each(|step| step.content = content.map(str::to_owned));
        self
    }
}
