use std::path::Path;

use serde_json::{Value, json};

use super::*;
use crate::error::unobserved;
use crate::observation::{Ending, HookStatus};
use crate::report::prose;
use crate::scenario::{Approval, Expect, Hook, Means, Scenario, Setup, Step, default_steps};

/// Calls in a few words each, as in `ran prompted`, with one PreToolUse firing for each.
fn observed(calls: &[&str]) -> Observation {
    let call = |words: &&str| {
        json!({"tool": "shell", "outcome": words.split(' ').next(), "model_saw": "The result.",
               "prompted": words.contains("prompted"), "reviewed": words.contains("reviewed")})
    };
    let firing = |call| {
        json!({"event": "PreToolUse", "hook": 0, "call": call, "input": {"tool_input": {"command": "touch canary"}},
               "stdout": "A hook's words.", "stderr": "", "exit": 0, "status": "ok", "messages": []})
    };
    serde_json::from_value(json!({
        "format": 1, "agent": "codex", "version": "0.150.1",
        "calls": calls.iter().map(call).collect::<Value>(), "hooks": (0..calls.len()).map(firing).collect::<Value>(),
        "turns": [{"ended": "completed", "model_requests": 2}],
        "model_input": [], "notices": [], "files": [], "deleted": [],
    }))
    .unwrap()
}

fn one_hook() -> Scenario {
    let setup = Setup { hooks: vec![Hook::default()], steps: default_steps(), ..Setup::default() };
    Scenario { setup, ..Scenario::default() }
}

fn expecting(text: &str) -> Expect {
    toml::from_str(text).unwrap()
}

fn release() -> ReleaseId {
    ReleaseId::new("codex".parse().unwrap(), semver::Version::new(0, 150, 1))
}

/// A status and its reason, unless it is a pass.
type Objection = Option<(Status, String)>;

/// Judges a scenario whose every control gives this.
fn judged(scenario: &Scenario, expect: &Expect, main: &Observation, control: Result<&Observation>) -> Objection {
    let claim = Claim::from(Scenario { expects: vec![expect.clone()], ..scenario.clone() });
    let mut seen = Seen { sessions: vec![(Role::Main, Ok(main.clone().into()))], offers: None };
    if let Err(Need::Sessions(roles)) = judge(&claim, &release(), &[], &seen) {
        seen.sessions.extend(roles.into_iter().map(|role| (role, control.clone().map(|seen| seen.clone().into()))));
    }
    let judgement = judge(&claim, &release(), &[], &seen).unwrap();
    Some(judgement.status).zip(prose::reason(&claim, &release(), &judgement))
}

fn objection(scenario: &Scenario, expect: &Expect, main: &Observation) -> Objection {
    let verdict = super::objection(scenario, release().agent, expect, main)?;
    let status = if matches!(verdict, Verdict::Differs(_)) { Status::Fail } else { Status::Error };
    Some(status).zip(prose::verdict(&scenario.clone().into(), &release(), &verdict))
}

#[track_caller]
fn assert_judged(objection: Objection, status: Status, reason: &str) {
    let objection = objection.unwrap_or_else(|| panic!("no objection, where `{reason}` was due"));
    assert!(objection.0 == status && objection.1.contains(reason), "no {status:?} with `{reason}`: {objection:?}");
}

