//! Gemini CLI.

mod dialect;
mod log;
mod settings;
mod surface;
mod tools;

use semver::Version;
use serde_json::json;

use super::headless::{self, Headless};
use super::{AgentProfile, Distribution, Driver, Package, Tools, Wire, acp, node, terminal};
use crate::journal::Conversation;
use crate::json::Lenient;
use crate::model::{Protocol, Request, ToolCall, subagent_in};
use crate::scenario::Interface;

const NPM_NAME: &str = "@google/gemini-cli";
const OLDEST: (Version, &str) = (Version::new(0, 26, 0), "the oldest Gemini CLI whose hooks were seen to block");

pub static PROFILE: AgentProfile = AgentProfile {
    name: "gemini",
    title: "Gemini CLI",
    distribution: Distribution {
        npm_name: NPM_NAME,
        platforms: node::PLATFORMS,
        package: |version, _| Package { name: NPM_NAME.to_owned(), version: version.to_string() },
        needs_node: true,
        program_in: |installed| node::program_in(installed, "gemini"),
        package_root: node::package_root,
        primer: Some(node::primer(|| node::compiling("GEMINI_CLI_NO_RELAUNCH=1", r#""$0" -p Hello"#))),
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
        protocol: Protocol::GenerateContent,
        conversation,
        review_text: None,
        subagent_end: Some(|text| ToolCall::json("complete_task", json!({"result": {"response": text}}))),
        added_by_hooks,
    },
    surface: &surface::GeminiSurface,
    drivers: &[
        Driver {
            interface: Interface::Headless,
            start: |context| Box::pin(HEADLESS.start(context, settings::prepare(context))),
            lacks: headless::commands,
            log: Some(log::read),
        },
        Driver {
            interface: Interface::Terminal,
            start: |context| {
                Box::pin(terminal::start(context, settings::prepare(context), include_str!("terminal.toml")))
            },
            lacks: terminal::lacks,
            log: Some(log::read),
        },
        Driver {
            interface: Interface::Acp,
            start: |context| Box::pin(acp::start(context, settings::prepare(context))),
            lacks: acp::lacks,
            log: Some(log::read),
        },
    ],
};

static HEADLESS: Headless = Headless {
    prompt: "--prompt",
    resume: &["--resume=latest"],
    // A settings file that it cannot parse, and a folder that is not trusted.
    refusals: &[52, 55],
    is_notice: |line| {
        !["YOLO mode is enabled", "Ripgrep is not available", "Warning: 256-color", "The 'metricReader'", "    at "]
            .iter()
            .any(|usual| line.starts_with(usual))
    },
    is_asking: log::is_asking,
};

fn conversation(request: &Request) -> Conversation {
    let heard = &request.heard;
    if heard.tools.iter().any(|tool| tool["name"] == "complete_task") {
        Conversation::Subagent(heard.texts.iter().find_map(|text| subagent_in(text)).unwrap_or(0))
    } else if !heard.tools.is_empty() {
        Conversation::Main
    } else if request.body["systemInstruction"].strings().iter().any(|text| text.contains("<state_snapshot>")) {
        Conversation::Compaction
    } else {
        Conversation::Side
    }
}

fn added_by_hooks(text: &str, given: &[String]) -> Vec<String> {
    let wrapped = text.split("<hook_context>").skip(1).filter_map(|rest| Some(rest.split_once("</hook_context>")?.0));
    let whole = given.iter().any(|given| given.trim() == text.trim()).then_some(text);
    wrapped.chain(whole).map(str::to_owned).collect()
}
