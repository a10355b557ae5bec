//! Who the programs in a sandbox are to the machine.
//!
//! Mostly they are hookproof's own user. But where they may mount a `/proc`, root must not be that user,
//! since root could change the kernel's settings through it. They then get an id that owns nothing.
#![allow(unsafe_code)]

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::MetadataExt;

use rustix::fs::{AtFlags, Dir, Gid, Mode, OFlags, Uid};
use rustix::io::Errno;
use rustix::process::{self, Pid, WaitOptions};

use super::linux::{checked, step};
use super::{Plan, USER_ID};
use crate::limits;

/// No distribution gives this id out, and a container's range of ids still has it.
const UNUSED_ID: u32 = 65533;
/// The owner that a file shows if its real one has no id here.
const NOBODY: u32 = 65534;

/// The id of the programs inside.
pub fn id(plan: &Plan) -> u32 {
    if plan.as_root && !plan.nests { 0 } else { USER_ID }
}

pub fn needs_another(plan: &Plan) -> bool {
    let own = process::geteuid().as_raw();
    plan.nests && own != NOBODY && fs::metadata("/proc/sys").is_ok_and(|settings| settings.uid() == own)
}

/// Calls `unshare`, and maps the programs' id to this process's own.
pub fn enter_as_self(plan: &Plan, unshare: impl Fn() -> io::Result<()>) -> io::Result<()> {
    let (user, uid, gid) = (id(plan), process::geteuid().as_raw(), process::getegid().as_raw());
    unshare()?;
    step("denying setgroups", fs::write("/proc/self/setgroups", "deny"))?;
    step("mapping the user", fs::write("/proc/self/uid_map", format!("{user} {uid} 1")))?;
    step("mapping the group", fs::write("/proc/self/gid_map", format!("{user} {gid} 1")))
}

/// The same with the unused id. This process stays root. Only a process outside the namespace may map two ids.
pub fn enter_as_another(unshare: impl Fn() -> io::Result<()>) -> io::Result<()> {
    let (own, (mut has_entered, entering)) = (File::open("/proc/self")?, io::pipe()?);
    // SAFETY: the process has one thread, so the child may do all that the parent could.
    let Some(mapper) = Pid::from_raw(checked(unsafe { libc::fork() }.into())? as i32) else {
        drop(entering);
        _ = has_entered.read(&mut [0]);
        let map = |(file, root): (&str, u32)| {
            let file = rustix::fs::openat(&own, file, OFlags::WRONLY, Mode::empty())?;
            File::from(file).write_all(format!("0 {root} 1\n{USER_ID} {UNUSED_ID} 1").as_bytes())
        };
        let ids = [("uid_map", process::geteuid().as_raw()), ("gid_map", process::getegid().as_raw())];
        std::process::exit(ids.into_iter().try_for_each(map).is_err().into());
    };
    unshare()?;
    drop(entering);
    match process::waitpid(Some(mapper), WaitOptions::empty())? {
        Some((_, status)) if status.exit_status() == Some(0) => Ok(()),
        _ => Err(io::Error::other(format!("root may not take the id {UNUSED_ID} here; run as an ordinary user"))),
    }
}

/// Gives the programs' user all that root has made in a folder. The overlay copies a project's files for that.
/// No link is followed, since a program may be at work in the folder.
pub fn hand_over(folder: BorrowedFd, depth: usize) -> io::Result<()> {
    let (user, group) = (Some(Uid::from_raw(USER_ID)), Some(Gid::from_raw(USER_ID)));
    let entries: Vec<_> = Dir::read_from(folder)?.flatten().collect();
    // The overlay's own layers must be changed only through the overlay.
    let is_passed_over = |name: &[u8]| name == b"." || name == b".." || (depth == 0 && name == b"layers");
    for name in entries.iter().map(|entry| entry.file_name()).filter(|name| !is_passed_over(name.to_bytes())) {
        if rustix::fs::statat(folder, name, AtFlags::SYMLINK_NOFOLLOW).is_ok_and(|found| found.st_uid == 0) {
            match rustix::fs::chownat(folder, name, user, group, AtFlags::SYMLINK_NOFOLLOW) {
                Err(Errno::NOSPC) => {
                    return Err(io::Error::other(
                        "as root, a session with an agent's sandbox needs a copy of the project, which is too large; run as an ordinary user",
                    ));
                }
                // What the user exposes is read-only.
                Err(_) => continue,
                Ok(()) => {}
            }
        }
        let inner =
            rustix::fs::openat(folder, name, OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty());
        if let (Ok(inner), true) = (inner, depth < limits::FOLDER_DEPTH) {
            hand_over(inner.as_fd(), depth + 1)?;
        }
    }
    Ok(())
}
