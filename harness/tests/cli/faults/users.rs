//! Runs a real agent as whoever runs the tests and, if that is root, as an ordinary user too.

use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use super::stand_ins::{Rig, finish, start};
use crate::common::{CODEX, PROGRAM, Ran};

const NOBODY: u32 = 65534;

pub struct User {
    pub rig: Rig,
    other_id: Option<u32>,
    release: &'static str,
}

impl User {
    pub fn all() -> Vec<User> {
        User::all_with(CODEX)
    }

    pub fn all_with(release: &'static str) -> Vec<User> {
        let ordinary = rustix::process::geteuid().is_root().then_some(Some(NOBODY));
        [None].into_iter().chain(ordinary).map(|id| User::with(release, id)).collect()
    }

    pub fn new(other_id: Option<u32>) -> User {
        User::with(CODEX, other_id)
    }

    /// The program and the release are linked into a folder that any user can reach.
    pub fn with(release: &'static str, other_id: Option<u32>) -> User {
        let rig = Rig::new();
        let listing = rig.folder.run(&["agents", "install", release, "--format", "json"]).exits(0).json();
        let cache = Path::new(listing["cache"].as_str().unwrap());
        let link = r#"link() { cp -Rl "$1" "$2" || cp -Rf "$1" "$2"; }
            mkdir -p "cache/releases/${2%/*}" home; chmod a+rwx cache home
            link "$0" .; link "$1/releases/$2" "cache/releases/${2%/*}""#;
        finish(start(rig.program("sh").args(["-ec", link, PROGRAM]).arg(cache).arg(release.replace('@', "/"))))
            .exits(0);
        std::fs::set_permissions(rig.folder.path(), PermissionsExt::from_mode(0o755)).unwrap();
        User { rig, other_id, release }
    }

    pub fn program(&self, program: &str) -> Command {
        let mut command = self.rig.program(program);
        if let Some(id) = self.other_id {
            command.uid(id).gid(id);
        }
        command
    }

    /// Runs a bash script, in which `probe` is a probe of the real agent.
    pub fn script(&self, script: &str, args: &[&str]) -> Ran {
        let release = self.release;
        let script =
            format!("probe() {{ ./hookproof probe --agent {release} --exit 0 --format json \"$@\"; }}\n{script}");
        finish(start(self.program("bash").args(["-c", &script, "bash"]).args(args)))
    }
}
