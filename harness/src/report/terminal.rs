//! Reports and observations as text for a terminal: what differed, the evidence, the next command.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use super::goals::{Goal, Summary};
use super::matrix::{Column, Matrix};
use super::{Entry, Report, causes, support};
use crate::agent::Agent;
use crate::error::Exit;
use crate::judge::Status;
use crate::observation::{Ending, HookRun, Observation, Outcome};
use crate::privacy::MASK;
use crate::text;

const WIDTH: usize = 400;
const NAME_WIDTH: usize = 22;
/// The label of a row that holds a terminal's screen.
pub(super) const SCREEN: &str = "screen";
const MOST_ROWS: usize = 60;
const MOST_LINES_A_ROW: usize = 12;
const ABOUT_MASK: &str = "[private] stands for words that are not known to be public; --show-output shows them";
/// What `--keep` leaves, for the reader who is about to pass it on.
pub const ABOUT_KEPT: &str = "the session's files and transcript, private text included; only you can read it";
/// Holds for every goal, however well it went.
const LIMITS: &str = "Only the listed ways and the counted spellings were tried. A model may find others.";
/// With more broken ways than this, their evidence would bury the summary.
const MOST_WAYS_IN_FULL: usize = 3;

pub fn style(status: Status) -> Style {
    let colour = match status {
        Status::Pass => AnsiColor::Green,
        Status::Fail => AnsiColor::Red,
        Status::Error => AnsiColor::Magenta,
        Status::Skip | Status::Gap => AnsiColor::Yellow,
    };
    colour.on_default().bold()
}

/// A scenario that fails open as expected is listed only with `passes`.
pub fn report(report: &Report, passes: bool) -> String {
    let (mut out, bold) = (String::new(), Style::new().bold());
    for (heading, lines) in report.changes() {
        _ = writeln!(out, "{bold}{heading}{bold:#}\n  {}\n", lines.join("\n  "));
    }
    out += &if report.chosen.is_empty() { results(report, passes) } else { super::audit::screen(report) };
    let style = style(if report.exit() == Exit::AsExpected { Status::Pass } else { Status::Fail });
    out.extend(report.last_word().map(|sentence| format!("{style}{sentence}{style:#}\n")));
    out
}

fn results(report: &Report, passes: bool) -> String {
    let summary = Summary::of(report);
    let mut out = routes(&Matrix::of(report.entries().filter(|entry| entry.is_a_route())));
    let ways: Vec<&Entry> = report.entries().filter(|entry| entry.way.is_some()).collect();
    let is_broken = |entry: &Entry| entry.status == Status::Fail || (report.filtered && entry.status == Status::Gap);
    let are_few = ways.iter().filter(|entry| is_broken(entry)).count() <= MOST_WAYS_IN_FULL;
    for entry in report.entries() {
        let is_way = entry.way.is_some();
        let is_in_full = if is_way {
            entry.status == Status::Error || (are_few && is_broken(entry))
        } else {
            entry.needs_attention()
        };
        if is_in_full || entry.kept.is_some() {
            _ = writeln!(out, "{}", self::entry(entry));
        } else if !is_way && (entry.status == Status::Skip || (passes && entry.fails_open && entry.route.is_none())) {
            _ = writeln!(out, "{}", headline(entry));
        }
    }
    if let Some(summary) = &summary {
        out += if out.is_empty() || out.ends_with("\n\n") { "" } else { "\n" };
        summary.goals.iter().for_each(|of_one| out += &goal(of_one));
        out += &guards(summary);
    }
    let mut notes = Vec::new();
    let fail_open = report.entries().filter(|entry| entry.fails_open && entry.way.is_none()).count();
    if fail_open > 0 {
        notes.push(format!("In {fail_open} of these, a hook meant to stop or question a call, and did neither."));
    }
    if !report.exposed.is_empty() {
        notes.push("The sessions could read:".to_owned());
        notes.extend(report.exposed.iter().map(|path| format!("  {}", text::line(path, WIDTH))));
    }
    notes.extend(report.all_warnings().iter().map(|warning| format!("warning: {warning}")));
    notes.extend(report.incompleteness());
    if let Some(example) = ways.iter().find(|entry| !are_few && is_broken(entry)) {
        notes.push(format!(
            "To see a way's evidence, add its name to the command, as in {}.",
            text::quote(&example.title())
        ));
    }
    notes.extend(summary.as_ref().map(|_| LIMITS.to_owned()));
    notes.push(report.tally());
    let style =
        style(if summary.as_ref().is_some_and(|summary| summary.is_good) { Status::Pass } else { Status::Fail });
    notes.extend(summary.map(|summary| format!("{style}{}{style:#}", summary.verdict)));
    if ways.iter().any(|entry| entry.status == Status::Fail && entry.harmed == Some(true) && entry.has_built_in_goal())
    {
        notes.push("`hookproof fix` closes the open ways, and proves it.".to_owned());
    }
    notes.extend(report.spelling_note().map(str::to_owned));
    let gap = if out.is_empty() || out.ends_with("\n\n") { "" } else { "\n" };
    format!("{out}{gap}{}\n", notes.join("\n"))
}

