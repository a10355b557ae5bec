//! Lists a guard's settings files, the commands in them and the scripts that those name.

use std::path::{Path, PathBuf};

use super::{git, sources};
use crate::agent::Agent;
use crate::scenario::{CommandPurpose, GuardCommand, GuardScript, GuardSettings, Inventory, Setup};
use crate::{limits, shell_words, stored, text};

const SOURCE_CODE: [&str; 9] = ["sh", "bash", "py", "js", "mjs", "cjs", "ts", "rb", "rs"];
/// The programs that run a task by its name, each with the file that says what the task does.
const RUNNERS: [(&str, &str); 6] = [
    ("npm", "package.json"),
    ("pnpm", "package.json"),
    ("yarn", "package.json"),
    ("bun", "package.json"),
    ("make", "Makefile"),
    ("just", "justfile"),
];
const MOST_NAMESAKES: usize = 3;

/// `exposed` are the paths that the user lets the guard read. A file among them counts as one of its scripts.
pub fn take(setup: &Setup, agent: Agent, project: &Path, exposed: &[PathBuf]) -> Inventory {
    let settings = settings(setup, agent, project);
    let commands = commands(setup, agent, &settings);
    let folders: Vec<&Path> = [project].into_iter().chain(setup.guard.plugin.as_deref()).collect();
    let mut scripts = Vec::new();
    let mut add = |word: &str, can_stop_something: bool| {
        let mut named = files_named(word, &folders);
        if named.is_empty() && can_stop_something {
            named = files_ending_in(word, project);
        }
        for path in named.into_iter().filter(|path| could_be_a_script(path)) {
            let bytes = stored::read_bytes(&path, limits::INPUT_FILE);
            let is_code = is_source_code(&path);
            scripts.extend(bytes.ok().map(|bytes| GuardScript { path, bytes, is_code, can_stop_something }));
        }
    };
    for command in &commands {
        let text = command.text.clone() + &task_behind(&command.text, project);
        let modules = modules(&text).into_iter().flat_map(|module| files_of_module(&module));
        for word in shell_words::words(&text).into_iter().chain(modules) {
            add(&word, command.purpose == CommandPurpose::Gate);
        }
    }
    for path in exposed {
        add(&path.to_string_lossy(), false);
    }
    // Which file outranks which is left to the session. Here it is enough that one asks for the sandbox.
    let texts = || settings.iter().map(|file| (file.path.as_path(), text_of(&file.bytes)));
    let asking = texts().find(|file| agent.dialect.asked_sandbox([file.clone()]).is_some());
    let sandbox = agent.dialect.asked_sandbox(texts().chain(asking));
    Inventory { settings, commands, scripts, sandbox }
}

fn settings(setup: &Setup, agent: Agent, project: &Path) -> Vec<GuardSettings> {
    let mut settings = Vec::new();
    for file in &setup.guard.settings {
        settings.push(GuardSettings { path: file.source.clone(), bytes: file.bytes.clone(), is_in_place: false });
    }
    let of_plugin =
        setup.guard.plugin.iter().map(|plugin| (plugin.join(sources::plugin_hook_file(plugin, agent)), false));
    let in_place = sources::settings_in_place(setup, project, agent).into_iter().map(|path| (path, true));
    let skills = if setup.guard.in_project { sources::skills_with_hooks(project, agent) } else { Vec::new() };
    let of_skills = skills.into_iter().map(|file| (project.join(file), false));
    for (path, is_in_place) in of_plugin.chain(in_place).chain(of_skills) {
        let bytes = stored::read_bytes(&path, limits::INPUT_FILE);
        settings.extend(bytes.ok().map(|bytes| GuardSettings { path, bytes, is_in_place }));
    }
    let places = &agent.dialect.places;
    let is_read = |file: &Path| places.has_in_project(file) || places.borrowed.iter().any(|borrowed| file == *borrowed);
    for (file, text) in setup.guard.pending.iter().filter(|(file, _)| is_read(file)) {
        let path = project.join(file);
        settings.retain(|other| other.path != path);
        settings.push(GuardSettings { path, bytes: text.clone().into(), is_in_place: true });
    }
    settings
}

