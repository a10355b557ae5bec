//! Tells a GitHub Actions job about a report: annotations, and the step's summary.

use std::io::Write;

use super::{Entry, Report, markdown, terminal};
use crate::error::{Context, Result};
use crate::judge::Status;
use crate::text;

/// GitHub shows this many of each level for a step.
const MOST_ANNOTATIONS: usize = 10;
/// GitHub drops a step's whole summary once it is larger than 1 MiB.
const LARGEST_SUMMARY: usize = 1_000_000;

/// Workflow commands, one a line: failures and errors as errors, new gaps and warnings as warnings.
pub fn annotations(report: &Report) -> Vec<String> {
    let with = |status| report.entries().filter(move |entry| entry.status == status);
    let missing = report.incompleteness().map(|missing| format!("::error title=hookproof::{missing}"));
    let dropped = report.baseline.iter().flat_map(|comparison| &comparison.no_longer_proved);
    let dropped = dropped.map(|what| format!("::error title=No longer proved::{}", data(&text::line(what, 600))));
    let failures = report.entries().filter(|entry| report.fails_for(entry));
    let errors = dropped.chain(failures.chain(with(Status::Error)).map(|entry| annotation("error", entry)));
    let is_open = |entry: &&Entry| entry.is_broken() && !entry.known && !report.fails_for(entry);
    let warnings = report.entries().filter(is_open).map(|entry| annotation("warning", entry));
    let warnings = warnings
        .chain(report.all_warnings().into_iter().map(|text| format!("::warning title=hookproof::{}", data(&text))));
    missing.into_iter().chain(errors).take(MOST_ANNOTATIONS).chain(warnings.take(MOST_ANNOTATIONS)).collect()
}

fn data(text: &str) -> String {
    text.replace('%', "%25").replace('\n', "%0A").replace("##[", r"##\[")
}

fn annotation(level: &str, entry: &Entry) -> String {
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let file = entry.file.as_ref().map(|file| format!("file={},", property(&text::line(&file.to_string_lossy(), 400))));
    let title = property(&format!("{} on {}", entry.title(), entry.ran_on()));
    let message = format!("{}\n{}", entry.headline(), terminal::details(entry));
    format!("::{level} {}title={title}::{}", file.unwrap_or_default(), data(message.trim_end()))
}

/// Appends to the step's summary, if the job has one.
pub fn summarise(report: &Report) -> Result<()> {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|path| !path.is_empty()) else {
        return Ok(());
    };
    let append = || {
        let mut file = std::fs::OpenOptions::new().append(true).create(true).open(&path)?;
        let mut summary = markdown::render(report);
        if file.metadata()?.len() as usize + summary.len() > LARGEST_SUMMARY {
            let missing = report.incompleteness().map(|missing| missing + " ").unwrap_or_default();
            summary = format!("## hookproof: {}\n\n{missing}The report is too long for a summary.\n", report.tally());
        }
        file.write_all(format!("\n{summary}").as_bytes())
    };
    append().or_unobserved(format!("cannot append to the step summary {}", path.display()))
}
