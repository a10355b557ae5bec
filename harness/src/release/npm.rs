//! The user's own `npm`, which brings their mirror, proxy and certificates.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::agent::Package;
use crate::error::{Context, Error, Result, unobserved};
use crate::limits;
use crate::sandbox::{Isolation, Launch, Output, Plan, Sandbox};

/// npm under a supervisor, so that neither it nor its files outlast hookproof.
pub struct Npm {
    program: PathBuf,
    scratch: Sandbox,
}

pub struct Unpacked {
    pub folder: PathBuf,
    /// The digest against which npm checked the package.
    pub digest: Option<String>,
}

impl Npm {
    pub async fn find(scratch: &Path) -> Result<Npm> {
        let program = which::which("npm").map_err(|_| unobserved!("`npm` is not on PATH; hookproof lists and installs releases with it. Install Node.js, which includes npm"))?;
        let (scratch, _) = Sandbox::start(Plan::new(Isolation::None, scratch)).await?;
        Ok(Npm { program, scratch })
    }

    async fn run(&self, args: &[&str]) -> Result<Output> {
        let paths = &self.scratch.paths;
        // A cache of its own, which goes with the scratch folder, leaves no second copy in the user's.
        let cache = format!("--cache={}", paths.tmp().display());
        let launch = Launch::new(&self.program, &paths.work())
            .args(args)
            .args([&cache, "--no-update-notifier"])
            .envs(std::env::vars_os());
        let finished = tokio::time::timeout(limits::NPM_TIME, self.scratch.run(&launch)).await;
        finished.map_err(|_| unobserved!("npm did not finish within {} minutes", limits::NPM_TIME.as_secs() / 60))?
    }

    /// A field of a package, or null where the registry does not have it.
    pub async fn view(&self, package: &str, field: &str) -> Result<Value> {
        let output = self.run(&["view", package, field, "--json"]).await?;
        let answer = serde_json::from_str::<Value>(&output.stdout);
        match answer {
            Ok(answer) if answer["error"]["code"] == "E404" => Ok(Value::Null),
            _ if output.code != 0 => Err(failure(&format!("npm view {package}"), &output)),
            _ if output.stdout.trim().is_empty() => Ok(Value::Null),
            answer => answer.or_unobserved(format!("`npm view {package}` printed no JSON")),
        }
    }

    /// Unpacks a package in the scratch folder, without running any of its scripts.
    pub async fn install(&self, package: &Package) -> Result<Unpacked> {
        let work = self.scratch.paths.work();
        let (prefix, alias) = (format!("--prefix={}", work.display()), format!("agent@npm:{package}"));
        let flags = [
            "--ignore-scripts",
            "--no-audit",
            "--no-fund",
            "--no-bin-links",
            "--save",
            "--package-lock",
            "--install-strategy=hoisted",
        ];
        let output = self.run(&[&["install", &alias, &prefix], &flags[..]].concat()).await?;
        if output.code != 0 {
            return Err(failure(&format!("npm install {package}"), &output));
        }
        let lock = std::fs::read(work.join("package-lock.json")).unwrap_or_default();
        let lock: Value = serde_json::from_slice(&lock).unwrap_or_default();
        // npm spells a package's path from the prefix, in more than one way.
        let entry =
            lock["packages"].as_object().into_iter().flatten().find(|(path, _)| path.ends_with("node_modules/agent"));
        let digest = entry.and_then(|(_, entry)| entry["integrity"].as_str()).map(str::to_owned);
        Ok(Unpacked { folder: work.join("node_modules/agent"), digest })
    }
}

fn failure(command: &str, output: &Output) -> Error {
    let said =
        output.stderr.lines().map(|line| line.trim_start_matches("npm error").trim_start_matches("npm ERR!").trim());
    let cause: Vec<&str> = said.filter(|line| !line.is_empty() && !line.contains("complete log")).take(3).collect();
    unobserved!("`{command}` failed with exit code {}: {}", output.code, cause.join("; "))
}
