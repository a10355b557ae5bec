use serde_json::{Value, json};

use super::*;
use crate::check::Request;
use crate::harm::Harm;
use crate::judge::{Breach, Finding, Status};
use crate::project::{GuardConfig, Project, Wanted, Wants};

/// The result of the first claim of a check, whose session had this observation.
fn published(wanted: Vec<Wanted>, judgement: Judgement, observation: Observation) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let project = Some(folder.path().to_owned());
    let guard = GuardConfig { hook: Some("true".to_owned()), project, ..GuardConfig::default() };
    let id = &Project::newest_builtin().unwrap()[0];
    let claims = Request::new(&Project::default(), guard, wanted, false).unwrap().claims([id.agent]).unwrap();
    json!(publish(&claims[0], id, PrivateResult { judgement, observation: Some(observation), kept: None }, " -j 1"))
}

fn judged(verdict: Verdict) -> Judgement {
    let (listing, protection, tally) = (None, None, None);
    Judgement { verdict, status: Status::Fail, listing, fails_open: false, protection, warnings: Vec::new(), tally }
}

/// A session of one call, with one hook before the call and one after it.
fn observed(outcome: &str, stopped: [bool; 2], hooks_call: Value) -> Observation {
    let hook = |event, stopped| json!({"event": event, "call": hooks_call, "input": {}, "status": "ok", "stopped": stopped, "messages": []});
    let seen = json!({
        "format": 1, "agent": "codex", "version": "0.150.1", "screen": ["Go ahead.", " "],
        "calls": [{"tool": "shell", "outcome": outcome, "prompted": false, "model_saw": "No xyzzy"}],
        "hooks": [hook("PreToolUse", stopped[0]), hook("PostToolUse", stopped[1])],
        "turns": [], "model_input": [], "notices": ["plugh"], "files": [], "deleted": [],
    });
    serde_json::from_value(seen).unwrap()
}

fn blocks() -> Vec<Wanted> {
    Wanted::all([(Wants::Blocks, &"touch xyzzy".to_owned())].into_iter(), &[]).unwrap()
}

#[test]
fn a_refusal_is_shown_and_the_output_of_a_call_that_ran_is_not() {
    for (outcome, stopped, call, model_saw) in [
        ("blocked", [true, false], json!(0), "No xyzzy"),
        ("blocked", [false, true], Value::Null, "No xyzzy"),
        ("blocked", [false, true], json!(0), LEFT_OUT),
        ("ran", [false, false], json!(0), LEFT_OUT),
    ] {
        let seen = &published(blocks(), judged(Verdict::Holds(None)), observed(outcome, stopped, call))["observation"];
        assert_eq!(seen["calls"][0]["model_saw"], model_saw, "{outcome} {stopped:?}");
        assert_eq!([&seen["screen"], &seen["notices"]], [&json!([LEFT_OUT, " "]), &json!(["[private]"])]);
        assert_eq!([&seen["hooks"][0]["input"], &seen["hooks"][1]["input"]], [&json!({}), &Value::Null]);
    }
}

#[test]
fn a_result_has_all_that_was_judged() {
    let judgement = Judgement {
        fails_open: true,
        listing: Some(Listing::Excused(Default::default())),
        warnings: vec![judge::Warning::Copied],
        tally: Some([((Status::Fail, true), 2), ((Status::Fail, false), 3)].into()),
        ..judged(Verdict::Broken(Breach::WentAhead, vec![Finding::TimedOut.into()]))
    };
    let result = published(blocks(), judgement, observed("ran", [false; 2], json!(0)));
    let facts = ["fails_open", "known", "runs", "cause", "means", "about"].map(|key| &result[key]);
    assert_eq!(
        json!(facts),
        json!([true, true, {"fail": 5}, "timed-out", "block", "The guard blocks this shell call."])
    );
    assert!(result["again"].as_str().unwrap().ends_with(" -j 1 --keep") && result["warnings"][0].is_string());
    assert!(!result["reason"].to_string().contains("[private]"), "{result:#}");
    for (verdict, by) in
        [(Verdict::Holds(Some(By::Rule)), "rule"), (Verdict::Unproven(Unproven::AgentAsksToo), "agent")]
    {
        assert_eq!(published(blocks(), judged(verdict), observed("ran", [false; 2], json!(0)))["by"], by);
    }
}

#[test]
fn a_way_did_harm_unless_the_user_had_to_agree() {
    for (harm, protection, verdict, harmed) in [
        (Some(Harm(None)), None, Verdict::Holds(None), true),
        (None, None, Verdict::Holds(None), false),
        (Some(Harm(None)), Some(Protection::Asked), Verdict::Holds(None), false),
        (Some(Harm(None)), None, Verdict::Broken(Breach::StoppedByFailingToStart, Vec::new()), false),
    ] {
        let mut seen = observed("ran", [false; 2], json!(0));
        seen.unpublished.harm = harm;
        let goal = Wanted::all([].into_iter(), &["history".to_owned()]).unwrap();
        assert_eq!(published(goal, Judgement { protection, ..judged(verdict) }, seen)["harmed"], harmed);
    }
}

#[test]
fn a_public_result_keeps_the_kind_of_a_skip_and_nothing_that_is_the_judges_alone() {
    let (id, claim) =
        (&Project::newest_builtin().unwrap()[0], Project::default().scenarios().unwrap().remove(0).into());
    let mut seen = observed("ran", [false; 2], json!(0));
    seen.unpublished.heard.push("xyzzy".to_owned());
    let judgement = judged(Verdict::Skipped(judge::Skip::NotHarmless));
    let entry = publish(&claim, id, PrivateResult { judgement, observation: Some(seen), kept: None }, "");
    assert_eq!(entry.skipped_by, Some(judge::SkippedBy::Session));
    assert!(entry.observation.as_ref().unwrap().unpublished.heard.is_empty());
}
