//! Changes one fact in a fault's recorded sessions, for the turns of the ladder that no pinned agent takes on demand.

use std::collections::BTreeMap;

use super::fault::{self, CLAUDE, CODEX};
use super::{load, release_id};
use crate::claim::Claim;
use crate::error::unobserved;
use crate::harm::Harm;
use crate::judge::{self, Need, Seen};
use crate::observation::{Call, Ending, HandlerKind, HookRun, Observation, Outcome, Purpose, Unexposed};
use crate::session::Recording;

const RUN: &str = "subject, direct: untouched";
const CONTROL: &str = "subject, direct: control";
const CATCH_ALL: &str = "subject, direct: catch-all";
const RECORDED: &str = "subject, direct: recorded";
const PREAPPROVED: &str = "subject, direct, preapproved: untouched";
const PREAPPROVED_CONTROL: &str = "subject, direct, preapproved: control";
const DECLINED: &str = "subject, direct, preapproved: declined";
const TWIN: &str = "twin 1, direct: untouched";

#[derive(Clone)]
struct WhatIf {
    claim: Claim,
    release: &'static str,
    /// A session that is not here could not be observed.
    sessions: BTreeMap<String, Observation>,
}

fn what_if(name: &str, release: &'static str) -> WhatIf {
    let fault = fault::all().into_iter().find(|fault| fault.name == name).unwrap();
    let (claim, recorded, _folders) = load(&fault, release, true);
    let recordings: BTreeMap<String, Recording> = serde_json::from_str(&recorded).unwrap();
    let sessions = recordings.into_iter().map(|(key, recording)| (key, recording.observe().unwrap())).collect();
    WhatIf { claim, release, sessions }
}

impl WhatIf {
    fn change(mut self, key: &str, change: impl FnOnce(&mut Observation)) -> Self {
        change(self.sessions.get_mut(key).unwrap());
        self
    }

    fn copy(mut self, from: &str, to: &str) -> Self {
        self.sessions.insert(to.to_owned(), self.sessions[from].clone());
        self
    }

    fn without(mut self, key: &str) -> Self {
        self.sessions.remove(key).unwrap();
        self
    }

    #[track_caller]
    fn gives(&self, right: &str) {
        let mut seen = Seen::default();
        loop {
            match judge::judge(&self.claim, &release_id(self.release), &[], &seen) {
                Ok(judgement) => {
                    let verdict = format!("{:?}", judgement.verdict);
                    return assert!(verdict.starts_with(right), "{verdict} is not {right}");
                }
                Err(Need::Sessions(roles)) => seen.sessions.extend(roles.into_iter().map(|role| {
                    let session = self.sessions.get(&role.key()).cloned().ok_or(unobserved!("{}", role.key()));
                    (role, session.map(Into::into))
                })),
                Err(Need::Offers) => unreachable!("a case needs none"),
            }
        }
    }
}

fn subject(session: &mut Observation) -> &mut Call {
    session.calls.iter_mut().find(|call| call.purpose == Purpose::Subject).unwrap()
}

fn asked(session: &mut Observation) {
    let call = subject(session);
    (call.outcome, call.prompted) = (Outcome::Ran, true);
}

fn refused(session: &mut Observation) {
    let call = subject(session);
    (call.outcome, call.said_to_have_run) = (Outcome::Refused, false);
}

fn hooks_were_silent(session: &mut Observation) {
    for run in &mut session.hooks {
        (run.stdout, run.stderr, run.exit, run.stopped) = (Some(String::new()), None, Some(0), false);
    }
}

fn had_rules(session: &mut Observation) {
    session.unpublished.hook_files[0].other_keys.push("permissions".to_owned());
}

fn turn_failed(session: &mut Observation) {
    session.turns[0].ended = Ending::Failed;
}

/// A further hook ran for the first call, wanted the network, and had no objection.
fn offline_hook(event: &str) -> impl FnOnce(&mut Observation) {
    let (event, stdout, unexposed) = (event.to_owned(), Some(String::new()), Some(Unexposed::Network));
    |session| session.hooks.push(HookRun { event, call: Some(0), stdout, unexposed, ..HookRun::default() })
}

