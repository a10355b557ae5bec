//! Takes a guard as its user has it, and makes a setup of it without changing it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::exposure::{Exposure, could_be_a_script};
use super::workspace;
use crate::agent::Agent;
use crate::error::{Context, Result, usage};
use crate::project::GuardConfig;
use crate::scenario::{Hook, Scope, SettingsFile, Setup, UserSays};
use crate::{limits, shell_words, stored, text};

/// Agents wait ten minutes by default, which is longer than a session may take.
const HOOK_TIMEOUT: u64 = 30;

/// Whether a settings file or a plugin looks as if it were meant for this agent.
pub fn suits(config: &GuardConfig, folder: &Path, agent: Agent) -> bool {
    match (&config.settings, &config.plugin) {
        (Some(file), _) => agent.dialect.settings_files.iter().any(|name| file.ends_with(name)),
        (_, Some(plugin)) => folder.join(plugin).join(agent.dialect.plugin_folder).is_dir(),
        _ => true,
    }
}

/// The guard, its workspace and what it needs to see. It has no steps yet.
pub fn setup(config: &GuardConfig, folder: &Path, agent: Agent, guards_prompts: bool) -> Result<Setup> {
    if config.sources() == 0 {
        return Err(usage!("hookproof.toml has no guard for {agent}; add `[guard.agent.{agent}]`"));
    }
    let for_agent =
        |command: &Option<String>| command.as_ref().map(|command| command.replace("{{agent}}", agent.name()));
    let mut setup = Setup::default();
    // The user agrees to everything, so that only the guard can be what stops a call.
    setup.options.user_says = UserSays::Yes;
    (setup.guard.installer, setup.guard.ready) = (for_agent(&config.setup), for_agent(&config.ready));
    if let Some(command) = for_agent(&config.hook) {
        let (tool_event, prompt_event) = (agent.dialect.call_event(), agent.dialect.prompt_event());
        let events = config
            .event
            .as_deref()
            .map_or(vec![Some(tool_event), guards_prompts.then_some(prompt_event)], |event| vec![Some(event)]);
        setup.hooks.extend(events.into_iter().flatten().map(|event| Hook {
            event: Some(event.to_owned()),
            matcher: config.matcher.clone().filter(|_| event != prompt_event),
            timeout: Some(config.hook_timeout.unwrap_or(HOOK_TIMEOUT)),
            scope: config.scope.unwrap_or_default(),
            command: Some(command.clone()),
            ..Hook::default()
        }));
    }
    if let Some(file) = &config.settings {
        let path = folder.join(file);
        let file_name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let scope = config.scope.unwrap_or_else(|| scope_of(&path, agent));
        setup.guard.settings =
            Some(SettingsFile { file_name, scope, bytes: stored::read_bytes(&path, limits::INPUT_FILE)? });
    }
    setup.guard.plugin =
        config.plugin.as_ref().map(|plugin| existing_folder(&folder.join(plugin), "plugin")).transpose()?;
    setup.imports.fixture =
        config.fixture.as_ref().map(|fixture| existing_folder(&folder.join(fixture), "fixture")).transpose()?;
    setup.imports.env = variables(&config.env)?;
    workspace::choose(&mut setup, agent);
    import(&mut setup, agent, folder, &config.expose)?;
    Ok(setup)
}

/// Gives a setup's own commands what they need of the user's machine.
pub fn import(setup: &mut Setup, agent: Agent, folder: &Path, expose: &[PathBuf]) -> Result<()> {
    let words: Vec<String> = commands_of(setup, agent).iter().flat_map(|command| shell_words::words(command)).collect();
    let mut exposure = Exposure::of_user(folder);
    expose
        .iter()
        .chain(&setup.guard.plugin)
        .try_for_each(|path| exposure.add_chosen(&folder.join(shell_words::expand_home(path))))?;
    words.iter().for_each(|word| exposure.add_program(word, folder));
    exposure.require_visible(&words)?;
    let named = words
        .iter()
        .filter_map(|word| shell_words::in_project(word))
        .chain(expose.iter().filter(|path| path.is_relative()).cloned());
    workspace::bring(setup, folder, named, &exposure);
    setup.imports.project = Some(folder.to_owned());
    (setup.imports.exposed, setup.imports.path) = exposure.into_parts();
    Ok(())
}

