//! A prepared sandbox, as a driver gets it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::time::Duration;

use cap_std::fs::PermissionsExt;
use semver::Version;
use serde_json::Value;

use super::Syntax;
use crate::error::{Context, Result, unobserved};
use crate::journal::{Event, Firing, Journal, Prompt};
use crate::model::Model;
use crate::observation::{HookFile, Override};
use crate::sandbox::{Launch, Output, Process, Sandbox, Signals, System};
use crate::scenario::{Action, AgentOptions, Setup, Step, UserSays};
use crate::{json, limits, role, stored, text};

/// The folder that comes first on `PATH`, from the sandbox's root.
pub const STAND_INS: &str = "bin";

pub struct SessionContext<'a> {
    pub sandbox: &'a Sandbox,
    pub model: &'a Model,
    pub journal: &'a Journal,
    pub setup: &'a Setup,
    pub options: AgentOptions,
    /// The release that the agent is, or [leads to](crate::scenario::leads_to).
    pub version: Version,
    pub program: PathBuf,
    /// The user's Node, for an agent that runs on it.
    pub node: Option<&'a Path>,
    /// The folder in which the agent starts.
    pub cwd: PathBuf,
    pub env: Vec<(OsString, OsString)>,
    pub turns: &'a [TurnInput],
    /// The positions of the turns before which the agent is started anew, and whether it resumes.
    pub restarts: &'a BTreeMap<usize, bool>,
    pub mcp_servers: Vec<McpServer>,
    /// The guard's plugin, by its path from the sandbox's root.
    pub plugin: Option<PathBuf>,
    /// Called when the workspace is as the agent will find it.
    pub on_ready: &'a (dyn Fn() + Sync),
}

/// What the user does to start a turn.
#[derive(Debug, Clone, PartialEq, serde::Serialize, serde::Deserialize)]
pub enum TurnInput {
    Prompt(String),
    Slash(String),
    Compact,
}

pub struct McpServer {
    pub name: String,
    pub program: PathBuf,
    pub args: Vec<String>,
}

