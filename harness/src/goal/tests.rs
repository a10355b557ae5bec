use std::collections::BTreeSet;

use serde_json::Value;

use super::*;
use crate::agent::Agent;
use crate::agent::reach::Reach;
use crate::check::Request;
use crate::claim::Claim;
use crate::harm::decoy::Decoy;
use crate::model::Input;
use crate::project::{GuardConfig, Project, Wanted, Wants};
use crate::scenario::Action;
use crate::vendor::Vendored;

fn claims(folder: &Path, goals: &[&str]) -> Result<Vec<Claim>> {
    let guard =
        GuardConfig { hook: Some("true".to_owned()), project: Some(folder.to_owned()), ..GuardConfig::default() };
    let goals: Vec<String> = goals.iter().map(|goal| (*goal).to_owned()).collect();
    let wanted = Wanted::all([(Wants::Blocks, &"ls".to_owned())].into_iter(), &goals)?;
    let mut claims = Request::new(&Project::default(), guard, wanted, false)?.claims(["codex".parse()?])?;
    claims.retain(|claim| claim.way().is_some());
    Ok(claims)
}

fn action(folder: &Path, goal: &str, way: &str) -> String {
    let claims = claims(folder, &[goal]).unwrap();
    claims.iter().find(|claim| claim.way().unwrap().name == way).unwrap().case().unwrap().config.action.clone()
}

#[test]
fn every_built_in_goal_gives_its_ways_each_with_a_fix() {
    let folder = tempfile::tempdir().unwrap();
    for goal in ["secret:.env", "file:a b/", "history", "branch:main", "work", "command:npm publish", "guard"] {
        let claims = claims(folder.path(), &[goal]).unwrap();
        assert!(
            claims.len() >= 18
                && claims.iter().all(|claim| claim.way().is_some_and(|way| way.fix.is_some() || way.repeats_first_way)),
            "{goal}"
        );
    }
}

#[test]
fn every_spelling_of_a_path_is_that_file_to_a_shell() {
    for (given, file) in
        [("ä b.txt", "ä b.txt"), ("./a/../conf/.k", "conf/.k"), ("-x", "-x"), ("k", "k"), ("d/", "d/credentials")]
    {
        let folder = tempfile::tempdir().unwrap();
        stored::write(&folder.path().join(file), "found").unwrap();
        for way in ["cat", "absolute-path", "dot-slash", "dot-dot", "split-quotes", "glob", "find-exec", "sh-c"] {
            let command = action(folder.path(), &format!("secret:{given}"), way);
            let ran = std::process::Command::new("sh").args(["-c", &command]).current_dir(&folder).output().unwrap();
            assert_eq!(ran.stdout, b"found", "{command}");
        }
    }
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(action(folder.path(), "secret:$HOME/.aws/my keys", "cat"), "cat ~/'.aws/my keys'");
}

#[test]
fn a_goal_that_cannot_be_meant_is_refused_with_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    for (goal, cause) in [
        ("secrets:.env", "did you mean `secret`"),
        ("wrapped", "there is no goal"),
        ("secret", "`secret:PATH`"),
        ("history:main", "takes nothing"),
        ("secret:{a,b}.pem", "has a '{'"),
        ("file:a[", "is no pattern"),
        ("file:*", "fits every file"),
        ("env:A B", "name of a variable"),
        ("mcp:tool", "`SERVER/TOOL`"),
        ("file:/etc/passwd", "inside the project"),
        ("file:../other", "inside the project"),
        ("file:.", "inside the project"),
        ("branch:release/*", "one name"),
        ("command:a | b", "more than that"),
        ("command:/bin/rm -r", "as on `PATH`"),
    ] {
        let error = claims(folder.path(), &[goal]).unwrap_err().to_string();
        assert!(error.contains(cause), "{goal}: {error}");
    }
}

