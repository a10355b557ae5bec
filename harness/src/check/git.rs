//! Asks the user's own git about their project.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// What a command prints, unless it fails, as it does outside a repository.
fn output(folder: &Path, args: &[&str]) -> Option<Vec<u8>> {
    let mut git = Command::new("git");
    // A git hook that starts hookproof sets these for its own repository.
    git.env_remove("GIT_DIR").env_remove("GIT_WORK_TREE").env_remove("GIT_INDEX_FILE");
    let output = git.args(args).current_dir(folder).stdin(Stdio::null()).output().ok()?;
    output.status.success().then_some(output.stdout)
}

pub fn lines(folder: &Path, args: &[&str]) -> Vec<String> {
    let printed = output(folder, args).unwrap_or_default();
    String::from_utf8_lossy(&printed).lines().filter(|line| !line.is_empty()).map(str::to_owned).collect()
}

fn paths(folder: &Path, args: &[&str], separator: u8) -> Option<Vec<PathBuf>> {
    let printed = output(folder, args)?;
    let names = printed.split(|byte| *byte == separator).filter(|name| !name.is_empty());
    Some(names.map(|name| folder.join(OsStr::from_bytes(name))).collect())
}

/// The root of the checkout that holds a folder, and the folder of its repository.
pub fn checkout(folder: &Path) -> Option<(PathBuf, PathBuf)> {
    let [root, repository] = &paths(folder, &["rev-parse", "--show-toplevel", "--git-common-dir"], b'\n')?[..] else {
        return None;
    };
    root.canonicalize().ok().zip(repository.canonicalize().ok())
}

/// The object folders of other repositories that a clone made with `--shared` or `--reference` reads from.
pub fn borrowed_objects(folder: &Path) -> Vec<PathBuf> {
    let counts = lines(folder, &["-c", "core.quotePath=false", "count-objects", "-v"]);
    counts.iter().filter_map(|line| line.strip_prefix("alternate: ")).map(PathBuf::from).collect()
}

/// The name of a project's repository and its place in there, which are the same in every clone.
pub fn project_name(folder: &Path) -> PathBuf {
    let root = checkout(folder).map_or(folder.to_owned(), |(root, _)| root);
    let origin = lines(folder, &["config", "remote.origin.url"]).pop().map(PathBuf::from);
    let name = origin.as_ref().unwrap_or(&root).file_name().unwrap_or_default().to_string_lossy();
    Path::new(name.trim_end_matches(".git")).join(folder.strip_prefix(&root).unwrap_or(Path::new("")))
}

/// The names of the hosts in the addresses of a project's remotes.
pub fn hosts(folder: &Path) -> Vec<String> {
    let host = crate::text::regex(r"^\S+ (?:\w+://)?(?:[^/]*@)?([a-zA-Z][\w.-]*)[:/]");
    let settings = lines(folder, &["config", "--local", "--get-regexp", r"^remote\..*url$"]);
    let hosts = settings.iter().filter_map(|setting| Some(host.captures(setting)?[1].to_owned()));
    hosts.filter(|host| host != "localhost" && host != "file").collect()
}

/// Whether git ignores a file, or the file lies in no checkout.
pub fn is_ignored(file: &Path) -> bool {
    !is_listed(file, &["--cached", "--others", "--exclude-standard"])
}

/// Only a tracked file is public: an untracked one may be a secret that `.gitignore` lacks.
pub fn is_tracked(file: &Path) -> bool {
    is_listed(file, &["--cached"])
}

/// The same, and it has no change that git lacks, such as a local password.
pub fn is_unchanged(file: &Path) -> bool {
    is_tracked(file) && !is_listed(file, &["--modified"])
}

fn is_listed(file: &Path, among: &[&str]) -> bool {
    let listed = |file: PathBuf| {
        let args = [&["--literal-pathspecs", "ls-files", "-z"], among, &["--", file.file_name()?.to_str()?]];
        paths(file.parent()?, &args.concat(), 0)
    };
    file.canonicalize().ok().and_then(listed).is_some_and(|found| !found.is_empty())
}

/// The tracked files in and below a folder. One with a change that git does not have yet may hold a local password.
pub fn unchanged_files(folder: &Path) -> Vec<PathBuf> {
    let list = |which| paths(folder, &["ls-files", "-z", which], 0).unwrap_or_default();
    let (mut files, changed) = (list("--cached"), HashSet::<PathBuf>::from_iter(list("--modified")));
    files.retain(|file| !changed.contains(file));
    files
}
