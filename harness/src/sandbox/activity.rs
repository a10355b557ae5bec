//! Tells whether a sandbox's processes worked between two looks at them.

use std::time::Duration;

use super::{Launch, Sandbox, System};
use crate::error::Result;

pub struct Activity {
    /// The CPU time that the living processes have had or have waited for.
    of_living: Duration,
    /// The clock ticks of those that have ended. An agent can do all its work in helpers that end between two looks.
    ticks_of_ended: u64,
}

impl Sandbox {
    pub async fn activity(&self) -> Result<Activity> {
        let script = "exec cat /proc/[0-9]*/task/*/schedstat /proc/[0-9]*/stat";
        let read = Launch::new("/bin/sh", &self.paths.root).args(["-c", script]);
        Ok(Activity::parse(&self.run(&read.envs([("PATH", &System::get().path)])).await?.stdout))
    }
}

impl Activity {
    fn parse(lines: &str) -> Activity {
        let two_from =
            |fields: &str, first| fields.split(' ').skip(first).take(2).flat_map(str::parse::<u64>).sum::<u64>();
        let (mut nanoseconds, mut ticks_of_ended) = (0, 0);
        for line in lines.lines() {
            match line.rsplit_once(") ") {
                None => nanoseconds += two_from(line, 0),
                // The supervisor's children are these looks.
                Some(_) if line.starts_with("1 ") => {}
                // `cutime` and `cstime`, counted from the end of the program's name.
                Some((_, fields)) => ticks_of_ended += two_from(fields, 13),
            }
        }
        Activity { of_living: Duration::from_nanos(nanoseconds), ticks_of_ended }
    }

    /// On a loaded machine a process may be slow, but then it waits for a core, which counts as work.
    pub fn has_rested_since(&self, before: &Activity, time: Duration) -> bool {
        self.of_living.abs_diff(before.of_living) < time / 4 && self.ticks_of_ended == before.ticks_of_ended
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn work_counts_also_in_a_helper_that_has_ended_but_not_in_our_own_looks() {
        let look = |waited_ms: u64, helpers: u64, looks: u64| {
            let stat = |pid, ticks| format!("{pid} (a) b) S 0 1 1 0 -1 0 9 9 0 0 7 7 0 {ticks} 20 0 1\n");
            Activity::parse(&format!("5 {} 3\n{}{}", waited_ms * 1_000_000, stat(1, looks), stat(12, helpers)))
        };
        let rests = |now: Activity| now.has_rested_since(&look(0, 0, 0), Duration::from_millis(100));
        assert!(rests(look(10, 0, 0)) && rests(look(0, 0, 1)));
        assert!(!rests(look(30, 0, 0)) && !rests(look(0, 1, 0)));
    }
}
