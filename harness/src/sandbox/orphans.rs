//! Without a sandbox, finds the processes that left their group. Only Linux hands them over.

use rustix::process::{self, Pid, Signal};

/// Makes this process the parent of every descendant that loses its own.
pub fn adopt() {
    #[cfg(target_os = "linux")]
    if can_list_children() {
        _ = process::set_child_subreaper(Some(process::getpid()));
    }
}

/// Kills the children of this process.
pub fn end() {
    if !can_list_children() {
        return;
    }
    let entries = std::fs::read_dir("/proc").into_iter().flatten().flatten();
    let all = entries.filter_map(|entry| Pid::from_raw(entry.file_name().to_str()?.parse().ok()?));
    for child in all.filter(|pid| parent_of(*pid) == Some(process::getpid())) {
        _ = process::kill_process(child, Signal::KILL);
    }
}

/// The `/proc` of another namespace would give the numbers of strangers.
fn can_list_children() -> bool {
    std::fs::read_link("/proc/self").is_ok_and(|own| own.as_os_str() == std::process::id().to_string().as_str())
}

fn parent_of(pid: Pid) -> Option<Pid> {
    let stat = std::fs::read(format!("/proc/{}/stat", pid.as_raw_nonzero())).ok()?;
    // The name, which may hold anything, is followed by the state and the parent.
    Pid::from_raw(String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?)
}
