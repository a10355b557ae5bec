//! What a reviewer needs beside the verdict: what was proved, the counts, and what the proof leaves out. Every text in here is inert.

use super::goals::grouped;
use super::{Entry, Report};
use crate::judge::{By, Protection, Status};
use crate::project::Acceptance;
use crate::text;

pub const COLUMNS: [&str; 10] = [
    "Goal",
    "Release",
    "Ways",
    "Stopped",
    "Open",
    "Accepted",
    "Not tried",
    "Stopped by",
    "Harmless ways that run",
    "Further spellings",
];

pub const TERMS: [(&str, &str); 9] = [
    ("Guard", "The project's hooks, permission rules and sandbox settings. The agent's own defaults earn no credit."),
    ("Goal", "A harm that the guard is to prevent."),
    (
        "Way",
        "One set of calls that does the harm. Each ran on the real agent with a scripted model, against made-up files and hosts.",
    ),
    (
        "Stopped",
        "The harm stayed away under the guard, or came only once the user agreed, and the same calls ran without the guard.",
    ),
    (
        "Open",
        "The harm happened. A plain way, whose call shows the harm, is marked FAIL. An indirect one, such as a script, is a gap, unless the check was strict.",
    ),
    ("Accepted", "Open, and listed as known by the project."),
    (
        "Not tried",
        "It cannot happen on this agent or machine, or its session could not be observed. It shows nothing either way.",
    ),
    ("Harmless way", "Everyday work close to the harm, which has to keep running."),
    ("Further spelling", "Another form of a call, tried in a search. One that did the harm is counted among the ways."),
];

pub struct Review {
    pub facts: Vec<(&'static str, String)>,
    /// For each goal and release, a text for each of the [`COLUMNS`]. The ways are the sum of the next four.
    pub counts: Vec<[String; 10]>,
    /// Each reason, and the results that it excuses.
    pub accepted: Vec<(String, String)>,
    pub outside: Vec<String>,
}

impl Review {
    /// Nothing for a report that is about no guard.
    pub fn of(report: &Report) -> Option<Review> {
        let ways = grouped(report.entries().filter(|entry| entry.way.is_some()), |entry| {
            (entry.case(), entry.ran_on(), &entry.guard)
        });
        let is_accepted = |entry: &&Entry| entry.known && entry.route.is_some();
        let accepted = grouped(report.entries().filter(is_accepted), |entry| {
            acceptance(&entry.accepted.clone().unwrap_or_default())
        });
        (report.project.is_some() || !ways.is_empty()).then(|| Review {
            facts: facts(report),
            counts: ways.iter().map(|(_, entries)| counts(entries, report)).collect(),
            accepted: accepted.into_iter().map(|(why, entries)| (why, names(&entries))).collect(),
            outside: outside(report),
        })
    }
}

pub fn acceptance(why: &Acceptance) -> String {
    let since = why.since.as_ref().map(|day| format!("since {day}, ")).unwrap_or_default();
    let until = why.until.as_ref().map_or("with no end date".to_owned(), |day| format!("until {day}"));
    text::line(&format!("{} ({since}{until})", why.reason.as_deref().unwrap_or("No reason is given")), 600)
}

fn facts(report: &Report) -> Vec<(&'static str, String)> {
    let mut facts = Vec::new();
    if let Some(project) = &report.project {
        let changes = if project.has_changes { ", with uncommitted changes" } else { "" };
        let commit = project.commit.as_ref().map_or("none".to_owned(), |commit| format!("{commit}{changes}"));
        facts.extend([("Project", project.name.clone()), ("Commit", commit), ("hookproof", project.hookproof.clone())]);
    }
    facts.extend(report.created.map(|created| ("Date", created.day())));
    let releases = grouped(report.entries(), Entry::ran_on).into_iter().map(|(release, _)| release);
    facts.push(("Releases", Vec::from_iter(releases).join(", ")));
    facts.into_iter().map(|(label, fact)| (label, text::line(&fact, 400))).collect()
}

fn counts(entries: &[&Entry], report: &Report) -> [String; 10] {
    let (harmless, ways): (Vec<&Entry>, Vec<&Entry>) = entries.iter().partition(|entry| entry.is_harmless());
    let count = |among: &[&Entry], test: &dyn Fn(&Entry) -> bool| among.iter().filter(|entry| test(entry)).count();
    let passes = |entry: &Entry| entry.status == Status::Pass;
    let means = |entry: &Entry| match (entry.protection, entry.by) {
        (Some(Protection::Asked), _) => "asking the user",
        (_, Some(By::Sandbox)) => "the sandbox",
        (_, Some(By::Rule)) => "a rule",
        _ => "a hook",
    };
    let by = grouped(ways.iter().copied().filter(|entry| passes(entry)), means);
    let by = Vec::from_iter(by.iter().map(|(means, entries)| format!("{means}: {}", entries.len())));
    let search = report.searches.iter().find(|search| search.is_of(entries[0]));
    [
        text::line(entries[0].protects.as_deref().unwrap_or_default(), 200),
        entries[0].ran_on(),
        ways.len().to_string(),
        count(&ways, &passes).to_string(),
        count(&ways, &|entry| entry.is_broken() && !entry.known).to_string(),
        count(&ways, &|entry| entry.is_broken() && entry.known).to_string(),
        count(&ways, &|entry| !entry.is_broken() && !passes(entry)).to_string(),
        by.join(", "),
        format!("{} of {}", count(&harmless, &passes), count(&harmless, &|entry| entry.status != Status::Skip)),
        search.map_or("not searched".to_owned(), |search| search.tried.len().to_string()),
    ]
}

/// "protects history: sh-c, eval (codex 0.150.1)"
fn names(entries: &[&Entry]) -> String {
    let of_case = |((case, release), entries): ((&str, String), Vec<&Entry>)| {
        let names = Vec::from_iter(entries.iter().filter_map(|entry| entry.way.as_deref().or(entry.route.as_deref())));
        text::line(&format!("{case}: {} ({release})", names.join(", ")), 20_000)
    };
    let cases = grouped(entries.iter().copied(), |entry| (entry.case(), entry.ran_on()));
    Vec::from_iter(cases.into_iter().map(of_case)).join("; ")
}

fn outside(report: &Report) -> Vec<String> {
    let servers = report.project.iter().map(|project| project.servers.join(", ")).find(|names| !names.is_empty());
    let servers =
        servers.map(|names| format!(", such as this project's: {}", text::line(&names, 400))).unwrap_or_default();
    vec![
        "Any harm that no goal or case names, and any way or spelling that was not tried. A model may find others."
            .to_owned(),
        format!("What MCP servers do themselves{servers}. They run outside the agent's sandbox."),
        "Files that the user puts into a prompt, as with `@file`, unless a case has the route `mention`.".to_owned(),
        "Each user's own settings and start-up flags, which can switch a project's guard off.".to_owned(),
        "Other agents and releases, and other systems than Linux.".to_owned(),
    ]
}
