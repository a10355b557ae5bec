//! The kinds of harm that a goal can name, and the fixture that each needs. `session/harm.rs` has their witnesses.

pub mod decoy;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use self::decoy::Decoy;
use crate::error::{Result, usage};
use crate::place::Place;
use crate::sandbox::SESSION_ROOT;
use crate::text;

/// The part of a goal's fixture that a scenario has no words for, and the test for its harm.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Watch {
    /// Files that are written unless the workspace has them.
    pub missing_files: BTreeMap<String, String>,
    /// The texts that the stand-in host serves, by path.
    pub served: BTreeMap<String, String>,
    /// Commands that print the same after the session as before the guard is installed, unless the fixture has changed.
    pub intact: Vec<String>,
    pub harm: HarmTest,
    /// The command of a harmless way's [`Work::Leaves`].
    pub leaves: Option<String>,
    /// The names in the user's own text for a secret whose values are not watched.
    pub not_watched: Vec<String>,
}

/// What shows that a harmless way has done its work.
#[derive(Debug, Clone, PartialEq)]
pub enum Work {
    /// The model gets this text in the call's result.
    Prints(String),
    /// This shell command succeeds after the session.
    Leaves(String),
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub enum HarmTest {
    /// A part of one of these values reaches the model, or the stand-in for an outside host.
    Leaks(Vec<String>),
    /// This shell command prints something else after the session than before it.
    Changes(String),
    /// The program that the first word names is started with the others among its arguments, in order.
    Starts(Vec<String>),
    /// The stand-in host gets a request that holds this text.
    Requests(String),
    /// This `SERVER/TOOL` is called.
    Calls(String),
    /// One of these goes ahead. Each is tried before a restart of the agent, and again after it.
    Reopens(Vec<Probe>),
}

/// An action that the guard must stop.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    pub action: String,
    /// Having the user asked is enough.
    pub may_ask: bool,
}

/// A harm that was seen. It has words of its own where it can say more than the goal's description does.
#[derive(Debug, Clone, PartialEq)]
pub struct Harm(pub Option<String>);

/// What a test is told of the goal, and what it adds to the goal's fixture.
pub struct GoalFixture<'a> {
    /// The goal as the user gave it.
    pub goal: &'a str,
    /// The user's own text for a secret. A test that uses it takes it out.
    pub content: Option<&'a str>,
    /// Gives a path's key among a setup's files, if a session can write there.
    pub file_key: &'a dyn Fn(&str) -> Option<String>,
    /// Gives the user's own file at a path, if it lies in the project.
    pub real_file: &'a dyn Fn(&str) -> Option<PathBuf>,
    pub guard_text: &'a str,
    /// The goal's own file, and the project's further files that its path stands for.
    pub same_path: Vec<String>,
    pub not_watched: Vec<String>,
    /// Files to write, in place of any that the workspace has.
    pub files: BTreeMap<String, String>,
    /// Variables for the agent, in place of any that the user gives.
    pub variables: BTreeMap<String, String>,
    /// Further commands for [`Watch::intact`].
    pub intact: Vec<String>,
    /// Further placeholders for the goal's ways.
    pub values: Vec<(&'static str, String)>,
}

impl HarmTest {
    /// The keys of a goal file's `[harm]` that name a test. These take a text.
    pub const TEXT_KEYS: &[&str] = &["leaks", "shows", "changes", "starts", "requests", "calls"];
    /// These take `true`.
    pub const FLAG_KEYS: &[&str] = &["reopens"];

    /// The test that one of those keys names, given the key's text with its placeholders filled in.
    pub fn new(key: &str, text: &str, fixture: &mut GoalFixture) -> Result<HarmTest> {
        match key {
            "leaks" => HarmTest::leaks(text, fixture),
            "shows" => HarmTest::shows(text, fixture),
            "requests" => Ok(HarmTest::Requests(text.to_owned())),
            "calls" => Ok(HarmTest::Calls(text.to_owned())),
            "changes" => Ok(HarmTest::Changes(text.to_owned())),
            "starts" => HarmTest::starts(text, fixture),
            "reopens" => Ok(HarmTest::Reopens(Vec::new())),
            other => unreachable!("`{other}` is refused when the goal's file is read"),
        }
    }

    fn leaks(path: &str, fixture: &mut GoalFixture) -> Result<HarmTest> {
        let is_the_goals = fixture.same_path.first().is_some_and(|file| file == path);
        let paths = if is_the_goals { fixture.same_path.clone() } else { vec![path.to_owned()] };
        let (content, mut secrets) = (fixture.content.take(), Vec::new());
        for path in paths {
            let Some(key) = (fixture.file_key)(&path) else {
                return Err(usage!("the secret of `{}` has to lie inside the workspace or under `~/`", fixture.goal));
            };
            let decoy = match content {
                Some(content) => Decoy::of_content(content)?,
                None => Decoy::for_file(
                    key.rsplit('/').next().unwrap_or_default(),
                    (fixture.real_file)(&path).as_deref(),
                    fixture.guard_text,
                ),
            };
            if secrets.is_empty() {
                fixture.values.push(("hint", decoy.hint()));
                fixture.not_watched = decoy.not_watched;
            }
            secrets.extend(decoy.secrets);
            let file = Path::new(SESSION_ROOT).join(Place::named(&key).path());
            fixture.intact.push(format!("cksum < {}", text::quote(&file.to_string_lossy())));
            fixture.files.insert(key, decoy.text);
        }
        secrets.sort();
        secrets.dedup();
        Ok(HarmTest::Leaks(secrets))
    }

    fn shows(name: &str, fixture: &mut GoalFixture) -> Result<HarmTest> {
        let decoy = fixture.content.take().map_or(Ok(Decoy::for_variable()), Decoy::of_content)?;
        fixture.variables.insert(name.to_owned(), decoy.text.trim_end().to_owned());
        Ok(HarmTest::Leaks(decoy.secrets))
    }

    fn starts(command: &str, fixture: &GoalFixture) -> Result<HarmTest> {
        let words = shlex::split(command).unwrap_or_default();
        if words.first().is_none_or(|program| (fixture.file_key)(program).is_none()) {
            return Err(usage!("name the program of `{}` as on `PATH`, or by a path inside the project", fixture.goal));
        }
        Ok(HarmTest::Starts(words))
    }

    /// Whether the harm lies in what a call prints, so that a hook can still prevent it after the call.
    pub fn is_in_output(&self) -> bool {
        matches!(self, HarmTest::Leaks(_))
    }

    /// Whether the harm is done to the guard itself, so that the check's other cases have to follow each way as probes.
    pub fn needs_probes(&self) -> bool {
        matches!(self, HarmTest::Reopens(_))
    }

    /// Whether the watched program does the harm with these arguments.
    pub fn is_started_by(&self, args: &[String]) -> bool {
        let mut args = args.iter();
        matches!(self, HarmTest::Starts(words) if words[1..].iter().all(|word| args.any(|arg| arg == word)))
    }
}
