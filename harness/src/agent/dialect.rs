//! An agent's words for hooks: its events, payloads, answers, exit codes and settings files.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Agent, OwnSandbox, Places, Syntax};
use crate::observation::{HandlerKind, HookRun, Registration};
use crate::scenario::{Hook, Scope};
use crate::text;

pub struct Dialect {
    pub places: Places,
    /// Whether a linked worktree has the hooks of the main checkout, and not its own.
    pub worktrees_share_hooks: bool,
    /// The files that hold hooks and rules, from the sandbox's root. A scope's first is its usual one.
    pub settings_paths: &'static [(Scope, &'static str)],
    /// The whole text of a settings file that switches hooks off, for each file that can. From the sandbox's root.
    pub off_switches: &'static [(&'static str, &'static str)],
    /// The file in the home, beside the folder of settings, that holds the agent's login or state.
    pub state_file: Option<&'static str>,
    /// The file by which a folder is a plugin for this agent.
    pub plugin_manifest: &'static str,
    /// Where a plugin has its hooks, unless its manifest says otherwise. The usual place comes first.
    pub plugin_hooks: &'static [&'static str],

    /// The events whose answer can stop or change something. It has one for a call and one for a prompt.
    pub events: &'static [(&'static str, Moment)],
    /// The events whose hooks can keep a tool call from running.
    pub call_gates: &'static [&'static str],
    /// The events of whose hooks the agent says nothing.
    pub unreported_events: &'static [&'static str],
    /// Whether it tells a terminal only of the hooks that fail or stop something.
    pub is_quiet_in_terminal: bool,
    /// Further names by which a matcher finds a tool, each beside the tool's own.
    pub tool_aliases: &'static [(&'static str, &'static str)],
    /// Tools by the names that matchers know, each with an action that calls it. `init` proposes the first that fits.
    pub sample_actions: &'static [(&'static str, &'static str)],
    pub fields: Fields,

    /// The exit code by which a hook refuses.
    pub refusal_exit: i32,
    /// Whether it fails a hook for the JSON that it printed. An agent that does not has no runtime schemas.
    pub checks_answers: bool,
    /// Whether a hook can have the user asked.
    pub can_ask: bool,
    /// What a user has to do before a project's new hook runs.
    pub to_load_a_hook: &'static str,
    /// The key that makes a handler's failure a refusal, and the first release that honours it.
    pub fails_closed: Option<(semver::Version, &'static str)>,
    /// What keeps this agent from obeying what a hook printed, as advice to its author.
    pub flaw: fn(&HookRun) -> Option<String>,
    /// Why the agent's report says that a hook failed.
    pub failure: fn(&HookRun) -> Failure,
    pub syntax: &'static Syntax,
    pub sandbox: OwnSandbox,
}

/// When an event fires, in terms that hold for every agent.
#[derive(Debug, Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Moment {
    BeforeCall,
    Approval,
    AfterCall,
    AfterFailure,
    Prompt,
    TurnEnd,
    SessionStart,
    SubagentStart,
    SubagentEnd,
    Compaction,
}

/// The names of fields in what hooks are given and answer.
pub struct Fields {
    pub event: &'static str,
    pub call_id: &'static str,
    /// Each name that the field has, where it has several.
    pub tool: &'static [&'static str],
    pub arguments: &'static [&'static str],
    /// The argument that holds the path of a file which is written.
    pub path: &'static str,
    /// True where a hook has already kept this turn from ending.
    pub repeated_stop: &'static str,
    /// Those whose shape belongs to a tool, not to the event.
    pub opaque: &'static [&'static str],
    /// Those that hold one of a few words.
    pub keywords: &'static [&'static str],
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Failure {
    TimedOut,
    /// It crashed, and the agent refused the call for that.
    Crashed,
    /// The answer was an allow, in a form that the agent does not take.
    NeedlessAllow,
    /// The agent did not take the answer.
    Answer,
    /// The report does not say.
    Unknown,
}

impl Dialect {
    /// The file that holds a plugin's hooks, by its path in the plugin. `read` gives the text at such a path.
    pub fn plugin_hook_file(&self, read: impl Fn(&Path) -> Option<String>) -> PathBuf {
        let manifest = read(self.plugin_manifest.as_ref()).and_then(|text| serde_json::from_str::<Value>(&text).ok());
        let usual = || self.plugin_hooks.iter().find(|file| read(file.as_ref()).is_some());
        match &manifest.unwrap_or_default()["hooks"] {
            Value::String(file) => file.into(),
            Value::Object(_) => self.plugin_manifest.into(),
            _ => usual().unwrap_or(&self.plugin_hooks[0]).into(),
        }
    }

