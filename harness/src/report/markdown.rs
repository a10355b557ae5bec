//! A report as GitHub's Markdown, for a job's summary or a comment.

use std::fmt::Write;

use super::goals::{Goal, Summary};
use super::matrix::{Matrix, Row};
use super::review::{COLUMNS, Review, TERMS};
use super::support::{self, Support};
use super::{Entry, Report, terminal};
use crate::judge::Status;
use crate::text as plain;

const WIDTH: usize = 2000;
const MOST_DETAILS: usize = 30;

/// Any text as one line of prose that holds no markup, link or mention. Safe in a table's cell.
pub fn text(text: &str) -> String {
    let line = plain::line(text, WIDTH);
    let mut out = String::new();
    for (at, c) in line.char_indices() {
        let (before, after) = (&line[..at], &line[at + c.len_utf8()..]);
        let is_markup = match c {
            '\\' | '`' | '*' | '_' | '[' | ']' | '<' | '>' | '&' | '~' | '#' | '$' => true,
            '-' | '+' | '=' => before.is_empty(),
            ':' => after.starts_with("//"),
            '.' if before.get(at.saturating_sub(3)..).is_some_and(|word| word.eq_ignore_ascii_case("www")) => true,
            '.' | ')' => after.chars().next().is_none_or(|next| next == ' ') && is_number(before),
            _ => false,
        };
        if c == '|' {
            out.push_str("&#124;");
        } else if is_markup {
            out.extend(['\\', c]);
        } else {
            out.push(c);
        }
        // GitHub finds mentions and issue numbers after it has undone the escapes.
        let mentions = c == '@' && !before.ends_with(|last: char| last.is_ascii_alphanumeric());
        if mentions || (c == '#' && after.starts_with(|next: char| next.is_ascii_digit())) {
            out.push_str("&#8203;");
        }
    }
    out
}

fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Any text as one code span, with its delimiters. Safe in a table's cell.
pub fn code(code: &str) -> String {
    let line = plain::line(code, WIDTH);
    // Between backticks, a pipe needs an escape inside a table and must not have one outside.
    if line.is_empty() || line.contains('|') {
        return format!("<code>{}</code>", text(code));
    }
    let (ticks, pad) = (backticks(&line, 1), if line.contains('`') { " " } else { "" });
    format!("{ticks}{pad}{line}{pad}{ticks}")
}

/// More backticks than `text` has in a row.
fn backticks(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

pub fn render(report: &Report) -> String {
    let mut out = format!("## hookproof: {}\n\n", report.tally());
    if let Some(missing) = report.incompleteness() {
        _ = writeln!(out, "**{missing}**\n");
    }
    out.extend(report.last_word().map(|words| format!("**{}**\n\n", sentence(&words))));
    for (heading, lines) in report.changes() {
        _ = writeln!(out, "### {heading}\n\n{}", list(lines.iter().map(|line| sentence(line))));
    }
    let (goals, review) = (Summary::of(report), Review::of(report));
    out.extend(goals.as_ref().map(|goals| format!("**{}**\n\n", sentence(&goals.verdict))));
    out.extend(review.as_ref().map(overview));
    out.extend(goals.as_ref().map(summary));
    let guard = Matrix::of(report.entries().filter(|entry| entry.is_a_route()));
    out += &table(&guard, guard.rows.iter(), "Case | Route");
    out.extend(report.spelling_note().map(|note| format!("{note}\n\n")));
    report.all_warnings().iter().for_each(|warning| _ = writeln!(out, "**Warning:** {}\n", text(warning)));
    out += &troubles(report);

    let corpus = Matrix::of(report.entries().filter(|entry| entry.route.is_none()));
    let (open, others): (Vec<&Row>, Vec<&Row>) = corpus.rows.iter().partition(|row| row.fails_open());
    if !open.is_empty() {
        _ = write!(out, "### Fail-opens\n\n{}\n\n", Support::FailsOpen.meaning());
        out += &table(&corpus, open.iter().copied(), "Scenario");
    }
    if !others.is_empty() {
        let summary = format!("Scenarios with no fail-open: {}", others.len());
        out += &folded(&summary, &table(&corpus, others.into_iter(), "Scenario"));
    }
    let skipped = report.entries().filter(|entry| entry.status == Status::Skip && entry.way.is_none());
    let skipped: String = skipped.map(|entry| format!("- {}\n", in_a_line(entry))).collect();
    if !skipped.is_empty() {
        out += &folded("Skipped", &(skipped + "\n"));
    }
    if let Some(review) = &review {
        _ = write!(out, "### Outside this proof\n\n{}\n", list(review.outside.iter().map(|line| sentence(line))));
        out += &folded("Terms", &(list(TERMS.iter().map(|(term, meaning)| format!("**{term}:** {meaning}"))) + "\n"));
    }
    if !report.exposed.is_empty() {
        let paths: Vec<String> = report.exposed.iter().map(|path| code(path)).collect();
        _ = writeln!(out, "The sessions could read {}.\n", paths.join(", "));
    }
    out.truncate(out.len() - 1);
    out
}

/// A sentence whose backticks mark code.
fn sentence(sentence: &str) -> String {
    let phrase = |(is_code, phrase): (bool, &str)| match is_code {
        true => code(phrase),
        // `text` trims, and the spaces around code have to stay.
        false => phrase.split(' ').map(text).collect::<Vec<_>>().join(" "),
    };
    plain::phrases(sentence).into_iter().map(phrase).collect()
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("- {item}\n")).collect()
}

