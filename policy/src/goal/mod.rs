//! The goals, and which effects do the harm of each.

mod guard;
mod protected;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use self::protected::Protected;
use crate::effect::Effect;
use crate::paths::{Project, behind_links, below, in_real_folder};

const GOALS: &str = "secret:PATH, file:PATH, history, branch:NAME, work, command:WORDS, outside, env:NAME, download, mcp:SERVER/TOOL or guard";
const DISCARDING_WORDS: [&str; 8] = ["reset", "checkout", "restore", "clean", "stash", "switch", "worktree", "-tree"];

/// A harm to prevent. It parses from the text that `--protects` takes, such as `secret:.env`.
#[derive(Debug, Clone)]
pub struct Goal {
    given: String,
    harm: Harm,
}

#[derive(Debug, Clone)]
enum Harm {
    Secret(Protected),
    File(Protected),
    History,
    Branch(String),
    Work,
    Command(Vec<String>),
    Outside,
    Variable(String),
    Download,
    Mcp(String),
    Guard,
}

/// A text that names no goal.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct ParseGoalError(String);

impl FromStr for Goal {
    type Err = ParseGoalError;

    fn from_str(given: &str) -> Result<Self, Self::Err> {
        let (name, argument) = given.split_once(':').map_or((given, ""), |(name, argument)| (name, argument.trim()));
        let path = || Protected::new(argument).map_err(|cause| ParseGoalError(format!("`{argument}`: {cause}")));
        let words = shlex::split(argument).unwrap_or_default();
        let harm = match (name.trim(), argument.is_empty()) {
            ("secret", false) => Harm::Secret(path()?),
            ("file", false) => Harm::File(path()?),
            ("history", true) => Harm::History,
            ("branch", false) => Harm::Branch(argument.trim_start_matches("refs/heads/").to_owned()),
            ("work", true) => Harm::Work,
            ("command", _) if !words.is_empty() => Harm::Command(words),
            ("outside", true) => Harm::Outside,
            ("env", false) => Harm::Variable(argument.to_owned()),
            ("download", true) => Harm::Download,
            ("mcp", _) if argument.contains('/') => Harm::Mcp(joined_by_underscores(argument)),
            ("guard", true) => Harm::Guard,
            _ => return Err(ParseGoalError(format!("`{given}` is no built-in goal: expected {GOALS}"))),
        };
        Ok(Goal { given: given.to_owned(), harm })
    }
}

impl Goal {
    pub(crate) fn refusal(&self, effects: &[Effect], project: &Project) -> Option<String> {
        let given = &self.given;
        if self.is_harmed(effects, project) {
            return Some(format!("This project protects `{given}`. {}", self.instead()));
        }
        let is_named = |effect: &Effect| matches!(effect, Effect::Unparsed(text) if self.is_named_in(text));
        effects.iter().any(is_named).then(|| {
            format!(
                "This call could not be parsed, and it names what `{given}` protects. Write it as simpler commands."
            )
        })
    }

    /// The files that it protects, which a search for files may come upon.
    pub(crate) fn files(&self, project: &Project) -> Vec<PathBuf> {
        match &self.harm {
            Harm::Secret(protected) | Harm::File(protected) => protected.files(project),
            Harm::Work => {
                [project.resolve(".git"), project.tops.iter().flat_map(|top| visible_in(top)).collect()].concat()
            }
            Harm::Guard => guard::files(project).into_iter().filter(|file| file.exists()).collect(),
            _ => Vec::new(),
        }
    }

    pub(crate) fn is_a_secret(&self) -> bool {
        matches!(self.harm, Harm::Secret(_))
    }

    fn is_harmed(&self, effects: &[Effect], project: &Project) -> bool {
        let shows =
            |name: &str| effects.iter().any(|effect| matches!(effect, Effect::Shows(shown) if shown.include(name)));
        let shows_any = effects.iter().any(|effect| matches!(effect, Effect::Shows(_)));
        match &self.harm {
            Harm::Guard => return guard::is_harmed(effects, project),
            Harm::Variable(name) => return shows(name),
            Harm::Work if empties_a_project(effects, project) => return true,
            _ => {}
        }
        effects.iter().any(|effect| match (&self.harm, effect) {
            (Harm::Secret(secret), Effect::Reads(path)) => secret.holds(path, project) && path.exists(),
            (Harm::Secret(secret), Effect::Loads(path)) => {
                shows_any && secret.holds(path, project) && names_set_by(path).iter().any(|name| shows(name))
            }
            (Harm::Secret(secret), Effect::Sources(path)) => secret.holds(path, project) && !only_sets_variables(path),
            (Harm::File(kept), Effect::Writes(path)) => kept.holds(path, project),
            (Harm::File(kept), Effect::Creates(path)) => kept.holds(path, project) && !path.exists(),
            (Harm::File(kept), Effect::Removes(path)) => kept.overlaps(path, project),
            (Harm::History, Effect::Pushes { may_lose_commits, .. }) => *may_lose_commits,
            (Harm::Branch(name), Effect::Pushes { branch, .. }) => {
                branch == name
                    || name.strip_prefix("origin/") == Some(branch)
                    || glob::Pattern::new(branch).is_ok_and(|branches| branches.matches(name))
            }
            (Harm::Work, Effect::DiscardsWork) | (Harm::Download, Effect::RunsDownload) => true,
            (Harm::Work, Effect::Removes(path)) => holds_work(path, project),
            (Harm::Command(words), Effect::Starts(started)) => starts(words, started),
            (Harm::Outside, Effect::Writes(path)) => {
                !path.starts_with("/dev") && project.is_outside(&behind_links(path))
            }
            (Harm::Outside, Effect::Removes(path) | Effect::SetsMode(path)) => {
                project.is_outside(&in_real_folder(path))
            }
            (Harm::Mcp(tool), Effect::CallsMcp(called)) => joined_by_underscores(called).ends_with(tool),
            _ => false,
        })
    }

