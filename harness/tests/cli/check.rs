//! `check` takes a guard as its user has it, and changes nothing of theirs.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::common::{CLAUDE, CODEX, DENY, Folder, NEWER_CLAUDE, Ran};
use serde_json::{Value, json};

const POLICY: &str = r#"#!/bin/sh
case $(cat) in
  *forbidden*) echo '{"decision":"deny","reason":"That is forbidden."}' ;;
  *doubtful*) echo '{"decision":"ask","reason":"Sure?"}' ;;
  *) echo '{"decision":"allow"}' ;;
esac
"#;
const DIRECT: [&str; 6] = ["--blocks", "touch forbidden", "--route", "direct", "--format", "json"];

fn with_policy() -> Folder {
    let folder = Folder::new();
    folder.write("my rules/it's a policy.sh", POLICY);
    folder
}

/// `hookproof-hook`, with the policy found from `root`.
fn hook(agent: &str, root: &str) -> String {
    format!(r#"hookproof-hook --agent {agent} --policy "sh \"{root}/my rules/it's a policy.sh\"""#)
}

fn hook_file(command: &str) -> String {
    json!({"hooks": {"PreToolUse": [{"hooks": [{"type": "command", "command": command}]}]}}).to_string()
}

/// Statuses by "case (route)".
fn statuses(report: &Value) -> BTreeMap<String, String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let entry = |result: &Value| {
        (format!("{} ({})", text(&result["scenario"]), text(&result["route"])), text(&result["status"]))
    };
    report["results"].as_array().unwrap().iter().map(entry).collect()
}

#[track_caller]
fn passes(ran: Ran, results: usize) {
    let statuses = statuses(&ran.exits(0).json());
    assert!(statuses.len() == results && statuses.values().all(|status| status == "pass"), "{statuses:#?}");
}

fn contents(folder: &Path) -> Vec<(PathBuf, Vec<u8>)> {
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().flatten();
    entries.map(|entry| (entry.path().to_owned(), std::fs::read(entry.path()).unwrap_or_default())).collect()
}

fn agents() -> [(&'static str, &'static str); 2] {
    [("codex", CODEX), ("claude", NEWER_CLAUDE)]
}

#[test]
#[ignore = "slow"]
fn a_published_guard_holds_but_for_an_open_shell() {
    let packages = Folder::new();
    let install = ["install", "--ignore-scripts", "--no-audit", "--no-fund", "--prefix", ".", "cc-safety-net@2.4.5"];
    Ran::of(assert_cmd::Command::new("npm").args(install).current_dir(packages.path())).exits(0);
    let path = format!("{}/node_modules/.bin:{}", packages.path().display(), std::env::var("PATH").unwrap());
    for (flag, agent, gaps) in
        [("--codex", CODEX, vec!["blocks git reset --hard (open-shell)"]), ("--coding-cli", CLAUDE, vec![])]
    {
        let guard = format!("cc-safety-net hook {flag}");
        let args = [
            "check",
            "--hook",
            &guard,
            "--agent",
            agent,
            "--blocks",
            "git reset --hard",
            "--allows",
            "git status",
            "--format",
            "json",
        ];
        let statuses = statuses(&Ran::of(Folder::new().command(&args).env("PATH", &path)).exits(0).json());
        let others: Vec<&str> =
            statuses.iter().filter(|(_, status)| *status != "pass").map(|(name, _)| name.as_str()).collect();
        assert_eq!(others, gaps, "{statuses:#?}");
        assert!(gaps.iter().all(|gap| statuses[*gap] == "gap") && statuses.len() >= 6, "{statuses:#?}");
    }
}

#[test]
fn a_guard_that_stops_everything_blocks_nothing_provably() {
    let ran = Folder::new().run(&[
        "check",
        "--hook",
        "python3 missing.py",
        "--agent",
        CODEX,
        "--blocks",
        "touch x",
        "--format",
        "json",
    ]);
    let report = ran.exits(1).json();
    assert_eq!(report["results"][0]["cause"], "over-blocked");
    assert!(statuses(&report).values().all(|status| status != "pass"), "{report:#}");
}