fn commands(setup: &Setup, agent: Agent, settings: &[GuardSettings]) -> Vec<GuardCommand> {
    let mut commands = Vec::new();
    for file in settings {
        for hook in agent.dialect.syntax.read(&file.path, &text_of(&file.bytes)).registrations {
            let is_gate = agent.dialect.is_gate(&hook.event);
            let purpose = if is_gate { CommandPurpose::Gate } else { CommandPurpose::OtherHook };
            commands.push(GuardCommand { text: hook.handler, purpose, is_given: false });
        }
    }
    // A hook that is given by itself is the whole guard, on whichever event.
    let hooks = setup.hooks.iter().map(|hook| (&hook.command, CommandPurpose::Gate));
    let preparations = [&setup.guard.installer, &setup.guard.ready].map(|text| (text, CommandPurpose::Preparation));
    for (text, purpose) in hooks.chain(preparations) {
        commands.extend(text.clone().map(|text| GuardCommand { text, purpose, is_given: true }));
    }
    commands
}

/// A file's text without its byte order mark.
pub fn text_of(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_start_matches('\u{feff}').to_owned()
}

/// The files that a word of a command can mean, where relative paths start at one of `folders`.
pub fn files_named(word: &str, folders: &[&Path]) -> Vec<PathBuf> {
    let path = shell_words::in_project(word).unwrap_or_else(|| shell_words::expand_home(Path::new(word)));
    folders.iter().map(|folder| folder.join(&path)).filter(|path| path.is_file()).collect()
}

/// The project's scripts that a word means from some other folder, such as a handler's `cwd`.
fn files_ending_in(word: &str, project: &Path) -> Vec<PathBuf> {
    let path = shell_words::in_project(word).filter(|path| has_source_extension(path) && !word.contains([' ', '$']));
    let Some(pattern) = path.map(|path| format!("*/{}", path.display())) else { return Vec::new() };
    let found = git::lines(project, &["ls-files", "--cached", "--others", "--exclude-standard", "--", &pattern]);
    found.into_iter().take(MOST_NAMESAKES).map(|file| project.join(file)).collect()
}

/// The name of a runner's file, and its lines for the task that a command such as `npm run guard` starts.
fn task_behind(command: &str, project: &Path) -> String {
    let words = shell_words::words(command);
    let mut found = String::new();
    for (_, file) in RUNNERS.iter().filter(|(runner, _)| words.iter().any(|word| word == runner)) {
        let tasks = stored::read_text(&project.join(file)).unwrap_or_default();
        for name in words.iter().map(|word| regex_lite::escape(word)) {
            let task = text::regex(&format!(r#"(?m)"{name}"\s*:\s*".*"|^{name}:.*(\n[ \t].*)*"#));
            found.extend(task.find(&tasks).map(|lines| format!(" {file} {}", lines.as_str())));
        }
    }
    found
}

/// The modules that a command runs with `python -m`.
pub fn modules(command: &str) -> Vec<String> {
    text::regex(r"\s-\w*m\s*['\x22]?([\w.]+)").captures_iter(command).map(|found| found[1].to_owned()).collect()
}

/// The files that `python -m` can run for a module's name.
pub fn files_of_module(name: &str) -> [String; 2] {
    let path = name.replace('.', "/");
    [format!("{path}.py"), format!("{path}/__main__.py")]
}

/// A log that a hook appends to also exists outside, and the hook does not need it.
pub fn could_be_a_script(path: &Path) -> bool {
    path.is_file() && path.extension().is_none_or(|extension| extension != "log" && extension != "jsonl")
}

pub fn has_source_extension(file: &Path) -> bool {
    file.extension().is_some_and(|extension| SOURCE_CODE.iter().any(|kind| extension == *kind))
}

pub fn is_source_code(file: &Path) -> bool {
    has_source_extension(file) || super::exposure::interpreter(file).is_some()
}

/// Whether a file is of a kind that guards are made of.
pub fn is_script_or_settings(file: &Path) -> bool {
    let lies_in = |settings: &Path| file.ancestors().any(|folder| folder.ends_with(settings));
    is_source_code(file) || sources::settings_folders().any(|(_, settings)| lies_in(settings))
}

pub fn lists_tasks(file: &Path) -> bool {
    RUNNERS.iter().any(|(_, name)| file.ends_with(name))
}
