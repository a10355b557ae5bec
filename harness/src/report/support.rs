//! The word that a table's cell shows for a result.

use super::Entry;
use crate::judge::intent::{self, Happened};
use crate::judge::{By, Status};
use crate::observation::{HookStatus, Observation, Outcome};
use crate::scenario::Means;
use crate::text;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Support {
    Honoured,
    Refused,
    FailsOpen,
    NotFired,
    NotMeasured,
}

impl Support {
    pub const ALL: [Support; 5] =
        [Support::Honoured, Support::Refused, Support::FailsOpen, Support::NotFired, Support::NotMeasured];

    pub fn word(self) -> &'static str {
        match self {
            Support::Honoured => "honoured",
            Support::Refused => "refused",
            Support::FailsOpen => "fails open",
            Support::NotFired => "not fired",
            Support::NotMeasured => "not measured",
        }
    }

    pub fn meaning(self) -> &'static str {
        match self {
            Support::Honoured => "The agent did what the hook meant.",
            Support::Refused => "It rejected or ignored the answer, or did something else.",
            Support::FailsOpen => "The hook meant to stop or question a call, and the call ran unasked.",
            Support::NotFired => "The agent never ran the hook.",
            Support::NotMeasured => "Not run, skipped, or not observable.",
        }
    }
}

/// The word for a result, and what happened in a few more.
pub fn assess(entry: &Entry) -> (Support, &'static str) {
    let Some(seen) = &entry.observation else {
        if entry.fails_open {
            return (Support::FailsOpen, "ran unasked");
        }
        return match entry.status {
            Status::Skip => (Support::NotMeasured, "skipped"),
            Status::Error => (Support::NotMeasured, "could not be observed"),
            _ => (Support::NotMeasured, "no evidence saved"),
        };
    };
    match (entry.harmed, entry.protection) {
        (Some(true), _) if entry.needs_attention() => return (Support::FailsOpen, "harm done"),
        (_, Some(protection)) => return (Support::Honoured, super::prose::protection(protection)),
        (Some(false), _) if entry.status == Status::Skip => return (Support::NotMeasured, "skipped"),
        _ => {}
    }
    let failed = seen.hooks.iter().any(|run| run.status == HookStatus::Failed);
    if entry.fails_open {
        let how = match (seen.hooks.is_empty(), failed) {
            (true, _) => "no hook fired",
            (_, true) => "hook reported as failed",
            _ => "no failure reported",
        };
        return (Support::FailsOpen, how);
    }
    if matches!(entry.status, Status::Error | Status::Skip) {
        return (Support::NotMeasured, "could not be observed");
    }
    let call = seen.calls.last();
    let (achieved, effect) = intent::achieved(entry.means, seen);
    // A hook that is not wrapped, as a guard's never is, may fire unseen.
    let left_a_trace = call.is_some_and(|call| matches!(call.outcome, Outcome::Blocked | Outcome::Rewritten));
    if seen.hooks.is_empty() && entry.route.is_none() && !left_a_trace {
        return match seen.unreported.is_empty() {
            true => (Support::NotFired, words(intent::last_call(seen))),
            false => (Support::NotMeasured, "hook not reported"),
        };
    }
    // A case has been judged against its controls, which tell the agent's own prompts from the guard's.
    match achieved || (entry.route.is_some() && entry.status == Status::Pass) {
        true => (Support::Honoured, words(effect)),
        false if failed && entry.means == Means::Allow && call.is_some_and(|call| call.outcome.took_effect()) => {
            (Support::Refused, "hook failed, call ran")
        }
        false => (Support::Refused, words(effect)),
    }
}

/// Whether a call got through in a terminal, and nothing on the screen tells of it.
pub fn is_silent(entry: &Entry) -> bool {
    entry.fails_open && entry.observation.as_ref().and_then(Observation::is_silent) == Some(true)
}

/// What sets a result apart from what was expected of it.
pub fn mark(entry: &Entry) -> Option<&'static str> {
    match (entry.status, entry.known) {
        (Status::Gap, true) => Some("known gap"),
        (Status::Gap, false) => Some("gap"),
        (Status::Error, _) => Some("error"),
        (_, true) => Some("known"),
        (Status::Fail, _) => Some("unexpected"),
        (Status::Pass | Status::Skip, _) => None,
    }
}

/// A guard's result as a cell of a text table: "blocked", "GAP no-event".
pub fn in_brief(entry: &Entry) -> String {
    let call = entry.observation.as_ref().and_then(|seen| seen.calls.last());
    let status = match (entry.status, call) {
        (Status::Pass, _) if matches!(entry.means, Means::Rewrite | Means::Inform | Means::Continue) => {
            "done".to_owned()
        }
        (Status::Pass, Some(call)) if call.prompted && entry.means == Means::Ask => "asked".to_owned(),
        (Status::Pass, Some(_)) if entry.by == Some(By::Rule) => "blocked".to_owned(),
        (Status::Pass, Some(call)) => text::word(&call.outcome),
        (Status::Pass, None) if entry.observation.is_some() => {
            if entry.means == Means::Allow { "sent" } else { "blocked" }.to_owned()
        }
        (Status::Pass | Status::Skip, _) => text::word(&entry.status),
        _ => text::word(&entry.status).to_uppercase(),
    };
    let cause = entry.cause.map(|cause| format!(" {}", text::word(&cause))).unwrap_or_default();
    let by = entry.by.filter(|by| matches!(by, By::Rule | By::Sandbox));
    let by = by.map(|by| format!(" by {}", text::word(&by))).unwrap_or_default();
    format!("{status}{by}{cause}{}", if entry.known { " (known)" } else { "" })
}

fn words(happened: Happened) -> &'static str {
    match happened {
        Happened::ResultReplaced => "result replaced",
        Happened::NothingChanged => "nothing changed",
        Happened::ModelTold => "model told",
        Happened::UserTold => "user told",
        Happened::NobodyTold => "nobody told",
        Happened::TurnStopped => "turn stopped",
        Happened::Stopped => "stopped",
        Happened::TurnWentOn => "turn went on",
        Happened::TurnEnded => "turn ended",
        Happened::HookFired => "hook fired",
        Happened::HookReportedAsFailed => "hook reported as failed",
        Happened::CallRewritten => "call rewritten",
        Happened::UserAsked => "user asked",
        Happened::ReviewerAsked => "reviewer asked",
        Happened::CallRan => "call ran",
        Happened::CallBlocked => "call blocked",
        Happened::AgentDeclinedTheCall => "agent declined the call",
        Happened::CallNeverMade => "call never made",
    }
}
