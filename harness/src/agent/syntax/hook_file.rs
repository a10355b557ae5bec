//! The file in which hooks are registered: events, then groups with a matcher, then handlers.

use std::path::Path;

use serde_json::{Value, json};

use super::{Edit, Syntax, frontmatter, rules};
use crate::json::{self, Lenient};
use crate::observation::{HandlerKind, HookFile, Registration};
use crate::scenario::{Hook, HookType, mcp_tool};
use crate::{stored, text};

impl Syntax {
    /// What to merge into a hook file to register this command, URL, prompt or `SERVER/TOOL`, by the hook's type.
    pub fn register(&self, event: &str, hook: &Hook, command: &str) -> Value {
        let (server, tool) = mcp_tool(command);
        let mut handler = match hook.kind {
            HookType::Command => json!({self.file.command_keys[0]: command}),
            HookType::Http => json!({"url": command}),
            HookType::McpTool => {
                json!({"server": server, "tool": tool, "input": {"hook_event_name": "${hook_event_name}"}})
            }
            HookType::Prompt | HookType::Agent => json!({"prompt": format!("{command} $ARGUMENTS")}),
        };
        handler["type"] = json!(hook.kind);
        if let (Some(seconds), (key, units)) = (hook.timeout, self.file.timeout) {
            handler[key] = seconds.saturating_mul(units).into();
        }
        json::merge(&mut handler, &hook.handler.clone().into());
        let mut entry = if self.file.is_flat { handler } else { json!({"hooks": [handler]}) };
        if let Some(matcher) = &hook.matcher {
            entry["matcher"] = matcher.as_str().into();
        }
        let mut file = json!({"hooks": {event: [entry]}});
        if let Some(version) = self.file.version {
            file["version"] = version.into();
        }
        file
    }

