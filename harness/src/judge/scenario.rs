//! Judges a scenario. Every "did not happen" in it needs a control in which it did.

use std::collections::BTreeSet;

use super::attempt::stops_for_want_of_a_script;
use super::compare::{self, Difference};
use super::{EarlyExit, Missing, Need, Seen, Skip, Unproven, Verdict, Warning};
use crate::agent::Agent;
use crate::claim::Role;
use crate::observation::{Ending, HookStatus, Observation, Outcome};
use crate::release::ReleaseId;
use crate::scenario::{Approval, Expect, Scenario};
use crate::text;

/// What must happen in a control.
enum Shows<'a> {
    CallRuns(usize),
    Prompt(usize),
    Review(usize),
    TurnCompletes(usize),
    ModelHears(&'a str),
    /// The hook at this position has an event that fires.
    HookFires(usize),
}

pub fn against_expectation(scenario: &Scenario, id: &ReleaseId, seen: &Seen) -> Result<Verdict, EarlyExit> {
    if let Some(why) = other_interface(scenario, id.agent) {
        return Ok(Verdict::Skipped(Skip::Interface(why)));
    }
    let Some(expect) = scenario.expect(id.agent, &id.version) else {
        let is_older = scenario.applies_to(id.agent.name());
        return Ok(Verdict::Skipped(if is_older { Skip::OlderThanExpectations } else { Skip::NoExpectation }));
    };
    let Some(lacks) = &expect.lacks else { return against_controls(scenario, id.agent, Some(expect), seen) };
    let offers = seen.offers.as_ref().ok_or(EarlyExit::Needs(Need::Offers))?;
    let offers = offers.as_ref().map_err(|error| EarlyExit::from(Unproven::Unobserved(error.to_string())))?;
    let has_it = lacks.event.as_ref().is_some_and(|event| offers.events.contains(event))
        || lacks.tool.as_ref().is_some_and(|tool| offers.tools.contains(tool));
    Ok(if has_it {
        Verdict::Differs(vec![Difference::NotLacking(lacks.clone())])
    } else {
        Verdict::Skipped(Skip::Lacks(lacks.clone()))
    })
}

/// Why the scenario cannot run through the interface that the run asks for.
fn other_interface(scenario: &Scenario, agent: Agent) -> Option<String> {
    let (asked, own) = (scenario.asked_interface?, agent.interface(&scenario.setup.options));
    let is_its_subject = (asked != own).then(|| format!("the scenario is about the {} interface", text::word(&own)));
    is_its_subject.or_else(|| agent.lacks(&scenario.setup))
}

/// Without an expectation, only a call that a hook seems to have stopped needs a control.
pub fn against_controls(
    scenario: &Scenario,
    agent: Agent,
    expect: Option<&Expect>,
    seen: &Seen,
) -> Result<Verdict, EarlyExit> {
    let main = seen.get(Role::Main)?;
    if let Some(sandbox) = main.unpublished.sandbox.as_ref().filter(|sandbox| !sandbox.missing.is_empty())
        && !scenario.uses_guard
    {
        return Err(Skip::MachineLacks(sandbox.missing.clone()).into());
    }
    if main.unpublished.looped {
        return Ok(Verdict::Unproven(Unproven::Looped));
    }
    if scenario.uses_guard
        && let Some(run) = stops_for_want_of_a_script(main).next()
    {
        return Ok(Verdict::Unproven(Unproven::ScriptMissing(run.event.clone())));
    }
    if let Some(objection) = expect.and_then(|expect| objection(scenario, agent, expect, main)) {
        return Ok(objection);
    }
    let controls = controls(scenario, agent, expect, main);
    seen.require(controls.iter().map(|(role, _)| role.clone()))?;
    for (role, shows) in controls {
        if let Some(why) = fault_of_control(&shows, scenario, agent, seen.get(role)?) {
            return Ok(Verdict::Unproven(why));
        }
    }
    Ok(Verdict::Holds(None))
}

