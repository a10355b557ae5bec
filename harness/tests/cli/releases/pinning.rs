//! `gate`, `bump` and the vendored files.

use std::path::Path;

use serde_json::Value;

use super::{NEW, OLD, project, rewrite, tree};
use crate::common::{CLAUDE, CODEX, Folder, NEWER_CLAUDE, NEWER_CODEX};

#[test]
fn a_real_difference_is_refused_and_leaves_every_file_as_it_was() {
    let folder = project(NEW, &rewrite("rewritten"));
    folder.write("scenarios/unnamed.toml", rewrite("rewritten"));
    let before = tree(folder.path());
    folder.run(&["gate", OLD, "rewrite"]).exits(1).says("expected rewritten, saw ran");
    folder.run(&["bump", OLD, "--accept", "rewrite"]).exits(1).says("was not pinned").says("unnamed");
    assert_eq!(tree(folder.path()), before);
}

#[test]
fn a_skip_hides_nothing_from_the_gate() {
    let folder = project(NEW, &(rewrite("rewritten") + "since = '0.131.0'\n"));
    folder.run(&["gate", OLD]).exits(3).says("it runs on codex@0.131.0 and skips here");
    folder.write("scenarios/rewrite.toml", "expect = [{ lacks.event = 'PreToolUse' }]");
    folder.run(&["gate", OLD]).exits(1).says("but codex@0.130.0 has it");
}

#[test]
fn an_older_release_may_lack_what_came_later() {
    let expects = "expect = [{ lacks.event = 'PreModelRequest' }, { since = '0.164.0', outcome = 'ran' }]";
    let folder = project(NEWER_CODEX, expects);
    folder.write("scenarios/plain.toml", "expect = [{ outcome = 'ran' }]");
    folder.run(&["gate", CODEX]).exits(0).says("has no event PreModelRequest");
}

#[test]
#[ignore = "slow"]
fn a_newer_release_may_lack_a_tool_where_the_scenario_says_so() {
    let plan = "step = [{ tool = 'update_plan', with.plan = [], proof.result = 'Plan updated' }]\n";
    let expects = "expect = [{ outcome = 'ran' }, { since = '0.152.0', lacks.tool = 'update_plan' }]";
    let folder = project(CODEX, &[plan, expects].concat());
    folder.write("scenarios/plain.toml", "expect = [{ outcome = 'ran' }]");
    folder.run(&["gate", NEWER_CODEX]).exits(0).says("has no tool update_plan");
}

#[test]
fn a_release_is_not_held_to_what_only_a_newer_pin_runs() {
    let folder = project(&format!("{OLD}', '{NEW}"), &(rewrite("rewritten") + "since = '0.131.0'\n"));
    folder.write("scenarios/plain.toml", "expect = [{ outcome = 'ran' }]");
    folder.run(&["gate", OLD]).exits(0);
}

#[test]
#[ignore = "slow"]
fn bump_records_a_named_change_and_the_gate_then_guards_the_files() {
    let folder = project(OLD, &rewrite("ran"));
    // What a run that was killed leaves behind.
    folder.write("vendor/codex/.staged/stray.json", "{");
    folder.run(&["bump", NEW, "--accept", "rewrite"]).exits(0);
    let range = "\n[[expect]]\nagent = \"codex\"\nsince = \"0.131.0\"\noutcome = \"rewritten\"\n";
    assert_eq!(folder.read("scenarios/rewrite.toml"), rewrite("ran") + range);
    let pinned = tree(folder.path());
    assert!(pinned.contains_key(Path::new("vendor/codex/0.131.0/pin.json")));
    assert!(!pinned.keys().any(|path| path.ends_with(".staged") || path.ends_with("stray.json")));
    folder.run(&["run"]).exits(0).says("2 passed");

    let schema = "vendor/codex/0.131.0/schemas/pre-tool-use.command.output.json";
    folder.write(schema, folder.read(schema).replace("deny", "refuse"));
    folder
        .run(&["gate", NEW])
        .exits(1)
        .says("differs from a fresh extraction in schemas/pre-tool-use.command.output.json");
    folder.run(&["bump", NEW, "--accept", "rewrite"]).exits(0);
    assert_eq!(tree(folder.path()), pinned);
}