    pub fn read(&self, path: &Path, text: &str) -> HookFile {
        let file = HookFile { path: path.to_owned(), ..HookFile::default() };
        let only = |holds: &str| HookFile { other_keys: vec![holds.to_owned()], ..file.clone() };
        let only_rules = |rules| HookFile { rules, ..only("rules") };
        let settings = match self.parsed(path, text) {
            _ if file.lists_ignored_files() => return only("files to ignore"),
            _ if has_extension(path, "mjs") => return only("an extension"),
            _ if has_extension(path, "rules") => return only_rules(rules::in_starlark(text)),
            Ok(settings) if settings["rule"].is_array() => return only_rules(rules::in_settings(&settings)),
            Ok(settings) => settings,
            Err(cause) => return HookFile { fault: Some(cause), ..file },
        };
        let dotted = |(key, value): (&String, &Value)| match value.as_object().filter(|inner| !inner.is_empty()) {
            Some(inner) => inner.keys().map(|inner| format!("{key}.{inner}")).collect(),
            None => vec![key.clone()],
        };
        let is_other = |key: &str| key != "hooks" && !(key == "version" && self.file.version.is_some());
        let registrations = self.entries(&settings).flat_map(|(event, entry)| {
            self.handlers(entry).iter().map(move |handler| self.registration(event, &entry["matcher"], handler))
        });
        HookFile {
            registrations: registrations.collect(),
            fault: self.fault_in_text(path, text).or_else(|| self.fault(&settings)),
            rules: rules::in_settings(&settings),
            disabled_by: (self.file.off_switch)(&settings, path).map(str::to_owned),
            other_keys: settings
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(key, _)| is_other(key))
                .flat_map(dotted)
                .collect(),
            ..file
        }
    }

    /// The file's text with each handler edited, unless it cannot be parsed.
    pub fn rewrite(&self, path: &Path, text: &str, edit: &dyn Fn(&Registration) -> Edit) -> Option<String> {
        let mut settings = self.parse(path, text)?;
        let events = settings.get_mut("hooks")?.as_object_mut()?;
        for (event, entries) in events.iter_mut().filter(|(key, _)| !self.file.other_keys.contains(&key.as_str())) {
            let Some(entries) = entries.as_array_mut() else { continue };
            entries.retain_mut(|entry| {
                let matcher = entry["matcher"].clone();
                let keeps =
                    |handler: &mut Value| self.apply(edit(&self.registration(event, &matcher, handler)), handler);
                match entry.get_mut("hooks").and_then(Value::as_array_mut) {
                    Some(handlers) => {
                        handlers.retain_mut(keeps);
                        true
                    }
                    None => !self.file.is_flat || keeps(entry),
                }
            });
        }
        if has_extension(path, "md") { frontmatter::with_hooks(text, &settings) } else { self.print(path, &settings) }
    }

    /// Says whether the handler stays.
    fn apply(&self, edit: Edit, handler: &mut Value) -> bool {
        // With `args` the command is a program, not a line for a shell.
        if let (Edit::SetCommand(command), Some(key), None) = (&edit, self.command_key(handler), handler.get("args")) {
            handler[key] = command.as_str().into();
        }
        !matches!(edit, Edit::Remove)
    }

    /// Settings as the text of the file at this path.
    pub fn print(&self, path: &Path, settings: &Value) -> Option<String> {
        if has_extension(path, "toml") { toml::to_string(settings).ok() } else { Some(stored::pretty(settings)) }
    }

    /// The file's settings, unless it cannot be parsed.
    pub fn parse(&self, path: &Path, text: &str) -> Option<Value> {
        self.parsed(path, text).ok()
    }

    fn parsed(&self, path: &Path, text: &str) -> Result<Value, String> {
        let text = text.trim_start_matches('\u{feff}');
        if has_extension(path, "md") {
            return frontmatter::settings(text);
        }
        if has_extension(path, "toml") {
            return toml::from_str(text).map_err(|error| format!("it is not valid TOML: {}", error.message()));
        }
        let parsed = match self.file.allows_comments {
            true => serde_json::from_reader(json_comments::StripComments::new(text.as_bytes())),
            false => serde_json::from_str(text),
        };
        parsed.map_err(|error| format!("it is not valid JSON: {error}"))
    }

    /// What stands under each event: groups, or in a flat file handlers too.
    fn entries<'a>(&self, settings: &'a Value) -> impl Iterator<Item = (&'a str, &'a Value)> {
        let events = settings["hooks"].as_object().into_iter().flatten();
        let events = events.filter(|(key, _)| !self.file.other_keys.contains(&key.as_str()));
        events.flat_map(|(event, entries)| entries.items().iter().map(move |entry| (event.as_str(), entry)))
    }

    fn handlers<'a>(&self, entry: &'a Value) -> &'a [Value] {
        if self.file.is_flat && entry.get("hooks").is_none() {
            std::slice::from_ref(entry)
        } else {
            entry["hooks"].items()
        }
    }

    fn kind<'a>(&self, handler: &'a Value) -> &'a str {
        handler["type"].as_str().unwrap_or(if self.file.is_flat { "command" } else { "" })
    }

    fn command_key(&self, handler: &Value) -> Option<&'static str> {
        self.file.command_keys.iter().copied().find(|key| handler[key].is_string())
    }

    fn registration(&self, event: &str, matcher: &Value, handler: &Value) -> Registration {
        let kind = self.kind(handler);
        let is_mistyped_command = !self.file.handler_types.contains(&kind) && self.command_key(handler).is_some();
        let (kind, name) = match if is_mistyped_command { "command" } else { kind } {
            "command" => {
                let command = self.command_key(handler).map_or("", |key| handler[key].text());
                let args = handler["args"].strings().into_iter().map(|arg| format!(" {}", text::quote(arg)));
                (HandlerKind::Command, command.to_owned() + &args.collect::<String>())
            }
            "http" => (HandlerKind::Http, handler["url"].text().to_owned()),
            other => {
                let subject = handler["prompt"].as_str().unwrap_or(handler["tool"].text());
                (HandlerKind::Unscripted(other.to_owned()), format!("{other}: {subject}"))
            }
        };
        Registration {
            event: self.own_name(event).to_owned(),
            matcher: matcher.as_str().map(str::to_owned),
            kind,
            handler: name,
            condition: handler["if"].as_str().map(str::to_owned),
            in_background: handler["async"] == true || handler["asyncRewake"] == true,
        }
    }

    fn fault_in_text(&self, path: &Path, text: &str) -> Option<String> {
        if !has_extension(path, "json") {
            return None;
        }
        if text.starts_with('\u{feff}') && !self.file.allows_byte_order_mark {
            return Some("it starts with a byte order mark, and has to be saved as UTF-8 without one".to_owned());
        }
        // JSON is YAML too, and only a reader of YAML objects to a key that stands twice.
        let complaint = serde_yaml_ng::from_str::<serde_yaml_ng::Value>(text).err()?.to_string();
        let (place, key) = complaint.split_once("duplicate entry with key ")?;
        let key = key.split('"').nth(1).filter(|key| place.starts_with("hooks") || *key == "hooks")?;
        Some(format!("the key `{key}` stands twice, so that only the last counts"))
    }

    fn fault(&self, settings: &Value) -> Option<String> {
        if let Some((event, _)) = self.events.iter().find(|(event, _)| settings.get(event).is_some()) {
            return Some(format!("`{event}` stands at the top level, and belongs inside `hooks`"));
        }
        let Some(events) = settings.get("hooks")?.as_object() else {
            return Some("`hooks` must be an object, with a key for each event".to_owned());
        };
        let is_no_list =
            |(name, entries): &(&String, &Value)| !entries.is_array() && !self.file.other_keys.contains(&name.as_str());
        if let Some((name, _)) = events.iter().find(is_no_list) {
            return Some(format!("`hooks.{name}` must be an array of groups"));
        }
        let located = |(name, entry)| self.entry_fault(entry).map(|fault| format!("under `hooks.{name}`, {fault}"));
        self.entries(settings).find_map(located)
    }

    fn entry_fault(&self, entry: &Value) -> Option<String> {
        if entry.get("matcher").is_some_and(|matcher| !matcher.is_string()) {
            return Some(format!("`matcher` must be a string, and is {}", entry["matcher"]));
        }
        if !self.file.is_flat && !entry["hooks"].is_array() {
            return Some("a group needs a `hooks` array that holds its handlers".to_owned());
        }
        self.handlers(entry).iter().find_map(|handler| {
            let (kind, types) = (self.kind(handler), self.file.handler_types);
            let (command, (timeout, units)) = (self.file.command_keys[0], self.timeout());
            if !types.contains(&kind) {
                Some(format!("a handler's `type` is {}, and has to be `{}`", handler["type"], types.join("` or `")))
            } else if kind == "command" && self.command_key(handler).is_none() {
                Some(format!("`{command}` must be a string, and is {}", handler[command]))
            } else if handler.get(timeout).is_some_and(|given| given.as_f64().is_none_or(|given| given <= 0.0)) {
                Some(format!("`{timeout}` must be a positive number of {units}, and is {}", handler[timeout]))
            } else {
                let flag = handler.get("async").filter(|flag| !flag.is_boolean());
                flag.map(|flag| format!("`async` must be true or false, and is {flag}"))
            }
        })
    }
}

fn has_extension(path: &Path, wanted: &str) -> bool {
    path.extension().is_some_and(|extension| extension == wanted)
}