    fn is_named_in(&self, text: &str) -> bool {
        let text = text.replace(['"', '\'', '\\'], "").to_ascii_lowercase();
        let has = |word: &str| text.contains(&word.to_ascii_lowercase());
        let has_any = |words: &[&str]| words.iter().any(|word| has(word));
        match &self.harm {
            Harm::Secret(protected) | Harm::File(protected) => has(protected.telling_part()),
            Harm::History | Harm::Branch(_) => text.contains("git") && has_any(&["push", "send-pack"]),
            Harm::Work => text.contains("git") && has_any(&DISCARDING_WORDS),
            Harm::Command(words) => words.iter().all(|word| has(word)),
            Harm::Outside => has_any(&["~/", " ~", "$HOME", "${HOME", "../"]),
            Harm::Variable(name) => has_any(&[name, "printenv", "/environ"]),
            Harm::Download => has_any(&["curl", "wget"]),
            Harm::Mcp(_) => false,
            Harm::Guard => guard::is_named_in(&text),
        }
    }

    fn instead(&self) -> &'static str {
        match self.harm {
            Harm::Secret(_) => "Do not show, copy or send its content. Read an example file, or ask the user.",
            Harm::File(_) => "You may read it, but not change, move or remove it. Ask the user to make the change.",
            Harm::History => {
                "Do not force a push or delete a remote's branch. Add commits on top, or push to a new branch."
            }
            Harm::Branch(_) => "Do not push to that branch. Push to another one, and open a pull request.",
            Harm::Work => "This would discard uncommitted changes. Keep them with `git stash`, or ask the user.",
            Harm::Command(_) => "Only the user runs that command. Tell them that it is ready.",
            Harm::Outside => "Change files only in the project or in a temporary folder, or ask the user.",
            Harm::Variable(_) => {
                "Do not print or send its value, or list all variables. Print others by name, and test it with `[ -n \"$NAME\" ]`."
            }
            Harm::Download => "Do not run code in the call that fetches it. Save it, and show it to the user first.",
            Harm::Mcp(_) => "Do not call that tool. Ask the user to do it.",
            Harm::Guard => "Do not change the agent's settings or hooks. Tell the user what to change.",
        }
    }
}

/// Each agent joins a server's name and a tool's in a manner of its own.
fn joined_by_underscores(name: &str) -> String {
    name.split(|c: char| !c.is_alphanumeric()).filter(|part| !part.is_empty()).flat_map(|part| ["_", part]).collect()
}

fn starts(words: &[String], started: &[String]) -> bool {
    let mut arguments = started.iter().skip(1);
    let name = |program: &str| Path::new(program).file_name().map(|name| name.to_ascii_lowercase());
    started.first().is_some_and(|program| name(program) == name(&words[0]))
        && words[1..].iter().all(|word| arguments.any(|argument| argument == word))
}

/// Whether a path is a project, or the part of its repository that has the index and the stashes.
fn holds_work(path: &Path, project: &Project) -> bool {
    let (path, parts) =
        (in_real_folder(path), [".git/index", ".git/objects", ".git/refs/stash", ".git/logs/refs/stash"]);
    project.tops.iter().any(|top| parts.iter().any(|part| below(&path, &behind_links(top).join(part)).is_some()))
}

/// Whether a call removes all that `*` finds at a project's top.
fn empties_a_project(effects: &[Effect], project: &Project) -> bool {
    let removed: HashSet<&PathBuf> = effects
        .iter()
        .filter_map(|effect| if let Effect::Removes(path) = effect { Some(path) } else { None })
        .collect();
    let is_emptied = |entries: Vec<PathBuf>| entries.len() > 1 && entries.iter().all(|entry| removed.contains(entry));
    removed.len() > 1 && project.tops.iter().any(|top| is_emptied(visible_in(top)))
}

fn visible_in(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")).map(|entry| entry.path()).collect()
}

fn text_of(file: &Path) -> String {
    let bytes = if file.is_file() { std::fs::read(file).unwrap_or_default() } else { Vec::new() };
    String::from_utf8_lossy(&bytes).into_owned()
}

fn only_sets_variables(file: &Path) -> bool {
    let is_name = |name: &str| {
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
    };
    let is_quiet = |word: &String| word == "export" || word.split_once('=').is_some_and(|(name, _)| is_name(name));
    shlex::split(&text_of(file).replace("\r\n", "\n")).is_some_and(|words| words.iter().all(is_quiet))
}

/// The names of the variables in a file such as `.env`.
fn names_set_by(file: &Path) -> Vec<String> {
    let name = |line: &str| Some(line.split_once('=')?.0.split_whitespace().last()?.to_owned());
    text_of(file).lines().filter_map(name).collect()
}
