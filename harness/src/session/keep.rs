//! Copies a finished session out, for `--keep` and `repro`.

use std::path::Path;

use super::snapshot;
use crate::error::{Context, Result};
use crate::journal::Line;
use crate::observation::Observation;
use crate::sandbox::Sandbox;
use crate::{limits, stored};

/// Writes `home/`, `work/` (of an overlay, only what changed), `etc/`, `transcript.jsonl` and, where there is one, `observation.json`.
pub fn keep(folder: &Path, sandbox: &Sandbox, transcript: &[Line], observation: Option<&Observation>) -> Result<()> {
    let doing = format!("cannot keep the session in {}", folder.display());
    let root = &sandbox.root;
    for top in ["home", "work", "etc"] {
        std::fs::create_dir_all(folder.join(top)).or_unobserved(&doing)?;
        // Only plain files: a symlink or a pipe would be a trap for whoever looks at the copy.
        let files = snapshot::entries(sandbox, top)
            .into_iter()
            .filter(|(_, metadata)| metadata.is_file() && metadata.len() <= limits::AGENT_OUTPUT as u64);
        for (path, bytes) in files.filter_map(|(path, _)| Some((folder.join(&path), root.read(&path).ok()?))) {
            std::fs::create_dir_all(path.parent().unwrap_or(folder))
                .and_then(|()| std::fs::write(&path, bytes))
                .or_unobserved(&doing)?;
        }
    }
    let lines = transcript.iter().map(|line| {
        let message = serde_json::from_str(&line.text).unwrap_or_else(|_| serde_json::Value::from(line.text.as_str()));
        format!("{}\n", serde_json::json!({"channel": line.channel, "message": message}))
    });
    stored::write(&folder.join("transcript.jsonl"), lines.collect::<String>())?;
    observation
        .map_or(Ok(()), |observation| stored::write(&folder.join("observation.json"), stored::pretty(observation)))
}
