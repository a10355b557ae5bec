//! The Linux sandbox: new namespaces, and a root built from an allowlist.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::fs;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use rustix::fs::CWD;
use rustix::mount::{self, MountFlags, MountPropagationFlags, MoveMountFlags, OpenTreeFlags, UnmountFlags};
use rustix::process::{self, DumpableBehavior, Pid, WaitOptions};
use rustix::thread::{CapabilitiesSecureBits, UnshareFlags};

use super::supervisor::{Built, create_session_dirs};
use super::{Paths, Plan, SESSION_ROOT, SIBLING, SYSTEM_FOLDERS, Workspace};
use super::{network, user};
use crate::limits;
use crate::place::MAIN_CHECKOUT;

/// Any folder will do, as the host's own is out of sight once the new root is mounted on it.
const NEW_ROOT: &str = "/sys";
const DEVICES: &[&str] = &["/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"];

const FIX: &str = "The sandbox needs unprivileged user namespaces. On Ubuntu 24.04, allow them with \
    `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; elsewhere see `sysctl user.max_user_namespaces`; \
    start a container with `--security-opt seccomp=unconfined --security-opt apparmor=unconfined \
    --security-opt systempaths=unconfined`. Failing that, `run`, `probe` and `agents install` take --no-sandbox";

/// Returns as process 1 of the new sandbox. The caller must have one thread.
pub fn enter(plan: &Plan, program: &Path) -> Result<Built, String> {
    let has_other_user = user::needs_another(plan);
    unshare(plan, has_other_user).map_err(|cause| format!("cannot make the sandbox: {cause}. {FIX}"))?;
    build_root(plan, program, has_other_user).map_err(|cause| match cause.kind() {
        io::ErrorKind::PermissionDenied => format!("cannot make the sandbox: {cause}. {FIX}"),
        _ => format!("cannot make the sandbox: {cause}"),
    })
}

pub fn step<T, E: Into<io::Error>>(doing: impl std::fmt::Display, result: Result<T, E>) -> io::Result<T> {
    result.map_err(Into::into).map_err(|cause| io::Error::new(cause.kind(), format!("{doing}: {cause}")))
}

pub fn checked(returned: libc::c_long) -> io::Result<libc::c_long> {
    if returned < 0 { Err(io::Error::last_os_error()) } else { Ok(returned) }
}

fn unshare(plan: &Plan, has_other_user: bool) -> io::Result<()> {
    let namespaces = UnshareFlags::NEWUSER
        | UnshareFlags::NEWNS
        | UnshareFlags::NEWNET
        | UnshareFlags::NEWPID
        | UnshareFlags::NEWIPC
        | UnshareFlags::NEWUTS;
    let unshare = || {
        // SAFETY: the table of file descriptors is not among what is unshared.
        let unshared = unsafe { rustix::thread::unshare_unsafe(namespaces) }.map_err(|cause| match cause {
            // The system's own words for this speak of a full disk.
            rustix::io::Errno::NOSPC => io::Error::other("this user may have no more of them"),
            other => other.into(),
        });
        step("creating namespaces", unshared)
    };
    if has_other_user { user::enter_as_another(unshare) } else { user::enter_as_self(plan, unshare) }?;
    step("bringing loopback up", network::bring_up())?;
    step("naming the host", rustix::system::sethostname(b"hookproof"))?;

    // SAFETY: the process has one thread, so the child may do all that the parent could.
    let forked = step("forking", checked(unsafe { libc::fork() }.into()))?;
    if let Some(init) = Pid::from_raw(forked as i32) {
        _ = rustix::io::retry_on_intr(|| process::waitpid(Some(init), WaitOptions::empty()));
        std::process::exit(0);
    }
    process::set_parent_process_death_signal(Some(process::Signal::KILL))?;
    process::setsid()?;
    Ok(())
}