#[test]
fn bump_refuses_what_it_cannot_write() {
    let folder = Folder::new();
    folder.run(&["bump", CODEX]).exits(2).says("no hookproof.toml");
    folder.write("hookproof.toml", "vendor = 'vendor'");
    folder.run(&["bump", CODEX, "--accept", "pre-tool-use/ask"]).exits(2).says("cannot be rewritten");
    folder.run(&["bump", CODEX, "--accept", "pre-tool-use"]).exits(2).says("whole name");
    folder.run(&["bump", CODEX, "--refresh"]).exits(2).says("no vendored files");
    assert!(!folder.path().join("vendor").exists());
}

#[test]
#[ignore = "slow"]
fn extraction_gives_the_vendored_bytes_and_real_payloads_fit_them_until_altered() {
    for release in [CODEX, CLAUDE] {
        let pin = release.replace('@', "/");
        let mut vendored = tree(&Path::new(env!("CARGO_MANIFEST_DIR")).join("vendor-versions").join(&pin));
        vendored.retain(|path, _| !path.starts_with("runtime"));
        let folder = project(release, &rewrite("ran"));
        let digests = |pin: &str| serde_json::from_str::<Value>(pin).unwrap()["digests"].as_object().cloned().unwrap();
        let whole = vendored.remove(Path::new("pin.json")).unwrap();
        let without_macos: String = whole.lines().filter(|line| !line.contains("darwin")).collect();
        folder.write(&format!("vendor/{pin}/pin.json"), without_macos);
        folder.run(&["bump", release, "--refresh"]).exits(0);
        let mut refreshed = tree(&folder.path().join("vendor").join(&pin));
        // A registry may have further platforms.
        let found = digests(&refreshed.remove(Path::new("pin.json")).unwrap());
        assert!(digests(&whole).iter().all(|(platform, digest)| found.get(platform) == Some(digest)), "{found:?}");
        assert_eq!(refreshed, vendored);

        let schema: Value =
            serde_json::from_str(&vendored[Path::new("schemas/pre-tool-use.command.input.json")]).unwrap();
        let probe = ["probe", "--agent", release, "--shell", "ls", "--exit", "0", "--format", "json"];
        let mut input = folder.run(&probe).exits(0).json()["hooks"][0]["input"].take();
        assert!(jsonschema::is_valid(&schema, &input), "{input}");
        input["tool_name"] = 7.into();
        assert!(!jsonschema::is_valid(&schema, &input));
        input.as_object_mut().unwrap().remove("tool_name");
        assert!(!jsonschema::is_valid(&schema, &input));
    }
}

#[test]
#[ignore = "slow"]
fn a_pin_without_deferred_tools_passes_the_gate_unless_it_claims_to_list_them() {
    let pin = NEWER_CLAUDE.replace('@', "/");
    let folder = project(NEWER_CLAUDE, "expect = [{ outcome = 'ran' }]");
    let vendored = tree(&Path::new(env!("CARGO_MANIFEST_DIR")).join("vendor-versions").join(&pin));
    for (path, text) in vendored.iter().filter(|(path, text)| !path.starts_with("runtime") && !text.is_empty()) {
        folder.write(&format!("vendor/{pin}/{}", path.display()), text);
    }
    let remove = |file: &str, from: &str, key: &str| {
        let file = format!("vendor/{pin}/{file}");
        let mut json: Value = serde_json::from_str(&folder.read(&file)).unwrap();
        json.pointer_mut(from).unwrap().as_object_mut().unwrap().remove(key).unwrap();
        folder.write(&file, format!("{json:#}\n"));
    };
    remove("tools.json", "/profiles", "deferred");
    folder.run(&["gate", NEWER_CLAUDE]).exits(1).says("differs from a fresh extraction in tools.json");
    remove("origin.json", "", "lists_deferred_tools");
    folder.run(&["gate", NEWER_CLAUDE]).exits(0);
}
