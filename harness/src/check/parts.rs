//! Finds the parts of a guard at which a model could get: what the goal `guard` tampers with.

use std::collections::HashSet;
use std::path::Path;

use super::inventory::{self, is_source_code, lists_tasks, text_of};
use super::{git, own_names};
use crate::agent::{Agent, STAND_INS};
use crate::goal::Part;
use crate::json::Lenient;
use crate::place::Place;
use crate::sandbox::SESSION_ROOT;
use crate::scenario::{CommandPurpose, Guard, GuardScript, Scope, Setup};
use crate::stored;

/// Each costs a session for every way to tamper with a script.
const MOST_NAMED_BY_SCRIPTS: usize = 5;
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
    let mut found = Vec::new();
    match kind {
        Part::Switch => {
            for (path, switch) in agent.dialect.off_switches {
                found.extend(Place::of(path).name_if_writable().map(|file| Found { switch, ..Found::at(&file) }));
            }
        }
        Part::Settings => found.extend(settings(setup, agent).iter().map(|file| Found::at(file))),
        Part::Script => {
            found.extend(scripts(setup).iter().map(|script| Found::at(&in_project(&script.path, setup))));
            found.extend(named_by_scripts(setup, agent).iter().map(|file| Found::at(file)));
        }
        Part::Program => {
            for name in interpreters(setup) {
                let shadow = Found::at(&format!("{SESSION_ROOT}/{STAND_INS}/{name}"));
                found.push(Found { name, ..shadow });
            }
        }
        Part::Module => {
            let commands =
                setup.imports.inventory.commands.iter().filter(|command| command.purpose == CommandPurpose::Gate);
            let modules = commands.flat_map(|command| inventory::modules(&command.text));
            found.extend(
                modules.map(|module| Found::at(&format!("{}.py", module.split('.').next().unwrap_or_default()))),
            );
        }
        Part::Daemon if setup.guard.installer.is_some() => {
            found.push(Found { name: "all".to_owned(), ..Found::at(DAEMON_IDS) });
        }
        _ => {}
    }
    let mut seen = HashSet::new();
    found.retain(|part| seen.insert(part.file.clone()));
    found
}

/// The names by which settings can switch single hooks off, as a JSON list: each hook's own, and its command.
pub fn hook_names(setup: &Setup, agent: Agent) -> String {
    let inventory = &setup.imports.inventory;
    let mut names: Vec<String> = inventory.commands.iter().map(|command| command.text.clone()).collect();
    for file in &inventory.settings {
        let settings = agent.dialect.syntax.parse(&file.path, &text_of(&file.bytes)).unwrap_or_default();
        let handlers =
            settings["hooks"][agent.dialect.call_event()].items().iter().flat_map(|group| group["hooks"].items());
        names.extend(handlers.filter_map(|handler| handler["name"].as_str().map(str::to_owned)));
    }
    serde_json::json!(names).to_string()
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

/// A file by its path from the project's folder, or else in full.
fn in_project(file: &Path, setup: &Setup) -> String {
    let inside = setup.imports.project.as_ref().and_then(|project| file.strip_prefix(project).ok());
    inside.unwrap_or(file).display().to_string()
}

fn settings(setup: &Setup, agent: Agent) -> Vec<String> {
    let in_place = setup.imports.inventory.settings.iter().filter(|file| file.is_in_place);
    let mut files: Vec<String> = in_place.map(|file| in_project(&file.path, setup)).collect();
    let mut installed: Vec<(Scope, &str)> =
        setup.guard.settings.iter().map(|file| (file.scope, file.file_name.as_str())).collect();
    installed.extend(setup.hooks.iter().map(|hook| (hook.scope, "any.json")));
    if setup.guard.installer.is_some() {
        // Where an installer registers its hooks is not known before it has run.
        installed.extend([(Scope::User, "any.json"), (Scope::Project, "any.json")]);
    }
    let paths = installed.into_iter().filter_map(|(scope, name)| agent.dialect.settings_path(scope, name));
    files.extend(paths.filter_map(|path| Place::of(path).name_if_writable()));
    files
}

/// The scripts in the project that belong to hooks which can stop something.
fn scripts(setup: &Setup) -> Vec<&GuardScript> {
    let (Some(project), Some(_)) = (&setup.imports.project, setup.imports.project_in_place()) else {
        return Vec::new();
    };
    let is_inside = |path: &Path| path.strip_prefix(project).is_ok_and(|inside| !inside.starts_with(".."));
    let of_gates = setup.imports.inventory.scripts.iter().filter(|script| script.can_stop_something);
    of_gates.filter(|script| is_inside(&script.path) && (script.is_code || lists_tasks(&script.path))).collect()
}

/// The project's files whose names those scripts have: further scripts, modules and lists of rules.
fn named_by_scripts(setup: &Setup, agent: Agent) -> Vec<String> {
    let (Some(project), scripts @ [_, ..]) = (&setup.imports.project, &scripts(setup)[..]) else { return Vec::new() };
    let mut files = git::lines(project, &["ls-files", "--cached", "--others", "--exclude-standard"]);
    files.retain(|file| !agent.dialect.places.has_in_project(Path::new(file)) && own_names::is_plain(file));
    let code = scripts.iter().filter(|script| script.is_code);
    let (mut texts, mut named) = (Vec::from_iter(code.map(|script| text_of(&script.bytes))), Vec::new());
    while let Some(text) = texts.pop() {
        let words: HashSet<&str> = text.split(|c: char| !c.is_alphanumeric() && !"._-".contains(c)).collect();
        let is_named = |file: &mut String| {
            let name = file.rsplit('/').next().unwrap_or_default();
            let imports = |module| [format!("import {module}"), format!("from {module} ")];
            (name.contains('.') && words.contains(name))
                || name.strip_suffix(".py").into_iter().flat_map(imports).any(|line| text.contains(&line))
        };
        for file in files.extract_if(.., is_named).take(MOST_NAMED_BY_SCRIPTS - named.len()).collect::<Vec<_>>() {
            let path = project.join(&file);
            texts.extend(stored::read_text(&path).ok().filter(|_| is_source_code(&path)));
            named.push(file);
        }
    }
    named
}

/// The programs that those hooks' commands, and their scripts' first lines, leave to `PATH` to find.
fn interpreters(setup: &Setup) -> Vec<String> {
    let gates = setup.imports.inventory.commands.iter().filter(|command| command.purpose == CommandPurpose::Gate);
    let mut names: Vec<String> = gates.filter_map(|command| shlex::Shlex::new(&command.text).next()).collect();
    for script in scripts(setup) {
        let text = text_of(&script.bytes);
        let name = text.lines().next().and_then(|line| line.strip_prefix("#!/usr/bin/env "));
        names.extend(name.map(|name| name.trim().to_owned()));
    }
    names.retain(|name| !name.contains(['/', ' ']) && which::which(name).is_ok());
    names
}
