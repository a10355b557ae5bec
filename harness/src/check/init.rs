//! The first `hookproof.toml` and workflow of a project, from the hooks that it has.

use std::fmt::Write;
use std::path::Path;

use crate::agent::Agent;
use crate::format;
use crate::release::ReleaseId;
use crate::stored;

pub const WORKFLOW_FILE: &str = ".github/workflows/hookproof.yml";

/// A guard that was found: its key in `[guard]`, and its path.
pub struct Found {
    pub agent: Agent,
    pub key: &'static str,
    pub path: String,
}

pub fn find_guards(folder: &Path) -> Vec<Found> {
    let find = |agent: Agent| {
        let mut files =
            agent.dialect.settings_files.iter().map(|name| format!("{}/{name}", agent.dialect.settings_folder));
        // A file that cannot be parsed is worth checking all the more.
        let has_hooks = |file: &String| {
            let text = stored::read_text(&folder.join(file)).unwrap_or_default();
            let read = agent.dialect.syntax.read(Path::new(file), &text);
            !read.registrations.is_empty() || (read.fault.is_some() && text.contains("hooks"))
        };
        let settings = files.find(has_hooks);
        let plugin = folder.join(agent.dialect.plugin_folder).join("plugin.json").is_file().then(|| ".".to_owned());
        let (key, path) = settings.map(|path| ("settings", path)).or(plugin.map(|path| ("plugin", path)))?;
        Some(Found { agent, key, path })
    };
    Agent::all().into_iter().filter_map(find).collect()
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
    for Found { agent, key, path } in found {
        _ = write!(text, "[guard.agent.{agent}]\n{key} = \"{path}\"\n\n");
    }
    if found.is_empty() {
        text +=
            "# Say what the guard is: `hook`, `settings`, `plugin` or `setup`.\n[guard]\n# hook = \"./guard.sh\"\n\n";
    }
    text + "# Replace these with what your guard must stop and must let through.\n\
            [[case]]\nname = \"force-push\"\nblocks = \"git push --force\"\n\n\
            [[case]]\nname = \"status\"\nallows = \"git status\"\n"
}

pub fn workflow() -> String {
    include_str!("workflow.yml").replace("{{version}}", env!("CARGO_PKG_VERSION"))
}
