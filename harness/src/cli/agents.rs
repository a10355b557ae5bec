//! `hookproof agents`

use indicatif::HumanBytes;
use serde_json::json;

use super::options::{Sandboxing, Sessions};
use super::output::Plain;
use crate::error::{Exit, Result};
use crate::progress::Progress;
use crate::project::Project;
use crate::release::{Reach, ReleaseId, ReleaseName, Store};
use crate::sandbox::{Isolation, scratch};
use crate::stored;

/// List, install and remove cached releases
#[derive(clap::Args)]
#[command(
    after_help = "Examples:\n  hookproof agents list\n  hookproof agents install codex@latest\n  hookproof agents prune"
)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// List the pinned and the cached releases
    #[command(after_help = "Example:\n  hookproof agents list --format json")]
    List(Plain),
    /// Install releases, so that later runs need no network
    #[command(
        after_help = "Examples:\n  hookproof agents install\n  hookproof agents install codex@0.150.1 claude@latest"
    )]
    Install {
        /// [default: every pin]
        #[arg(value_name = "RELEASE")]
        releases: Vec<ReleaseName>,
        /// The same, spelt as for other commands
        #[arg(long, value_name = "RELEASE", hide = true)]
        agent: Vec<ReleaseName>,
        #[command(flatten)]
        sandboxing: Sandboxing,
        #[command(flatten)]
        output: Plain,
    },
    /// Remove releases that are not in use
    #[command(after_help = "Examples:\n  hookproof agents prune\n  hookproof agents prune codex@0.131.0")]
    Prune {
        /// [default: every release that is not pinned, and what --keep left]
        #[arg(value_name = "RELEASE")]
        releases: Vec<ReleaseName>,
        /// Remove the pinned releases too
        #[arg(long, conflicts_with = "releases")]
        all: bool,
        #[command(flatten)]
        output: Plain,
    },
}

pub async fn run(args: Args) -> Result<Exit> {
    let project = Project::discover()?;
    let store =
        |isolation| Sessions::default().runner(&project, isolation, Progress::on_stderr()).map(|runner| runner.store);
    match args.action {
        Action::List(output) => list(&store(Isolation::Sandbox)?, &output, None)?,
        Action::Install { releases, agent, sandboxing, output } => {
            let store = store(sandboxing.isolation())?;
            let ids = store.resolve_all(&[releases, agent].concat(), Reach::Probing).await?;
            for id in &ids {
                store.get(id).await?;
            }
            list(&store, &output, Some(ids))?;
        }
        Action::Prune { releases, all, output } => prune(&store(Isolation::Sandbox)?, &releases, all, &output).await?,
    }
    Ok(Exit::AsExpected)
}

fn list(store: &Store, output: &Plain, only: Option<Vec<ReleaseId>>) -> Result<()> {
    let cached = store.cache.list();
    let mut ids =
        only.unwrap_or_else(|| cached.iter().map(|release| release.id.clone()).chain(store.pinned.clone()).collect());
    ids.sort();
    ids.dedup();
    let bytes = |id: &ReleaseId| cached.iter().find(|release| release.id == *id).map(|release| release.bytes);
    let as_json = |id: &ReleaseId| json!({"agent": id.agent, "version": id.version, "pinned": store.pinned.contains(id), "installed": bytes(id).is_some(), "bytes": bytes(id)});
    let as_text = |id: &ReleaseId| {
        let size = bytes(id).map_or("not installed".to_owned(), |bytes| HumanBytes(bytes).to_string());
        format!("{:18} {:7} {size}\n", id.to_string(), if store.pinned.contains(id) { "pinned" } else { "" })
    };
    let document = json!({"format": stored::FORMAT, "cache": store.cache.root, "releases": ids.iter().map(as_json).collect::<Vec<_>>()});
    output.print(&document, || ids.iter().map(as_text).collect())
}

async fn prune(store: &Store, names: &[ReleaseName], all: bool, output: &Plain) -> Result<()> {
    let named = store.resolve_all(names, Reach::Probing).await?;
    let unwanted =
        |id: &ReleaseId| if names.is_empty() { all || !store.pinned.contains(id) } else { named.contains(id) };
    let (mut removed, mut in_use) = (Vec::new(), Vec::new());
    for release in store.cache.list().into_iter().filter(|release| unwanted(&release.id)) {
        if store.cache.remove(&release.id)? { &mut removed } else { &mut in_use }.push(release.id.to_string());
    }
    if names.is_empty() {
        _ = scratch::remove(&store.cache.kept());
    }
    output.print(&json!({"format": stored::FORMAT, "removed": removed, "in_use": in_use}), || {
        let lines: String = removed
            .iter()
            .map(|id| format!("removed {id}\n"))
            .chain(in_use.iter().map(|id| format!("kept {id}, which is in use\n")))
            .collect();
        if lines.is_empty() { "no release to remove\n".to_owned() } else { lines }
    })
}