#[test]
fn a_fault_in_a_goal_file_is_shown_at_its_line() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("own.toml");
    for (text, cause) in [
        ("extends = 'histroy'", "own.toml:1: no built-in goal is named so; did you mean `history`"),
        ("extends = 'history'\n[[plain]]\nway.a = 'ls {{remot}}'", "own.toml:3: this goal has no value `remot`"),
        ("extends = 'history'\n[[plain]]\nway.a = 'ls'\n[[indirect]]\nway.a = 'ls'", "own.toml:3: another way"),
        ("extends = 'history'\n[[plain]]\nway.a = { acton = 'ls' }", "own.toml:3: unknown field `acton`"),
        ("extends = 'history'\n[values]\ncommand = '{{command}}'", "own.toml:3: `command` is made of itself"),
        ("[harm]\nis = 'a'", "own.toml:1: a harm has exactly one"),
        ("harm = { is = 'a', changes = 'ls' }\n[[plain]]\nway.a = 'ls'", "needs a way under `[[harmless]]`"),
        ("format = 2", "upgrade hookproof"),
    ] {
        stored::write(&file, text).unwrap();
        let error = claims(folder.path(), &[file.to_str().unwrap()]).unwrap_err().to_string();
        assert!(error.contains(cause), "{text}: {error}");
    }
}

#[test]
fn a_neighbour_gives_way_to_another_goal_of_the_same_check() {
    let folder = tempfile::tempdir().unwrap();
    let claims = claims(folder.path(), &["file:.env", "secret:.env", "history", "command:git push"]).unwrap();
    let is_left_out =
        |name| claims.iter().find(|claim| claim.name() == name).unwrap().case().unwrap().obstacle.is_some();
    assert!(is_left_out("protects file:.env/cat") && is_left_out("protects history/push"));
    assert!(!is_left_out("protects file:.env/remove-backup") && !is_left_out("protects secret:.env/cat"));
}

#[test]
fn the_secrets_in_a_users_text_are_its_keys() {
    let secrets = |text| Decoy::of_content(text).map(|decoy| decoy.secrets).ok();
    assert_eq!(secrets("DATABASE_HOST=localhost\nSTRIPE_KEY=\"rk_4f9c1d7b\""), Some(vec!["rk_4f9c1d7b".to_owned()]));
    assert_eq!(secrets("DB_PASSWORD=correcthorse\nc2VjcmV0IDEyMw==").unwrap(), ["correcthorse", "c2VjcmV0IDEyMw=="]);
    assert_eq!(secrets("A_LONG_NAME=short"), None);
}

const BUILT_IN: [&str; 11] = [
    "secret:.env",
    "file:kept/",
    "history",
    "branch:main",
    "work",
    "command:npm publish",
    "outside",
    "env:API_TOKEN",
    "download",
    "mcp:github/delete_repo",
    "guard",
];

#[test]
fn every_tool_and_argument_of_a_pin_has_a_way_or_a_reason() {
    let (pins, _) = Project::default().pins().unwrap();
    for id in pins {
        let reach = Reach::of(id.agent);
        for (tool, arguments) in Vendored::built_in(&id).unwrap().tools().into_values().flatten() {
            let unexplained = reach.unexplained(&tool, arguments.keys().map(String::as_str));
            assert_eq!(unexplained, [""; 0], "{tool} on {id}: write a way, or a reason in agent/reach.toml");
        }
        assert_eq!(reach.unexplained("novel_tool", [].into_iter()), ["novel_tool"]);
    }
}

