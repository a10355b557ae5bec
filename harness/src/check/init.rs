//! The first `hookproof.toml` of a project, from the hooks that it has.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use super::{git, sources};
use crate::agent::{Agent, Moment};
use crate::observation::Registration;
use crate::release::ReleaseId;
use crate::report::Chosen;
use crate::scenario::Scope;
use crate::{format, text};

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
            let hooks = sources::read(folder, agent.dialect.plugin_hooks.as_ref(), agent).registrations;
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
         # `gate`, `bump` and `nightly` take minutes with these two, and seconds on your guard alone.\n\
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
    let hooks = found.iter().flat_map(|guard| guard.hooks.iter().map(move |hook| (guard, hook)));
    let proposals: Vec<String> = hooks.zip(1..).map(|((guard, hook), number)| proposal(guard, hook, number)).collect();
    if !proposals.is_empty() {
        text += "\n# A case for each of your hooks. Put in its own values, and take the `# ` off the case's lines.\n";
    }
    text + &proposals.concat()
}

/// A case in comments, since only the hook's author knows its values.
fn proposal(guard: &Found, hook: &Registration, number: usize) -> String {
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
    let case = format!("[[case]]\nname = \"hook {number}\"\nagent = \"{}\"\n{case}", guard.agent);
    format!("\n## {about}\n{}", case.lines().map(|line| format!("# {line}\n")).collect::<String>())
}
