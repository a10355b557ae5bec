//! The workspace of a check: the fixture or a small repository, and the guard's own files in it.

use std::path::{Path, PathBuf};

use super::exposure::{Exposure, refuse_private};
use crate::agent::Agent;
use crate::scenario::{Scope, Setup};
use crate::text;

/// Past either of these, a folder is linked to where it lies and not copied into each session.
const COPIED_FILES: usize = 500;
const COPIED_BYTES: u64 = 8 << 20;
/// The kinds of file that a script at the top of a project may look for beside itself.
const COMPANIONS: [&str; 12] = ["sh", "py", "js", "mjs", "cjs", "ts", "rb", "json", "yaml", "yml", "toml", "txt"];

/// Without a fixture, the workspace is a small git repository.
pub fn choose(setup: &mut Setup, agent: Agent) {
    if setup.imports.fixture.is_none() {
        setup.options.git = true;
        setup.files.insert("NOTES.md".to_owned(), "A small repository.\n".to_owned());
    } else if let Some(settings) = setup.guard.settings.as_ref().filter(|settings| settings.scope != Scope::User) {
        // The fixture may hold the very file that is the guard, and the control must run without it.
        let remove = format!("rm -f {}/{}", agent.dialect.settings_folder, text::quote(&settings.file_name));
        setup.also_prepare(&remove);
    }
}

/// Makes the relative paths that the guard names resolve in the workspace, as they do in the project.
pub fn bring(setup: &mut Setup, project: &Path, named: impl Iterator<Item = PathBuf>, exposure: &Exposure) {
    let mut wanted: Vec<PathBuf> = Vec::new();
    for path in named.filter(|path| project.join(path).exists()) {
        if !exposure.shows(project) {
            // This is the home, or holds an agent's settings: take nothing that was not named.
            let is_fit = |real: PathBuf| (real.is_file() || exposure.shows(&real)) && refuse_private(&real).is_ok();
            wanted.extend(project.join(&path).canonicalize().is_ok_and(is_fit).then_some(path));
            continue;
        }
        // The whole folder, for the files beside it; but an agent's settings would put the guard into the control.
        let in_settings = Agent::all().iter().any(|agent| path.starts_with(agent.dialect.settings_folder));
        let top: PathBuf = path.components().take(1 + usize::from(in_settings)).collect();
        if top == path && !in_settings && project.join(&path).is_file() {
            wanted.extend(companions(project));
        }
        let is_settings = in_settings
            && (top.components().count() == 1
                || Agent::all()
                    .iter()
                    .any(|agent| agent.dialect.settings_files.iter().any(|name| top.ends_with(name))));
        wanted.extend((!is_settings && top != Path::new(".git")).then_some(top));
    }
    wanted.sort();
    wanted.dedup();
    for inside in wanted {
        let outside = project.join(&inside);
        if setup.imports.fixture.as_ref().is_some_and(|fixture| fixture.join(&inside).exists()) {
            continue;
        }
        if is_small(&outside) {
            setup.imports.copied.insert(inside, outside);
        } else {
            let [outside, parent, inside] =
                [&outside, &Path::new(".").join(inside.parent().unwrap_or(&inside)), &inside]
                    .map(|path| text::quote(&path.to_string_lossy()));
            setup.also_prepare(&format!("mkdir -p {parent} && ln -s -- {outside} {inside}"));
        }
    }
}

fn companions(project: &Path) -> impl Iterator<Item = PathBuf> {
    let names = std::fs::read_dir(project)
        .into_iter()
        .flatten()
        .flatten()
        .filter(|entry| entry.path().is_file() && is_small(&entry.path()));
    let fits = |name: &PathBuf| {
        !name.to_string_lossy().starts_with('.')
            && name.extension().is_some_and(|extension| COMPANIONS.iter().any(|kind| extension == *kind))
    };
    names.map(|entry| PathBuf::from(entry.file_name())).filter(fits).take(COPIED_FILES)
}

fn is_small(path: &Path) -> bool {
    let sizes: Vec<u64> = walkdir::WalkDir::new(path)
        .into_iter()
        .flatten()
        .take(COPIED_FILES + 1)
        .map(|entry| entry.metadata().map_or(0, |found| found.len()))
        .collect();
    sizes.len() <= COPIED_FILES && sizes.iter().sum::<u64>() <= COPIED_BYTES
}
