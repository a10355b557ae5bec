//! `[[known]]`: what the project has accepted.

use chrono::{DateTime, NaiveDate, Utc};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use super::Route;
use crate::error::{Error, Result, usage};
use crate::release::{ReleaseId, ReleaseName, Versions};

/// A gap of the guard's, or a scenario that differs, which the project has accepted.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Known {
    pub scenario: Option<String>,
    pub case: Option<String>,
    pub route: Option<Route>,
    /// A goal as it is given, and the names of some of its ways.
    pub protects: Option<String>,
    #[serde(default, deserialize_with = "ways")]
    pub way: Vec<String>,
    /// An agent, a release or a range.
    pub agent: Option<Releases>,
    pub reason: Option<String>,
    /// The day on which it was accepted, and the first on which the entry no longer counts.
    #[serde(default, deserialize_with = "day")]
    pub since: Option<NaiveDate>,
    #[serde(default, deserialize_with = "day")]
    pub until: Option<NaiveDate>,
    /// The project accepts that the scenario now fails open.
    #[serde(default)]
    pub fails_open: bool,
}

fn ways<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    // An empty list would pass for an entry about every way.
    let ways = super::one_or_many(from, "expected the name of a way, or a list of them")?;
    if ways.is_empty() { Err(D::Error::custom("the list names no way; remove the entry")) } else { Ok(ways) }
}

fn day<'de, D: Deserializer<'de>>(from: D) -> Result<Option<NaiveDate>, D::Error> {
    let written = toml::Value::deserialize(from)?;
    let text = written.as_str().map_or_else(|| written.to_string(), str::to_owned);
    text.parse().map(Some).map_err(|_| D::Error::custom("expected a day such as 2027-03-01"))
}

/// In UTC, so that a team and its CI agree.
pub fn today() -> NaiveDate {
    DateTime::<Utc>::from(std::time::SystemTime::now()).date_naive()
}

/// Why a result is accepted, and for how long.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Acceptance {
    pub reason: Option<String>,
    pub since: Option<String>,
    pub until: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Deserialize)]
#[serde(try_from = "String")]
pub struct Releases(pub ReleaseName);

impl TryFrom<String> for Releases {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        match text.trim().parse()? {
            ReleaseName { versions: Versions::Latest | Versions::Local(_), .. } => {
                Err(usage!("name an agent, one release or a range"))
            }
            name => Ok(Releases(name)),
        }
    }
}

impl Releases {
    pub fn are_all_of_agent(&self) -> bool {
        !matches!(self.0.versions, Versions::Exact(_) | Versions::Range(..))
    }

    pub fn contains(&self, id: &ReleaseId) -> bool {
        self.0.agent == id.agent
            && match &self.0.versions {
                Versions::Exact(version) => *version == id.version,
                Versions::Range(first, last) => (first..=last).contains(&&id.version),
                _ => true,
            }
    }
}

impl Known {
    pub fn is_about_a_goal(&self) -> bool {
        self.protects.is_some() || !self.way.is_empty()
    }

    pub fn holds_on(&self, id: &ReleaseId) -> bool {
        self.agent.as_ref().is_none_or(|releases| releases.contains(id)) && self.ended_on().is_none()
    }

    pub fn ended_on(&self) -> Option<NaiveDate> {
        self.until.filter(|until| *until <= today())
    }

    pub fn acceptance(&self) -> Acceptance {
        let [since, until] = [self.since, self.until].map(|day| day.map(|day| day.to_string()));
        Acceptance { reason: self.reason.clone(), since, until }
    }
}
