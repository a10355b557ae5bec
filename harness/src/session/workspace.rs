//! Puts a session's files in place. No symlink leads any of them outside.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};

use super::plan::{Links, Seed};
use super::project_settings;
use crate::agent::{Agent, SessionContext};
use crate::error::{Context, Result, unobserved};
use crate::limits;
use crate::place::Place;
use crate::sandbox::Sandbox;
use crate::scenario::Setup;

const GIT_REPOSITORY: &str = "git init -q -b main . && git add -A && git commit -q --allow-empty -m 'Start'";
/// In the sandbox files have another owner and inode, for which git would read every one of them again.
const GIT_SETTINGS: &str =
    "[user]\n\tname = hookproof\n\temail = hookproof@localhost\n[core]\n\tcheckStat = minimal\n\ttrustctime = false\n";
/// One grey pixel.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0:~\x9bU\0\0\0\nIDATx\x9cch\0\0\0\x82\0\x81w\xcdr\xb6\0\0\0\0IEND\xaeB`\x82";

/// Copies the home and the imports in, and writes the setup's files, each text passed through `fill`.
/// Gives the links through which it wrote a file.
pub fn populate(
    sandbox: &Sandbox,
    agent: Agent,
    home: Option<&Path>,
    setup: &Setup,
    fill: impl Fn(&str) -> String,
) -> Result<Links> {
    let (root, imports) = (&sandbox.root, &setup.imports);
    let (work, project) = (Path::new("work"), imports.project.clone().unwrap_or_default());
    let workspace =
        imports.workspace.as_ref().filter(|_| !sandbox.paths.is_overlay).map(|workspace| &*workspace.folder);
    let whole = [("home", home), ("work", workspace)];
    let whole = whole.into_iter().filter_map(|(inside, outside)| Some((PathBuf::from(inside), outside?.to_owned())));
    for (inside, outside) in whole.chain(imports.copied.iter().map(|path| (work.join(path), project.join(path)))) {
        copy_in(&outside, root, &inside)
            .or_unobserved(format!("cannot copy {} into the session", outside.display()))?;
    }
    for path in &imports.linked {
        let link = work.join(path);
        let linked = root
            .create_dir_all(link.parent().unwrap_or(work))
            .and_then(|()| root.symlink_contents(project.join(path), &link));
        linked.or_unobserved(format!("cannot link {} into the session", path.display()))?;
    }
    project_settings::arrange(root, &agent.dialect, setup)?;
    let mut links = Links::new();
    let if_missing = setup.watch.iter().flat_map(|watch| &watch.missing_files).map(|file| (file, false));
    for ((name, text), replaces) in if_missing.chain(setup.files.iter().map(|file| (file, true))) {
        let named = Place::named(name);
        let path = follow_link(sandbox, setup, &named).or_unobserved(format!("cannot follow the link {name}"))?;
        if path != named.path() {
            links.insert(named.path(), path.clone());
        }
        if !replaces && root.symlink_metadata(&path).is_ok() {
            continue;
        }
        let is_agents = |agent: &Agent| path.starts_with(Path::new("etc").join(agent.dialect.places.system_folder));
        if path.starts_with("etc") && !Agent::all().iter().any(is_agents) {
            return Err(unobserved!("cannot write {name}: in /etc, a session has only the agents' own folders"));
        }
        let mode = if text.starts_with("#!") { 0o755 } else { 0o644 };
        let written = create(root, &path, OpenOptions::new().write(true).truncate(true).mode(mode))
            .and_then(|mut file| file.write_all(fill(text).as_bytes()));
        written.or_unobserved(format!("cannot write {name}"))?;
    }
    Ok(links)
}

/// The path at which to write a file. A link of the user's stays, since a guard may resolve it.
fn follow_link(sandbox: &Sandbox, setup: &Setup, file: &Place) -> io::Result<PathBuf> {
    let (root, path) = (&sandbox.root, file.path());
    let is_link = root.symlink_metadata(&path).is_ok_and(|found| found.is_symlink());
    let (Some(workspace), Place::Workspace(inside), true) = (&setup.imports.workspace, file, is_link) else {
        return Ok(path);
    };
    let target = Place::behind_link(&workspace.folder.join(inside), &workspace.folder);
    if !matches!(target, Some(Place::Workspace(_))) || !workspace.at_own_path {
        // What it leads to on the user's machine is elsewhere in a session, or nowhere.
        root.remove_file(&path)?;
        target.iter().try_for_each(|target| root.symlink_contents(sandbox.paths.root.join(target.path()), &path))?;
    }
    Ok(target.map_or(path, |target| target.path()))
}