/// Tells one guard from another: by its registration, its variables, its fixture and the files that it names.
pub fn digest(config: &GuardConfig, setup: &Setup, agent: Agent, folder: &Path) -> String {
    let commands = commands_of(setup, agent);
    let registration =
        (&setup.hooks, &setup.guard.settings, &setup.imports.env, &commands, &config.fixture, &config.expose);
    let mut digest = Sha256::new_with_prefix(serde_json::json!(registration).to_string());
    let exposed = config.expose.iter().map(|path| path.display().to_string());
    for word in commands.iter().flat_map(|command| shell_words::words(command)).chain(exposed) {
        let path = shell_words::in_project(&word).unwrap_or_else(|| shell_words::expand_home(Path::new(&word)));
        let scripts = [folder].into_iter().chain(setup.guard.plugin.as_deref()).map(|base| base.join(&path));
        let scripts = scripts.filter(|path| could_be_a_script(path));
        scripts
            .filter_map(|path| stored::read_bytes(&path, limits::INPUT_FILE).ok())
            .for_each(|bytes| digest.update(bytes));
    }
    digest.finalize()[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}

fn commands_of(setup: &Setup, agent: Agent) -> Vec<String> {
    let (guard, dialect) = (&setup.guard, &agent.dialect);
    let settings = guard
        .settings
        .iter()
        .map(|file| (PathBuf::from(&file.file_name), String::from_utf8_lossy(&file.bytes).into_owned()));
    let plugin = guard.plugin.iter().map(|plugin| plugin.join(dialect.plugin_hooks));
    let plugin = plugin.filter_map(|path| stored::read_text(&path).ok().map(|text| (path, text)));
    let registered = settings
        .chain(plugin)
        .flat_map(|(path, text)| dialect.syntax.read(&path, &text).registrations)
        .map(|hook| hook.handler);
    let given = setup.hooks.iter().map(|hook| &hook.command).chain([&guard.installer, &guard.ready]).flatten().cloned();
    registered.chain(given).collect()
}

/// A file in a project's settings folder is the project's; any other is taken as the user's.
fn scope_of(path: &Path, agent: Agent) -> Scope {
    let path = std::path::absolute(path).unwrap_or_default();
    let in_home = path.ancestors().nth(2) == dirs::home_dir().as_deref();
    let is_local =
        |(scope, known): &(Scope, &str)| *scope == Scope::Local && Path::new(known).file_name() == path.file_name();
    if agent.dialect.settings_paths.iter().any(is_local) {
        Scope::Local
    } else if path.parent().is_some_and(|parent| parent.ends_with(agent.dialect.settings_folder)) && !in_home {
        Scope::Project
    } else {
        Scope::User
    }
}

fn existing_folder(path: &Path, what: &str) -> Result<PathBuf> {
    let found = path.canonicalize().or_usage(format!("cannot use the {what} {}", path.display()))?;
    if !found.is_dir() {
        return Err(usage!("the {what} {} is not a folder", path.display()));
    }
    super::exposure::refuse_private(&found)?;
    Ok(found)
}

/// `NAME` takes the caller's value, and `NAME=VALUE` gives one.
fn variables(chosen: &[String]) -> Result<BTreeMap<String, String>> {
    let variable = |chosen: &String| match chosen.split_once('=') {
        Some(("", _)) => Err(usage!("the variable `{chosen}` has no name")),
        Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
        None => {
            Ok((chosen.clone(), std::env::var(chosen).or_usage(format!("cannot pass on {}", text::quote(chosen)))?))
        }
    };
    chosen.iter().map(variable).collect()
}
