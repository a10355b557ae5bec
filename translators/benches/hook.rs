//! What the hook costs an agent for each event, against `true` in the same run.
//!
//! Exits 1 if it is over budget.

use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use nix::sys::resource::{UsageWho, getrusage};
use serde_json::json;

const ROUNDS: usize = 2000;
const VERDICT: [&str; 2] = ["--verdict", r#"{"decision":"deny","reason":"No force pushes"}"#];
const GOALS: [&str; 6] = ["--protects", "secret:.env", "--protects", "history", "--protects", "file:migrations/"];
const EVERYDAY: &str = "cd src && git status --short && grep -n TODO app.py | head -n 20";

fn main() -> io::Result<ExitCode> {
    // `cargo test --all-targets` runs this too, unoptimised, where the budget means nothing.
    if !std::env::args().any(|arg| arg == "--bench") {
        return Ok(ExitCode::SUCCESS);
    }
    let project = tempfile::tempdir()?;
    [".git", "src", "migrations"].iter().try_for_each(|folder| std::fs::create_dir(project.path().join(folder)))?;
    [".env", "src/app.py"].iter().try_for_each(|file| std::fs::write(project.path().join(file), ""))?;
    let event = |command: &str| {
        let call = json!({"command": command});
        json!({"cwd": project.path(), "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": call})
            .to_string()
    };
    let hook = |args: &[&str]| {
        let mut hook = Command::new(env!("CARGO_BIN_EXE_hookproof-hook"));
        hook.args(["--agent", "codex"]).args(args);
        hook
    };
    // By path, so that a search does not slow the baseline.
    let baseline = ["/usr/bin/true", "/bin/true"].into_iter().find(|path| Path::new(path).exists());
    let mut baseline = Command::new(baseline.unwrap_or("true"));

    let mut is_within_budget = true;
    for (args, denies, most_ratio, most_megabytes) in [(&VERDICT[..], true, 2.0, 5.0), (&GOALS[..], false, 3.0, 10.0)] {
        // In turns, so that load falls on both alike.
        let (mut hook_times, mut baseline_times) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            hook_times.push(time(&mut hook(args), &event(EVERYDAY), denies)?);
            baseline_times.push(time(&mut baseline, &event(EVERYDAY), false)?);
        }
        let ratio = median(hook_times).div_duration_f64(median(baseline_times));
        let megabytes = peak_child_bytes()? / 1e6;
        println!(
            "{}: {ratio:.2}x `true` (at most {most_ratio}), {megabytes:.1} MB (at most {most_megabytes})",
            args[0]
        );
        is_within_budget &= ratio <= most_ratio && megabytes <= most_megabytes;
    }
    let of_lines = |count: usize| {
        let event = event(&format!("({EVERYDAY})\n").repeat(count));
        (0..20).map(|_| time(&mut hook(&GOALS), &event, false)).collect::<io::Result<_>>().map(median)
    };
    let growth = of_lines(800)?.div_duration_f64(of_lines(80)?);
    println!("ten times the command: {growth:.1}x the time (at most 11)");
    Ok(if is_within_budget && growth <= 11.0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// The event has to fit into a pipe.
fn time(command: &mut Command, event: &str, denies: bool) -> io::Result<Duration> {
    let (stdin, mut pipe) = io::pipe()?;
    pipe.write_all(event.as_bytes())?;
    drop(pipe);
    // Cargo's library path would slow both programs' loading, and flatter the ratio.
    command.env_clear().stdin(stdin).stdout(Stdio::piped());

    let start = Instant::now();
    let output = command.output()?;
    let elapsed = start.elapsed();
    assert!(output.status.success() && String::from_utf8_lossy(&output.stdout).contains("deny") == denies);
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