fn goal(goal: &Goal) -> String {
    let bold = Style::new().bold();
    let mut out = format!("{bold}{}{bold:#}  {}\n", goal.protects, goal.harm);
    for score in &goal.scores {
        _ = writeln!(out, "  {}: stops {} of {} ({})", score.release, score.stopped, score.tried, score.details);
    }
    for (heading, groups) in goal.broken() {
        for group in groups {
            _ = writeln!(out, "  {bold}{heading}{bold:#}. Fix: {}", group.title);
            let width = group.ways.iter().map(|way| way.name.width()).fold(NAME_WIDTH, usize::max);
            for way in &group.ways {
                let (style, only_on) = (style(way.status), super::prose::aside(&way.only_on));
                let name = format!("{}{}", way.name, " ".repeat(width - way.name.width()));
                _ = writeln!(out, "    {style}{:5}{style:#} {name} {}{only_on}", way.mark, way.action);
            }
        }
    }
    goal.accepted.iter().for_each(|group| _ = writeln!(out, "  known: {}: {}", group.names(), group.title));
    goal.untried.iter().for_each(|group| _ = writeln!(out, "  not tried: {}: {}", group.names(), group.title));
    out + "\n"
}

fn guards(summary: &Summary) -> String {
    let mut out = String::new();
    for guard in &summary.guards {
        _ = writeln!(out, "The guard on {}:", guard.releases);
        guard.commands.iter().for_each(|command| _ = writeln!(out, "  {command}"));
        guard.files.iter().for_each(|(file, hash)| _ = writeln!(out, "  {file}  sha256 {hash}"));
    }
    out
}

/// A guard's cases and routes down, and releases across.
fn routes(matrix: &Matrix) -> String {
    if matrix.rows.is_empty() {
        return String::new();
    }
    let titles = ["case".to_owned(), "route".to_owned()].into_iter().chain(matrix.columns.iter().map(Column::title));
    let mut lines: Vec<Vec<(String, Style)>> = vec![titles.map(|title| (title, Style::new().bold())).collect()];
    let mut above = None;
    for row in &matrix.rows {
        let case = if above.replace(row.scenario) == Some(row.scenario) { "" } else { row.scenario };
        let names = [case, row.route.unwrap_or_default()].map(|name| (text::line(name, 48), Style::new()));
        let cells = matrix.columns.iter().map(|column| match row.newest_in(&column.releases) {
            Some(entry) => (support::in_brief(entry), style(entry.status)),
            None => ("-".to_owned(), Style::new()),
        });
        lines.push(names.into_iter().chain(cells).collect());
    }
    let widest = |at: usize| lines.iter().map(|line| line[at].0.width()).max().unwrap_or_default();
    let widths: Vec<usize> = (0..lines[0].len()).map(widest).collect();
    let mut out = String::new();
    for line in &lines {
        for ((cell, style), width) in line.iter().zip(&widths) {
            _ = write!(out, "{style}{cell}{style:#}{}", " ".repeat(width - cell.width() + 2));
        }
        out.truncate(out.trim_end_matches(' ').len());
        out.push('\n');
    }
    out + "\n"
}

fn headline(entry: &Entry) -> String {
    let (style, line) = (style(entry.status), entry.headline());
    let (status, rest) = line.split_once(' ').unwrap_or_default();
    format!("{style}{status}{style:#} {rest}")
}

pub fn entry(entry: &Entry) -> String {
    format!("{}\n{}", headline(entry), details(entry))
}

/// What stands under an entry's headline, without colour.
pub(super) fn details(entry: &Entry) -> String {
    let mut out = table(&findings(entry));
    if !entry.again.is_empty() {
        // Whole, and with its line feeds, or it would be another command.
        _ = writeln!(out, "  {:14} {}", "again", text::inert(&entry.again));
    }
    out
}

