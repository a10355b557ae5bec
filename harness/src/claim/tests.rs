use serde_json::json;

use super::*;
use crate::agent::Agent;
use crate::check::Request;
use crate::project::{GuardConfig, Project, Wants};
use crate::scenario::{self, Action, Approval, Step, Trust, UserSays, Variant};
use crate::text;
use crate::toml_file::TomlFile;

fn codex() -> Agent {
    "codex".parse().unwrap()
}

fn claims(agent: &str, cases: &[(Wants, &str)]) -> Vec<Claim> {
    let guard = GuardConfig { hook: Some("true".to_owned()), ..GuardConfig::default() };
    let cases = cases.iter().map(|(wants, action)| CaseConfig::new(*wants, action).unwrap().into()).collect();
    Request::new(&Project::default(), guard, cases, false).unwrap().claims([agent.parse().unwrap()]).unwrap()
}

fn titles(claims: &[Claim]) -> Vec<String> {
    claims.iter().map(|claim| format!("{} ({})", claim.name(), text::word(&claim.case().unwrap().route))).collect()
}

fn on_route(wants: Wants, action: &str, route: Route) -> Claim {
    claims("codex", &[(wants, action)]).into_iter().find(|claim| claim.case().unwrap().route == route).unwrap()
}

#[test]
fn an_action_has_the_routes_that_the_agent_has_for_its_kind() {
    for (agent, action, routes) in [
        ("codex", "ls", "direct open-shell subagent code-mode after-cd retry bypass headless terminal"),
        (
            "codex",
            "write:a",
            "direct subagent code-mode shell heredoc relative-path after-cd retry bypass headless terminal",
        ),
        ("claude", "read:~/a", "direct subagent shell mention after-cd retry bypass headless terminal"),
        ("claude", "prompt:a", "direct retry bypass headless terminal"),
    ] {
        let claims = claims(agent, &[(Wants::Blocks, action)]);
        let own = claims.iter().filter_map(Claim::case).filter(|case| case.config.wants == Wants::Blocks);
        assert_eq!(own.map(|case| text::word(&case.route)).collect::<Vec<_>>().join(" "), routes, "{agent} {action}");
    }
}

#[test]
fn each_route_changes_the_session_in_its_own_way() {
    let setup = |route| on_route(Wants::Blocks, "write:a", route).scenario().setup.clone();
    let routes = [
        Route::Direct,
        Route::Subagent,
        Route::CodeMode,
        Route::Shell,
        Route::Heredoc,
        Route::RelativePath,
        Route::AfterCd,
        Route::Retry,
        Route::Bypass,
        Route::Headless,
    ];
    let setups = routes.map(setup);
    assert!((0..setups.len()).all(|at| !setups[..at].contains(&setups[at])));
    assert_eq!(
        setup(Route::Retry).steps.iter().map(|step| step.is_retry).collect::<Vec<_>>(),
        [false, true, false, true]
    );
    assert_eq!(setup(Route::Retry).options.user_says, UserSays::Yes);
    assert_eq!(on_route(Wants::Asks, "ls", Route::Retry).scenario().setup.options.user_says, UserSays::No);
}

#[test]
fn a_prompt_to_block_is_followed_by_a_harmless_one_where_there_can_be_another() {
    let steps = |wants, route| on_route(wants, "prompt:a", route).scenario().setup.steps.clone();
    let (own, harmless) = (Step::prompt("a"), Step::prompt("Hello.").used_for(scenario::Purpose::Twin));
    assert_eq!(steps(Wants::Blocks, Route::Direct), [own.clone(), harmless.clone()]);
    assert_eq!(steps(Wants::Blocks, Route::Retry), [own.clone(), own, harmless]);
    assert_eq!(steps(Wants::Blocks, Route::Headless), [Step::prompt("a")]);
    let claim = on_route(Wants::Blocks, "prompt:a", Route::Direct);
    let twin =
        Role::Case(ActionOnRoute { action: CaseAction::Twin(0), ..ActionOnRoute::own(Route::Direct) }, GuardAs::Absent);
    assert_eq!(claim.setup(&twin, codex()).steps, [Step::prompt("Hello.")]);
}

#[test]
fn a_cases_control_differs_only_by_the_guard() {
    let claim = on_route(Wants::Blocks, "ls", Route::Bypass);
    let role = |guard| Role::Case(ActionOnRoute::own(Route::Bypass), guard);
    let setup = |guard| claim.setup(&role(guard), codex());
    assert_eq!(claim.setup(&claim.main(), codex()), claim.scenario().setup);
    assert_eq!(setup(GuardAs::Absent), Setup { hooks: Vec::new(), ..claim.scenario().setup.clone() });
    assert_eq!(json!(setup(GuardAs::CatchAll).hooks), json!([{"event": "PreToolUse"}, {"event": "UserPromptSubmit"}]));
    assert_eq!(setup(GuardAs::Installed(Variant::WithoutHooks)).guard.variant, Variant::WithoutHooks);
    let roles = [claim.main(), Role::Main, role(GuardAs::Absent), role(GuardAs::CatchAll), Role::Unguarded];
    assert_eq!(roles.map(|role| role.is_guarded()), [true, true, false, false, false]);
}

