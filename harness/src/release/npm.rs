//! The user's own `npm`, which brings their mirror, proxy and certificates.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::tree::{LOCK_FILE, Tree};
use crate::agent::Package;
use crate::error::{Context, Error, Result, unobserved};
use crate::json::Lenient;
use crate::sandbox::{Isolation, Launch, Output, Plan, Sandbox};
use crate::{limits, stored, text};

const INSTALLED: &str = "node_modules/agent";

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
        // The folder is made a project of its own, since `--prefix` would hide npm's global settings.
        let make_project = || -> std::io::Result<()> {
            scratch.root.write("work/package.json", "{}")?;
            project_settings().map_or(Ok(()), |settings| scratch.root.symlink_contents(settings, "work/.npmrc"))
        };
        make_project().or_unobserved("cannot prepare a folder for npm")?;
        Ok(Npm { program: std::path::absolute(&program).unwrap_or(program), scratch })
    }

    async fn run(&self, args: &[&str]) -> Result<Output> {
        let paths = &self.scratch.paths;
        // A cache of its own, which goes with the scratch folder, leaves no second copy in the user's.
        let cache = format!("--cache={}", paths.tmp().display());
        let launch = Launch::new(&self.program, &paths.work())
            .args(args)
            .args([&cache, "--no-update-notifier", "--no-workspaces", "--no-global", "--no-color", "--loglevel=warn"])
            .envs(std::env::vars_os());
        let finished = tokio::time::timeout(limits::NPM_TIME, self.scratch.run(&launch)).await;
        finished.map_err(|_| unobserved!("npm did not finish within {} minutes", limits::NPM_TIME.as_secs() / 60))?
    }

    /// The values of a package's field: none where the registry does not have it.
    pub async fn view(&self, package: &str, field: &str) -> Result<Vec<String>> {
        let output = self.run(&["view", package, field, "--json"]).await?;
        let answer = match serde_json::from_str::<Value>(&output.stdout) {
            Ok(answer) if answer["error"]["code"] == "E404" => Value::Null,
            _ if output.code != 0 => return Err(failure(&format!("npm view {package}"), &output)),
            _ if output.stdout.trim().is_empty() => Value::Null,
            answer => answer.or_unobserved(format!("`npm view {package}` printed no JSON"))?,
        };
        // Whether a single value comes in an array depends on npm's version.
        Ok(answer.strings().into_iter().map(str::to_owned).collect())
    }

    /// Unpacks a package in the scratch folder, without running any of its scripts.
    /// With a `tree`, its dependencies are kept too: those of that tree, unless it is empty.
    pub async fn install(&self, package: &Package, tree: Option<&Tree>) -> Result<Unpacked> {
        let work = self.scratch.paths.work();
        if let Some(pinned) = tree.filter(|tree| !tree.is_empty()) {
            stored::write(&work.join(LOCK_FILE), pinned.as_lock())?;
        }
        let alias = format!("agent@npm:{package}");
        let flags = [
            "--ignore-scripts",
            "--no-audit",
            "--no-fund",
            if tree.is_some() { "--bin-links" } else { "--no-bin-links" },
            "--save",
            "--package-lock",
            "--install-strategy=hoisted",
            "--include=optional",
            // A release may well run on an older Node than it asks for.
            "--no-engine-strict",
        ];
        let output = self.run(&[&["install", &alias], &flags[..]].concat()).await?;
        if output.code != 0 {
            return Err(failure(&format!("npm install {package}"), &output));
        }
        // npm only warns of a file that it could not write, as on a full disk.
        if let Some(warning) = output.stderr.lines().find(|line| line.contains("TAR_ENTRY_ERROR")) {
            return Err(unobserved!("npm could not unpack all of {package}: {}", text::line(warning, 200)));
        }
        let installed = Tree::read(&work.join(LOCK_FILE));
        let digest = installed.digest(INSTALLED).map(str::to_owned);
        if tree.is_none() {
            return Ok(Unpacked { folder: work.join(INSTALLED), digest });
        }
        let folder = work.join("release");
        stored::write(&folder.join(LOCK_FILE), installed.as_lock())?;
        std::fs::rename(work.join("node_modules"), folder.join("node_modules"))
            .or_unobserved("cannot move the packages")?;
        Ok(Unpacked { folder, digest })
    }
}

/// The `.npmrc` of the project in which hookproof was started. npm finds the user's by itself.
fn project_settings() -> Option<PathBuf> {
    let (here, home) = (std::env::current_dir().ok()?, dirs::home_dir());
    let is_project = |folder: &&Path| {
        *folder == here || ["package.json", "hookproof.toml", ".git"].iter().any(|mark| folder.join(mark).exists())
    };
    let projects = here.ancestors().take_while(|folder| Some(*folder) != home.as_deref()).filter(is_project);
    projects.map(|project| project.join(".npmrc")).find(|settings| settings.is_file())
}

fn failure(command: &str, output: &Output) -> Error {
    // Warnings come first, and must not crowd out the cause.
    let errors =
        output.stderr.lines().filter_map(|line| line.strip_prefix("npm error").or(line.strip_prefix("npm ERR!")));
    let cause: Vec<&str> =
        errors.map(str::trim).filter(|line| !line.is_empty() && !line.contains("complete log")).take(3).collect();
    match cause.is_empty() {
        true => unobserved!("`{command}` failed with {}", output.complaint()),
        false => {
            unobserved!("`{command}` failed with exit code {}: {}", output.code, text::line(&cause.join("; "), 600))
        }
    }
}
