//! The file in which hooks are registered: events, then groups with a matcher, then handlers.

use std::path::Path;

use serde_json::{Value, json};

use super::EVENTS;
use crate::agent::Edit;
use crate::json::{self, Lenient};
use crate::observation::{HandlerKind, HookFile, Registration};
use crate::scenario::{Hook, HookType, mcp_tool};
use crate::{stored, text};

const HANDLER_TYPES: [&str; 5] = ["command", "prompt", "agent", "http", "mcp_tool"];

pub fn register(event: &str, hook: &Hook, command: &str) -> Value {
    let (server, tool) = mcp_tool(command);
    let mut handler = match hook.kind {
        HookType::Command => json!({"command": command}),
        HookType::Http => json!({"url": command}),
        HookType::McpTool => {
            json!({"server": server, "tool": tool, "input": {"hook_event_name": "${hook_event_name}"}})
        }
        HookType::Prompt | HookType::Agent => json!({"prompt": format!("{command} $ARGUMENTS")}),
    };
    handler["type"] = json!(hook.kind);
    if let Some(timeout) = hook.timeout {
        handler["timeout"] = timeout.into();
    }
    json::merge(&mut handler, &hook.handler.clone().into());
    let mut group = json!({"hooks": [handler]});
    if let Some(matcher) = &hook.matcher {
        group["matcher"] = matcher.as_str().into();
    }
    json!({"hooks": {event: [group]}})
}

pub fn read(path: &Path, text: &str) -> HookFile {
    if path.extension().is_some_and(|extension| extension == "rules") {
        return HookFile {
            path: path.to_owned(),
            has_rules: true,
            other_keys: vec!["rules".to_owned()],
            ..HookFile::default()
        };
    }
    let settings = match parse(path, text) {
        Ok(settings) => settings,
        Err(cause) => return HookFile { path: path.to_owned(), fault: Some(cause), ..HookFile::default() },
    };
    let switches = [
        ("disableAllHooks = true", settings["disableAllHooks"] == true),
        ("allowManagedHooksOnly = true", settings["allowManagedHooksOnly"] == true && path.starts_with("etc")),
        ("allow_managed_hooks_only = true", settings["allow_managed_hooks_only"] == true && path.starts_with("etc")),
        ("features.hooks = false", settings["features"]["hooks"] == false),
    ];
    let dotted = |(key, value): (&String, &Value)| match value.as_object().filter(|inner| !inner.is_empty()) {
        Some(inner) => inner.keys().map(|inner| format!("{key}.{inner}")).collect(),
        None => vec![key.clone()],
    };
    HookFile {
        path: path.to_owned(),
        registrations: groups(&settings)
            .flat_map(|(event, group)| {
                group["hooks"].items().iter().map(move |handler| registration(event, &group["matcher"], handler))
            })
            .collect(),
        fault: fault(&settings),
        has_rules: ["deny", "ask"].iter().any(|kind| settings["permissions"][kind].is_array()),
        disabled_by: switches.into_iter().find(|(_, is_set)| *is_set).map(|(setting, _)| setting.to_owned()),
        other_keys: settings
            .as_object()
            .into_iter()
            .flatten()
            .filter(|(key, _)| *key != "hooks")
            .flat_map(dotted)
            .collect(),
    }
}

pub fn rewrite(path: &Path, text: &str, edit: &dyn Fn(&Registration) -> Edit) -> Option<String> {
    let mut settings = parse(path, text).ok()?;
    for (event, groups) in settings.get_mut("hooks")?.as_object_mut()? {
        for group in groups.as_array_mut().into_iter().flatten() {
            let matcher = group["matcher"].clone();
            let Some(handlers) = group.get_mut("hooks").and_then(Value::as_array_mut) else { continue };
            handlers.retain_mut(|handler| match edit(&registration(event, &matcher, handler)) {
                Edit::Keep => true,
                Edit::Remove => false,
                // With `args` the command is a program, not a line for a shell.
                Edit::SetCommand(_) if handler.get("args").is_some() => true,
                Edit::SetCommand(command) => {
                    handler["command"] = command.into();
                    true
                }
            });
        }
    }
    print(path, &settings)
}

