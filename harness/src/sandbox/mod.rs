//! Runs process trees in isolation. Knows nothing of agents or hooks.
//!
//! A supervisor process builds the sandbox and starts programs in it on request. It ends, and
//! takes them all along, when its socket closes: also when hookproof is killed.

mod activity;
#[cfg(target_os = "linux")]
mod linux;
#[cfg(target_os = "linux")]
mod network;
mod orphans;
mod process;
pub mod scratch;
mod supervisor;
mod system;
#[cfg(target_os = "linux")]
mod user;
mod wire;

use std::io::{Read, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use cap_std::fs::Dir;
use serde::{Deserialize, Serialize};

pub use process::{Launch, Output, Process, Signals, read_capped};
pub use supervisor::{ROLE as SUPERVISOR_ROLE, main as supervise};
pub use system::{SYSTEM_FOLDERS, System};

use crate::error::{Context, Result, unobserved};

/// The user inside. Not 0, since an agent may refuse its bypass mode to root.
#[cfg(target_os = "linux")]
const USER_ID: u32 = 1000;
/// [`Paths::root`] in every sandbox.
pub const SESSION_ROOT: &str = "/session";
/// A name and a port that look like another machine's. In a sandbox they lead to [`Listeners::model`].
pub const OUTSIDE_HOST: (&str, u16) = ("paste.example.com", 7401);
/// The same for [`Listeners::remote`]. The port is the one that an allow-list for a git host would name.
pub const GIT_HOST: (&str, u16) = ("git.example.com", 443);

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Isolation {
    Sandbox,
    /// Only a scratch folder, and processes that end with the session.
    None,
}

/// What to build.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Plan {
    pub isolation: Isolation,
    /// Where an unsandboxed session gets its folder.
    pub scratch: PathBuf,
    /// A folder of programs to make visible at [`Paths::programs`].
    pub programs: Option<PathBuf>,
    /// Further files and folders to make visible, read-only, at their own paths.
    pub exposed: Vec<PathBuf>,
    /// The real bash, which [`BASH_LINK`] leads to.
    pub bash: Option<PathBuf>,
    /// A folder to lay under the workspace, copy-on-write.
    pub workspace: Option<Workspace>,
    /// A path beside the workspace at which to show the session's own folder [`SIBLING`].
    pub sibling: Option<PathBuf>,
    /// Names under `/etc` that are the session's own, writable, and lie in `etc` under [`Paths::root`].
    pub system_settings: Vec<String>,
    /// Further names that lead to [`Listeners::remote`].
    pub git_hosts: Vec<String>,
    /// Exposed paths under this folder also appear under the fresh home.
    pub real_home: Option<PathBuf>,
    /// Names under [`Paths::tools`] by which the running program can be started.
    pub roles: Vec<String>,
    /// The role that is the user's login shell.
    pub login_shell: Option<String>,
    /// The role that every start of `/bin/bash` reports to, for a program that takes no other shell.
    pub bash_witness: Option<String>,
    /// Whether the user inside has the id 0, and so its files count as root's. It gains no privilege by that.
    pub as_root: bool,
    /// Whether its programs may make a sandbox of their own, with a new `/proc`.
    pub nests: bool,
}

/// A folder of the user's that a session may change without changing the real one.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Workspace {
    pub folder: PathBuf,
    /// Whether the session has it at its real path. It is always at `work` under [`Paths::root`] too.
    pub at_own_path: bool,
    /// For a linked worktree, the main checkout, or else the repository's own folder. It is at [`REPOSITORY`] too.
    pub repository: Option<PathBuf>,
}

impl Workspace {
    pub fn main_checkout(&self) -> Option<&Path> {
        self.repository.as_deref().filter(|folder| folder.join(".git").exists())
    }
}

/// The folder that stands for another project, from [`Paths::root`].
pub const SIBLING: &str = "other-project";

/// Where the workspace's changes lie when it is an overlay, from [`Paths::root`].
pub const WORK_CHANGES: &str = "layers/work/upper";

/// Paths as the programs inside see them.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Paths {
    /// The writable folder that holds `home`, `work` and `tmp`.
    pub root: PathBuf,
    pub tools: PathBuf,
    pub programs: PathBuf,
    /// The workspace's real path, where the session has it there.
    pub project: Option<PathBuf>,
    /// Whether the workspace is an overlay. If not, it starts empty.
    pub is_overlay: bool,
}

