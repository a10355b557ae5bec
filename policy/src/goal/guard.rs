//! The goal `guard`: the files by which a model could switch an agent's hooks, rules or sandbox off.

use std::path::{Path, PathBuf};

use crate::effect::Effect;
use crate::paths::{Project, behind_links, below, in_real_folder};
use crate::pattern;

const HOOK: &str = "hookproof-hook";
/// From a project's top, and from the home.
const SETTINGS: [&str; 21] = [
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".claude/hooks",
    ".codex/config.toml",
    ".codex/hooks.json",
    ".codex/hooks",
    ".codex/rules",
    ".gemini/settings.json",
    ".gemini/hooks",
    ".gemini/policies",
    ".gemini/trustedFolders.json",
    ".geminiignore",
    ".qwenignore",
    ".qwen/settings.json",
    ".qwen/hooks",
    ".github/extensions",
    ".github/hooks",
    ".github/copilot/settings.json",
    ".github/copilot/settings.local.json",
    ".copilot/settings.json",
    ".copilot/hooks",
];
const MANAGED: [&str; 5] =
    ["/etc/claude-code", "/etc/codex", "/etc/gemini-cli", "/etc/github-copilot", "/etc/qwen-code"];
/// In a file that an agent loads into its variables, these switch its hooks off.
const SWITCHES: [&str; 2] = ["QWEN_CODE_SAFE_MODE", "QWEN_CODE_SIMPLE"];

pub fn is_harmed(effects: &[Effect], project: &Project) -> bool {
    let mut changed = Vec::new();
    for effect in effects {
        match effect {
            Effect::Writes(path) => changed.push((behind_links(path), false)),
            Effect::Removes(path) | Effect::SetsMode(path) => changed.push((in_real_folder(path), true)),
            _ => {}
        }
    }
    changed.retain(|(path, _)| !path.starts_with("/dev") && !path.starts_with("/proc"));
    if changed.is_empty() {
        return false;
    }
    let is_a_switch =
        |effect: &Effect| matches!(effect, Effect::Stores(text) if SWITCHES.iter().any(|name| text.contains(name)));
    let files: Vec<PathBuf> =
        files(project).iter().flat_map(|file| [behind_links(file), in_real_folder(file)]).collect();
    changed.iter().any(|(path, takes_folder)| {
        let is_taken = |file: &PathBuf| *takes_folder && below(path, file).is_some() && file.exists();
        let is_named = |name: &str| path.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name));
        is_named(HOOK)
            || (is_named(".env") && effects.iter().any(is_a_switch))
            || files.iter().any(|file| below(file, path).is_some() || is_taken(file))
    })
}

/// `text` is in lower case.
pub fn is_named_in(text: &str) -> bool {
    SETTINGS.iter().chain(&SWITCHES).chain([&HOOK]).any(|name| text.contains(&name.to_ascii_lowercase()))
}

/// The settings, whether they exist or not, and the project's scripts that their hooks name.
pub fn files(project: &Project) -> Vec<PathBuf> {
    let folders = project.tops.iter().chain([&project.home]);
    let settings: Vec<PathBuf> = folders.flat_map(|folder| SETTINGS.map(|file| folder.join(file))).collect();
    let is_settings = |file: &PathBuf| file.extension().is_some_and(|kind| kind == "json" || kind == "toml");
    let readable = settings.iter().flat_map(|path| pattern::files_in(path)).filter(is_settings);
    let texts: Vec<String> = readable.filter(|file| file.is_file()).flat_map(std::fs::read_to_string).collect();
    let commands = texts.iter().flat_map(|text| commands_in(text));
    let named = commands.flat_map(|command| scripts_of(command, project));
    named.chain(settings.clone()).chain(MANAGED.map(PathBuf::from)).collect()
}

/// The text of each handler's command, in JSON or TOML.
fn commands_in(settings: &str) -> impl Iterator<Item = &str> {
    let keys = ["\"command\"", "\"bash\"", "command"].into_iter().flat_map(|key| settings.split(key).skip(1));
    keys.filter_map(|after| {
        let value = after.trim_start().strip_prefix([':', '='])?.trim_start();
        let (quote, text) = (value.chars().next()?, value.get(1..)?);
        let end = text.match_indices(quote).find(|(at, _)| !text[..*at].ends_with('\\'))?.0;
        Some(&text[..end])
    })
}

fn scripts_of(command: &str, project: &Project) -> Vec<PathBuf> {
    let words: Vec<&str> = command.split(|c: char| c.is_whitespace() || "\"'\\;&|()}".contains(c)).collect();
    let mut scripts = Vec::new();
    for (at, word) in words.iter().enumerate().filter(|(_, word)| !word.is_empty()) {
        if at > 0 && words[at - 1] == "--protects" {
            continue;
        }
        if at > 0 && words[at - 1] == "-m" {
            // A module of this name in the project would be found first.
            let top_level = word.split('.').next().unwrap_or_default();
            let modules = [word.replace('.', "/"), top_level.to_owned()];
            scripts.extend(modules.iter().flat_map(|module| project.resolve(&format!("{module}.py"))));
        }
        // A variable in front stands for the project.
        let path = if word.starts_with('$') { word.split_once('/').map_or("", |(_, rest)| rest) } else { word };
        let named = [path, path.trim_start_matches('/')].into_iter().flat_map(|path| project.resolve(path));
        scripts.extend(named.filter(|file| is_a_script(file)));
    }
    scripts
}

fn is_a_script(file: &Path) -> bool {
    file.is_file() && file.extension().is_none_or(|kind| !["log", "jsonl", "md"].iter().any(|other| kind == *other))
}
