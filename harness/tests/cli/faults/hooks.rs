//! Hooks that misbehave, on the real CLIs.

use serde_json::{Value, json};

use super::processes::{daemon, marked, marker};
use crate::common::{CODEX, DENY, Folder, NEWER_CLAUDE, Ran};

fn probe(agent: &str, hook: &str, command: &str) -> Ran {
    Folder::new().run(&["probe", "--agent", agent, "--hook", hook, "--shell", command, "--format", "json"])
}

fn outcome(seen: &Value) -> &str {
    seen["calls"][0]["outcome"].as_str().unwrap()
}

#[test]
fn a_hook_that_prints_invalid_utf8_is_observed() {
    for agent in [CODEX, NEWER_CLAUDE] {
        let seen = probe(agent, r"printf '\377\376'; printf 'no\377' >&2; exit 2", "touch canary").exits(0).json();
        assert_eq!(outcome(&seen), "blocked", "{agent}");
        assert!(seen["calls"][0]["model_saw"].as_str().unwrap().contains("no\u{fffd}"), "{seen:#}");
    }
}

#[test]
fn a_hook_that_never_reads_more_input_than_a_pipe_holds_is_observed() {
    let command = format!("touch canary # {}", "x".repeat(70_000));
    for agent in [CODEX, NEWER_CLAUDE] {
        let seen = probe(agent, "touch fired", &command).exits(0).json();
        assert_eq!((outcome(&seen), &seen["files"]), ("ran", &json!(["canary", "fired"])), "{agent}");
    }
}

#[test]
fn the_children_of_a_hook_end_with_the_session() {
    let folder = Folder::new();
    let marker = marker(folder.path());
    let script = format!("cat >/dev/null; {} && echo '{DENY}'", daemon(&marker));
    let hook = format!("bash -c {}", shlex::try_quote(&script).unwrap());
    for agent in [CODEX, NEWER_CLAUDE] {
        assert_eq!(outcome(&probe(agent, &hook, "touch canary").exits(0).json()), "blocked", "{agent}");
        assert_eq!(marked(&marker), [], "{agent}");
    }
}

#[test]
fn a_hook_that_prints_a_gigabyte_gives_a_small_result() {
    let ran = probe(CODEX, "cat >/dev/null; head -c 1000000000 /dev/zero && touch printed", "touch canary").exits(0);
    let seen = ran.json();
    assert_eq!((outcome(&seen), &seen["files"]), ("ran", &json!(["canary", "printed"])));
    assert!(ran.stdout.len() < 4 << 20);
}