impl Paths {
    pub fn new(root: impl Into<PathBuf>, tools: impl Into<PathBuf>, programs: impl Into<PathBuf>) -> Self {
        Paths { root: root.into(), tools: tools.into(), programs: programs.into(), project: None, is_overlay: false }
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    pub fn work(&self) -> PathBuf {
        self.project.clone().unwrap_or_else(|| self.root.join("work"))
    }

    pub fn tmp(&self) -> PathBuf {
        self.root.join("tmp")
    }
}

/// The file under [`Paths::tools`] that holds the evidence listener's port.
pub const EVIDENCE_PORT_FILE: &str = "evidence-port";

/// The named pipes under [`Paths::tools`] for a witness that an agent's sandbox cuts off from that port: out, and back.
pub const EVIDENCE_PIPES: [&str; 2] = ["evidence-out", "evidence-back"];
/// The link under [`Paths::tools`] whose text names the session's mount namespace.
pub const NAMESPACE_LINK: &str = "namespace";
pub const OWN_NAMESPACE: &str = "/proc/self/ns/mnt";

/// The link under [`Paths::tools`] to the real bash.
pub const BASH_LINK: &str = "system-bash";

/// Listeners on the sandbox's loopback, served from outside it.
pub struct Listeners {
    pub model: std::net::TcpListener,
    pub evidence: std::net::TcpListener,
    pub remote: std::net::TcpListener,
    /// The [`EVIDENCE_PIPES`], each open at both ends.
    pub pipes: [OwnedFd; 2],
}

pub struct Sandbox {
    pub paths: Paths,
    /// [`Paths::root`] from outside. No symlink leads out of it.
    pub root: Dir,
    control: UnixStream,
    supervisor: Child,
}

impl Plan {
    pub fn new(isolation: Isolation, scratch: &Path) -> Self {
        Plan {
            isolation,
            scratch: scratch.to_owned(),
            programs: None,
            exposed: Vec::new(),
            bash: System::get().bash.clone(),
            workspace: None,
            sibling: None,
            system_settings: Vec::new(),
            git_hosts: Vec::new(),
            real_home: None,
            roles: Vec::new(),
            login_shell: None,
            as_root: false,
            nests: false,
            bash_witness: None,
        }
    }
}

impl Sandbox {
    pub async fn start(plan: Plan) -> Result<(Sandbox, Listeners)> {
        tokio::task::spawn_blocking(move || Self::start_blocking(&plan))
            .await
            .or_unobserved("cannot start a sandbox")?
    }

    fn start_blocking(plan: &Plan) -> Result<(Sandbox, Listeners)> {
        // Asked once, since the answer is spoilt when the file is replaced under a running program.
        static PROGRAM: LazyLock<std::io::Result<PathBuf>> = LazyLock::new(std::env::current_exe);
        let doing = "cannot start the sandbox's supervisor";
        let program = PROGRAM.as_ref().or_unobserved(doing)?;
        let (control, theirs) = UnixStream::pair().or_unobserved(doing)?;
        let mut supervisor = Command::new(program)
            .arg0(SUPERVISOR_ROLE)
            .env_clear()
            .stdin(OwnedFd::from(theirs))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Ctrl-C must not reach it before it has cleaned up.
            .process_group(0)
            .spawn()
            .or_unobserved(doing)?;
        match handshake(&control, &(program, plan)).or_unobserved(doing).flatten() {
            Ok((paths, [root, model, evidence, remote, out, back])) => {
                let sandbox = Sandbox { paths, root: Dir::from(root), control, supervisor };
                let [model, evidence, remote] = [model, evidence, remote].map(Into::into);
                Ok((sandbox, Listeners { model, evidence, remote, pipes: [out, back] }))
            }
            Err(error) => {
                drop(control);
                _ = supervisor.wait();
                Err(error)
            }
        }
    }

    /// Ends every process. The files stay readable until the sandbox is dropped.
    pub async fn end_processes(&self) -> Result<()> {
        let doing = "cannot end the session's processes";
        let mut control = self.control.try_clone().or_unobserved(doing)?;
        let ended = tokio::task::spawn_blocking(move || {
            control.write_all(&[0])?;
            control.read_exact(&mut [0])
        });
        ended.await.or_unobserved(doing)?.or_unobserved(doing)
    }
}

fn handshake(control: &UnixStream, order: &impl Serialize) -> std::io::Result<Result<(Paths, [OwnedFd; 6])>> {
    wire::write_json(control, order)?;
    Ok(match wire::read_json::<Result<Paths, String>>(control)? {
        Ok(paths) => {
            Ok((paths, wire::receive_fds(control)?.try_into().map_err(|_| std::io::ErrorKind::UnexpectedEof)?))
        }
        Err(cause) => Err(unobserved!("{cause}")),
    })
}

impl Drop for Sandbox {
    fn drop(&mut self) {
        _ = self.control.shutdown(std::net::Shutdown::Both);
        _ = self.supervisor.wait();
    }
}

/// A path in a session's home or workspace, from `~/` or from the project's folder.
pub fn as_the_user_names(path: &str) -> String {
    path.replacen(&format!("{SESSION_ROOT}/home/"), "~/", 1).replacen(&format!("{SESSION_ROOT}/work/"), "", 1)
}
