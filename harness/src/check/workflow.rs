//! The GitHub workflow that proves a project's guard.

use std::path::{Path, PathBuf};

use super::git;

/// Stands for hookproof's repository in a build that does not know it.
pub const UNKNOWN_REPOSITORY: &str = "OWNER/hookproof";

pub struct Workflow {
    /// From the project's folder.
    pub path: PathBuf,
    pub text: String,
}

impl Workflow {
    /// GitHub looks only at the top of a repository, so there each project has a file of its own.
    pub fn of(project: &Path) -> Workflow {
        let root = git::checkout(project).map(|(root, _)| root);
        let inside = root.and_then(|root| project.strip_prefix(root).ok()).unwrap_or(Path::new(""));
        let parts =
            inside.iter().map(|part| part.to_string_lossy().replace(|c: char| !c.is_alphanumeric() && c != '-', "_"));
        let name = ["hookproof".to_owned()].into_iter().chain(parts).collect::<Vec<_>>().join(".");
        let up: PathBuf = inside.iter().map(|_| "..").collect();

        let repository = Some(env!("HOOKPROOF_REPOSITORY")).filter(|name| !name.is_empty());
        let folder = if inside == Path::new("") { ".".into() } else { inside.to_string_lossy() };
        // A JSON string is a YAML one, and GitHub must not take a part of it for an expression.
        let folder = serde_json::json!(folder.replace("${{", "${{ '${{' }}")).to_string();
        let text = include_str!("workflow.yml")
            .replace(UNKNOWN_REPOSITORY, repository.unwrap_or(UNKNOWN_REPOSITORY))
            .replace("REVISION", env!("HOOKPROOF_REVISION"))
            .replace("FOLDER", &folder)
            .replacen("hookproof", &name, 1);
        Workflow { path: up.join(format!(".github/workflows/{name}.yml")), text }
    }
}
