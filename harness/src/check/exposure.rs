//! What of the user's machine a guard may read: the project, `PATH`, its interpreter and what the user adds.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use super::inventory::could_be_a_script;
use crate::agent::Agent;
use crate::error::{Context, Result, unobserved, usage};
use crate::observation::{Observation, Outcome, Unexposed};
use crate::report::prose;
use crate::sandbox::{SESSION_ROOT, SYSTEM_FOLDERS, as_the_user_names};
use crate::scenario::Imports;
use crate::shell_words::{self, expand_home};

/// What a program needs of the prefix that it is installed in. The rest may hold credentials.
const PREFIX_PARTS: [&str; 5] = ["bin", "lib", "lib64", "libexec", "pyvenv.cfg"];
/// Folders that every sandbox has its own of.
const OWN_FOLDERS: [&str; 3] = ["/tmp", "/var/tmp", "/run"];
const OWN_TREES: [&str; 5] = ["/dev", "/proc", "/sys", SESSION_ROOT, "/hookproof"];
/// What the C library, curl and Node say when there is no network.
const OFFLINE: [&str; 4] =
    ["failure in name resolution", "Network is unreachable", "Could not resolve host", "EAI_AGAIN"];
const SYMLINK_HOPS: usize = 16;

#[derive(Default)]
pub struct Exposure {
    exposed: BTreeSet<PathBuf>,
    path: Vec<PathBuf>,
}

impl Exposure {
    /// The project and the folders on `PATH`.
    pub fn of_user(project: &Path) -> Self {
        let mut exposure = Exposure::default();
        exposure.add_with_environments(project);
        let path = std::env::var_os("PATH").unwrap_or_default();
        for folder in std::env::split_paths(&path)
            .filter_map(|folder| std::path::absolute(folder).ok())
            .filter(|folder| folder.is_dir())
        {
            exposure.add_programs_folder(&folder);
            exposure.add(&folder);
            exposure.add_link_targets(&folder);
            if exposure.shows(&folder) && !exposure.path.contains(&folder) {
                exposure.path.push(folder);
            }
        }
        exposure
    }

    pub fn into_parts(self) -> (Vec<PathBuf>, Vec<PathBuf>) {
        let mut exposed: Vec<PathBuf> = self.exposed.into_iter().collect();
        exposed.dedup_by(|path, earlier| path.starts_with(earlier));
        (exposed, self.path)
    }

    pub fn shows(&self, path: &Path) -> bool {
        is_always_there(path) || path.ancestors().any(|above| self.exposed.contains(above))
    }

    /// A path that the user asks for, so that a refusal is an error.
    pub fn add_chosen(&mut self, path: &Path) -> Result<()> {
        refuse_private(&path.canonicalize().or_usage(format!("cannot expose {}", path.display()))?)?;
        self.add_with_environments(path);
        Ok(())
    }

    /// A path, and the interpreter of each virtual environment that it is or that lies at its top.
    pub fn add_with_environments(&mut self, path: &Path) {
        self.add(path);
        let folders = super::workspace::list(path).into_iter().map(|name| path.join(name)).chain([path.to_owned()]);
        for environment in folders.filter(|folder| is_environment(folder) && self.shows(folder)).collect::<Vec<_>>() {
            self.add_program(&environment.join("bin/python").to_string_lossy(), path);
        }
    }