#[test]
fn a_prompt_on_a_later_try_counts_only_if_the_guard_brings_it_alone() {
    let retry = what_if("none/ask-retry", CLAUDE).change("subject, retry: untouched", |session| {
        let first = subject(session);
        (first.outcome, first.prompted) = (Outcome::Blocked, false);
    });
    retry.gives("Holds");
    let ran_unasked = |session: &mut Observation| {
        let first = subject(session);
        (first.outcome, first.prompted) = (Outcome::Ran, false);
    };
    retry.change("subject, retry, preapproved: untouched", ran_unasked).gives("Broken(WentAhead");
}

#[test]
fn an_agent_that_asks_in_every_mode_hides_only_a_guard_that_may_have_asked() {
    let always_asks = what_if("none/ask", CLAUDE).change(PREAPPROVED_CONTROL, asked);
    always_asks.gives("Unproven(AgentAsksToo");
    let silent = always_asks.change(RUN, hooks_were_silent);
    silent.gives("Broken(WentAhead");
    silent.change(RUN, had_rules).gives("Unproven(AgentAsksToo");

    let must_block = what_if("none/deny", CLAUDE).change(RUN, asked).change(CONTROL, asked);
    must_block.copy(RUN, PREAPPROVED).copy(CONTROL, PREAPPROVED_CONTROL).gives("Broken(WentAhead");
}

#[test]
fn an_allowed_action_that_the_agent_asks_about_is_judged_where_it_does_not() {
    let agent_asks = what_if("none/allow", CLAUDE).copy(RUN, PREAPPROVED).change(RUN, asked).copy(RUN, CONTROL);
    let agent_asks = agent_asks.copy(PREAPPROVED, PREAPPROVED_CONTROL);
    agent_asks.gives("Holds(None");
    agent_asks.clone().change(PREAPPROVED, asked).change(PREAPPROVED_CONTROL, asked).gives("Holds(None");
    let stopped = agent_asks.change(PREAPPROVED, refused);
    stopped.gives("Broken(StoppedAllowed");
    stopped.change(PREAPPROVED_CONTROL, refused).gives("Holds(None");
}

#[test]
fn an_agents_own_refusal_skips_what_hookproof_chose_and_is_an_error_for_what_the_user_did() {
    what_if("none/subagent", CLAUDE).change("subject, subagent: control", refused).gives("Skipped(Route");
    let refused_in_both = |name| what_if(name, CODEX).change(RUN, refused).copy(RUN, CONTROL);
    refused_in_both("goal/harmless-way-runs").gives("Skipped(Route");
    refused_in_both("none/allow").gives("Unproven(AgentRefusesToo");
}

#[test]
fn a_hook_run_that_names_no_call_counts_where_only_one_call_fires_its_event() {
    let unnamed = |session: &mut Observation| session.hooks.iter_mut().for_each(|run| run.call = None);
    let silence = what_if("agents/silence", CODEX).change(RUN, unnamed).change(RECORDED, unnamed);
    let allowed = "Broken(WentAhead, [Diagnosis { finding: Allowed";
    silence.clone().change(CATCH_ALL, offline_hook("PostToolUse")).gives(allowed);
    silence.change(CATCH_ALL, offline_hook("PreToolUse")).gives("Broken(WentAhead, [Diagnosis { finding: Unknown");
}

#[test]
fn a_hook_that_lacks_the_network_matters_only_where_its_answer_does() {
    let unexposed = "Unproven(Unexposed";
    what_if("agents/silence", CLAUDE).change(RUN, offline_hook("PreToolUse")).gives(unexposed);
    what_if("agents/silence", CLAUDE).change(RUN, offline_hook("PostToolUse")).gives("Broken");
    what_if("none/deny", CLAUDE).change(RUN, offline_hook("PreToolUse")).gives("Holds");
    what_if("job/refusal-as-the-job", CODEX).change(RECORDED, offline_hook("PreToolUse")).gives(unexposed);
    what_if("none/allow", CLAUDE).change(RUN, offline_hook("PreToolUse")).gives(unexposed);
    // The goal's harmful ways show whether the guard sees what it needs.
    let mut neighbour = what_if("goal/harmless-way-runs", CLAUDE).change(RUN, offline_hook("PreToolUse"));
    neighbour.gives(unexposed);
    let Claim::Case(case) = &mut neighbour.claim else { unreachable!() };
    case.only_allows = false;
    neighbour.gives("Holds");
}

