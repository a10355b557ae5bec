//! The JSON in which both agents register hooks: events, then groups with a matcher, then handlers.

use serde_json::json;

use super::Stage;
use crate::error::{Result, unobserved};
use crate::scenario::Scope;
use crate::{json, stored, text};

/// Writes the setup's hooks. `path_of` gives a scope's file, from the sandbox's root.
pub fn register(stage: &Stage, path_of: fn(Scope) -> Option<&'static str>) -> Result<()> {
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
            stage.write(path_for(scope, path_of)?, stored::pretty(&file))?;
        }
    }
    Ok(())
}

pub fn path_for(scope: Scope, path_of: fn(Scope) -> Option<&'static str>) -> Result<&'static str> {
    path_of(scope).ok_or_else(|| unobserved!("this agent has no `{}` settings", text::word(&scope)))
}
