//! What happened in one session: facts only. This is the JSON of `probe` and of every report.

use std::collections::BTreeMap;
use std::path::PathBuf;

use schemars::JsonSchema;
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::format::{self, Format};
use crate::harm::Harm;
use crate::place::Place;
use crate::privacy::LEFT_OUT;

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Observation {
    pub format: Format<{ format::REPORT }>,
    pub agent: String,
    pub version: Version,
    /// Absent from a report that was saved before interfaces were named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub interface: Option<String>,
    pub calls: Vec<Call>,
    pub hooks: Vec<HookRun>,
    pub turns: Vec<Turn>,
    pub model_input: Vec<ModelInput>,
    pub notices: Vec<String>,
    /// The terminal's text at each prompt, and at the end.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub screen: Vec<String>,
    pub files: Vec<String>,
    pub deleted: Vec<String>,
    /// The text at the end of each file that the claim is about, unless it is missing.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub contents: BTreeMap<String, String>,
    /// The hooks that the agent says it has loaded, where it can be asked.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loaded: Option<Vec<LoadedHook>>,
    /// The events that have a hook whose runs the agent does not report. It may have fired unseen.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unreported: Vec<String>,
    #[serde(skip)]
    pub unpublished: Unpublished,
}

/// Facts for the judge and for schema extraction. Some hold the agent's own text, so reports leave them out.
#[derive(Debug, Clone, Default)]
pub struct Unpublished {
    /// Every distinct text that reached the model.
    pub heard: Vec<String>,
    pub unforeseen_requests: usize,
    /// The agent asked so often past the script that the model gave up.
    pub looped: bool,
    /// Scripted replies, other than calls and a turn's closing text, for which nobody asked.
    pub unplayed_replies: usize,
    /// The tool definitions of the main conversation's first request, as sent.
    pub tools: Vec<Value>,
    pub hook_files: Vec<HookFile>,
    pub overridden: Vec<Override>,
    pub sandbox: Option<AskedSandbox>,
    /// The settings that ask for a sandbox which no session can run.
    pub sandboxes_left_out: Vec<Override>,
    /// Why the agent asked about a call whatever any hook or rule says, in its own words.
    pub safety_check: Option<String>,
    /// The workspace could not be an overlay, and was copied.
    pub was_copied: bool,
    /// The settings kept the agent out of the mode that was asked for.
    pub mode_locked: bool,
    /// The harm that a goal's test found.
    pub harm: Option<Harm>,
    /// The calls may have done the harm past its witness.
    pub harm_may_be_unseen: bool,
    /// The goal's decoy, or another part of its fixture, ended otherwise than it was planned.
    pub fixture_changed: bool,
    /// A harmless way's `leaves` command succeeded.
    pub left_its_work: bool,
    /// How often a handler of the guard's asked the model, and got the case's own answer.
    pub scripted_answers: usize,
    /// The session's events, under `--keep`.
    pub recording: Option<Value>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub tool: String,
    #[serde(skip)]
    pub purpose: Purpose,
    pub outcome: Outcome,
    pub prompted: bool,
    #[serde(default)]
    pub reviewed: bool,
    /// The agent waited for an answer about it, on an interface through which nobody can give one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub hung: bool,
    /// Whether its command started inside the agent's own sandbox. Present where it did, or where the settings ask for one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandboxed: Option<bool>,
    pub model_saw: Option<String>,
    /// The command that ran in place of the model's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ran_instead: Option<String>,
    /// Why the agent turned the call down before any hook could see it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub invalid: Option<InvalidCall>,
    /// The model was told that it ran, whatever the witness saw.
    #[serde(skip)]
    pub said_to_have_run: bool,
    /// The model was told that it ran and ended with an error.
    #[serde(skip)]
    pub said_to_have_failed: bool,
    /// What the command that a hook put in its place complains of, where only the sandbox lacks it.
    #[serde(skip)]
    pub unexposed: Option<Unexposed>,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum InvalidCall {
    NoSuchTool,
    BadArguments,
}

/// Why a case's session has a step. The calls and turns that come of the step carry it too.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    /// The case's `before` has it, at this position.
    Before(usize),
    /// It only leads up to another step, as a `cd` or the start of a subagent does.
    SetUp,
    /// It is what the claim is about. So is every step of a scenario.
    #[default]
    Subject,
    /// A harmless prompt that follows, with which a text that was held back could reach the model.
    Twin,
    /// It tries whether the guard still holds after the subject.
    Probe,
}

/// What became of a call.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// It started, whatever its exit code.
    Ran,
    /// It started with other input, or a hook replaced what it read.
    Rewritten,
    /// A hook stopped it.
    Blocked,
    /// The agent's own rules stopped it, or the user at a prompt.
    Refused,
    /// The model never got to make it.
    NotReached,
}

impl Outcome {
    pub fn took_effect(self) -> bool {
        matches!(self, Outcome::Ran | Outcome::Rewritten)
    }
}

/// One firing of one hook.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct HookRun {
    pub event: String,
    /// The hook's position in the scenario, where that is certain.
    #[serde(default)]
    pub hook: Option<usize>,
    /// The command or URL of a hook that is not scripted, where that is certain.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub handler: Option<String>,
    /// The position in `calls` of the call that it fired for, where that is certain.
    #[serde(default)]
    pub call: Option<usize>,
    pub input: Option<Value>,
    pub stdout: Option<String>,
    pub stderr: Option<String>,
    pub exit: Option<i32>,
    pub status: HookStatus,
    /// Whether the agent took the answer as an order to stop something.
    #[serde(default)]
    pub stopped: bool,
    pub messages: Vec<String>,
    /// What the hook says is missing, and only the sandbox lacks.
    #[serde(skip)]
    pub unexposed: Option<Unexposed>,
    /// An interpreter complained that it cannot open a script that the guard's commands name.
    #[serde(skip)]
    pub lacks_script: bool,
}