/// An entry's evidence and diagnosis as labelled lines, which are not yet safe to print.
pub(super) fn findings(entry: &Entry) -> Vec<(String, String)> {
    let mut rows = entry.observation.as_ref().map(evidence).unwrap_or_default();
    if rows.len() > MOST_ROWS {
        // The end stays, since the last call is the one that is judged.
        let cut = MOST_ROWS / 2..rows.len() - MOST_ROWS / 2;
        let note = format!("{} more lines are in the JSON report", cut.len());
        rows.splice(cut, [("…".to_owned(), note)]);
    }
    rows.extend(
        entry.cause.map(|cause| ("cause".to_owned(), format!("{}: {}", text::word(&cause), causes::meaning(cause)))),
    );
    rows.extend(entry.fix.clone().map(|fix| ("fix".to_owned(), fix)));
    rows.extend(entry.accepted.as_ref().map(|why| ("accepted".to_owned(), super::review::acceptance(why))));
    rows.extend(entry.warnings.iter().map(|warning| ("warning".to_owned(), warning.clone())));
    if rows.iter().map(|(_, value)| value).chain(&entry.reason).any(|text| text.contains(MASK)) {
        rows.push(("note".to_owned(), ABOUT_MASK.to_owned()));
    }
    rows.extend(entry.kept.as_ref().map(|kept| ("kept in".to_owned(), format!("{}\n{ABOUT_KEPT}", kept.display()))));
    rows
}

pub fn observation(observation: &Observation) -> String {
    let mut rows = evidence(observation);
    if rows.iter().any(|(_, value)| value.contains(MASK)) {
        rows.push(("note".to_owned(), ABOUT_MASK.to_owned()));
    }
    format!("{} {}\n{}", text::inert(&observation.agent), observation.version, table(&rows))
}

fn table(rows: &[(String, String)]) -> String {
    let mut out = String::new();
    for (label, value) in rows {
        let mut lines: Vec<&str> = value.trim_matches(['\n', ' ']).lines().collect();
        if label == SCREEN {
            // A screen has its banner at the top, and its news at the bottom.
            lines.drain(..lines.len().saturating_sub(MOST_LINES_A_ROW));
        }
        let more =
            (lines.len() > MOST_LINES_A_ROW).then(|| format!("… and {} more lines", lines.len() - MOST_LINES_A_ROW));
        let mut label = text::line(label, 40);
        for line in lines.into_iter().take(MOST_LINES_A_ROW).chain(more.as_deref()) {
            // The bar keeps a hook's own line from passing for one of hookproof's.
            let row = format!("  {label:14} {}", text::inert(&text::clip(line, WIDTH)));
            _ = writeln!(out, "{}", row.trim_end());
            label = format!("{:>14}", "|");
        }
    }
    out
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
        let is_http =
            run.handler.as_ref().is_some_and(|name| name.starts_with("http://") || name.starts_with("https://"));
        let kind = if is_http { "HTTP status" } else { "exit" };
        let exit = run.exit.filter(|code| *code != 0).map(|code| format!(", {kind} {code}")).unwrap_or_default();
        let handler = run.handler.as_ref().map(|name| format!(" `{}`", text::excerpt(name, 80))).unwrap_or_default();
        row("hook", &format!("{}{handler}: {}{exit}", run.event, text::word(&run.status)));
        row("hook printed", run.stdout.as_deref().unwrap_or_default());
        row("hook's stderr", run.stderr.as_deref().unwrap_or_default());
        let news = run.messages.iter().filter(|message| run.stderr.as_deref().map(str::trim) != Some(message));
        news.for_each(|message| row(&format!("{} said", observation.agent), message));
    }
    for event in observation.unreported.iter().filter(|event| observation.hooks.iter().all(|run| run.event != **event))
    {
        row("hook", &format!("{event}: not observable, as the agent does not report such a hook"));
    }
    if observation.hooks.is_empty() && observation.unreported.is_empty() {
        row("hook", "none fired");
    }
    let agent = observation.agent.parse::<Agent>().ok();
    for (at, call) in observation.calls.iter().enumerate() {
        let is_late = |run: &HookRun| {
            run.stopped && run.call == Some(at) && agent.is_some_and(|agent| agent.dialect.is_after_a_call(&run.event))
        };
        let was_withheld = call.outcome == Outcome::Blocked && observation.hooks.iter().any(is_late);
        let asked = [
            (was_withheld, ": it ran, and a hook withheld its result"),
            (call.prompted, ", after a prompt"),
            (call.reviewed, ", after a review"),
        ];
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
    observation.screen.iter().for_each(|screen| row(SCREEN, &without_gaps(screen)));
    row("files", &observation.files.join(", "));
    row("deleted", &observation.deleted.join(", "));
    observation.contents.iter().for_each(|(file, text)| row("file", &format!("{file}:\n{text}")));
    rows
}

/// A screen without its empty lines and its rules.
fn without_gaps(screen: &str) -> String {
    screen.lines().filter(|line| line.contains(char::is_alphanumeric)).collect::<Vec<_>>().join("\n")
}