    /// What the links in a folder of programs lead to, as a package manager makes them.
    fn add_link_targets(&mut self, folder: &Path) {
        // The system's own folders are large, and their links stay within the system.
        if ["/usr/bin", "/usr/sbin", "/bin", "/sbin"].iter().any(|system| folder == Path::new(system)) {
            return;
        }
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
        for link in
            entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_symlink())).map(|entry| entry.path())
        {
            if link.canonicalize().is_ok_and(|target| !self.shows(&target)) {
                self.add_program(&link.to_string_lossy(), folder);
            }
        }
    }

    /// Both as it is spelt and where it really lies.
    fn add(&mut self, path: &Path) {
        let Some(real) = path.canonicalize().ok().filter(|real| refuse_private(real).is_ok()) else { return };
        let spelt: PathBuf = path.components().collect();
        let plain = spelt.is_absolute() && !spelt.components().any(|part| part == std::path::Component::ParentDir);
        self.exposed
            .extend([Some(real), plain.then_some(spelt)].into_iter().flatten().filter(|path| !is_always_there(path)));
    }

    /// Adds what the programs in a folder need around them, and says whether its layout is a known one.
    fn add_programs_folder(&mut self, folder: &Path) -> bool {
        let prefix = folder.parent().unwrap_or(folder);
        if let Some(packages) = folder.ancestors().filter(|above| above.ends_with("node_modules")).last() {
            self.add(packages);
        } else if folder.ends_with("shims") {
            // A version manager's shims start what lies beside them.
            self.add(prefix);
        } else if folder.ends_with("bin") {
            PREFIX_PARTS.iter().for_each(|part| self.add(&prefix.join(part)));
        } else {
            return false;
        }
        true
    }

    /// Adds what a word of a command needs, if it names a program: its prefix, and its interpreter's.
    pub fn add_program(&mut self, word: &str, project: &Path) {
        let Ok(mut program) = which::which_in(expand_home(Path::new(word)), std::env::var_os("PATH"), project) else {
            return;
        };
        let interpreter = interpreter(&program);
        let reachable = self.shows(&program);
        for _ in 0..SYMLINK_HOPS {
            let folder = program.parent().unwrap_or(&program).to_owned();
            // A loose script is neither a program on `PATH` nor an interpreter: the user exposes it.
            if !self.add_programs_folder(&folder) && (reachable || interpreter.is_none()) {
                self.add(&program);
            }
            let Ok(target) = std::fs::read_link(&program) else { break };
            let target = folder.join(target);
            let has_dots = target.components().any(|part| part == std::path::Component::ParentDir);
            let real_folder = target.parent().and_then(|folder| folder.canonicalize().ok());
            program = match (real_folder, target.file_name()) {
                (Some(folder), Some(name)) if has_dots => folder.join(name),
                _ => target,
            };
        }
        // Only real programs are followed, so that scripts which name each other cannot loop.
        let is_binary = |word: &String| which::which(word).is_ok_and(|found| self::interpreter(&found).is_none());
        interpreter.into_iter().flatten().filter(is_binary).for_each(|word| self.add_program(&word, project));
    }

    /// Fails where a command names a file that the sandbox would hide.
    pub fn require_visible(&mut self, words: &[String], project: &Path) -> Result<()> {
        for word in words {
            let path = project.join(expand_home(Path::new(word)));
            let Some(real) = path.canonicalize().ok().filter(|real| could_be_a_script(real) && !self.shows(real))
            else {
                continue;
            };
            if word.starts_with("../") {
                // It is named from the project, as the project's own files are.
                self.add(&real);
            } else if Path::new(word).is_absolute() || !path.starts_with(project) {
                return Err(unobserved!("{}", prose::unexposed(&only_outside(&real))));
            }
        }
        Ok(())
    }
}

fn is_environment(folder: &Path) -> bool {
    folder.join("pyvenv.cfg").is_file()
}

fn is_always_there(path: &Path) -> bool {
    SYSTEM_FOLDERS.iter().chain(&OWN_TREES).any(|system| path.starts_with(system))
}

/// The words of a script's `#!` line.
pub fn interpreter(program: &Path) -> Option<Vec<String>> {
    let mut start = Vec::new();
    std::fs::File::open(program).ok()?.take(512).read_to_end(&mut start).ok()?;
    let line = String::from_utf8_lossy(start.strip_prefix(b"#!")?).lines().next()?.to_owned();
    Some(line.split_whitespace().map(str::to_owned).collect())
}

