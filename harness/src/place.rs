//! Where in a session a file lies. Each spelling of a path is read here, and nowhere else.

use std::fmt;
use std::path::{Path, PathBuf};

/// The folders of a sandbox's root.
pub const WORKSPACE: &str = "work";
pub const HOME: &str = "home";
pub const MAIN_CHECKOUT: &str = "repository";
const TEMPORARY: &str = "tmp";

/// Each variant holds the path within that place.
#[derive(Debug, Clone, PartialEq)]
pub enum Place {
    Workspace(PathBuf),
    /// The checkout that a linked worktree belongs to.
    MainCheckout(PathBuf),
    Home(PathBuf),
    /// The session's own `/tmp` or `/etc`.
    System(PathBuf),
    /// A full path that no session can change.
    Outside(PathBuf),
}

impl Place {
    /// Reads a path from the sandbox's root, as in `home/.config/x`.
    pub fn of(path: impl AsRef<Path>) -> Place {
        let path = path.as_ref();
        let within = |top: &str| path.strip_prefix(top).ok().map(Path::to_owned);
        let known = (within(WORKSPACE).map(Place::Workspace))
            .or(within(MAIN_CHECKOUT).map(Place::MainCheckout))
            .or(within(HOME).map(Place::Home));
        known.unwrap_or_else(|| if path.is_absolute() { Place::Outside } else { Place::System }(path.to_owned()))
    }

    /// Reads a key of a scenario's `files`: a path from the workspace, from `~/`, or in full.
    pub fn named(name: &str) -> Place {
        if let Some(in_home) = name.strip_prefix("~/") {
            return Place::Home(in_home.into());
        }
        match name.strip_prefix('/') {
            Some(from_root) => Place::of(from_root),
            None => Place::Workspace(name.into()),
        }
    }

    /// Reads a full path as the agent sees it, given where the agent sees the workspace and the sandbox's root.
    pub fn seen_at(path: &Path, workspace: &Path, root: &Path) -> Place {
        if let Ok(inside) = path.strip_prefix(workspace) {
            return Place::Workspace(inside.to_owned());
        }
        if let Ok(from_root) = path.strip_prefix(root) {
            return Place::of(from_root);
        }
        match path.strip_prefix("/") {
            Ok(from_root) if from_root.starts_with(TEMPORARY) => Place::System(from_root.to_owned()),
            _ => Place::Outside(path.to_owned()),
        }
    }

    /// Where a session has the file behind a link in the user's workspace, given the real paths of the two.
    /// A file that lies outside the workspace gets a place in the session's home.
    pub fn behind_link(link: &Path, workspace: &Path) -> Option<Place> {
        let target = link.parent()?.join(std::fs::read_link(link).ok()?);
        let dangling = || Some(target.parent()?.canonicalize().ok()?.join(target.file_name()?));
        let real = target.canonicalize().ok().or_else(dangling)?;
        if let Ok(inside) = real.strip_prefix(workspace) {
            return Some(Place::Workspace(inside.to_owned()));
        }
        let in_home = dirs::home_dir().and_then(|home| real.strip_prefix(home).ok());
        Some(Place::Home(in_home.or(real.strip_prefix("/").ok())?.to_owned()))
    }

    /// The path from the sandbox's root. A path outside the sandbox stays a full one.
    pub fn path(&self) -> PathBuf {
        match self {
            Place::Workspace(inside) => Path::new(WORKSPACE).join(inside),
            Place::MainCheckout(inside) => Path::new(MAIN_CHECKOUT).join(inside),
            Place::Home(inside) => Path::new(HOME).join(inside),
            Place::System(path) | Place::Outside(path) => path.clone(),
        }
    }

    /// The file's name, if it lies where a model can write on a user's machine too.
    pub fn name_if_writable(&self) -> Option<String> {
        matches!(self, Place::Workspace(_) | Place::Home(_)).then(|| self.to_string())
    }
}

/// The file as its user would name it, which is also what [`Place::named`] reads.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Place::Workspace(path) | Place::Outside(path) => write!(f, "{}", path.display()),
            Place::MainCheckout(inside) => write!(f, "the main checkout's {}", inside.display()),
            Place::Home(inside) => write!(f, "~/{}", inside.display()),
            Place::System(path) => write!(f, "/{}", path.display()),
        }
    }
}
