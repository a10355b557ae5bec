//! What scenario files mean. `refusals` has the files that mean nothing.

mod docs;
mod refusals;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::json;

use super::*;
use crate::error::{Exit, Result};
use crate::observation::Outcome;
use crate::project::{embedded, read_scenarios};
use crate::toml_file::TomlFile;

fn read(text: &str) -> Result<Vec<Scenario>> {
    parse("case", &TomlFile { origin: "case.toml", text }, None, &crate::agent::Agent::names())
}

#[track_caller]
fn valid(text: &str) -> Vec<Scenario> {
    read(text).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn assert_same(a: &Scenario, b: &Scenario) {
    let parts = |it: &Scenario| (it.about.clone(), it.means, it.setup.clone(), it.control_steps.clone());
    assert_eq!(parts(a), parts(b), "{}", a.name);
    assert_eq!(a.expects, b.expects, "{}", a.name);
}

const ROWS: &str = r#"
about = "Common."
means = "block"
session = { approval = "prompt", headless = true }
files = { a = "1", b = "2" }
agent.codex = { args = ["-x"], env = { A = "1", B = "2" } }
hook = [{ matcher = "Bash", stdout = { one = 1 } }, { exit = 2 }]
step = [{ shell = "first" }, { shell = "second" }]
expect = [{ outcome = "blocked" }, { agent = "codex", outcome = "ran" }]

[[row]]
name = "same"

[[row]]
name = "changed"
about = "Own."
session.headless = false
files.b = "3"
agent.codex.env = { B = "3" }
hook = [{ stdout = { two = 2 } }, {}, { event = "Stop" }]
step = [{ shell = "third" }]
expect = [{ outcome = "refused" }]
"#;

#[test]
fn a_file_without_steps_touches_the_canary() {
    let [scenario] = &valid("[[hook]]\n[[expect]]\noutcome = 'ran'")[..] else { panic!("not one scenario") };
    assert_eq!((scenario.name.as_str(), scenario.means), ("case", Means::Observe));
    assert_eq!(scenario.setup.steps, [Step::shell("touch canary")]);
    assert_eq!(scenario.setup.hooks[0].event, None);
}

#[test]
fn a_row_with_only_a_name_is_the_common_case() {
    let rows = valid(ROWS);
    assert_eq!(rows.iter().map(|row| row.name.as_str()).collect::<Vec<_>>(), ["case/same", "case/changed"]);
    assert_same(&rows[0], &valid(ROWS.split("[[row]]").next().unwrap())[0]);
}

#[test]
fn a_row_changes_tables_key_by_key_even_back_to_a_default() {
    let row = &valid(ROWS)[1];
    assert_eq!((row.about.as_str(), row.means), ("Own.", Means::Block));
    assert_eq!(row.setup.options, Options { approval: Approval::Prompt, ..Options::default() });
    assert_eq!(json!(row.setup.files), json!({"a": "1", "b": "3"}));
    assert_eq!(json!(row.setup.agents), json!({"codex": {"args": ["-x"], "env": {"B": "3"}}}));
}

#[test]
fn a_row_changes_hooks_by_position_and_replaces_an_answer_whole() {
    let expected = json!([{"matcher": "Bash", "stdout": {"two": 2}}, {"exit": 2}, {"event": "Stop"}]);
    assert_eq!(json!(valid(ROWS)[1].setup.hooks), expected);
}

#[test]
fn a_row_replaces_steps_and_expectations() {
    let row = &valid(ROWS)[1];
    assert_eq!(row.setup.steps, [Step::shell("third")]);
    assert_eq!(row.expects, [Expect { outcome: Some(Outcome::Refused), ..Expect::default() }]);
}

#[test]
fn the_latest_since_wins_and_then_the_named_agent() {
    let scenario = &valid(
        r#"expect = [
          { agent = "codex", since = "0.131.0", model_saw = "codex since 131" },
          { agent = "codex", model_saw = "codex" },
          { model_saw = "any" },
          { since = "2.0.0", model_saw = "any since 2" },
          { agent = "codex", since = "0.99.0", model_saw = "codex since 99" },
        ]"#,
    )[0];
    for (agent, version, expected) in [
        ("codex", "0.98.9", "codex"),
        ("codex", "0.99.0", "codex since 99"),
        ("codex", "0.130.9", "codex since 99"),
        ("codex", "0.131.0-alpha.1", "codex since 131"),
        ("codex", "0.131.0", "codex since 131"),
        ("codex", "1.0.0", "codex since 131"),
        ("codex", "2.0.0", "any since 2"),
        ("claude", "0.131.0", "any"),
    ] {
        let expect =
            scenario.expect(str::parse::<crate::agent::Agent>(agent).unwrap(), &version.parse().unwrap()).unwrap();
        assert_eq!(expect.model_saw.as_deref(), Some(expected), "{agent} {version}");
    }
}

