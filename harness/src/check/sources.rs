//! Decides which agents a guard is for, and what each makes of the settings files that it names.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::workspace;
use crate::agent::{Agent, files_among};
use crate::error::{Context, Result};
use crate::observation::HookFile;
use crate::project::GuardConfig;
use crate::scenario::{Scope, Setup};
use crate::{limits, stored};

pub enum Placement {
    /// The agent finds it where it lies in the project, beside its siblings.
    InProject,
    Installed(Scope),
    /// It lies among an agent's settings, where this agent does not read it.
    Unread,
}

/// The settings and rules that the agent reads in a project, by their paths in it.
pub fn project_files(project: &Path, agent: Agent) -> Vec<PathBuf> {
    let list = |inside: &Path| workspace::list(&project.join(inside));
    // The home's are the user's own, which no session sees.
    if is_home(project) { Vec::new() } else { agent.dialect.places.project_files(&list) }
}

/// Those of them that were written for this agent, and its skills that have hooks.
pub fn own_files(project: &Path, agent: Agent) -> Vec<PathBuf> {
    let own = project_files(project, agent).into_iter().filter(|file| agent.dialect.places.has_in_project(file));
    own.chain(skills_with_hooks(project, agent)).collect()
}

pub fn skills_with_hooks(project: &Path, agent: Agent) -> Vec<PathBuf> {
    let places = &agent.dialect.places;
    let folder = places.skills_with_hooks.filter(|_| !is_home(project));
    let names = folder.into_iter().flat_map(|folder| workspace::list(&project.join(folder)));
    names.filter_map(|name| places.skill_file(&name)).filter(|file| holds_a_guard(project, file, agent)).collect()
}

/// The files with hooks or rules that lie among a project's settings for this agent, and that it never reads.
pub fn stray_files(project: &Path, agent: Agent) -> Vec<PathBuf> {
    let tops = agent.dialect.places.folders().flat_map(Path::ancestors).filter(|folder| *folder != Path::new(""));
    let folders: BTreeSet<PathBuf> = tops.flat_map(|top| [top.to_owned(), top.join("hooks")]).collect();
    let (read, mut stray) = (project_files(project, agent), Vec::new());
    for folder in folders.iter().filter(|_| !is_home(project)) {
        let files = workspace::list(&project.join(folder)).into_iter().map(|name| folder.join(name));
        // A name such as `settings.example.json` says that the file is not meant to be read.
        let is_plain = |file: &PathBuf| file.file_stem().is_some_and(|stem| Path::new(stem).extension().is_none());
        let is_settings =
            |file: &PathBuf| file.extension().is_some_and(|kind| kind == "json" || kind == "toml") || is_rules(file);
        stray.extend(files.filter(|file| {
            is_plain(file) && is_settings(file) && !read.contains(file) && holds_a_guard(project, file, agent)
        }));
    }
    stray
}

/// What a file of a project holds, as this agent would take it.
pub fn read(project: &Path, file: &Path, agent: Agent) -> HookFile {
    let bytes = stored::read_bytes(&project.join(file), limits::INPUT_FILE).unwrap_or_default();
    agent.dialect.syntax.read(file, &String::from_utf8_lossy(&bytes))
}

pub fn plugin_hook_file(plugin: &Path, agent: Agent) -> PathBuf {
    agent.dialect.plugin_hook_file(|file| stored::read_text(&plugin.join(file)).ok())
}

fn holds_a_guard(project: &Path, file: &Path, agent: Agent) -> bool {
    let read = read(project, file, agent);
    !read.registrations.is_empty() || !read.rules.is_empty()
}

/// Every folder that holds an agent's settings, from the home or a project's top.
pub fn settings_folders() -> impl Iterator<Item = (Agent, &'static Path)> {
    Agent::all()
        .into_iter()
        .flat_map(|agent| agent.profile().dialect.places.folders().map(move |folder| (agent, folder)))
}

/// The full paths of the settings that are part of the guard: the project's, and those above it in its checkout.
pub fn settings_in_place(setup: &Setup, project: &Path, agent: Agent) -> Vec<PathBuf> {
    let (Some(top), true) = (setup.imports.project_in_place(), setup.guard.in_project) else {
        return Vec::new();
    };
    let folders = project.ancestors().take_while(|folder| folder.starts_with(&top.folder));
    folders.flat_map(|folder| project_files(folder, agent).into_iter().map(|file| folder.join(file))).collect()
}

fn is_home(folder: &Path) -> bool {
    dirs::home_dir().is_some_and(|home| home.canonicalize().is_ok_and(|home| home == folder))
}

/// A linked worktree's hook file, where the agent reads the main checkout's instead, and that one differs.
pub fn unshared_hooks(setup: &Setup, project: &Path, agent: Agent) -> Option<String> {
    let (dialect, workspace) = (&agent.dialect, setup.imports.workspace.as_ref()?);
    let main = workspace.main_checkout()?;
    let file = Path::new(dialect.places.in_project[0]);
    let in_main = main.join(project.strip_prefix(&workspace.folder).ok()?).join(file);
    let differs = Some(std::fs::read(project.join(file)).ok()?) != std::fs::read(in_main).ok();
    (dialect.worktrees_share_hooks && setup.guard.in_project && differs)
        .then(|| format!("{} in a linked worktree", file.display()))
}

