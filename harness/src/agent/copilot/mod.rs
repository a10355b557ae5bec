//! Copilot CLI.

mod dialect;
mod log;
mod server;
mod settings;
mod surface;
mod tools;

use semver::Version;

use super::headless::{self, Headless};
use super::{AgentProfile, Distribution, Driver, Kept, Package, Primer, Tools, Wire, acp, terminal};
use crate::journal::Conversation;
use crate::json::Lenient;
use crate::model::{Protocol, Request, subagent_in};
use crate::scenario::Interface;

const NPM_NAME: &str = "@github/copilot";
const OLDEST: (Version, &str) =
    (Version::new(1, 0, 62), "the first Copilot CLI that starts a shell for each command, where a witness can see it");

pub static PROFILE: AgentProfile = AgentProfile {
    name: "copilot",
    title: "Copilot CLI",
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
        package,
        needs_node: false,
        program_in: |package| package.join("copilot").is_file().then(|| "copilot".into()),
        package_root: |program| program.parent().unwrap_or(program).to_owned(),
        // The program unpacks itself at its first start, which takes as long as a session.
        primer: Some(Primer {
            script: || r#"COPILOT_OFFLINE=true COPILOT_AUTO_UPDATE=false "$0" help"#.to_owned(),
            folder: ".cache/copilot/pkg",
            kept: Kept::Shared,
        }),
        oldest: OLDEST,
        oldest_probed: OLDEST,
    },
    dialect: dialect::DIALECT,
    tools: Tools {
        lower: tools::lower,
        needs_folder: true,
        shell_command: tools::shell_command,
        runs_bin_bash: true,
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
    surface: &surface::CopilotSurface,
    drivers: &[
        Driver {
            interface: Interface::Host,
            start: |context| Box::pin(server::start(context)),
            lacks: super::slash_commands,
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

static HEADLESS: Headless =
    Headless { prompt: "--prompt", resume: &["--continue"], refusals: &[], is_notice: |_| false, is_asking: |_| false };

fn conversation(request: &Request) -> Conversation {
    let heard = &request.heard;
    let first_texts = request.body["messages"][0].strings();
    if heard.texts.last().is_some_and(|text| text.contains("<overview>")) {
        Conversation::Compaction
    } else if heard.tools.is_empty() {
        Conversation::Side
    } else {
        first_texts.into_iter().find_map(subagent_in).map_or(Conversation::Main, Conversation::Subagent)
    }
}

fn package(version: &Version, platform: &str) -> Package {
    let on_musl = platform.strip_suffix("-musl").map(|platform| platform.replace("linux", "linuxmusl"));
    Package { name: format!("{NPM_NAME}-{}", on_musl.as_deref().unwrap_or(platform)), version: version.to_string() }
}
