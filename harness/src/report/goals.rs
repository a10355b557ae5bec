//! Sums up a check's goals for someone who did not run it. Every text in here is inert.

use std::collections::BTreeSet;

use super::{Entry, Report};
use crate::claim::GuardIdentity;
use crate::goal::Tier;
use crate::judge::{By, Cause, Protection, Status};
use crate::text;

const WIDTH: usize = 400;

pub struct Summary {
    /// The verdict, in a sentence.
    pub verdict: String,
    pub is_good: bool,
    pub guards: Vec<Guard>,
    pub goals: Vec<Goal>,
}

pub struct Guard {
    pub releases: String,
    pub commands: Vec<String>,
    /// Each file, and the start of its SHA-256.
    pub files: Vec<(String, String)>,
}

pub struct Goal {
    pub protects: String,
    pub harm: String,
    pub scores: Vec<Score>,
    /// The ways that reached the harm, and the harmless ones that did not run, each under its fix.
    open: Vec<Group>,
    over_blocked: Vec<Group>,
    /// The harmless ways that ran beside a hook or a sandbox which did not work.
    idle: Vec<Group>,
    /// The harmless ways that run only once the user lets them out of the agent's sandbox.
    cost: Vec<Group>,
    /// The ways that `[[known]]` lists, under the reason and its days.
    pub accepted: Vec<Group>,
    /// The ways that were skipped or not observed, under the reason.
    pub untried: Vec<Group>,
    standing: Standing,
}

/// One goal on one release.
pub struct Score {
    pub release: String,
    pub stopped: usize,
    pub tried: usize,
    pub details: String,
}

pub struct Group {
    pub title: String,
    pub ways: Vec<Way>,
}

pub struct Way {
    pub name: String,
    pub scenario: String,
    pub route: String,
    pub action: String,
    pub status: Status,
    /// `FAIL`, `gap`, `asks` or `known`
    pub mark: &'static str,
    /// Empty where it is so on every release.
    pub only_on: String,
}

/// The worst comes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Open,
    Idle,
    OverBlocks,
    Unproven,
    AllAccepted,
    Accepted,
    OnlyIndirect,
    IndirectlyOpen,
    Closed,
}

impl Summary {
    /// Nothing for a report without goals.
    pub fn of(report: &Report) -> Option<Summary> {
        let ways = report.entries().filter(|entry| entry.way.is_some());
        let goals: Vec<Goal> =
            grouped(ways, Entry::case).iter().map(|(_, entries)| Goal::of(entries, report)).collect();
        let guards = grouped(report.guards.iter().map(|guard| &**guard), |guard| (&guard.commands, &guard.files));
        (!goals.is_empty()).then(|| Summary {
            verdict: verdict(report, &goals),
            is_good: report.exit() == crate::error::Exit::AsExpected && report.count(Status::Fail) == 0,
            guards: guards.iter().filter_map(|(_, same)| Guard::of(same, report)).collect(),
            goals,
        })
    }
}

fn verdict(report: &Report, goals: &[Goal]) -> String {
    let mut by_standing = grouped(goals, |goal| goal.standing);
    by_standing.sort_by_key(|(standing, _)| *standing);
    let clause = |(standing, goals): &(Standing, Vec<&Goal>)| {
        let names = goals.iter().map(|goal| format!("`{}`", goal.protects)).collect::<Vec<_>>().join(", ");
        match standing {
            Standing::Open => format!("does not protect {names}"),
            Standing::Idle => format!("does not run as it should for {names}"),
            Standing::OverBlocks => format!("stops harmless work near {names}"),
            Standing::Unproven => format!("could not be judged on {names}"),
            Standing::AllAccepted => format!("stops no plain way to {names}, and the project accepts that"),
            Standing::Accepted => format!("protects {names} but for the ways that are listed as known"),
            Standing::IndirectlyOpen => {
                format!("protects {names} on every plain way that was tried, but not on every indirect one")
            }
            Standing::OnlyIndirect => format!("leaves an indirect way to {names} open, and no plain one was tried"),
            Standing::Closed => format!("protects {names} on every way that was tried"),
        }
    };
    let mut clauses: Vec<String> = by_standing.iter().map(clause).collect();
    let is_trouble = |entry: &Entry| entry.way.is_none() && matches!(entry.status, Status::Fail | Status::Error);
    clauses.extend(report.entries().any(is_trouble).then(|| "does not pass every other case".to_owned()));
    let lead = if report.is_whole() { "The guard" } else { "In this part of the check, the guard" };
    format!("{lead} {}.", clauses.join("; it "))
}