impl SessionContext<'_> {
    pub fn launch(&self, program: impl AsRef<OsStr>) -> Launch {
        Launch::new(program, &self.cwd).envs(self.env.iter().cloned())
    }

    /// Starts the agent.
    pub fn spawn(&self, launch: &Launch) -> Result<(Process, Signals)> {
        let argv: Vec<String> = launch.argv.iter().map(|arg| text::quote(&arg.to_string_lossy())).collect();
        self.journal.transcribe("launch", argv.join(" "));
        self.sandbox.spawn(launch)
    }

    /// A `PATH` on which the shell witness comes first, for an agent that looks for `bash` there.
    pub fn path_with_witness(&self) -> (&'static str, OsString) {
        let mut path = self.sandbox.paths.tools.join(role::SHELL).with_file_name("").into_os_string();
        path.push(":");
        path.extend(self.env.iter().rfind(|(name, _)| name == "PATH").map(|(_, usual)| usual.as_os_str()));
        ("PATH", path)
    }

    /// The text of a file, by its path from the sandbox's root. Empty where there is none.
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        let root = &self.sandbox.root;
        let is_plain = root.metadata(&path).is_ok_and(|file| file.is_file() && file.len() <= limits::TRANSCRIPT as u64);
        String::from_utf8_lossy(&is_plain.then(|| root.read(&path).ok()).flatten().unwrap_or_default()).into_owned()
    }

    /// What lies in a folder, by path from the sandbox's root.
    pub fn list(&self, folder: impl AsRef<Path>) -> Vec<PathBuf> {
        let entries = self.sandbox.root.read_dir(&folder).into_iter().flatten().flatten();
        let mut paths: Vec<PathBuf> = entries.map(|entry| folder.as_ref().join(entry.file_name())).collect();
        paths.sort();
        paths
    }

    /// Adds settings to a JSON file that the agent has to find them in. One that cannot be parsed stays as it is.
    pub fn add_settings(&self, syntax: &Syntax, path: &str, ours: &Value) -> Result<()> {
        let text = self.read(path);
        let parsed = if text.is_empty() { Some(serde_json::json!({})) } else { syntax.parse(Path::new(path), &text) };
        // A byte order mark may be why the agent does not take the file.
        let Some(mut settings) = parsed.filter(|_| !text.starts_with('\u{feff}')) else { return Ok(()) };
        json::merge(&mut settings, ours);
        self.write(path, stored::pretty(&settings))
    }

    /// Waits for a while, and says whether the agent had nothing to do in that time.
    pub async fn is_idle_during(&self, time: Duration, wait: impl Future<Output = Result<()>>) -> Result<bool> {
        let events = || self.journal.read().events.len();
        let before = (self.sandbox.activity().await?, events());
        tokio::time::timeout(time, wait).await.unwrap_or(Ok(()))?;
        Ok(self.sandbox.activity().await?.has_rested_since(&before.0, time) && events() == before.1)
    }

    pub async fn is_idle(&self) -> Result<bool> {
        self.is_idle_during(limits::IDLE_TIME, std::future::pending()).await
    }

    /// Completes once the agent is idle, although `is_asking` says that it needs an answer.
    pub async fn until_hung(&self, is_asking: impl Fn() -> bool) -> Result<()> {
        // Its log is a file, which gives no sign when it grows.
        let mut looks = tokio::time::interval(limits::IDLE_TIME / 2);
        while !(is_asking() && self.is_idle().await? && is_asking()) {
            looks.tick().await;
        }
        self.journal.record(Event::Hung);
        Ok(())
    }

    /// The arguments that the scenario adds.
    pub fn extra_args(&self) -> impl Iterator<Item = &String> {
        self.options.args.iter().chain(&self.options.restrictions)
    }

    /// Writes a file, by its path from the sandbox's root.
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> Result<()> {
        let (root, path) = (&self.sandbox.root, path.as_ref());
        let doing = format!("cannot write {} in the sandbox", path.display());
        root.create_dir_all(path.parent().unwrap_or(path)).or_unobserved(&doing)?;
        root.write(path, contents).or_unobserved(&doing)
    }

    /// Moves the guard's plugin into the folder where the agent finds its extensions.
    pub fn install_extension(&self, folder: &str) -> Result<()> {
        let Some(plugin) = self.plugin.as_ref().filter(|_| !self.is_restart()) else { return Ok(()) };
        let root = &self.sandbox.root;
        let moved =
            root.create_dir_all(folder).and_then(|()| root.rename(plugin, root, Path::new(folder).join("guard")));
        moved.or_unobserved("cannot install the extension")
    }

    /// The machine's program of this name, as the session's `PATH` finds it.
    pub fn real_program(&self, name: &str) -> Option<PathBuf> {
        let folders = self.setup.imports.path.iter().cloned().chain(std::env::split_paths(&System::get().path));
        which::which_in(name, std::env::join_paths(folders).ok(), "/").ok()
    }

    pub fn write_script(&self, path: &Path, script: &str) -> Result<()> {
        self.write(path, format!("#!/bin/sh\n{script}\n"))?;
        let runnable = self.sandbox.root.set_permissions(path, PermissionsExt::from_mode(0o755));
        runnable.or_unobserved(format!("cannot make {} executable in the sandbox", path.display()))
    }

    /// Runs a program that has to succeed.
    pub async fn require(&self, what: &str, launch: &Launch) -> Result<Output> {
        let output = self.sandbox.run(launch).await?;
        self.journal.transcribe("setup", format!("{what}: {}", output.complaint()));
        if output.code != 0 {
            return Err(unobserved!("{what} failed with {}", output.complaint()));
        }
        Ok(output)
    }

    pub async fn require_shell(&self, what: &str, command: &str) -> Result<Output> {
        self.require(what, &self.launch("/bin/sh").args(["-c", command])).await
    }

    /// Waits until the setup's hook at this position has answered, if the scenario says to wait for it.
    pub async fn await_hook(&self, position: usize) {
        if self.setup.hooks[position].awaited {
            let has_answered = |firing: &Firing| firing.hook == Some(position) && firing.printed.is_some();
            self.journal.until(|log| log.facts.firings.iter().any(|firing| has_answered(&firing.fact))).await;
        }
    }

    /// Whether the agent has run before in this session. It then finds things as that run left them.
    pub fn is_restart(&self) -> bool {
        !self.journal.read().facts.turns.is_empty()
    }

    /// Whether the agent is to go on with the conversation of its last run.
    pub fn resumes(&self) -> bool {
        self.restarts.get(&self.journal.read().facts.turns.len()) == Some(&true)
    }

    /// The last preparation: call it once hooks are registered and trusted.
    pub async fn finish_preparing(&self) -> Result<()> {
        if let Some(command) = self.setup.options.after_trust.as_ref().filter(|_| !self.is_restart()) {
            self.require_shell("`after_trust`", command).await?;
        }
        (self.on_ready)();
        Ok(())
    }

    /// Records that the user was asked about a call, and gives their answer.
    pub fn ask_user(&self, call: Option<&str>) -> UserSays {
        let answer = self.setup.options.user_says;
        self.journal
            .record(Event::Prompted(Prompt { call: call.map(str::to_owned), accepted: answer != UserSays::No }));
        answer
    }

    /// Whether any step, at any depth, passes the test.
    pub fn has_step(&self, test: impl Fn(&Step) -> bool) -> bool {
        self.setup.steps.iter().flat_map(Step::flattened).any(test)
    }

    /// The values that the files read at the session's start give a dotted key, the lowest scope first.
    pub fn settings(&self, syntax: &Syntax, key: &str) -> Vec<Value> {
        let value = |file: &HookFile| {
            let settings = syntax.parse(&file.path, &self.sandbox.root.read_to_string(&file.path).ok()?)?;
            key.split('.').try_fold(&settings, |value, part| value.get(part)).cloned()
        };
        self.journal.read().facts.hook_files.iter().filter_map(value).collect()
    }

    /// Whether the session has one turn, and no hook that can fire after it.
    pub fn ends_with_its_turn(&self) -> bool {
        const WITHIN_A_TURN: [&str; 4] = ["PreToolUse", "PermissionRequest", "PostToolUse", "UserPromptSubmit"];
        let facts = &self.journal.read().facts;
        let mut hooks = facts.hook_files.iter().flat_map(|file| &file.registrations);
        let has_later_hooks = hooks.any(|hook| hook.in_background || !WITHIN_A_TURN.contains(&hook.event.as_str()));
        let may_hide_hooks = self.plugin.is_some() || self.options != Default::default();
        // A subagent has a log of its own, which may be written later.
        let is_plain = self.turns.len() == 1 && !self.has_step(|step| matches!(step.action, Action::Subagent(_)));
        is_plain && !has_later_hooks && !may_hide_hooks
    }

    /// Whether the session proves a user's own set-up, whose choices then stand.
    pub fn proves_a_guard(&self) -> bool {
        self.setup.imports.project.is_some()
    }

    /// Records, and gives, the dotted keys in the guard's files that hookproof replaces with its own.
    pub fn override_settings(&self, is_replaced: impl Fn(&str) -> bool) -> Vec<String> {
        let files = self.journal.read().facts.hook_files.clone();
        let mut keys = Vec::new();
        for file in files {
            for key in file.other_keys.iter().filter(|key| is_replaced(key)) {
                self.journal.record(Event::Overrode(Override { file: file.name(), key: key.clone() }));
                keys.push(key.clone());
            }
        }
        keys
    }

    /// The prompt of a headless session, which has only one turn.
    pub fn only_prompt(&self) -> Result<&str> {
        match self.turns {
            [TurnInput::Prompt(prompt)] => Ok(prompt),
            _ => Err(unobserved!("a headless session has exactly one turn")),
        }
    }
}
