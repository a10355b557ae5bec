//! Every command that follows releases, from the older to the newer pin of Gemini CLI, Copilot CLI and Qwen Code.

use serde_json::{Value, json};

use super::project;
use crate::common::{COPILOT, Folder, GEMINI, OLDER_COPILOT, OLDER_GEMINI, OLDER_QWEN, QWEN};

const HOLDS: &str =
    "means = 'block'\nhook = [{ exit = 2, stderr = 'No.' }]\nexpect = [{ agent = 'all', outcome = 'blocked' }]";

fn follow(old: &str, new: &str) {
    let [(agent, oldest), (_, newest)] = [old, new].map(|release| release.split_once('@').unwrap());
    let folder = project(old, HOLDS);
    // A hook that holds on the older pin only, and a scenario that knows it.
    let manifests = "/hookproof/agent/package.json /hookproof/agent/node_modules/agent/package.json";
    let hook = format!("grep -qs version.:..{oldest} {manifests} || exit 0; echo No. >&2; exit 2");
    let on = |rest: &str| format!("[[expect]]\nagent = '{agent}'\n{rest}\n");
    let expects = on("outcome = 'blocked'") + &on(&format!("since = '{newest}'\noutcome = 'ran'"));
    folder.write("scenarios/lapses.toml", format!("means = 'block'\nhook = [{{ command = '{hook}' }}]\n{expects}"));

    let diff = folder.run(&["diff", old, new, "--format", "json"]).exits(0).json();
    let changes = diff["changes"].as_array().unwrap();
    assert_eq!(json!([changes[0]["subject"], changes[0]["fails_open"]]), json!(["lapses", true]));
    // Qwen Code only defers it.
    assert!(changes.iter().all(|change| change["subject"] != "monitor" || !change["after"].is_null()), "{diff:#}");

    let night = folder.run(&["nightly", "--agent", new, "--format", "json"]).exits(1).json();
    let found = &night["findings"][0];
    assert_eq!(json!([found["kind"], found["boundaries"][0]["last"]]), json!(["fails-open", oldest]), "{found:#}");
    assert!(folder.read("hookproof-nightly/summary.md").contains(&format!("{newest} passes the gate")));

    let repro = Vec::from_iter(found["repro"].as_str().unwrap().split(' ').skip(1));
    folder.run(&repro).exits(1);
    let elsewhere = Folder::new();
    std::fs::rename(folder.path().join(repro[repro.len() - 1]), elsewhere.path()).unwrap();
    let readme = elsewhere.read("README.md");
    let replay = readme.lines().find_map(|line| line.strip_prefix("hookproof ")).unwrap();
    elsewhere.run(&Vec::from_iter(replay.split(' '))).exits(1).says("expected blocked, saw ran");

    folder.run(&["bump", new]).exits(0);
    let pin: Value = serde_json::from_str(&folder.read(&format!("vendor/{agent}/{newest}/pin.json"))).unwrap();
    assert_eq!(pin["version"], newest);
}

mod long {
    use super::*;

    #[test]
    #[ignore = "takes minutes"]
    fn on_gemini_cli() {
        follow(OLDER_GEMINI, GEMINI);
    }

    #[test]
    #[ignore = "takes minutes"]
    fn on_copilot_cli() {
        follow(OLDER_COPILOT, COPILOT);
    }

    #[test]
    #[ignore = "takes minutes"]
    fn on_qwen_code() {
        follow(OLDER_QWEN, QWEN);
    }
}
