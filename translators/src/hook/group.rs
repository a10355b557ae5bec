//! A policy's process group, which must not outlive an answer given without it.

use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

/// By path, since an agent may start hooks with a bare `PATH`.
pub(super) const SHELL: &str = "/bin/sh";

/// Kills the group when dropped, unless it was spared.
pub(super) struct Group {
    id: Option<Pid>,
    /// A member that kills the group when its stdin closes, as it does if the agent kills the hook.
    /// It also keeps the group's id from being reused.
    watchdog: Option<Child>,
}

impl Group {
    /// Takes charge of the group that `leader` leads.
    pub fn of(leader: &Child) -> Self {
        let id = Pid::from_child(leader);
        // A verdict does not depend on the watchdog, so failing to start it is no error.
        let watchdog = Command::new(SHELL)
            .args(["-c", "read -r _; kill -s KILL 0"])
            .env_clear()
            .process_group(id.as_raw_nonzero().get())
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .ok();
        Self { id: Some(id), watchdog }
    }

    /// Lets what the policy left in the background, such as an audit upload, run on.
    pub fn spare(mut self) {
        self.id = None;
    }
}

impl Drop for Group {
    fn drop(&mut self) {
        if let Some(id) = self.id {
            let _ = kill_process_group(id, Signal::KILL);
        }
        if let Some(watchdog) = &mut self.watchdog {
            let _ = watchdog.kill();
            let _ = watchdog.wait();
        }
    }
}
