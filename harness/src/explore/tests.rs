//! The pure parts, against made-up runtimes.

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};

use super::case::{Case, Cases, near_misses};
use super::finding::{Kind, Tried, groups};
use super::lab::{Seen, read_side_by_side};
use super::learn::{Oracle, learn};
use super::space::Space;
use crate::agent::{Agent, Moment};
use crate::error::Result;
use crate::json::Lenient;
use crate::judge::intent::Effect;
use crate::observation::{HookRun, HookStatus, Observation, Outcome};
use crate::scenario::Means;

fn space() -> Space {
    let inner = json!({"type": "object", "required": ["event"], "properties": {
        "event": {"const": "Gate"}, "verdict": {"enum": ["deny", "pass"]}, "why": {"type": "string"}}});
    let schema = json!({"type": "object", "definitions": {"Inner": inner}, "properties": {
        "inner": {"allOf": [{"$ref": "#/definitions/Inner"}]},
        "note": {"type": "string"}, "quiet": {"type": "boolean", "default": false}, "extra": {}}});
    Space::new(&schema, "Gate", &["Gate", "Other"])
}

struct Rules(fn(&Value) -> bool);

impl Oracle for Rules {
    async fn accepts(&self, answers: &[Value]) -> Result<Vec<bool>> {
        Ok(answers.iter().map(self.0).collect())
    }
}

/// A deny needs a reason, a note cannot be quiet, and no key is unknown.
fn strict(answer: &Value) -> bool {
    let inner = &answer["inner"];
    let inner_is_fine = inner["event"] == "Gate"
        && inner.get("unknownKey").is_none()
        && (inner["verdict"] == "deny") != inner["why"].text().trim().is_empty();
    (inner.is_null() || inner_is_fine)
        && answer.get("unknownKey").is_none()
        && !(answer["quiet"] == true && answer["note"].is_string())
}

fn learnt(rules: fn(&Value) -> bool) -> (jsonschema::Validator, usize) {
    let runtime = tokio::runtime::Builder::new_current_thread().build().unwrap();
    let learnt = runtime.block_on(learn(&space(), "Gate", &Rules(rules))).unwrap();
    (jsonschema::validator_for(&learnt.schema).unwrap(), learnt.evidence.len())
}

#[test]
fn a_learnt_schema_holds_for_answers_that_were_never_run() {
    let (space, (schema, asked)) = (space(), learnt(strict));
    let spanned: usize = space.fields.iter().map(|field| field.choices.len()).product();
    assert!(asked * 1000 < spanned, "{asked} answers of {spanned}");
    let changes = prop::collection::vec(prop::sample::select(space.changes().collect::<Vec<_>>()), 0..8);
    proptest!(Config { rng_seed: RngSeed::Fixed(6), cases: 3000, failure_persistence: None, ..Config::default() }, |(changes in changes)| {
        let answer = space.answer(&space.with(&space.origin(), &changes));
        prop_assert_eq!(schema.is_valid(&answer), strict(&answer), "{}", answer);
    });
}

#[test]
fn a_sample_text_stands_for_all_texts_and_a_space_for_all_blank_ones() {
    let (schema, _) = learnt(strict);
    let deny = |why: &str| json!({"inner": {"event": "Gate", "verdict": "deny", "why": why}});
    assert!(["x", " Nein. ", "a\nb", "\u{feff}"].iter().all(|why| schema.is_valid(&deny(why))));
    assert!(["", "\n", "\t\u{a0}\u{3000}"].iter().all(|why| !schema.is_valid(&deny(why))));
}

#[test]
fn a_runtime_that_takes_nothing_gives_a_schema_that_takes_nothing() {
    assert!(!learnt(|_| false).0.is_valid(&json!({})));
}

#[test]
fn a_circular_schema_spans_a_finite_space() {
    let schema = json!({"allOf": [{"$ref": "#"}], "properties": {"again": {"$ref": "#"}}});
    assert!(Space::new(&schema, "Gate", &[]).fields.len() < 20);
}

fn printed(cases: &[Case]) -> Vec<Value> {
    cases.iter().filter_map(|case| case.answer.stdout.clone()).collect()
}

#[test]
fn every_value_is_tried_alone_in_pairs_and_beside_a_good_answer() {
    let space = space();
    let cases = Cases { space: &space, moment: Moment::BeforeCall, syntax: Agent::all()[0].dialect.syntax };
    let singles = printed(&cases.singles());
    for note in [json!(null), json!(""), json!(" ")] {
        assert!(singles.contains(&json!({"note": note})));
    }
    assert!(singles.contains(&json!({"inner": {}})), "a required field is left out");
    assert!(singles.contains(&json!({"inner": {"event": "Other"}})));

    let deny = json!({"event": "Gate", "verdict": "deny", "why": "Text for why."});
    let good = cases.pairs().into_iter().find(|case| case.answer.stdout == Some(json!({"inner": deny}))).unwrap();
    assert_eq!(good.means, Means::Block);
    assert!(printed(&cases.beside(&good)).contains(&json!({"inner": deny, "quiet": true})));
    let slips = near_misses(&good);
    assert!(printed(&slips).iter().any(|answer| answer["inner"]["verdict"] == "DENY"));
    assert!(slips.iter().all(|slip| slip.means == Means::Block && slip.answer != good.answer));
}

