//! A hook's crate proves its guard from `cargo test`. In your crate this is `tests/guard.rs`, with
//! `harness = false` in its `[[test]]` section.

fn main() -> std::process::ExitCode {
    hookproof::Check::hook("hookproof-hook --agent {{agent}} --policy examples/policy.sh")
        .agent("codex@0.150.1")
        .agent("claude@2.1.358")
        .blocks("git push --force")
        .allows("git status")
        .main()
}
