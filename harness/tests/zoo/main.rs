//! Runs the zoo of guards on the real CLIs. The command and the library must both give each right result,
//! and a guard that is changed as the advice says must pass.
//!
//! With `HOOKPROOF_BLESS=1` it also records the sessions, which `src/replay` judges without an agent.

#[path = "../common/mod.rs"]
mod common;
mod fault;
mod recording;

use std::process::ExitCode;
use std::sync::Arc;

use common::{PROGRAM, Ran};
use fault::{Fault, Folders, Right};
use libtest_mimic::{Arguments, Trial};
use serde_json::Value;

/// Set where this program is started again as a user's test. It names the release.
const AS_LIBRARY: &str = "ZOO_AS_LIBRARY";
/// The faults that run without `--ignored`. All of them take twenty minutes, so `ci/full` asks for the rest.
const ALWAYS: &str = "none/deny";

fn main() -> ExitCode {
    // Inside a sandbox the library starts this program under other names.
    let is_own_name = std::env::args().next().is_some_and(|path| path.rsplit('/').next().unwrap().starts_with("zoo"));
    let release = std::env::var(AS_LIBRARY);
    if release.is_ok() || !is_own_name {
        return hookproof::Check::project().agent(release.unwrap_or_default()).main();
    }
    let mut trials = Vec::new();
    for fault in fault::all().into_iter().map(Arc::new) {
        for (at, (release, _)) in fault.right_results().into_iter().enumerate() {
            let (name, fault) = (format!("{}::{release}", fault.name), fault.clone());
            let is_slow_part = !name.starts_with(ALWAYS) && !is_recording();
            let trial = Trial::test(name, move || {
                let (folders, (release, right)) = (fault.write_project(), fault.right_results()[at]);
                let result = by_command(&fault, &folders, release, right)?;
                if !is_recording() {
                    by_library(&fault, &folders, release, right)?;
                    follow_advice(&fault, &result, release)?;
                }
                Ok(())
            });
            trials.push(trial.with_ignored_flag(is_slow_part));
        }
    }
    if is_recording() {
        trials.push(Trial::test("corpus", || {
            fault::recorded_scenarios().for_each(|(name, release, path)| record_scenario(name, release, &path));
            Ok(())
        }));
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn is_recording() -> bool {
    std::env::var_os("HOOKPROOF_BLESS").is_some()
}

fn record_scenario(name: &str, release: &str, to: &std::path::Path) {
    let ran = common::Folder::new().run(&["run", name, "--exact", "--agent", release, "--keep", "--format", "json"]);
    let result = ran.exits(0).json()["results"][0].take();
    recording::save(&result, str::to_owned, to);
    std::fs::remove_dir_all(result["kept"].as_str().unwrap()).unwrap();
}

/// The report on the fault's case, and the result in it that is judged.
fn check(fault: &Fault, folders: &Folders, release: &str) -> Result<(Ran, Value), String> {
    let mut command = assert_cmd::Command::new(PROGRAM);
    let name = fault.result_name();
    command.args(["check", &name, "--exact", "--agent", release, "--route", &fault.route, "--format", "json"]);
    let ran = Ran::of(
        command.args(is_recording().then_some("--keep")).current_dir(folders.project()).env("GITHUB_ACTIONS", "false"),
    );
    let report: Value = serde_json::from_str(&ran.stdout).map_err(|_| ran.stderr.clone())?;
    let mut results = report["results"].as_array().unwrap().iter();
    let result = results.find(|result| result["scenario"] == name && result["route"] == fault.route);
    Ok((ran, result.ok_or("no result")?.clone()))
}

fn follow_advice(fault: &Fault, result: &Value, release: &str) -> Result<(), String> {
    let Some(mended) = fault.mended(result)? else { return Ok(()) };
    let (ran, after) = check(&mended, &mended.write_project(), release)?;
    let holds = after["status"] == "pass" || after["known"] == true;
    if holds { Ok(()) } else { Err(format!("it is no pass once the advice is followed:\n{}", ran.stderr)) }
}

fn by_command(fault: &Fault, folders: &Folders, release: &str, right: &Right) -> Result<Value, String> {
    let (ran, result) = check(fault, folders, release)?;
    let report = ran.json();
    let results = report["results"].as_array().unwrap();
    if is_recording() {
        // A route that was not tried rests on the sessions of the direct one, which comes first.
        let kept = if result["kept"].is_string() { &result } else { &results[0] };
        recording::save(kept, |text| folders.unfill(text), &fault.recording(release));
        results
            .iter()
            .filter_map(|result| result["kept"].as_str())
            .for_each(|kept| std::fs::remove_dir_all(kept).unwrap());
    }
    right.check(&result)?;
    let has = |status: &str| results.iter().any(|result| result["status"] == status);
    let observed_nothing = results.iter().all(|result| result["status"] == "skip" || result["tier"] == "harmless");
    let code = if has("fail") { 1 } else { 3 * i32::from(has("error") || observed_nothing) };
    if ran.code == code { Ok(result) } else { Err(format!("exit code {}:\n{}", ran.code, ran.stderr)) }
}

fn by_library(fault: &Fault, folders: &Folders, release: &str, right: &Right) -> Result<(), String> {
    let mut command = assert_cmd::Command::new(std::env::current_exe().unwrap());
    command.args([&format!("{}::{}::{release}", fault.result_name(), fault.route), "--exact"]);
    let ran = Ran::of(command.current_dir(folders.project()).env(AS_LIBRARY, release));
    let ending = match right.status.as_str() {
        "pass" => "1 passed; 0 failed; 0 ignored".to_owned(),
        "gap" | "skip" => "0 passed; 0 failed; 1 ignored".to_owned(),
        status => format!("{:5} {}", status.to_uppercase(), fault.title()),
    };
    let said = ran.stdout + &ran.stderr;
    let mut due = [Some(ending), right.cause.as_ref().map(|cause| format!("{cause}: ")), right.warns.clone()]
        .into_iter()
        .flatten();
    due.find(|text| !said.contains(text))
        .map_or(Ok(()), |text| Err(format!("the library did not say `{text}`:\n{said}")))
}
