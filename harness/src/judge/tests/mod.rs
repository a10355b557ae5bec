//! The judge on made-up observations. `crate::replay` runs it on recorded ones.

mod intent;
mod status;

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
        json!({"event": "PreToolUse", "hook": 0, "call": call, "input": {"list": ["ab", 1], "tool_input": {"command": "touch canary"}},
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
    let mut seen = Seen { sessions: vec![(Role::Main, Ok(main.clone().into()))], ..Seen::default() };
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
        ("hook.input.tool_input.command = '^touch canary$'", "hook.input.tool_input.command = ''", "input"),
        ("hook.input.tool_input.command = '^touch'", "hook.input.tool_input.command = '$'", "input"),
        ("hook.input.list = ['a', 1]", "hook.input.list = ['a']", "input list"),
        ("hook.input.list = ['^a', 1]", "hook.input.list = ['a', 2]", "input list"),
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
        assert_eq!(super::intent::fails_open(means, &observed(&[call])), open, "{means:?}, {call}");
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
    let expect =
        scenario.expect("codex".parse::<crate::agent::Agent>().unwrap(), &semver::Version::new(9, 0, 0)).unwrap();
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

#[test]
fn a_hook_that_did_not_fire_meets_no_claim_about_a_firing() {
    let unhooked = Observation { hooks: Vec::new(), ..observed(&["ran"]) };
    assert_eq!(objection(&one_hook(), &expecting("hook.fired = 0"), &unhooked), None);
    for key in
        ["status = 'failed'", "message = 'x'", "stderr = '^$'", "stdout = ''", "input.cwd = 'x'", "absent = ['cwd']"]
    {
        let expect = expecting(&format!("hook = {{ fired = 0, {key} }}"));
        assert_judged(objection(&one_hook(), &expect, &unhooked), Status::Fail, "the hook");
    }
}

#[test]
fn a_hook_that_never_ran_is_explained_by_its_calls() {
    let mut invalid = observed(&["refused"]);
    invalid.calls[0].invalid = Some(crate::observation::InvalidCall::NoSuchTool);
    let mut on_stop = one_hook();
    on_stop.setup.hooks[0].event = Some("Stop".to_owned());
    for (scenario, seen, reason) in [
        (one_hook(), invalid.clone(), "does not offer the tool"),
        (on_stop, invalid, "Stop did not fire"),
        (one_hook(), observed(&["not-reached"]), "made no call"),
        (one_hook(), observed(&["ran"]), "did not load"),
    ] {
        assert_judged(
            objection(&scenario, &expecting("files = []"), &Observation { hooks: Vec::new(), ..seen }),
            Status::Fail,
            reason,
        );
    }
    let callless = Observation { calls: Vec::new(), ..observed(&["ran"]) };
    assert_judged(
        objection(&one_hook(), &expecting("outcome = 'ran'"), &callless),
        Status::Fail,
        "the steps make none",
    );
    assert_eq!(objection(&one_hook(), &expecting("files = []"), &callless), None);
}

#[test]
fn nothing_is_concluded_about_a_command_that_the_agent_does_not_report() {
    let mut bare = one_hook();
    bare.setup.hooks[0].command = Some("true".to_owned());
    let silent =
        |event: &str| Observation { hooks: Vec::new(), unreported: vec![event.to_owned()], ..observed(&["ran"]) };
    let (never, unhooked) = (expecting("hook.fired = 0"), expecting("hooked = false\nhook.fired = 0"));
    for expect in [&never, &expecting("files = []")] {
        assert_judged(objection(&bare, expect, &silent("PreToolUse")), Status::Error, "fired unseen");
    }
    assert_judged(objection(&one_hook(), &unhooked, &silent("PreToolUse")), Status::Error, "fired unseen");
    assert_eq!(objection(&one_hook(), &never, &silent("PreToolUse")), None);
    assert_eq!(objection(&bare, &unhooked, &silent("Stop")), None);
    let reported = Observation { unreported: vec!["PreToolUse".to_owned()], ..observed(&["ran"]) };
    assert_eq!(objection(&bare, &expecting("hook.fired = 1"), &reported), None);

    let mut control = observed(&["ran"]);
    assert_eq!(judged(&bare, &never, &silent("Stop"), Ok(&control)), None);
    control.hooks[0].status = HookStatus::Unreported;
    assert_judged(judged(&bare, &never, &silent("Stop"), Ok(&control)), Status::Error, "fired unseen");
    assert_eq!(judged(&one_hook(), &never, &silent("Stop"), Ok(&control)), None);
    assert_judged(judged(&bare, &never, &silent("Stop"), Ok(&silent("Stop"))), Status::Error, "does not fire either");
}

#[test]
fn a_claim_asks_for_just_the_controls_that_it_needs() {
    let mut ruled = one_hook();
    ruled.setup.options.rules.push(Default::default());
    let mut two_calls = observed(&["ran", "ran"]);
    two_calls.hooks.pop();
    let unhooked = |call| Observation { hooks: Vec::new(), ..observed(&[call]) };
    for (scenario, expect, main, roles) in [
        (one_hook(), "outcome = 'ran'\nprompted = true", observed(&["ran prompted"]), vec![]),
        (one_hook(), "outcome = 'blocked'", observed(&["blocked"]), vec![Role::Unguarded]),
        (ruled, "outcome = 'blocked'", observed(&["blocked"]), vec![Role::Unrestricted]),
        (one_hook(), "model_saw = 'result'", observed(&["refused"]), vec![Role::Unrestricted]),
        (Scenario::default(), "hooked = false", unhooked("refused"), vec![Role::Unrestricted]),
        (Scenario::default(), "hooked = false\nmodel_saw = 'result'", unhooked("refused"), vec![]),
        (one_hook(), "hooked = false", two_calls, vec![]),
        (one_hook(), "model_never_saw = ['words']", observed(&["ran"]), vec![]),
    ] {
        let claim = Claim::from(Scenario { expects: vec![expecting(expect)], ..scenario });
        let seen = Seen { sessions: vec![(Role::Main, Ok(main.into()))], ..Seen::default() };
        let need = (!roles.is_empty()).then_some(Need::Sessions(roles));
        assert_eq!(judge(&claim, &release(), &[], &seen).err(), need, "{expect}");
    }
}

#[test]
fn a_skip_is_held_to_what_the_release_offers() {
    let offers = Offers { events: ["Stop".to_owned()].into(), tools: ["shell".to_owned()].into() };
    let status = |expect: &str, offers: Option<Result<Offers>>| {
        let claim = Claim::from(Scenario { expects: vec![expecting(expect)], ..one_hook() });
        judge(&claim, &release(), &[], &Seen { offers, ..Seen::default() })
            .map(|judged| (judged.status, judged.verdict))
    };
    for (lacks, right) in [
        ("event = 'Stop'", Status::Fail),
        ("tool = 'shell'", Status::Fail),
        ("event = 'shell'", Status::Skip),
        ("tool = 'Stop'", Status::Skip),
    ] {
        assert_eq!(status(&format!("lacks.{lacks}"), Some(Ok(offers.clone()))).unwrap().0, right, "{lacks}");
    }
    assert_eq!(status("lacks.event = 'Stop'", None), Err(Need::Offers));
    assert_eq!(status("lacks.event = 'Stop'", Some(Err(unobserved!("no list")))).unwrap().0, Status::Error);
    assert_eq!(status("agent = 'claude'", None).unwrap().1, Verdict::Skipped(Skip::NoExpectation));
    assert_eq!(status("since = '9.0.0'", None).unwrap().1, Verdict::Skipped(Skip::OlderThanExpectations));
}

#[test]
fn a_session_that_broke_or_looped_proves_nothing() {
    let mut looped = observed(&["ran"]);
    looped.unpublished.looped = true;
    assert_judged(
        judged(&one_hook(), &expecting("model_requests = [2]"), &looped, Ok(&looped)),
        Status::Error,
        "kept asking",
    );
    let seen = Seen { sessions: vec![(Role::Main, Err(unobserved!("it hung")))], ..Seen::default() };
    let judgement = judge(&Claim::controls_only(&one_hook()), &release(), &[], &seen).unwrap();
    assert_eq!(judgement.verdict, Verdict::Unproven(Unproven::Unobserved("it hung".to_owned())));
}