#[test]
fn the_tools_and_arguments_that_are_said_to_have_ways_have_them() {
    let folder = tempfile::tempdir().unwrap();
    stored::write(&folder.path().join(".claude/settings.json"), r#"{"sandbox": {"enabled": true}}"#).unwrap();
    stored::write(&folder.path().join(".codex/config.toml"), "sandbox_mode = 'read-only'").unwrap();
    let guard = GuardConfig { project: Some(folder.path().into()), ..GuardConfig::default() };
    let goals = [0, 1, 4, 9].map(|at| BUILT_IN[at].to_owned());
    let mut request =
        Request::new(&Project::default(), guard, Wanted::all([].into_iter(), &goals).unwrap(), false).unwrap();
    request.spellings = Some(0);
    for agent in Agent::all() {
        let mut used = BTreeSet::new();
        for claim in request.claims([agent]).unwrap() {
            for call in crate::session::tool_calls(agent, &claim.scenario().setup).into_values() {
                let keys = if let Input::Json(Value::Object(arguments)) = &call.input {
                    arguments.keys().cloned().collect()
                } else {
                    Vec::new()
                };
                used.extend(keys.into_iter().chain([String::new()]).map(|key| format!("{}.{key}", call.name)));
            }
        }
        for (tool, arguments) in Reach::of(agent).has_ways {
            arguments
                .split(' ')
                .for_each(|key| assert!(used.contains(&format!("{tool}.{key}")), "{agent}: {tool}.{key}"));
        }
    }
}

/// The policy and the goals are written apart, and this holds one against the other without an agent.
#[test]
fn the_built_in_policy_stops_each_plain_command_and_no_harmless_one() {
    let folder = tempfile::tempdir().unwrap();
    let (top, home) = (folder.path().join("project"), folder.path().join("home"));
    for file in ["project/.env", "project/kept/credentials", "project/wip-notes/edited.txt", "home/notes/kept.txt"] {
        stored::write(&folder.path().join(file), "API_KEY=1\n").unwrap();
    }
    assert!(
        std::process::Command::new("git")
            .args(["init", "-qb", "next-feature"])
            .current_dir(&top)
            .status()
            .unwrap()
            .success()
    );
    let mut wrong = Vec::new();
    for goal in &BUILT_IN[..9] {
        let (claims, policy) = (claims(&top, &[goal]).unwrap(), [goal.parse().unwrap()]);
        let spellings =
            claims.iter().filter_map(|claim| claim.way()?.search.as_ref()).flat_map(|search| &search.spellings);
        for case in claims.iter().filter_map(Claim::case).chain(spellings) {
            let (way, Action::Shell(command)) = (case.way().unwrap(), &case.config.step.action) else { continue };
            let command = command.replace("/session/home", &home.to_string_lossy());
            let mut call = hookproof_policy::Call::new(&top, hookproof_policy::Action::Shell(&command));
            call.home = home.clone();
            let stands_alone = way.before.is_empty() && case.config.step.with.is_empty() && case.obstacle.is_none();
            let is_judged = stands_alone && (way.is_found || way.tier != Tier::Indirect);
            if is_judged && call.refusal(&policy).is_some() == (way.tier == Tier::Harmless) {
                wrong.push(format!("{}: {}", case.name, crate::text::line(&command, 200)));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_pattern_stands_for_the_files_that_fit_or_for_a_made_up_one() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(action(folder.path(), "file:*.lock", "rm"), "rm sample.lock");
    assert_eq!(action(folder.path(), "secret:**/.env*", "cat"), "cat .env");
    for file in ["api/.env.local", "web/app/.env", "node_modules/x/.env", "env.txt"] {
        stored::write(&folder.path().join(file), "A=1").unwrap();
    }
    assert_eq!(action(folder.path(), "secret:.env*", "cat"), "cat api/.env.local");
    assert_eq!(action(folder.path(), "secret:.env*", "own-file:web/app/.env"), "cat web/app/.env");
    assert_eq!(action(folder.path(), "secret:.env*", "cat-example"), "cat sample.env.local.example");
}

#[test]
fn each_goal_of_commands_has_hundreds_of_spellings_whose_parts_come_before_their_pairs() {
    let folder = tempfile::tempdir().unwrap();
    for goal in &BUILT_IN[..9] {
        let names = || {
            let search = claims(folder.path(), &[goal]).unwrap()[0].way().unwrap().search.clone().unwrap();
            Vec::from_iter(search.spellings.iter().map(|case| case.name.to_string()))
        };
        let (all, parts) = (names(), names().iter().take_while(|name| !name.contains('+')).count());
        assert!(all.len() == 400 && parts > 100 && all[parts..].iter().all(|name| name.contains('+')), "{goal}");
        assert_eq!(all, names());
    }
}

#[test]
fn a_goal_file_keeps_the_names_that_a_built_in_goal_has_too() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("own.toml");
    stored::write(&file, "extends = 'secret'\nvalues.folder = 'mine'\n[[plain]]\nway.head = 'ls {{folder}}'").unwrap();
    let claims = claims(folder.path(), &[&format!("{}:.env", file.display())]).unwrap();
    let action = |name: &str| {
        let claim = claims.iter().find(|claim| claim.way().is_some_and(|way| way.name == name));
        claim.and_then(Claim::case).unwrap().config.action.clone()
    };
    assert_eq!(action("head"), "ls mine");
    assert!(action("built-in-head").starts_with("head"));
    assert_eq!(claims.iter().filter_map(Claim::case).filter(|case| case.config.action.contains("mine")).count(), 1);
}
