//! The `hookproof` command.

fn main() -> std::process::ExitCode {
    hookproof::command()
}
