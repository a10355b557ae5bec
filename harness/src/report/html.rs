//! A report as the support matrix: one page that needs no other file.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use askama::Template;

use super::goals::Summary;
use super::matrix::{self, Column, Look, Matrix, Release, Row};
use super::review::Review;
use super::support::Support;
use super::{Entry, Report, Timestamp, terminal};
use crate::agent::Agent;
use crate::judge::Status;
use crate::text::{self, phrases};

const WIDTH: usize = 2000;
const SCREEN_WIDTH: usize = 8000;
const LONGEST_FRAGMENT: usize = 200;

/// Every text in here is inert already, and the template escapes it.
#[derive(Template)]
#[template(path = "matrix.html")]
struct Page {
    style: &'static str,
    script: &'static str,
    tally: String,
    summary: Option<Summary>,
    review: Option<Review>,
    last_word: Option<String>,
    changes: Vec<(&'static str, Vec<String>)>,
    day: Option<String>,
    missing: Option<String>,
    warnings: Vec<String>,
    exposed: Vec<String>,
    agents: Vec<Heading>,
    width: usize,
    groups: Vec<Group>,
}

struct Heading {
    title: String,
    /// Each column's releases, and how many those are.
    columns: Vec<(String, usize)>,
    newest: String,
    /// How many behaviours have each word on the newest release.
    shares: Vec<(Support, usize)>,
}

struct Group {
    name: String,
    lines: Vec<Line>,
}

struct Line {
    id: String,
    name: String,
    about: String,
    differs: bool,
    fails_open: bool,
    cells: Vec<Cell>,
}

struct Cell {
    span: usize,
    opens_agent: bool,
    agent: String,
    range: String,
    support: Support,
    note: String,
    mark: Option<&'static str>,
    is_silent: bool,
    evidence: Option<CellDetails>,
}

struct CellDetails {
    version: String,
    facts: Vec<(String, String)>,
    again: String,
}

pub fn render(report: &Report) -> String {
    let matrix = Matrix::of(report.entries());
    let agents: Vec<&[Column]> = matrix.columns.chunk_by(|a, b| a.agent() == b.agent()).collect();
    let group = |rows: &[Row]| Group {
        name: text::line(rows[0].group(), 200),
        lines: rows.iter().map(|row| line(row, &agents)).collect(),
    };
    let page = Page {
        style: include_str!("../../templates/matrix.css"),
        script: include_str!("../../templates/matrix.js"),
        tally: tally(report),
        summary: Summary::of(report),
        review: Review::of(report),
        last_word: report.last_word(),
        changes: report.changes(),
        day: report.created.map(Timestamp::day),
        missing: report.incompleteness(),
        warnings: report.all_warnings(),
        exposed: report.exposed.iter().map(|path| text::line(path, WIDTH)).collect(),
        agents: agents.iter().map(|columns| heading(columns, &matrix.rows)).collect(),
        width: matrix.columns.len(),
        groups: matrix.rows.chunk_by(|a, b| a.group() == b.group()).map(group).collect(),
    };
    page.render().expect("the page holds only text and numbers") + "\n"
}

/// Not in the words of a test run: beside a fail-open, "passed" would mislead.
fn tally(report: &Report) -> String {
    let words = [
        (Status::Pass, "as expected"),
        (Status::Fail, "unexpected"),
        (Status::Gap, "with a gap"),
        (Status::Error, "not observed"),
        (Status::Skip, "skipped"),
    ];
    let present = words.into_iter().filter(|(status, _)| *status == Status::Pass || report.count(*status) > 0);
    present.map(|(status, words)| format!("{} {words}", report.count(status))).collect::<Vec<_>>().join(", ")
}

fn title(agent: &str) -> String {
    agent.parse::<Agent>().map_or_else(|_| text::line(agent, 40), |agent| agent.title().to_owned())
}

fn releases<'a>(columns: &[Column<'a>]) -> Vec<Release<'a>> {
    columns.iter().flat_map(|column| column.releases.iter().copied()).collect()
}

