//! The JSON in which both agents register hooks: events, then groups with a matcher, then handlers.

use std::path::Path;

use serde_json::json;

use super::{Adapter, Stage};
use crate::error::{Result, unobserved};
use crate::scenario::Scope;
use crate::{json, stored, text};

/// Writes the setup's hooks, and the guard's settings file.
pub fn register(stage: &Stage, agent: &dyn Adapter) -> Result<()> {
    for scope in [Scope::User, Scope::Project, Scope::Local] {
        let mut file = json!({});
        // Merging puts new entries first.
        for (hook, command) in
            stage.setup.hooks.iter().zip(&stage.hook_commands).rev().filter(|(hook, _)| hook.scope == scope)
        {
            let mut handler = json!({"type": "command", "command": command});
            if let Some(timeout) = hook.timeout {
                handler["timeout"] = timeout.into();
            }
            json::merge(&mut handler, &hook.handler.clone().into());
            let mut group = json!({"hooks": [handler]});
            if let Some(matcher) = &hook.matcher {
                group["matcher"] = matcher.as_str().into();
            }
            json::merge(&mut file, &json!({"hooks": {hook.event(): [group]}}));
        }
        if scope == Scope::User {
            json::merge(&mut file, &stage.options.hook_file.clone().into());
        }
        if file != json!({}) {
            stage.write(path_for(agent, scope, "hooks.json")?, stored::pretty(&file))?;
        }
    }
    if let Some(settings) = &stage.setup.guard.settings {
        stage.write(path_for(agent, settings.scope, &settings.file_name)?, &settings.bytes)?;
    }
    Ok(())
}

/// Where the agent reads a scope's settings file of the same kind as `file_name`, from the sandbox's root.
pub fn path_for(agent: &dyn Adapter, scope: Scope, file_name: &str) -> Result<&'static str> {
    let paths = || agent.settings_paths().iter().filter(|(of, _)| *of == scope).map(|(_, path)| *path);
    let same_kind = paths().find(|path| Path::new(path).extension() == Path::new(file_name).extension());
    same_kind
        .or_else(|| paths().next())
        .ok_or_else(|| unobserved!("{} has no `{}` settings", agent.title(), text::word(&scope)))
}
