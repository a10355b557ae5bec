//! Every scenario on every pin, each as its own test.

fn main() -> std::process::ExitCode {
    hookproof::test_scenarios()
}
