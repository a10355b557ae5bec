//! What a policy decides, in no agent's terms.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};

/// A policy's answer: `{"decision": "deny", "reason": "…", "context": {"headline": "…", "body": "…"}}`.
///
/// Only `decision` is required, and other fields are ignored. Parsing skips a byte order mark and
/// white space around the object.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Verdict {
    /// What should happen.
    pub decision: Decision,
    /// Why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Text for the model. In a deny or an abort it takes the reason's place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub context: Option<Context>,
}

impl Verdict {
    /// A verdict with no reason and no context.
    pub fn new(decision: Decision) -> Self {
        Self { decision, reason: None, context: None }
    }

    /// Sets the reason.
    #[must_use]
    pub fn with_reason(mut self, reason: impl Into<String>) -> Self {
        self.reason = Some(reason.into());
        self
    }

    /// Sets the context.
    #[must_use]
    pub fn with_context(mut self, context: Context) -> Self {
        self.context = Some(context);
        self
    }

    pub(crate) fn stated_reason(&self) -> Option<Reason> {
        self.reason.as_deref().and_then(Reason::new)
    }

    pub(crate) fn context_text(&self) -> Option<String> {
        self.context.as_ref().and_then(Context::text)
    }

    /// What a deny or an abort tells the agent.
    pub(crate) fn refusal(&self) -> Reason {
        let context = self.context_text().map(Reason);
        context.or_else(|| self.stated_reason()).unwrap_or_default()
    }
}

/// Text that is not one JSON object in the shape of a [`Verdict`].
#[derive(Debug, thiserror::Error)]
#[error("not a verdict: {0}")]
pub struct ParseVerdictError(String);

impl FromStr for Verdict {
    type Err = ParseVerdictError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = trim(text);
        // Serde would also read a struct from an array.
        if !text.starts_with('{') {
            let expected = r#"expected a JSON object such as {"decision":"deny"}"#;
            return Err(ParseVerdictError(expected.into()));
        }
        serde_json::from_str(text).map_err(|error| ParseVerdictError(error.to_string()))
    }
}

/// What a policy wants. Case and surrounding spaces don't matter in its word.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
#[non_exhaustive]
pub enum Decision {
    /// `allow` or `approve`: no objection. The agent's own permission checks still apply.
    Allow,
    /// `ask`: let the user decide.
    Ask,
    /// `deny` or `block`.
    Deny,
    /// `abort`: deny, and end the turn.
    Abort,
    /// Any other word. Only parsing makes one.
    #[non_exhaustive]
    Unknown {
        /// The word as it was parsed.
        word: String,
    },
}

impl From<&str> for Decision {
    fn from(word: &str) -> Self {
        match trim(word).to_ascii_lowercase().as_str() {
            "allow" | "approve" => Self::Allow,
            "ask" => Self::Ask,
            "deny" | "block" => Self::Deny,
            "abort" => Self::Abort,
            _ => Self::Unknown { word: word.into() },
        }
    }
}

impl From<String> for Decision {
    fn from(word: String) -> Self {
        word.as_str().into()
    }
}

impl From<Decision> for String {
    fn from(decision: Decision) -> Self {
        decision.to_string()
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
            Self::Abort => "abort",
            Self::Unknown { word } => word,
        })
    }
}

/// Text for the model, given as `headline: body`. A blank part is left out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Context {
    /// A few words.
    #[serde(default)]
    pub headline: String,
    /// The detail.
    #[serde(default)]
    pub body: String,
}

impl Context {
    /// A context from its two parts.
    pub fn new(headline: impl Into<String>, body: impl Into<String>) -> Self {
        Self { headline: headline.into(), body: body.into() }
    }

    pub(crate) fn text(&self) -> Option<String> {
        match (is_blank(&self.headline), is_blank(&self.body)) {
            (false, false) => Some(format!("{}: {}", self.headline, self.body)),
            (false, true) => Some(self.headline.clone()),
            (true, false) => Some(self.body.clone()),
            (true, true) => None,
        }
    }
}

/// A reason that is never blank, since Codex runs a call that is denied with a blank one.
///
/// The default is `Denied by policy`.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Reason(String);

impl Reason {
    /// The text as a reason, or `None` if it is only white space.
    pub fn new(text: impl Into<String>) -> Option<Self> {
        let text = text.into();
        (!is_blank(&text)).then_some(Self(text))
    }

    /// The text.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Default for Reason {
    fn default() -> Self {
        Self("Denied by policy".into())
    }
}

/// Strips what either agent would: JavaScript counts a byte order mark as white space.
fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}')
}

fn is_blank(text: &str) -> bool {
    trim(text).is_empty()
}
