//! A part of a run.

use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result, usage};

/// Part `index` of `count`, counted from 1.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Shard {
    /// A digest of all the jobs, so that only the parts of one run make a whole. Older reports have none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<u32>,
    pub index: usize,
    pub count: usize,
}

impl Shard {
    /// A run of neighbours, so that each machine installs as few releases as it can.
    pub fn of<'a, T>(&self, jobs: &'a [T]) -> &'a [T] {
        let edge = |index: usize| (jobs.len() as u128 * index as u128 / self.count as u128) as usize;
        &jobs[edge(self.index - 1)..edge(self.index)]
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parsed = text.split_once('/').and_then(|(index, count)| {
            Some(Shard { run: None, index: index.parse().ok()?, count: count.parse().ok()? })
        });
        parsed
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or_else(|| usage!("write a shard as I/N, with I from 1 to N"))
    }
}
