//! The process inside a sandbox that starts its programs and reaps them.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitCode};
use std::sync::{Arc, Condvar, Mutex};

use rustix::process::{Pid, Signal, WaitOptions};

use super::scratch::Scratch;
use super::{
    BASH_LINK, EVIDENCE_PIPES, EVIDENCE_PORT_FILE, Isolation, Launch, Listeners, NAMESPACE_LINK, OWN_NAMESPACE, Paths,
    Plan, orphans, wire,
};

pub const ROLE: &str = "hookproof-init";

/// A built sandbox.
pub struct Built {
    pub paths: Paths,
    pub listeners: Listeners,
    pub scratch: Option<Scratch>,
    /// Whether programs run as another user than the supervisor.
    pub has_other_user: bool,
}

pub fn main() -> ExitCode {
    match serve() {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    }
}

fn serve() -> io::Result<()> {
    let control = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let (program, plan): (PathBuf, Plan) = wire::read_json(&control)?;
    let built = match plan.isolation {
        Isolation::None => unsandboxed(&plan, &program).map_err(|cause| format!("cannot make a folder in {}: {cause}", plan.scratch.display())),
        #[cfg(target_os = "linux")]
        Isolation::Sandbox => super::linux::enter(&plan, &program),
        #[cfg(not(target_os = "linux"))]
        Isolation::Sandbox => Err("the sandbox needs Linux namespaces. Use a Linux machine or virtual machine; `run` and `probe` also take --no-sandbox".to_owned()),
    };
    wire::write_json(&control, &built.as_ref().map(|built| &built.paths))?;
    let Ok(Built { paths, listeners, scratch: _removed_last, has_other_user }) = built else { return Ok(()) };
    let (root, Listeners { model, evidence, remote, pipes: [out, back] }) = (File::open(&paths.root)?, listeners);
    let served: [OwnedFd; 5] = [model.into(), evidence.into(), remote.into(), out, back];
    wire::send_fds(&control, &Vec::from_iter([root.as_fd()].into_iter().chain(served.iter().map(AsFd::as_fd))))?;
    drop(served);

    let children = Arc::new(Children { other_users_folder: has_other_user.then_some(root), ..Children::default() });
    let reaper = children.clone();
    std::thread::Builder::new().spawn(move || reaper.reap())?;
    while let Ok(fds) = wire::receive_fds(&control) {
        match fds.try_into() {
            Ok(fds) => children.start(fds),
            Err(_) => {
                children.end_all();
                _ = (&control).write_all(&[0]);
            }
        }
    }
    children.end_all();
    Ok(())
}

fn unsandboxed(plan: &Plan, program: &Path) -> io::Result<Built> {
    orphans::adopt();
    let scratch = Scratch::create(&plan.scratch)?;
    let paths = Paths::new(
        scratch.path.join("session"),
        scratch.path.join("hookproof"),
        plan.programs.clone().unwrap_or_default(),
    );
    let listeners = create_session_dirs(plan, &paths, program, Path::new("/"), [(Ipv4Addr::LOCALHOST, 0); 3])?;
    Ok(Built { paths, listeners, scratch: Some(scratch), has_other_user: false })
}

/// Makes the session's folders, the roles and the listeners, with `paths` taken as lying under `base`.
pub fn create_session_dirs(
    plan: &Plan,
    paths: &Paths,
    program: &Path,
    base: &Path,
    addresses: [(Ipv4Addr, u16); 3],
) -> io::Result<Listeners> {
    let under_base = |path: &Path| base.join(path.strip_prefix("/").unwrap_or(path));
    let tools = under_base(&paths.tools);
    for folder in [&paths.home(), &paths.work(), &paths.tmp(), &paths.tools] {
        std::fs::create_dir_all(under_base(folder))?;
    }
    for role in plan.roles.iter().map(|role| tools.join(role)) {
        std::fs::create_dir_all(role.parent().unwrap_or(&tools))?;
        std::os::unix::fs::symlink(program, role)?;
    }
    plan.bash.iter().try_for_each(|bash| std::os::unix::fs::symlink(bash, tools.join(BASH_LINK)))?;
    let [model, evidence, remote] = addresses.map(TcpListener::bind);
    let pipes =
        [named_pipe(&tools.join(EVIDENCE_PIPES[0]), 0o222)?, named_pipe(&tools.join(EVIDENCE_PIPES[1]), 0o444)?];
    std::fs::read_link(OWN_NAMESPACE)
        .iter()
        .try_for_each(|own| std::os::unix::fs::symlink(own, tools.join(NAMESPACE_LINK)))?;
    let listeners = Listeners { model: model?, evidence: evidence?, remote: remote?, pipes };
    std::fs::write(tools.join(EVIDENCE_PORT_FILE), listeners.evidence.local_addr()?.port().to_string())?;
    Ok(listeners)
}

fn named_pipe(path: &Path, mode: u32) -> io::Result<OwnedFd> {
    nix::unistd::mkfifo(path, nix::sys::stat::Mode::S_IRWXU)?;
    let pipe = File::options().read(true).write(true).open(path)?;
    pipe.set_permissions(PermissionsExt::from_mode(mode))?;
    Ok(pipe.into())
}

