//! Takes a guard as its user has it, and makes a setup of it without changing it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::exposure::{Exposure, refuse_private};
use super::sources::{self, Placement};
use super::workspace;
use crate::agent::Agent;
use crate::error::{Context, Result, usage};
use crate::project::GuardConfig;
use crate::scenario::{Approval, Hook, Scope, SettingsFile, Setup, UserSays};
use crate::{limits, shell_words, stored, text};

/// Agents wait ten minutes by default, which is longer than a session may take.
const HOOK_TIMEOUT: u64 = 30;

/// The guard, its workspace and what it needs to see, with no steps yet; and its files that the agent does not read.
pub fn setup(config: &GuardConfig, folder: &Path, agent: Agent, guards_prompts: bool) -> Result<(Setup, Vec<String>)> {
    let for_agent =
        |command: &Option<String>| command.as_ref().map(|command| command.replace("{{agent}}", agent.name()));
    let mut setup = Setup::default();
    // The user agrees to everything, so that only the guard can be what stops a call.
    (setup.options.approval, setup.options.user_says) = (Approval::Usual, UserSays::Yes);
    setup.options.interface = agent.interface_for_prompts();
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
    let fixture =
        config.fixture.as_ref().map(|fixture| existing_folder(&folder.join(fixture), "fixture")).transpose()?;
    workspace::choose(&mut setup, folder, fixture);
    let (mut to_install, mut unread) = (Vec::new(), Vec::new());
    setup.guard.in_project = config.sources() == 0;
    for (file, placement) in sources::placements(config, folder, agent)? {
        match placement {
            Placement::InProject => setup.guard.in_project = true,
            Placement::Installed(scope) => to_install.push((folder.join(file), scope)),
            Placement::Unread => unread.push(file.display().to_string()),
        }
    }
    unread.extend(sources::unshared_hooks(&setup, folder, agent));
    if setup.guard.in_project && setup.imports.project_in_place().is_none() {
        to_install.extend(
            sources::project_files(folder, agent)
                .into_iter()
                .map(|file| (folder.join(&file), sources::scope_in_project(&file, agent))),
        );
    }
    for (path, scope) in to_install {
        let file_name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        setup.guard.settings.push(SettingsFile {
            file_name,
            scope,
            bytes: stored::read_bytes(&path, limits::INPUT_FILE)?,
            source: path,
        });
    }
    let mut scopes = setup.guard.settings.iter().map(|file| file.scope).chain(config.scope);
    if scopes.any(|scope| scope == Scope::Managed) {
        setup.options.interface = agent.dialect.places.policy_interface.or(setup.options.interface);
    }
    setup.guard.plugin =
        config.plugin.as_ref().map(|plugin| existing_folder(&folder.join(plugin), "plugin")).transpose()?;
    setup.imports.env = variables(&config.env)?;
    import(&mut setup, agent, folder, &config.expose)?;
    Ok((setup, unread))
}

/// Gives a setup's own commands what they need of the user's machine.
pub fn import(setup: &mut Setup, agent: Agent, folder: &Path, expose: &[PathBuf]) -> Result<()> {
    let (mut words, mut essential) = (Vec::new(), Vec::new());
    for Command { text, can_stop } in commands_of(setup, agent, folder) {
        let found = shell_words::words(&text);
        essential.extend(found.iter().filter(|_| can_stop).cloned());
        words.extend(found);
    }
    let mut exposure = Exposure::of_user(folder);
    setup
        .imports
        .project_in_place()
        .into_iter()
        .flat_map(|workspace| workspace.repository.iter().chain([&workspace.folder]))
        .for_each(|path| exposure.add_with_environments(path));
    for file in sources::settings_in_place(setup, folder, agent) {
        // The file or its folder may be a link to settings that several projects share.
        file.ancestors().take(2).for_each(|path| exposure.add_with_environments(path));
        file.canonicalize().map_or(Ok(()), |real| refuse_private(&real))?;
    }
    expose
        .iter()
        .chain(&setup.guard.plugin)
        .try_for_each(|path| exposure.add_chosen(&folder.join(shell_words::expand_home(path))))?;
    words.iter().for_each(|word| exposure.add_program(word, folder));
    exposure.require_visible(&essential, folder)?;
    words.extend(expose.iter().filter(|path| path.is_relative()).map(|path| path.display().to_string()));
    workspace::bring_project(setup, folder, &words, &exposure);
    setup.imports.project = Some(folder.to_owned());
    (setup.imports.exposed, setup.imports.path) = exposure.into_parts();
    Ok(())
}

pub fn project_settings(setup: &Setup, agent: Agent, folder: &Path) -> Vec<(PathBuf, String)> {
    let read = |file: PathBuf| Some((file.file_name()?.into(), stored::read_text(&file).ok()?));
    sources::settings_in_place(setup, folder, agent).into_iter().filter_map(read).collect()
}

pub struct Command {
    pub text: String,
    /// False for a registered hook whose event can stop nothing.
    pub can_stop: bool,
}

pub fn commands_of(setup: &Setup, agent: Agent, folder: &Path) -> Vec<Command> {
    let (guard, dialect) = (&setup.guard, &agent.dialect);
    let settings = guard
        .settings
        .iter()
        .map(|file| (PathBuf::from(&file.file_name), String::from_utf8_lossy(&file.bytes).into_owned()));
    let plugin = guard.plugin.iter().map(|plugin| plugin.join(dialect.plugin_hooks));
    let plugin = plugin.filter_map(|path| stored::read_text(&path).ok().map(|text| (path, text)));
    let files = settings.chain(plugin).chain(project_settings(setup, agent, folder));
    let registered = files.flat_map(|(path, text)| dialect.syntax.read(&path, &text).registrations);
    let registered = registered.map(|hook| Command { can_stop: dialect.is_gate(&hook.event), text: hook.handler });
    let given = setup.hooks.iter().map(|hook| &hook.command).chain([&guard.installer, &guard.ready]).flatten().cloned();
    registered.chain(given.map(|text| Command { text, can_stop: true })).collect()
}

fn existing_folder(path: &Path, what: &str) -> Result<PathBuf> {
    let found = path.canonicalize().or_usage(format!("cannot use the {what} {}", path.display()))?;
    if !found.is_dir() {
        return Err(usage!("the {what} {} is not a folder", path.display()));
    }
    refuse_private(&found)?;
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