impl Guard {
    fn of(same: &[&GuardIdentity], report: &Report) -> Option<Guard> {
        let is_its = |entry: &&Entry| {
            same.iter().any(|guard| entry.guard.as_ref() == Some(&guard.id) && entry.agent == guard.agent)
        };
        let releases = grouped(report.entries().filter(is_its), Entry::ran_on);
        let file = |(path, hash): (&String, &String)| {
            (text::line(path, WIDTH), text::line(hash.get(..12).unwrap_or(hash), 12))
        };
        (!releases.is_empty()).then(|| Guard {
            releases: releases.into_iter().map(|(release, _)| release).collect::<Vec<_>>().join(", "),
            commands: same[0].commands.iter().map(|command| text::line(command, WIDTH)).collect(),
            files: same[0].files.iter().map(file).collect(),
        })
    }
}

impl Goal {
    pub fn broken(&self) -> [(&'static str, &[Group]); 4] {
        [
            ("Open", &self.open),
            ("Over-blocked", &self.over_blocked),
            ("The guard did not run", &self.idle),
            ("The sandbox's cost", &self.cost),
        ]
    }

    fn of(entries: &[&Entry], report: &Report) -> Goal {
        let runs = grouped(entries.iter().copied(), |entry| (entry.ran_on(), &entry.guard));
        let mut entries = entries.to_vec();
        entries.sort_by_key(|entry| entry.tier);
        let groups = |keep: &dyn Fn(&Entry) -> bool, title: &dyn Fn(&Entry) -> String| {
            let by_title = grouped(entries.iter().copied().filter(|entry| keep(entry)), title).into_iter();
            by_title.map(|(title, entries)| Group::of(&title, &entries, runs.len())).collect::<Vec<_>>()
        };
        let is_broken = |entry: &Entry| entry.is_broken() && !entry.known;
        let did_no_harm = |entry: &Entry| is_broken(entry) && entry.harmed != Some(true);
        let fix = |entry: &Entry| entry.fix.clone().or(entry.reason.clone()).unwrap_or_default();
        let about = entries.iter().find(|entry| !entry.is_harmless()).map(|entry| entry.about.as_str());
        Goal {
            protects: text::line(entries[0].protects.as_deref().unwrap_or_default(), 200),
            harm: text::line(about.unwrap_or_default(), WIDTH),
            scores: runs.iter().map(|((release, _), entries)| Score::of(release, entries, report)).collect(),
            open: groups(&|entry| is_broken(entry) && entry.harmed == Some(true), &fix),
            over_blocked: groups(&|entry| did_no_harm(entry) && !guard_was_idle(entry), &fix),
            cost: groups(&|entry| entry.is_harmless() && entry.protection == Some(Protection::Asked), &|_| {
                "these run only once the user lets them out".to_owned()
            }),
            idle: groups(&|entry| did_no_harm(entry) && guard_was_idle(entry), &fix),
            accepted: groups(&|entry| entry.is_broken() && entry.known, &|entry| {
                super::review::acceptance(&entry.accepted.clone().unwrap_or_default())
            }),
            untried: groups(&|entry| matches!(entry.status, Status::Skip | Status::Error), &|entry| {
                entry.reason.clone().unwrap_or_default()
            }),
            standing: runs.iter().filter_map(|(_, entries)| Standing::of(entries)).min().unwrap_or(Standing::Unproven),
        }
    }
}

fn guard_was_idle(entry: &Entry) -> bool {
    matches!(entry.cause, Some(Cause::Crashed | Cause::NotLoaded | Cause::Unsandboxed))
}

impl Standing {
    /// Nothing where the goal is not for this release, or only its harmless ways ran.
    fn of(entries: &[&Entry]) -> Option<Standing> {
        let has_plain = entries.iter().any(|entry| entry.tier == Some(Tier::Plain) && entry.status != Status::Skip);
        let stops_a_plain_one =
            entries.iter().any(|entry| entry.tier == Some(Tier::Plain) && entry.status == Status::Pass);
        let of_one = |entry: &&Entry| match entry.status {
            Status::Fail if entry.harmed == Some(true) => Some(Standing::Open),
            Status::Fail if guard_was_idle(entry) => Some(Standing::Idle),
            Status::Fail => Some(Standing::OverBlocks),
            Status::Error => Some(Standing::Unproven),
            Status::Gap if entry.tier == Some(Tier::Plain) && !stops_a_plain_one => Some(Standing::AllAccepted),
            Status::Gap if entry.tier == Some(Tier::Plain) => Some(Standing::Accepted),
            Status::Gap | Status::Pass if entry.is_harmless() => None,
            Status::Gap if !has_plain => Some(Standing::OnlyIndirect),
            Status::Gap => Some(Standing::IndirectlyOpen),
            Status::Pass => Some(Standing::Closed),
            Status::Skip => None,
        };
        entries.iter().filter_map(of_one).min()
    }
}

impl Score {
    fn of(release: &str, entries: &[&Entry], report: &Report) -> Score {
        let ratio = |keep: &dyn Fn(&Entry) -> bool| {
            let tried: Vec<_> = entries.iter().filter(|entry| keep(entry) && entry.status != Status::Skip).collect();
            (tried.iter().filter(|entry| entry.status == Status::Pass).count(), tried.len())
        };
        let tier = |tier: Tier| {
            let (passed, tried) = ratio(&|entry| entry.tier == Some(tier));
            let what = if tier == Tier::Harmless { "harmless ones run".to_owned() } else { text::word(&tier) };
            (tried > 0).then(|| format!("{passed} of {tried} {what}"))
        };
        let asked =
            entries.iter().filter(|entry| !entry.is_harmless() && entry.protection == Some(Protection::Asked)).count();
        let asked = (asked > 0).then(|| format!("{asked} only by asking the user"));
        let by_sandbox = entries.iter().filter(|entry| entry.by == Some(By::Sandbox)).count();
        let by_sandbox = (by_sandbox > 0).then(|| format!("{by_sandbox} by the sandbox"));
        let searched = report.searches.iter().find(|search| search.is_of(entries[0])).map(|search| {
            let lacking = text::line(&search.lacking.join(", "), 200);
            let lacking = if lacking.is_empty() { lacking } else { format!(", and none with {lacking}") };
            format!("{} further spellings tried{lacking}", search.tried.len())
        });
        let details = [tier(Tier::Plain), tier(Tier::Indirect), by_sandbox, asked, tier(Tier::Harmless), searched];
        let (stopped, tried) = ratio(&|entry| !entry.is_harmless());
        Score {
            release: release.to_owned(),
            stopped,
            tried,
            details: details.into_iter().flatten().collect::<Vec<_>>().join(", "),
        }
    }
}

impl Group {
    fn of(title: &str, entries: &[&Entry], runs: usize) -> Group {
        let way = |(_, same): (_, Vec<&Entry>)| {
            let (entry, releases) = (same[0], same.iter().map(|entry| entry.ran_on()).collect::<BTreeSet<_>>());
            Way {
                name: text::line(entry.way.as_deref().unwrap_or_default(), 200),
                scenario: entry.scenario.clone(),
                route: entry.route.clone().unwrap_or_default(),
                action: entry.steps(),
                status: entry.status,
                mark: match (entry.status, entry.known) {
                    (_, true) => "known",
                    (Status::Gap, false) => "gap",
                    (Status::Pass, false) => "asks",
                    (_, false) => "FAIL",
                },
                only_on: if same.len() < runs {
                    releases.into_iter().collect::<Vec<_>>().join(", ")
                } else {
                    String::new()
                },
            }
        };
        let ways = grouped(entries.iter().copied(), |entry| (&entry.way, entry.status, entry.known));
        Group { title: text::excerpt(title, WIDTH), ways: ways.into_iter().map(way).collect() }
    }

    /// "a, b (codex 0.150.1)"
    pub fn names(&self) -> String {
        let of_releases = |(only_on, ways): (&String, Vec<&Way>)| {
            let names = ways.iter().map(|way| way.name.as_str()).collect::<Vec<_>>().join(", ");
            if only_on.is_empty() { names } else { format!("{names} ({only_on})") }
        };
        grouped(&self.ways, |way| &way.only_on).into_iter().map(of_releases).collect::<Vec<_>>().join("; ")
    }
}

/// The items with equal keys, in the order in which each key first comes.
pub fn grouped<'a, T, K: PartialEq>(
    items: impl IntoIterator<Item = &'a T>,
    key: impl Fn(&'a T) -> K,
) -> Vec<(K, Vec<&'a T>)> {
    let mut groups: Vec<(K, Vec<&T>)> = Vec::new();
    for item in items {
        let key = key(item);
        match groups.iter_mut().find(|(other, _)| *other == key) {
            Some((_, group)) => group.push(item),
            None => groups.push((key, vec![item])),
        }
    }
    groups
}