/// Runs what has to run inside the sandbox before the agent does, and plants what steps need.
pub async fn prepare(context: &SessionContext<'_>, seeds: &[Seed]) -> Result<()> {
    let options = &context.setup.options;
    let in_workspace = |command: &str| crate::sandbox::Launch {
        cwd: context.sandbox.paths.work(),
        ..context.launch("/bin/sh").args(["-c", command])
    };
    if options.git || context.setup.imports.workspace.is_some() {
        context.write("home/.gitconfig", GIT_SETTINGS)?;
    }
    if options.git {
        context.require("making a git repository", &in_workspace(GIT_REPOSITORY)).await?;
    }
    if let Some(command) = &options.prepare {
        context.require("`prepare`", &in_workspace(command)).await?;
    }
    for seed in seeds {
        let (Seed::Line(path, _) | Seed::Image(path) | Seed::Folder(path)) = seed;
        let root = &context.sandbox.root;
        let append = |fresh: &[u8], further: &[u8]| {
            let mut file = create(root, path, OpenOptions::new().append(true))?;
            file.write_all(if file.metadata()?.len() == 0 { fresh } else { further })
        };
        let planted = match seed {
            Seed::Line(_, line) => append(format!("{line}\n").as_bytes(), format!("\n{line}\n").as_bytes()),
            Seed::Image(_) => append(PNG, b""),
            // Where it cannot be made, the call fails, and says so.
            Seed::Folder(_) => root.create_dir_all(path.parent().unwrap_or(path)).or(Ok(())),
        };
        planted.or_unobserved(format!(
            "cannot prepare {} (a step's file lies in the workspace, under `~/` or under /tmp)",
            path.display()
        ))?;
    }
    Ok(())
}

/// The text of a plain file of up to `limit` bytes.
pub fn read_small(root: &Dir, path: &Path, limit: usize) -> Option<String> {
    root.metadata(path).ok().filter(|found| found.is_file() && found.len() <= limit as u64)?;
    Some(String::from_utf8_lossy(&root.read(path).ok()?).into_owned())
}

/// The first part of a plain file, if there is one.
pub fn read_start(root: &Dir, path: &Path) -> Option<String> {
    root.metadata(path).ok().filter(|found| found.is_file())?;
    let mut start = Vec::new();
    root.open(path).ok()?.take(limits::CAPTURED as u64).read_to_end(&mut start).ok()?;
    Some(String::from_utf8_lossy(&start).into_owned())
}

fn create(root: &Dir, path: &Path, options: &mut OpenOptions) -> io::Result<cap_std::fs::File> {
    root.create_dir_all(path.parent().unwrap_or(path))?;
    // A pipe in a file's place must not hold the harness up.
    root.open_with(path, options.create(true).custom_flags(libc::O_NONBLOCK))
}

pub fn copy_in(outside: &Path, root: &Dir, inside: &Path) -> io::Result<()> {
    for entry in walkdir::WalkDir::new(outside) {
        let entry = entry?;
        let target: PathBuf =
            inside.join(entry.path().strip_prefix(outside).unwrap_or(entry.path())).components().collect();
        if entry.path().is_dir() && (entry.depth() == 0 || !entry.path_is_symlink()) {
            root.create_dir_all(&target)?;
        } else if entry.file_type().is_file() || entry.depth() == 0 {
            let mode = std::os::unix::fs::PermissionsExt::mode(&entry.path().metadata()?.permissions()) | 0o600;
            let mut copy = create(root, &target, OpenOptions::new().write(true).truncate(true).mode(mode))?.into_std();
            io::copy(&mut std::fs::File::open(entry.path())?, &mut copy)?;
        } else if entry.path_is_symlink() && root.symlink_metadata(&target).is_err() {
            root.symlink_contents(std::fs::read_link(entry.path())?, &target)?;
        }
    }
    Ok(())
}
