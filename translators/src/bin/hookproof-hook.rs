//! The hook as a program of its own.

fn main() -> std::process::ExitCode {
    hookproof_translators::run_hook(std::env::args_os().skip(1))
}
