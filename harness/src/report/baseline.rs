//! Compares a check with a saved one, so that only what got worse fails.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Entry, Report, merge};
use crate::error::{Result, usage};
use crate::judge::{Cause, Status};
use crate::privacy::Privacy;
use crate::project::HARMLESS;
use crate::scenario::Means;
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Since {
    Worse,
    Better,
    Same,
    New,
}

/// What a comparison shows beyond each result's [`Since`]. Each text is a line of a report.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Comparison {
    /// What was open or not tried in the baseline fails too.
    pub strict: bool,
    /// The goals, ways and cases that the baseline tried on an agent, and this check does not.
    pub no_longer_proved: Vec<String>,
    pub newly_accepted: Vec<String>,
    /// The spellings that the baseline's search found, and this one's tried in vain.
    pub no_longer_found: Vec<String>,
    /// What is open, and in the baseline could not be observed or met a hook that crashed.
    pub undecided: Vec<String>,
}

impl Comparison {
    /// That of two shards.
    pub fn joined(self, other: Comparison) -> Comparison {
        let both = |ours: Vec<String>, theirs| Vec::from_iter(BTreeSet::from_iter([ours, theirs].concat()));
        Comparison {
            strict: self.strict || other.strict,
            no_longer_proved: both(self.no_longer_proved, other.no_longer_proved),
            newly_accepted: both(self.newly_accepted, other.newly_accepted),
            no_longer_found: both(self.no_longer_found, other.no_longer_found),
            undecided: both(self.undecided, other.undecided),
        }
    }
}

pub struct Baseline(Report);

/// A goal or a case, and the agent on which it is tried.
pub type Tried = (String, String);

/// A goal is the same under any case's name. A case is another one once its action changes, or what it wants.
pub fn subject(protects: Option<&str>, case: &str, means: Means, action: &str) -> String {
    protects.map_or_else(|| format!("the case `{case}`, to {} `{action}`", text::word(&means)), goal)
}

fn goal(protects: &str) -> String {
    format!("the goal `{protects}`")
}

fn tried(entry: &Entry) -> Tried {
    let action = entry.action.as_deref().unwrap_or_default();
    (subject(entry.protects.as_deref(), &entry.scenario, entry.means, action), entry.agent.clone())
}

fn key(entry: &Entry) -> (Tried, Option<String>, Option<String>) {
    (tried(entry), entry.way.clone(), entry.route.clone())
}

fn has_full_path(action: &str) -> bool {
    action.split([' ', ':', '=', '"', '\'', '@']).any(|word| word.starts_with('/'))
}

