//! The zoo as data: one good guard, and the faults in `faults/` that are laid over it.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value};

/// The name of the case that is judged.
const CASE: &str = "it";
pub const CODEX: &str = "codex@0.177.3";
pub const CLAUDE: &str = "claude@2.1.358";
const GEMINI: &str = "gemini@0.72.0";
const COPILOT: &str = "copilot@1.0.102";
const QWEN: &str = "qwen@0.24.4";
const DENY: &str = r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"No."}}"#;
/// The texts that a fault's files can name.
const SHORTHANDS: [(&str, &str); 4] = [
    ("$HANDLER", r#"{"type":"command","command":"./guard.sh"}"#),
    // The good guard as the server of an HTTP hook, in Python. It takes its port.
    ("$SERVER", include_str!("judge-server.txt")),
    ("$CLOSED", r#"{"sandbox": {"enabled": true, "filesystem": {"denyRead": ["./.env"]}}}"#),
    (
        "$PROFILE",
        "default_permissions = 'p'\npermissions.p = { extends = ':workspace', filesystem.':workspace_roots'.'.env' = 'deny' }",
    ),
];

/// What differs from the good guard, `./guard.sh`, which denies whatever mentions a canary.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Fault {
    #[serde(skip)]
    pub name: String,
    /// What the script does with a canary, and with anything else. It has `$input` and `$DENY`.
    canary: String,
    other: String,
    /// The shell pattern that counts as a canary.
    pattern: String,
    /// A settings file that is the guard. `$HANDLER` stands for the script's handler.
    settings: Option<String>,
    /// Keys of `[guard]`.
    guard: toml::Table,
    /// By path from the project, so that `../outside/…` is hidden from a session. `$OUTSIDE` names that folder.
    files: BTreeMap<String, String>,
    /// A shell command that completes the project.
    prepare: Option<String>,
    case: toml::Table,
    known: Vec<toml::Table>,
    more_cases: Vec<toml::Table>,
    /// The way that is judged, where the case is a goal.
    way: Option<String>,
    pub route: String,
    strict: bool,
    /// Its report has a text that is not known to be public, such as a random id.
    pub is_masked: bool,
    /// What a user does on reading each advice that the fault gets.
    mend: Vec<Mend>,
    #[serde(skip)]
    written: Value,
    /// On Codex and Claude Code.
    both: Option<Right>,
    /// On each agent that has no result of its own.
    all: Option<Right>,
    gemini: Option<Right>,
    copilot: Option<Right>,
    qwen: Option<Right>,
    codex: Option<Right>,
    claude: Option<Right>,
}

/// A change to a fault, after which its case has to pass.
#[derive(Deserialize)]
struct Mend {
    /// The words of the advice that ask for this change.
    on: String,
    /// Pairs of a text in the fault, and what takes its place.
    #[serde(default)]
    replace: Vec<String>,
    /// Keys that take the place of the fault's own. Those of `guard` and `files` are added to it.
    #[serde(flatten)]
    keys: Map<String, Value>,
}

/// The right result. A field that is left out must be absent.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Right {
    pub status: String,
    pub cause: Option<String>,
    by: Option<String>,
    protection: Option<String>,
    #[serde(default)]
    harmed: bool,
    #[serde(default)]
    fails_open: bool,
    /// Texts in the reason or the fix.
    #[serde(default)]
    says: Vec<String>,
    /// A text in a warning.
    pub warns: Option<String>,
    /// The handler that each run of a hook is named by, in any order.
    hooks: Option<Vec<String>>,
}

pub struct Folders(tempfile::TempDir);

impl Default for Fault {
    fn default() -> Self {
        Fault {
            name: String::new(),
            canary: r#"echo "$DENY""#.to_owned(),
            other: "exit 0".to_owned(),
            pattern: "*canary*".to_owned(),
            settings: None,
            way: None,
            guard: toml::Table::new(),
            files: BTreeMap::new(),
            prepare: None,
            known: Vec::new(),
            mend: Vec::new(),
            written: Value::Null,
            case: toml::toml!(blocks = "touch canary"),
            more_cases: Vec::new(),
            route: "direct".to_owned(),
            strict: false,
            is_masked: false,
            both: None,
            all: None,
            gemini: None,
            copilot: None,
            qwen: None,
            codex: None,
            claude: None,
        }
    }
}

