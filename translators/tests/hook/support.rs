//! Running the hook in a scratch folder.

use std::process::{Command, Output};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

pub const HOOK: &str = env!("CARGO_BIN_EXE_hookproof-hook");
pub const PRE_TOOL_USE: &str = r#"{"hook_event_name":"PreToolUse"}"#;
pub const ALLOW: &str = r#"{"decision":"allow"}"#;

/// A policy that prints a verdict.
pub fn says(decision: &str, reason: &str) -> String {
    format!("echo '{}'", json!({"decision": decision, "reason": reason}))
}

pub struct Scratch(pub TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn with_fifos(names: &[&str]) -> Self {
        let scratch = Self::new();
        let made = Command::new("mkfifo").args(names).current_dir(&scratch.0).status();
        assert!(made.unwrap().success());
        scratch
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(HOOK);
        command.args(args).current_dir(&self.0);
        command
    }

    /// Like Codex, waits for the end of both streams as well as for the exit.
    pub fn run(&self, args: &[&str], event: impl Into<Vec<u8>>) -> Output {
        assert_cmd::Command::from_std(self.command(args))
            .write_stdin(event)
            .timeout(Duration::from_secs(120))
            .output()
            .unwrap()
    }

    /// Runs the hook, and checks that it exits 0 with one JSON document.
    #[track_caller]
    pub fn answer(&self, args: &[&str], event: impl Into<Vec<u8>>) -> Answer {
        let output = self.run(args, event);
        let log = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(0), "{args:?}: {log}");
        let json = serde_json::from_slice(&output.stdout).unwrap();
        Answer { json, log }
    }

    /// Guards a Claude Code call with policies that have all the time they need.
    #[track_caller]
    pub fn guard(&self, flags: &[&str], policies: &[&str]) -> Answer {
        let mut args = vec!["--agent=claude", "--timeout=600"];
        args.extend(flags);
        args.extend(policies.iter().flat_map(|policy| ["--policy", policy]));
        self.answer(&args, PRE_TOOL_USE)
    }
}

#[derive(Debug)]
pub struct Answer {
    pub json: Value,
    pub log: String,
}

impl Answer {
    /// The decision and reason of a PreToolUse answer.
    pub fn decision(&self) -> Option<(&str, &str)> {
        let output = &self.json["hookSpecificOutput"];
        output["permissionDecision"].as_str().zip(output["permissionDecisionReason"].as_str())
    }

    #[track_caller]
    pub fn assert_denied(&self, cause: &str) {
        let denied = matches!(self.decision(), Some(("deny", reason)) if reason.contains(cause));
        assert!(denied, "expected a deny with {cause:?}, got {self:?}");
    }
}