    /// The event that can stop a tool call.
    pub fn call_event(&self) -> &'static str {
        self.event_at(Moment::BeforeCall)
    }

    /// The event that can stop a prompt.
    pub fn prompt_event(&self) -> &'static str {
        self.event_at(Moment::Prompt)
    }

    pub fn event_at(&self, moment: Moment) -> &'static str {
        self.events.iter().find(|(_, at)| *at == moment).map_or("", |(event, _)| event)
    }

    /// Whether an event's hooks can stop a call or a prompt.
    pub fn is_gate(&self, event: &str) -> bool {
        self.call_gates.contains(&event) || event == self.prompt_event()
    }

    pub fn is_after_a_call(&self, event: &str) -> bool {
        matches!(self.moment(event), Some(Moment::AfterCall | Moment::AfterFailure))
    }

    pub fn moment(&self, event: &str) -> Option<Moment> {
        self.events.iter().find(|(name, _)| *name == event).map(|(_, moment)| *moment)
    }

    /// The name under which a hook is registered. A moment, such as `after-call`, stands for the agent's event.
    pub fn registered_name<'a>(&self, hook: &'a Hook) -> &'a str {
        let written = hook.event.as_deref().unwrap_or(self.call_event());
        self.events.iter().find(|(_, moment)| text::word(moment) == written).map_or(written, |(event, _)| event)
    }

    /// The event that a scenario's hook fires on.
    pub fn event_of<'a>(&self, hook: &'a Hook) -> &'a str {
        self.syntax.own_name(self.registered_name(hook))
    }

    /// The tool that a hook's input is about.
    pub fn tool_in<'a>(&self, input: &'a Value) -> Option<&'a str> {
        self.fields.tool.iter().find_map(|field| input[field].as_str())
    }

    /// The tool that a hook fired for, where its input was seen.
    pub fn tool_of<'a>(&self, run: &'a HookRun) -> Option<&'a str> {
        self.tool_in(run.input.as_ref()?)
    }

    /// That tool and its arguments, on one line.
    pub fn call_of(&self, run: &HookRun) -> Option<String> {
        let arguments = self.fields.arguments.iter().find_map(|field| run.input.as_ref()?.get(field));
        Some(format!("{} {}", self.tool_of(run)?, arguments.unwrap_or(&Value::Null)))
    }

    pub fn is_repeated_stop(&self, run: &HookRun) -> bool {
        run.input.as_ref().is_some_and(|input| input[self.fields.repeated_stop] == true)
    }

    pub fn matches(&self, hook: &Registration, tool: &str) -> bool {
        let aliases = self.tool_aliases.iter().filter(|(own, _)| *own == tool).map(|(_, alias)| *alias);
        let mut names = aliases.chain([tool]);
        hook.matcher.as_ref().is_none_or(|matcher| names.any(|name| self.syntax.matches(matcher, name)))
    }

    /// Whether the agent is sure to say so when this hook runs.
    pub fn reports(&self, hook: &Registration) -> bool {
        let is_unscripted = matches!(hook.kind, HandlerKind::Unscripted(_));
        !(hook.in_background || is_unscripted || self.unreported_events.contains(&hook.event.as_str()))
    }

    /// The event that was meant by a name that this agent does not know: a near one, or another agent's for the same moment.
    pub fn event_meant_by(&self, written: &str) -> Option<&'static str> {
        let own = self.events.iter().map(|(event, _)| *event);
        let mut known = own.chain(self.call_gates.iter().chain(self.unreported_events).copied());
        if known.clone().any(|event| event == written) {
            return None;
        }
        let squeezed = |name: &str| name.replace(['_', '-', ' '], "").to_lowercase();
        // As in `BeforeTool:shell`.
        let name = squeezed(written.split([':', '.', '(']).next().unwrap_or_default());
        let is_near = |event: &str| strsim::osa_distance(&squeezed(event), &name) <= 1;
        let mut of_others = Agent::all().into_iter().flat_map(|agent| agent.profile().dialect.events);
        let moment = of_others.find(|(event, _)| is_near(event)).map(|(_, moment)| *moment);
        known
            .find(|event| is_near(event))
            .or(moment.map(|moment| self.event_at(moment)))
            .filter(|event| !event.is_empty())
    }

    /// Where the agent reads a scope's settings file of this name, or else of the same kind, from the sandbox's root.
    pub fn settings_path(&self, scope: Scope, file_name: &str) -> Option<&'static str> {
        let paths = || self.settings_paths.iter().filter(|(of, _)| *of == scope).map(|(_, path)| *path);
        let is_alike = |path: &&str| Path::new(path).extension() == Path::new(file_name).extension();
        paths().find(|path| Path::new(path).ends_with(file_name)).or(paths().find(is_alike)).or(paths().next())
    }
}
