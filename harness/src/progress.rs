//! Progress on stderr: live on a terminal, plain lines in a log.

use std::io::{IsTerminal, Write};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressFinish, ProgressStyle};

use crate::{job_log, text};

const RESULTS_IN_A_LINE: u64 = 25;
const TICK: Duration = Duration::from_millis(120);

#[derive(Clone)]
pub enum Progress {
    Live(MultiProgress),
    Lines,
    Silent,
}

pub struct Counter {
    bar: ProgressBar,
    total: usize,
    progress: Progress,
}

impl Counter {
    /// Counts one more. Where a log has no line for each, it gets the count now and then.
    pub fn count(&self, name: &str, is_logged: bool) {
        self.bar.inc(1);
        self.bar.set_message(name.to_owned());
        if is_logged && self.bar.position().is_multiple_of(RESULTS_IN_A_LINE) {
            self.progress.log(&format!("{} of {} done", self.bar.position(), self.total));
        }
    }
}

impl Progress {
    pub fn on_stderr() -> Self {
        let capable = std::io::stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        if capable { Progress::Live(MultiProgress::new()) } else { Progress::Lines }
    }

    /// A line that stays.
    pub fn say(&self, line: &str) {
        let write = || _ = writeln!(std::io::stderr(), "{}", job_log::defused(&text::inert(line), job_log::in_text));
        match self {
            Progress::Live(bars) => bars.suspend(write),
            Progress::Lines => write(),
            Progress::Silent => {}
        }
    }

    /// A line for a log, where there is no bar to show the same.
    pub fn log(&self, line: &str) {
        if matches!(self, Progress::Lines) {
            self.say(line);
        }
    }

    /// Shows that something is under way, until the result is dropped.
    pub fn activity(&self, doing: String) -> ProgressBar {
        self.log(&doing);
        self.bar(ProgressBar::new_spinner().with_message(text::inert(&doing)), "{spinner} {msg} ({elapsed})")
    }

    /// Counts up to `total`, until the result is dropped.
    pub fn counter(&self, total: usize) -> Counter {
        let bar = self.bar(ProgressBar::new(total as u64), "{spinner} [{bar:24}] {pos}/{len} {elapsed} {wide_msg}");
        Counter { bar, total, progress: self.clone() }
    }

    fn bar(&self, bar: ProgressBar, template: &str) -> ProgressBar {
        let Progress::Live(bars) = self else { return ProgressBar::hidden() };
        let style = ProgressStyle::with_template(template).expect("the templates are fixed").progress_chars("=> ");
        let bar = bars.add(bar.with_style(style).with_finish(ProgressFinish::AndClear));
        bar.enable_steady_tick(TICK);
        bar
    }
}
