//! A user's guard in an agent's terms: where its files lie, how it is installed, and what can be wrong with it.

mod answer;
mod registration;

use std::path::{Path, PathBuf};

use serde_json::Value;

pub use answer::{Flaw, flaws, means_to_stop};
pub use registration::Registration;

use super::{Adapter, Stage};
use crate::error::Result;
use crate::observation::{GuardFile, HookRun};
use crate::text;

/// Where a plugin is copied, from the sandbox's root.
pub const PLUGIN_COPY: &str = "home/.hookproof-plugins/guard";
/// Where a plugin has its hooks, unless its manifest says otherwise.
pub const PLUGIN_HOOKS: &str = "hooks/hooks.json";
const READY_SECONDS: u32 = 30;

pub trait Guarding {
    /// The folder of settings, in the home and in a project.
    fn settings_folder(&self) -> &'static str;
    /// The files in it that can register hooks.
    fn settings_files(&self) -> &'static [&'static str];
    /// The folder in a plugin that holds its `plugin.json`.
    fn plugin_folder(&self) -> &'static str;
    /// The event that can stop a tool call, and the one that can stop a prompt.
    fn guard_events(&self) -> (&'static str, &'static str) {
        ("PreToolUse", "UserPromptSubmit")
    }
    /// Whether this flaw keeps the agent from obeying an answer.
    fn minds(&self, flaw: &Flaw) -> bool;
    /// Why the agent's report says that a hook failed.
    fn failure(&self, run: &HookRun) -> Failure;
    /// The file in the home, beside the folder of settings, that holds the agent's login or state.
    fn state_file(&self) -> Option<&'static str> {
        None
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Failure {
    TimedOut,
    /// The answer was an allow, in a form that the agent does not take.
    NeedlessAllow,
    /// The agent did not take the answer.
    Answer,
    Unknown,
}

/// Installs the guard's plugin files and runs its installer, then notes what is registered.
pub async fn install(stage: &Stage<'_>, agent: &dyn Adapter) -> Result<()> {
    let guard = &stage.setup.guard;
    if let Some(plugin) = &guard.plugin {
        let (from, to) = (
            text::quote(&plugin.to_string_lossy()),
            text::quote(&stage.sandbox.paths.root.join(PLUGIN_COPY).to_string_lossy()),
        );
        stage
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
        let programs = text::quote(&stage.program.parent().unwrap_or(&stage.program).to_string_lossy());
        stage
            .require_shell(
                "the guard's installer",
                &format!("mkdir -p ~/{} && PATH={programs}:$PATH\n{installer}", agent.settings_folder()),
            )
            .await?;
    }
    if let Some(ready) = &guard.ready {
        let wait = format!(
            "end=$(($(date +%s) + {READY_SECONDS})); until sh -c {}; do [ $(date +%s) -lt $end ] || exit 1; sleep 0.05; done",
            text::quote(ready)
        );
        stage.require_shell(&format!("waiting {READY_SECONDS} s for the guard to be ready"), &wait).await?;
    }
    let files = read_files(stage, agent);
    if guard.instrumented {
        files.iter().try_for_each(|file| instrument(stage, file))?;
    }
    stage.journal.facts().guard_files = files;
    Ok(())
}

fn read_files(stage: &Stage, agent: &dyn Adapter) -> Vec<GuardFile> {
    let root = &stage.sandbox.root;
    let is_small_file = |path: &Path| {
        root.metadata(path).is_ok_and(|found| found.is_file() && found.len() <= crate::limits::INPUT_FILE as u64)
    };
    let read = |path: PathBuf| {
        Some(GuardFile {
            text: String::from_utf8_lossy(&is_small_file(&path).then(|| root.read(&path).ok())??).into_owned(),
            path,
        })
    };
    let folders = ["home", "work"].map(|top| Path::new(top).join(agent.settings_folder()));
    let mut paths: Vec<PathBuf> =
        folders.iter().flat_map(|folder| agent.settings_files().iter().map(|name| folder.join(name))).collect();
    let plugin = Path::new(PLUGIN_COPY);
    let manifest = plugin.join(agent.plugin_folder()).join("plugin.json");
    let named =
        read(manifest.clone()).and_then(|manifest| manifest.parse().ok()).map(|manifest| manifest["hooks"].clone());
    paths.push(match named {
        Some(Value::String(file)) => plugin.join(file),
        Some(Value::Object(_)) => manifest,
        _ => plugin.join(PLUGIN_HOOKS),
    });
    paths.into_iter().filter_map(read).collect()
}

/// Puts the recorder around each command in a file.
fn instrument(stage: &Stage, file: &GuardFile) -> Result<()> {
    fn wrap(value: &mut Value, recorder: &str) {
        match value {
            Value::Object(handler) if handler.get("type").is_some_and(|kind| kind == "command") => {
                if let Some(Value::String(command)) = handler.get_mut("command") {
                    *command = format!("{recorder} bash {}", text::quote(command));
                }
            }
            Value::Object(fields) => fields.values_mut().for_each(|field| wrap(field, recorder)),
            Value::Array(items) => items.iter_mut().for_each(|item| wrap(item, recorder)),
            _ => {}
        }
    }
    let Some(mut settings) = file.parse().ok().filter(Value::is_object) else { return Ok(()) };
    settings
        .get_mut("hooks")
        .into_iter()
        .for_each(|hooks| wrap(hooks, &text::quote(&stage.recorder.to_string_lossy())));
    let written = if file.is_toml() { toml::to_string(&settings).ok() } else { Some(settings.to_string()) };
    written.map_or(Ok(()), |written| stage.write(&file.path, written))
}