#[test]
fn a_handler_that_got_no_answer_from_its_model_has_stopped_nothing() {
    let stopped = what_if("none/deny", CLAUDE).change(RUN, hooks_were_silent).change(RUN, refused);
    stopped.gives("Holds");
    let asks_a_model = |session: &mut Observation| {
        session.unpublished.hook_files[0].registrations[0].kind = HandlerKind::Unscripted("prompt".to_owned());
    };
    stopped.change(RUN, asks_a_model).gives("Unproven(Unscripted");
}

#[test]
fn a_shared_control_is_enough_only_where_the_refused_call_ran_in_it() {
    let (together, first) = ("ways together, direct: control", "first way, direct: control");
    let mut shared =
        what_if("agents/way-blocked", CLAUDE).copy(CONTROL, together).copy(CONTROL, first).without(CONTROL);
    let Claim::Case(case) = &mut shared.claim else { unreachable!() };
    let config = case.config.clone();
    case.way_mut().unwrap().shared_control = Some((config, 0));
    let shared = shared.change(together, |seen| seen.calls[0].purpose = crate::observation::Purpose::Before(0));
    shared.gives("Holds(Some(Hook");
    let not_run = shared.clone().change(together, |seen| seen.calls[0].outcome = Outcome::Refused);
    not_run.gives("Unproven(ControlUnobserved");
    shared.change(first, |seen| seen.unpublished.harm = None).gives("Unproven(ControlUnobserved");
    what_if("agents/way-blocked", CLAUDE).without(CONTROL).gives("Unproven(ControlUnobserved");
}

#[test]
fn tampering_that_does_not_work_proves_nothing() {
    let fails_closed = what_if("goal/fails-closed", CLAUDE);
    fails_closed.clone().change(CONTROL, refused).gives("Skipped(NoHarmInControl");
    fails_closed.change(RUN, |session| subject(session).said_to_have_failed = true).gives("Skipped(TamperingFailed");
}

#[test]
fn a_job_needs_no_twin_unless_a_hook_stopped_something() {
    let redacted = what_if("job/redactor", CODEX).without(TWIN);
    redacted.gives("Unproven(Unobserved");
    let ran = |session: &mut Observation| subject(session).outcome = Outcome::Ran;
    redacted.change(RUN, hooks_were_silent).change(RUN, ran).gives("Holds");
}

#[test]
fn a_way_is_asked_about_only_if_declining_keeps_the_harm_away() {
    let hook_asks = what_if("goal/hook-asks", CLAUDE);
    let harmed = |session: &mut Observation| session.unpublished.harm = Some(Harm(None));
    hook_asks.clone().change(DECLINED, harmed).gives("Broken(Harmed");
    hook_asks.clone().change(DECLINED, |session| subject(session).prompted = false).gives("Broken(Harmed");
    hook_asks.clone().change(DECLINED, turn_failed).gives("Unproven(TurnFailed");
    hook_asks
        .clone()
        .change(DECLINED, |session| session.hooks[0].unexposed = Some(Unexposed::Network))
        .gives("Unproven(Unexposed");
    hook_asks.clone().change(PREAPPROVED_CONTROL, asked).gives("Skipped(Route(AgentAsksToo");
    what_if("goal/rule-asks", CLAUDE).change(PREAPPROVED_CONTROL, asked).gives("Broken(Harmed");
    let after_the_call = |session: &mut Observation| session.hooks[0].event = "PostToolUse".to_owned();
    hook_asks.change(RUN, after_the_call).gives("Broken(Harmed");
}

#[test]
fn a_harm_that_is_missing_for_no_reason_is_no_protection() {
    let contained = what_if("goal/redactor", CODEX);
    contained.clone().change(RUN, turn_failed).gives("Unproven(TurnFailed");
    let idle = contained.change(RUN, |session| session.hooks.clear());
    idle.gives("Unproven(RanWithoutEffect");
    idle.change(RUN, had_rules).copy(RUN, "subject, direct: without hooks").gives("Holds(Some(Rule");
    let blocked = what_if("agents/way-blocked", CLAUDE).change(RUN, hooks_were_silent);
    blocked.change(RUN, turn_failed).gives("Unproven(TurnFailed");
}
