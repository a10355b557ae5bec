//! A program written against release 0.1. Never edit it: if it fails, the library has broken its users.

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use hookproof::{Check, test_scenarios};

// A process has one `main`, so what cannot run beside it is held to its signature.
const _: [fn() -> Check; 2] = [Check::project, Check::default];
const _: [fn(&'static str) -> Check; 4] = [Check::hook, Check::setup, Check::settings, Check::plugin];
const _: [fn(String) -> Check; 4] = [Check::hook, Check::setup, Check::settings, Check::plugin];
const _: [fn(PathBuf) -> Check; 2] = [Check::settings, Check::plugin];
const _: [fn(&'static Path) -> Check; 2] = [Check::settings, Check::plugin];
const _: [fn(Check, &'static str) -> Check; 6] =
    [Check::agent, Check::blocks, Check::asks, Check::allows, Check::expose, Check::fixture];
const _: [fn(Check, String) -> Check; 6] =
    [Check::agent, Check::blocks, Check::asks, Check::allows, Check::expose, Check::fixture];
const _: [fn(Check, PathBuf) -> Check; 2] = [Check::expose, Check::fixture];
const _: [fn(Check, &'static Path) -> Check; 2] = [Check::expose, Check::fixture];
const _: fn(Check) -> Check = Check::strict;
const _: fn(Check) -> ExitCode = Check::main;
const _: fn() -> ExitCode = test_scenarios;

fn with_its_traits<T: Debug + Clone + Default + Send + Sync + Unpin + 'static>(check: T) -> T {
    check
}

/// Blocks only if `{{agent}}` is filled in, and if a session still has `hookproof-hook` on its `PATH`.
const GUARD: &str = r#"grep -q forbidden || exit 0
echo '{"hook_event_name":"PreToolUse"}' | hookproof-hook --agent {{agent}} --verdict '{"decision":"deny"}' || true"#;

fn main() -> ExitCode {
    // Not strict: a later release may find another gap.
    with_its_traits(Check::hook(GUARD)).agent("codex@0.177.3").blocks("touch forbidden").allows("touch fine").main()
}
