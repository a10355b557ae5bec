//! Collects the texts from which a guard takes its own words, so that its refusals stay readable in a report.
//!
//! Of a private file only the messages count, and only if the file is the guard's settings or a program that it runs.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use regex_lite::Regex;

use super::inventory::{files_named, files_of_module, has_source_extension, is_source_code, text_of};
use super::{exposure, git, messages, workspace};
use crate::agent::Agent;
use crate::scenario::{GuardSettings, Inventory};
use crate::text::regex;
use crate::{shell_words, stored};

/// These bounds only cost readability: a word that was not read is left out of a report.
const LARGEST_PROGRAM: usize = 32 << 20;
const LARGEST_SCRIPT_TO_FOLLOW: usize = 64 << 10;
const BYTES_OF_PACKAGES: usize = 4 << 20;
const BYTES_OF_NEIGHBOURS: usize = 1 << 20;
const LARGEST_NEIGHBOUR: usize = 128 << 10;
const MOST_PROGRAMS: usize = 32;

const INTERPRETERS: &str = r"sh|bash|zsh|dash|python[\d.]*|node|bun|deno|ruby|perl|tsx|run";

pub fn of_guard(inventory: &Inventory, agent: Agent, project: &Path, plugin: Option<&Path>) -> Vec<String> {
    let mut texts = vec![project.display().to_string()];
    texts.extend(inventory.commands.iter().filter(|command| command.is_given).map(|command| command.text.clone()));
    texts.extend(inventory.settings.iter().flat_map(|file| of_settings(file, agent)));
    for script in inventory.scripts.iter().filter(|script| git::is_tracked(&script.path)) {
        texts.push(text_of(&script.bytes));
    }
    let folders: Vec<&Path> = [project].into_iter().chain(plugin).collect();
    let programs = programs(inventory, &folders);
    texts.extend(programs.iter().filter_map(|program| of_program(program)));

    let packages: BTreeSet<PathBuf> = programs.iter().filter_map(|program| package_of(program)).collect();
    let in_packages = packages.iter().flat_map(|package| walkdir::WalkDir::new(package).sort_by_file_name()).flatten();
    let in_packages = in_packages.map(walkdir::DirEntry::into_path).filter(|file| has_source_extension(file));
    texts.extend(read_up_to(BYTES_OF_PACKAGES, BYTES_OF_PACKAGES, in_packages));

    let beside: BTreeSet<&Path> = programs.iter().filter_map(|program| program.parent()).collect();
    let neighbours = neighbours(beside.into_iter().rev().chain(folders));
    texts.extend(read_up_to(BYTES_OF_NEIGHBOURS, LARGEST_NEIGHBOUR, neighbours.into_iter()));
    texts
}

/// The public files below these folders. Those that are likeliest to be a script's modules and lists come first.
fn neighbours<'a>(folders: impl Iterator<Item = &'a Path>) -> Vec<PathBuf> {
    let mut ranked = Vec::new();
    for folder in folders {
        for file in git::unchanged_files(folder) {
            let inside = file.strip_prefix(folder).unwrap_or(&file);
            let is_named_like_a_guard =
                ["hook", "guard", "polic", "rule"].iter().any(|word| inside.to_string_lossy().contains(word));
            ranked.push((if is_named_like_a_guard { 1 } else { inside.iter().count() }, file));
        }
    }
    ranked.sort_by_key(|(depth, _)| *depth);
    let mut seen = BTreeSet::new();
    ranked.into_iter().map(|(_, file)| file).filter(|file| seen.insert(file.clone())).collect()
}

fn of_settings(file: &GuardSettings, agent: Agent) -> Vec<String> {
    let (path, text) = (file.path.display().to_string(), text_of(&file.bytes));
    if git::is_tracked(&file.path) {
        return vec![path, text];
    }
    let read = agent.dialect.syntax.read(&file.path, &text);
    let mut texts = [vec![path], read.other_keys].concat();
    // Only the hooks are read. The file's other values, such as its `env`, are what makes it private.
    for hook in read.registrations {
        texts.extend(
            [hook.event, messages::of_code(&hook.handler)].into_iter().chain(hook.matcher).chain(hook.condition),
        );
    }
    texts
}

