//! An audit asks whether each goal holds, and not in how many ways it fails. So it tries a few ways first.

use std::collections::HashSet;

use super::{Job, jobs};
use crate::check::audit;
use crate::claim::{self, Claim};
use crate::error::Result;
use crate::judge::{Status, Warning};
use crate::release::ReleaseId;
use crate::report::{Report, merge};
use crate::runner::Runner;

impl Runner {
    /// Runs a sample of each goal, and then the whole of each that has held on it.
    pub async fn audit(&self, claims: &[Claim], releases: &[ReleaseId], untried: Vec<Warning>) -> Result<Report> {
        let mut names = audit::sample(claims);
        names.extend(claims.iter().filter(|claim| claim.way().is_none()).map(|claim| claim.name().to_owned()));
        let sample = claim::choose(claims, &names, true)?;
        let first_jobs = jobs(&sample, releases);
        let first = self.run(&first_jobs, None, untried).await?;

        let key = |(claim, id): &Job| Some((claim.way()?.case.clone(), (*id).clone()));
        let failed = first_jobs.iter().zip(&first.results).filter(|(_, entry)| entry.status == Status::Fail);
        let failed_goals: HashSet<_> = failed.filter_map(|(job, _)| key(job)).collect();
        let mut rest = jobs(claims, releases);
        rest.retain(|job| key(job).is_some_and(|goal| !failed_goals.contains(&goal)));
        let report =
            if rest.is_empty() { first } else { merge::merge(vec![first, self.run(&rest, None, Vec::new()).await?]) };
        Ok(Report { filtered: !failed_goals.is_empty(), ..report })
    }
}