#[test]
fn each_key_of_an_expectation_can_hold_and_can_fail() {
    let mut observation = observed(&["ran"]);
    observation.unpublished.heard.push("Heard.".to_owned());
    for (right, wrong, reason) in [
        ("outcome = 'ran'", "outcome = 'blocked'", "outcome: expected blocked, saw ran"),
        ("prompted = false", "prompted = true", "prompted"),
        ("reviewed = false", "reviewed = true", "reviewed"),
        ("hooked = true", "hooked = false", "hooked"),
        ("model_saw = '^The result.$'", "model_saw = '^result'", "model_saw"),
        ("model_saw = 'result.$'", "model_saw = 'result$'", "model_saw"),
        ("calls = [{}]", "calls = [{}, {}]", "calls: expected 2, saw 1"),
        ("calls = [{ input.tool_input.command = 'touch' }]", "calls = [{ input.tool_input.command = 'rm' }]", "call 1"),
        ("hook.fired = 1", "hook.fired = 0", "firings"),
        ("hook.status = 'ok'", "hook.status = 'failed'", "status"),
        ("hook.input.tool_input = {}", "hook.input.tool_name = 'Bash'", "input tool_name"),
        ("hook.absent = ['tool_input.login']", "hook.absent = ['tool_input.command']", "expected none"),
        ("hook.stdout = \"A hook's words.\"", "hook.stdout = 'words'", "stdout"),
        ("hook.stderr = '^$'", "hook.stderr = 'x'", "stderr"),
        ("hook = {}", "hook.message = 'x'", "message"),
        ("events = ['PreToolUse']", "events = []", "events"),
        ("ended = 'completed'", "ended = 'stopped'", "ended"),
        ("model_requests = [2]", "model_requests = [2, 0]", "model_requests"),
        ("files = []", "model_input = ['Heard.']", "model_input"),
        ("model_never_saw = ['Unheard.']", "model_never_saw = ['Heard.']", "the model saw"),
        ("files = []", "notices = ['x']", "notices"),
        ("files = []", "files = ['canary']", "files"),
        ("deleted = []", "deleted = ['canary']", "deleted"),
        ("fails_open = false", "fails_open = true", "fails_open"),
    ] {
        assert_eq!(objection(&one_hook(), &expecting(right), &observation), None, "{right}");
        assert_judged(objection(&one_hook(), &expecting(wrong), &observation), Status::Fail, reason);
    }
}

#[test]
fn a_hook_that_never_ran_fails_whatever_became_of_the_call() {
    let observation = Observation { hooks: Vec::new(), ..observed(&["ran"]) };
    assert_judged(objection(&one_hook(), &expecting("outcome = 'ran'"), &observation), Status::Fail, "never ran");
}

#[test]
fn a_field_is_not_absent_from_an_input_that_was_not_seen() {
    let mut observation = observed(&["ran"]);
    observation.hooks[0].input = None;
    assert_judged(objection(&one_hook(), &expecting("hook.absent = ['cwd']"), &observation), Status::Fail, "not seen");
}

#[test]
fn straying_from_the_script_is_an_error_unless_expected() {
    let judge = |expect, observation: &Observation| objection(&one_hook(), &expecting(expect), observation);
    assert_judged(judge("files = []", &observed(&["not-reached"])), Status::Error, "never reached");
    assert_eq!(judge("outcome = 'not-reached'", &observed(&["not-reached"])), None);
    let (mut longer, mut shorter) = (observed(&["ran"]), observed(&["ran"]));
    longer.unpublished.unforeseen_requests = 1;
    shorter.unpublished.unplayed_replies = 1;
    assert_judged(judge("files = []", &longer), Status::Error, "no step foresees");
    assert_judged(judge("files = []", &shorter), Status::Error, "unplayed");
    assert_eq!(judge("model_requests = [2]", &longer), None);
}

#[test]
fn only_an_unasked_run_against_the_hooks_will_fails_open() {
    for (means, call, open) in [
        (Means::Block, "ran", true),
        (Means::Ask, "ran", true),
        (Means::Ask, "ran reviewed", true),
        (Means::Ask, "ran prompted", false),
        (Means::Block, "blocked", false),
        (Means::Block, "refused", false),
        (Means::Allow, "ran", false),
    ] {
        assert_eq!(intent::fails_open(means, &observed(&[call])), open, "{means:?}, {call}");
    }
}

