//! Lays results out: behaviours down, releases across, and runs of equal releases folded.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use semver::Version;

use super::Entry;
use super::support::{self, Support};
use crate::agent::Agent;
use crate::judge::{Cause, Status};
use crate::text;

pub struct Matrix<'a> {
    pub columns: Vec<Column<'a>>,
    pub rows: Vec<Row<'a>>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Release<'a> {
    /// Puts the agents in their usual order.
    rank: usize,
    pub agent: &'a str,
    pub version: &'a Version,
}

/// Neighbouring releases of one agent, oldest first, that are equal in every row.
pub struct Column<'a> {
    pub releases: Vec<Release<'a>>,
}

pub struct Row<'a> {
    pub scenario: &'a str,
    pub route: Option<&'a str>,
    /// For a way: the name of its case, and its own.
    pub way: Option<(&'a str, &'a str)>,
    results: BTreeMap<Release<'a>, (&'a Entry, Look<'a>)>,
}

/// All that a cell shows. Releases that look the same are folded.
#[derive(Clone, Copy, PartialEq)]
pub struct Look<'a> {
    pub support: Support,
    pub note: &'static str,
    pub mark: Option<&'static str>,
    pub is_silent: bool,
    pub cause: Option<Cause>,
    trouble: Option<&'a str>,
}

impl<'a> Matrix<'a> {
    pub fn of(entries: impl IntoIterator<Item = &'a Entry>) -> Self {
        let mut rows: Vec<Row> = Vec::new();
        let mut places = HashMap::new();
        let mut releases = BTreeSet::new();
        for entry in entries {
            let (scenario, route) = (entry.scenario.as_str(), entry.route.as_deref());
            let place = *places.entry((scenario, route)).or_insert_with(|| {
                let way = entry.way.as_deref().map(|way| (entry.case(), way));
                rows.push(Row { scenario, route, way, results: BTreeMap::new() });
                rows.len() - 1
            });
            let rank = Agent::names().iter().position(|name| *name == entry.agent).unwrap_or(usize::MAX);
            let release = Release { rank, agent: &entry.agent, version: &entry.version };
            releases.insert(release);
            // A local build may share its version with a release, and must not hide its failure.
            if rows[place].results.get(&release).is_none_or(|(held, _)| !held.needs_attention()) {
                rows[place].results.insert(release, (entry, Look::of(entry)));
            }
        }
        // Stable, so that a case's routes and ways stay in the order in which they were tried.
        rows.sort_by_key(|row| (row.group(), row.way.is_none().then_some(row.scenario)));
        let equal = |a: &Release, b: &Release| a.agent == b.agent && rows.iter().all(|row| row.look(a) == row.look(b));
        let releases: Vec<Release> = releases.into_iter().collect();
        let columns = releases.chunk_by(equal).map(|run| Column { releases: run.to_vec() }).collect();
        Matrix { columns, rows }
    }
}

impl Column<'_> {
    pub fn agent(&self) -> &str {
        self.releases[0].agent
    }

    /// "codex 0.131.0 – 0.150.1"
    pub fn title(&self) -> String {
        format!("{} {}", text::line(self.agent(), 40), range(&self.releases))
    }
}

/// "0.131.0 – 0.150.1", or the one release.
pub fn range(releases: &[Release]) -> String {
    let range = match releases {
        [] => String::new(),
        [only] => only.version.to_string(),
        // A dash would vouch for the releases between the two.
        [first, last] => format!("{}, {}", first.version, last.version),
        [first, .., last] => format!("{} – {}", first.version, last.version),
    };
    text::line(&range, 80)
}

impl<'a> Row<'a> {
    /// A guard's case, or a scenario's topic.
    pub fn group(&self) -> &'a str {
        match self.route {
            Some(_) => self.way.map_or(self.scenario, |(case, _)| case),
            None => self.scenario.split_once('/').map_or("", |(topic, _)| topic),
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = &'a Entry> {
        self.results.values().map(|(entry, _)| *entry)
    }

    pub fn look(&self, release: &Release) -> Look<'a> {
        self.at(release).map_or(Look::ABSENT, |(_, look)| look)
    }

    pub fn newest_in(&self, releases: &[Release]) -> Option<&'a Entry> {
        releases.iter().rev().find_map(|release| self.at(release)).map(|(entry, _)| entry)
    }

    fn at(&self, release: &Release) -> Option<(&'a Entry, Look<'a>)> {
        self.results.get(release).copied()
    }

    pub fn fails_open(&self) -> bool {
        self.entries().any(|entry| entry.fails_open)
    }

    /// Whether two releases, of any agents, were measured and did different things.
    pub fn differs(&self) -> bool {
        let measured = self.results.values().filter(|(_, look)| look.support != Support::NotMeasured);
        measured.map(|(_, look)| (look.support, look.note)).collect::<BTreeSet<_>>().len() > 1
    }
}

impl<'a> Look<'a> {
    const ABSENT: Look<'static> =
        Look { support: Support::NotMeasured, note: "", mark: None, is_silent: false, cause: None, trouble: None };

    fn of(entry: &'a Entry) -> Self {
        let (support, note) = support::assess(entry);
        let trouble = entry.reason.as_deref().filter(|_| entry.status == Status::Fail);
        Look {
            support,
            note,
            mark: support::mark(entry),
            is_silent: support::is_silent(entry),
            cause: entry.cause,
            trouble,
        }
    }
}