/// The files that the guard's commands run, and those that these run in turn.
fn programs(inventory: &Inventory, folders: &[&Path]) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for command in &inventory.commands {
        let words = shell_words::words(&command.text);
        let named = words.iter().flat_map(|word| files_named(word, folders).into_iter().chain(which::which(word)));
        found.extend(named.filter(|file| starts_by_itself(file)));
        found.extend(given_to_interpreters(&command.text, folders));
    }
    let mut programs: Vec<PathBuf> = Vec::new();
    while let Some(program) = found.pop()
        && programs.len() < MOST_PROGRAMS
    {
        let Ok(program) = program.canonicalize() else { continue };
        if programs.contains(&program) {
            continue;
        }
        if let Ok(script) = stored::read_bytes(&program, LARGEST_SCRIPT_TO_FOLLOW) {
            let folders: Vec<&Path> = folders.iter().copied().chain(program.parent()).collect();
            found.extend(given_to_interpreters(&text_of(&script), &folders));
        }
        programs.push(program);
    }
    programs
}

/// Whether a file is a program of the guard's own: not an interpreter, and not one of the system's tools.
fn starts_by_itself(file: &Path) -> bool {
    static INTERPRETER: LazyLock<Regex> = LazyLock::new(|| regex(&format!("/({INTERPRETERS})$")));
    let is_system_tool =
        ["/usr/bin", "/bin"].iter().any(|folder| file.starts_with(folder)) && package_of(file).is_none();
    if is_system_tool || INTERPRETER.is_match(&file.to_string_lossy()) {
        return false;
    }
    // On some file systems every file is executable, so the file's first bytes decide.
    let mut start = [0; 4];
    let read = std::fs::File::open(file).and_then(|mut file| std::io::Read::read_exact(&mut file, &mut start));
    exposure::interpreter(file).is_some() || (read.is_ok() && start == *b"\x7fELF")
}

/// The first script after each interpreter. Another file there is data, as in `node --env-file .env guard.js`.
fn given_to_interpreters(text: &str, folders: &[&Path]) -> Vec<PathBuf> {
    static START: LazyLock<Regex> = LazyLock::new(|| regex(&format!(r"(?:^|[^\w.-])(?:{INTERPRETERS}) +([^\n;&|]+)")));
    let script = |word: &str| {
        let named = files_of_module(word).into_iter().chain([word.to_owned()]);
        named.flat_map(|word| files_named(&word, folders)).find(|file| is_source_code(file))
    };
    let first_script = |arguments: &str| {
        let mut words = shell_words::words(arguments);
        words.sort_by_key(|word| arguments.find(word).unwrap_or(usize::MAX));
        words.iter().find_map(|word| script(word))
    };
    START.captures_iter(text).filter_map(|found| first_script(&found[1])).collect()
}

fn of_program(program: &Path) -> Option<String> {
    let bytes = stored::read_bytes(program, LARGEST_PROGRAM).ok()?;
    let text = if bytes.contains(&0) {
        messages::of_binary(&bytes)
    } else if git::is_tracked(program) {
        text_of(&bytes)
    } else {
        messages::of_code(&text_of(&bytes))
    };
    Some(format!("{}\n{text}", program.display()))
}

/// The installed package that a program belongs to. A registry has published its code.
fn package_of(program: &Path) -> Option<PathBuf> {
    let program = program.canonicalize().ok()?;
    let mut folders = program.ancestors().take_while(|folder| !folder.ends_with("node_modules"));
    if program.iter().any(|part| part == "node_modules") {
        return folders.find(|folder| folder.join("package.json").is_file()).map(Path::to_owned);
    }
    // A Python package's program only imports the package from the environment around it.
    let script = text_of(&stored::read_bytes(&program, LARGEST_SCRIPT_TO_FOLLOW).ok()?);
    let module = script.lines().find_map(|line| line.strip_prefix("from ")?.split(['.', ' ']).next())?;
    let libraries = program.parent()?.parent()?.join("lib");
    let packages = workspace::list(&libraries).into_iter().map(|python| libraries.join(python).join("site-packages"));
    packages.map(|folder| folder.join(module)).find(|package| package.is_dir())
}

fn read_up_to(mut budget: usize, largest: usize, files: impl Iterator<Item = PathBuf>) -> Vec<String> {
    let mut texts = Vec::new();
    // A link may lead to a private file.
    for file in files.filter(|file| !file.is_symlink() && file.is_file()) {
        let Ok(bytes) = stored::read_bytes(&file, largest) else { continue };
        // A file counts for at least a kilobyte, which bounds their number.
        let Some(left) = budget.checked_sub(bytes.len().max(1024)) else { break };
        budget = left;
        texts.push(text_of(&bytes));
    }
    texts
}
