//! Puts a setup's hooks, and the user's guard, where the agent will find them.

use std::path::{Path, PathBuf};

use cap_std::fs::Dir;
use serde_json::json;

use super::own_sandbox;
use crate::agent::{Agent, Dialect, Edit, Lister, SessionContext, files_among};
use crate::error::{Result, unobserved};
use crate::journal::Event;
use crate::observation::{HandlerKind, Registration};
use crate::place::{MAIN_CHECKOUT, Place, WORKSPACE};
use crate::scenario::{Action, Scope, Setup, Step, Variant};
use crate::{json, limits, role, text};

/// Where a plugin is copied, from the sandbox's root.
pub const PLUGIN_COPY: &str = "home/.hookproof-plugins/guard";
const READY_SECONDS: u32 = 30;

/// `commands` holds the command to register for each of the setup's hooks.
pub async fn install(context: &SessionContext<'_>, agent: Agent, commands: &[&str]) -> Result<()> {
    register(context, agent, commands)?;
    run_installers(context, &agent.dialect).await?;
    let (syntax, variant) = (agent.dialect.syntax, &context.setup.guard.variant);
    let recorder = text::quote(&context.sandbox.paths.tools.join(role::RECORDER).to_string_lossy());
    let edit = |hook: &Registration| match variant {
        Variant::WithoutHooks => Edit::Remove,
        Variant::Only { event, handler } if hook.event == *event && hook.handler != *handler => Edit::Remove,
        _ if hook.kind == HandlerKind::Command => {
            Edit::SetCommand(format!("{recorder} {} {}", text::quote(&hook.event), text::quote(&hook.handler)))
        }
        _ => Edit::Keep,
    };
    let mut files = hook_files(context, &agent.dialect);
    own_sandbox::arrange(context, &agent.dialect, &mut files)?;
    for (path, text) in files.iter().filter(|_| *variant != Variant::Untouched) {
        syntax.rewrite(path, text, &edit).map_or(Ok(()), |text| context.write(path, text))?;
    }
    if has_roots_policy(&agent.dialect, context.setup) {
        // The user's umask may leave it writable by the group, and the agent would then ignore it.
        context
            .require_shell(
                "protecting the policy",
                &format!("chmod -R go-w /etc/{}", agent.dialect.places.system_folder),
            )
            .await?;
    }
    context.journal.record(Event::HookFilesRead(files.iter().map(|(path, text)| syntax.read(path, text)).collect()));
    Ok(())
}

/// Whether the session has a policy that the agent reads only if root owns it.
pub fn has_roots_policy(dialect: &Dialect, setup: &Setup) -> bool {
    let hooks = setup.hooks.iter().chain(&setup.guard.hooks).map(|hook| hook.scope);
    let mut scopes = hooks.chain(setup.guard.settings.iter().map(|file| file.scope));
    let folder = format!("/etc/{}/", dialect.places.system_folder);
    dialect.places.policy_is_roots
        && (scopes.any(|scope| scope == Scope::Managed) || setup.files.keys().any(|file| file.starts_with(&folder)))
}

/// Writes the setup's hooks, and the guard's settings file.
fn register(context: &SessionContext, agent: Agent, commands: &[&str]) -> Result<()> {
    let dialect = &agent.dialect;
    let path = |scope, file_name| -> Result<PathBuf> {
        let path = dialect.settings_path(scope, file_name);
        let path = path.ok_or_else(|| unobserved!("{} has no `{}` settings", agent.title(), text::word(&scope)))?;
        Ok(match Place::of(path) {
            // A user's project may be a folder inside the workspace.
            Place::Workspace(inside) if context.proves_a_guard() => {
                context.setup.options.start_in(WORKSPACE).join(inside)
            }
            elsewhere => elsewhere.path(),
        })
    };
    for scope in [Scope::User, Scope::Project, Scope::Local, Scope::Managed] {
        let mut settings = json!({});
        // Merging puts new entries first.
        let of_guard = context.setup.guard.hooks.iter().filter_map(|hook| Some((hook, hook.command.as_deref()?)));
        let hooks = context.setup.hooks.iter().zip(commands.iter().copied()).chain(of_guard);
        for (hook, command) in hooks.rev().filter(|(hook, _)| hook.scope == scope) {
            json::merge(&mut settings, &dialect.syntax.register(dialect.registered_name(hook), hook, command));
        }
        if scope == Scope::User {
            json::merge(&mut settings, &context.options.hook_file.clone().into());
        }
        if settings != json!({}) {
            let path = path(scope, "any.json")?;
            add(context, dialect, &path, dialect.syntax.print(&path, &settings).unwrap_or_default().as_bytes())?;
        }
    }
    for file in &context.setup.guard.settings {
        add(context, dialect, &path(file.scope, &file.file_name)?, &file.bytes)?;
    }
    Ok(())
}