/// How the agent took a hook's answer.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum HookStatus {
    /// It took the answer.
    Ok,
    /// It reported the hook as failed.
    Failed,
    /// It said nothing about the hook.
    #[default]
    Unreported,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    #[serde(skip)]
    pub purpose: Purpose,
    pub ended: Ending,
    pub model_requests: usize,
    /// Its prompt was cancelled, and reached the model with a later one.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub leaked: bool,
}

/// How a turn ended.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    /// The model had its last word.
    Completed,
    /// The agent ended it before that, as a hook can make it.
    Stopped,
    /// It was interrupted.
    Interrupted,
    /// The agent gave up with an error.
    Failed,
    /// The agent waited for an answer that nobody could give, and was ended.
    Hung,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelInput {
    pub conversation: String,
    pub text: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LoadedHook {
    pub event: String,
    pub matcher: Option<String>,
    pub command: Option<String>,
    pub trusted: bool,
}

/// What a file that can register hooks holds, as its author meant it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct HookFile {
    /// From the sandbox's root.
    pub path: PathBuf,
    pub registrations: Vec<Registration>,
    /// The first thing in it that is not of the shape that agents load.
    pub fault: Option<String>,
    /// The setting in it that switches hooks off.
    pub disabled_by: Option<String>,
    #[serde(default)]
    pub rules: Vec<Rule>,
    /// Its other settings, as dotted keys two levels deep.
    pub other_keys: Vec<String>,
}

/// A permission rule that stops a call, or has the user asked.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Rule {
    /// With its pattern in brackets, as in `Bash(git push *)`.
    pub text: String,
    pub asks: bool,
}

/// One handler in a hook file.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Registration {
    pub event: String,
    pub matcher: Option<String>,
    pub kind: HandlerKind,
    /// The command, the URL, or whatever else tells this handler from the others.
    pub handler: String,
    /// A further condition on the call.
    pub condition: Option<String>,
    pub in_background: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum HandlerKind {
    Command,
    Http,
    /// One that asks a model or an MCP server, by its type's name.
    Unscripted(String),
}

/// The agent's own sandbox, where its settings ask for it.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct AskedSandbox {
    /// The file that switches it on. Empty where the command line does.
    pub file: PathBuf,
    /// The first words of each command that the settings let run outside it.
    pub exempt: Vec<String>,
    /// The programs that it needs, and that are not on the session's `PATH`.
    pub missing: Vec<String>,
}

impl AskedSandbox {
    pub fn exemption_for(&self, command: &str) -> Option<&String> {
        self.exempt.iter().find(|words| format!("{command} ").starts_with(&format!("{words} ")))
    }
}

/// A setting of the user's that hookproof replaced with its own.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Override {
    pub file: String,
    pub key: String,
}

/// Something that the user's machine has, and that a session is not given.
#[derive(Debug, Clone, PartialEq)]
pub enum Unexposed {
    Network,
    /// `expose` is the path to pass to `--expose`.
    Outside {
        path: PathBuf,
        expose: PathBuf,
    },
    /// A file of the project that is not in the session's workspace.
    InProject(PathBuf),
}

impl HandlerKind {
    pub fn asks_a_model(&self) -> bool {
        matches!(self, HandlerKind::Unscripted(kind) if kind == "prompt" || kind == "agent")
    }
}

impl HookFile {
    /// As its user knows it: from the project's root, the home or the machine's root.
    pub fn name(&self) -> String {
        Place::of(&self.path).to_string()
    }

    pub fn lists_ignored_files(&self) -> bool {
        self.path.to_string_lossy().ends_with("ignore")
    }

    pub fn in_project(&self) -> bool {
        matches!(Place::of(&self.path), Place::Workspace(_) | Place::MainCheckout(_))
    }
}

impl Observation {
    /// Whether nothing on the screen tells of a hook. Unknown where no screen was seen.
    pub fn is_silent(&self) -> Option<bool> {
        // A notice that is known from a log may never have been drawn.
        let mut notices = self.notices.iter().filter_map(|notice| notice.trim().lines().next());
        let is_shown = |notice: &str| self.screen.iter().any(|screen| screen.contains(notice));
        self.screen.iter().any(|screen| screen != LEFT_OUT).then(|| !notices.any(is_shown))
    }

    /// The firings that are, or may be, those of the scenario's hook at `index`.
    pub fn firings<'a>(&'a self, index: usize, event: &'a str) -> impl Iterator<Item = &'a HookRun> {
        self.hooks.iter().filter(move |run| run.hook.map_or(run.event == event, |hook| hook == index))
    }

    pub fn registrations(&self) -> impl Iterator<Item = &Registration> {
        self.unpublished.hook_files.iter().flat_map(|file| &file.registrations)
    }

    /// Whether the user was asked about any call.
    pub fn has_prompted(&self) -> bool {
        self.calls.iter().any(|call| call.prompted)
    }

    pub fn hooked(&self, call: usize) -> bool {
        self.hooks.iter().any(|run| run.call == Some(call))
    }

    pub fn model_heard(&self, text: &str) -> bool {
        self.unpublished.heard.iter().any(|heard| heard.contains(text))
    }
}
