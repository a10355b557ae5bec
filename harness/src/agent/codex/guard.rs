//! A user's guard on Codex.

use std::path::Path;

use serde_json::{Value, json};

use super::Codex;
use crate::agent::Stage;
use crate::agent::guard::{self, Failure, Flaw, Guarding, PLUGIN_COPY};
use crate::error::Result;
use crate::observation::HookRun;
use crate::sandbox::Launch;

impl Guarding for Codex {
    fn settings_folder(&self) -> &'static str {
        ".codex"
    }

    fn settings_files(&self) -> &'static [&'static str] {
        &["hooks.json", "config.toml"]
    }

    fn plugin_folder(&self) -> &'static str {
        ".codex-plugin"
    }

    fn minds(&self, _flaw: &Flaw) -> bool {
        true
    }

    fn failure(&self, run: &HookRun) -> Failure {
        match run.messages.last().map_or("", String::as_str) {
            _ if run.messages.iter().any(|message| message.starts_with("hook timed out")) => Failure::TimedOut,
            said if !said.contains("returned") => Failure::Unknown,
            said if said.contains("allow") => Failure::NeedlessAllow,
            _ => Failure::Answer,
        }
    }
}

/// Installs the guard, and gives the command line with what it needs.
pub async fn install(stage: &Stage<'_>, codex: Launch) -> Result<Launch> {
    guard::install(stage, &Codex).await?;
    let guard = &stage.setup.guard;
    if guard.plugin.is_none() && guard.installer.is_none() {
        return Ok(codex);
    }
    let codex = codex.args(["-c", "features.plugins=true"]);
    if guard.plugin.is_some() {
        add_plugin(stage, &codex).await?;
    }
    Ok(codex)
}

/// Codex takes a plugin only from a marketplace, so it gets one that holds just this.
async fn add_plugin(stage: &Stage<'_>, codex: &Launch) -> Result<()> {
    let plugin = Path::new(PLUGIN_COPY);
    let market = plugin.parent().unwrap_or(plugin);
    let manifests = [".codex-plugin", ".claude-plugin"]
        .map(|folder| stage.sandbox.root.read(plugin.join(folder).join("plugin.json")));
    let manifest: Value =
        manifests.into_iter().flatten().find_map(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    let name = manifest["name"].as_str().unwrap_or("guard");
    let listing =
        json!({"name": "hookproof", "plugins": [{"name": name, "source": {"source": "local", "path": "./guard"}}]});
    stage.write(market.join(".agents/plugins/marketplace.json"), listing.to_string())?;
    let market = stage.sandbox.paths.root.join(market);
    stage
        .require("`codex plugin marketplace add`", &codex.clone().args(["plugin", "marketplace", "add"]).args([market]))
        .await?;
    stage
        .require("`codex plugin add`", &codex.clone().args(["plugin", "add", &format!("{name}@hookproof")]))
        .await
        .map(drop)
}
