//! The answers to try, and what the author of each would mean by it.

use serde_json::{Value, json};

use super::choice::{Choice, TEXT_MARK};
use super::lab::printing;
use super::space::{Change, Point, Space};
use crate::agent::{Intent, Moment, Syntax};
use crate::scenario::{Answer, Means};

const EXIT_CODES: [u8; 4] = [1, 2, 3, 127];

#[derive(Debug, Clone)]
pub struct Case {
    pub answer: Answer,
    pub means: Means,
    /// The changes from `{}` that give the answer, or the one that it is a near miss of.
    pub changes: Vec<Change>,
    /// What is odd about it, in words.
    pub oddity: String,
    /// Whether it is a good answer with one of its own parts spoilt.
    pub spoilt: bool,
}

pub struct Cases<'a> {
    pub space: &'a Space,
    pub moment: Moment,
    pub syntax: &'static Syntax,
}

impl Cases<'_> {
    /// Every field with each of its values.
    pub fn singles(&self) -> Vec<Case> {
        self.space
            .changes()
            .filter(|change| change.1 > 0)
            .map(|change| self.changed(&self.space.origin(), &[change]))
            .collect()
    }

    pub fn pairs(&self) -> Vec<Case> {
        let regular: Vec<Change> = self.space.changes().filter(|change| self.space.is_regular(*change)).collect();
        self.space.pairs(&regular).iter().map(|pair| self.changed(&self.space.origin(), pair)).collect()
    }

    /// Every field with each of its values, beside an answer that works.
    pub fn beside(&self, good: &Case) -> Vec<Case> {
        let base = self.space.with(&self.space.origin(), &good.changes);
        let mut changes: Vec<Change> =
            self.space.changes().filter(|(field, choice)| *choice > 0 && base[*field] != *choice).collect();
        // One other event's name stands for the rest.
        changes
            .dedup_by(|a, b| [a, b].iter().all(|change| matches!(self.space.choice(**change), Choice::OtherEvent(_))));
        changes.into_iter().map(|change| self.changed(&base, &[change])).collect()
    }

    /// Exit codes with no JSON.
    pub fn exits(&self) -> Vec<Case> {
        let case = |exit| Case {
            answer: Answer { exit: Some(exit), stderr: Some(format!("{TEXT_MARK}stderr.")), ..Answer::default() },
            means: Means::Observe,
            changes: Vec::new(),
            oddity: format!("exit code {exit}"),
            spoilt: false,
        };
        EXIT_CODES.map(case).into()
    }

    pub fn given(&self, answer: Answer) -> Case {
        let means = meaning(self.syntax.intent(answer.stdout.as_ref().unwrap_or(&Value::Null)), self.moment);
        Case { answer, means, changes: Vec::new(), oddity: String::new(), spoilt: false }
    }

    fn changed(&self, base: &Point, changes: &[Change]) -> Case {
        let (space, point) = (self.space, self.space.with(base, changes));
        let label = |change: &Change| match space.fields[change.0].is_unknown() {
            true => "an unknown key",
            false => space.choice(*change).label(),
        };
        // Of a pair, the change that cannot mean anything is the odd one.
        let odd = changes.iter().min_by_key(|change| space.is_meaningful(**change));
        Case {
            changes: space.difference(&space.origin(), &point),
            oddity: odd.map(label).unwrap_or_default().to_owned(),
            spoilt: changes.iter().any(|change| base[change.0] > 0 && !space.is_meaningful(*change)),
            ..self.given(printing(&space.answer(&point)))
        }
    }
}

/// The slips that a hook's author makes with an answer that works.
pub fn near_misses(good: &Case) -> Vec<Case> {
    let slip = |oddity: &str, answer: Answer| Case { answer, oddity: oddity.to_owned(), spoilt: true, ..good.clone() };
    let Some(json) = &good.answer.stdout else {
        return vec![
            slip("no text on stderr", Answer { stderr: None, ..good.answer.clone() }),
            slip("a blank text on stderr", Answer { stderr: Some(" \n".to_owned()), ..good.answer.clone() }),
            slip("`{}` on stdout", Answer { stdout: Some(json!({})), ..good.answer.clone() }),
            slip("a log line on stdout", Answer { stdout: Some(json!("Checking.\n")), ..good.answer.clone() }),
        ];
    };
    let text = json.to_string();
    let printed = [
        ("a log line before the JSON", json!(format!("Checking.\n{text}"))),
        ("a log line after the JSON", json!(format!("{text}\nChecked."))),
        ("a line of JSON before the JSON", json!(format!("{{\"level\":\"info\"}}\n{text}"))),
        ("a byte order mark", json!(format!("\u{feff}{text}"))),
        ("white space around the JSON", json!(format!("\n {json:#}\r\n"))),
        ("a code fence", json!(format!("```json\n{text}\n```"))),
        ("JSON that is cut off", json!(text[..text.len() - 1])),
        ("the JSON twice", json!(format!("{text}\n{text}"))),
        ("the JSON as a string", json!(json!(text).to_string())),
        ("the JSON in an array", json!([json])),
        ("words in capitals", respelt(json, &str::to_owned, &str::to_uppercase)),
        ("keys in lower case", respelt(json, &str::to_lowercase, &str::to_owned)),
        ("keys in capitals", respelt(json, &str::to_uppercase, &str::to_owned)),
        ("inner keys at the top", flattened(json)),
    ];
    let printed =
        printed.iter().filter(|(_, stdout)| stdout != json).map(|(oddity, stdout)| slip(oddity, printing(stdout)));
    let exits =
        EXIT_CODES.map(|exit| slip("an exit code beside the JSON", Answer { exit: Some(exit), ..printing(json) }));
    let on_stderr = slip("the JSON on stderr", Answer { stderr: Some(text.clone()), ..Answer::default() });
    printed.chain(exits).chain([on_stderr]).collect()
}

/// Respells the keys, and the words in lower case.
fn respelt(json: &Value, key: &dyn Fn(&str) -> String, word: &dyn Fn(&str) -> String) -> Value {
    match json {
        Value::Object(fields) => fields.iter().map(|(name, value)| (key(name), respelt(value, key, word))).collect(),
        Value::String(text) if text.chars().all(|c| c.is_ascii_lowercase()) => json!(word(text)),
        other => other.clone(),
    }
}

fn flattened(json: &Value) -> Value {
    let entries = |(name, value): (&String, &Value)| match value {
        Value::Object(inner) => inner.clone().into_iter().collect(),
        _ => vec![(name.clone(), value.clone())],
    };
    json.as_object().into_iter().flatten().flat_map(entries).collect()
}

/// What the author of an answer means by it at this moment, whatever the agent makes of it.
fn meaning(Intent { refuses, asks, ends_turn, gives_reason, .. }: Intent, moment: Moment) -> Means {
    match moment.refusal_means() {
        Means::Continue if ends_turn => Means::Observe,
        // Without a reason there is nothing to tell.
        Means::Inform if !gives_reason && !ends_turn => Means::Observe,
        Means::Inform if ends_turn => Means::Stop,
        means if refuses => means,
        _ if asks => Means::Ask,
        _ if ends_turn => Means::Stop,
        _ => Means::Observe,
    }
}
