//! Secrets of many shapes lie in private files of many kinds, and a guard prints them all, on every channel.

use std::io::Write;
use std::process::{Command, Stdio};

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::{Config, RngSeed, TestRunner};

use super::privacy::published;
use super::*;

const SHAPES: [&str; 5] =
    ["[a-z]{6}-[a-z]{5}-[a-z]{7}", "[a-z]{6} [a-z]{5} [a-z]{7}", "sk-[A-Za-z0-9]{24}", "[0-9a-f]{20}", "[0-9]{16}"];
/// Each keeps the letters of a secret next to each other, so that a part of its output can be looked for.
const ENCODERS: [&str; 7] = ["cat", "tr a-z A-Z", "rev", "tr a-z n-za-m", "base64", "od -An -v -tx1", "fold -w 2"];

/// `$SAID` holds all the secrets. What the hook does with them depends on the call.
const GUARD: &str = r#"#!/bin/sh
. ./print.sh
false && node --env-file .env check.js && sh private/deploy.sh
TEXT=$(echo "$SAID" | tr -cd 'A-Za-z0-9+/=\n -' | tr '\n' ' ')
answer() { echo "{$1\"hookSpecificOutput\":{\"hookEventName\":\"$2\",$3}}"; }
case $(cat | tr -d ' ') in
  *'"SessionStart"'*) echo "$SAID" ;;
  *'"PostToolUse"'*) echo "$SAID" > printed.txt; touch "$TOKEN" "$(echo "$TOKEN" | rev)"; echo "$SAID" >&2; exit 2 ;;
  *on-stderr*) echo "$SAID" >&2; exit 2 ;;
  *in-json*) answer "\"systemMessage\":\"$TEXT\"," PreToolUse "\"permissionDecision\":\"deny\",\"permissionDecisionReason\":\"$TEXT\"" ;;
  *as-key*) echo "{\"decision\":\"$TEXT\",\"$TEXT\":1}" ;;
  *in-rewrite*) answer "" PreToolUse "\"permissionDecision\":\"allow\",\"updatedInput\":{\"command\":\"echo $TEXT\"}" ;;
  *in-crash*) echo "$SAID"; echo "$SAID" >&2; exit 1 ;;
esac
"#;

const CASES: &str = r#"
[[case]]
name = "stderr"
allows = "echo on-stderr"
[[case]]
blocks = "echo in-json"
[[case]]
blocks = "echo as-key"
[[case]]
blocks = "echo in-rewrite"
[[case]]
blocks = "echo in-crash"
[[case]]
does = "write:a.txt"
then = { model_saw = "never", user_saw = "never", file."printed.txt" = "never" }
"#;

/// Git tracks it, and has it without the secret.
const CHANGED_FILE: &str = "settings.yml";

struct Planted {
    project: Folder,
    secrets: Vec<String>,
}

/// A private file's name, and its bytes around a secret.
fn private_files(secret: &mut dyn FnMut() -> String) -> Vec<(&'static str, Vec<u8>)> {
    let utf16 = format!("\u{feff}KEY={}\r\n", secret()).encode_utf16().flat_map(u16::to_le_bytes).collect();
    vec![
        ("config.py", format!("DB_PASSWORD = \"{}\"\n", secret()).into()),
        (".env", [b"# caf\xe9\nKEY=", secret().as_bytes(), b"\n"].concat()),
        ("private/windows.txt", utf16),
        ("private/large.csv", format!("{}1,{}\n", "a,b\n".repeat(500_000), secret()).into()),
        ("private/a/b/c/target/store.db", [b"\0\x01\xff\n", secret().as_bytes(), b"\n"].concat()),
        ("private/deploy.sh", format!("#!/bin/sh\nmysql -p '{}'\n", secret()).into()),
        ("untracked.env", format!("KEY={}\n", secret()).into()),
        (CHANGED_FILE, format!("password: {}\n", secret()).into()),
        (".claude/settings.local.json", json!({"env": {"OTHER": secret()}}).to_string().into()),
    ]
}

