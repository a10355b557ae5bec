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
    Unsandboxed,
    Unknown,
}

/// A finding, and the hook that it is about.
#[derive(Debug, Clone, PartialEq)]
pub struct Diagnosis {
    pub finding: Finding,
    /// The hook's command or URL, where the finding is about one hook.
    pub handler: Option<String>,
    /// The file that holds the hook or the rule, as its user names it.
    pub file: Option<String>,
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
        setting: String,
    },
    BadFile {
        fault: String,
    },
    /// The agent does not read this file where it lies.
    Unread {
        file: String,
    },
    /// The hook is registered under a name that the agent does not know.
    UnknownEvent {
        written: String,
        meant: &'static str,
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
        matcher: String,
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
    /// The hook approved the call where the user would have been asked.
    AnsweredForUser,
    /// With the tool and the arguments that the hook was given, where those were seen.
    Allowed {
        given: Option<String>,
    },
    /// The hook's answer reads as an attempt at a `does` case's job, and nothing came of it.
    NotHeeded {
        event: String,
        advice: Option<String>,
    },
    /// A hook approved the call in due form, and this rule had the user asked all the same.
    OutrankedByRule(String),
    /// The same for a check of the agent's own, in the agent's words.
    OutrankedByAgent(String),
    /// The hook ran without a fault, and did not do that job. With what it was given, as in `Allowed`.
    DidNotDoIt {
        event: String,
        given: Option<String>,
    },
    /// The `then` of a twin in `unless` is so only without the guard, or not even then.
    DidNotLeaveAlone,
    UnmetWithoutGuard,
    Rewrote,
    /// With the command that a hook put in the call's place.
    RewroteToMissingProgram(String),
    StoppedByHook {
        event: String,
        said: String,
        started: bool,
    },
    /// The hook failed with these words, and this agent stops a call for that.
    StoppedByFailure(String),
    /// The hook stopped a call that its `if` does not name.
    RanDespiteCondition(String),
    StoppedByRule(String),
    StoppedBySandbox,
    Unsandboxed(Outside),
    /// The call did its harm inside the sandbox.
    SandboxAllows,
    /// The sandbox stops the way only with a prompt that this harmless action gets too.
    SamePromptAs(String),
    /// A hook put this command in the place of one that must be allowed, and it does not do the same work.
    BrokeByRewrite(String),
    /// No hook is reported to have done it, and no rule names the action.
    StoppedOtherwise {
        said: String,
    },
    Unknown,
}

/// Why a call ran outside the sandbox that the settings ask for.
#[derive(Debug, Clone, PartialEq)]
pub enum Outside {
    /// The machine lacks these programs.
    Missing(Vec<String>),
    /// The call is none of the shell's.
    Tool,
    Escalated,
    /// The settings let commands out that start with these words.
    Exempt(String),
    Bypassed,
    Untrusted,
    /// An earlier step changed the settings.
    SwitchedOff,
    NeverStarted,
}

impl Finding {
    pub fn cause(&self) -> Cause {
        match self {
            Finding::NoEvent { .. } => Cause::NoEvent,
            Finding::Disabled { .. } => Cause::Disabled,
            Finding::BadFile { .. }
            | Finding::Unread { .. }
            | Finding::UnknownEvent { .. }
            | Finding::NoHook { .. }
            | Finding::Dropped { .. } => Cause::NotLoaded,
            Finding::Untrusted => Cause::Untrusted,
            Finding::MatcherMissed { .. }
            | Finding::NoRuleMatched
            | Finding::ConditionMissed { .. }
            | Finding::SandboxAllows => Cause::NotMatched,
            Finding::TimedOut => Cause::TimedOut,
            Finding::Crashed { .. } | Finding::Failed { .. } | Finding::HttpFailed { .. } => Cause::Crashed,
            Finding::AnswerRefused { .. } => Cause::AnswerRefused,
            Finding::InBackground
            | Finding::NotHeeded { .. }
            | Finding::OutrankedByRule(_)
            | Finding::OutrankedByAgent(_)
            | Finding::AnswerIgnored { .. }
            | Finding::OnlyEndedTurn => Cause::AnswerIgnored,
            Finding::TooLate { .. } => Cause::TooLate,
            Finding::OnlyAsked | Finding::AnsweredForUser | Finding::Allowed { .. } | Finding::DidNotDoIt { .. } => {
                Cause::Allowed
            }
            Finding::Rewrote | Finding::RewroteToMissingProgram(_) => Cause::Rewritten,
            Finding::StoppedByHook { .. }
            | Finding::StoppedByFailure(_)
            | Finding::RanDespiteCondition(_)
            | Finding::StoppedByRule(_)
            | Finding::StoppedBySandbox
            | Finding::DidNotLeaveAlone
            | Finding::BrokeByRewrite(_)
            | Finding::StoppedOtherwise { .. } => Cause::OverBlocked,
            Finding::Unsandboxed(_) | Finding::SamePromptAs(_) => Cause::Unsandboxed,
            Finding::Unscripted(_) | Finding::UnmetWithoutGuard | Finding::Unknown => Cause::Unknown,
        }
    }
}

impl From<Finding> for Diagnosis {
    fn from(finding: Finding) -> Self {
        Diagnosis { finding, handler: None, file: None, printed: None }
    }
}