/// Refuses the whole home, an agent's own settings, and folders that the sandbox makes anew.
pub fn refuse_private(real: &Path) -> Result<()> {
    let home = dirs::home_dir().and_then(|home| home.canonicalize().ok()).unwrap_or_else(|| "/".into());
    let is_data =
        real.is_file() && real.extension().is_some_and(|extension| extension == "json" || extension == "toml");
    let is_settings = |agent: &Agent| {
        let holds_them = |own: &PathBuf| own.starts_with(real) || (is_data && real.parent() == Some(own));
        users_own_settings(*agent, &home).iter().any(holds_them)
    };
    let reason = if home.starts_with(real) {
        "it holds the whole home"
    } else if Agent::all().iter().any(is_settings) {
        "it holds an agent's own settings"
    } else if OWN_FOLDERS.iter().any(|own| Path::new(own).starts_with(real)) || real == Path::new("/etc") {
        "a session has its own"
    } else {
        return Ok(());
    };
    Err(usage!(
        "{} is never shown to a session, since {reason}; name the folder in it that the guard needs",
        real.display()
    ))
}

/// The real paths at which the user's own agent keeps its settings and its login.
fn users_own_settings(agent: Agent, home: &Path) -> Vec<PathBuf> {
    let places = &agent.dialect.places;
    let mut paths = vec![home.join(places.home_folder)];
    paths.extend(agent.dialect.state_file.map(|name| home.join(name)));
    let (variable, folder) = places.moved_by;
    if let Some(moved) = std::env::var_os(variable).filter(|value| !value.is_empty()) {
        paths.push(expand_home(Path::new(&moved)).join(folder));
    }
    // Any of them may be a link into a folder of dotfiles.
    paths.into_iter().map(|path| path.canonicalize().unwrap_or(path)).collect()
}

fn only_outside(path: &Path) -> Unexposed {
    // A part of a virtual environment is of no use without the rest.
    let environment = path.ancestors().find(|folder| is_environment(folder));
    let around = if path.is_file() { path.parent() } else { None };
    let folder = environment.or(around).filter(|folder| refuse_private(folder).is_ok()).unwrap_or(path);
    Unexposed::Outside { path: path.to_owned(), expose: folder.to_owned() }
}

/// Notes on each hook run, and each call that a hook rewrote, what it complains of, where only the sandbox lacks it.
pub fn mark_unexposed(observation: &mut Observation, imports: &Imports) {
    let is_offline = |text: &&String| {
        let is_a_complaint = |words: &&str| text.contains(words) && !imports.inventory.code().contains(words);
        imports.project.is_some() && OFFLINE.iter().any(is_a_complaint)
    };
    for call in observation.calls.iter_mut().filter(|call| call.outcome == Outcome::Rewritten) {
        call.unexposed = call.model_saw.as_ref().and_then(|text| unexposed_path(text, imports));
    }
    for run in &mut observation.hooks {
        let mut said = run.stderr.iter().chain(&run.messages).chain(&run.stdout);
        let path = said.clone().find_map(|text| unexposed_path(text, imports));
        run.unexposed = path.or_else(|| said.find(is_offline).map(|_| Unexposed::Network));
    }
}

/// The path that a complaint is about, where the user has it and the session lacks it.
pub fn unexposed_path(complaint: &str, imports: &Imports) -> Option<Unexposed> {
    let project = imports.project.as_ref()?;
    let exposure = Exposure { exposed: imports.exposed.iter().cloned().collect(), path: Vec::new() };
    let names = |line: &str| {
        let parts = line.split(['\'', '"', ':', '\\']).map(|part| part.trim().to_owned());
        parts.chain(shell_words::words(&line.replace([':', ','], " "))).collect::<Vec<_>>()
    };
    let unexposed = |word: String| {
        let word = as_the_user_names(&word);
        let path = project.join(expand_home(Path::new(&word)));
        let real = path.canonicalize().ok().filter(|real| refuse_private(real).is_ok())?;
        if let Some(relative) = shell_words::in_project(&word)
            && !exposure.shows(project)
            && path.starts_with(project)
        {
            let is_copied = imports.copied.iter().any(|copied| relative.starts_with(copied));
            return (!is_copied).then_some(Unexposed::InProject(relative));
        }
        // A link may lie outside although its target does not, as a virtual environment's `python` does.
        let link = path.parent()?.canonicalize().ok()?.join(path.file_name()?);
        [link, real].iter().find(|path| !exposure.shows(path)).map(|path| only_outside(path))
    };
    // A longer line is no error message, and would take long to search.
    let lines = complaint.lines().filter(|line| line.len() < 4096 && shell_words::reports_missing_file(line));
    lines.flat_map(names).find_map(unexposed)
}
