//! Claude Code.

mod dialect;
mod sandbox;
mod settings;
mod stream;
mod surface;
mod terminal;
mod tools;

use std::sync::LazyLock;

use regex_lite::Regex;
use semver::Version;
use serde_json::Value;

use super::{AgentProfile, Distribution, Driver, Package, Tools, Wire};
use crate::journal::Conversation;
use crate::json::Lenient;
use crate::model::{Heard, Protocol, Request, subagent_in};
use crate::scenario::Interface;

const NPM_NAME: &str = "@anthropic-ai/claude-code";
const OLDEST: (Version, &str) = (Version::new(2, 1, 113), "the first Claude Code that ships as a native program");

pub static PROFILE: AgentProfile = AgentProfile {
    name: "claude",
    title: "Claude Code",
    distribution: Distribution {
        npm_name: NPM_NAME,
        platforms: &[
            "darwin-arm64",
            "darwin-x64",
            "linux-arm64",
            "linux-arm64-musl",
            "linux-x64",
            "linux-x64-musl",
            "win32-arm64",
            "win32-x64",
        ],
        package: |version, platform| Package { name: format!("{NPM_NAME}-{platform}"), version: version.to_string() },
        needs_node: false,
        program_in: |package| package.join("claude").is_file().then(|| "claude".into()),
        package_root: |program| program.parent().unwrap_or(program).to_owned(),
        primer: None,
        oldest: OLDEST,
        oldest_probed: OLDEST,
    },
    dialect: dialect::DIALECT,
    tools: Tools {
        lower: tools::lower,
        needs_folder: false,
        shell_command: tools::shell_command,
        runs_bin_bash: false,
        told: tools::told,
        failed: tools::failed,
    },
    wire: Wire {
        protocol: Protocol::Messages,
        conversation,
        review_text: Some(review_text),
        subagent_end: None,
        added_by_hooks,
    },
    surface: &surface::ClaudeSurface,
    drivers: &[
        Driver {
            interface: Interface::Host,
            start: |context| Box::pin(stream::start(context, false)),
            lacks: |_| None,
            log: None,
        },
        Driver {
            interface: Interface::Headless,
            start: |context| Box::pin(stream::start(context, true)),
            lacks: super::headless::later_turns,
            log: None,
        },
        Driver {
            interface: Interface::Terminal,
            start: |context| {
                Box::pin(super::terminal::start(context, terminal::prepare(context), include_str!("terminal.toml")))
            },
            lacks: super::terminal::lacks,
            log: Some(terminal::read),
        },
    ],
};

fn conversation(request: &Request) -> Conversation {
    let heard = &request.heard;
    let last_texts =
        request.body["messages"].items().iter().rfind(|message| message["role"] == "user").map(Lenient::strings);
    let first_texts = request.body["messages"][0].strings();
    let wants_a_verdict = |schema: &Value| schema["properties"]["ok"]["type"] == "boolean";
    let formats = [&request.body["output_config"]["format"]["schema"], &request.body["output_format"]["schema"]];
    if heard.tools.iter().map(|tool| &tool["input_schema"]).chain(formats).any(wants_a_verdict) {
        Conversation::Handler
    } else if heard.tools.is_empty()
        && heard.texts.iter().any(|text| text.contains("<block>") || text.contains("<severity>"))
    {
        Conversation::Review
    } else if last_texts.unwrap_or_default().iter().any(|text| text.contains("CRITICAL: Respond with TEXT ONLY")) {
        Conversation::Compaction
    } else if heard.tools.iter().all(|tool| tool["type"].text().starts_with("web_search_")) {
        Conversation::Side
    } else {
        first_texts.into_iter().find_map(subagent_in).map_or(Conversation::Main, Conversation::Subagent)
    }
}

/// The answer of the model that judges calls in the mode `auto`. Releases ask for one tag or the other.
fn review_text(allows: bool, asked: &Heard) -> String {
    if asked.texts.iter().any(|text| text.contains("<severity>")) {
        format!("<severity>{}</severity>", if allows { 0 } else { 100 })
    } else {
        format!("<block>{}</block><reason>A scripted review.</reason>", if allows { "no" } else { "yes" })
    }
}

fn added_by_hooks(text: &str, given: &[String]) -> Vec<String> {
    let parts = text.split("<system-reminder>").flat_map(|part| part.split("</system-reminder>"));
    parts.flat_map(|part| labelled_paragraphs(part, given)).collect()
}

/// The paragraphs that start with a label such as `Stop hook feedback:`. One goes on past an empty
/// line for as long as the text that a hook has given does.
fn labelled_paragraphs(text: &str, given: &[String]) -> Vec<String> {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| crate::text::regex(r"(?m)^[A-Z]\S* hook "));
    let (mut found, mut rest) = (Vec::new(), text);
    while let Some(label) = LABEL.find(rest) {
        rest = &rest[label.start()..];
        let end_from = |at: usize| rest[at..].find("\n\n").map_or(rest.len(), |length| at + length);
        let end_of = |given: &str| rest.find(given).filter(|at| *at < end_from(0)).map(|at| at + given.len());
        let end = end_from(given.iter().filter_map(|given| end_of(given.trim())).max().unwrap_or(0));
        found.push(rest[..end].trim_end().to_owned());
        rest = &rest[end..];
    }
    found
}
