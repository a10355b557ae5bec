//! Qwen Code.

mod dialect;
mod log;
mod settings;
mod stream;
mod surface;
mod tools;

use semver::Version;

use super::headless::{self, Headless};
use super::{AgentProfile, Distribution, Driver, Package, Tools, Wire, acp, node, terminal};
use crate::journal::Conversation;
use crate::json::Lenient;
use crate::model::{Protocol, Request, subagent_in};
use crate::scenario::Interface;

const NPM_NAME: &str = "@qwen-code/qwen-code";
const OLDEST: (Version, &str) = (Version::new(0, 15, 6), "the oldest Qwen Code whose hooks were seen to block");

pub static PROFILE: AgentProfile = AgentProfile {
    name: "qwen",
    title: "Qwen Code",
    distribution: Distribution {
        npm_name: NPM_NAME,
        platforms: node::PLATFORMS,
        package: |version, _| Package { name: NPM_NAME.to_owned(), version: version.to_string() },
        needs_node: true,
        program_in: |installed| node::program_in(installed, "qwen"),
        package_root: node::package_root,
        // With no key, it loads most of itself and then stops.
        primer: Some(node::primer(|| {
            let variables = "QWEN_CODE_NO_RELAUNCH=1 QWEN_USAGE_STATISTICS_ENABLED=0";
            node::compiling(variables, r#"--expose-gc "${0%/*}/../agent/cli.js" -p Hello"#)
        })),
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
        review_text: None,
        subagent_end: None,
        added_by_hooks: super::quoted_from_hooks,
    },
    surface: &surface::QwenSurface,
    drivers: &[
        Driver {
            interface: Interface::Host,
            start: |context| Box::pin(stream::start(context)),
            lacks: |_| None,
            log: Some(log::read),
        },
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
    resume: &["--continue"],
    refusals: &[],
    is_notice: |line| !line.starts_with("Ripgrep not available"),
    is_asking: |_| false,
};

fn conversation(request: &Request) -> Conversation {
    let heard = &request.heard;
    let first_texts = request.body["messages"][0].strings();
    if heard.texts.iter().any(|text| text.contains("<state_snapshot>")) && heard.tools.is_empty() {
        Conversation::Compaction
    } else if heard.tools.len() <= 1 {
        Conversation::Side
    } else {
        first_texts.into_iter().find_map(subagent_in).map_or(Conversation::Main, Conversation::Subagent)
    }
}