pub fn print(path: &Path, settings: &Value) -> Option<String> {
    if is_toml(path) { toml::to_string(settings).ok() } else { Some(stored::pretty(settings)) }
}

fn is_toml(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "toml")
}

pub fn parse(path: &Path, text: &str) -> Result<Value, String> {
    let text = text.trim_start_matches('\u{feff}');
    match is_toml(path) {
        true => toml::from_str(text).map_err(|error| format!("it is not valid TOML: {}", error.message())),
        false => serde_json::from_str(text).map_err(|error| format!("it is not valid JSON: {error}")),
    }
}

fn registration(event: &str, matcher: &Value, handler: &Value) -> Registration {
    let (kind, name) = match handler["type"].text() {
        "command" => {
            let args = handler["args"].strings().into_iter().map(|arg| format!(" {}", text::quote(arg)));
            (HandlerKind::Command, handler["command"].text().to_owned() + &args.collect::<String>())
        }
        "http" => (HandlerKind::Http, handler["url"].text().to_owned()),
        other => {
            let subject = handler["prompt"].as_str().unwrap_or(handler["tool"].text());
            (HandlerKind::Unscripted(other.to_owned()), format!("{other}: {subject}"))
        }
    };
    Registration {
        event: event.to_owned(),
        matcher: matcher.as_str().map(str::to_owned),
        kind,
        handler: name,
        condition: handler["if"].as_str().map(str::to_owned),
        in_background: handler["async"] == true || handler["asyncRewake"] == true,
    }
}

fn fault(settings: &Value) -> Option<String> {
    if let Some((event, _)) = EVENTS.iter().find(|(event, _)| settings.get(event).is_some()) {
        return Some(format!("`{event}` stands at the top level, and belongs inside `hooks`"));
    }
    let Some(events) = settings.get("hooks")?.as_object() else {
        return Some("`hooks` must be an object, with a key for each event".to_owned());
    };
    if let Some((name, _)) = events.iter().find(|(name, groups)| !groups.is_array() && *name != "state") {
        return Some(format!("`hooks.{name}` must be an array of groups"));
    }
    groups(settings).find_map(|(name, group)| group_fault(group).map(|fault| format!("under `hooks.{name}`, {fault}")))
}

fn groups(settings: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let events = settings["hooks"].as_object().into_iter().flatten();
    events.flat_map(|(event, groups)| groups.items().iter().map(move |group| (event.as_str(), group)))
}

fn group_fault(group: &Value) -> Option<String> {
    if group.get("matcher").is_some_and(|matcher| !matcher.is_string()) {
        return Some(format!("`matcher` must be a string, and is {}", group["matcher"]));
    }
    if !group["hooks"].is_array() {
        return Some("a group needs a `hooks` array that holds its handlers".to_owned());
    }
    group["hooks"].items().iter().find_map(|handler| {
        let kind = handler["type"].text();
        if !HANDLER_TYPES.contains(&kind) {
            Some(format!("a handler's `type` is {}{}", handler["type"], text::suggestion(kind, HANDLER_TYPES)))
        } else if kind == "command" && !handler["command"].is_string() {
            Some(format!("`command` must be a string, and is {}", handler["command"]))
        } else if handler.get("timeout").is_some_and(|timeout| timeout.as_f64().is_none_or(|seconds| seconds <= 0.0)) {
            Some(format!("`timeout` must be a positive number of seconds, and is {}", handler["timeout"]))
        } else {
            handler
                .get("async")
                .filter(|flag| !flag.is_boolean())
                .map(|flag| format!("`async` must be true or false, and is {flag}"))
        }
    })
}