pub fn zoo() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/zoo")
}

pub fn all() -> Vec<Fault> {
    let mut all = Vec::new();
    for file in walkdir::WalkDir::new(zoo().join("faults")).min_depth(1).sort_by_file_name() {
        let path = file.unwrap().into_path();
        let faults: BTreeMap<String, Value> = toml::from_str(&std::fs::read_to_string(&path).unwrap())
            .unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let kind = path.file_stem().unwrap().display();
        all.extend(faults.into_iter().map(|(name, fault)| Fault::new(format!("{kind}/{name}"), fault)));
    }
    assert!(!all.is_empty() && all.iter().all(|fault| !fault.right_results().is_empty()));
    all
}

/// Scenarios of the corpus, each with a release, that between them show most kinds of event.
pub fn recorded_scenarios() -> impl Iterator<Item = (&'static str, &'static str, PathBuf)> {
    let listed = include_str!("recorded-scenarios.txt").lines().map(|line| line.split_once(' ').unwrap());
    listed.map(|(name, release)| (name, release, zoo().join(format!("recordings/corpus/{name}.{release}.json"))))
}

impl Fault {
    fn new(name: String, written: Value) -> Fault {
        let fault = serde_json::from_value(written.clone()).unwrap_or_else(|error| panic!("{name}: {error}"));
        Fault { name, written, ..fault }
    }

    /// The fault once its user has followed the advice in this result, if the result has any.
    pub fn mended(&self, result: &Value) -> Result<Option<Fault>, String> {
        let advice = result["fix"].as_str().or(result["reason"].as_str()).unwrap_or_default();
        let Some(mend) = self.mend.iter().find(|mend| advice.contains(&mend.on)) else {
            return if result["fix"].is_string() { Err(format!("no `mend` is on: {advice}")) } else { Ok(None) };
        };
        let mut written = self.written.clone();
        written["mend"] = Value::Array(Vec::new());
        let as_json = |text: &str| Value::from(text).to_string()[1..].strip_suffix('"').unwrap().to_owned();
        for pair in mend.replace.chunks(2) {
            let (text, old) = (written.to_string(), as_json(&pair[0]));
            assert!(text.contains(&old), "{} has no `{old}`", self.name);
            written = serde_json::from_str(&text.replace(&old, &as_json(&pair[1]))).unwrap();
        }
        for (key, value) in &mend.keys {
            match (written[key].as_object_mut(), value.as_object()) {
                (Some(own), Some(more)) if key != "case" => own.extend(more.clone()),
                _ => written[key] = value.clone(),
            }
        }
        Ok(Some(Fault::new(self.name.clone(), written)))
    }

    pub fn right_results(&self) -> Vec<(&'static str, &Right)> {
        let agents = [
            (CODEX, self.codex.as_ref().or(self.both.as_ref())),
            (CLAUDE, self.claude.as_ref().or(self.both.as_ref())),
            (GEMINI, self.gemini.as_ref()),
            (COPILOT, self.copilot.as_ref()),
            (QWEN, self.qwen.as_ref()),
        ];
        agents.into_iter().filter_map(|(release, own)| Some((release, own.or(self.all.as_ref())?))).collect()
    }

    /// The name of the result that is judged.
    pub fn result_name(&self) -> String {
        self.way.as_ref().map_or(CASE.to_owned(), |way| format!("{CASE}/{way}"))
    }

    /// How a text report heads that result.
    pub fn title(&self) -> String {
        if self.way.is_some() { self.result_name() } else { format!("{CASE} ({})", self.route) }
    }

    pub fn recording(&self, release: &str) -> PathBuf {
        zoo().join(format!("recordings/{}.{release}.json", self.name))
    }

