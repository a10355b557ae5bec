//! Reads a file of hooks as its author meant it, and finds what would make an agent drop it.

use serde_json::Value;

use crate::json::Lenient;
use crate::observation::GuardFile;
use crate::text;

const HANDLER_TYPES: [&str; 5] = ["command", "prompt", "agent", "http", "mcp_tool"];

#[derive(Debug, Clone, PartialEq)]
pub struct Registration {
    pub event: String,
    pub matcher: Option<String>,
    pub command: String,
    /// A further condition on the call.
    pub condition: Option<String>,
    pub in_background: bool,
}

impl GuardFile {
    pub fn is_toml(&self) -> bool {
        self.path.extension().is_some_and(|extension| extension == "toml")
    }

    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn in_project(&self) -> bool {
        self.path.starts_with("work")
    }

    pub fn parse(&self) -> Result<Value, String> {
        let text = self.text.trim_start_matches('\u{feff}');
        match self.is_toml() {
            true => toml::from_str(text).map_err(|error| format!("it is not valid TOML: {}", error.message())),
            false => serde_json::from_str(text).map_err(|error| format!("it is not valid JSON: {error}")),
        }
    }

    pub fn registrations(&self) -> Vec<Registration> {
        let settings = self.parse().unwrap_or_default();
        let mut found = Vec::new();
        for (event, group) in groups(&settings) {
            found.extend(group["hooks"].items().iter().map(|handler| Registration {
                event: event.to_owned(),
                matcher: group["matcher"].as_str().map(str::to_owned),
                command: handler["command"].text().to_owned(),
                condition: handler["if"].as_str().map(str::to_owned),
                in_background: handler["async"] == true,
            }));
        }
        found
    }

    /// The first thing in the file that is not of the shape that agents load, for a hook on `event`.
    pub fn fault(&self, event: &str) -> Option<String> {
        let settings = match self.parse() {
            Ok(settings) => settings,
            Err(cause) => return Some(cause),
        };
        if settings.get(event).is_some() {
            return Some(format!("`{event}` stands at the top level, and belongs inside `hooks`"));
        }
        if settings["disableAllHooks"] == true {
            return Some("`disableAllHooks` is true".to_owned());
        }
        let hooks = settings.get("hooks")?;
        let Some(events) = hooks.as_object() else {
            return Some("`hooks` must be an object, with a key for each event".to_owned());
        };
        if let Some((name, _)) = events.iter().find(|(name, groups)| !groups.is_array() && *name != "state") {
            return Some(format!("`hooks.{name}` must be an array of groups"));
        }
        groups(&settings)
            .find_map(|(name, group)| group_fault(group).map(|fault| format!("under `hooks.{name}`, {fault}")))
    }

    /// The top-level keys beside `hooks`.
    pub fn other_settings(&self) -> Vec<String> {
        let settings = self.parse().unwrap_or_default();
        settings.as_object().into_iter().flatten().map(|(key, _)| key.clone()).filter(|key| key != "hooks").collect()
    }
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

impl Registration {
    /// Plain names and lists of them match whole; anything else is an unanchored pattern.
    pub fn matches(&self, tool: &str) -> bool {
        match self.matcher.as_deref() {
            None | Some("" | "*") => true,
            Some(names) if names.chars().all(|c| c.is_alphanumeric() || "_|, -".contains(c)) => {
                names.split(['|', ',']).any(|name| name.trim() == tool)
            }
            Some(pattern) => regex_lite::Regex::new(pattern).is_ok_and(|pattern| pattern.is_match(tool)),
        }
    }
}
