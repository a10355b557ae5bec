//! An agent's own sandbox, as its settings ask for it.

use std::path::Path;

use serde_json::Value;

use super::Dialect;
use crate::observation::AskedSandbox;

pub struct OwnSandbox {
    /// The dotted keys that set it up.
    pub keys: &'static [&'static str],
    /// The keys that ask for one which a session cannot run, such as a container.
    pub untried_keys: &'static [&'static str],
    /// Whether one file's settings switch it on or off.
    pub is_on: fn(&Value) -> Option<bool>,
    /// The first words of the commands that a file lets run outside it, given the file's text and its settings.
    pub exempt: fn(&str, &Value) -> Vec<String>,
    /// Whether the agent has it on where no setting says so.
    pub is_default: bool,
    /// The machine's programs that it needs.
    pub needs: &'static [&'static str],
    /// Whether it runs only in a terminal or headless, and under no protocol.
    pub needs_terminal: bool,
    /// Whether it starts `/bin/bash`, whatever the user's shell is.
    pub runs_bin_bash: bool,
    /// The file from which a model could switch it off, from the sandbox's root, and the text for that.
    pub off_switch: (&'static str, &'static str),
    pub advice: SandboxAdvice,
    pub closing: Option<Closing>,
}

/// How `fix` asks for it.
pub struct Closing {
    /// From the project's top.
    pub file: &'static str,
    /// What to add to the settings that the file has. Nothing where those decide against a sandbox.
    pub settings: fn(&Value, &Closed) -> Option<Value>,
    /// What it then does to everyday work, as the rest of a sentence.
    pub cost: &'static str,
    /// What it does besides once it hides a file. `fix` hides none where that breaks the project's work.
    pub cost_of_hiding: Option<&'static str>,
}

/// What a sandbox is to close, beside all that lies outside the project. Each path starts at its top or at `~/`.
#[derive(Default)]
pub struct Closed {
    /// A pattern among these has a `/`.
    pub unreadable: Vec<String>,
    pub unwritable: Vec<String>,
}

/// Each is a part of a sentence.
pub struct SandboxAdvice {
    pub voided_by: &'static str,
    pub closes_a_path: &'static str,
    pub against_escalation: &'static str,
    pub for_file_tools: &'static str,
    /// What else keeps it from starting, or from being read.
    pub to_switch_on: &'static str,
}

impl OwnSandbox {
    pub const NONE: OwnSandbox = OwnSandbox {
        keys: &[],
        untried_keys: &[],
        is_on: |_| None,
        exempt: |_, _| Vec::new(),
        is_default: false,
        needs: &[],
        needs_terminal: false,
        runs_bin_bash: false,
        off_switch: ("", ""),
        advice: SandboxAdvice {
            voided_by: "",
            closes_a_path: "",
            against_escalation: "refuse the call in a hook",
            for_file_tools: "refuse the call in a hook",
            to_switch_on: "",
        },
        closing: None,
    };
}

impl Dialect {
    /// The sandbox that these files ask for, given their texts, the lowest scope first.
    pub fn asked_sandbox<'a>(&self, files: impl IntoIterator<Item = (&'a Path, String)>) -> Option<AskedSandbox> {
        let (mut switched_on_by, mut exempt) = (None, Vec::new());
        for (path, text) in files {
            let settings = self.syntax.parse(path, &text).unwrap_or_default();
            if let Some(is_on) = (self.sandbox.is_on)(&settings) {
                switched_on_by = is_on.then_some(path);
            }
            exempt.extend((self.sandbox.exempt)(&text, &settings));
        }
        Some(AskedSandbox { file: switched_on_by?.to_owned(), exempt, missing: Vec::new() })
    }

    /// A file's text without these dotted keys, and the keys that it had. Nothing where it had none.
    pub fn without_keys(&self, path: &Path, text: &str, keys: &[&'static str]) -> Option<(String, Vec<&'static str>)> {
        let mut settings = self.syntax.parse(path, text)?;
        let mut remove = |key: &&str| {
            let (table, name) =
                key.rsplit_once('.').map_or((String::new(), *key), |(table, name)| (format!("/{table}"), name));
            let table = settings.pointer_mut(&table).and_then(Value::as_object_mut);
            table.is_some_and(|table| {
                table.get(name).is_some_and(|value| *value != false) && table.remove(name).is_some()
            })
        };
        let had: Vec<&str> = keys.iter().copied().filter(|key| remove(key)).collect();
        self.syntax.print(path, &settings).filter(|_| !had.is_empty()).map(|text| (text, had))
    }
}
