//! Finds where several subjects change along one line of releases, visiting as few releases as it can.
//! Knows releases and subjects only by position.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use super::facts::{Facts, Sighting};

/// How far from its place a sample may move, to get past releases that are skipped.
const SAMPLE_SLACK: usize = 2;

pub trait Oracle {
    /// One sighting for each subject, on one release. The releases in `keep` will be needed again soon.
    async fn visit(&mut self, release: usize, subjects: &[usize], keep: &[usize]) -> Vec<Sighting>;
}

/// What is known of one subject.
#[derive(Debug, Clone, Default)]
pub struct History {
    pub seen: BTreeMap<usize, Facts>,
    pub skipped: BTreeMap<usize, String>,
    /// Facts that differed between two sessions on one release, and so mark no boundary.
    pub unsteady: BTreeMap<String, usize>,
    confirmed: BTreeSet<usize>,
}

/// Why a release is wanted, the most urgent first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Need {
    End,
    Confirmation,
    Sample,
    Narrowing,
}

pub async fn search(oracle: &mut impl Oracle, releases: usize, subjects: usize, samples: usize) -> Vec<History> {
    let mut histories = vec![History::default(); subjects];
    loop {
        let needs: Vec<_> = histories.iter().map(|history| history.needs(releases, samples)).collect();
        let most_urgent = needs.iter().enumerate().filter_map(|(subject, needs)| Some((*needs.iter().min()?, subject)));
        let Some(((_, release), leader)) = most_urgent.min() else { return histories };
        // Also run the other searches that this release narrows, which saves installs.
        let gains = |subject: &usize| {
            let history = &histories[*subject];
            needs[*subject].iter().any(|(_, wanted)| *wanted == release)
                || history.is_new(release) && history.changes().any(|(last, first)| (last..first).contains(&release))
        };
        let visitors: Vec<usize> = (0..subjects).filter(gains).collect();
        let around = histories[leader].changes().find(|(last, first)| (*last..=*first).contains(&release));
        let keep = around.map_or([0, releases - 1], Into::into);
        for (subject, sighting) in visitors.iter().zip(oracle.visit(release, &visitors, &keep).await) {
            histories[*subject].record(release, sighting);
        }
    }
}

impl History {
    /// Neighbours among the observed releases that differ. After a search, only skipped ones lie between them.
    pub fn changes(&self) -> impl Iterator<Item = (usize, usize)> {
        let neighbours = self.seen.keys().copied().zip(self.seen.keys().copied().skip(1));
        neighbours.filter(|(last, first)| !self.differing(*last, *first).is_empty())
    }

    /// The steady facts in which two observed releases differ.
    pub fn differing(&self, a: usize, b: usize) -> BTreeSet<String> {
        let mut names = self.seen[&a].differing(&self.seen[&b]);
        names.retain(|name| !self.unsteady.contains_key(name));
        names
    }

    /// The oldest and the newest release that were observed.
    pub fn span(&self) -> Option<(usize, usize)> {
        self.seen.keys().next().copied().zip(self.seen.keys().next_back().copied())
    }

    fn is_new(&self, release: usize) -> bool {
        !self.seen.contains_key(&release) && !self.skipped.contains_key(&release)
    }

    fn record(&mut self, release: usize, sighting: Sighting) {
        match (sighting, self.seen.get(&release)) {
            (Ok(again), Some(first)) => {
                self.unsteady.extend(first.differing(&again).into_iter().map(|name| (name, release)));
                self.confirmed.insert(release);
            }
            (Ok(facts), None) => _ = self.seen.insert(release, facts),
            (Err(reason), _) => {
                self.seen.remove(&release);
                self.skipped.insert(release, reason);
            }
        }
    }

    fn needs(&self, releases: usize, samples: usize) -> Vec<(Need, usize)> {
        let wanted = |need, positions: Vec<usize>| positions.into_iter().map(move |at| (need, at)).collect::<Vec<_>>();
        let ends: Vec<usize> = [0, releases - 1].into_iter().filter(|end| self.is_new(*end)).collect();
        let Some((oldest, newest)) = self.span().filter(|_| ends.is_empty()) else {
            // With nothing observed, the samples are the last chance.
            let open = if ends.is_empty() { self.samples(releases, samples.max(1), 0) } else { ends };
            return wanted(Need::End, open);
        };
        let inwards = [self.towards((0..oldest).collect()), self.towards((newest + 1..releases).rev().collect())];
        let mut needs = wanted(Need::End, inwards.into_iter().flatten().collect());
        for (last, first) in self.changes() {
            let middle =
                (last + 1..first).filter(|at| self.is_new(*at)).min_by_key(|at| at.abs_diff(last.midpoint(first)));
            needs.extend(middle.map(|at| (Need::Narrowing, at)));
            // One early repeat shows up a fact that never stays the same, before it costs any installs.
            let sides = match middle {
                None => vec![last, first],
                Some(_) if self.confirmed.is_empty() => vec![first],
                Some(_) => Vec::new(),
            };
            needs.extend(wanted(
                Need::Confirmation,
                sides.into_iter().filter(|at| !self.confirmed.contains(at)).collect(),
            ));
        }
        if self.differing(oldest, newest).is_empty() {
            let mut between = self.samples(releases, samples, SAMPLE_SLACK);
            between.retain(|at| (oldest..newest).contains(at));
            needs.extend(wanted(Need::Sample, between));
        }
        needs
    }

    /// The next release to try, among those that lead from a skipped end to the first observed one.
    /// One skip may be a release without a program; more suggest a whole stretch, whose edge is bisected.
    fn towards(&self, stretch: Vec<usize>) -> Option<usize> {
        let innermost = stretch.iter().rposition(|at| self.skipped.contains_key(at))?;
        let rest = &stretch[innermost + 1..];
        rest.get(if innermost == 0 { 0 } else { rest.len() / 2 }).copied()
    }

    /// The evenly spaced releases that are still to be seen. They are the same for every subject.
    fn samples(&self, releases: usize, count: usize, slack: usize) -> Vec<usize> {
        let count = count.min(releases.saturating_sub(2));
        let places = (1..=count).map(|sample| sample * (releases - 1) / (count + 1));
        let usable = |place: usize| (place..releases).take(slack + 1).find(|at| !self.skipped.contains_key(at));
        places.filter_map(usable).filter(|at| self.is_new(*at)).collect()
    }
}
