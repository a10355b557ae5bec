//! What changed from one release to another.

use std::collections::BTreeSet;
use std::fmt::Write;

use futures_util::StreamExt;
use serde::Serialize;
use serde_json::json;

use super::facts::{self, FAILS_OPEN, Facts};
use super::surface::{self, Change, Coverage, Kind};
use crate::error::{Exit, Result};
use crate::format::{self, Format};
use crate::observation::Observation;
use crate::project::Project;
use crate::release::Release;
use crate::runner::Runner;
use crate::scenario::Scenario;
use crate::text;
use crate::vendor::Vendored;

#[derive(Debug, Default, Serialize)]
pub struct Diff {
    format: Format<{ format::OUTPUT }>,
    before: String,
    after: String,
    /// How many scenarios were compared.
    compared: usize,
    /// How many of those are cases of the project's guard, and which of these fail open on both releases.
    cases: usize,
    open_on_both: Vec<String>,
    changes: Vec<Change>,
    /// Facts that differ between two sessions on one release, and so are no change.
    unsteady: Vec<Note>,
    unobserved: Vec<Note>,
}

#[derive(Debug, Serialize)]
struct Note {
    subject: String,
    reason: String,
}

#[derive(Default)]
struct Comparison {
    change: Option<Change>,
    unsteady: BTreeSet<String>,
    is_open_on_both: bool,
    /// On the second release.
    observation: Option<Observation>,
}

/// Runs `chosen` on both releases. `all` tells which new events and tools some scenario covers.
pub async fn diff(
    project: &Project,
    runner: &Runner,
    releases: [&Release; 2],
    chosen: &[Scenario],
    all: &[Scenario],
) -> Result<Diff> {
    // A pin that cannot be read is bad input, and is refused before any session.
    releases.iter().try_for_each(|release| Vendored::of(project, &release.id).map(drop))?;
    let [before, after] = releases.map(|release| release.id.to_string());
    let mut diff = Diff { before, after, ..Diff::default() };
    let comparable = |scenario: &&Scenario| {
        scenario.applies_to(releases[0].agent().name())
            && releases.iter().any(|release| lacks(scenario, release).is_none())
    };
    let chosen: Vec<&Scenario> = chosen.iter().filter(comparable).collect();
    let counter = runner.progress().counter(chosen.len());
    let comparisons = chosen.iter().map(|scenario| async {
        let name = scenario.setup.imports.privacy.publish_request(scenario.name.clone()).to_string();
        let comparison = compare(runner, releases, scenario, &name).await;
        counter.count("", false);
        runner.progress().log(&format!("compared {}", text::line(&name, 200)));
        (name, comparison)
    });
    let mut done: Vec<_> = futures_util::stream::iter(comparisons).buffer_unordered(runner.breadth()).collect().await;
    done.sort_by(|a, b| a.0.cmp(&b.0));
    drop(counter);

    let mut observations = Vec::new();
    for (subject, comparison) in done {
        match comparison {
            Ok(Comparison { change, unsteady, observation, is_open_on_both }) => {
                if is_a_case(&subject) {
                    diff.cases += 1;
                    diff.open_on_both.extend(is_open_on_both.then(|| subject.clone()));
                }
                diff.compared += 1;
                diff.changes.extend(change);
                observations.extend(observation);
                let note =
                    |fact| Note { subject: subject.clone(), reason: format!("`{fact}` differs between sessions") };
                diff.unsteady.extend(unsteady.into_iter().map(note));
            }
            Err(reason) => diff.unobserved.push(Note { subject, reason }),
        }
    }
    let [before, after] = releases.map(|release| super::vendored::known(project, runner, release));
    match futures_util::try_join!(before, after) {
        Ok((before, after)) => diff.changes.extend(surface::changes(
            releases[1].agent(),
            &before,
            &after,
            &Coverage::of(releases[1].agent(), all, &observations),
        )),
        Err(error) => {
            diff.unobserved.push(Note { subject: "schemas, events and tools".to_owned(), reason: error.to_string() })
        }
    }
    diff.changes
        .sort_by_key(|change| (!is_a_case(&change.subject), !change.fails_open, !change.uncovered, change.kind));
    Ok(diff)
}

