//! Runs the `hookproof` binary as a user would, in a folder of the test's own.
#![allow(dead_code, reason = "each test file uses a part")]

use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use serde_json::Value;

pub const CODEX: &str = "codex@0.150.1";
pub const CLAUDE: &str = "claude@2.1.250";
pub const NEWER_CODEX: &str = "codex@0.177.3";
pub const NEWER_CLAUDE: &str = "claude@2.1.358";
pub const GEMINI: &str = "gemini@0.72.0";
pub const COPILOT: &str = "copilot@1.0.102";
pub const QWEN: &str = "qwen@0.24.4";
pub const OLDER_GEMINI: &str = "gemini@0.51.0";
pub const OLDER_COPILOT: &str = "copilot@1.0.80";
pub const OLDER_QWEN: &str = "qwen@0.21.10";
pub const PROGRAM: &str = env!("CARGO_BIN_EXE_hookproof");
pub const DENY: &str = r#"{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":"No."}}"#;

/// Whether this machine cannot run Claude Code's sandbox. If so, it says that the running test is left out.
pub fn lacks_agents_sandbox() -> bool {
    let lacks = ["bwrap", "socat"].iter().any(|program| which::which(program).is_err());
    if lacks {
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        // The test runner would hold back what `eprintln!` prints.
        _ = writeln!(std::io::stderr(), "left out, since it needs `bwrap` and `socat`: {test}");
    }
    lacks
}

/// An empty folder outside any project.
pub struct Folder(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Folder(tempfile::tempdir().unwrap())
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Writes a file, which is executable if it starts with `#!`.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, &contents).unwrap();
        if contents.as_ref().starts_with(b"#!") {
            std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
        }
        path
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap()
    }

    pub fn command(&self, args: &[&str]) -> assert_cmd::Command {
        let mut command = assert_cmd::Command::new(PROGRAM);
        command.args(args).current_dir(self.path()).env_remove("GITHUB_ACTIONS").env_remove("GITHUB_STEP_SUMMARY");
        command
    }

    pub fn run(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }
}

impl Ran {
    pub fn of(command: &mut assert_cmd::Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Ran { code: output.status.code().unwrap_or(-1), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stdout or stderr holds the text.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text) || self.stderr.contains(text),
            "no `{text}` in\n{}\n{}",
            self.stdout,
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause}:\n{}\n{}", self.stdout, self.stderr))
    }
}
