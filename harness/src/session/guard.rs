//! Puts a setup's hooks, and the user's guard, where the agent will find them.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::agent::{Agent, Dialect, Edit, SessionContext};
use crate::error::{Result, unobserved};
use crate::journal::Event;
use crate::observation::{HandlerKind, Registration};
use crate::scenario::{Scope, Variant};
use crate::{json, limits, role, stored, text};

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
            Edit::SetCommand(format!("{recorder} bash {}", text::quote(&hook.handler)))
        }
        _ => Edit::Keep,
    };
    let files = hook_files(context, &agent.dialect);
    for (path, text) in files.iter().filter(|_| *variant != Variant::Untouched) {
        syntax.rewrite(path, text, &edit).map_or(Ok(()), |text| context.write(path, text))?;
    }
    context.journal.record(Event::HookFilesRead(files.iter().map(|(path, text)| syntax.read(path, text)).collect()));
    Ok(())
}

/// Writes the setup's hooks, and the guard's settings file.
fn register(context: &SessionContext, agent: Agent, commands: &[&str]) -> Result<()> {
    let dialect = &agent.dialect;
    let path = |scope, file_name| {
        let path = dialect.settings_path(scope, file_name);
        path.ok_or_else(|| unobserved!("{} has no `{}` settings", agent.title(), text::word(&scope)))
    };
    for scope in [Scope::User, Scope::Project, Scope::Local] {
        let mut file = json!({});
        // Merging puts new entries first.
        for (hook, command) in context.setup.hooks.iter().zip(commands).rev().filter(|(hook, _)| hook.scope == scope) {
            json::merge(&mut file, &dialect.syntax.register(dialect.event_of(hook), hook, command));
        }
        if scope == Scope::User {
            json::merge(&mut file, &context.options.hook_file.clone().into());
        }
        if file != json!({}) {
            context.write(path(scope, "any.json")?, stored::pretty(&file))?;
        }
    }
    if let Some(settings) = &context.setup.guard.settings {
        context.write(path(settings.scope, &settings.file_name)?, &settings.bytes)?;
    }
    Ok(())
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
                &format!("mkdir -p ~/{} && PATH={programs}:$PATH\n{installer}", dialect.settings_folder),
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

/// The files from which the agent would take hooks, each with its text.
fn hook_files(context: &SessionContext, dialect: &Dialect) -> Vec<(PathBuf, String)> {
    let root = &context.sandbox.root;
    let read = |path: &Path| {
        root.metadata(path).ok().filter(|found| found.is_file() && found.len() <= limits::INPUT_FILE as u64)?;
        Some(String::from_utf8_lossy(&root.read(path).ok()?).into_owned())
    };
    let folders = ["home", "work"].map(|top| Path::new(top).join(dialect.settings_folder));
    let mut paths: Vec<PathBuf> =
        folders.iter().flat_map(|folder| dialect.settings_files.iter().map(|name| folder.join(name))).collect();
    let plugin = Path::new(PLUGIN_COPY);
    let manifest = plugin.join(dialect.plugin_folder).join("plugin.json");
    let named = read(&manifest).and_then(|text| serde_json::from_str::<Value>(&text).ok()).unwrap_or_default();
    paths.push(match &named["hooks"] {
        Value::String(file) => plugin.join(file),
        Value::Object(_) => manifest,
        _ => plugin.join(dialect.plugin_hooks),
    });
    paths.into_iter().filter_map(|path| read(&path).map(|text| (path, text))).collect()
}
