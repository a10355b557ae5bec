//! Input past a limit is refused before any session starts.

use super::stand_ins::Rig;

const DEPTH: usize = 20_000;

fn nested(open: &str, close: &str) -> String {
    format!("{}1{}", open.repeat(DEPTH), close.repeat(DEPTH))
}

#[test]
fn a_huge_or_deeply_nested_file_is_refused_by_name() {
    let rig = Rig::new();
    let steps = format!(
        "step = {}[{{ shell = 'true' }}]{}\nexpect = [{{ outcome = 'ran' }}]",
        "[{ subagent = ".repeat(5),
        " }]".repeat(5)
    );
    for (text, cause) in [
        (format!("# {}", "x".repeat(4 << 20)), "larger than the limit of 4 MiB"),
        (format!("a = {}", nested("[", "]")), "recurs"),
        (format!("a = {}", nested("{a=", "}")), "recurs"),
        (format!("a{} = 1", ".a".repeat(DEPTH)), "recurs"),
        (format!("[a{}]", ".a".repeat(DEPTH)), "recurs"),
        (format!("about = 'Deep.'\n{steps}"), "steps nest at most 4 deep"),
    ] {
        rig.folder.write("bad.toml", &text);
        let ran = rig.run("run --scenarios bad.toml").exits(2).says("bad.toml").says(cause);
        assert!(ran.stderr.len() < 2000, "{cause}: {} bytes", ran.stderr.len());
    }
    rig.folder.write("hookproof.toml", format!("pins = {}", nested("[", "]")));
    rig.run("run").exits(2).says("hookproof.toml").says("recurs");
    assert_eq!(rig.installs(), 0);
}

#[test]
fn an_endless_file_is_refused() {
    Rig::new().run("probe --agent codex --settings /dev/zero").exits(2).says("larger than the limit of 4 MiB");
}

#[test]
fn deeply_nested_json_is_refused() {
    let rig = Rig::new();
    let verdict = format!(r#"{{"decision":"deny","reason":{}}}"#, nested("[", "]"));
    rig.run(&format!("probe --agent codex --verdict {verdict}")).exits(2).says("--verdict");
    rig.folder.write("hookproof.toml", "vendor = 'pins'");
    rig.folder.write("pins/claude/9.0.1/pin.json", format!(r#"{{"format":1,"digests":{}}}"#, nested("[", "]")));
    rig.run("agents list").exits(2).says("pin.json");
}