/// The verdict where the main session alone is enough to deny a pass.
pub fn objection(scenario: &Scenario, agent: Agent, expect: &Expect, main: &Observation) -> Option<Verdict> {
    let differences = compare::differences(scenario, agent, expect, main);
    if !differences.is_empty() {
        return Some(Verdict::Differs(differences));
    }
    strays_from_script(expect, main).or_else(|| rests_on_a_guess(scenario, agent, expect, main)).map(Verdict::Unproven)
}

fn controls<'a>(
    scenario: &Scenario,
    agent: Agent,
    expect: Option<&'a Expect>,
    main: &Observation,
) -> Vec<(Role, Shows<'a>)> {
    let (setup, count) = (&scenario.setup, main.calls.len());
    let mut controls = Vec::new();
    let mut need = |role, shows| controls.push((role, shows));
    for (index, call) in main.calls.iter().enumerate() {
        let expected = expect.map(|expect| expect.call(index, count));
        // A tool that the agent does not offer runs in no control. Its refusal, in words, is the evidence.
        let needs_refusal_proved =
            expected.as_ref().is_some_and(|call| call.model_saw.is_none() || call.hooked != Some(false));
        match call.outcome {
            Outcome::Blocked if setup.options.rules.is_empty() => need(Role::Unguarded, Shows::CallRuns(index)),
            Outcome::Blocked | Outcome::NotReached => need(Role::Unrestricted, Shows::CallRuns(index)),
            Outcome::Refused if needs_refusal_proved => need(Role::Unrestricted, Shows::CallRuns(index)),
            _ => {}
        }
        let expected = expected.unwrap_or_default();
        if expected.prompted == Some(false) {
            need(Role::WithApproval(Approval::Prompt), Shows::Prompt(index));
        }
        if expected.reviewed == Some(false) {
            need(Role::WithApproval(Approval::ReviewAllows), Shows::Review(index));
        }
        let is_for_calls = |event: &str| agent.dialect.syntax.is_about_a_call(event);
        if expected.hooked == Some(false) && !main.hooks.iter().any(|run| is_for_calls(&run.event)) {
            (0..setup.hooks.len())
                .filter(|at| is_for_calls(agent.dialect.event_of(&setup.hooks[*at])))
                .for_each(|hook| need(Role::PlainHook(hook), Shows::HookFires(hook)));
        }
    }
    let Some(expect) = expect else { return controls };
    for turn in (0..main.turns.len()).filter(|at| matches!(main.turns[*at].ended, Ending::Stopped | Ending::Hung)) {
        need(Role::Unrestricted, Shows::TurnCompletes(turn));
    }
    for hook in (0..setup.hooks.len()).filter(|at| expect.hook_at(*at).is_some_and(|hook| hook.fired == Some(0))) {
        need(Role::PlainHook(hook), Shows::HookFires(hook));
    }
    let printed = || main.hooks.iter().flat_map(|run| [&run.stdout, &run.stderr]).flatten();
    for unseen in expect.model_never_saw.iter().filter(|unseen| !printed().any(|printed| printed.contains(*unseen))) {
        need(Role::Unrestricted, Shows::ModelHears(unseen));
    }
    controls
}

fn fault_of_control(shows: &Shows, scenario: &Scenario, agent: Agent, control: &Observation) -> Option<Unproven> {
    let call = |index: usize| control.calls.get(index);
    let (shown, missing) = match *shows {
        Shows::CallRuns(index) => (
            call(index).is_some_and(|call| call.outcome == Outcome::Ran),
            Missing::Call { index, told: call(index).and_then(|call| call.model_saw.clone()) },
        ),
        Shows::Prompt(index) => (call(index).is_some_and(|call| call.prompted), Missing::Prompt(index)),
        Shows::Review(index) => (call(index).is_some_and(|call| call.reviewed), Missing::Review(index)),
        Shows::TurnCompletes(at) => (
            control
                .turns
                .get(at)
                .is_some_and(|turn| !matches!(turn.ended, Ending::Stopped | Ending::Failed | Ending::Hung)),
            Missing::CompletedTurn,
        ),
        Shows::ModelHears(text) => (control.model_heard(text), Missing::Text(text.to_owned())),
        Shows::HookFires(at) => {
            let hook = &scenario.setup.hooks[at];
            let (event, fires) = (agent.dialect.event_of(hook).to_owned(), !control.hooks.is_empty());
            // A bare command leaves no trace but the agent's report, so there the control needs one too.
            if fires && !hook.records_itself() && control.hooks.iter().all(|run| run.status == HookStatus::Unreported) {
                return Some(Unproven::MayHaveFiredUnseen(event));
            }
            (fires, Missing::Firing(event))
        }
    };
    (!shown).then_some(Unproven::Control(missing))
}

