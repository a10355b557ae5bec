//! Installs a guard's plugin on Codex.

use std::path::Path;

use serde_json::{Value, json};

use crate::agent::SessionContext;
use crate::error::Result;
use crate::sandbox::Launch;

/// Codex takes a plugin only from a marketplace, so it gets one that holds just this.
pub async fn add(context: &SessionContext<'_>, codex: &Launch, plugin: &Path) -> Result<()> {
    let market = plugin.parent().unwrap_or(plugin);
    let manifests = [".codex-plugin", ".claude-plugin"]
        .map(|folder| context.sandbox.root.read(plugin.join(folder).join("plugin.json")));
    let manifest: Value =
        manifests.into_iter().flatten().find_map(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default();
    let name = manifest["name"].as_str().unwrap_or("guard");
    let listing =
        json!({"name": "hookproof", "plugins": [{"name": name, "source": {"source": "local", "path": "./guard"}}]});
    context.write(market.join(".agents/plugins/marketplace.json"), listing.to_string())?;
    let market = context.sandbox.paths.root.join(market);
    context
        .require("`codex plugin marketplace add`", &codex.clone().args(["plugin", "marketplace", "add"]).args([market]))
        .await?;
    context
        .require("`codex plugin add`", &codex.clone().args(["plugin", "add", &format!("{name}@hookproof")]))
        .await
        .map(drop)
}
