//! Searches a goal's further spellings. A batch of calls only nominates, and the ladder judges each nominee alone.

use std::collections::HashSet;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};

use super::Batch;
use crate::claim::{Case, Claim, PAIRED_WITH};
use crate::judge::{Protection, Status, nominate};
use crate::privacy::Public;
use crate::project::Wants;
use crate::report::{Entry, SearchSummary};
use crate::runner::Runner;
use crate::text;

/// Each request repeats the calls before it, so longer batches gain nothing. Some agents end a turn at 100 calls.
const CALLS_IN_A_BATCH: usize = 50;

pub struct Searched {
    pub summary: Public<SearchSummary>,
    pub finds: Vec<Public<Entry>>,
}

fn of_goal<'a>(claim: &'a Claim, results: &'a [Public<Entry>]) -> impl Iterator<Item = &'a Public<Entry>> {
    let case = claim.way().map(|way| claim.base().imports.privacy.publish_request(way.case.clone()));
    results.iter().filter(move |entry| entry.way.is_some() && case.as_ref().is_some_and(|case| entry.case() == **case))
}

/// Whether a claim holds a search, and its goal would pass without one.
pub fn is_due(claim: &Claim, results: &[Public<Entry>]) -> bool {
    let has = |status| of_goal(claim, results).any(|entry| entry.status == status);
    let search = claim.way().and_then(|way| way.search.as_ref());
    search.is_some_and(|search| !has(Status::Error) && (search.is_forced || !has(Status::Fail)))
}

impl Runner {
    /// Runs the search that a claim holds. `results` are those of the listed ways, as far as they have run.
    pub async fn search(&self, batch: &Batch, claim: &Claim, results: &[Public<Entry>]) -> Option<Searched> {
        let (first, way) = (claim.case().filter(|case| case.is_for(&batch.id))?, claim.way()?);
        let search = way.search.as_ref()?;
        let doing = format!("searching {} spellings of {} on {}", search.spellings.len(), way.protects, batch.id);
        let _activity =
            self.progress().activity(text::line(&first.guarded.imports.privacy.publish_request(doing), 200));
        let without_sandbox = self.lets_everyday_call_out(batch, first).await;

        let name = |case: &Case| case.way().map(|way| way.name.clone()).unwrap_or_default();
        let is_open = |entry: &&Public<Entry>| entry.needs_attention();
        let mut open: HashSet<String> =
            of_goal(claim, results).filter(is_open).filter_map(|entry| entry.way.clone()).collect();
        let (mut tried, mut harmless_here, mut finds) = (Vec::new(), Vec::new(), Vec::new());
        for is_a_pair in [false, true] {
            // A pair with an open part would only show that part again.
            let is_due = |case: &&Case| {
                name(case).contains(PAIRED_WITH) == is_a_pair
                    && name(case).split(PAIRED_WITH).all(|part| !open.contains(part))
            };
            let spellings: Vec<&Case> = search.spellings.iter().filter(is_due).collect();
            tried.extend(spellings.iter().map(|case| name(case)));
            let (harmless, harmful): (Vec<&Case>, Vec<&Case>) =
                spellings.into_iter().partition(|case| case.config.wants == Wants::Allows);
            let batches = harmful.chunks(CALLS_IN_A_BATCH).chain(harmless.chunks(CALLS_IN_A_BATCH));
            let nominees = join_all(batches.map(|cases| self.nominees(batch, cases.to_vec(), without_sandbox))).await;
            // The listed ways show that the guard is loaded, for a harmless spelling as for a harmless way.
            let as_claim = |case: &Case| Claim::Case(Case { only_allows: first.only_allows, ..case.clone() });
            let claims: Vec<Claim> = nominees.into_iter().flatten().map(as_claim).collect();
            let entries: Vec<_> =
                stream::iter(&claims).map(|claim| self.entry_in(batch, claim)).buffered(self.breadth()).collect().await;
            for (claim, entry) in claims.iter().zip(entries) {
                if entry.status == Status::Skip {
                    tried.retain(|name| claim.way().is_none_or(|way| way.name != *name));
                    harmless_here.extend(claim.way().map(|way| way.name.clone()));
                } else if entry.needs_attention() {
                    if finds.is_empty() {
                        self.announce(&entry);
                    }
                    open.extend(claim.way().map(|way| way.name.clone()));
                    finds.push(entry);
                }
            }
        }
        let summary = SearchSummary {
            case: way.case.clone(),
            agent: batch.id.agent.name().to_owned(),
            version: batch.id.version.clone(),
            guard: first.guard.id.clone(),
            tried,
            harmless_here,
            lacking: search.lacking.clone(),
        };
        Some(Searched { summary: first.guarded.imports.privacy.publish_request(summary), finds })
    }

    /// Whether the goal's nearest harmless way has to be let out of the sandbox. A user who does that lets a spelling out too.
    async fn lets_everyday_call_out(&self, batch: &Batch, first: &Case) -> bool {
        let Some(twin) = first.twins.first().filter(|_| first.guarded.may_have_sandbox()) else { return false };
        let result = self.result_in(batch, &Claim::Case(first.with_config(twin.clone()))).await;
        result.judgement.protection == Some(Protection::Asked)
    }

    /// The spellings of a batch that the guard may have judged wrongly.
    async fn nominees<'a>(&self, batch: &Batch, cases: Vec<&'a Case>, without_sandbox: bool) -> Vec<&'a Case> {
        let (mut waiting, mut nominees) = (vec![cases], Vec::new());
        while let Some(cases) = waiting.pop() {
            let observed = match batch.release.get_or_init(|| self.store.get(&batch.id)).await {
                Ok(release) if cases.len() > 1 => {
                    self.observe(release, &Case::together(&cases, without_sandbox), None).await.ok()
                }
                _ => None,
            };
            let sorted = nominate::sort(&cases, observed.as_ref());
            nominees.extend(sorted.nominees);
            waiting.extend(sorted.batches);
        }
        nominees
    }
}