#[test]
fn nothing_is_expected_before_the_first_since_or_of_another_agent() {
    let scenario = &valid("expect = [{ agent = 'codex', since = '0.131.0', outcome = 'ran' }]")[0];
    assert!(scenario.applies_to("codex") && !scenario.applies_to("claude"));
    assert_eq!(scenario.expect("codex".parse::<crate::agent::Agent>().unwrap(), &Version::new(0, 130, 0)), None);
    assert_eq!(scenario.expect("claude".parse::<crate::agent::Agent>().unwrap(), &Version::new(2, 1, 250)), None);
}

#[test]
fn the_last_later_answer_repeats() {
    let scenario = &valid("hook = [{ exit = 1, then = [{ exit = 2 }, { exit = 3 }] }]\nexpect = [{ files = [] }]")[0];
    assert_eq!([0, 1, 2, 3].map(|firing| scenario.setup.hooks[0].answer(firing).exit), [1, 2, 3, 3].map(Some));
}

#[test]
fn files_as_windows_saves_them_mean_the_same() {
    let text = "files.guard = '''\n#!/bin/sh\nexit 2\n'''\nabout = 'Größe'\n[[expect]]\noutcome = 'ran'\n";
    let crlf = text.replace('\n', "\r\n");
    let marked = format!("\u{feff}{crlf}");
    let utf16 = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let folder = tempfile::tempdir().unwrap();
    for bytes in [crlf.into_bytes(), marked.into_bytes(), utf16] {
        let path = folder.path().join("case.toml");
        std::fs::write(&path, bytes).unwrap();
        assert_same(&read_scenarios(&[path]).unwrap()[0], &valid(text)[0]);
    }
}

fn corpus() -> Vec<&'static str> {
    let files = embedded::SCENARIOS.iter().filter(|(path, _)| path.ends_with(".toml"));
    files.map(|(_, text)| *text).chain([ROWS]).collect()
}

#[test]
fn every_scenario_of_the_corpus_survives_being_written() {
    for scenario in corpus().into_iter().flat_map(valid) {
        assert_same(&scenario, &valid(&scenario.to_toml().unwrap())[0]);
    }
}

fn splinter() -> impl Strategy<Value = String> {
    const SYNTAX: &[&str] = &[
        "",
        "\n",
        "\r",
        "\t",
        "\"",
        "'''",
        "[",
        "]]",
        "{",
        "}",
        ",",
        ".",
        "=",
        "#",
        "é",
        "\u{feff}",
        "\0",
        "-1",
        "nan",
        "1979-05-27",
        "\n[[row]]\n",
        "\n[[row.row]]\n",
        "\n[[hook]]\n",
        "\n[[step]]\n",
        "\n[[expect]]\n",
        "\nformat = 2\n",
    ];
    prop_oneof![4 => select(SYNTAX).prop_map(str::to_owned), 1 => any::<String>()]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 500,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_damaged_file_is_read_or_refused_at_a_line(
        original in select(corpus()),
        edits in prop::collection::vec((any::<Index>(), 0..12usize, splinter()), 1..4),
    ) {
        let mut letters: Vec<char> = original.chars().collect();
        for (at, removed, inserted) in edits {
            let at = at.index(letters.len() + 1);
            letters.splice(at..letters.len().min(at + removed), inserted.chars());
        }
        let text = String::from_iter(letters);
        if let Err(error) = read(&text) {
            let message = error.to_string();
            let line = message.strip_prefix("case.toml:").and_then(|rest| rest.split(':').next()?.parse().ok());
            prop_assert!(line.is_some_and(|line| (1..=text.split('\n').count()).contains(&line)), "{}", message);
            prop_assert_eq!(error.exit(), Exit::Usage);
        }
    }
}
