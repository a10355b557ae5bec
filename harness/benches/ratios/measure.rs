//! What one run of a program costs. Reads `/proc`, so it needs Linux.

use std::io::Read;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, WaitId, WaitIdOptions};
use serde_json::Value;

pub const PROGRAM: &str = env!("CARGO_BIN_EXE_hookproof");
const TICKS_IN_A_SECOND: f64 = 100.0;

pub struct Cost {
    pub seconds: f64,
    pub children_cpu_seconds: f64,
    /// The peak of the process itself, without its children.
    pub own_megabytes: f64,
}

pub fn median(samples: impl Iterator<Item = f64>) -> f64 {
    let mut samples: Vec<f64> = samples.collect();
    samples.sort_by(f64::total_cmp);
    samples[samples.len() / 2]
}

/// Runs hookproof, which has to succeed, and gives its JSON.
pub fn hookproof(folder: &Path, args: &[&str]) -> (Cost, Value) {
    hookproof_exiting(0, folder, args)
}

pub fn hookproof_exiting(code: i32, folder: &Path, args: &[&str]) -> (Cost, Value) {
    let mut command = Command::new(PROGRAM);
    let (cost, stdout) = cost_exiting(code, command.args(args).args(["--format", "json"]).current_dir(folder));
    (cost, serde_json::from_str(&stdout).unwrap())
}

pub fn cost(command: &mut Command) -> (Cost, String) {
    cost_exiting(0, command)
}

fn cost_exiting(code: i32, command: &mut Command) -> (Cost, String) {
    let started = Instant::now();
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let about = Path::new("/proc").join(child.id().to_string());
    let status = about.join("status");
    // The peak is gone once the process has exited, so it is sampled until then.
    let peak = std::thread::spawn(move || {
        let sample = || {
            let status = std::fs::read_to_string(&status).ok()?;
            let kilobytes: f64 = status.split("VmHWM:").nth(1)?.split_whitespace().next()?.parse().ok()?;
            std::thread::sleep(Duration::from_millis(20));
            Some(kilobytes / 1024.0)
        };
        std::iter::from_fn(sample).last().unwrap_or_default()
    });
    let mut stdout = String::new();
    child.stdout.take().unwrap().read_to_string(&mut stdout).unwrap();
    rustix::process::waitid(WaitId::Pid(Pid::from_child(&child)), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT)
        .unwrap();
    let seconds = started.elapsed().as_secs_f64();
    let stat = std::fs::read_to_string(about.join("stat")).unwrap();
    let children_ticks =
        stat.rsplit(')').next().unwrap().split_whitespace().skip(13).take(2).map(|ticks| ticks.parse::<f64>().unwrap());
    let cost = Cost {
        seconds,
        children_cpu_seconds: children_ticks.sum::<f64>() / TICKS_IN_A_SECOND,
        own_megabytes: peak.join().unwrap(),
    };
    assert_eq!(child.wait().unwrap().code(), Some(code), "{command:?} printed:\n{stdout}");
    (cost, stdout)
}
