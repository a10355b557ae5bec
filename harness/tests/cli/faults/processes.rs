//! Finds processes, and waits for events in them.

use std::fs::{self, File};
use std::os::fd::{AsFd, OwnedFd};
use std::path::Path;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::{CWD, Mode};
use rustix::process::{Pid, PidfdFlags, Signal};

/// Only keeps a broken test from waiting for ever.
const PATIENCE: Timespec = Timespec { tv_sec: 180, tv_nsec: 0 };

/// A text for the command lines of one test's processes, and no other's.
pub fn marker(folder: &Path) -> String {
    format!("marked{}", folder.file_name().unwrap().display())
}

/// A bash command that leaves a marked daemon in a session of its own, and ends once that runs.
/// The daemon waits without starting a program, since a process has no command line while it starts one.
pub fn daemon(marker: &str) -> String {
    format!("read -r < <(setsid bash -c 'echo; exec >&-; read -rt 600 <> <(:)' {marker} </dev/null 2>/dev/null)")
}

fn all() -> impl Iterator<Item = Pid> {
    fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?))
}

fn about(pid: Pid, file: &str) -> String {
    String::from_utf8_lossy(&fs::read(format!("/proc/{}/{file}", pid.as_raw_nonzero())).unwrap_or_default()).into()
}

pub fn marked(marker: &str) -> Vec<Pid> {
    all().filter(|pid| about(*pid, "cmdline").contains(marker)).collect()
}

pub fn descendants(ancestor: Pid) -> Vec<Pid> {
    let line = format!("\nPPid:\t{}\n", ancestor.as_raw_nonzero());
    let children = all().filter(|pid| about(*pid, "status").contains(&line));
    children.flat_map(|child| [child].into_iter().chain(descendants(child))).collect()
}

/// Handles on processes, which unlike their numbers never come to mean others.
pub struct Watched(Vec<OwnedFd>);

impl Watched {
    pub fn new(pids: &[Pid]) -> Self {
        Watched(pids.iter().filter_map(|pid| rustix::process::pidfd_open(*pid, PidfdFlags::empty()).ok()).collect())
    }

    pub fn signal(&self, signal: Signal) {
        self.0.iter().for_each(|process| _ = rustix::process::pidfd_send_signal(process, signal));
    }

    pub fn have_ended(&self) -> bool {
        self.0.iter().all(|process| is_ready(process, &Timespec::default()))
    }

    pub fn await_end(&self) {
        assert!(self.0.iter().all(|process| is_ready(process, &PATIENCE)), "a process is left");
    }
}

/// A named pipe, by which a stand-in says that it has reached a point, or is told to go on.
pub struct Pipe(pub File);

impl Pipe {
    pub fn new(path: &Path) -> Self {
        rustix::fs::mkfifoat(CWD, path, Mode::RUSR | Mode::WUSR).unwrap();
        Pipe(File::options().read(true).write(true).open(path).unwrap())
    }

    pub fn await_line(&self) {
        assert!(is_ready(&self.0, &PATIENCE), "the stand-in never got there");
        rustix::io::read(&self.0, &mut [0]).unwrap();
    }
}

fn is_ready(source: impl AsFd, within: &Timespec) -> bool {
    rustix::io::retry_on_intr(|| rustix::event::poll(&mut [PollFd::new(&source, PollFlags::IN)], Some(within))).unwrap()
        == 1
}