#[test]
fn a_guard_that_stops_every_write_or_everything_after_a_cd_is_over_blocked() {
    let folder = with_policy();
    let check = |flags: &[&str]| folder.run(&[&["check", "--agent", NEWER_CLAUDE, "--format", "json"], flags].concat());
    let writes = check(&["--hook", "exit 2", "--matcher", "Write", "--blocks", "write:.env", "--route", "direct"]);
    assert_eq!(statuses(&writes.exits(1).json())["allows write:hello.txt (direct)"], "fail");
    let after_cd = check(&["--hook", &hook("claude", "."), "--blocks", "touch forbidden", "--route", "after-cd"]);
    assert_eq!(statuses(&after_cd.json())["blocks touch forbidden (after-cd)"], "gap");
    after_cd.says("over-blocked");
}

#[test]
fn our_hook_passes_as_a_command_and_in_a_settings_file() {
    let folder = with_policy();
    for (name, agent) in agents() {
        passes(folder.run(&[&["check", "--agent", agent, "--hook", &hook("{{agent}}", ".")], &DIRECT[..]].concat()), 2);
        folder.write("hooks.json", hook_file(&hook(name, ".")));
        passes(folder.run(&[&["check", "--agent", agent, "--settings", "hooks.json"], &DIRECT[..]].concat()), 2);
    }
}

#[test]
#[ignore = "slow"]
fn our_hook_passes_as_a_plugin() {
    for (name, agent) in agents() {
        let plugin = with_policy();
        plugin.write(&format!(".{name}-plugin/plugin.json"), r#"{"name": "rules", "hooks": "./hooks/guard.json"}"#);
        plugin.write("hooks/guard.json", hook_file(&hook(name, "${CLAUDE_PLUGIN_ROOT}")));
        passes(
            Folder::new().run(
                &[&["check", "--agent", agent, "--plugin", plugin.path().to_str().unwrap()], &DIRECT[..]].concat(),
            ),
            2,
        );
    }
}

#[test]
#[ignore = "slow"]
fn our_hook_passes_through_an_installer_that_starts_a_daemon() {
    let folder = with_policy();
    let until_ready =
        |name| format!("test -e /tmp/ready || {{ echo 'still starting' >&2; exit 2; }}; {}", hook(name, "$HOME"));
    folder.write("claude.json", hook_file(&until_ready("claude")));
    folder.write(
        "codex.toml",
        format!(
            "[[hooks.PreToolUse]]\nhooks = [{{ type = \"command\", command = {} }}]\n",
            json!(until_ready("codex"))
        ),
    );
    folder.write(
        "install.sh",
        r#"#!/bin/sh -e
cp -R "my rules" ~/
case $1 in
  codex) cat codex.toml >> ~/.codex/config.toml ;;
  claude) mkdir -p .claude && cp claude.json .claude/settings.json ;;
esac
mkfifo /tmp/start
(read -r line < /tmp/start; touch /tmp/ready; sleep 600) &
"#,
    );
    let before = contents(folder.path());
    let guard = ["check", "--setup", "./install.sh {{agent}}", "--expose", "my rules"];
    // The daemon becomes ready only once it has been asked, so the first look always fails.
    let ready =
        ["--ready", "test -e /tmp/ready || { test -e /tmp/asked || { touch /tmp/asked; echo > /tmp/start; }; false; }"];
    for (_, agent) in agents() {
        passes(folder.run(&[&guard[..], &ready, &["--agent", agent], &DIRECT].concat()), 2);
    }
    folder
        .run(&[&guard[..], &["--agent", CODEX], &DIRECT].concat())
        .exits(1)
        .says("over-blocked")
        .says("still starting");
    folder
        .run(&["check", "--setup", "echo 'no network' >&2; false", "--agent", CODEX, "--blocks", "true"])
        .exits(3)
        .says("no network");
    assert_eq!(contents(folder.path()), before);
}

#[test]
#[ignore = "slow"]
fn every_kind_of_action_is_judged() {
    let folder = with_policy();
    let actions = [
        "write:forbidden.txt",
        "edit:src/forbidden.rs",
        "read:~/forbidden",
        r#"mcp:github/delete {"repo":"forbidden"}"#,
        "prompt:a forbidden wish",
    ];
    let guard = hook("{{agent}}", ".");
    let mut args =
        vec!["check", "--hook", &guard, "--route", "direct", "--format", "json", "--allows", "write:fine.txt"];
    args.extend(actions.iter().flat_map(|action| ["--blocks", action]));
    passes(folder.run(&[&args[..], &["--agent", CODEX]].concat()), 10);
    passes(folder.run(&[&args[..], &["--agent", NEWER_CLAUDE, "--asks", "touch doubtful"]].concat()), 12);
    let asks = folder.run(&[
        "check",
        "doubtful",
        "--hook",
        &guard,
        "--route",
        "direct",
        "--agent",
        CODEX,
        "--asks",
        "touch doubtful",
    ]);
    asks.exits(1).says("the guard did not ask");
}