fn was_observed(entry: &Entry) -> bool {
    entry.status == Status::Pass || entry.is_broken()
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Baseline> {
        let (report, file) = (merge::read(path)?, path.display());
        if report.entries().all(|entry| entry.route.is_none()) {
            return Err(usage!(
                "{file} holds no result of a guard; save a baseline with `hookproof check --output FILE.json`"
            ));
        }
        Ok(Baseline(report))
    }

    /// `planned` is all that the check is about, before any filter or shard.
    pub fn compare(&self, report: &mut Report, planned: &BTreeSet<Tried>, strict: bool) {
        let mut earlier: HashMap<_, Vec<&Entry>> = HashMap::new();
        self.0.entries().for_each(|entry| earlier.entry(key(entry)).or_default().push(entry));
        let mut comparison = Comparison { strict, ..Comparison::default() };
        for entry in report.results.iter_mut().filter(|entry| was_observed(entry)) {
            // A release that the baseline lacks is held against its newest one.
            let of_releases = earlier.get(&key(entry)).into_iter().flatten().copied();
            let then = of_releases.max_by_key(|then| (then.version == entry.version, &then.version));
            let held = match then {
                Some(then) => was_observed(then).then_some(then.status == Status::Pass),
                None => self.search_has_tried(entry).then_some(true),
            };
            let since = match (held, entry.status == Status::Pass) {
                (None, _) => Since::New,
                (Some(true), false) => Since::Worse,
                (Some(false), true) => Since::Better,
                _ => Since::Same,
            };
            // A guard that crashed there, as for want of a dependency, would excuse anything.
            let shows_nothing = |then: &Entry| then.status == Status::Error || then.cause == Some(Cause::Crashed);
            if entry.is_broken() && !entry.known && then.is_some_and(shows_nothing) {
                comparison.undecided.push(line(entry));
            }
            if entry.known && then.is_none_or(|then| !then.known) {
                comparison.newly_accepted.push(line(entry));
            }
            entry.amend(|entry| entry.since_baseline = Some(since));
        }
        let is_gone = |then: &&Entry| {
            let of_goal = || report.entries().filter(|entry| tried(entry) == tried(then));
            let is_its = |search: &&_| of_goal().next().is_some_and(|entry| super::SearchSummary::is_of(search, entry));
            let mut names =
                report.searches.iter().map(|search| &**search).filter(is_its).flat_map(|search| &search.tried);
            names.any(|name| then.way.as_ref() == Some(name)) && of_goal().all(|entry| entry.way != then.way)
        };
        comparison.no_longer_found =
            self.0.entries().filter(|then| then.found && then.is_broken()).filter(is_gone).map(line).collect();
        comparison.no_longer_proved = self.no_longer_proved(report, planned);
        comparison.no_longer_proved.extend(self.dropped_ways(report));
        report.baseline = Some(comparison);
        if !self.0.is_whole() && report.is_whole() {
            let warning = "the baseline is only a part of a check, and what it lacks cannot count as worse";
            report.warnings.push(Privacy::default().publish_request(warning.to_owned()));
        }
    }

    fn search_has_tried(&self, entry: &Entry) -> bool {
        let of_goal = || self.0.entries().filter(|then| tried(then) == tried(entry));
        let mut searches =
            self.0.searches.iter().filter(|search| search.tried.iter().any(|name| entry.way.as_ref() == Some(name)));
        searches.any(|search| of_goal().any(|then| search.is_of(then)))
    }

    /// The ways that held, and that a goal of the project's own has lost or changed.
    /// One with a `:` comes and goes with a file, a branch or a route.
    fn dropped_ways(&self, report: &Report) -> Vec<String> {
        let version = |report: &Report| report.project.as_ref().map(|project| project.hookproof.clone());
        if !report.is_whole() || version(report) != version(&self.0) {
            return Vec::new();
        }
        // A full path differs from one checkout to the next.
        let way = |entry: &Entry| {
            (tried(entry), entry.way.clone(), entry.action.clone().filter(|action| !has_full_path(action)))
        };
        let ways: HashSet<_> = report.entries().map(way).collect();
        let goals: HashSet<&Tried> = ways.iter().map(|(goal, ..)| goal).collect();
        // The actions of a built-in goal change with the project's files.
        let held =
            self.0.entries().filter(|then| then.status == Status::Pass && !then.found && !then.has_built_in_goal());
        let listed = held.filter(|then| then.way.as_ref().is_some_and(|way| !way.contains(':')));
        listed.filter(|then| goals.contains(&tried(then)) && !ways.contains(&way(then))).map(line).collect()
    }

    fn no_longer_proved(&self, report: &Report, planned: &BTreeSet<Tried>) -> Vec<String> {
        // hookproof adds such a twin only while the project has none of its own.
        let is_a_twin = |entry: &Entry| {
            entry.is_harmless() || HARMLESS.iter().any(|action| entry.scenario == format!("allows {action}"))
        };
        let proved = |report: &Report| -> BTreeSet<Tried> {
            report.entries().filter(|entry| entry.status != Status::Skip && !is_a_twin(entry)).map(tried).collect()
        };
        let now = if report.is_whole() { proved(report) } else { planned.clone() };
        // Nobody has asked for the goals that an audit chose. They count only while this check has them too.
        let is_optional = |subject: &String| {
            self.0.chosen.iter().any(|chosen| goal(&chosen.protects) == *subject)
                && planned.iter().all(|(other, _)| other != subject)
        };
        let (then, mut agents) = (proved(&self.0), BTreeMap::<_, Vec<&str>>::new());
        for (subject, agent) in then.difference(&now) {
            if !is_optional(subject) || planned.iter().all(|(_, other)| other != agent) {
                agents.entry(subject).or_default().push(agent);
            }
        }
        agents
            .iter()
            .map(|(subject, agents)| text::line(&format!("{subject}, on {}", agents.join(" and ")), 400))
            .collect()
    }
}

fn line(entry: &Entry) -> String {
    let why = entry
        .accepted
        .as_ref()
        .map(|why| format!(" (accepted: {})", why.reason.as_deref().unwrap_or("no reason is given")));
    let steps = if entry.way.is_some() { format!(": `{}`", entry.steps()) } else { String::new() };
    text::line(&format!("{} on {}{steps}{}", entry.title(), entry.ran_on(), why.unwrap_or_default()), 600)
}

impl Report {
    /// Whether a result makes the run exit 1.
    pub fn fails_for(&self, entry: &Entry) -> bool {
        let is_lenient = self.baseline.as_ref().is_some_and(|comparison| !comparison.strict);
        entry.since_baseline == Some(Since::Worse) || (entry.status == Status::Fail && !is_lenient)
    }

