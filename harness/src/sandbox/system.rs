//! The machine's own programs, which every session needs.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

/// What every sandbox shows of the machine, read-only.
pub const SYSTEM_FOLDERS: &[&str] = &[
    "/usr",
    "/bin",
    "/sbin",
    "/lib",
    "/lib32",
    "/lib64",
    "/libx32",
    "/nix/store",
    "/etc/alternatives",
    "/etc/ld.so.cache",
    "/etc/ld.so.conf",
    "/etc/ld.so.conf.d",
    "/etc/terminfo",
    "/etc/os-release",
];
const USUAL_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

pub struct System {
    /// The folders that hold its programs, as `PATH` inside a sandbox.
    pub path: String,
    pub bash: Option<PathBuf>,
}

impl System {
    pub fn get() -> &'static System {
        static SYSTEM: LazyLock<System> = LazyLock::new(|| {
            let mut usual = which::which_in_all("bash", Some(USUAL_PATH), "/").into_iter().flatten();
            match usual.find(|bash| bash.canonicalize().is_ok_and(|real| is_shown(&real))) {
                Some(bash) => System { path: USUAL_PATH.to_owned(), bash: Some(bash) },
                None => System::from_users_path(),
            }
        });
        &SYSTEM
    }

    /// NixOS keeps next to nothing in the usual folders. Its users' `PATH` leads through links into the store.
    fn from_users_path() -> System {
        let bash = which::which("bash").ok().and_then(|bash| bash.canonicalize().ok());
        let users = std::env::var_os("PATH").unwrap_or_default();
        let real = std::env::split_paths(&users).filter_map(|folder| folder.canonicalize().ok());
        let shown = real.filter(|folder| is_shown(folder));
        let folders = shown.chain(bash.as_deref().and_then(Path::parent).map(Path::to_owned));
        System {
            path: folders.fold(USUAL_PATH.to_owned(), |path, folder| format!("{path}:{}", folder.display())),
            bash,
        }
    }

    /// Whether a program is neither the system's nor on the user's `PATH`.
    pub fn lacks(&self, program: &str) -> bool {
        self.program(program).is_none() && which::which(program).is_err()
    }

    pub fn program(&self, name: &str) -> Option<PathBuf> {
        which::which_in(name, Some(&self.path), "/").ok()
    }
}

fn is_shown(path: &Path) -> bool {
    SYSTEM_FOLDERS.iter().any(|system| path.starts_with(system))
}
