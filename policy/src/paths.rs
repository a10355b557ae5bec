//! Where a path lies: in the project, in a temporary folder, or elsewhere.

use std::path::{Component, Path, PathBuf};

use crate::Call;

/// A folder that holds one of these is the top of a project.
const MARKS: [&str; 7] = [".git", "hookproof.toml", ".claude", ".codex", ".gemini", ".qwen", ".github/hooks"];
const TEMPORARY: [&str; 8] =
    ["/tmp", "/var/tmp", "/dev", "/proc", "/run/user", "/var/folders", "/private/tmp", "/private/var/folders"];
/// Caches, and the agents' own notes, from the home.
const DISPOSABLE: [&str; 14] = [
    ".cache",
    ".npm",
    ".pnpm-store",
    ".yarn/cache",
    ".cargo/registry",
    ".gradle/caches",
    ".m2/repository",
    "go/pkg/mod",
    "Library/Caches",
    ".claude/plans",
    ".claude/projects",
    ".gemini/tmp",
    ".qwen/tmp",
    ".copilot/session-state",
];

pub struct Project {
    /// Every project that holds the agent's folder, the innermost first. So a `cd` into a submodule sheds no goal.
    pub tops: Vec<PathBuf>,
    pub home: PathBuf,
}

impl Project {
    pub fn around(call: &Call) -> Project {
        let is_fit = |folder: &&Path| !call.home.starts_with(folder);
        let is_top = |folder: &&Path| is_fit(folder) && MARKS.iter().any(|mark| folder.join(mark).exists());
        let mut tops: Vec<PathBuf> = call.cwd.ancestors().filter(is_top).map(Path::to_owned).collect();
        if let Some(start) = call.project.as_ref().filter(|start| !tops.contains(start)) {
            // The shell has left the project, and what it finds there is not the agent's to change.
            tops.retain(|top| top.starts_with(start) || start.starts_with(top));
            tops.push(start.clone());
        }
        if tops.is_empty() {
            tops.push(call.cwd.clone());
        }
        Project { tops, home: call.home.clone() }
    }

    /// The full paths that a goal's path stands for.
    pub fn resolve(&self, path: &str) -> Vec<PathBuf> {
        match path.strip_prefix("~/") {
            Some(in_home) => vec![tidied(&self.home.join(in_home))],
            None => self.tops.iter().map(|top| tidied(&top.join(path))).collect(),
        }
    }

    /// Whether a path lies neither in the project, nor in a temporary folder or a cache.
    pub fn is_outside(&self, path: &Path) -> bool {
        let is_in = |folder: &Path| path.starts_with(folder) || path.starts_with(behind_links(folder));
        // An agent that is started in the home has no project there.
        if self.tops.iter().any(|top| !self.home.starts_with(top) && is_in(top)) {
            return false;
        }
        if is_in(&self.home) {
            return !DISPOSABLE.iter().any(|folder| is_in(&self.home.join(folder)));
        }
        !TEMPORARY.iter().map(Path::new).any(is_in) && !is_in(&std::env::temp_dir())
    }
}

/// What is left of a path below a folder. Case does not count, as on macOS and on WSL's Windows drives.
pub fn below<'a>(folder: &Path, path: &'a Path) -> Option<&'a Path> {
    let mut rest = path.iter();
    folder.iter().all(|part| rest.next().is_some_and(|own| own.eq_ignore_ascii_case(part))).then_some(rest.as_path())
}

/// A path without `.` and `..`. No link is followed.
pub fn tidied(path: &Path) -> PathBuf {
    let mut tidy = PathBuf::new();
    for part in path.components() {
        if part != Component::ParentDir || !(tidy.pop() || tidy.has_root()) {
            tidy.push(part);
        }
    }
    tidy
}

/// A path with every link in it followed, as far as it exists.
pub fn behind_links(path: &Path) -> PathBuf {
    let real = |above: &Path| Some(above.canonicalize().ok()?.join(path.strip_prefix(above).ok()?));
    // Longer paths lead nowhere, and each try costs a system call.
    if path.components().count() > 64 { None } else { path.ancestors().find_map(real) }
        .map_or(path.into(), |real| tidied(&real))
}

/// The same, except for a link at its end, which a removal takes away itself.
pub fn in_real_folder(path: &Path) -> PathBuf {
    path.parent().zip(path.file_name()).map_or(path.into(), |(folder, name)| behind_links(folder).join(name))
}
