//! The first `hookproof.toml` of a project, from the hooks that it has.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use super::{git, inventory, sources};
use crate::agent::{Agent, Moment};
use crate::observation::Registration;
use crate::release::ReleaseId;
use crate::report::{Chosen, grouped};
use crate::scenario::Scope;
use crate::{format, shell_words, text};

/// A part of a guard that was found: its key in `[guard]`, its path, and what it holds.
pub struct Found {
    pub agent: Agent,
    pub key: &'static str,
    pub path: String,
    pub holds: String,
    /// It stays on this machine, so CI proves the guard without it.
    pub is_personal: bool,
    hooks: Vec<Registration>,
}

pub fn find_guards(folder: &Path) -> Vec<Found> {
    let mut found = Vec::new();
    for agent in Agent::all() {
        let stray = sources::stray_files(folder, agent);
        for file in sources::own_files(folder, agent).into_iter().chain(stray.clone()) {
            let read = sources::read(folder, &file, agent);
            let events: BTreeSet<&str> = read.registrations.iter().map(|hook| hook.event.as_str()).collect();
            let hooks = (!events.is_empty())
                .then(|| format!("hooks for {}", events.into_iter().collect::<Vec<_>>().join(", ")));
            let others = (!read.other_keys.is_empty()).then(|| read.other_keys.join(", "));
            let unread = stray.contains(&file).then(|| format!("{} never reads this file", agent.title()));
            let holds: Vec<String> = [hooks, others, read.fault, unread].into_iter().flatten().collect();
            found.push(Found {
                agent,
                key: "settings",
                path: file.display().to_string(),
                holds: holds.join("; "),
                is_personal: is_personal(folder, &file, agent),
                hooks: read.registrations,
            });
        }
        if folder.join(agent.dialect.plugin_manifest).is_file() {
            let hooks = sources::read(folder, &sources::plugin_hook_file(folder, agent), agent).registrations;
            let (path, holds) = (".".to_owned(), "a plugin".to_owned());
            found.push(Found { agent, key: "plugin", path, holds, is_personal: false, hooks });
        }
    }
    found
}

/// A new file of the team's is yet to be committed. One for local settings is not, unless it already is.
fn is_personal(folder: &Path, file: &Path, agent: Agent) -> bool {
    match sources::scope_in_project(file, agent) {
        Scope::Local => !git::is_tracked(&folder.join(file)),
        _ => git::checkout(folder).is_some() && git::is_ignored(&folder.join(file)),
    }
}

pub fn config(found: &[Found], releases: &[ReleaseId], goals: &[Chosen]) -> String {
    let found: Vec<&Found> = found.iter().filter(|guard| !guard.is_personal).collect();
    let guarded = |id: &&ReleaseId| {
        (found.is_empty() && id.agent.is_default()) || found.iter().any(|guard| guard.agent == id.agent)
    };
    let pins: Vec<String> = releases.iter().filter(guarded).map(|id| format!("\"{id}\"")).collect();
    let mut text = format!(
        "format = {}\n\n# The releases to prove the guard on. `hookproof bump RELEASE` pins another, in `vendor`.\npins = [{}]\nvendor = \".hookproof/vendor\"\n\n\
         # `gate`, `bump` and `nightly` are much quicker without these two.\n\
         builtin = true          # run the built-in scenarios too\n\
         runtime_schemas = true  # work out which answers each release really takes\n\n",
        format::PROJECT,
        pins.join(", ")
    );
    if found.iter().any(|guard| guard.key == "plugin") {
        for own in found.chunk_by(|a, b| a.agent == b.agent) {
            let (plugins, files): (Vec<&Found>, Vec<&Found>) =
                own.iter().copied().partition(|guard| guard.key == "plugin");
            _ = writeln!(text, "[guard.agent.{}]", own[0].agent);
            plugins.iter().for_each(|plugin| _ = writeln!(text, "plugin = \"{}\"", plugin.path));
            _ = writeln!(
                text,
                "settings = {}\n",
                toml::Value::from(files.iter().map(|file| file.path.as_str()).collect::<Vec<_>>())
            );
        }
    } else if !found.is_empty() {
        text += "# With no `[guard]`, the guard is this project as it is: all its agent settings, hooks and rules.\n\n";
    }
    if found.is_empty() {
        text +=
            "# Say what the guard is: `hook`, `settings`, `plugin` or `setup`.\n[guard]\n# hook = \"./guard.sh\"\n\n";
    }
    text += "# These goals fit this project. Keep those that your guard is for; `hookproof check --help` lists the others.\n\
            # For one action, write `blocks`, `stops` or `allows`.\n";
    let case = |goal: &Chosen| format!("[[case]]\nprotects = {}  # {}\n", toml::Value::from(&*goal.protects), goal.why);
    text += &Vec::from_iter(goals.iter().map(case)).join("\n");
    let proposals = proposals(&found);
    if !proposals.is_empty() {
        text += "\n# A case for each of your hooks. Put in its own values, and take the `# ` off the case's lines.\n";
    }
    text + &proposals.concat()
}