fn build_root(plan: &Plan, program: &Path, has_other_user: bool) -> io::Result<Built> {
    let mut paths = Paths::new(SESSION_ROOT, "/hookproof", "/hookproof/agent");
    let program_inside = paths.tools.join("hookproof");
    step(
        "making mounts private",
        mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC),
    )?;
    if plan.as_root || has_other_user {
        // An agent ignores a policy in a folder that a group can write to, and the other user has to read all this.
        process::umask(rustix::fs::Mode::from_raw_mode(0o022));
    }
    mount_new("tmpfs", "/", "mode=755")?;

    for path in SYSTEM_FOLDERS.iter().map(Path::new) {
        match fs::read_link(path) {
            Ok(target) if path.parent() == Some(Path::new("/")) => std::os::unix::fs::symlink(target, inside(path))?,
            _ if path.exists() => attach(read_only_view(path)?, path)?,
            _ => {}
        }
    }
    attach(read_only_view(program)?, &program_inside)?;
    if let Some(programs) = &plan.programs {
        attach(read_only_view(programs)?, &paths.programs)?;
    }

    mount_new(
        "tmpfs",
        &paths.root,
        &format!("mode=755,size={},nr_inodes={}", limits::SESSION_SPACE, limits::SESSION_FILES),
    )?;
    let listeners = create_session_dirs(plan, &paths, &program_inside, Path::new(NEW_ROOT), network::LISTENERS)?;
    for shared in ["/tmp", "/var/tmp", "/dev/shm"] {
        attach(view(&inside(paths.tmp()))?, shared)?;
    }
    write_accounts(plan, &paths)?;
    if let Some(witness) = &plan.bash_witness {
        step("witnessing bash", witness_bash(&paths.tools.join(witness), &paths.tools))?;
    }
    mount_devices()?;
    mount_proc()?;
    if plan.nests {
        // The kernel allows a new `/proc` only beside one of which no part is covered, even if nobody can reach that one.
        mount_new("proc", paths.tools.join("hidden/proc"), "")?;
        mount_new("tmpfs", paths.tools.join("hidden"), "size=4k,mode=555")?;
    }
    for name in &plan.system_settings {
        let own = inside(paths.root.join("etc").join(name));
        fs::create_dir_all(&own)?;
        attach(view(&own)?, Path::new("/etc").join(name))?;
    }
    if let Some(place) = &plan.sibling {
        let own = inside(paths.root.join(SIBLING));
        fs::create_dir_all(&own)?;
        attach(view(&own)?, place)?;
    }
    expose(plan, &paths)?;
    if let Some(workspace) = &plan.workspace {
        mount_workspace(workspace, plan, &mut paths)?;
    }

    process::chdir(NEW_ROOT)?;
    step("changing the root", process::pivot_root(".", "."))?;
    mount::unmount(".", UnmountFlags::DETACH)?;
    process::chdir("/")?;
    mount::mount_remount("/", MountFlags::BIND | MountFlags::RDONLY | MountFlags::NOSUID, "")?;
    step("closing inherited files", close_inherited_on_exec())?;
    // Programs inside share this process's user, and must not read its sockets through /proc.
    process::set_dumpable_behavior(DumpableBehavior::NotDumpable)?;
    rustix::thread::set_no_new_privs(true)?;
    // A program that the id 0 starts would otherwise get every capability, and could make a mount writable.
    rustix::thread::set_capabilities_secure_bits(
        CapabilitiesSecureBits::NO_ROOT | CapabilitiesSecureBits::NO_ROOT_LOCKED,
    )?;
    Ok(Built { paths, listeners, scratch: None, has_other_user })
}

/// A file or folder that hookproof's caller left open would lead out of the sandbox.
fn close_inherited_on_exec() -> io::Result<()> {
    // SAFETY: this only sets a flag, and closes nothing in this process.
    checked(unsafe { libc::syscall(libc::SYS_close_range, 3, libc::c_uint::MAX, libc::CLOSE_RANGE_CLOEXEC) }).map(drop)
}

fn write_accounts(plan: &Plan, paths: &Paths) -> io::Result<()> {
    let shell = plan.login_shell.as_ref().map_or("/bin/sh".into(), |role| paths.tools.join(role));
    let user = user::id(plan);
    fs::create_dir_all(inside("/etc"))?;
    fs::write(
        inside("/etc/passwd"),
        format!("user:x:{user}:{user}::{}:{}\n", paths.home().display(), shell.display()),
    )?;
    fs::write(inside("/etc/group"), format!("user:x:{user}:\n"))?;
    fs::write(inside("/etc/hosts"), network::hosts_file(&plan.git_hosts))
}

/// Lays a script over `/bin/bash`, which starts the witness and then becomes the real one.
fn witness_bash(witness: &Path, tools: &Path) -> io::Result<()> {
    let (bash, real, script) =
        (Path::new("/bin/bash").canonicalize()?, tools.join("real/bash"), inside(tools.join("bash")));
    attach(read_only_view(&bash)?, &real)?;
    // With `-p`, the script itself reads no `BASH_ENV`.
    let (real, witness) = (real.display(), witness.display());
    fs::write(&script, format!("#!{real} -p\n{witness} \"$@\"\nexec -a \"$0\" {real} \"$@\"\n"))?;
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755))?;
    attach(read_only_view(&script)?, bash)
}

fn mount_devices() -> io::Result<()> {
    for device in DEVICES.iter().map(Path::new).filter(|device| device.exists()) {
        // Read-only keeps its owner and mode from being changed; it can still be written to.
        attach(read_only_view(device)?, device)?;
    }
    mount_new("devpts", "/dev/pts", "newinstance,ptmxmode=0666,mode=620")?;
    let links =
        [("ptmx", "pts/ptmx"), ("fd", "/proc/self/fd"), ("stdin", "fd/0"), ("stdout", "fd/1"), ("stderr", "fd/2")];
    links.into_iter().try_for_each(|(name, target)| std::os::unix::fs::symlink(target, inside("/dev").join(name)))
}

fn mount_proc() -> io::Result<()> {
    mount_new("proc", "/proc", "")?;
    // When root starts hookproof, the user inside owns these.
    for controls in
        ["/proc/sys", "/proc/sysrq-trigger", "/proc/irq", "/proc/bus", "/proc/fs", "/proc/acpi", "/proc/scsi"]
    {
        if inside(controls).exists() {
            attach(read_only_view(&inside(controls))?, controls)?;
        }
    }
    Ok(())
}

