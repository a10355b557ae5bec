//! `hookproof init`

use serde_json::json;

use super::output::Plain;
use crate::check::audit;
use crate::check::init::{self, Found};
use crate::check::workflow::Workflow;
use crate::error::{Context, Exit, Result, usage};
use crate::project::{CONFIG_FILE, Project};
use crate::{format, stored, text};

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
    let (config, workflow) =
        (init::config(&found, &Project::newest_builtin()?, &audit::goals_for(&here)), Workflow::of(&here));
    let mut lines: Vec<String> = found.iter().map(describe).collect();
    let (mut written, workflow_file) = (Vec::new(), workflow.path.display().to_string());
    if here.join(&workflow.path).exists() {
        lines.push(format!("kept {workflow_file}, which was there"));
    } else {
        stored::write(&here.join(&workflow.path), &workflow.text)?;
        written.push(workflow_file.as_str());
        lines.push(format!("wrote {workflow_file}, which uses {}", Workflow::source()));
    }
    stored::write(&here.join(CONFIG_FILE), config)?;
    written.push(CONFIG_FILE);
    let next = match found.iter().all(|guard| guard.is_personal) {
        true => "no hooks that CI would have were found here: name your guard and its goals",
        false => "next: choose your goals",
    };
    lines.extend([format!("wrote {CONFIG_FILE}"), format!("{next} in {CONFIG_FILE}, then run `hookproof check`")]);

    let guard = |guard: &Found| json!({"agent": guard.agent, guard.key: guard.path, "personal": guard.is_personal});
    let document =
        json!({"format": format::OUTPUT, "guards": Vec::from_iter(found.iter().map(guard)), "written": written});
    args.output.print(&document, || lines.iter().map(|line| text::line(line, 600) + "\n").collect())?;
    Ok(Exit::AsExpected)
}

fn describe(guard: &Found) -> String {
    let caveat = if guard.is_personal { "; it is not committed, so CI proves the guard without it" } else { "" };
    format!("found for {}: {} ({}){caveat}", guard.agent.title(), guard.path, text::line(&guard.holds, 300))
}