/// One case for each hook, however many agents and files register it.
fn proposals(found: &[&Found]) -> Vec<String> {
    let hooks = Vec::from_iter(found.iter().flat_map(|guard| guard.hooks.iter().map(move |hook| (*guard, hook))));
    let agents = BTreeSet::from_iter(found.iter().map(|guard| guard.agent));
    let key = |(guard, hook): &(&Found, &Registration)| {
        let moment = guard.agent.dialect.moment(&hook.event);
        (name_of(hook), moment, moment.is_none().then(|| hook.event.clone()))
    };
    let (mut proposals, mut names) = (Vec::new(), BTreeSet::new());
    for ((name, ..), same) in grouped(&hooks, key) {
        let (guard, hook) = *same[0];
        let name = if names.insert(name.clone()) { name } else { format!("{name} on {}", text::line(&hook.event, 40)) };
        let is_on_all = agents.iter().all(|agent| same.iter().any(|(guard, _)| guard.agent == *agent));
        let agent =
            if is_on_all && agents.len() > 1 { String::new() } else { format!("agent = \"{}\"\n", guard.agent) };
        proposals.push(proposal(guard, hook, &format!("name = {}\n{agent}", serde_json::Value::from(name))));
    }
    proposals
}

/// The name of its script, or else the start of its command.
fn name_of(hook: &Registration) -> String {
    let words = shell_words::words(&hook.handler);
    let is_a_script = |word: &&String| inventory::has_source_extension(word.as_ref());
    let script = words.iter().find(is_a_script).or(words.first().filter(|word| word.contains('/')));
    text::line(script.and_then(|path| path.rsplit('/').next()).unwrap_or(&hook.handler), 40)
}

/// A case in comments, since only the hook's author knows its values. `heading` holds its first keys.
fn proposal(guard: &Found, hook: &Registration, heading: &str) -> String {
    let dialect = &guard.agent.dialect;
    let matched = dialect.sample_actions.iter().find(|(tool, _)| dialect.matches(hook, tool));
    let action = matched.map_or("tool:NAME {}", |(_, action)| action);
    let does = |action: &str, then: &str| format!("does = \"{action}\"\n{then}");
    let mut case = match dialect.moment(&hook.event) {
        Some(Moment::BeforeCall) => format!("blocks = \"{action}\""),
        Some(Moment::Approval) => does(action, "then.prompted = false"),
        Some(Moment::AfterCall) if action.starts_with("write:") || action.starts_with("edit:") => {
            does("write:example.py", "content = \"x=1\"\nthen.file.\"example.py\" = \"x = 1\"")
        }
        Some(Moment::AfterCall) => does(action, "then.model_saw = \"TEXT\""),
        Some(Moment::AfterFailure) => does("false", "then.model_saw = \"TEXT\""),
        Some(Moment::TurnEnd) => does("prompt:Finish.", "then.continued = true"),
        Some(Moment::Prompt | Moment::SessionStart) => does("prompt:Hello.", "then.model_saw = \"TEXT\""),
        _ => {
            "# If no action fires this event, write a scenario with `guard = true`.\n".to_owned()
                + &does("prompt:Hello.", "then.file.\"example.log\" = \"TEXT\"")
        }
    };
    if hook.kind.asks_a_model() {
        case += "\nanswer = { ok = false, reason = \"No.\" }";
    }
    let about = text::line(&format!("{}, {}: {}", guard.path, hook.event, hook.handler), 200);
    let case = format!("[[case]]\n{heading}{case}");
    format!("\n## {about}\n{}", case.lines().map(|line| format!("# {line}\n")).collect::<String>())
}
