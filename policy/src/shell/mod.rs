//! Follows a bash command without running it: its folders, variables, pipes and files.
//!
//! Every value is a text. Where a part of it cannot be known, the text has one of the [`marks`].

mod builtins;
mod fields;
pub mod marks;
mod redirects;
mod statements;
mod words;

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use fields::alternatives;
use tree_sitter::{ParseOptions, Parser, Tree};

use self::marks::UNKNOWN;
use crate::effect::Effect;
use crate::paths::{Project, tidied};
use crate::programs::Git;
use crate::{Call, Goal};

const LONGEST_COMMAND: usize = 256 << 10;
const DEEPEST_NESTING: usize = 100;
/// Loops and variables can make far more of a command than its own length.
const MOST_WORK: usize = 32 << 20;
/// What a command or a path counts as, in bytes of that work.
pub const STEP: usize = 512;
const MOST_FOLDERS: usize = 8;
/// The grammar is slow on some malformed input, and an agent runs a call whose hook times out.
const LONGEST_TIME: Duration = Duration::from_secs(5);

#[derive(Debug, thiserror::Error)]
pub enum Limit {
    #[error("it is longer than {} KiB", LONGEST_COMMAND >> 10)]
    Length,
    #[error("it is nested more than {DEEPEST_NESTING} levels deep")]
    Nesting,
    #[error("it expands to too many commands or words")]
    Work,
}

/// What a command prints.
pub type Output = Result<String, Limit>;

/// What a subshell gets a copy of.
#[derive(Clone, Default)]
pub struct Scope {
    /// Each folder that the shell may be in.
    pub folders: Vec<PathBuf>,
    pub variables: HashMap<String, Vec<String>>,
    /// `$0`, `$1` and so on.
    pub arguments: Vec<String>,
    /// The text of each function and alias.
    pub functions: HashMap<String, String>,
    pub traces: bool,
}

pub struct Shell<'a> {
    pub scope: Scope,
    pub project: &'a Project,
    pub git: Git,
    /// The files that the call itself makes, with their texts.
    pub files: HashMap<PathBuf, String>,
    made_folders: HashSet<PathBuf>,
    pub links: HashMap<PathBuf, PathBuf>,
    /// What a further descriptor may hold, after a redirection such as `exec 3< FILE`.
    opened: String,
    effects: Vec<Effect>,
    goals: &'a [Goal],
    protected: OnceCell<Vec<(PathBuf, bool)>>,
    may_run_elsewhere: bool,
    parser: Parser,
    depth: usize,
    work: usize,
    deadline: Instant,
}

impl<'a> Shell<'a> {
    pub fn new(call: &Call, goals: &'a [Goal], project: &'a Project) -> Self {
        let mut parser = Parser::new();
        parser.set_language(&tree_sitter_bash::LANGUAGE.into()).expect("the grammar fits the parser's version");
        Shell {
            scope: Scope { folders: vec![call.folder.clone()], ..Scope::default() },
            project,
            git: Git::default(),
            files: HashMap::new(),
            made_folders: HashSet::new(),
            links: HashMap::new(),
            opened: UNKNOWN.to_owned(),
            effects: Vec::new(),
            goals,
            protected: OnceCell::new(),
            may_run_elsewhere: call.may_run_elsewhere,
            parser,
            depth: 0,
            work: 0,
            deadline: Instant::now() + LONGEST_TIME,
        }
    }

    pub fn effects_of(mut self, command: &str) -> Result<Vec<Effect>, Limit> {
        if command.len() > LONGEST_COMMAND {
            return Err(Limit::Length);
        }
        let printed = self.run(&marks::defused(command), "")?;
        self.show(&printed);
        Ok(self.effects)
    }

    /// Follows a text as commands of this shell, with `input` on their stdin.
    pub fn run(&mut self, script: &str, input: &str) -> Output {
        if script.contains(marks::DOWNLOAD) {
            self.note(Effect::RunsDownload);
        }
        let tree = self.parse(script)?;
        self.statement(tree.root_node(), script, input, &[])
    }

    fn parse(&mut self, script: &str) -> Result<Tree, Limit> {
        self.spend(STEP + 16 * script.len())?;
        let deadline = self.deadline;
        let mut is_late =
            |_: &_| if Instant::now() < deadline { ControlFlow::Continue(()) } else { ControlFlow::Break(()) };
        let options = ParseOptions::new().progress_callback(&mut is_late);
        let mut read = |at: usize, _| script.as_bytes().get(at..).unwrap_or_default();
        let tree = self.parser.parse_with_options(&mut read, None, Some(options)).ok_or(Limit::Work)?;
        if tree.root_node().has_error() {
            self.note(Effect::Unparsed(script.to_owned()));
        }
        Ok(tree)
    }

