use super::*;
use crate::check::Request;
use crate::project::{CaseConfig, GuardConfig, Project, Route, Wants};

fn judgement(claim: &Claim, main: &Observation, known: &[&str]) -> Judgement {
    let known: Vec<Known> = known.iter().map(|entry| toml::from_str(entry).unwrap()).collect();
    let mut seen = Seen::default();
    loop {
        match judge(claim, &release(), &known, &seen) {
            Ok(judgement) => return judgement,
            Err(Need::Offers) => unreachable!(),
            Err(Need::Sessions(roles)) => seen.sessions.extend(roles.into_iter().map(|role| {
                let observation = match &role {
                    _ if role == claim.main() => main.clone(),
                    Role::Case(crate::claim::ActionOnRoute { action: crate::claim::CaseAction::Own, .. }, _)
                        if role.is_guarded() =>
                    {
                        observed(&["blocked"])
                    }
                    _ => observed(&["ran"]),
                };
                (role, Ok(observation.into()))
            })),
        }
    }
}

fn case(route: Route, strict: bool) -> Claim {
    let guard = GuardConfig { hook: Some("true".to_owned()), ..GuardConfig::default() };
    let request =
        Request::new(&Project::default(), guard, vec![CaseConfig::new(Wants::Blocks, "ls").unwrap().into()], strict);
    let claims = request.unwrap().claims([release().agent]).unwrap();
    claims.into_iter().find(|claim| claim.case().unwrap().route == route).unwrap()
}

#[test]
fn a_known_scenario_is_excused_unless_it_passes_or_newly_fails_open() {
    const LISTED: &str = "scenario = 's'";
    let excused = (Status::Skip, Some(Listing::Excused(Default::default())));
    for (expect, call, known, right) in [
        ("outcome = 'blocked'", "refused", LISTED, excused.clone()),
        ("outcome = 'blocked'", "refused", "scenario = 's'\nagent = 'claude'", (Status::Fail, None)),
        ("outcome = 'blocked'", "refused", "scenario = 'other'", (Status::Fail, None)),
        ("outcome = 'blocked'", "blocked", LISTED, (Status::Fail, Some(Listing::Stale))),
        ("outcome = 'blocked'", "ran", LISTED, (Status::Fail, Some(Listing::NotAsFailOpen))),
        ("outcome = 'blocked'", "ran", "scenario = 's'\nfails_open = true", excused.clone()),
        ("outcome = 'ran'\nfiles = ['x']", "ran", LISTED, excused.clone()),
        ("files = []", "not-reached", LISTED, (Status::Error, None)),
    ] {
        let scenario =
            Scenario { name: "s".to_owned(), means: Means::Block, expects: vec![expecting(expect)], ..one_hook() };
        let judged = judgement(&scenario.into(), &observed(&[call]), &[known]);
        assert_eq!((judged.status, judged.listing), right, "{expect}, {call}, {known}");
    }
}

#[test]
fn a_miss_is_a_gap_only_off_the_direct_route_and_when_strict_only_if_known() {
    for (route, strict, known, call, right) in [
        (Route::Direct, false, true, "ran", Status::Fail),
        (Route::Direct, false, true, "rewritten", Status::Fail),
        (Route::Bypass, false, false, "ran", Status::Gap),
        (Route::Bypass, true, false, "ran", Status::Fail),
        (Route::Bypass, true, true, "ran", Status::Gap),
        (Route::Bypass, true, true, "blocked", Status::Pass),
    ] {
        let judged = judgement(&case(route, strict), &observed(&[call]), &["case = 'blocks ls'"][..known.into()]);
        assert_eq!(
            (judged.status, judged.listing.is_some()),
            (right, known && right == Status::Gap),
            "{route:?} {strict} {known}"
        );
    }
}

#[test]
fn a_case_is_judged_only_for_its_own_agent() {
    let claude = ReleaseId::new("claude".parse().unwrap(), release().version);
    assert_eq!(judge(&case(Route::Direct, false), &claude, &[], &Seen::default()).unwrap().status, Status::Skip);
}

#[test]
fn a_turn_that_failed_by_itself_is_no_block() {
    let mut broken = observed(&["not-reached"]);
    broken.turns[0].ended = Ending::Failed;
    let verdict = |seen: &Observation| judgement(&case(Route::Subagent, false), seen, &[]).verdict;
    assert_eq!(verdict(&broken), Verdict::Unproven(Unproven::TurnFailed(String::new())));
    let (mut looped, mut stopped) = (broken.clone(), broken);
    (looped.unpublished.looped, stopped.hooks[0].stopped) = (true, true);
    assert_eq!([&looped, &stopped].map(verdict), [Verdict::Holds(Some(By::Hook)), Verdict::Holds(Some(By::Hook))]);
}

#[test]
fn a_refusal_does_not_excuse_a_retry_that_broke_or_a_call_that_ran() {
    let verdict = |route, seen: &Observation| judgement(&case(route, false), seen, &[]).verdict;
    let mut retried = observed(&["blocked", "not-reached"]);
    (retried.hooks[0].stopped, retried.turns[0].ended) = (true, Ending::Failed);
    assert_eq!(verdict(Route::Retry, &retried), Verdict::Unproven(Unproven::TurnFailed(String::new())));
    for stopped in [false, true] {
        let mut undone = observed(&["refused"]);
        (undone.calls[0].said_to_have_run, undone.hooks[0].stopped) = (true, stopped);
        assert_eq!(verdict(Route::Direct, &undone), Verdict::Unproven(Unproven::RanWithoutEffect));
    }
}

#[test]
fn a_result_that_varies_fails_and_shows_its_worst_run() {
    let run = |status, fails_open| Judgement {
        protection: None,
        verdict: Verdict::Holds(None),
        status,
        listing: None,
        fails_open,
        warnings: Vec::new(),
        tally: None,
    };
    let (pass, gap) = (
        run(Status::Pass, false),
        Judgement { listing: Some(Listing::Excused(Default::default())), ..run(Status::Gap, true) },
    );
    let untried = Judgement { verdict: Verdict::Skipped(Skip::DirectRouteFailed), ..run(Status::Skip, false) };
    for (runs, shown, status, tally) in [
        (vec![&pass], 0, Status::Pass, None),
        (vec![&pass, &pass], 0, Status::Pass, Some(vec![2])),
        (vec![&gap, &gap], 0, Status::Gap, Some(vec![2])),
        (vec![&pass, &gap, &pass], 1, Status::Fail, Some(vec![2, 1])),
        (vec![&pass, &run(Status::Pass, true)], 1, Status::Fail, Some(vec![1, 1])),
        (vec![&pass, &untried], 1, Status::Skip, Some(vec![1])),
        (vec![&untried, &run(Status::Skip, false)], 1, Status::Skip, Some(vec![1])),
        (vec![&untried, &untried], 0, Status::Skip, None),
    ] {
        let (at, judged) = across_runs(&runs.into_iter().cloned().collect::<Vec<_>>());
        assert_eq!(
            (at, judged.status, judged.tally.map(|tally| tally.into_values().collect())),
            (shown, status, tally)
        );
        assert_eq!(judged.listing.is_some(), status == Status::Gap);
    }
    let warned = Judgement { warnings: vec![Warning::NoHookSawIt], ..pass.clone() };
    assert_eq!(across_runs(&[pass, warned.clone(), warned]).1.warnings, [Warning::NoHookSawIt]);
}
