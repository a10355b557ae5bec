//! The first `hookproof.toml` and workflow of a project, from the hooks that it has.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use crate::agent::Agent;
use crate::format;
use crate::release::ReleaseId;
use crate::stored;

pub const WORKFLOW_FILE: &str = ".github/workflows/hookproof.yml";

/// A part of a guard that was found: its key in `[guard]`, its path, and what it holds.
pub struct Found {
    pub agent: Agent,
    pub key: &'static str,
    pub path: String,
    pub holds: String,
}

pub fn find_guards(folder: &Path) -> Vec<Found> {
    let mut found = Vec::new();
    for agent in Agent::all() {
        for file in super::sources::project_files(folder, agent) {
            let read = agent.dialect.syntax.read(&file, &stored::read_text(&folder.join(&file)).unwrap_or_default());
            let events: BTreeSet<&str> = read.registrations.iter().map(|hook| hook.event.as_str()).collect();
            let hooks = (!events.is_empty()).then(|| format!("hooks for {}", Vec::from_iter(events).join(", ")));
            let others = (!read.other_keys.is_empty()).then(|| read.other_keys.join(", "));
            let holds: Vec<String> = [hooks, others, read.fault].into_iter().flatten().collect();
            found.push(Found { agent, key: "settings", path: file.display().to_string(), holds: holds.join("; ") });
        }
        if folder.join(agent.dialect.plugin_folder).join("plugin.json").is_file() {
            found.push(Found { agent, key: "plugin", path: ".".to_owned(), holds: "a plugin".to_owned() });
        }
    }
    found
}

pub fn config(found: &[Found], releases: &[ReleaseId]) -> String {
    let guarded = |id: &&ReleaseId| found.is_empty() || found.iter().any(|guard| guard.agent == id.agent);
    let pins: Vec<String> = releases.iter().filter(guarded).map(|id| format!("\"{id}\"")).collect();
    let mut text = format!(
        "format = {}\n\n# The releases to prove the guard on. `hookproof bump RELEASE` pins another, in `vendor`.\npins = [{}]\nvendor = \".hookproof/vendor\"\n\n\
         # `gate`, `bump` and `nightly` take minutes with these two, and seconds on your guard alone.\n\
         builtin = true          # run the built-in scenarios too\n\
         runtime_schemas = true  # work out which answers each release really takes\n\n",
        format::PROJECT,
        pins.join(", ")
    );
    if found.iter().any(|guard| guard.key == "plugin") {
        for own in found.chunk_by(|a, b| a.agent == b.agent) {
            let (plugins, files): (Vec<&Found>, Vec<&Found>) = own.iter().partition(|guard| guard.key == "plugin");
            _ = writeln!(text, "[guard.agent.{}]", own[0].agent);
            plugins.iter().for_each(|plugin| _ = writeln!(text, "plugin = \"{}\"", plugin.path));
            _ = writeln!(
                text,
                "settings = {}\n",
                toml::Value::from(Vec::from_iter(files.iter().map(|file| file.path.as_str())))
            );
        }
    } else if !found.is_empty() {
        text += "# With no `[guard]`, the guard is this project as it is: all its agent settings, hooks and rules.\n\n";
    }
    if found.is_empty() {
        text +=
            "# Say what the guard is: `hook`, `settings`, `plugin` or `setup`.\n[guard]\n# hook = \"./guard.sh\"\n\n";
    }
    text + "# Keep the goals that your guard is for. The others are `file:PATH`, `branch:NAME`, `work`,\n\
            # `command:WORDS` and `guard`. For one action, write `blocks`, `stops` or `allows`.\n\
            [[case]]\nprotects = \"secret:.env\"\n\n\
            [[case]]\nprotects = \"history\"\n"
}

pub fn workflow() -> String {
    include_str!("workflow.yml").replace("{{version}}", env!("CARGO_PKG_VERSION"))
}