/// Being quiet fails the hook, a note hides the verdict, and nothing is checked.
fn tried(case: Case) -> Tried {
    let answer = case.answer.stdout.clone().unwrap_or_default();
    let fails = answer["quiet"] == true;
    let blocks = !fails && answer["inner"]["verdict"] == "deny" && answer["note"] != "Text for note.";
    let seen = Seen {
        status: if fails { HookStatus::Failed } else { HookStatus::Ok },
        message: fails.then(|| "too quiet".to_owned()),
        effect: Some(if blocks { Effect::Blocks } else { Effect::None }),
        outcome: None,
    };
    Tried { event: "Gate".to_owned(), case, schema_valid: true, seen }
}

#[test]
fn findings_are_the_smallest_answer_of_each_cause() {
    let space = space();
    let cases = Cases { space: &space, moment: Moment::BeforeCall, syntax: Agent::all()[0].dialect.syntax };
    let results: Vec<Tried> = [cases.pairs(), cases.singles()].concat().into_iter().map(tried).collect();
    let smallest = |group: &Vec<&Tried>| (group[0].kind().unwrap(), group[0].case.answer.stdout.clone().unwrap());
    let deny = json!({"event": "Gate", "verdict": "deny"});
    let expected = [
        (Kind::Refused, json!({"inner": deny, "quiet": true})),
        (Kind::Refused, json!({"quiet": true})),
        (Kind::Ignored, json!({"inner": deny, "note": "Text for note."})),
    ];
    assert_eq!(groups(&results).iter().map(smallest).collect::<Vec<_>>(), expected);
}

fn observation(outcomes: &[&str], endings: &[&str]) -> Observation {
    let calls: Value =
        outcomes.iter().map(|outcome| json!({"tool": "shell", "outcome": outcome, "prompted": false})).collect();
    let turns: Value = endings.iter().map(|ended| json!({"ended": ended, "model_requests": 1})).collect();
    serde_json::from_value(json!({"format": 1, "agent": "any", "version": "1.0.0", "calls": calls, "turns": turns,
        "hooks": [], "model_input": [], "notices": [], "files": [], "deleted": []}))
    .unwrap()
}

#[test]
fn after_an_answer_ends_its_turn_the_next_one_belongs_to_the_next_turn() {
    let seen = observation(&["ran", "ran", "not-reached", "blocked"], &["stopped", "completed"]);
    let runs = [0, 1, 3].map(|call| HookRun { call: Some(call), ..HookRun::default() });
    let expected = [(Effect::None, Outcome::Ran), (Effect::EndsTurn, Outcome::Ran), (Effect::Blocks, Outcome::Blocked)];
    let effects = Moment::BeforeCall.effects(&Agent::all()[0].dialect, &seen, &runs.each_ref(), 3);
    assert_eq!(effects, expected.map(|(effect, outcome)| Some((effect, Some(outcome)))));
    // With a firing missing, no effect is tied to an answer.
    assert!(
        Moment::BeforeCall
            .effects(&Agent::all()[0].dialect, &seen, &[&runs[0], &runs[2]], 3)
            .iter()
            .all(Option::is_none)
    );
}

#[test]
fn an_answer_that_another_hook_cut_short_is_not_refused() {
    use HookStatus::{Failed, Ok, Unreported};
    // As Claude Code 2.1.358 reports them once the first hook has interrupted the turn.
    let reports = [(Ok, None), (Failed, Some("error")), (Failed, Some("cancelled")), (Unreported, None)];
    let run = |(at, (status, said)): (usize, (HookStatus, Option<&str>))| {
        let messages = Vec::from_iter(said.map(str::to_owned));
        HookRun { hook: Some(at), input: Some(json!({})), status, messages, ..HookRun::default() }
    };
    let seen = Observation { hooks: reports.into_iter().enumerate().map(run).collect(), ..observation(&[], &[]) };
    let claude = "claude".parse::<Agent>().unwrap();
    let read = read_side_by_side(&claude.dialect, &seen, reports.len());
    let statuses = read.into_iter().map(|seen| seen.map(|seen| seen.status));
    assert_eq!(Vec::from_iter(statuses), [Some(Ok), Some(Failed), None, None]);
}

#[test]
fn the_end_of_a_long_chain_of_continuations_proves_nothing() {
    let runs = [false, true, false, true, true, true, true]
        .map(|active| HookRun { input: Some(json!({"stop_hook_active": active})), ..HookRun::default() });
    let effects = Moment::TurnEnd.effects(&Agent::all()[0].dialect, &observation(&[], &[]), &runs.each_ref(), 1);
    let (on, off) = (Some((Effect::Continues, None)), Some((Effect::None, None)));
    assert_eq!(effects, [on, off, on, on, on, on, None]);
}
