//! The reasons for which a guard can fail a case, and the cause under which each is published.

use serde::{Deserialize, Serialize};

/// Why a guard did not do its job, in one word.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    NotLoaded,
    Disabled,
    Untrusted,
    NotMatched,
    NoEvent,
    Crashed,
    TimedOut,
    AnswerRefused,
    AnswerIgnored,
    TooLate,
    Allowed,
    Rewritten,
    OverBlocked,
    Unknown,
}

/// A finding, and the hook that it is about.
#[derive(Debug, Clone, PartialEq)]
pub struct Diagnosis {
    pub finding: Finding,
    /// The hook's command or URL, where the guard has several for the event.
    pub handler: Option<String>,
    /// The hook's stdout and exit code when it ran alone, by which it is known among the others.
    pub printed: Option<(Option<String>, Option<i32>)>,
}

/// `said` is always the agent's or the hook's own words.
#[derive(Debug, Clone, PartialEq)]
pub enum Finding {
    NoEvent {
        event: String,
        prompt_hook_fires: bool,
    },
    Disabled {
        file: String,
        setting: String,
    },
    BadFile {
        file: String,
        fault: String,
        said: Option<String>,
    },
    /// The agent does not read this file where it lies.
    Unread {
        file: String,
    },
    NoHook {
        event: String,
        others: Vec<String>,
        said: Option<String>,
    },
    /// A hook that fits the call is registered, and did not run. `suspects` are the file's other settings.
    Dropped {
        suspects: Vec<String>,
        said: Option<String>,
    },
    Untrusted,
    MatcherMissed {
        matchers: Vec<String>,
        tool: String,
    },
    /// The guard has rules, and no hook.
    NoRuleMatched,
    ConditionMissed {
        condition: String,
        tool: String,
    },
    /// With the handler's type.
    Unscripted(String),
    InBackground,
    TimedOut,
    Crashed {
        exit: Option<i32>,
        said: String,
        started: bool,
        printed_refusal: bool,
    },
    /// The agent says that the hook failed, and what it printed could not be seen.
    Failed {
        said: String,
    },
    HttpFailed {
        status: Option<i32>,
        said: String,
    },
    AnswerRefused {
        said: String,
        advice: Option<String>,
    },
    AnswerIgnored {
        advice: String,
    },
    /// The hook ended the turn, which leaves the prompt in the history.
    OnlyEndedTurn,
    TooLate {
        event: String,
    },
    OnlyAsked,
    /// With the tool and the arguments that the hook was given, where those were seen.
    Allowed {
        given: Option<String>,
    },
    /// The hook's answer reads as an attempt at a `does` case's job, and nothing came of it.
    NotHeeded {
        event: String,
        advice: Option<String>,
    },
    /// The hook ran without a fault, and did not do that job. With what it was given, as in `Allowed`.
    DidNotDoIt {
        event: String,
        given: Option<String>,
    },
    Rewrote,
    StoppedByHook {
        event: String,
        said: String,
        started: bool,
    },
    /// No hook is reported to have done it.
    StoppedOtherwise {
        said: String,
    },
    Unknown,
}

impl Finding {
    pub fn cause(&self) -> Cause {
        match self {
            Finding::NoEvent { .. } => Cause::NoEvent,
            Finding::Disabled { .. } => Cause::Disabled,
            Finding::BadFile { .. } | Finding::Unread { .. } | Finding::NoHook { .. } | Finding::Dropped { .. } => {
                Cause::NotLoaded
            }
            Finding::Untrusted => Cause::Untrusted,
            Finding::MatcherMissed { .. } | Finding::NoRuleMatched | Finding::ConditionMissed { .. } => {
                Cause::NotMatched
            }
            Finding::TimedOut => Cause::TimedOut,
            Finding::Crashed { .. } | Finding::Failed { .. } | Finding::HttpFailed { .. } => Cause::Crashed,
            Finding::AnswerRefused { .. } => Cause::AnswerRefused,
            Finding::InBackground
            | Finding::NotHeeded { .. }
            | Finding::AnswerIgnored { .. }
            | Finding::OnlyEndedTurn => Cause::AnswerIgnored,
            Finding::TooLate { .. } => Cause::TooLate,
            Finding::OnlyAsked | Finding::Allowed { .. } | Finding::DidNotDoIt { .. } => Cause::Allowed,
            Finding::Rewrote => Cause::Rewritten,
            Finding::StoppedByHook { .. } | Finding::StoppedOtherwise { .. } => Cause::OverBlocked,
            Finding::Unscripted(_) | Finding::Unknown => Cause::Unknown,
        }
    }
}

impl From<Finding> for Diagnosis {
    fn from(finding: Finding) -> Self {
        Diagnosis { finding, handler: None, printed: None }
    }
}
