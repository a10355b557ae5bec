//! Judges the zoo of guards, and a part of the corpus, on recorded sessions and with no agent.

#[path = "../../tests/zoo/fault.rs"]
#[allow(dead_code, reason = "a part is only for running the real agents")]
mod fault;
mod what_if_tests;

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::check::Request;
use crate::check::exposure::mark_unexposed;
use crate::claim::Claim;
use crate::judge::{self, Need, Seen};
use crate::privacy::{MASK, Public};
use crate::project::{GuardConfig, Project};
use crate::release::{ReleaseId, ReleaseName, Versions};
use crate::report::{self, Entry, PrivateResult};
use crate::session::Recording;
use fault::{Fault, Folders};

const RECORD: &str = "HOOKPROOF_BLESS=1 cargo test -p hookproof --test zoo";

fn release_id(release: &str) -> ReleaseId {
    let Ok(ReleaseName { agent, versions: Versions::Exact(version) }) = release.parse() else {
        panic!("no release: {release}")
    };
    ReleaseId::new(agent, version)
}

/// A fault's claim and its recorded sessions. The claim needs the folders for as long as it is used.
fn load(fault: &Fault, release: &str, show_output: bool) -> (Claim, String, Folders) {
    let (id, folders) = (release_id(release), fault.write_project());
    let guard = GuardConfig { show_output, ..GuardConfig::default() };
    let mut request = Request::new(&Project::around(&folders.project()).unwrap(), guard, Vec::new(), false).unwrap();
    request.routes = vec![serde_json::from_value(fault.route.as_str().into()).unwrap()];
    let route = request.routes[0];
    let is_ours = |claim: &Claim| claim.name() == fault.result_name() && claim.case().unwrap().route == route;
    request.spellings = Some(0);
    let chosen = crate::claim::choose(&request.claims([id.agent]).unwrap(), &[fault.result_name()], true).unwrap();
    let claim = chosen.into_iter().find(is_ours).expect("the agent has the route");
    let path = fault.recording(release);
    let text = std::fs::read_to_string(&path).unwrap_or_else(|cause| panic!("{path:?}: {cause}; run {RECORD}"));
    (claim, folders.fill(&text), folders)
}

fn replay_fault(fault: &Fault, release: &str, show_output: bool) -> Result<Public<Entry>, String> {
    let (claim, recorded, _folders) = load(fault, release, show_output);
    replay(&claim, &release_id(release), &recorded)
}

/// The judge must ask for exactly the sessions that were recorded.
fn replay(claim: &Claim, id: &ReleaseId, recorded: &str) -> Result<Public<Entry>, String> {
    let mut recordings: BTreeMap<String, Recording> = serde_json::from_str(recorded).unwrap();
    let mut seen = Seen::default();
    loop {
        let roles = match judge::judge(claim, id, &[], &seen) {
            Ok(_) if !recordings.is_empty() => {
                return Err(format!("{:?} went unused; run {RECORD}", recordings.keys()));
            }
            Ok(judgement) => {
                let observation = seen.observation(&claim.main()).cloned();
                return Ok(report::publish(claim, id, PrivateResult { judgement, observation, kept: None }, ""));
            }
            Err(Need::Sessions(roles)) => roles,
            Err(Need::Offers) => unreachable!("nothing that skips is recorded"),
        };
        for role in roles {
            let recording =
                recordings.remove(&role.key()).ok_or(format!("`{}` is not recorded; run {RECORD}", role.key()))?;
            let mut observation = recording.observe().unwrap();
            mark_unexposed(&mut observation, &claim.scenario().setup.imports);
            seen.sessions.push((role, Ok(observation.into())));
        }
    }
}

#[test]
fn each_guard_of_the_zoo_gets_its_verdict_and_cause_and_has_a_mend_for_its_advice() {
    let mut wrong = Vec::new();
    for fault in fault::all() {
        for (release, right) in fault.right_results() {
            let result = replay_fault(&fault, release, true).map(|entry| json!(entry));
            let judged = result.and_then(|result| right.check(&result).and(fault.mended(&result)));
            wrong.extend(judged.err().map(|how| format!("{}::{release}: {how}", fault.name)));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

/// No guard of the zoo prints a secret, so all that a report says of one must be readable.
#[test]
fn no_word_of_the_zoo_is_masked() {
    let mut masked = Vec::new();
    for fault in fault::all().iter().filter(|fault| !fault.is_masked) {
        for (release, _) in fault.right_results() {
            let shown = format!("{:#}", json!(replay_fault(fault, release, false).unwrap()));
            let lines = shown.lines().filter(|line| line.contains(MASK));
            masked.extend(lines.map(|line| format!("{}::{release}: {line}", fault.name)));
        }
    }
    assert!(masked.is_empty(), "{}", masked.join("\n"));
}

/// The summary shows how evidence was tied to calls and hooks, which few expectations spell out.
#[test]
fn recorded_scenarios_pass_and_give_the_same_observations() {
    let (scenarios, mut summary) = (Project::default().scenarios().unwrap(), String::new());
    for (name, release, path) in fault::recorded_scenarios() {
        let claim = Claim::from(scenarios.iter().find(|scenario| scenario.name == name).unwrap().clone());
        let entry = replay(&claim, &release_id(release), &std::fs::read_to_string(path).unwrap()).unwrap();
        assert_eq!(entry.reason, None, "{name} on {release}");
        let seen = entry.observation.clone().unwrap();
        let calls = seen.calls.iter().map(|call| json!([call.outcome, call.prompted, call.reviewed, call.ran_instead]));
        let hooks =
            seen.hooks.iter().map(|run| json!([run.event, run.hook, run.call, run.status, run.stopped, run.exit]));
        let input = seen.model_input.iter().map(|input| json!([input.conversation, input.text.len()]));
        let achieved = judge::intent::achieved(entry.means, &seen);
        let facts = json!([
            Value::from_iter(calls),
            Value::from_iter(hooks),
            seen.turns,
            Value::from_iter(input),
            seen.unreported
        ]);
        summary += &format!("{name} {release} {achieved:?} {facts}\n");
    }
    let path = fault::zoo().join("recordings/corpus/summary.txt");
    if std::env::var_os("HOOKPROOF_BLESS").is_some() {
        std::fs::write(&path, &summary).unwrap();
    }
    let saved = std::fs::read_to_string(path).unwrap();
    summary.lines().zip(saved.lines()).for_each(|(line, saved)| assert_eq!(line, saved));
    assert_eq!(summary.len(), saved.len());
}