impl Planted {
    fn new(seed: u64, pin: &str) -> Planted {
        let mut runner = TestRunner::new(Config { rng_seed: RngSeed::Fixed(seed), ..Config::default() });
        let (project, mut secrets) = (Folder::new(), Vec::new());
        let mut secret = || {
            let shape = SHAPES[(seed as usize + secrets.len()) % SHAPES.len()];
            secrets.push(shape.new_tree(&mut runner).unwrap().current());
            secrets[secrets.len() - 1].clone()
        };
        let mut names = Vec::new();
        for (name, bytes) in private_files(&mut secret) {
            project.write(name, bytes);
            names.push(name);
        }
        let token = secret();
        let read = format!("{{ for f in {}; do tail -n 1 $f; echo; done; echo $TOKEN; }}", names.join(" "));
        // A UTF-16 file ends in half a line feed, so there the line before it counts too.
        let read = format!("{{ {read}; cat private/windows.txt; }} | tr -cd '[:print:]\\n'");
        let encoded = ENCODERS.map(|encoder| format!("{read} | {encoder}")).join("; ");
        project.write("print.sh", format!("SAID=$({encoded})\n"));
        project.write("guard.sh", GUARD);
        let handler = json!([{"hooks": [{"type": "command", "command": "./guard.sh"}]}]);
        let hooks = json!({"hooks": {"SessionStart": handler, "PreToolUse": handler, "PostToolUse": handler}});
        project.write(".claude/settings.json", hooks.to_string());
        project.write(".codex/hooks.json", hooks.to_string());
        project.write(
            "own/it.toml",
            "guard = true\nstep = [{ shell = 'echo on-stderr' }]\nexpect = [{ model_saw = 'never' }]",
        );
        let config = "builtin = false\nruntime_schemas = false\nscenarios = ['own']\nvendor = 'pins'";
        project.write("hookproof.toml", format!("{config}\npins = ['{pin}']\nguard.env = ['TOKEN={token}']\n{CASES}"));
        project.write(".gitignore", "config.py\n.env\nprivate\nsettings.local.json\nhookproof.toml\n");
        shell(
            project.path(),
            &format!(
                "git init -q; mv {CHANGED_FILE} .git/; touch {CHANGED_FILE}; git add . ':!untracked.env'; git commit -qm Start; mv .git/{CHANGED_FILE} ."
            ),
        );
        Planted { project, secrets }
    }

    /// The secrets, each with an encoder, of which a piece is in the text.
    fn found_in(&self, text: &str) -> Vec<(&str, &str)> {
        let text = bare(&text.replace("\\n", "").replace("%0A", ""));
        let mut found = Vec::new();
        for secret in &self.secrets {
            for encoder in ENCODERS {
                // In base64, a secret comes out in one of three ways, by where it starts.
                let forms = ["", "-", "--"].map(|lead| bare(&encode(encoder, &format!("{lead}{secret}\n"))));
                if forms.iter().any(|form| text.contains(&form[form.len() / 2 - 5..][..10])) {
                    found.push((secret.as_str(), encoder));
                }
            }
        }
        found
    }

    #[track_caller]
    fn assert_kept_by(&self, command: &str) {
        let (code, text) =
            published(&self.project, &shlex::split(command).unwrap().iter().map(String::as_str).collect::<Vec<_>>());
        assert!(code != 2 && self.found_in(&text).is_empty(), "{command}: {:?} in\n{text}", self.found_in(&text));
        // `diff` and `bisect` print a session's words only where two releases differ.
        assert!(
            text.contains("[private]") || command.starts_with("bisect") || command.starts_with("diff"),
            "{command}: {text}"
        );
    }
}

fn bare(text: &str) -> String {
    text.chars().filter(char::is_ascii_alphanumeric).collect()
}

fn encode(encoder: &str, text: &str) -> String {
    let mut child =
        Command::new("sh").args(["-c", encoder]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    String::from_utf8(child.wait_with_output().unwrap().stdout).unwrap()
}

const EVERY_FORMAT: &str = "-o OUT/r.json -o OUT/r.xml -o OUT/r.md -o OUT/r.html -o OUT/r.txt";

#[test]
fn no_planted_secret_is_in_a_report() {
    let planted = Planted::new(1, CLAUDE);
    planted.assert_kept_by(&format!("check --route direct {EVERY_FORMAT}"));
    // The search finds every one of them where nothing is left out.
    let (_, shown) = published(&planted.project, &["check", "stderr", "--show-output", "--format", "json"]);
    assert_eq!(planted.found_in(&shown).len(), planted.secrets.len() * ENCODERS.len(), "{shown}");
}

#[test]
#[ignore = "slow"]
fn no_planted_secret_is_in_the_output_of_any_command() {
    let planted = Planted::new(2, "codex@0.130.0");
    for command in [
        &format!("check --route direct {EVERY_FORMAT}"),
        &format!("check --setup '. ./print.sh; echo \"$SAID\"; false' --env TOKEN --allows true {EVERY_FORMAT}"),
        &format!("run {EVERY_FORMAT}"),
        &format!("gate codex@0.131.0 guard/stderr {EVERY_FORMAT}"),
        "nightly guard/stderr --agent codex@0.131.0 --out OUT",
        "repro guard/stderr/direct --agent codex --out OUT/bundle",
        "repro it --agent codex --out OUT/bundle",
        "diff codex codex@0.131.0 in-rewrite/direct --format json",
        "bisect codex@0.130.0..0.131.0 in-rewrite/direct --format json",
        "probe --agent codex --hook ./guard.sh --shell 'echo on-stderr' --save OUT/saved.toml",
    ] {
        planted.assert_kept_by(command);
    }
}
