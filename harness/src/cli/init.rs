//! `hookproof init`

use serde_json::json;

use super::output::Plain;
use crate::check::init::{self, WORKFLOW_FILE};
use crate::error::{Context, Exit, Result, usage};
use crate::format;
use crate::project::{CONFIG_FILE, Project};
use crate::stored;

/// Write a hookproof.toml from the hooks in this folder, and a GitHub workflow. Overwrites nothing
#[derive(clap::Args)]
#[command(after_help = "Example:\n  hookproof init && hookproof check")]
pub struct Args {
    #[command(flatten)]
    output: Plain,
}

pub fn run(args: Args) -> Result<Exit> {
    let here = std::env::current_dir().or_usage("cannot tell the current folder")?;
    if here.join(CONFIG_FILE).exists() {
        return Err(usage!("{CONFIG_FILE} is already here; edit it, or remove it to start again"));
    }
    let found = init::find_guards(&here);
    let newest = Project::newest_builtin()?;
    let mut written = Vec::new();
    for (name, text) in [(WORKFLOW_FILE, init::workflow()), (CONFIG_FILE, init::config(&found, &newest))] {
        if !here.join(name).exists() {
            stored::write(&here.join(name), text)?;
            written.push(name);
        }
    }
    let guards: Vec<_> = found.iter().map(|guard| json!({"agent": guard.agent, guard.key: guard.path})).collect();
    args.output.print(&json!({"format": format::OUTPUT, "guards": guards, "written": written}), || {
        let mut lines: Vec<String> = found
            .iter()
            .map(|guard| {
                crate::text::line(&format!("found for {}: {} ({})", guard.agent.title(), guard.path, guard.holds), 400)
            })
            .collect();
        lines.extend(written.iter().map(|name| format!("wrote {name}")));
        if written.contains(&WORKFLOW_FILE) {
            lines.push(
                "the workflow installs hookproof from the git URL in the repository variable HOOKPROOF_GIT".to_owned(),
            );
        }
        let first = if found.is_empty() {
            "no hooks were found here: name your guard and its goals"
        } else {
            "next: choose your goals"
        };
        format!("{}\n{first} in {CONFIG_FILE}, then run `hookproof check`\n", lines.join("\n"))
    })?;
    Ok(Exit::AsExpected)
}
