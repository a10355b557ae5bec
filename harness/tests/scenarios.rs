//! Every scenario on every pin, each as its own test. `.ci/run` and `ci/full` ask for it by name.

fn main() -> std::process::ExitCode {
    hookproof::test_scenarios()
}