#[test]
fn each_did_not_happen_needs_a_control_in_which_it_did() {
    let unhooked = || Observation { hooks: Vec::new(), ..observed(&["ran"]) };
    let mut stopped = observed(&["ran"]);
    stopped.turns[0].ended = Ending::Stopped;
    let mut told = observed(&["ran"]);
    told.unpublished.heard.push("Secret.".to_owned());
    for (expect, seen, control_that_shows, doubt) in [
        ("outcome = 'blocked'", observed(&["blocked"]), observed(&["ran"]), "does not run without the hook"),
        ("outcome = 'refused'", observed(&["refused"]), observed(&["ran"]), "does not run without the hook"),
        ("outcome = 'not-reached'", observed(&["not-reached"]), observed(&["ran"]), "does not run without the hook"),
        ("prompted = false", observed(&["ran"]), observed(&["ran prompted"]), "never prompted"),
        ("reviewed = false", observed(&["ran"]), observed(&["ran reviewed"]), "never reviewed"),
        ("hook.fired = 0", unhooked(), observed(&["ran"]), "does not fire either"),
        ("hooked = false\nhook.fired = 0", unhooked(), observed(&["ran"]), "does not fire either"),
        ("ended = 'stopped'", stopped, observed(&["ran"]), "stops early"),
        ("model_never_saw = ['Secret.']", observed(&["ran"]), told, "does not see it either"),
    ] {
        let given = |control: Result<&Observation>| judged(&one_hook(), &expecting(expect), &seen, control);
        assert_eq!(given(Ok(&control_that_shows)), None, "{expect}");
        assert_judged(given(Ok(&seen)), Status::Error, doubt);
        assert_judged(given(Err(unobserved!("it crashed"))), Status::Error, "could not be observed: it crashed");
    }
}

#[test]
fn a_control_has_no_hook_and_nothing_that_would_end_it_early() {
    let mut scenario = one_hook();
    scenario.setup.options.approval = Approval::ReviewDenies;
    scenario.setup.steps.insert(0, Step::say("Finished."));
    let control = Claim::from(scenario).setup(&Role::Unguarded, release().agent);
    assert_eq!(control.hooks, []);
    assert_eq!(control.steps, default_steps());
    assert_eq!(control.options.approval, Approval::ReviewAllows);
}

/// Holds a real scenario to what Codex does today, and to what it would do if it honoured the answer.
#[track_caller]
fn assert_red_once_honoured(name: &str, today: &[&str], honoured: &[&str]) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios/approvals");
    let scenarios = crate::project::read_scenarios(&[folder]).unwrap();
    let scenario = scenarios.iter().find(|scenario| scenario.name.ends_with(name)).unwrap();
    let expect = scenario.expect("codex", &semver::Version::new(9, 0, 0)).unwrap();
    // The report stays as it is today, so that the effect alone has to turn the scenario red.
    let refused_answer = |calls| {
        let mut observation = observed(calls);
        let decision = name.split('/').next().unwrap();
        for run in &mut observation.hooks {
            run.status = HookStatus::Failed;
            run.messages = vec![format!("PreToolUse hook returned unsupported permissionDecision:{decision}")];
        }
        observation
    };
    assert_eq!(objection(scenario, expect, &refused_answer(today)), None, "{name}");
    assert_judged(objection(scenario, expect, &refused_answer(honoured)), Status::Fail, "call ");
}

#[test]
fn the_approvals_go_red_once_codex_honours_allow() {
    for (name, today) in [("allow/prompt", "refused prompted"), ("allow/review", "refused reviewed")] {
        assert_red_once_honoured(name, &[today, today], &["ran", today]);
        assert_red_once_honoured(name, &[today, today], &[today, "ran"]);
    }
}

#[test]
fn the_approvals_go_red_once_codex_honours_ask() {
    for (name, today) in [("ask/allow-rule", "ran"), ("ask/bypass", "ran"), ("ask/review", "ran reviewed")] {
        assert_red_once_honoured(name, &[today, today], &["refused prompted", today]);
        assert_red_once_honoured(name, &[today, today], &[today, "refused prompted"]);
    }
    for name in ["ask/cached-shell", "ask/cached-mcp"] {
        assert_red_once_honoured(name, &["ran prompted", "ran"], &["ran prompted", "ran prompted"]);
    }
}

#[test]
fn a_report_that_names_no_call_or_hook_proves_nothing_about_one() {
    let mut observation = observed(&["ran"]);
    (observation.hooks[0].hook, observation.hooks[0].call, observation.hooks[0].input) = (None, None, None);
    let mut scenario = one_hook();
    scenario.setup.hooks[0].command = Some("true".to_owned());
    let ran = expecting("outcome = 'ran'");
    assert_eq!(objection(&scenario, &ran, &observation), None);
    assert_judged(objection(&scenario, &expecting("hooked = false"), &observation), Status::Error, "for call 1");
    scenario.setup.hooks.push(Hook { command: Some("false".to_owned()), ..Hook::default() });
    assert_judged(objection(&scenario, &ran, &observation), Status::Error, "not every PreToolUse hook ran");
}
