//! What the agents that are Node programs have in common.

use std::path::{Path, PathBuf};

use super::{Kept, Primer, SessionContext};
use crate::sandbox::Launch;

/// Such a program's package is the same for all of them.
pub const PLATFORMS: &[&str] = &["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64"];

/// In the home. Node uses it from 22.1 on.
const COMPILE_CACHE: &str = ".cache/node-compiled";

/// A session is over before the optimising compilers, or a frugal heap, have paid for themselves.
const V8_FLAGS: [&str; 4] = ["--no-opt", "--no-wasm-tier-up", "--no-wasm-dynamic-tiering", "--min-semi-space-size=64"];

pub const fn primer(script: fn() -> String) -> Primer {
    Primer { script, folder: COMPILE_CACHE, kept: Kept::Shared }
}

/// A primer's command. Node takes compiled code only where all V8 flags are the same as in a session.
pub fn compiling(variables: &str, args: &str) -> String {
    format!("NODE_COMPILE_CACHE=~/{COMPILE_CACHE} {variables} node {} {args} </dev/null; true", V8_FLAGS.join(" "))
}

/// The link to a program in what npm installed.
pub fn program_in(installed: &Path, name: &str) -> Option<PathBuf> {
    Some(Path::new("node_modules/.bin").join(name)).filter(|program| installed.join(program).is_file())
}

pub fn package_root(program: &Path) -> PathBuf {
    let mut folders = program.ancestors().skip(1);
    folders
        .clone()
        .find(|folder| folder.join("package.json").is_file())
        .or(folders.next())
        .unwrap_or(program)
        .to_owned()
}

/// Node with its flags, up to the script. They are not in `NODE_OPTIONS`, which hooks would inherit.
pub fn launch(context: &SessionContext) -> Launch {
    let launch = context.launch(context.node.unwrap_or(Path::new("node"))).args(V8_FLAGS);
    launch.envs([("NODE_COMPILE_CACHE", context.sandbox.paths.home().join(COMPILE_CACHE))])
}
