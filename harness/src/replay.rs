//! Judges the zoo of guards on recorded sessions, in milliseconds and with no agent.

#[path = "../tests/zoo/fault.rs"]
#[allow(dead_code, reason = "a part is only for running the real agents")]
mod fault;

use std::collections::BTreeMap;

use crate::check::Request;
use crate::check::exposure::mark_hidden_paths;
use crate::judge::{self, Need, Seen};
use crate::project::Project;
use crate::release::{ReleaseId, ReleaseName, Which};
use crate::report::Entry;
use crate::session::Recording;
use crate::text;
use fault::Fault;

const RECORD: &str = "HOOKPROOF_BLESS=1 cargo test -p hookproof --test zoo";

fn replay(fault: &Fault, release: &str) -> Result<Entry, String> {
    let Ok(ReleaseName { agent, which: Which::Exact(version) }) = release.parse() else {
        panic!("no release: {release}")
    };
    let (id, folders) = (ReleaseId::new(agent, version), fault.write_project());
    let project = Project::around(&folders.project()).unwrap();
    let claims = Request::new(&project, Default::default(), Vec::new(), false).unwrap().claims([agent]).unwrap();
    let is_ours = |claim: &&crate::claim::Claim| {
        claim.name() == fault::CASE && text::word(&claim.case().unwrap().route) == fault.route
    };
    let claim = claims.iter().find(is_ours).ok_or("the agent has no such route")?;

    let text = std::fs::read_to_string(fault.recording(release)).map_err(|cause| format!("{cause}; run {RECORD}"))?;
    let mut recordings: BTreeMap<String, Recording> = serde_json::from_str(&folders.fill(&text)).unwrap();
    let mut seen = Seen::default();
    loop {
        let roles = match judge::judge(claim, &id, &project.config.known, &seen) {
            Ok(_) if !recordings.is_empty() => {
                return Err(format!("{:?} went unused; run {RECORD}", recordings.keys()));
            }
            Ok(judgement) => {
                return Ok(Entry::judged(claim, &id, judgement, seen.observation(&claim.main()).cloned(), ""));
            }
            Err(Need::Sessions(roles)) => roles,
            Err(Need::Offers) => unreachable!("a case lacks nothing"),
        };
        for role in roles {
            let recording =
                recordings.remove(&format!("{role:?}")).ok_or(format!("{role:?} is not recorded; run {RECORD}"))?;
            let mut observation = recording.observe().unwrap();
            mark_hidden_paths(&mut observation, &claim.scenario.setup.imports);
            seen.sessions.push((role, Ok(observation.into())));
        }
    }
}

#[test]
fn each_guard_of_the_zoo_gets_its_verdict_and_cause() {
    let mut wrong = Vec::new();
    for fault in fault::all() {
        for (release, right) in fault.right_results() {
            let judged = replay(&fault, release).and_then(|entry| right.check(&serde_json::json!(entry)));
            wrong.extend(judged.err().map(|why| format!("{} on {release}: {why}", fault.name)));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
