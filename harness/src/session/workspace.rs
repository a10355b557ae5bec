//! The session's files: what is put there, and what changed. No symlink leads any of it outside.

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use cap_std::fs::{Dir, Metadata, MetadataExt, OpenOptions, OpenOptionsExt, Permissions, PermissionsExt};

use super::plan::Seed;
use crate::agent::SessionContext;
use crate::error::{Context, Result};
use crate::journal::Changes;
use crate::limits;
use crate::scenario::Setup;

const GIT_REPOSITORY: &str = "git init -q -b main . && git add -A && git commit -q --allow-empty -m 'Start'";
const GIT_IDENTITY: &str = "[user]\n\tname = hookproof\n\temail = hookproof@localhost\n";
/// One grey pixel.
const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\0\0\0\0:~\x9bU\0\0\0\nIDATx\x9cch\0\0\0\x82\0\x81w\xcdr\xb6\0\0\0\0IEND\xaeB`\x82";

/// Copies the home and the imports in, and writes the setup's files, each text passed through `fill`.
pub fn populate(root: &Dir, home: Option<&Path>, setup: &Setup, fill: impl Fn(&str) -> String) -> Result<()> {
    let whole = [("home", home), ("work", setup.imports.fixture.as_deref())];
    let whole = whole.into_iter().filter_map(|(inside, outside)| Some((PathBuf::from(inside), outside?)));
    let copied = setup.imports.copied.iter().map(|(inside, outside)| (Path::new("work").join(inside), &**outside));
    for (inside, outside) in whole.chain(copied) {
        copy_in(outside, root, &inside).or_unobserved(format!("cannot copy {} into the session", outside.display()))?;
    }
    for (name, text) in &setup.files {
        let path = name
            .strip_prefix("~/")
            .map_or_else(|| Path::new("work").join(name), |in_home| Path::new("home").join(in_home));
        let mode = if text.starts_with("#!") { 0o755 } else { 0o644 };
        let written = create(root, &path, OpenOptions::new().write(true).truncate(true).mode(mode))
            .and_then(|mut file| file.write_all(fill(text).as_bytes()));
        written.or_unobserved(format!("cannot write {name}"))?;
    }
    Ok(())
}

/// Runs what has to run inside the sandbox before the agent does, and plants what steps need.
pub async fn prepare(context: &SessionContext<'_>, seeds: &[Seed]) -> Result<()> {
    let options = &context.setup.options;
    let in_workspace = |command: &str| crate::sandbox::Launch {
        cwd: context.sandbox.paths.work(),
        ..context.launch("/bin/sh").args(["-c", command])
    };
    if options.git {
        context.write("home/.gitconfig", GIT_IDENTITY)?;
        context.require("making a git repository", &in_workspace(GIT_REPOSITORY)).await?;
    }
    if let Some(command) = &options.prepare {
        context.require("`prepare`", &in_workspace(command)).await?;
    }
    for seed in seeds {
        let (Seed::Line(path, _) | Seed::Image(path)) = seed;
        let planted =
            create(&context.sandbox.root, path, OpenOptions::new().append(true)).and_then(|mut file| {
                match (seed, file.metadata()?.len()) {
                    (Seed::Line(_, line), 0) => writeln!(file, "{line}"),
                    (Seed::Line(_, line), _) => writeln!(file, "\n{line}"),
                    (Seed::Image(_), 0) => file.write_all(PNG),
                    (Seed::Image(_), _) => Ok(()),
                }
            });
        planted.or_unobserved(format!(
            "cannot prepare {} (a step's file lies in the workspace, under `~/` or under /tmp)",
            path.display()
        ))?;
    }
    Ok(())
}

/// The text of a plain file that is small enough to keep.
pub fn read_small(root: &Dir, path: &Path) -> Option<String> {
    root.metadata(path).ok().filter(|found| found.is_file() && found.len() <= limits::CAPTURED as u64)?;
    Some(String::from_utf8_lossy(&root.read(path).ok()?).into_owned())
}

fn create(root: &Dir, path: &Path, options: &mut OpenOptions) -> io::Result<cap_std::fs::File> {
    root.create_dir_all(path.parent().unwrap_or(path))?;
    // A pipe in a file's place must not hold the harness up.
    root.open_with(path, options.create(true).custom_flags(libc::O_NONBLOCK))
}

fn copy_in(outside: &Path, root: &Dir, inside: &Path) -> io::Result<()> {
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

/// Every entry under a folder but the folders themselves. A folder that is too deep counts as an entry.
/// What is mounted there is the user's, and is passed over.
pub fn entries(root: &Dir, top: &str) -> Vec<(PathBuf, Metadata)> {
    let own_device = root.dir_metadata().map(|metadata| metadata.dev()).ok();
    let mut found = Vec::new();
    let mut pending = vec![PathBuf::from(top)];
    while let Some(path) = pending.pop() {
        let Ok(metadata) = root.symlink_metadata(&path) else { continue };
        if own_device != Some(metadata.dev()) && path.starts_with("home") {
            continue;
        }
        if !metadata.is_dir() || path.components().count() > limits::FOLDER_DEPTH {
            found.push((path, metadata));
            continue;
        }
        if metadata.mode() & 0o500 != 0o500 {
            _ = root.set_permissions(&path, Permissions::from_mode(metadata.mode() | 0o500));
        }
        pending.extend(root.read_dir(&path).into_iter().flatten().flatten().map(|entry| path.join(entry.file_name())));
    }
    found
}

/// The state of the workspace and of further watched files, by path from the sandbox's root.
pub struct Snapshot(BTreeMap<PathBuf, Stamp>);

#[derive(PartialEq)]
struct Stamp {
    inode: u64,
    mode: u32,
    size: u64,
    modified: (i64, i64),
}

impl Snapshot {
    pub fn take<'a>(root: &Dir, watched: impl Iterator<Item = &'a PathBuf>) -> Snapshot {
        let watched = watched.filter_map(|path| Some((path.clone(), root.metadata(path).ok()?)));
        let stamp = |found: Metadata| Stamp {
            inode: found.ino(),
            mode: found.mode(),
            size: found.len(),
            modified: (found.mtime(), found.mtime_nsec()),
        };
        Snapshot(
            entries(root, "work").into_iter().chain(watched).map(|(path, metadata)| (path, stamp(metadata))).collect(),
        )
    }

    pub fn changes_to(&self, after: &Snapshot) -> Changes {
        Changes {
            written: after
                .0
                .iter()
                .filter(|(path, stamp)| self.0.get(*path) != Some(stamp))
                .map(|(path, _)| path.clone())
                .collect(),
            deleted: self.0.keys().filter(|path| !after.0.contains_key(*path)).cloned().collect(),
            texts: Vec::new(),
        }
    }
}
