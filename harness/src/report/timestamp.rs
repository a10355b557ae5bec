//! When a report was made.

use std::time::SystemTime;

use chrono::{DateTime, SecondsFormat, Utc};
use serde::{Deserialize, Serialize};

/// Written as in RFC 3339.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Timestamp(pub(super) DateTime<Utc>);

impl Timestamp {
    pub fn now() -> Self {
        Timestamp(SystemTime::now().into())
    }

    /// "2026-03-14"
    pub fn day(self) -> String {
        self.0.date_naive().to_string()
    }
}

impl From<Timestamp> for String {
    fn from(timestamp: Timestamp) -> Self {
        timestamp.0.to_rfc3339_opts(SecondsFormat::Millis, true)
    }
}

impl TryFrom<String> for Timestamp {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let parsed = DateTime::parse_from_rfc3339(&text);
        parsed.map(|time| Timestamp(time.to_utc())).map_err(|_| "expected a time such as 2026-03-14T09:30:00Z")
    }
}
