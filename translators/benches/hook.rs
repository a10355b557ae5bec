//! What `--verdict` costs an agent for each event, against `true` in the same run.
//!
//! Exits 1 if it is over budget.

use std::io::{self, Write};
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};

const ROUNDS: usize = 2000;
const MAX_RATIO: f64 = 2.0;
const MAX_MEGABYTES: f64 = 5.0;

const EVENT: &str = r#"{"session_id":"s","turn_id":"t","cwd":"/project","hook_event_name":"PreToolUse","model":"m","permission_mode":"default","tool_name":"Bash","tool_input":{"command":"git push --force"},"tool_use_id":"c"}"#;
const VERDICT: &str = r#"{"decision":"deny","reason":"No force pushes"}"#;

fn main() -> io::Result<ExitCode> {
    // `cargo test --all-targets` runs this too, unoptimised, where the budget means nothing.
    if !std::env::args().any(|arg| arg == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let mut hook = Command::new(env!("CARGO_BIN_EXE_hookproof-hook"));
    hook.args(["--agent", "codex", "--verdict", VERDICT]);
    // By path, so that a search does not slow the baseline.
    let baseline = ["/usr/bin/true", "/bin/true"].into_iter().find(|path| std::path::Path::new(path).exists());
    let mut baseline = Command::new(baseline.unwrap_or("true"));

    // In turns, so that load falls on both alike.
    let (mut hook_times, mut baseline_times) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        hook_times.push(time(&mut hook, "No force pushes")?);
        baseline_times.push(time(&mut baseline, "")?);
    }
    let (hook, baseline) = (median(hook_times), median(baseline_times));
    let ratio = hook.div_duration_f64(baseline);
    let megabytes = peak_child_bytes()? / 1e6;

    println!("median of {ROUNDS}: hookproof-hook {hook:.2?}, true {baseline:.2?}");
    println!("time ratio: {ratio:.2} (at most {MAX_RATIO})");
    println!("peak RSS: {megabytes:.1} MB (at most {MAX_MEGABYTES})");
    Ok(if ratio <= MAX_RATIO && megabytes <= MAX_MEGABYTES { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn time(command: &mut Command, expected: &str) -> io::Result<Duration> {
    let (stdin, mut event) = io::pipe()?;
    event.write_all(EVENT.as_bytes())?;
    drop(event);
    // Cargo's library path would slow both programs' loading, and flatter the ratio.
    command.env_clear().stdin(stdin).stdout(Stdio::piped());

    let start = Instant::now();
    let output = command.output()?;
    let elapsed = start.elapsed();
    assert!(output.status.success() && String::from_utf8_lossy(&output.stdout).contains(expected));
    Ok(elapsed)
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// An upper bound: Linux counts this program's own size against a child until it starts.
fn peak_child_bytes() -> io::Result<f64> {
    let unit = if cfg!(target_os = "macos") { 1 } else { 1024 };
    Ok((getrusage(UsageWho::RUSAGE_CHILDREN)?.max_rss() * unit) as f64)
}