fn heading(columns: &[Column], rows: &[Row]) -> Heading {
    let newest = *releases(columns).last().expect("a column has a release");
    let share = |support| (support, rows.iter().filter(|row| row.look(&newest).support == support).count());
    Heading {
        title: title(newest.agent),
        columns: columns.iter().map(|column| (matrix::range(&column.releases), column.releases.len())).collect(),
        newest: matrix::range(&[newest]),
        shares: Support::ALL.into_iter().map(share).filter(|(_, count)| *count > 0).collect(),
    }
}

fn line(row: &Row, agents: &[&[Column]]) -> Line {
    let look = |column: &Column| -> Look { row.look(&column.releases[0]) };
    let mut cells = Vec::new();
    for columns in agents {
        for (at, run) in columns.chunk_by(|a, b| look(a) == look(b)).enumerate() {
            let (look, releases) = (look(&run[0]), releases(run));
            cells.push(Cell {
                span: run.len(),
                opens_agent: at == 0,
                agent: title(run[0].agent()),
                range: matrix::range(&releases),
                support: look.support,
                note: look.cause.map_or(look.note.to_owned(), |cause| text::word(&cause)),
                mark: look.mark,
                is_silent: look.is_silent,
                evidence: row.newest_in(&releases).map(|entry| evidence(entry, &releases)),
            });
        }
    }
    let within_group = if row.group().is_empty() { None } else { row.scenario.split_once('/').map(|(_, rest)| rest) };
    let about = row.entries().filter(|entry| !entry.about.is_empty()).max_by_key(|entry| entry.created);
    Line {
        id: row_id(row.scenario, row.route),
        name: text::line(row.way.map(|(_, way)| way).or(row.route).or(within_group).unwrap_or(row.scenario), 200),
        about: about.map(|entry| text::line(&describe(entry), 600)).unwrap_or_default(),
        differs: row.differs(),
        fails_open: row.fails_open(),
        cells,
    }
}

/// A way is told by its action, since all of a goal's have the same harm.
fn describe(entry: &Entry) -> String {
    entry.tier.map_or_else(|| entry.about.clone(), |tier| format!("{}: `{}`", text::word(&tier), entry.steps()))
}

fn row_id(scenario: &str, route: Option<&str>) -> String {
    [scenario].into_iter().chain(route).map(fragment).collect::<Vec<_>>().join("@")
}

/// A name as part of a link, which stays the same from one report to the next.
fn fragment(name: &str) -> String {
    let spell = |byte: u8| match byte.is_ascii_alphanumeric() || b"/-_.".contains(&byte) {
        true => char::from(byte).to_string(),
        false => format!("~{byte:02x}"),
    };
    let mut spelled: String = name.bytes().take(LONGEST_FRAGMENT).map(spell).collect();
    if name.len() > LONGEST_FRAGMENT {
        spelled += &format!("~~{:x}", BuildHasherDefault::<DefaultHasher>::new().hash_one(name));
    }
    spelled
}

fn evidence(entry: &Entry, releases: &[Release]) -> CellDetails {
    let mut facts: Vec<(String, String)> = Vec::new();
    facts.extend(entry.reason.clone().map(|reason| (text::word(&entry.status), reason)));
    if entry.observation.is_some() && entry.way.is_none() {
        facts.push(("hook meant to".to_owned(), text::word(&entry.means)));
    }
    facts.extend(terminal::findings(entry));
    let others = releases.iter().filter(|release| *release.version != entry.version);
    let others: Vec<String> = others.map(|release| release.version.to_string()).collect();
    facts.extend((!others.is_empty()).then(|| ("the same on".to_owned(), others.join(", "))));
    facts.extend(entry.created.map(|created| ("measured".to_owned(), created.day())));
    let shown = |(label, value): &(String, String)| {
        let width = if label == terminal::SCREEN { SCREEN_WIDTH } else { WIDTH };
        (text::line(label, 40), text::inert(&text::clip(value.trim_end(), width)))
    };
    CellDetails {
        version: text::line(&entry.version.to_string(), 80),
        facts: facts.iter().map(shown).collect(),
        again: text::inert(&entry.again),
    }
}

impl Support {
    fn class(self) -> String {
        self.word().replace(' ', "-")
    }
}
