//! A folder with a stand-in agent, a stand-in npm and a cache of its own.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use serde_json::Value;

use crate::common::{Folder, PROGRAM, Ran};

pub const AGENT: &str = include_str!("agent.sh");
pub const LOCAL_CLAUDE: &str = "claude=agent/program";
pub const LOCAL_CODEX: &str = "codex=agent/program";

pub struct Rig {
    pub folder: Folder,
}

impl Rig {
    pub fn new() -> Self {
        let folder = Folder::new();
        folder.write("agent/program", AGENT);
        folder.write("bin/npm", include_str!("npm.sh"));
        folder.write("bin/calls", "");
        Rig { folder }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    /// A scenario in which the stand-in runs `act`. A real agent passes it.
    pub fn scenario(&self, name: &str, act: &str) {
        let text = format!(
            "about = 'A fault.'\nfiles.act = {}\nhook = [{{ exit = 0 }}]\nexpect = [{{ outcome = 'ran' }}]\n",
            toml::Value::from(act)
        );
        self.folder.write(&format!("scenarios/{name}.toml"), text);
    }

    /// Gives a program this rig's folder, cache and npm.
    pub fn program(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.folder.path()).env_clear().env("HOOKPROOF_CACHE", self.path("cache"));
        command.env("HOME", self.path("home")).env("PATH", format!("{}:/usr/bin:/bin", self.path("bin").display()));
        command
    }

    /// hookproof, with arguments that hold no spaces.
    pub fn command(&self, args: &str) -> Command {
        let mut command = self.program(PROGRAM);
        command.args(args.split_whitespace());
        command
    }

    pub fn run(&self, args: &str) -> Ran {
        self.run_with(args, &[])
    }

    pub fn run_with(&self, args: &str, variables: &[(&str, &str)]) -> Ran {
        finish(start(self.command(args).envs(variables.iter().copied())))
    }

    /// The versions that the cache holds whole.
    pub fn installed(&self) -> Vec<String> {
        installed_in(&self.run("agents list --format json").exits(0).json())
    }

    pub fn installs(&self) -> usize {
        self.folder.read("bin/calls").matches("install").count()
    }

    pub fn scratch_folders(&self) -> usize {
        std::fs::read_dir(self.path("cache/scratch")).map_or(0, Iterator::count)
    }
}

pub fn installed_in(listing: &Value) -> Vec<String> {
    let whole = listing["releases"].as_array().unwrap().iter().filter(|release| release["installed"] == true);
    whole.map(|release| release["version"].as_str().unwrap().to_owned()).collect()
}

pub fn start(command: &mut Command) -> Child {
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

pub fn finish(child: Child) -> Ran {
    let output = child.wait_with_output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    Ran { code: output.status.code().unwrap_or(-1), stdout, stderr }
}

/// The one result in a report that has all these fields.
#[track_caller]
pub fn result(report: &Value, fields: &[(&str, &str)]) -> Value {
    let results = report["results"].as_array().unwrap().iter();
    let found: Vec<_> = results.filter(|result| fields.iter().all(|(key, value)| result[key] == *value)).collect();
    assert_eq!(found.len(), 1, "{fields:?} in {report:#}");
    found[0].clone()
}

#[track_caller]
pub fn assert_error(result: &Value, cause: &str) {
    let reason = result["reason"].as_str().unwrap_or_default();
    assert!(result["status"] == "error" && reason.contains(cause), "no error `{cause}` in {result:#}");
}
