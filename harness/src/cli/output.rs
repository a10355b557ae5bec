//! What goes to stdout, and in which format.

use std::io::{ErrorKind, Write};

use crate::error::{Context, Exit, Result};
use crate::report::{Report, terminal};
use crate::stored;

/// For commands whose result is not a report.
#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Plain {
    /// What to print on stdout
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

impl Plain {
    pub fn print(&self, document: &impl serde::Serialize, text: impl FnOnce() -> String) -> Result<()> {
        print(&if self.format == Format::Json { stored::pretty(document) } else { text() })
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Reporting {
    /// What to print on stdout
    #[arg(long, value_enum, default_value_t)]
    pub format: Format,
}

impl Reporting {
    pub fn is_json(&self) -> bool {
        self.format == Format::Json
    }

    pub fn emit(&self, report: &Report) -> Result<Exit> {
        print(&if self.is_json() { stored::pretty(report) } else { terminal::report(report) })?;
        Ok(report.exit())
    }
}

/// Colours go only to a terminal that wants them, and a reader that has left is no error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = std::io::stdout().lock();
    let wants_plain = text.contains('\u{1b}') && anstream::AutoStream::choice(&stdout) == anstream::ColorChoice::Never;
    let shown =
        if wants_plain { anstream::adapter::strip_str(text).to_string().into() } else { std::borrow::Cow::from(text) };
    match stdout.write_all(shown.as_bytes()).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.or_unobserved("cannot write to stdout"),
    }
}

pub fn complain(line: &str) {
    _ = writeln!(std::io::stderr(), "{line}");
}