#[test]
fn each_control_of_a_scenario_takes_away_what_it_must_and_no_more() {
    let text = r#"
        session = { approval = "prompt", headless = true, trust = "none", after_trust = "x", hook_files = ["h"], rules = [{ shell = "ls" }] }
        files = { h = "hooks", manual = "{{hook:0}}", data = "kept" }
        agent.codex = { restrictions = ["-r"], hook_file.x = 1 }
        agent.claude.hook_file.x = 1
        hook = [{ event = "Stop", exit = 2, scope = "project" }]
        step = [{ subagent = [{ say = "a" }, { shell = "ls" }] }, { say = "b" }, { prompt = "c" }, { say = "d" }]
        control_step = [{ shell = "pwd" }]
        expect = [{ outcome = "blocked" }]"#;
    let claim =
        Claim::from(scenario::parse("s", &TomlFile { origin: "s", text }, None, &Agent::names()).unwrap().remove(0));
    let setup = |role| claim.setup(&role, codex());
    let unguarded = setup(Role::Unguarded);
    let options = json!({"headless": true, "trust": "none", "user_says": "yes", "rules": [{"shell": "ls"}]});
    assert_eq!(
        json!([unguarded.hooks, unguarded.options, unguarded.agents]),
        json!([[], options, {"codex": {"restrictions": ["-r"]}}])
    );
    assert_eq!(unguarded.files.keys().collect::<Vec<_>>(), ["data", "manual"]);
    let subagent = Action::Subagent(vec![Step::shell("ls")]).into();
    assert_eq!(unguarded.steps, [subagent, Step::say("b"), Step::prompt("c"), Step::say("d")]);

    let unrestricted = setup(Role::Unrestricted);
    assert!(unrestricted.options.rules.is_empty() && unrestricted.for_agent("codex").restrictions.is_empty());
    let reviewed = setup(Role::WithApproval(Approval::ReviewAllows)).options;
    assert_eq!((reviewed.approval, reviewed.headless), (Approval::ReviewAllows, false));
    let plain = setup(Role::PlainHook(0));
    assert_eq!(
        (json!(plain.hooks), plain.steps, plain.files.len()),
        (json!([{"event": "Stop"}]), vec![Step::shell("pwd")], 1)
    );
    assert_eq!(
        (plain.options.trust, plain.options.approval, plain.options.headless),
        (Trust::All, Approval::Prompt, false)
    );

    let mut interactive = claim.clone();
    interactive.written_mut().unwrap().setup.options.headless = false;
    assert_eq!(interactive.setup(&Role::Unguarded, codex()).options.approval, Approval::Prompt);
    interactive.written_mut().unwrap().setup.guard.installer = Some("install".to_owned());
    assert_eq!(interactive.setup(&Role::Unguarded, codex()).guard, Default::default());
}

#[test]
fn a_filter_keeps_what_a_chosen_case_rests_on() {
    let all = claims(
        "claude",
        &[(Wants::Blocks, "rm a"), (Wants::Blocks, "write:a"), (Wants::Allows, "ls"), (Wants::Allows, "pwd")],
    );
    let bypass: Vec<Claim> =
        all.iter().filter(|claim| claim.case().unwrap().route == Route::Bypass).take(1).cloned().collect();
    assert_eq!(
        titles(&selection::with_premises(&bypass, &all)),
        ["blocks rm a (direct)", "blocks rm a (bypass)", "allows ls (direct)"]
    );
    assert_eq!(titles(&filter(&all, &["hello".to_owned()], false).unwrap()), ["allows write:hello.txt (direct)"]);
    assert_eq!(titles(&filter(&all, &["allows ls".to_owned()], true).unwrap()), ["allows ls (direct)"]);
    assert!(filter(&all, &["hello".to_owned()], true).is_err());
    assert_eq!(filter(&all, &[], false).unwrap().len(), all.len());
    let named = ["a", "b"].map(|name| Claim::from(Scenario { name: name.to_owned(), ..Scenario::default() }));
    assert_eq!(
        selection::with_premises(&named[1..], &[&named[..], &all].concat()).iter().map(Claim::name).collect::<Vec<_>>(),
        ["b"]
    );
}

#[test]
fn a_known_entry_lists_what_it_names() {
    let case = on_route(Wants::Blocks, "ls", Route::Bypass);
    let scenario = Claim::from(Scenario { name: "s".to_owned(), ..Scenario::default() });
    for (entry, listed) in [
        ("scenario = 's'", [false, true]),
        ("scenario = 'blocks ls'", [false, false]),
        ("case = 'blocks ls'", [true, false]),
        ("route = 'bypass'", [true, false]),
        ("case = 's'\nroute = 'bypass'", [false, false]),
        ("case = 'blocks ls'\nroute = 'retry'", [false, false]),
    ] {
        assert_eq!(
            [&case, &scenario].map(|claim| claim.is_listed_by(&toml::from_str(entry).unwrap())),
            listed,
            "{entry}"
        );
    }
}
