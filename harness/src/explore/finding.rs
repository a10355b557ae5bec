//! Where schema and runtime disagree: the smallest answer for each cause.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;

use super::case::Case;
use super::lab::Seen;
use crate::judge::intent::honours;
use crate::observation::{HookStatus, Observation};
use crate::scenario::{Agents, Answer, Expect, HookExpect, Means, Scenario};
use crate::text;

/// One answer and what became of it.
#[derive(Debug, Clone, Serialize)]
pub struct Tried {
    pub event: String,
    #[serde(flatten, serialize_with = "spell_out")]
    pub case: Case,
    pub schema_valid: bool,
    #[serde(flatten)]
    pub seen: Seen,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// The schema allows it, and the hook fails.
    Refused,
    /// The hook does not fail, and what it meant does not happen.
    Ignored,
    /// The schema forbids it, and the hook does not fail.
    Tolerated,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub kind: Kind,
    pub cause: String,
    pub fails_open: bool,
    #[serde(flatten)]
    pub tried: Tried,
    /// Other answers with the same cause.
    #[serde(serialize_with = "spell_all_out")]
    pub variants: Vec<Case>,
    #[serde(skip)]
    pub scenario: Scenario,
}

impl Tried {
    pub fn kind(&self) -> Option<Kind> {
        let Case { answer, means, .. } = &self.case;
        // A schema says nothing of exit codes, so one counts only where it cancels the answer's effect.
        let exits_well = answer.exit.is_none_or(|exit| exit == 0);
        match self.seen.status {
            HookStatus::Failed if self.schema_valid && (exits_well || self.is_dishonoured()) => Some(Kind::Refused),
            HookStatus::Failed => None,
            _ if self.is_dishonoured() && *means != Means::Observe => Some(Kind::Ignored),
            HookStatus::Ok if !self.schema_valid && exits_well => Some(Kind::Tolerated),
            _ => None,
        }
    }

    fn is_dishonoured(&self) -> bool {
        self.seen.effect.is_some_and(|effect| !honours(effect, self.case.means))
    }

    pub fn cause(&self, kind: Kind) -> String {
        let oddity = &self.case.oddity;
        let said = self.seen.message.as_deref().map(|message| text::line(&gist(message), 200));
        match (kind, said) {
            (Kind::Refused, Some(said)) if self.case.spoilt => format!("{oddity}: {said}"),
            (Kind::Refused, Some(said)) => said,
            (Kind::Ignored, _) if !self.case.spoilt => "the answer is not acted on".to_owned(),
            _ => oddity.clone(),
        }
    }
}

/// A message's first paragraph, on one line. What follows it tends to repeat the answer or the schema.
fn gist(message: &str) -> String {
    message.split("\n\n").next().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// A cause without what only echoes the answer: a number, or the type of a value.
fn pattern(cause: &str) -> String {
    let echo = crate::text::regex(r"\d+|\b(array|boolean|null|number|object|string)$");
    echo.replace_all(cause, "_").into_owned()
}

/// The disagreements by cause, each group with its smallest answer first.
pub fn groups(results: &[Tried]) -> Vec<Vec<&Tried>> {
    let mut found: Vec<(&Tried, Kind)> = results.iter().filter_map(|tried| Some((tried, tried.kind()?))).collect();
    found.sort_by_key(|(tried, _)| tried.case.changes.len());
    let works = |part: &[_]| {
        results.iter().any(|tried| {
            tried.case.changes == part
                && tried.case.means != Means::Observe
                && tried.seen.effect.is_some()
                && tried.kind().is_none()
                && tried.seen.status != HookStatus::Failed
        })
    };
    let mut groups: BTreeMap<(Kind, String, String), Vec<&Tried>> = BTreeMap::new();
    let mut singles: Vec<(&Tried, Kind)> = Vec::new();
    for (tried, kind) in found {
        let Case { changes, spoilt, means, .. } = &tried.case;
        // An answer shrinks to a part that shows the same, unless it is one slip from an answer that works.
        let without = |at: usize| [&changes[..at], &changes[at + 1..]].concat();
        let is_a_slip = *spoilt || (changes.len() > 1 && (0..changes.len()).any(|at| works(&without(at))));
        let shrinks = singles.iter().any(|(single, same)| *same == kind && changes.contains(&single.case.changes[0]));
        if shrinks && !(is_a_slip && tried.is_dishonoured()) {
            continue;
        }
        if changes.len() == 1 && !spoilt {
            singles.push((tried, kind));
        }
        let meant = if kind == Kind::Tolerated { String::new() } else { text::word(means) };
        groups.entry((kind, pattern(&tried.cause(kind)), meant)).or_default().push(tried);
    }
    groups.into_values().collect()
}

/// What a scenario has to expect for the same to happen again.
pub fn expectation(tried: &Tried, observation: &Observation, fails_open: bool) -> Expect {
    Expect {
        agent: Agents::only(&observation.agent),
        outcome: observation.calls.last().map(|call| call.outcome),
        prompted: observation.calls.last().is_some_and(|call| call.prompted).then_some(true),
        hook: Some(HookExpect {
            status: Some(tried.seen.status),
            fired: Some(observation.hooks.len()),
            ..HookExpect::default()
        }),
        ended: observation.turns.last().map(|turn| turn.ended),
        model_requests: Some(observation.turns.iter().map(|turn| turn.model_requests).collect()),
        fails_open: Some(fails_open),
        ..Expect::default()
    }
}

/// An answer on one line.
pub fn described(answer: &Answer) -> String {
    let stdout = answer.stdout.as_ref().map(|_| answer.printed());
    let stderr = answer.stderr.as_ref().map(|stderr| format!("stderr {}", Value::from(stderr.as_str())));
    let parts: Vec<String> =
        [stdout, stderr, answer.exit.map(|exit| format!("exit {exit}"))].into_iter().flatten().collect();
    text::line(&parts.join(", "), 300)
}

#[derive(Serialize)]
struct SpeltOut<'a> {
    /// JSON as it is, and any other output as a string.
    answer: &'a Option<Value>,
    stderr: &'a str,
    exit: u8,
    means: Means,
}

impl<'a> From<&'a Case> for SpeltOut<'a> {
    fn from(Case { answer, means, .. }: &'a Case) -> Self {
        let stderr = answer.stderr.as_deref().unwrap_or_default();
        SpeltOut { answer: &answer.stdout, stderr, exit: answer.exit.unwrap_or(0), means: *means }
    }
}

fn spell_out<S: serde::Serializer>(case: &Case, serializer: S) -> Result<S::Ok, S::Error> {
    SpeltOut::from(case).serialize(serializer)
}

fn spell_all_out<S: serde::Serializer>(cases: &[Case], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(cases.iter().map(SpeltOut::from))
}