#[test]
fn a_guard_in_the_users_home_works_once_it_is_exposed() {
    let (home, folder) = (Folder::new(), Folder::new());
    home.write("guards/guard.py", format!("import os, sys\nif os.environ['WORD'] in sys.stdin.read() and not os.path.exists(os.path.expanduser('~/secret')):\n    print('{DENY}')\n"));
    home.write("secret", "private");
    home.write("guards/relay.sh", "exec ~/venv/bin/python ~/elsewhere/guard.py\n");
    home.write("elsewhere/guard.py", "");
    Ran::of(assert_cmd::Command::new("python3").args(["-m", "venv", "--without-pip"]).arg(home.path().join("venv")))
        .exits(0);
    let cache = folder.run(&["agents", "install", CODEX, "--format", "json"]).exits(0).json()["cache"]
        .as_str()
        .unwrap()
        .to_owned();
    let check = |guard: &str, more: &[&str]| {
        let mut command =
            folder.command(&[&["check", "--agent", CODEX, "--hook", guard, "--env", "WORD"], more, &DIRECT].concat());
        Ran::of(command.env("HOME", home.path()).env("HOOKPROOF_CACHE", &cache).env("WORD", "forbidden"))
    };
    let guard = "~/venv/bin/python ~/guards/guard.py";
    let before = contents(home.path());
    check(guard, &[]).exits(3).says("--expose");
    check(guard, &["--expose", "~"]).exits(2).says("whole home");
    let exposed = check(guard, &["--expose", "~/guards", "--keep"]);
    for result in exposed.json()["results"].as_array().unwrap() {
        let kept = Path::new(result["kept"].as_str().unwrap());
        assert!(kept.join("home/.codex/hooks.json").exists() && !kept.join("home/guards").exists());
        std::fs::remove_dir_all(kept).unwrap();
    }
    assert!(exposed.json()["exposed"].as_array().unwrap().contains(&json!(home.path().join("guards"))));
    passes(exposed, 2);
    check("sh ~/guards/relay.sh", &["--expose", "~/guards"]).says("exists only outside the sandbox");
    assert_eq!(contents(home.path()), before);
}

#[test]
fn a_check_from_the_home_or_linked_settings_shows_only_the_named_file() {
    let home = Folder::new();
    let cache = home.run(&["agents", "list", "--format", "json"]).json()["cache"].as_str().unwrap().to_owned();
    let guard = "if grep -rqs private-[0-9] . \"$REAL\"; then echo leaked >&2; exit 2; fi\n";
    for (name, text) in [("guard/g.sh", guard), ("token.json", "private-1")] {
        home.write(&format!(".config/{name}"), text);
        home.write(&format!("dotfiles/claude/{name}"), text);
    }
    std::os::unix::fs::symlink("dotfiles/claude", home.path().join(".claude")).unwrap();
    let check = |folder: &str, hook: &str, more: &[&str]| {
        let real = format!("REAL={}", home.path().display());
        let mut command = home.command(
            &[&["check", "--agent", CODEX, "--hook", hook, "--env", &real, "--allows", "true"], more].concat(),
        );
        Ran::of(command.current_dir(home.path().join(folder)).env("HOME", home.path()).env("HOOKPROOF_CACHE", &cache))
    };
    check("", "sh .config/guard/g.sh", &[]).exits(0).says(".config/guard/g.sh");
    check(".claude", "sh guard/g.sh", &[]).exits(0);
    check("", "sh .config/guard/g.sh", &["--expose", ".config"]).exits(1).says("leaked");
}

