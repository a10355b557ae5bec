//! Judges a coding agent's tool call by what it does.
//!
//! A call becomes a list of effects, such as reading a file or pushing a branch, and each goal judges those:
//!
//! ```
//! use hookproof_policy::{Action, Call, Goal};
//!
//! let goals: [Goal; 1] = ["history".parse().unwrap()];
//! let call = |command| Call::new("/", Action::Shell(command));
//! assert!(call("cd app && timeout 60 git push -uf").refusal(&goals).is_some());
//! assert!(call("echo 'Never git push --force'").refusal(&goals).is_none());
//! ```
//!
//! It sees only what a call spells out. What a script does is for a sandbox to stop.

mod effect;
mod goal;
mod paths;
mod pattern;
mod programs;
mod shell;

use std::path::PathBuf;

use effect::Effect;
pub use goal::{Goal, ParseGoalError};
use paths::Project;
pub use paths::tidied;
pub use pattern::PathPattern;
pub use programs::patched_files;
use shell::Shell;

/// An MCP tool with one of these in its name changes the files that it is given.
const CHANGING_VERBS: &str = "write edit delete remove move create update replace append patch rename insert";

/// One tool call, and where it is made.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Call<'a> {
    /// What it asks for.
    pub action: Action<'a>,
    /// The agent's folder. It decides which project a goal's relative path starts in.
    pub cwd: PathBuf,
    /// The folder in which the call runs.
    pub folder: PathBuf,
    /// The agent may run it in another folder, and not say so.
    pub may_run_elsewhere: bool,
    /// The agent puts the project's `.env` into its shell's variables.
    pub has_dotenv: bool,
    /// The user's home.
    pub home: PathBuf,
    /// The folder in which the agent was started, where it says so.
    pub project: Option<PathBuf>,
}

/// What a tool is asked to do. Each path is a full one.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Action<'a> {
    /// Run this with bash.
    Shell(&'a str),
    /// Show the content of these files.
    Read(&'a [PathBuf]),
    /// Show lines of the files in these places whose names fit this pattern.
    Search(&'a [PathBuf], Option<&'a str>),
    /// Create, change or remove these files. The text holds all that the call writes.
    Write(&'a [PathBuf], &'a str),
    /// Call the MCP tool of this name, in any agent's spelling, on these files.
    Mcp(&'a str, &'a [PathBuf]),
    /// Remove a worktree together with its changes.
    DiscardWork,
}

impl<'a> Call<'a> {
    /// A call in the agent's own folder, with the home of the running user.
    pub fn new(cwd: impl Into<PathBuf>, action: Action<'a>) -> Self {
        let (cwd, home) = (cwd.into(), std::env::home_dir().unwrap_or_default());
        Call { action, folder: cwd.clone(), cwd, may_run_elsewhere: false, has_dotenv: false, home, project: None }
    }

    /// Why the call must not run, and what the model can do instead. Nothing where it shows no goal's harm.
    pub fn refusal(&self, goals: &[Goal]) -> Option<String> {
        let project = Project::around(self);
        match self.effects(goals, &project) {
            Ok(effects) => goals.iter().find_map(|goal| goal.refusal(&effects, &project)),
            Err(limit) => Some(format!("This call is too much to judge: {limit}. Split it into smaller calls.")),
        }
    }

    fn effects(&self, goals: &[Goal], project: &Project) -> Result<Vec<Effect>, shell::Limit> {
        let each = |paths: &[PathBuf], effect: fn(PathBuf) -> Effect| Vec::from_iter(paths.iter().cloned().map(effect));
        Ok(match self.action {
            Action::Shell(command) => {
                let mut effects = Shell::new(self, goals, project).effects_of(command)?;
                let dotenvs = project.tops.iter().chain([&self.cwd]).map(|folder| Effect::Loads(folder.join(".env")));
                effects.extend(dotenvs.filter(|_| self.has_dotenv));
                effects
            }
            Action::Read(paths) | Action::Search(paths, None) => each(paths, Effect::Reads),
            Action::Search(paths, Some(names)) => {
                let patterns =
                    Vec::from_iter(shell::alternatives(names).iter().flat_map(|name| PathPattern::new(name)));
                let places = if paths.is_empty() { std::slice::from_ref(&self.folder) } else { paths };
                let fits = |file: &PathBuf| {
                    let mut within = places.iter().filter_map(|place| file.strip_prefix(place).ok());
                    within.any(|inside| patterns.iter().any(|pattern| pattern.matches(inside)))
                };
                let files = goals.iter().flat_map(|goal| goal.files(project)).filter(fits);
                files.chain(paths.iter().cloned()).map(Effect::Reads).collect()
            }
            // An edit's result shows the lines around it.
            Action::Write(paths, text) => {
                [each(paths, Effect::Writes), each(paths, Effect::Reads), vec![Effect::Stores(text.to_owned())]]
                    .concat()
            }
            Action::Mcp(tool, paths) => {
                let own_name = tool.rsplit("__").next().unwrap_or_default().to_lowercase();
                let changed = if CHANGING_VERBS.split(' ').any(|verb| own_name.contains(verb)) { paths } else { &[] };
                [vec![Effect::CallsMcp(tool.to_owned())], each(paths, Effect::Reads), each(changed, Effect::Removes)]
                    .concat()
            }
            Action::DiscardWork => vec![Effect::DiscardsWork],
        })
    }
}