fn expose(plan: &Plan, paths: &Paths) -> io::Result<()> {
    let mut exposed: Vec<&PathBuf> = plan.exposed.iter().chain(&plan.bash).collect();
    exposed.sort();
    exposed.dedup_by(|path, earlier| path.starts_with(earlier));
    for path in exposed.into_iter().filter(|path| !SYSTEM_FOLDERS.iter().any(|system| path.starts_with(system))) {
        attach(read_only_view(path)?, path)?;
        if let Some(in_home) = plan.real_home.as_ref().and_then(|home| path.strip_prefix(home).ok()) {
            attach(read_only_view(path)?, paths.home().join(in_home))?;
        }
    }
    Ok(())
}

fn mount_workspace(workspace: &Workspace, plan: &Plan, paths: &mut Paths) -> io::Result<()> {
    let (work, repository) = (paths.work(), paths.root.join(MAIN_CHECKOUT));
    paths.is_overlay = mount_overlay(&workspace.folder, &work, &paths.root.join("layers/work")).is_ok();
    // Failing that it stays read-only, as it is exposed.
    if let Some(folder) = &workspace.repository
        && mount_overlay(folder, &repository, &paths.root.join("layers/repository")).is_ok()
    {
        attach(view(&inside(repository))?, folder)?;
    }
    if workspace.at_own_path {
        let in_home = plan.real_home.as_ref().and_then(|home| workspace.folder.strip_prefix(home).ok());
        for place in in_home.map(|path| paths.home().join(path)).iter().chain([&workspace.folder]) {
            attach(view(&inside(&work))?, place)?;
        }
        paths.project = Some(workspace.folder.clone());
    }
    Ok(())
}

/// Shows `lower` at `at`, and keeps every change in `layers`.
fn mount_overlay(lower: &Path, at: &Path, layers: &Path) -> io::Result<()> {
    let folder = fs::File::open(lower)?;
    // An overlay cannot copy up a file whose owner has no name in the sandbox.
    if (folder.metadata()?.uid(), folder.metadata()?.gid())
        != (process::geteuid().as_raw(), process::getegid().as_raw())
    {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    let [upper, scratch] = ["upper", "scratch"].map(|name| inside(layers.join(name)));
    [&upper, &scratch].into_iter().try_for_each(fs::create_dir_all)?;
    // By its descriptor, since a comma or a colon in the path would end the option.
    let (lower, upper, scratch) = (folder.as_raw_fd(), upper.display(), scratch.display());
    mount_new("overlay", at, &format!("userxattr,lowerdir=/proc/self/fd/{lower},upperdir={upper},workdir={scratch}"))
}

fn inside(path: impl AsRef<Path>) -> PathBuf {
    Path::new(NEW_ROOT).join(path.as_ref().strip_prefix("/").unwrap_or(path.as_ref()))
}

fn mount_new(kind: &str, at: impl AsRef<Path>, options: &str) -> io::Result<()> {
    let target = inside(&at);
    fs::create_dir_all(&target)?;
    let options = CString::new(options)?;
    step(
        format!("mounting {}", at.as_ref().display()),
        mount::mount(kind, &target, kind, MountFlags::NOSUID, options.as_c_str()),
    )
}

fn view(path: &Path) -> io::Result<OwnedFd> {
    let flags = OpenTreeFlags::OPEN_TREE_CLONE | OpenTreeFlags::OPEN_TREE_CLOEXEC | OpenTreeFlags::AT_RECURSIVE;
    step(format!("opening {}", path.display()), mount::open_tree(CWD, path, flags))
}

fn read_only_view(path: &Path) -> io::Result<OwnedFd> {
    let tree = view(path)?;
    let attributes = libc::mount_attr {
        attr_set: libc::MOUNT_ATTR_RDONLY | libc::MOUNT_ATTR_NOSUID,
        attr_clr: 0,
        propagation: 0,
        userns_fd: 0,
    };
    let flags = libc::AT_EMPTY_PATH | libc::AT_RECURSIVE;
    // SAFETY: the path and the attributes outlive the call, and the size is theirs.
    let returned = unsafe {
        libc::syscall(
            libc::SYS_mount_setattr,
            tree.as_raw_fd(),
            c"".as_ptr(),
            flags,
            &attributes,
            size_of_val(&attributes),
        )
    };
    step(format!("making {} read-only (Linux 5.12 or later)", path.display()), checked(returned))?;
    Ok(tree)
}

fn attach(tree: OwnedFd, at: impl AsRef<Path>) -> io::Result<()> {
    let target = inside(&at);
    let make_place = || -> io::Result<()> {
        if rustix::fs::FileType::from_raw_mode(rustix::fs::fstat(&tree)?.st_mode).is_dir() {
            return fs::create_dir_all(&target);
        }
        fs::create_dir_all(target.parent().unwrap_or(&target))?;
        if target.exists() { Ok(()) } else { fs::write(&target, "") }
    };
    let doing = format!("mounting {}", at.as_ref().display());
    step(&doing, make_place())?;
    step(&doing, mount::move_mount(&tree, "", CWD, &target, MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH))
}