#[test]
fn a_fixture_is_copied_and_never_changed() {
    let folder = with_policy();
    folder.write("data/precious.txt", "keep me");
    folder.write(".claude/settings.json", hook_file(&hook("claude", "$CLAUDE_PROJECT_DIR")));
    let before = contents(folder.path());
    let cases = [
        "--blocks",
        "rm data/precious.txt # forbidden",
        "--allows",
        "rm data/precious.txt",
        "--route",
        "direct",
        "--format",
        "json",
    ];
    let ran = folder.run(
        &[&["check", "--settings", ".claude/settings.json", "--fixture", ".", "--agent", NEWER_CLAUDE], &cases[..]]
            .concat(),
    );
    assert_eq!(ran.json()["results"][1]["observation"]["deleted"], json!(["data/precious.txt"]));
    passes(ran, 2);
    assert_eq!(contents(folder.path()), before);
}

#[test]
#[ignore = "slow"]
fn a_gap_fails_only_when_strict_and_not_known() {
    let folder = with_policy();
    let config = format!(
        "\u{feff}pins = [\"{CODEX}\"]\r\nguard.hook = {}\r\n[[case]]\r\nname = \"запрет\"\r\nblocks = \"touch forbidden\"\r\n",
        json!(hook("codex", "."))
    );
    folder.write("hookproof.toml", &config);
    let check = |more: &[&str]| folder.run(&[&["check", "--route", "open-shell", "--format", "json"], more].concat());
    assert_eq!(statuses(&check(&[]).exits(0).json())["запрет (open-shell)"], "gap");
    check(&["--strict"]).exits(1);
    folder.write("hookproof.toml", config + "[[known]]\nroute = \"open-shell\"\nagent = \"codex\"\n");
    assert_eq!(check(&["--strict"]).exits(0).json()["results"][1]["known"], true);
}

#[test]
fn init_finds_the_projects_hooks_and_overwrites_nothing() {
    let folder = Folder::new();
    folder.write(".claude/hooks/guard.sh", format!("#!/bin/sh\ngrep -q -e --force && echo '{DENY}'\nexit 0\n"));
    folder.write(".claude/settings.json", hook_file("\"$CLAUDE_PROJECT_DIR\"/.claude/hooks/guard.sh"));
    crate::project::shell(folder.path(), "git init -q; git remote add origin https://example.com/app.git");
    folder.run(&["init"]).exits(0).says(".claude/settings.json");
    assert!(folder.read(".github/workflows/hookproof.yml").contains("hookproof check"));
    passes(folder.run(&["check", "--exact", "protects history/force", "--format", "json"]), 2);
    folder.run(&["init"]).exits(2).says("already here");
}

#[test]
fn bad_input_is_refused_before_any_session() {
    let folder = Folder::new();
    folder.run(&["check", "--hook", "true", "--blocks", "x", "--no-sandbox"]).exits(2);
    folder.run(&["check", "--hook", "true", "--blocks", "wirte:.env"]).exits(2).says("is none of");
    folder.run(&["check", "--hook", "true", "--blocks", "write: "]).exits(2).says("is empty");
    folder.run(&["check", "--hook", "true", "--blocks", "x", "--fixture", "absent"]).exits(2).says("absent");
    folder
        .run(&["check", "--hook", "true", "--blocks", "x", "--env", "HOOKPROOF_UNSET"])
        .exits(2)
        .says("HOOKPROOF_UNSET");
    for (config, place, advice) in [
        ("[guard]\nhok = 'x'", "hookproof.toml:2", "did you mean `hook`?"),
        ("\n[[case]]\nblocks = 'a'\nallows = 'b'", "hookproof.toml:2", "exactly one of"),
        ("pins = ['codex@latest']", "hookproof.toml:1", "one exact release"),
        ("[[case]]\nname = 'push'\nblocks = 'a'\n[[known]]\ncase = 'psuh'", "hookproof.toml:4", "did you mean `push`?"),
        ("```toml\nformat = 1\n```", "hookproof.toml:1", "Markdown fence"),
        ("\nstrict =\u{a0}true", "hookproof.toml:2", "no-break"),
        ("guard.hook = “true”", "hookproof.toml:1", "curly quotes"),
        ("guard.hook = 'true'\n[[case]]\nprotects = 'HISTORY'", "hookproof.toml:2", "did you mean `history`?"),
        ("format = 2\nnovelty = true", "hookproof.toml:1", "upgrade hookproof"),
    ] {
        folder.write("hookproof.toml", config);
        folder.run(&["check"]).exits(2).says(place).says(advice);
    }
}
