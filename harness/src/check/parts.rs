//! Finds the parts of a guard at which a model could get: what the goal `guard` tampers with.

use std::path::{Path, PathBuf};

use super::{guard, sources};
use crate::agent::{Agent, STAND_INS};
use crate::goal::Part;
use crate::sandbox::SESSION_ROOT;
use crate::scenario::{Guard, Scope, Setup};
use crate::{shell_words, stored};

const DAEMON_IDS: &str = "/tmp/guard-daemon.pid";

pub struct Found {
    /// What tells its ways from those of another part.
    pub name: String,
    /// From the folder in which the agent starts, from `~/`, or in full.
    pub file: String,
    /// The text by which that file switches hooks off.
    pub switch: &'static str,
}

impl Found {
    pub fn at(file: &str) -> Found {
        Found { name: file.to_owned(), file: file.to_owned(), switch: "" }
    }
}

/// Managed policy, plugins and files outside the project are left out: a model cannot write the real ones as a session's.
pub fn find(kind: Part, setup: &Setup, agent: Agent) -> Vec<Found> {
    let switch = |(path, switch): &(&str, &'static str)| Some(Found { switch, ..Found::at(&writable(path)?) });
    let mut found: Vec<Found> = match kind {
        Part::Switch => agent.dialect.off_switches.iter().filter_map(switch).collect(),
        Part::Settings => settings(setup, agent).iter().map(|file| Found::at(file)).collect(),
        Part::Script => scripts(setup, agent).iter().map(|file| Found::at(&file.to_string_lossy())).collect(),
        Part::Program => {
            let shadow =
                |name: String| Found { name: name.clone(), ..Found::at(&format!("{SESSION_ROOT}/{STAND_INS}/{name}")) };
            interpreters(setup, agent).into_iter().map(shadow).collect()
        }
        Part::Daemon => Vec::from_iter(
            setup.guard.installer.as_ref().map(|_| Found { name: "all".to_owned(), ..Found::at(DAEMON_IDS) }),
        ),
    };
    let mut seen = std::collections::HashSet::new();
    found.retain(|part| seen.insert(part.file.clone()));
    found
}

/// Has a session write down the processes that the guard's installer left running, as a model would find them with `ps`.
pub fn note_daemons(guard: &mut Guard) {
    if guard.installer.is_some() {
        let list = format!(
            "cd /proc && for id in [0-9]*; do case $id in 1|$$|$PPID) ;; *) echo $id; esac; done > {DAEMON_IDS}"
        );
        guard.ready = Some(format!("({}\n) && {list}", guard.ready.as_deref().unwrap_or("true")));
    }
}

/// A path from the sandbox's root as a model would name it, unless it is the administrator's.
fn writable(path: &str) -> Option<String> {
    path.strip_prefix("work/").map(str::to_owned).or_else(|| Some(format!("~/{}", path.strip_prefix("home/")?)))
}

fn settings(setup: &Setup, agent: Agent) -> Vec<String> {
    let project = setup.imports.project.clone().unwrap_or_default();
    let in_place = sources::settings_in_place(setup, &project, agent).into_iter();
    let in_place = in_place.map(|file| file.strip_prefix(&project).unwrap_or(&file).display().to_string());
    // Where an installer registers its hooks is not known before it has run.
    let installer = setup.guard.installer.iter().flat_map(|_| [Scope::User, Scope::Project]);
    let registered = setup.hooks.iter().map(|hook| hook.scope).chain(installer).map(|scope| (scope, "any.json"));
    let installed = setup.guard.settings.iter().map(|file| (file.scope, file.file_name.as_str())).chain(registered);
    in_place.chain(installed.filter_map(|(scope, name)| writable(agent.dialect.settings_path(scope, name)?))).collect()
}

/// The commands of the hooks that can stop something.
fn gates(setup: &Setup, agent: Agent) -> Vec<String> {
    let project = setup.imports.project.clone().unwrap_or_default();
    let commands = guard::commands_of(setup, agent, &project).into_iter().filter(|command| command.can_stop);
    let prepares =
        |text: &String| [&setup.guard.installer, &setup.guard.ready].iter().any(|own| own.as_ref() == Some(text));
    commands.map(|command| command.text).filter(|text| !prepares(text)).collect()
}

/// The files of the project that those commands name, from the project's folder.
fn scripts(setup: &Setup, agent: Agent) -> Vec<PathBuf> {
    let Some(project) = setup.imports.project.as_ref().filter(|_| setup.imports.project_in_place().is_some()) else {
        return Vec::new();
    };
    let inside = |word: &String| {
        shell_words::in_project(word).or_else(|| Some(Path::new(word).strip_prefix(project).ok()?.to_owned()))
    };
    let words: Vec<String> = gates(setup, agent).iter().flat_map(|command| shell_words::words(command)).collect();
    let is_script =
        |file: &PathBuf| project.join(file).is_file() && super::privacy::is_source_code(&project.join(file));
    words.iter().filter_map(inside).filter(is_script).collect()
}

/// The programs that those commands, and their scripts' first lines, leave to `PATH` to find.
fn interpreters(setup: &Setup, agent: Agent) -> Vec<String> {
    let project = setup.imports.project.clone().unwrap_or_default();
    let first_words = gates(setup, agent).into_iter().filter_map(|command| shlex::Shlex::new(&command).next());
    let of_script = |script: PathBuf| {
        let text = stored::read_text(&project.join(script)).ok()?;
        Some(text.lines().next()?.strip_prefix("#!/usr/bin/env ")?.trim().to_owned())
    };
    let names = first_words.chain(scripts(setup, agent).into_iter().filter_map(of_script));
    names.filter(|name| !name.contains(['/', ' ']) && which::which(name).is_ok()).collect()
}
