//! Chooses the workspace of a check: the project itself, a fixture, or else a small repository.

use std::path::{Path, PathBuf};

use super::exposure::{Exposure, refuse_private};
use super::git;
use crate::agent::Agent;
use crate::sandbox::Workspace;
use crate::scenario::Setup;
use crate::shell_words;

/// `project` and `fixture` are real paths.
pub fn choose(setup: &mut Setup, project: &Path, fixture: Option<PathBuf>) {
    match fixture.filter(|fixture| fixture != project) {
        Some(folder) => setup.imports.workspace = Some(Workspace { folder, at_own_path: false, repository: None }),
        None if refuse_private(project).is_ok() => {
            // The whole checkout, since a package's hooks use what lies above it.
            let checkout =
                git::checkout(project).filter(|(root, _)| project.starts_with(root) && refuse_private(root).is_ok());
            let (folder, repository) = checkout.unwrap_or((project.to_owned(), project.to_owned()));
            let start = project.strip_prefix(&folder).ok().filter(|start| !start.as_os_str().is_empty());
            setup.options.cwd = start.map(|start| start.display().to_string());
            // An agent may take a worktree's settings from the main checkout.
            let main = if repository.ends_with(".git") { repository.parent().map(Path::to_owned) } else { None };
            let is_fit = |other: &PathBuf| !other.starts_with(&folder) && refuse_private(other).is_ok();
            let repository = main.into_iter().chain([repository]).find(is_fit);
            setup.imports.workspace = Some(Workspace { folder, at_own_path: true, repository });
        }
        None => {
            setup.options.git = true;
            setup.files.insert("NOTES.md".to_owned(), "A small repository.\n".to_owned());
        }
    }
}

/// Makes the guard's relative paths resolve in a workspace that is not the project. `named` are the words of its commands.
pub fn bring_project(setup: &mut Setup, project: &Path, named: &[String], exposure: &Exposure) {
    let imports = &mut setup.imports;
    if imports.project_in_place().is_some() {
        return;
    }
    let fixture = imports.workspace.as_ref();
    let is_missing =
        |path: &PathBuf| fixture.is_none_or(|fixture| fixture.folder.join(path).symlink_metadata().is_err());
    if exposure.shows(project) {
        imports.linked = entries_but_settings(project, Path::new("")).into_iter().filter(is_missing).collect();
        return;
    }
    // This is the home, or holds an agent's settings: take nothing that was not named.
    let is_fit = |path: &PathBuf| {
        project
            .join(path)
            .canonicalize()
            .is_ok_and(|real| (real.is_file() || exposure.shows(&real)) && refuse_private(&real).is_ok())
    };
    imports.copied =
        named.iter().filter_map(|word| shell_words::in_project(word)).filter(is_fit).filter(is_missing).collect();
    imports.copied.sort();
    imports.copied.dedup();
}

pub fn list(folder: &Path) -> Vec<PathBuf> {
    let mut names: Vec<PathBuf> =
        std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.file_name().into()).collect();
    names.sort();
    names
}

/// What lies at the top of a project, less whatever would bring its own guard along.
fn entries_but_settings(project: &Path, inside: &Path) -> Vec<PathBuf> {
    let is_setting = |path: &PathBuf| Agent::all().iter().any(|agent| agent.dialect.places.has_in_project(path));
    let entries = list(&project.join(inside)).into_iter().map(|name| inside.join(name));
    let open = |path: PathBuf| match super::sources::settings_folders().any(|(_, folder)| folder.starts_with(&path)) {
        true => entries_but_settings(project, &path),
        false => vec![path],
    };
    entries.filter(|path| path != Path::new(".git") && !is_setting(path)).flat_map(open).collect()
}
