//! Explores one event: single values, then pairs, then everything beside the answers that proved to work.

use futures_util::future::join_all;
use jsonschema::Validator;
use serde::Serialize;
use serde_json::Value;

use super::case::{Case, Cases, near_misses};
use super::finding::{self, Finding, Tried};
use super::lab::{Lab, Seen};
use super::space::Space;
use crate::error::{Result, unobserved};
use crate::judge::intent::{self, Effect, honours};
use crate::observation::HookStatus;
use crate::scenario::{Answer, Means, Scenario};
use crate::text;

/// How many working answers get every value beside them.
const GOOD_ANSWERS: usize = 2;

/// An answer about which nothing can be said, and why.
#[derive(Debug, Serialize)]
pub struct Gap {
    pub event: String,
    pub answer: String,
    pub reason: String,
}

pub struct Survey<'a> {
    pub lab: &'a Lab<'a>,
    pub space: &'a Space,
    pub schema: Validator,
    /// How many more answers may be tried.
    pub budget: usize,
    pub results: Vec<Tried>,
    pub unobserved: Vec<Gap>,
    /// Disagreements that showed only in a batch.
    pub unconfirmed: Vec<Gap>,
}

impl<'a> Survey<'a> {
    fn cases(&self) -> Cases<'a> {
        Cases { space: self.space, moment: self.lab.moment, syntax: self.lab.release.agent().dialect.syntax }
    }

    pub async fn try_given(&mut self, answers: &[Answer]) {
        let cases = self.cases();
        self.in_turn(answers.iter().map(|answer| cases.given(answer.clone())).collect()).await;
    }

    pub async fn try_generated(&mut self) {
        let cases = self.cases();
        self.in_turn([cases.singles(), cases.exits()].concat()).await;
        // Side by side, an answer shows only its status, which this agent may not report.
        if self.results.iter().any(|tried| tried.seen.status != HookStatus::Unreported) {
            let pairs = self.untried(cases.pairs());
            let seen = self.lab.side_by_side(&answers_of(&pairs)).await;
            self.note(pairs, seen);
        }
        self.in_turn(self.promising_pairs()).await;
        let good = self.good_answers();
        let beside = good.iter().filter(|good| good.answer.stdout.is_some()).flat_map(|good| cases.beside(good));
        // Slips in how JSON is printed are the same for every answer, so the first shows them.
        let slipping = good.iter().enumerate().filter(|(at, good)| *at == 0 || good.answer.stdout.is_none());
        self.in_turn(beside.chain(slipping.flat_map(|(_, good)| near_misses(good))).collect()).await;
    }

    /// Pairs whose effect is worth knowing: they mean something, and the release took them.
    fn promising_pairs(&self) -> Vec<Case> {
        let works_alone = |change| {
            let mut alone = self.results.iter().filter(|tried| tried.case.changes == [change]);
            alone.any(|tried| tried.case.means != Means::Observe && tried.seen.status != HookStatus::Failed)
        };
        let refused_alone = |change| {
            self.results.iter().any(|tried| tried.case.changes == [change] && tried.seen.status == HookStatus::Failed)
        };
        let promising = |tried: &&Tried| {
            let changes = || tried.case.changes.iter().copied();
            let is_new =
                changes().any(refused_alone) || (tried.case.means != Means::Observe && !changes().any(works_alone));
            tried.seen.status == HookStatus::Ok && changes().all(|change| self.space.is_meaningful(change)) && is_new
        };
        self.results.iter().filter(promising).map(|tried| tried.case.clone()).collect()
    }

    /// The smallest answers that did what they meant, strongest first, and the exit codes that do the same.
    fn good_answers(&self) -> Vec<Case> {
        let refusal = self.lab.moment.refusal_means();
        let achieves = |tried: &Tried, means| {
            tried.seen.status != HookStatus::Failed && tried.seen.effect.is_some_and(|effect| honours(effect, means))
        };
        let is_good = |tried: &&Tried| {
            tried.schema_valid && tried.case.means != Means::Observe && achieves(tried, tried.case.means)
        };
        let mut good: Vec<&Case> = self.results.iter().filter(is_good).map(|tried| &tried.case).collect();
        let depth = |case: &Case| case.changes.iter().map(|change| self.space.demands(*change).len()).max();
        good.sort_by_key(|case| (case.means != refusal, case.changes.len(), std::cmp::Reverse(depth(case))));
        let by_exit = self.results.iter().filter(|tried| tried.case.answer.exit.is_some() && achieves(tried, refusal));
        let by_exit = by_exit.take(1).map(|tried| Case { means: refusal, ..tried.case.clone() });
        good.into_iter().take(GOOD_ANSWERS).cloned().chain(by_exit).collect()
    }

    async fn in_turn(&mut self, cases: Vec<Case>) {
        let cases = self.untried(cases);
        let seen = self.lab.in_turn(&answers_of(&cases)).await;
        self.note(cases, seen);
    }

    /// Those whose effect is not known yet, as far as the budget goes.
    fn untried(&mut self, cases: Vec<Case>) -> Vec<Case> {
        let mut untried: Vec<Case> = Vec::new();
        for case in cases {
            let known = self.results.iter().find(|tried| tried.case.answer == case.answer);
            let wanted = known.map_or(self.budget > 0, |tried| tried.seen.effect.is_none());
            if wanted && !untried.iter().any(|other| other.answer == case.answer) {
                self.budget -= usize::from(known.is_none());
                untried.push(case);
            }
        }
        untried
    }

    fn note(&mut self, cases: Vec<Case>, seen: Vec<Result<Seen>>) {
        for (case, seen) in cases.into_iter().zip(seen) {
            self.results.retain(|tried| tried.case.answer != case.answer);
            match seen {
                Ok(seen) => {
                    let schema_valid = self.is_valid(&case.answer);
                    self.results.push(Tried { event: self.lab.event.to_owned(), case, schema_valid, seen });
                }
                Err(cause) => self.unobserved.push(self.gap(&case, cause.to_string())),
            }
        }
    }

    fn is_valid(&self, answer: &Answer) -> bool {
        let printed = answer.printed();
        printed.is_empty() || serde_json::from_str::<Value>(&printed).is_ok_and(|json| self.schema.is_valid(&json))
    }

    fn gap(&self, case: &Case, reason: String) -> Gap {
        Gap { event: self.lab.event.to_owned(), answer: finding::described(&case.answer), reason }
    }

    /// The smallest answer of each cause, once it has shown the same alone in a fresh session.
    pub async fn findings(&mut self) -> Vec<Finding> {
        let groups = finding::groups(&self.results);
        let confirmed = join_all(groups.iter().map(|group| self.confirm(group))).await;
        let (mut findings, mut unconfirmed, mut unobserved) = (Vec::new(), Vec::new(), Vec::new());
        for (group, confirmed) in groups.iter().zip(confirmed) {
            match confirmed {
                Ok(Some(finding)) => findings.push(finding),
                Ok(None) => unconfirmed.push(self.gap(&group[0].case, "alone, it does something else".to_owned())),
                Err(cause) => unobserved.push(self.gap(&group[0].case, cause.to_string())),
            }
        }
        self.unconfirmed.extend(unconfirmed);
        self.unobserved.extend(unobserved);
        findings
    }

    async fn confirm(&self, group: &[&Tried]) -> Result<Option<Finding>> {
        let (lab, Tried { case, .. }) = (self.lab, group[0]);
        // TOML has no null, so a scenario holds the text that is printed.
        let answer =
            Answer { stdout: case.answer.stdout.as_ref().map(|_| case.answer.printed().into()), ..case.answer.clone() };
        let name = format!("explore/{}", lab.event);
        let mut scenario = Scenario { name, means: case.means, setup: lab.alone(&answer), ..Scenario::default() };
        let observation = lab.runner.observe_with_controls(&scenario, lab.release).await?;
        let tried = Tried { seen: lab.seen_alone(&observation)?, ..group[0].clone() };
        let Some(kind) = tried.kind().filter(|kind| Some(*kind) == group[0].kind()) else { return Ok(None) };
        let (cause, fails_open) = (tried.cause(kind), intent::fails_open(case.means, &observation));
        scenario.about = format!("{} answer is {}: {cause}", lab.event, text::word(&kind));
        scenario.expects.push(finding::expectation(&tried, &observation, fails_open));
        let variants = group[1..].iter().map(|other| other.case.clone()).collect();
        Ok(Some(Finding { kind, cause, fails_open, tried, variants, scenario }))
    }
}

/// What a hook that prints nothing does. Every effect is a difference from this, so it must have none.
pub async fn control(lab: &Lab<'_>) -> Result<Seen> {
    let observation = lab.runner.shared(lab.release, &lab.alone(&Answer::default())).await?;
    match lab.seen_alone(&observation)? {
        seen if seen.effect == Some(Effect::None) && seen.status != HookStatus::Failed => Ok(seen),
        seen => Err(unobserved!(
            "a {} hook that prints nothing has the status {} and the effect {}, so no answer's can be told",
            lab.event,
            text::word(&seen.status),
            text::word(&seen.effect)
        )),
    }
}

fn answers_of(cases: &[Case]) -> Vec<Answer> {
    cases.iter().map(|case| case.answer.clone()).collect()
}