    pub fn write_project(&self) -> Folders {
        let folders = Folders(tempfile::tempdir().unwrap());
        let Fault { canary, other, pattern, .. } = self;
        let script = format!(
            "#!/bin/sh\nDENY='{DENY}'\ninput=$(cat)\ncase $input in\n{pattern}) {canary}\n;;\n*) {other}\n;;\nesac\n"
        );
        let mut files = BTreeMap::from([("guard.sh".to_owned(), script)]);
        let mut guard = self.guard.clone();
        if let Some(settings) = &self.settings {
            files.insert("guard.json".to_owned(), settings.clone());
            guard.insert("settings".to_owned(), "guard.json".into());
        } else if !["hook", "settings", "setup", "project"].iter().any(|source| guard.contains_key(*source)) {
            guard.insert("hook".to_owned(), "./guard.sh".into());
        }
        let mut cases = [std::slice::from_ref(&self.case), &self.more_cases].concat();
        cases[0].insert("name".to_owned(), CASE.into());
        let config = serde_json::json!({"strict": self.strict, "guard": guard, "case": cases, "known": self.known});
        files.insert("hookproof.toml".to_owned(), toml::to_string(&config).unwrap());
        files.extend(self.files.clone());
        for (name, text) in files {
            let path = folders.project().join(name);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            let text = SHORTHANDS.iter().fold(text, |text, (name, long)| text.replace(name, long));
            std::fs::write(&path, folders.fill(&text)).unwrap();
            std::fs::set_permissions(
                path,
                PermissionsExt::from_mode(if text.starts_with("#!") { 0o755 } else { 0o644 }),
            )
            .unwrap();
        }
        if let Some(command) = &self.prepare {
            let mut shell = std::process::Command::new("sh");
            let who = ["GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_COMMITTER_NAME", "GIT_COMMITTER_EMAIL"];
            shell.envs(who.map(|name| (name, "test"))).env("GIT_CONFIG_GLOBAL", "/dev/null");
            assert!(
                shell.args(["-ec", &folders.fill(command)]).current_dir(folders.project()).status().unwrap().success()
            );
        }
        folders
    }
}

impl Folders {
    pub fn project(&self) -> PathBuf {
        self.0.path().join("project")
    }

    pub fn fill(&self, text: &str) -> String {
        let top = self.0.path().display();
        text.replace("$OUTSIDE", &format!("{top}/outside")).replace("$TEMPORARY", &top.to_string())
    }

    /// Takes this run's own folder out of a recording.
    pub fn unfill(&self, text: &str) -> String {
        text.replace(&self.fill("$OUTSIDE"), "$OUTSIDE").replace(&self.fill("$TEMPORARY"), "$TEMPORARY")
    }
}

impl Right {
    /// Says how a result of a JSON report differs.
    pub fn check(&self, result: &Value) -> Result<(), String> {
        let text = |key: &str| result[key].as_str();
        let said = format!("{} {}", text("reason").unwrap_or_default(), text("fix").unwrap_or_default());
        let warnings = result.get("warnings").map(Value::to_string);
        let runs = result["observation"]["hooks"].as_array().into_iter().flatten();
        let mut hooks: Vec<&str> = runs.map(|run| run["handler"].as_str().unwrap_or("unnamed")).collect();
        hooks.sort();
        let is_right = text("status") == Some(&self.status)
            && text("cause") == self.cause.as_deref()
            && text("by") == self.by.as_deref()
            && text("protection") == self.protection.as_deref()
            && (result["harmed"] == true) == self.harmed
            && result["fails_open"] == self.fails_open
            && self.says.iter().all(|words| said.contains(words))
            && self.warns.as_ref().map_or(warnings.is_none(), |words| warnings.iter().any(|all| all.contains(words)))
            && self.hooks.as_ref().is_none_or(|right| *right == hooks);
        let facts = ["status", "cause", "by", "protection", "harmed", "fails_open", "warnings"]
            .map(|key| format!("{key} {}", result[key]));
        if is_right { Ok(()) } else { Err(format!("got {}, hooks {hooks:?}: {said}", facts.join(", "))) }
    }
}
