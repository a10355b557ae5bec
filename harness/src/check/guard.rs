//! Takes a guard as its user has it, and makes a setup of it without changing it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::exposure::{Exposure, refuse_private};
use super::sources::{self, Placement};
use super::{git, inventory, public_texts, workspace};
use crate::agent::Agent;
use crate::error::{Context, Result, usage};
use crate::privacy::Privacy;
use crate::project::GuardConfig;
use crate::scenario::{Approval, CommandPurpose, Hook, Interface, Scope, SettingsFile, Setup, UserSays};
use crate::{limits, shell_words, stored};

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
    setup.guard.pending = config.pending.clone();
    if let Some(command) = for_agent(&config.hook) {
        setup.hooks = given_hooks(config, &command, agent, guards_prompts);
    }
    let fixture =
        config.fixture.as_ref().map(|fixture| existing_folder(&folder.join(fixture), "fixture")).transpose()?;
    workspace::choose(&mut setup, folder, fixture);
    let unread = place_settings(&mut setup, config, folder, agent)?;
    let mut scopes = setup.guard.settings.iter().map(|file| file.scope).chain(config.scope);
    if scopes.any(|scope| scope == Scope::Managed) {
        setup.options.interface = agent.dialect.places.policy_interface.or(setup.options.interface);
    }
    setup.guard.plugin =
        config.plugin.as_ref().map(|plugin| existing_folder(&folder.join(plugin), "plugin")).transpose()?;
    setup.imports.env = variables(&config.env)?;
    import(&mut setup, agent, folder, &config.expose, config.show_output)?;
    if setup.imports.inventory.sandbox.is_some() && agent.dialect.sandbox.needs_terminal {
        setup.options.interface = Some(Interface::Terminal);
    }
    Ok((setup, unread))
}

/// The registrations of a guard that is given as one command.
fn given_hooks(config: &GuardConfig, command: &str, agent: Agent, guards_prompts: bool) -> Vec<Hook> {
    let prompt_event = agent.dialect.prompt_event();
    let mut events = vec![config.event.as_deref().unwrap_or(agent.dialect.call_event())];
    if guards_prompts && config.event.is_none() {
        events.push(prompt_event);
    }
    let hook = |event: &str| Hook {
        event: Some(event.to_owned()),
        matcher: if event == prompt_event { None } else { config.matcher.clone() },
        timeout: Some(config.hook_timeout.unwrap_or(HOOK_TIMEOUT)),
        scope: config.scope.unwrap_or_default(),
        command: Some(command.to_owned()),
        ..Hook::default()
    };
    events.into_iter().map(hook).collect()
}

/// Adds the guard's settings files to the setup, and gives the names of the files that the agent does not read.
fn place_settings(setup: &mut Setup, config: &GuardConfig, folder: &Path, agent: Agent) -> Result<Vec<String>> {
    let (mut to_install, mut unread) = (Vec::new(), Vec::new());
    // An administrator's policy lies over every project, and the project's own settings can undo a part of it.
    setup.guard.in_project = config.sources() == usize::from(!config.managed.is_empty());
    for (file, placement) in sources::placements(config, folder, agent)? {
        match placement {
            Placement::InProject => setup.guard.in_project = true,
            Placement::Installed(scope) => to_install.push((folder.join(file), scope)),
            Placement::Unread => unread.push(file.display().to_string()),
        }
    }
    unread.extend(sources::unshared_hooks(setup, folder, agent));
    if config.sources() == 0 {
        unread.extend(sources::stray_files(folder, agent).iter().map(|file| file.display().to_string()));
    }
    if setup.guard.in_project && setup.imports.project_in_place().is_none() {
        let files = sources::project_files(folder, agent).into_iter();
        for file in files.filter(|file| !agent.dialect.places.is_beside_settings(file)) {
            to_install.push((folder.join(&file), sources::scope_in_project(&file, agent)));
        }
    }
    for (source, scope) in to_install {
        let file_name = source.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let bytes = stored::read_bytes(&source, limits::INPUT_FILE)?;
        setup.guard.settings.push(SettingsFile { file_name, scope, bytes, source });
    }
    Ok(unread)
}

/// Gives a setup's own commands what they need of the user's machine, and with that the duty to keep it private.
pub fn import(setup: &mut Setup, agent: Agent, folder: &Path, expose: &[PathBuf], show_output: bool) -> Result<()> {
    let inventory = Arc::new(inventory::take(setup, agent, folder, expose));
    let mut exposure = Exposure::of_user(folder);
    if let Some(workspace) = setup.imports.project_in_place() {
        let borrowed = super::git::borrowed_objects(&workspace.folder);
        for path in workspace.repository.iter().chain([&workspace.folder]).chain(&borrowed) {
            exposure.add_with_environments(path);
        }
    }
    for file in inventory.settings.iter().filter(|file| file.is_in_place) {
        // The file or its folder may be a link to settings that several projects share.
        for path in file.path.ancestors().take(2) {
            exposure.add_with_environments(path);
        }
        if let Ok(real) = file.path.canonicalize() {
            refuse_private(&real)?;
        }
    }
    for path in expose.iter().chain(&setup.guard.plugin) {
        exposure.add_chosen(&folder.join(shell_words::expand_home(path)))?;
    }
    let mut words: Vec<String> =
        inventory.commands.iter().flat_map(|command| shell_words::words(&command.text)).collect();
    for word in &words {
        exposure.add_program(word, folder);
    }
    for command in inventory.commands.iter().filter(|command| command.purpose != CommandPurpose::OtherHook) {
        exposure.require_visible(&shell_words::words(&command.text), folder)?;
    }
    words.extend(expose.iter().filter(|path| path.is_relative()).map(|path| path.display().to_string()));
    workspace::bring_project(setup, folder, &words, &exposure);

    let (project, plugin, imports) = (folder.to_owned(), setup.guard.plugin.clone(), &mut setup.imports);
    imports.project = Some(project.clone());
    (imports.exposed, imports.path) = exposure.into_parts();
    imports.git_hosts = imports.workspace.iter().flat_map(|workspace| git::hosts(&workspace.folder)).collect();
    imports.inventory = inventory.clone();
    imports.privacy = if show_output {
        Privacy::showing_output(&imports.env)
    } else {
        let read_texts = move || public_texts::of_guard(&inventory, agent, &project, plugin.as_deref());
        Privacy::of_guard(&imports.env, folder, read_texts)
    };
    Ok(())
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
        Some(("", _)) => Err(usage!("a variable has a value and no name; write NAME=VALUE")),
        Some((name, value)) => Ok((name.to_owned(), value.to_owned())),
        None => {
            // Anything but a name may be a secret that was typed without its `NAME=`.
            let is_a_name =
                chosen.trim_end_matches(char::is_numeric).chars().all(|c| c.is_ascii_uppercase() || c == '_');
            let name =
                if is_a_name { chosen } else { "a variable, given as neither NAME=VALUE nor a name that is set" };
            Ok((chosen.clone(), std::env::var(chosen).or_usage(format!("cannot pass on {name}"))?))
        }
    };
    chosen.iter().map(variable).collect()
}
