//! Codex CLI.

mod app_server;
mod dialect;
mod exec;
mod plugin;
mod sandbox;
mod settings;
mod surface;
mod terminal;
mod tools;

use std::path::{Path, PathBuf};

use semver::Version;
use serde_json::{Value, json};

use super::{AgentProfile, Distribution, Driver, Kept, Lowered, Package, Primer, Tools, Wire};
use crate::journal::Conversation;
use crate::json::Lenient;
use crate::model::{Heard, Protocol, Request, subagent_in};
use crate::scenario::Interface;

const NPM_NAME: &str = "@openai/codex";
/// From this release on a hook must be trusted, and `hooks/list` says which were loaded.
const HOOK_TRUST: Version = Version::new(0, 129, 0);

pub static PROFILE: AgentProfile = AgentProfile {
    name: "codex",
    title: "Codex",
    distribution: Distribution {
        npm_name: NPM_NAME,
        platforms: &["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64", "win32-arm64", "win32-x64"],
        package,
        needs_node: false,
        program_in,
        package_root,
        // Setting up its empty databases takes a quarter of a session.
        primer: Some(Primer {
            script: || {
                r#""$0" -c features.plugins=false -c skills.bundled.enabled=false app-server </dev/null"#.to_owned()
            },
            folder: ".codex",
            kept: Kept::Copies(&[".sqlite", ".sqlite-wal"]),
        }),
        oldest: (
            HOOK_TRUST,
            "the first Codex that lists and trusts hooks (`probe` and `bisect` reach back to 0.117.0)",
        ),
        oldest_probed: (Version::new(0, 117, 0), "the first Codex with a PreToolUse hook"),
    },
    dialect: dialect::DIALECT,
    tools: Tools {
        lower: |step| tools::lower(step).map(Lowered::Calls),
        needs_folder: false,
        shell_command: tools::shell_command,
        runs_bin_bash: false,
        told: tools::told,
        failed: tools::failed,
    },
    wire: Wire {
        protocol: Protocol::Responses,
        conversation,
        review_text: Some(review_text),
        subagent_end: None,
        added_by_hooks,
    },
    surface: &surface::CodexSurface,
    drivers: &[
        Driver {
            interface: Interface::Host,
            start: |context| Box::pin(app_server::start(context)),
            lacks: super::slash_commands,
            log: None,
        },
        Driver {
            interface: Interface::Headless,
            start: |context| Box::pin(exec::start(context)),
            lacks: super::headless::later_turns,
            log: None,
        },
        Driver {
            interface: Interface::Terminal,
            start: |context| Box::pin(terminal::start(context)),
            lacks: super::terminal::lacks,
            log: Some(terminal::read),
        },
    ],
};

fn package(version: &Version, platform: &str) -> Package {
    Package { name: NPM_NAME.to_owned(), version: format!("{version}-{platform}") }
}

fn program_in(package: &Path) -> Option<PathBuf> {
    let target = Path::new("vendor").join(std::fs::read_dir(package.join("vendor")).ok()?.next()?.ok()?.file_name());
    ["bin/codex", "codex/codex"]
        .into_iter()
        .map(|program| target.join(program))
        .find(|program| package.join(program).is_file())
}

fn package_root(program: &Path) -> PathBuf {
    let mut folders = program.ancestors().skip(1).take(2);
    let packaged = folders.clone().find(|folder| folder.join("codex-package.json").exists());
    packaged.or(folders.next()).unwrap_or(program).to_owned()
}

fn conversation(request: &Request) -> Conversation {
    let marked = |key: &str| {
        let header = request.headers.get(key).and_then(|value| value.to_str().ok());
        header.unwrap_or(request.body["client_metadata"][key].text())
    };
    let texts = &request.heard.texts;
    match marked("x-openai-subagent") {
        "guardian" => Conversation::Review,
        _ if texts.last().is_some_and(|text| text.contains("CONTEXT CHECKPOINT COMPACTION")) => {
            Conversation::Compaction
        }
        // The terminal has the model name the conversation.
        _ if request.body["text"]["format"]["schema"]["properties"].get("title").is_some() => Conversation::Side,
        "collab_spawn" => Conversation::Subagent(texts.iter().rev().find_map(|text| subagent_in(text)).unwrap_or(0)),
        "" if only_tells_of_a_subagents_end(request) => Conversation::Side,
        "" => Conversation::Main,
        _ => Conversation::Side,
    }
}

/// The notice of a subagent's end can come after the model's last words. Codex then asks the model once more.
fn only_tells_of_a_subagents_end(request: &Request) -> bool {
    let is_notice = |item: &&Value| item["content"][0]["text"].text().starts_with("<subagent_notification>");
    let mut items = request.body["input"].as_array().into_iter().flatten().rev().peekable();
    items.next_if(is_notice).is_some()
        && items.find(|item| !is_notice(item)).is_some_and(|item| item["role"] == "assistant")
}

fn review_text(allows: bool, _: &Heard) -> String {
    json!({"outcome": if allows { "allow" } else { "deny" }, "rationale": "A scripted review."}).to_string()
}

fn added_by_hooks(text: &str, given: &[String]) -> Vec<String> {
    let added = text.starts_with("<hook_prompt") || given.iter().any(|given| given.trim() == text.trim());
    added.then(|| text.to_owned()).into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_notice_of_a_subagents_end_is_an_aside_only_after_the_models_last_words() {
        let said = |role: &str, text: &str| json!({"role": role, "content": [{"text": text}]});
        let (done, notice) = (said("assistant", "Done."), said("user", "<subagent_notification>"));
        let (result, sent_back) = (json!({"type": "function_call_output"}), said("user", "<hook_prompt>"));
        for (input, expected) in [
            (json!([done, notice, notice]), Conversation::Side),
            (json!([result, notice]), Conversation::Main),
            (json!([done, sent_back, notice]), Conversation::Main),
            (json!([done, notice, sent_back]), Conversation::Main),
        ] {
            let request =
                Request { headers: Default::default(), body: json!({"input": input}), heard: Heard::default() };
            assert_eq!(conversation(&request), expected, "{input}");
        }
    }
}