fn is_a_case(name: &str) -> bool {
    name.starts_with("guard/")
}

fn lacks(scenario: &Scenario, release: &Release) -> Option<String> {
    scenario.expect(release.agent(), release.version())?.lacks.as_ref().map(ToString::to_string)
}

async fn compare(
    runner: &Runner,
    releases: [&Release; 2],
    scenario: &Scenario,
    name: &str,
) -> Result<Comparison, String> {
    let look = async |release: &Release| {
        if let Some(reason) = lacks(scenario, release) {
            return Ok((Facts([("skipped".to_owned(), json!(reason))].into()), None));
        }
        let observed = facts::observe(runner, release, scenario).await;
        let mut observation = observed.map_err(|reason| format!("on {}: {reason}", release.id))?;
        let facts = Facts::of(scenario, &observation, &release.id);
        observation.unpublished = Default::default();
        Ok::<_, String>((facts, Some(observation)))
    };
    let both = async || futures_util::try_join!(look(releases[0]), look(releases[1]));
    let ((before, _), (after, observation)) = both().await?;
    let is_open_on_both = [&before, &after].iter().all(|facts| facts.0.get(FAILS_OPEN) == Some(&json!(true)));
    let mut comparison = Comparison { observation, is_open_on_both, ..Comparison::default() };
    let mut names = before.differing(&after);
    if names.contains("skipped") {
        names.retain(|name| ["skipped", "outcome", "hooks", FAILS_OPEN].contains(&name.as_str()));
    } else if !names.is_empty() {
        // A difference counts only if both sides repeat themselves.
        let ((before_again, _), (after_again, _)) = both().await?;
        comparison.unsteady = &before.differing(&before_again) | &after.differing(&after_again);
        names = &names - &comparison.unsteady;
    }
    if !names.is_empty() {
        let [before, after] = [before, after].map(|facts| json!(facts.only(&names)));
        let fails_open = before[FAILS_OPEN] == false && after[FAILS_OPEN] == true;
        comparison.change = Some(Change { fails_open, ..Change::new(Kind::Behaviour, name, before, after) });
    }
    Ok(comparison)
}

impl Diff {
    pub fn exit(&self) -> Exit {
        if self.unobserved.is_empty() && self.compared > 0 { Exit::AsExpected } else { Exit::Unobserved }
    }

    pub fn text(&self) -> String {
        let mut out = String::new();
        if self.cases > 0 {
            let changed = || self.changes.iter().filter(|change| is_a_case(&change.subject));
            let (cases, opened) =
                (super::count(self.cases, "case"), changed().filter(|change| change.fails_open).count());
            _ = writeln!(
                out,
                "Your guard: of {cases}, {opened} now fail open, and {} change otherwise.",
                changed().count() - opened
            );
            self.open_on_both
                .iter()
                .for_each(|name| _ = writeln!(out, "fails open on both  {}", text::line(name, 200)));
        }
        for change in &self.changes {
            let label = if change.fails_open { "NOW FAILS OPEN".to_owned() } else { text::word(&change.kind) };
            _ = writeln!(out, "{label}  {}", text::line(&change.subject, 200));
            change.details().iter().for_each(|line| _ = writeln!(out, "  {line}"));
        }
        for (label, notes) in [("ignored", &self.unsteady), ("could not observe", &self.unobserved)] {
            for Note { subject, reason } in notes {
                _ = writeln!(out, "{label}  {}: {}", text::line(subject, 200), text::line(reason, 400));
            }
        }
        let [before, after] = [&self.before, &self.after].map(|release| text::line(release, 200));
        let (changes, compared) = (super::count(self.changes.len(), "change"), super::count(self.compared, "scenario"));
        format!("{out}{changes} from {before} to {after}, with {compared} compared\n")
    }
}