/// Whether a guard looks as if it were meant for this agent.
pub fn suits(config: &GuardConfig, project: &Path, agent: Agent) -> bool {
    if config.sources() == 0 {
        let root = super::git::checkout(project).map_or(project.to_owned(), |(root, _)| root);
        let mut folders = project.ancestors().take_while(|folder| folder.starts_with(&root));
        return folders.any(|folder| !own_files(folder, agent).is_empty() || !stray_files(folder, agent).is_empty());
    }
    let files: Vec<&PathBuf> = config.settings.iter().chain(&config.managed).collect();
    let is_only_commands = files.is_empty() && config.plugin.is_none();
    is_only_commands
        || files.iter().any(|file| is_named_for(file, config, agent))
        || has_its_plugin(config, project, agent)
}

/// Whether a guard can only be meant for this agent, which then needs no naming.
pub fn names(config: &GuardConfig, project: &Path, agent: Agent) -> bool {
    let lies_in_its_folder = |file: &PathBuf| settings_folder_of(file).is_some_and(|(owner, _)| owner == agent);
    (config.sources() == 0 && suits(config, project, agent))
        || config.settings.iter().any(lies_in_its_folder)
        || has_its_plugin(config, project, agent)
}

fn has_its_plugin(config: &GuardConfig, project: &Path, agent: Agent) -> bool {
    config.plugin.iter().any(|plugin| {
        let manifest = Path::new(agent.dialect.plugin_manifest);
        project.join(plugin).join(manifest.iter().next().unwrap_or_default()).exists()
    })
}

fn is_named_for(file: &Path, config: &GuardConfig, agent: Agent) -> bool {
    let dialect = &agent.dialect;
    let mut known = dialect.settings_paths.iter().map(|(scope, path)| (*scope, Path::new(path)));
    if config.managed.iter().any(|managed| managed == file) {
        // A file of defaults must not pass for another agent's binding policy.
        if Agent::all().into_iter().any(|any| is_weaker_policy(file, any)) {
            return is_weaker_policy(file, agent);
        }
        return known.any(|(scope, path)| scope == Scope::Managed && path.extension() == file.extension());
    }
    match settings_folder_of(file) {
        Some((owner, _)) => owner == agent,
        None => known.any(|(_, path)| path.file_name() == file.file_name() || (is_rules(path) && is_rules(file))),
    }
}

/// Whether a file has the name of one of the administrator's files, and not of the usual one of its kind.
fn is_weaker_policy(file: &Path, agent: Agent) -> bool {
    let path = |name: &Path| {
        agent.dialect.settings_path(Scope::Managed, &name.file_name().unwrap_or_default().to_string_lossy())
    };
    path(file) != path(&file.with_file_name("any").with_extension(file.extension().unwrap_or_default()))
}

fn is_rules(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "rules")
}

/// The agent in whose folder of settings a file lies, and the folder above that.
fn settings_folder_of(file: &Path) -> Option<(Agent, &Path)> {
    file.ancestors().skip(1).take(2).find_map(|folder| {
        let (agent, settings) = settings_folders().find(|(_, settings)| folder.ends_with(settings))?;
        Some((agent, folder.ancestors().nth(settings.iter().count())?))
    })
}

pub fn scope_in_project(file: &Path, agent: Agent) -> Scope {
    if is_usual_name(file, Scope::Local, agent) { Scope::Local } else { Scope::Project }
}

fn is_usual_name(file: &Path, scope: Scope, agent: Agent) -> bool {
    agent
        .dialect
        .settings_paths
        .iter()
        .any(|(of, path)| *of == scope && Path::new(path).file_name() == file.file_name())
}

/// What becomes of each file that the guard names. Where it names files for several agents, each gets only its own.
pub fn placements<'a>(config: &'a GuardConfig, project: &Path, agent: Agent) -> Result<Vec<(&'a PathBuf, Placement)>> {
    let mut placements = Vec::new();
    for file in config.settings.iter().chain(&config.managed) {
        let path = project.join(file);
        path.metadata().or_usage(format!("cannot read {}", path.display()))?;
        let is_anothers = Agent::all().into_iter().any(|other| is_named_for(file, config, other))
            && !is_named_for(file, config, agent);
        if is_anothers && suits(config, project, agent) {
            continue;
        }
        let is_managed = config.managed.contains(file)
            || Agent::all()
                .into_iter()
                .any(|any| is_usual_name(file, Scope::Managed, any) && !is_usual_name(file, Scope::User, any));
        let placement = if is_managed && is_anothers {
            Placement::Unread
        } else if is_managed {
            Placement::Installed(Scope::Managed)
        } else if let Some(scope) = config.scope {
            Placement::Installed(scope)
        } else if let Some((_, above)) = settings_folder_of(&path) {
            placement_below(above, &path, project, agent)
        } else if is_usual_name(file, Scope::Local, agent) {
            Placement::Installed(Scope::Local)
        } else {
            Placement::Installed(Scope::User)
        };
        placements.push((file, placement));
    }
    Ok(placements)
}

/// For a file in a folder of settings, which lies in `above`.
fn placement_below(above: &Path, file: &Path, project: &Path, agent: Agent) -> Placement {
    let real = above.canonicalize().unwrap_or_default();
    let (places, list) = (&agent.dialect.places, |inside: &Path| workspace::list(&above.join(inside)));
    let read_there = if is_home(&real) { files_among(places.in_home, &list) } else { places.project_files(&list) };
    match file.strip_prefix(above).is_ok_and(|inside| read_there.iter().any(|read| read == inside)) {
        false => Placement::Unread,
        true if is_home(&real) => Placement::Installed(Scope::User),
        true if real == project => Placement::InProject,
        true => Placement::Installed(scope_in_project(file, agent)),
    }
}
