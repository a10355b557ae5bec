//! Reading a process's output until it exits, rather than until its last child lets go.

use std::io::{self, PipeReader, Read};
use std::os::fd::OwnedFd;
use std::time::Instant;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::io::Errno;

/// The most that is kept of each stream.
pub(super) const LIMIT: usize = 1 << 20;

/// Why the reading stopped.
pub(super) enum End {
    Exited,
    TimedOut,
    /// Stdout passed [`LIMIT`].
    Flooded,
}

/// One output stream, and what has been kept of it.
pub(super) struct Capture {
    /// `None` once the stream has ended.
    pipe: Option<PipeReader>,
    pub bytes: Vec<u8>,
    overflowed: bool,
}

impl Capture {
    pub fn new(pipe: Option<impl Into<OwnedFd>>) -> io::Result<Self> {
        let pipe = pipe.map(|pipe| PipeReader::from(pipe.into()));
        if let Some(pipe) = &pipe {
            rustix::io::ioctl_fionbio(pipe, true)?;
        }
        Ok(Self { pipe, bytes: Vec::new(), overflowed: false })
    }

    /// Takes what is waiting, but only so much that an endless writer cannot hold us here.
    fn drain(&mut self) -> io::Result<()> {
        let Some(pipe) = &self.pipe else {
            return Ok(());
        };
        match pipe.take(LIMIT as u64 + 1).read_to_end(&mut self.bytes) {
            Ok(read) if read <= LIMIT => self.pipe = None,
            Err(error) if error.kind() != io::ErrorKind::WouldBlock => return Err(error),
            _ => {}
        }
        self.overflowed |= self.bytes.len() > LIMIT;
        self.bytes.truncate(LIMIT);
        Ok(())
    }
}

/// Reads both streams until `exit` is closed, stdout overflows or the deadline passes.
pub(super) fn pump(
    stdout: &mut Capture,
    stderr: &mut Capture,
    exit: &PipeReader,
    deadline: Instant,
) -> io::Result<End> {
    loop {
        let open = [Some(exit), stdout.pipe.as_ref(), stderr.pipe.as_ref()];
        let mut fds: Vec<_> = open.into_iter().flatten().map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
        poll_until(&mut fds, deadline)?;
        // Noted before draining, so that all it wrote before its exit is read.
        let exited = !fds[0].revents().is_empty();
        stdout.drain()?;
        stderr.drain()?;

        if stdout.overflowed {
            return Ok(End::Flooded);
        } else if exited {
            return Ok(End::Exited);
        } else if Instant::now() >= deadline {
            return Ok(End::TimedOut);
        }
    }
}

/// Waits for any of `fds`, and says whether one was ready before the deadline.
pub(super) fn poll_until(fds: &mut [PollFd<'_>], deadline: Instant) -> io::Result<bool> {
    while let Some(left) = deadline.checked_duration_since(Instant::now()) {
        let left = Timespec::try_from(left).map_err(io::Error::other)?;
        match poll(fds, Some(&left)) {
            Err(Errno::INTR) => {}
            ready => return Ok(ready? > 0),
        }
    }
    Ok(false)
}