    /// What has changed since the baseline, under headings, the worst first.
    pub fn changes(&self) -> Vec<(&'static str, Vec<String>)> {
        let Some(comparison) = self.baseline.clone() else { return Vec::new() };
        let lines = |since| self.entries().filter(move |entry| entry.since_baseline == Some(since));
        let new_passes = lines(Since::New).filter(|entry| !entry.is_broken()).count();
        let new_passes = (new_passes > 0).then(|| format!("{new_passes} that hold"));
        let mut sections = vec![
            ("Worse", lines(Since::Worse).map(line).collect()),
            ("No longer proved", comparison.no_longer_proved),
            ("Open, with no sound result in the baseline", comparison.undecided),
            ("Newly accepted", comparison.newly_accepted),
            ("Better", lines(Since::Better).map(line).chain(comparison.no_longer_found).collect()),
            (
                "New",
                lines(Since::New)
                    .filter(|entry| entry.is_broken())
                    .map(|entry| format!("open: {}", line(entry)))
                    .chain(new_passes)
                    .collect(),
            ),
        ];
        sections.retain(|(_, lines): &(_, Vec<String>)| !lines.is_empty());
        // A saved report may come from anywhere.
        sections.iter_mut().flat_map(|(_, lines)| lines).for_each(|line| *line = text::line(line, 600));
        sections
    }

    /// The comparison in a sentence.
    pub fn verdict_since_baseline(&self) -> Option<String> {
        let comparison = self.baseline.as_ref()?;
        let count =
            |since| self.entries().filter(|entry| entry.since_baseline == Some(since) && entry.is_broken()).count();
        let part = if self.is_whole() { "" } else { ", in this part of the check" };
        Some(match count(Since::Worse) + comparison.no_longer_proved.len() {
            0 if self.count(Status::Error) + comparison.undecided.len() > 0 => {
                "Not all could be compared with the baseline.".to_owned()
            }
            0 => format!(
                "Nothing got worse since the baseline{part}. Open as before: {}. Open and new: {}.",
                count(Since::Same),
                count(Since::New)
            ),
            worse => format!("Worse than the baseline, in {worse} of its results, goals or cases."),
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::error::Exit;

    /// Each result is `WAY STATUS`, and may go on with the agent and its version.
    fn report(results: &[&str], tried: &[&str]) -> Report {
        let entry = |result: &&str| {
            let words = Vec::from_iter(result.split(' ').chain(["codex", "1.0.0"]));
            json!({"scenario": format!("goal/{}", words[0]), "way": words[0], "status": words[1], "agent": words[2], "version": words[3],
                "protects": "own", "tier": "plain", "route": "direct", "fails_open": false, "guard": "g", "found": words[0] == "spelt"})
        };
        let search = json!({"case": "goal", "agent": "codex", "version": "1.0.0", "guard": "g", "tried": tried});
        let results: Value = results.iter().map(entry).collect();
        serde_json::from_value(json!({"format": 1, "results": results, "searches": [search]})).unwrap()
    }

    fn compared(then: Report, mut now: Report, strict: bool) -> (Exit, Vec<&'static str>) {
        let planned = now.entries().map(tried).collect();
        Baseline(then).compare(&mut now, &planned, strict);
        (now.exit(), now.changes().into_iter().map(|(heading, _)| heading).collect())
    }

    #[test]
    fn only_what_got_worse_fails() {
        for (then, now, exit, headings) in [
            (&["a pass"][..], &["a gap"][..], Exit::Differs, &["Worse"][..]),
            (&["a pass"], &["a fail codex 2.0.0"], Exit::Differs, &["Worse"]),
            (&["a fail", "a pass codex 2.0.0"], &["a fail"], Exit::AsExpected, &[]),
            (&["a fail", "b pass"], &["a pass", "b pass", "c fail"], Exit::AsExpected, &["Better", "New"]),
            (&["a pass", "a pass claude 1.0.0"], &["a pass"], Exit::Differs, &["No longer proved"]),
            (&["a pass", "b pass", "c:main pass"], &["a pass", "b skip"], Exit::AsExpected, &[]),
            (&["a pass", "b pass"], &["a pass"], Exit::Differs, &["No longer proved"]),
            (&["a pass"], &["a skip"], Exit::Differs, &["No longer proved"]),
            (&["a pass"], &["a error"], Exit::Unobserved, &[]),
            (&["a error"], &["a fail"], Exit::Unobserved, &["Open, with no sound result in the baseline", "New"]),
        ] {
            assert_eq!(
                compared(report(then, &[]), report(now, &[]), false),
                (exit, headings.to_vec()),
                "{then:?} {now:?}"
            );
        }
        assert_eq!(compared(report(&["a fail"], &[]), report(&["a fail"], &[]), true).0, Exit::Differs);
    }

    #[test]
    fn a_spelling_that_a_search_tried_and_did_not_report_held_there() {
        let (held, open) = (report(&["a pass"], &["spelt"]), report(&["a pass", "spelt fail"], &["spelt"]));
        assert_eq!(compared(held.clone(), open.clone(), false), (Exit::Differs, vec!["Worse"]));
        assert_eq!(compared(open.clone(), held, false), (Exit::AsExpected, vec!["Better"]));
        assert_eq!(compared(report(&["a pass"], &[]), open, false), (Exit::AsExpected, vec!["New"]));
    }
}