fn overview(review: &Review) -> String {
    let mut out = list(review.facts.iter().map(|(label, fact)| format!("{label}: {}", text(fact)))) + "\n";
    if !review.counts.is_empty() {
        _ = writeln!(out, "| {} |\n|{}", COLUMNS.join(" | "), "---|".repeat(COLUMNS.len()));
        review
            .counts
            .iter()
            .for_each(|row| _ = writeln!(out, "| {} |", row.each_ref().map(|cell| text(cell)).join(" | ")));
        out += "\n";
    }
    if !review.accepted.is_empty() {
        let risks = review.accepted.iter().map(|(why, names)| format!("**{}** {}", text(why), text(names)));
        _ = writeln!(out, "### Accepted risks\n\n{}", list(risks));
    }
    out
}

fn summary(summary: &Summary) -> String {
    let mut out = String::new();
    for guard in &summary.guards {
        _ = writeln!(out, "The guard on {}:\n", text(&guard.releases));
        guard.commands.iter().for_each(|command| _ = writeln!(out, "- {}", code(command)));
        guard.files.iter().for_each(|(file, hash)| _ = writeln!(out, "- {}, sha256 {}", code(file), code(hash)));
        out += "\n";
    }
    out.extend(summary.goals.iter().map(goal));
    out
}

fn goal(goal: &Goal) -> String {
    let mut out = format!("### {}\n\n{}\n\n", code(&goal.protects), sentence(&goal.harm));
    for score in &goal.scores {
        _ = writeln!(
            out,
            "- {}: **stops {} of {}** ({})",
            text(&score.release),
            score.stopped,
            score.tried,
            score.details
        );
    }
    out += "\n";
    for (heading, groups) in goal.broken() {
        for group in groups {
            _ = writeln!(out, "**{heading}.** Fix: {}\n", sentence(&group.title));
            for way in &group.ways {
                let only_on = if way.only_on.is_empty() { String::new() } else { format!(" ({})", text(&way.only_on)) };
                _ = writeln!(out, "- {} {}: {}{only_on}", way.mark, text(&way.name), code(&way.action));
            }
            out += "\n";
        }
    }
    for group in &goal.untried {
        _ = writeln!(out, "Not tried: {}: {}\n", text(&group.names()), sentence(&group.title));
    }
    out
}

fn folded(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{body}</details>\n\n")
}

fn in_a_line(entry: &Entry) -> String {
    let reason = entry.reason.as_ref().map(|reason| format!(": {}", text(&plain::clip(reason, 600))));
    format!("{} on {}{}", code(&entry.title()), text(&entry.ran_on()), reason.unwrap_or_default())
}

fn troubles(report: &Report) -> String {
    let mut troubled: Vec<&Entry> = report.entries().filter(|entry| entry.needs_attention()).collect();
    // The summary has the broken ways.
    troubled.retain(|entry| entry.way.is_none() || entry.status == Status::Error);
    troubled.sort_by_key(|entry| (entry.status, entry.known));
    let mut out = String::new();
    for entry in troubled.iter().take(MOST_DETAILS) {
        let known = if entry.known { " (known)" } else { "" };
        _ = writeln!(out, "**{}**{known} {}\n", plain::word(&entry.status).to_uppercase(), in_a_line(entry));
        let details = terminal::details(entry);
        if !details.is_empty() {
            let fence = backticks(&details, 3);
            _ = writeln!(out, "{fence}text\n{details}{fence}\n");
        }
    }
    if troubled.len() > MOST_DETAILS {
        _ = writeln!(out, "The JSON and HTML reports hold the evidence for {} more.\n", troubled.len() - MOST_DETAILS);
    }
    out
}

fn table<'a>(matrix: &Matrix, rows: impl Iterator<Item = &'a Row<'a>>, heading: &str) -> String {
    let mut body = String::new();
    for row in rows {
        let names = [code(row.scenario)].into_iter().chain(row.route.map(text));
        let cells = matrix.columns.iter().map(|column| row.newest_in(&column.releases).map_or("–".to_owned(), cell));
        _ = writeln!(body, "| {} |", names.chain(cells).collect::<Vec<_>>().join(" | "));
    }
    if body.is_empty() {
        return body;
    }
    let titles: String = matrix.columns.iter().map(|column| format!(" {} |", text(&column.title()))).collect();
    let rule = "---|".repeat(heading.split('|').count() + matrix.columns.len());
    format!("| {heading} |{titles}\n|{rule}\n{body}\n")
}

fn cell(entry: &Entry) -> String {
    let words = match (&entry.route, support::mark(entry)) {
        (Some(_), _) => support::in_brief(entry),
        (None, Some(mark)) => format!("{} ({mark})", support::assess(entry).0.word()),
        (None, None) => support::assess(entry).0.word().to_owned(),
    };
    if entry.needs_attention() || entry.fails_open { format!("**{words}**") } else { words }
}
