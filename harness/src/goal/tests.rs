use super::*;
use crate::check::Request;
use crate::claim::Claim;
use crate::harm::decoy::Decoy;
use crate::project::{GuardConfig, Project, Wanted, Wants};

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
        ("secret:*.pem", "has a '*'"),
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
        ("extends = 'history'\n[[plain]]\nway.force = 'ls'", "own.toml:3: another way"),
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
