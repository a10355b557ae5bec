//! What goes to stdout and to files, and in which format.

use std::io::{ErrorKind, IsTerminal, Write};
use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, TypedValueParser};

use crate::error::{Context, Error, Exit, Result, usage};
use crate::progress::Progress;
use crate::report::{Report, github, html, junit, markdown, terminal};
use crate::{job_log, stored, text};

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
        if self.format == Format::Json { print_json(document) } else { print_text(&text()) }
    }
}

#[derive(Clone, Copy, Default, PartialEq, clap::ValueEnum)]
pub enum ReportFormat {
    #[default]
    Text,
    Json,
    Junit,
    Markdown,
    Html,
}

impl ReportFormat {
    fn render(self, report: &Report, on_terminal: bool) -> String {
        match self {
            ReportFormat::Text => terminal::report(report, !on_terminal),
            ReportFormat::Json => stored::pretty(report),
            ReportFormat::Junit => junit::render(report),
            ReportFormat::Markdown => markdown::render(report),
            ReportFormat::Html => html::render(report),
        }
    }

    /// How this format spells a character out.
    fn escape(self, c: char) -> String {
        match self {
            ReportFormat::Text | ReportFormat::Markdown => job_log::in_text(c),
            ReportFormat::Json => job_log::in_json(c),
            ReportFormat::Junit | ReportFormat::Html => format!("&#{};", c as u32),
        }
    }
}

#[derive(Clone)]
struct Destination {
    path: PathBuf,
    format: ReportFormat,
}

impl Destination {
    /// Refuses now what could otherwise fail only after a long run.
    fn checked(path: PathBuf) -> Result<Self> {
        let format = match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
            Some("txt") => ReportFormat::Text,
            Some("json") => ReportFormat::Json,
            Some("xml") => ReportFormat::Junit,
            Some("md") => ReportFormat::Markdown,
            Some("html" | "htm") => ReportFormat::Html,
            _ => return Err(usage!("the name chooses the format: end it in .json, .xml (JUnit), .md, .html or .txt")),
        };
        if path.is_dir() || path.as_os_str().as_encoded_bytes().ends_with(b"/") {
            return Err(usage!("this is a folder; name a file"));
        }
        let absolute = std::path::absolute(&path).or_usage("cannot tell the current folder")?;
        let folder = absolute.ancestors().skip(1).find(|folder| folder.exists()).unwrap_or(&absolute);
        if !folder.is_dir() {
            return Err(usage!("{} is not a folder", text::inert(&folder.to_string_lossy())));
        }
        let doing = format!("cannot write in {}", text::inert(&folder.to_string_lossy()));
        tempfile::tempfile_in(folder).map_err(|cause| cause.kind()).or_usage(doing)?;
        Ok(Destination { path, format })
    }

    fn save(&self, report: &Report) -> Result<()> {
        let rendered = self.format.render(report, false);
        match self.format {
            ReportFormat::Text => stored::write(&self.path, anstream::adapter::strip_str(&rendered).to_string()),
            _ => stored::write(&self.path, rendered),
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Reporting {
    /// What to print on stdout
    #[arg(long, value_enum, default_value_t)]
    pub format: ReportFormat,
    /// Also save the report, as the name's ending says: .json, .xml (JUnit), .md, .html or .txt. Can be repeated
    #[arg(long, short, value_name = "FILE", value_parser = PathBufValueParser::new().try_map(Destination::checked))]
    output: Vec<Destination>,
}

impl Reporting {
    /// The output of a command that makes no report, because of `flag`.
    pub fn plain(&self, flag: &str) -> Result<Plain> {
        match self.format {
            ReportFormat::Text => Ok(Plain { format: Format::Text }),
            ReportFormat::Json => Ok(Plain { format: Format::Json }),
            _ => Err(usage!("{flag} makes no report, so --format is `text` or `json`")),
        }
    }

    pub fn would_overwrite(&self, file: &Path) -> bool {
        self.output
            .iter()
            .any(|to| to.path.canonicalize().is_ok_and(|real| file.canonicalize().is_ok_and(|other| other == real)))
    }

    /// Prints the report, saves it and tells GitHub. One of these that fails does not cost the others.
    pub fn emit(&self, report: &Report) -> Result<Exit> {
        let mut troubles: Vec<Error> = self.output.iter().filter_map(|file| file.save(report).err()).collect();
        let rendered =
            job_log::defused(&self.format.render(report, std::io::stdout().is_terminal()), |c| self.format.escape(c));
        if self.format != ReportFormat::Text {
            report.all_warnings().iter().for_each(|warning| complain(&format!("warning: {warning}")));
        }
        if job_log::is_read_by_runner() {
            // The runner reads stderr too, which leaves stdout to the report.
            github::annotations(report).iter().for_each(|line| _ = writeln!(std::io::stderr(), "{line}"));
            if let Err(error) = github::summarise(report) {
                complain(&format!("warning: {error}"));
            }
        }
        troubles.extend(print(&rendered).err());
        troubles.iter().for_each(|error| complain(&format!("error: {error}")));
        Ok(if troubles.is_empty() || report.exit() == Exit::Differs { report.exit() } else { Exit::Unobserved })
    }
}

pub fn print_json(document: &impl serde::Serialize) -> Result<()> {
    print(&job_log::defused(&stored::pretty(document), job_log::in_json))
}

pub fn print_text(text: &str) -> Result<()> {
    print(&job_log::defused(text, job_log::in_text))
}

/// Colours go only to a terminal that wants them, and a reader that has left is no error.
fn print(text: &str) -> Result<()> {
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
    Progress::Lines.say(line);
}
