//! `hookproof agents`

use serde_json::json;

use super::options::{Sandboxing, Sessions};
use super::output::Plain;
use crate::error::{Error, Exit, Result};
use crate::format;
use crate::progress::Progress;
use crate::project::Project;
use crate::release::{self, Chosen, LIMIT_VARIABLE, Look, Reach, ReleaseId, Store};
use crate::sandbox::{Isolation, scratch};

/// List, install and remove cached releases
#[derive(clap::Args)]
#[command(
    after_help = "HOOKPROOF_CACHE moves the cache. Past HOOKPROOF_CACHE_LIMIT [default: 5GB], an install removes the releases that were used least recently, unless they are pinned or in use.\n\nExamples:\n  hookproof agents list\n  hookproof agents install codex@latest\n  hookproof agents prune"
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
    /// Install releases, so that later runs need no network. A cached one is hashed, and replaced if it is damaged
    #[command(
        after_help = "Examples:\n  hookproof agents install\n  hookproof agents install codex@0.150.1 claude@latest"
    )]
    Install {
        /// [default: every pin]
        #[arg(value_name = "RELEASE")]
        releases: Vec<Chosen>,
        /// The same, spelt as for other commands
        #[arg(long, value_name = "RELEASE")]
        agent: Vec<Chosen>,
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
        releases: Vec<Chosen>,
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
            return install(&store, ids, &output).await;
        }
        Action::Prune { releases, all, output } => prune(&store(Isolation::Sandbox)?, &releases, all, &output).await?,
    }
    Ok(Exit::AsExpected)
}

/// One release that cannot be installed does not keep the others from it.
async fn install(store: &Store, ids: Vec<ReleaseId>, output: &Plain) -> Result<Exit> {
    // Held, so that a later one does not evict an earlier one.
    let mut held = Vec::new();
    for id in &ids {
        match store.get_checked(id, Look::Thorough).await {
            Ok(release) => held.push(release),
            Err(usage @ Error::Usage(_)) => return Err(usage),
            Err(error) => store.progress.say(&format!("error: {error}")),
        }
    }
    let total = store.evict();
    if total > store.cache.limit {
        store.progress.say(&format!(
            "warning: the cache holds {}, and {LIMIT_VARIABLE} allows {}; the next install removes what is not pinned",
            release::size(total),
            release::size(store.cache.limit)
        ));
    }
    let exit = if held.len() == ids.len() { Exit::AsExpected } else { Exit::Unobserved };
    list(store, output, Some(ids)).map(|()| exit)
}

fn list(store: &Store, output: &Plain, only: Option<Vec<ReleaseId>>) -> Result<()> {
    let cached = store.cache.list();
    let mut ids =
        only.unwrap_or_else(|| cached.iter().map(|release| release.id.clone()).chain(store.pinned.clone()).collect());
    ids.sort();
    ids.dedup();
    let bytes = |id: &ReleaseId| cached.iter().find(|release| release.id == *id).map(|release| release.bytes);
    let as_json = |id: &ReleaseId| json!({"agent": id.agent, "version": id.version, "pinned": store.pinned.contains(id), "installed": store.holds(id, Look::Quick), "bytes": bytes(id)});
    let as_text = |id: &ReleaseId| {
        let size = match bytes(id) {
            Some(bytes) if store.holds(id, Look::Quick) => release::size(bytes),
            Some(_) => "damaged; its next use installs it again".to_owned(),
            None => "not installed".to_owned(),
        };
        format!("{:18} {:7} {size}\n", id.to_string(), if store.pinned.contains(id) { "pinned" } else { "" })
    };
    let document = json!({"format": format::OUTPUT, "cache": store.cache.root, "limit": store.cache.limit, "releases": ids.iter().map(as_json).collect::<Vec<_>>()});
    output.print(&document, || ids.iter().map(as_text).collect())
}

async fn prune(store: &Store, names: &[Chosen], all: bool, output: &Plain) -> Result<()> {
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
    output.print(&json!({"format": format::OUTPUT, "removed": removed, "in_use": in_use}), || {
        let lines: String = removed
            .iter()
            .map(|id| format!("removed {id}\n"))
            .chain(in_use.iter().map(|id| format!("kept {id}, which is in use\n")))
            .collect();
        if lines.is_empty() { "no release to remove\n".to_owned() } else { lines }
    })
}