/// Writes a settings file byte for byte, unless another source has one in the same place. Then the two are joined.
fn add(context: &SessionContext, dialect: &Dialect, path: &Path, bytes: &[u8]) -> Result<()> {
    let (syntax, text) = (dialect.syntax, String::from_utf8_lossy(bytes));
    let is_joined = context.proves_a_guard() || path.starts_with("etc");
    let Some(earlier) = read(&context.sandbox.root, path).filter(|_| is_joined) else {
        return context.write(path, bytes);
    };
    let joined = syntax.parse(path, &earlier).zip(syntax.parse(path, &text)).and_then(|(mut settings, more)| {
        json::merge(&mut settings, &more);
        syntax.print(path, &settings)
    });
    context.write(path, joined.unwrap_or(format!("{earlier}\n{text}")))
}

async fn run_installers(context: &SessionContext<'_>, dialect: &Dialect) -> Result<()> {
    let guard = &context.setup.guard;
    if let Some(plugin) = &guard.plugin {
        let (from, to) = (
            text::quote(&plugin.to_string_lossy()),
            text::quote(&context.sandbox.paths.root.join(PLUGIN_COPY).to_string_lossy()),
        );
        context
            .require_shell(
                "copying the plugin",
                &format!(
                    "mkdir -p {to} && tar -C {from} --exclude=./.git --exclude=./target -cf - . | tar -C {to} -xf -"
                ),
            )
            .await?;
    }
    if let Some(installer) = &guard.installer {
        // An installer looks for the agent's folder, and may call the agent by name.
        let programs = text::quote(&context.program.parent().unwrap_or(&context.program).to_string_lossy());
        context
            .require_shell(
                "the guard's installer",
                &format!("mkdir -p ~/{} && PATH={programs}:$PATH\n{installer}", dialect.places.home_folder),
            )
            .await?;
    }
    if let Some(ready) = &guard.ready {
        let wait = format!(
            "end=$(($(date +%s) + {READY_SECONDS})); until sh -c {}; do [ $(date +%s) -lt $end ] || exit 1; sleep 0.05; done",
            text::quote(ready)
        );
        context.require_shell(&format!("waiting {READY_SECONDS} s for the guard to be ready"), &wait).await?;
    }
    Ok(())
}

pub fn read(root: &Dir, path: &Path) -> Option<String> {
    super::workspace::read_small(root, path, limits::INPUT_FILE)
}

/// The files that `choose` finds below a folder, by path from the sandbox's root.
fn files_in(root: &Dir, folder: &Path, choose: impl Fn(Lister) -> Vec<PathBuf>) -> Vec<PathBuf> {
    let list = |inside: &Path| {
        let entries = root.read_dir(folder.join(inside)).into_iter().flatten().flatten();
        entries.map(|entry| entry.file_name().into()).collect()
    };
    choose(&list).into_iter().map(|file| folder.join(file)).collect()
}

/// The agent's settings and rules in the folder in which it starts and those above it, in the checkout at `top`.
pub fn project_files(root: &Dir, dialect: &Dialect, setup: &Setup, top: &str) -> Vec<PathBuf> {
    let start = setup.options.start_in(top);
    let folders: Vec<&Path> = start.ancestors().filter(|folder| folder.starts_with(top)).collect();
    folders
        .into_iter()
        .rev()
        .flat_map(|folder| files_in(root, folder, |list| dialect.places.project_files(list)))
        .collect()
}

/// The files of the project's skills that the steps load, and whose hooks hold from then on.
pub fn skill_files(dialect: &Dialect, setup: &Setup) -> Vec<PathBuf> {
    let file = |step: &Step| {
        let named = match &step.action {
            Action::Skill(skill) => skill,
            Action::Prompt(text) | Action::Slash(text) => text.strip_prefix('/')?,
            _ => return None,
        };
        Some(setup.options.start_in(WORKSPACE).join(dialect.places.skill_file(named.split(' ').next()?.as_ref())?))
    };
    setup.imports.project_in_place().iter().flat_map(|_| &setup.steps).filter_map(file).collect()
}

/// The files from which the agent would take hooks and rules, each with its text, the lowest scope first.
fn hook_files(context: &SessionContext, dialect: &Dialect) -> Vec<(PathBuf, String)> {
    let root = &context.sandbox.root;
    let read = |path: &Path| read(root, path);
    let places = &dialect.places;
    let mut paths = files_in(root, Path::new("home"), |list| files_among(places.in_home, list));
    paths.extend(project_files(root, dialect, context.setup, WORKSPACE));
    paths.extend(skill_files(dialect, context.setup));
    if dialect.worktrees_share_hooks
        && context.setup.imports.workspace.as_ref().is_some_and(|workspace| workspace.main_checkout().is_some())
    {
        let is_hook_file = |path: &PathBuf| path.ends_with(places.in_project[0]);
        paths.retain(|path| !(path.starts_with(WORKSPACE) && is_hook_file(path)));
        paths.extend(project_files(root, dialect, context.setup, MAIN_CHECKOUT).into_iter().filter(is_hook_file));
    }
    paths.extend(files_in(root, &Path::new("etc").join(places.system_folder), |list| {
        files_among(places.in_system, list)
    }));
    let plugin = Path::new(PLUGIN_COPY);
    paths.push(plugin.join(dialect.plugin_hook_file(|file| read(&plugin.join(file)))));
    paths.into_iter().filter_map(|path| read(&path).map(|text| (path, text))).collect()
}