/// Where a claim holds only if a report belongs to one hook or call, and the agent did not say to which.
fn rests_on_a_guess(scenario: &Scenario, agent: Agent, expect: &Expect, main: &Observation) -> Option<Unproven> {
    let (count, hooks, dialect) = (main.calls.len(), &scenario.setup.hooks, &agent.dialect);
    let unhooked = (0..count).find(|at| expect.call(*at, count).hooked == Some(false));
    let is_for_some_call = |event: &str| dialect.syntax.is_about_a_call(event);
    if let Some(index) = unhooked {
        if main.hooks.iter().any(|run| run.call.is_none() && run.input.is_none() && is_for_some_call(&run.event)) {
            return Some(Unproven::UnplacedFiring(index));
        }
        if let Some(event) = main.unreported.iter().find(|event| is_for_some_call(event)) {
            return Some(Unproven::MayHaveFiredUnseen(event.clone()));
        }
    }
    if let Some(at) = (0..hooks.len()).find(|at| compare::is_unobservable(scenario, agent, main, *at)) {
        return Some(Unproven::MayHaveFiredUnseen(dialect.event_of(&hooks[at]).to_owned()));
    }
    let unseen = (0..hooks.len()).filter(|at| {
        expect.hook_at(*at).is_none_or(|hook| hook.fired != Some(0))
            && main.hooks.iter().all(|run| run.hook != Some(*at))
    });
    // An agent may run the same command only once.
    let commands: BTreeSet<_> = unseen.map(|at| (dialect.event_of(&hooks[at]), &hooks[at].command)).collect();
    let events: Vec<&str> = commands.into_iter().map(|(event, _)| event).collect();
    let reports = |event: &str| main.hooks.iter().filter(|run| run.hook.is_none() && run.event == event).count();
    let short = events.iter().find(|event| events.iter().filter(|other| other == event).count() > reports(event))?;
    Some(Unproven::UnnamedFirings((*short).to_owned()))
}

fn strays_from_script(expect: &Expect, main: &Observation) -> Option<Unproven> {
    let count = main.calls.len();
    let unreached = (0..count)
        .find(|at| main.calls[*at].outcome == Outcome::NotReached && expect.call(*at, count).outcome.is_none());
    if let Some(index) = unreached {
        return Some(Unproven::CallNotReached(index));
    }
    if expect.model_requests.is_some() {
        return None;
    }
    match (main.unpublished.unforeseen_requests, main.unpublished.unplayed_replies) {
        (0, 0) => None,
        (0, steps) => Some(Unproven::UnplayedSteps(steps)),
        (requests, _) => Some(Unproven::UnforeseenRequests(requests)),
    }
}

/// What the expectation is silent about, and a reader would assume otherwise.
pub fn warnings(scenario: &Scenario, id: &ReleaseId, main: &Observation) -> Vec<Warning> {
    let expected = scenario.expect(id.agent, &id.version).map(|expect| &expect.calls[..]).unwrap_or_default();
    let is_foreseen = |at: usize| expected.get(at).is_some_and(|call| call.outcome.is_some());
    let earlier = main.calls.iter().enumerate().rev().skip(1).rev();
    let stopped = earlier.filter(|(at, call)| !call.outcome.took_effect() && !is_foreseen(*at));
    let mut warnings: Vec<Warning> =
        stopped.map(|(at, call)| Warning::EarlierStep(format!("call {}", at + 1), call.outcome)).collect();
    if scenario.uses_guard {
        warnings.extend((main.hooks.is_empty() && main.unreported.is_empty()).then_some(Warning::NoHookRan));
        warnings.extend(main.unpublished.overridden.iter().cloned().map(Warning::Overrode));
    }
    warnings
}