/// Starts a program on a new pseudo-terminal, whose keys and screen pass through the two pipes.
fn in_terminal(command: Command, (rows, columns): (u16, u16), keys: OwnedFd, screen: OwnedFd) -> io::Result<Child> {
    let (terminal, its_side) = pty_process::blocking::open().map_err(io::Error::other)?;
    terminal.resize(pty_process::Size::new(rows, columns)).map_err(io::Error::other)?;
    let child = pty_process::blocking::Command::from(command).spawn(its_side).map_err(io::Error::other)?;
    let terminal = OwnedFd::from(terminal);
    for (from, to) in [(keys, terminal.try_clone()?), (terminal, screen)] {
        let (mut from, mut to) = (File::from(from), File::from(to));
        std::thread::Builder::new().spawn(move || {
            // Not `io::copy`, which splices, and so would lock a pipe for as long as it waits for the terminal.
            let mut buffer = vec![0; 1 << 14];
            while let Ok(count @ 1..) = from.read(&mut buffer)
                && to.write_all(&buffer[..count]).is_ok()
            {}
        })?;
    }
    Ok(child)
}

#[derive(Default)]
struct Children {
    /// The session's folder, where programs run as another user, who has to own what is in it.
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has a sandbox"))]
    other_users_folder: Option<File>,
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    /// Where to report the end of each program that is still running.
    running: HashMap<Pid, UnixStream>,
    /// Every program started: each leads a process group, which may outlive it.
    groups: Vec<Pid>,
    any_left: bool,
}

impl Children {
    fn start(self: &Arc<Self>, [stdin, stdout, stderr, channel]: [OwnedFd; 4]) {
        let mut channel = UnixStream::from(channel);
        let Ok(launch) = wire::read_json::<Launch>(&channel) else { return };
        let mut command = Command::new(&launch.argv[0]);
        command.args(&launch.argv[1..]).envs(launch.env).current_dir(launch.cwd);
        #[cfg(target_os = "linux")]
        if let Some(folder) = &self.other_users_folder {
            // A program opens its pipes anew by names such as `/dev/stdout`.
            let give = |own| std::os::unix::fs::fchown(own, Some(super::USER_ID), Some(super::USER_ID));
            let given = [stdin.as_fd(), stdout.as_fd(), stderr.as_fd(), folder.as_fd()].into_iter().try_for_each(give);
            if let Err(cause) = given.and_then(|()| super::user::hand_over(folder.as_fd(), 0)) {
                _ = write!(channel, "{cause}");
                return;
            }
            command.uid(super::USER_ID).gid(super::USER_ID);
        }
        let mut state = self.state.lock().unwrap();
        let started = match launch.terminal {
            Some(size) => in_terminal(command, size, stdin, stdout),
            None => command.process_group(0).stdin(stdin).stdout(stdout).stderr(stderr).spawn(),
        };
        match started.and_then(|child| Ok((Pid::from_child(&child), channel.try_clone()?))) {
            Ok((pid, signals)) => {
                let children = self.clone();
                _ = std::thread::Builder::new().spawn(move || children.pass_on(signals, pid));
                state.running.insert(pid, channel);
                state.groups.push(pid);
                state.any_left = true;
                self.changed.notify_all();
            }
            Err(cause) => _ = write!(channel, "cannot start {}: {cause}", launch.argv[0].display()),
        }
    }

    /// Each byte is a signal for a program's group.
    fn pass_on(&self, mut signals: UnixStream, pid: Pid) {
        let mut byte = [0];
        while signals.read_exact(&mut byte).is_ok() {
            let state = self.state.lock().unwrap();
            if let Some(signal) = Signal::from_named_raw(byte[0].into()).filter(|_| state.running.contains_key(&pid)) {
                _ = rustix::process::kill_process_group(pid, signal);
            }
        }
    }

    fn reap(&self) {
        loop {
            drop(self.changed.wait_while(self.state.lock().unwrap(), |state| !state.any_left));
            let ended = rustix::process::wait(WaitOptions::empty());
            let mut state = self.state.lock().unwrap();
            match ended {
                Ok(Some((pid, status))) => {
                    if let Some(mut channel) = state.running.remove(&pid) {
                        _ = write!(
                            channel,
                            "{}",
                            status.exit_status().unwrap_or(128 + status.terminating_signal().unwrap_or(0))
                        );
                        _ = channel.shutdown(std::net::Shutdown::Both);
                    }
                }
                Err(rustix::io::Errno::CHILD) => state.any_left = !state.running.is_empty(),
                _ => {}
            }
            self.changed.notify_all();
        }
    }

    fn end_all(&self) {
        let mut state = self.state.lock().unwrap();
        let is_init = rustix::process::getpid().is_init();
        if is_init {
            // To the init of a namespace, group 1 means every other process in it.
            _ = rustix::process::kill_process_group(Pid::INIT, Signal::KILL);
        }
        for group in std::mem::take(&mut state.groups) {
            _ = rustix::process::kill_process_group(group, Signal::KILL);
        }
        while state.any_left {
            // Each death may hand further orphans over.
            if !is_init {
                orphans::end();
            }
            state = self.changed.wait(state).unwrap();
        }
    }
}
