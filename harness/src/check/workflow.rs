//! The GitHub workflow that proves a project's guard.

use std::path::{Path, PathBuf};

use super::git;

/// Empty in a build that does not know where on GitHub its source lies.
const REPOSITORY: &str = env!("HOOKPROOF_REPOSITORY");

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

        let folder = if inside == Path::new("") { ".".into() } else { inside.to_string_lossy() };
        // A JSON string is a YAML one, and GitHub must not take a part of it for an expression.
        let folder = serde_json::json!(folder.replace("${{", "${{ '${{' }}")).to_string();
        let text = template(REPOSITORY).replace("FOLDER", &folder).replacen("hookproof", &name, 1);
        Workflow { path: up.join(format!(".github/workflows/{name}.yml")), text }
    }

    /// Where the job gets hookproof from.
    pub fn source() -> String {
        match REPOSITORY {
            "" => "hookproof from this project's npm packages: add it to those".to_owned(),
            repository => format!("the action of {repository}"),
        }
    }
}

/// A build that is on no public host may not be on a registry either, where anyone could take its name.
fn template(repository: &str) -> String {
    match repository {
        "" => include_str!("workflow-npm.yml").to_owned(),
        _ => include_str!("workflow.yml").replace("ACTION", &format!("{repository}@{}", env!("HOOKPROOF_REVISION"))),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_action_is_named_with_a_revision_that_cannot_move() {
        let text = super::template("team/hookproof");
        let revision = text.split_once("uses: team/hookproof@").unwrap().1.lines().next().unwrap();
        let is_commit = revision.len() == 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit());
        assert!(is_commit || revision == concat!("v", env!("CARGO_PKG_VERSION")), "{text}");
    }
}