    /// Does something in a subshell, whose folder and variables are its own.
    pub fn apart<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Limit>) -> Result<T, Limit> {
        let values = self.scope.variables.values().flatten().chain(self.scope.functions.values());
        self.spend(values.map(|value| value.len() + 16).sum())?;
        let scope = self.scope.clone();
        let done = self.nested(work);
        self.scope = scope;
        done
    }

    pub fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T, Limit>) -> Result<T, Limit> {
        if self.depth == DEEPEST_NESTING {
            return Err(Limit::Nesting);
        }
        self.depth += 1;
        let done = work(self);
        self.depth -= 1;
        done
    }

    pub fn spend(&mut self, work: usize) -> Result<(), Limit> {
        self.work = self.work.saturating_add(work);
        if self.work > MOST_WORK || Instant::now() > self.deadline { Err(Limit::Work) } else { Ok(()) }
    }

    pub fn note(&mut self, effect: Effect) {
        if self.effects.last() != Some(&effect) {
            self.effects.push(effect);
        }
    }

    /// Notes that a text gets out, with the variables in it.
    pub fn show(&mut self, text: &str) {
        marks::variables_in(text).for_each(|variables| self.note(Effect::Shows(variables)));
    }

    /// Notes an effect on the file that a word names.
    pub fn touch(&mut self, effect: fn(PathBuf) -> Effect, word: &str) {
        self.work += STEP;
        self.paths(word).into_iter().for_each(|path| self.note(effect(path)));
    }

    /// Notes that a file is read, and gives what is known of its text.
    pub fn read(&mut self, word: &str, input: &str) -> String {
        if ["-", "/dev/stdin", "/dev/fd/0"].contains(&word) {
            return input.to_owned();
        }
        if word.starts_with("/proc/") && word.ends_with("/environ") {
            return marks::variables("*");
        }
        if word.starts_with("/dev/tcp/") {
            return marks::DOWNLOAD.into();
        }
        self.touch(Effect::Reads, word);
        let is_a_descriptor = word.starts_with("/dev/fd/") || (word.starts_with("/proc/") && word.contains("/fd/"));
        self.text_of(word).or(is_a_descriptor.then(|| self.opened.clone())).unwrap_or(UNKNOWN.into())
    }

    /// The text of a file that the call has made.
    pub fn text_of(&self, word: &str) -> Option<String> {
        if self.files.is_empty() {
            None
        } else {
            self.paths(word).iter().find_map(|path| self.files.get(path).cloned())
        }
    }

    pub fn write(&mut self, word: &str, text: &str) {
        if word == "/dev/null" {
            return;
        }
        self.touch(Effect::Writes, word);
        self.show(text);
        self.note(Effect::Stores(text.to_owned()));
        for path in self.paths(word) {
            self.work += text.len();
            self.files.entry(path).or_default().push_str(text);
        }
    }

    /// The files that a word may name.
    pub fn paths(&self, word: &str) -> Vec<PathBuf> {
        let Some(word) = marks::as_path(word) else { return Vec::new() };
        let word = word.strip_prefix("/proc/self/cwd/").unwrap_or(word);
        let mut paths: Vec<PathBuf> = self.scope.folders.iter().map(|folder| tidied(&folder.join(word))).collect();
        if self.may_run_elsewhere && Path::new(word).is_relative() && paths.iter().all(|path| !path.exists()) {
            // The word fits no file here. It may be meant from the folder of a protected file.
            let files = self.protected().iter().flat_map(|(file, _)| file.ancestors());
            paths.extend(files.filter(|file| file.ends_with(tidied(word.as_ref())) && word != ".").map(Path::to_owned));
        }
        let linked = paths.iter().flat_map(|path| path.ancestors().filter_map(|link| self.behind_own_link(path, link)));
        paths.extend(linked.collect::<Vec<_>>());
        paths.dedup();
        paths
    }

    fn behind_own_link(&self, path: &Path, link: &Path) -> Option<PathBuf> {
        Some(tidied(&self.links.get(link)?.join(path.strip_prefix(link).ok()?)))
    }

    /// The files that the goals protect, each with whether it is a secret.
    pub fn protected(&self) -> &[(PathBuf, bool)] {
        let files =
            |goal: &Goal| Vec::from_iter(goal.files(self.project).into_iter().map(|file| (file, goal.is_a_secret())));
        self.protected.get_or_init(|| self.goals.iter().flat_map(files).collect())
    }

    pub fn is_folder(&self, word: &str) -> bool {
        self.paths(word).iter().any(|path| path.is_dir() || self.made_folders.contains(path))
    }

    /// Notes a folder that the call makes.
    pub fn make_folder(&mut self, word: &str) {
        for path in self.paths(word) {
            self.made_folders.extend(path.ancestors().take(8).map(Path::to_owned));
        }
    }

    /// Where the folder is missing, the shell may stay where it is.
    pub fn change_folder(&mut self, word: &str) {
        let (targets, exists) = (self.paths(word), self.is_folder(word));
        self.scope.variables.insert("OLDPWD".to_owned(), vec![self.folder()]);
        let former = std::mem::replace(&mut self.scope.folders, targets);
        if !exists {
            self.may_also_be_in(former);
        }
    }

    fn may_also_be_in(&mut self, folders: Vec<PathBuf>) {
        // The last one is the oldest, and so the nearest to the project.
        for folder in folders {
            if !self.scope.folders.contains(&folder) {
                self.scope.folders.truncate(MOST_FOLDERS - 1);
                self.scope.folders.push(folder);
            }
        }
    }

    pub fn folder(&self) -> String {
        self.scope.folders[0].display().to_string()
    }
}
