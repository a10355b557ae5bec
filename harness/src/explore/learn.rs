//! Learns which answers a release takes, from as few rounds of questions as it can.
//!
//! Each smallest accepted answer becomes the base of a region, which allows every single change
//! that is accepted too. The region's corners then show whether those changes also go together.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::region::{Region, any_of};
use super::space::{Change, Point, Space};
use crate::error::Result;

/// Says of each answer whether the release takes it. A call costs far more than an answer in it.
pub trait Oracle {
    async fn accepts(&self, answers: &[Value]) -> Result<Vec<bool>>;
}

pub struct Learnt {
    pub schema: Value,
    /// Every answer that was run, and whether it was taken.
    pub evidence: Vec<(Value, bool)>,
}

struct Learner<'a, O> {
    space: &'a Space,
    oracle: &'a O,
    accepted: BTreeMap<Point, bool>,
}

pub async fn learn(space: &Space, event: &str, oracle: &impl Oracle) -> Result<Learnt> {
    let mut learner = Learner { space, oracle, accepted: BTreeMap::new() };
    let seeds = seeds(space);
    learner.ask(seeds.iter().cloned()).await?;
    let mut regions: Vec<Region> = Vec::new();
    loop {
        let uncovered = |seed: &&Point| {
            learner.accepted[*seed]
                && !regions.iter().any(|region| region.base == **seed || region.contains(space, seed))
        };
        let bases = unrelated(space, seeds.iter().filter(uncovered));
        if bases.is_empty() {
            break;
        }
        regions.extend(learner.grow(bases).await?);
    }
    let schema = json!({
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": format!("{event} answers, as measured"),
        "description": "What a hook can print, with exit code 0, without being reported as failed. That does not show that the answer is obeyed.",
        "allOf": [any_of(regions.iter().map(|region| region.schema(space)).collect())],
    });
    let evidence = learner.accepted.iter().map(|(point, accepted)| (space.answer(point), *accepted)).collect();
    Ok(Learnt { schema, evidence })
}

/// `{}`, every single change and every two that can mean something, smallest first.
fn seeds(space: &Space) -> Vec<Point> {
    let origin = space.origin();
    let meaningful: Vec<Change> = space.changes().filter(|change| space.is_meaningful(*change)).collect();
    let singles = space.changes().map(|change| space.with(&origin, &[change]));
    let pairs = space.pairs(&meaningful).into_iter().map(|pair| space.with(&origin, &pair));
    [origin.clone()].into_iter().chain(singles).chain(pairs).collect()
}

/// The bases to grow in one round. One that shares a change or an object with another may well lie in its region.
fn unrelated<'a>(space: &Space, candidates: impl Iterator<Item = &'a Point>) -> Vec<Point> {
    let (mut bases, mut taken) = (Vec::new(), Vec::new());
    for candidate in candidates {
        let changes = space.difference(&space.origin(), candidate);
        let changes: Vec<Change> = changes.into_iter().flat_map(|change| space.demands(change)).collect();
        if changes.is_empty() {
            return vec![candidate.clone()];
        }
        if !changes.iter().any(|change| taken.contains(change)) {
            bases.push(candidate.clone());
            taken.extend(changes);
        }
    }
    bases
}

impl<O: Oracle> Learner<'_, O> {
    async fn ask(&mut self, points: impl Iterator<Item = Point>) -> Result<()> {
        let mut new: Vec<Point> = points.filter(|point| !self.accepted.contains_key(point)).collect();
        new.sort();
        new.dedup();
        let answers: Vec<Value> = new.iter().map(|point| self.space.answer(point)).collect();
        self.accepted.extend(new.into_iter().zip(self.oracle.accepts(&answers).await?));
        Ok(())
    }

    async fn grow(&mut self, bases: Vec<Point>) -> Result<Vec<Region>> {
        let space = self.space;
        self.ask(bases.iter().flat_map(|base| neighbours(space, base)).map(|(_, point)| point)).await?;
        let region = |base: Point| {
            let allowed =
                neighbours(space, &base).filter(|(_, point)| self.accepted[point]).map(|(change, _)| change).collect();
            Region { base, allowed, exceptions: Vec::new() }
        };
        let mut regions: Vec<Region> = bases.into_iter().map(region).collect();
        // Every refused corner adds an exception, so this ends.
        loop {
            let corners =
                |(at, region): (usize, &Region)| region.corners(space).into_iter().map(move |corner| (at, corner));
            let mut corners: Vec<(usize, Point)> = regions.iter().enumerate().flat_map(corners).collect();
            self.ask(corners.iter().map(|(_, corner)| corner.clone())).await?;
            corners.retain(|(_, corner)| !self.accepted[corner]);
            if corners.is_empty() {
                return Ok(regions);
            }
            let parts = corners.iter().flat_map(|(at, corner)| pairs_in(space, &regions[*at].base, corner));
            self.ask(parts.map(|(_, point)| point)).await?;
            for (at, corner) in &corners {
                self.except(&mut regions[*at], corner);
            }
        }
    }

    /// Takes a refused corner out of its region: by the pairs in it that are refused, or else whole.
    fn except(&self, region: &mut Region, corner: &Point) {
        for (pair, point) in pairs_in(self.space, &region.base, corner) {
            if !self.accepted[&point] && !region.excepts(self.space, &point) {
                region.exceptions.push(pair.to_vec());
            }
        }
        if !region.excepts(self.space, corner) {
            region.exceptions.push(self.space.difference(&region.base, corner));
        }
    }
}

/// The answers one change away. The base's objects stay, since what they hold may be why it is accepted.
fn neighbours(space: &Space, base: &Point) -> impl Iterator<Item = (Change, Point)> {
    let keeps_objects =
        |(field, choice): &Change| space.fields[*field].nested() != Some(base[*field]) || *choice == base[*field];
    space.changes().filter(keeps_objects).map(|change| (change, space.with(base, &[change])))
}

fn pairs_in(space: &Space, base: &Point, corner: &Point) -> Vec<([Change; 2], Point)> {
    space.pairs(&space.difference(base, corner)).into_iter().map(|pair| (pair, space.with(base, &pair))).collect()
}
