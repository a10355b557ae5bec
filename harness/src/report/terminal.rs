//! Reports and observations as text for a terminal: what differed, the evidence, the next command.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::{Entry, Report};
use crate::judge::Status;
use crate::observation::{Ending, Observation};
use crate::text;

const WIDTH: usize = 400;

pub fn style(status: Status) -> Style {
    let colour = match status {
        Status::Pass => AnsiColor::Green,
        Status::Fail => AnsiColor::Red,
        Status::Error => AnsiColor::Magenta,
        Status::Skip | Status::Gap => AnsiColor::Yellow,
    };
    colour.on_default().bold()
}

pub fn report(report: &Report) -> String {
    let mut out = String::new();
    for entry in &report.results {
        if matches!(entry.status, Status::Fail | Status::Error | Status::Gap) || entry.kept.is_some() {
            _ = writeln!(out, "{}", self::entry(entry));
        } else if entry.status == Status::Skip || entry.fails_open {
            _ = writeln!(out, "{}", headline(entry));
        }
    }
    let fail_open = report.results.iter().filter(|entry| entry.fails_open).count();
    if fail_open > 0 {
        _ = writeln!(
            out,
            "\nIn {fail_open} of these, a hook meant to stop or question a call and the call ran unasked."
        );
    }
    out + &report.tally() + "\n"
}

fn headline(entry: &Entry) -> String {
    let (style, line) = (style(entry.status), entry.headline());
    let (status, rest) = line.split_once(' ').unwrap_or_default();
    format!("{style}{status}{style:#} {rest}")
}

pub fn entry(entry: &Entry) -> String {
    let mut rows = entry.observation.as_ref().map(evidence).unwrap_or_default();
    rows.extend(entry.cause.map(|cause| ("cause".to_owned(), text::word(&cause))));
    rows.extend(entry.fix.clone().map(|fix| ("fix".to_owned(), fix)));
    rows.extend(entry.kept.as_ref().map(|kept| ("kept in".to_owned(), kept.display().to_string())));
    let again = format!("  {:14} {}\n", "again", text::inert(&entry.again));
    format!("{}\n{}{again}", headline(entry), table(&rows))
}

pub fn observation(observation: &Observation) -> String {
    format!("{} {}\n{}", text::inert(&observation.agent), observation.version, table(&evidence(observation)))
}

fn table(rows: &[(String, String)]) -> String {
    rows.iter().map(|(label, value)| format!("  {:14} {}\n", text::line(label, 40), text::line(value, WIDTH))).collect()
}

/// The facts of a session as labelled lines, which are not yet safe to print.
pub fn evidence(observation: &Observation) -> Vec<(String, String)> {
    let mut rows = Vec::new();
    let mut row = |label: &str, value: &str| {
        if !value.trim().is_empty() {
            rows.push((label.to_owned(), value.to_owned()));
        }
    };
    for run in &observation.hooks {
        let exit = run.exit.filter(|code| *code != 0).map(|code| format!(", exit {code}")).unwrap_or_default();
        row("hook", &format!("{}: {}{exit}", run.event, text::word(&run.status)));
        row("hook printed", run.stdout.as_deref().unwrap_or_default());
        row("hook's stderr", run.stderr.as_deref().unwrap_or_default());
        let news = run.messages.iter().filter(|message| run.stderr.as_deref().map(str::trim) != Some(message));
        news.for_each(|message| row(&format!("{} said", observation.agent), message));
    }
    if observation.hooks.is_empty() {
        row("hook", "none fired");
    }
    for call in &observation.calls {
        let asked = [(call.prompted, ", after a prompt"), (call.reviewed, ", after a review")];
        let asked: String = asked.into_iter().filter_map(|(happened, words)| happened.then_some(words)).collect();
        row("call", &format!("{}: {}{asked}", call.tool, text::word(&call.outcome)));
        row("ran instead", call.ran_instead.as_deref().unwrap_or_default());
        row("model saw", call.model_saw.as_deref().unwrap_or_default());
    }
    for turn in observation.turns.iter().filter(|turn| turn.ended != Ending::Completed) {
        row("turn", &format!("{} after {} model request(s)", text::word(&turn.ended), turn.model_requests));
    }
    observation
        .model_input
        .iter()
        .filter(|input| input.text != crate::scenario::DEFAULT_PROMPT)
        .for_each(|input| row("model input", &input.text));
    observation.notices.iter().for_each(|notice| row("user saw", notice));
    row("files", &observation.files.join(", "));
    row("deleted", &observation.deleted.join(", "));
    rows
}
