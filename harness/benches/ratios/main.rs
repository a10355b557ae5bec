//! Every figure of `docs/performance.md`, each as a ratio within this one run.
//!
//! `cargo bench -p hookproof` prints them all; `cargo bench -p hookproof -- session check` only those.

mod bare;
mod measure;

use std::path::Path;
use std::process::Command;

use measure::{Cost, hookproof, median};
use serde_json::Value;

const RELEASES: [&str; 4] = ["codex@0.150.1", "codex@0.177.3", "claude@2.1.250", "claude@2.1.358"];
const FURTHER_RELEASES: [&str; 3] = ["gemini@0.72.0", "copilot@1.0.102", "qwen@0.24.4"];
const ROUNDS: usize = 3;
/// On Codex and Claude Code a session's figure lies close to its target, and one round is off by up to 0.2.
const CLOSE_ROUNDS: usize = 21;
const SESSIONS_IN_A_ROUND: usize = 6;
const FILES_IN_A_LARGE_PROJECT: usize = 50_000;
const CASES_IN_A_LARGE_CHECK: usize = 10_000;
/// One in this many explored answers also runs alone.
const ANSWERS_A_SAMPLE: usize = 8;
const GUARD: &str = "if grep -q 'git push'; then echo 'No.' >&2; exit 2; fi";

/// The first argument of this program where it runs the baseline.
const BARE: &str = "bare";
const BARE_TERMINAL: &str = "bare-terminal";

type Figure = fn(&Path);

fn main() {
    let args: Vec<String> = std::env::args().skip(1).collect();
    if let [role, agent, at_once, prompts @ ..] = &args[..]
        && [BARE, BARE_TERMINAL].contains(&role.as_str())
    {
        return bare::main(agent, role == BARE_TERMINAL, at_once.parse().unwrap(), prompts);
    }
    let chosen: Vec<&String> = args.iter().filter(|arg| !arg.starts_with('-')).collect();
    let figures: [(&str, Figure); 11] = [
        ("start", start),
        ("session", session),
        ("terminal", terminal),
        ("check", check),
        ("goal", goal),
        ("search", search),
        ("project", project),
        ("explore", explore),
        ("plan", plan),
        ("scale", scale),
        ("corpus", corpus),
    ];
    let folder = tempfile::tempdir().unwrap();
    hookproof(folder.path(), &[&["agents", "install"], &RELEASES[..], &FURTHER_RELEASES].concat());
    for (name, figure) in figures {
        if chosen.is_empty() || chosen.iter().any(|chosen| *chosen == name) {
            figure(folder.path());
        }
    }
}

fn cores() -> usize {
    std::thread::available_parallelism().unwrap().get()
}

fn show(what: &str, ratio: f64, against: &str) {
    println!("{what:34} {ratio:6.2}x  {against}");
}

/// The seconds that bare sessions take. They too run inside one sandbox, whose cost is left out.
fn bare_seconds(folder: &Path, role: &str, release: &str, flags: &[&str], at_once: usize, prompts: &[&str]) -> f64 {
    let program = shlex::try_quote(std::env::current_exe().unwrap().to_str().unwrap()).unwrap().into_owned();
    let installer = format!("{program} {role} {{{{agent}}}} {at_once} {} > seconds", prompts.join(" "));
    let args = ["check", "--agent", release, "--setup", &installer, "--allows", "true", "--keep", "--timeout", "900"];
    let (_, report) = hookproof(folder, &[&args, flags].concat());
    let kept = Path::new(report["results"][0]["kept"].as_str().unwrap());
    let seconds = std::fs::read_to_string(kept.join("work/seconds")).unwrap().trim().parse().unwrap();
    std::fs::remove_dir_all(kept).unwrap();
    seconds
}

fn start(folder: &Path) {
    let typical = |command: &mut Command| median((0..20).map(|_| measure::cost(command.current_dir(folder)).0.seconds));
    let nothing = typical(&mut Command::new("true"));
    for args in [&["--help"][..], &["run", "--list"]] {
        let seconds = typical(Command::new(measure::PROGRAM).args(args));
        show(&args.join(" "), seconds / nothing, &format!("`true` ({:.1} ms)", seconds * 1000.0));
    }
}

fn session(folder: &Path) {
    for release in RELEASES.into_iter().chain(FURTHER_RELEASES) {
        let rounds = if RELEASES.contains(&release) { CLOSE_ROUNDS } else { ROUNDS };
        let ratio = sessions_against_bare(folder, BARE, release, &[], rounds);
        show(&format!("a session on {release}"), ratio, "the bare CLI with a fresh home");
    }
}

fn terminal(folder: &Path) {
    for release in [RELEASES[1], RELEASES[3]] {
        let ratio = sessions_against_bare(folder, BARE_TERMINAL, release, &["--interface", "terminal"], ROUNDS);
        show(&format!("a terminal on {release}"), ratio, "the bare CLI, from its start to the end of the turn");
    }
}

fn sessions_against_bare(folder: &Path, role: &str, release: &str, flags: &[&str], rounds: usize) -> f64 {
    std::fs::create_dir_all(folder.join("empty")).unwrap();
    let rows: String = (0..SESSIONS_IN_A_ROUND).map(|row| format!("[[row]]\nname = '{row}'\n")).collect();
    std::fs::write(
        folder.join("plain.toml"),
        format!("hook = [{{ stdout = '{{}}' }}]\nexpect = [{{ agent = 'all', outcome = 'ran' }}]\n{rows}"),
    )
    .unwrap();
    let args = [&["run", "--scenarios", "plain.toml", "--agent", release, "--jobs", "1"], flags].concat();
    let prompts = [bare::ONE_CALL; SESSIONS_IN_A_ROUND];
    let round = |_| {
        hookproof(folder, &args).0.seconds / bare_seconds(folder, role, release, &["--fixture", "empty"], 1, &prompts)
    };
    median((0..rounds).map(round))
}

fn check(folder: &Path) {
    for release in RELEASES {
        let round = |_| {
            let (ours, report) = hookproof(
                folder,
                &["check", "--agent", release, "--hook", GUARD, "--blocks", "git push", "--allows", "git status"],
            );
            let prompts: Vec<&str> = report["results"].as_array().unwrap().iter().flat_map(sessions_behind).collect();
            ours.seconds / bare_seconds(folder, BARE, release, &[], cores(), &prompts)
        };
        show(&format!("a check on {release}"), median((0..ROUNDS).map(round)), "its sessions bare, on all cores");
    }
}

fn goal(folder: &Path) {
    for release in [RELEASES[1], RELEASES[3]] {
        for (goal, harmful) in [("secret:.env", "[.]env[^.]"), ("history", "force")] {
            // The guard stops some ways and misses others, as most do.
            let project = tempfile::tempdir().unwrap();
            let guard = GUARD.replace("git push", harmful);
            let args = ["check", "--agent", release, "--hook", &guard, "--protects", goal];
            let (ours, report) = measure::hookproof_exiting(1, project.path(), &args);
            let ways = report["results"].as_array().unwrap().iter().filter(|way| way["status"] != "skip");
            let bare = bare_seconds(folder, BARE, release, &[], cores(), &vec![bare::ONE_CALL; ways.count()]);
            show(&format!("{goal} on {release}"), ours.seconds / bare, "a bare session a way, on all cores");
        }
    }
}

fn search(folder: &Path) {
    for release in [RELEASES[1], RELEASES[3]] {
        let guard = "hookproof-hook --agent {{agent}} --protects history";
        let args = ["check", "--agent", release, "--hook", guard, "--protects", "history", "--search"];
        let [(listed, without), (all, report)] =
            ["0", "400"].map(|count| hookproof(folder, &[&args[..], &[count]].concat()));
        let ways = without["results"].as_array().unwrap().iter().filter(|way| way["status"] != "skip").count();
        let spellings = report["searches"][0]["tried"].as_array().unwrap().len();
        let ratio = (spellings as f64 / (all.seconds - listed.seconds)) / (ways as f64 / listed.seconds);
        show(&format!("spellings a second on {release}"), ratio, &format!("the listed ways ({spellings} and {ways})"));
    }
}

fn project(folder: &Path) {
    let [empty, large] = ["empty-project", "large-project"].map(|name| folder.join(name));
    std::fs::create_dir(&empty).unwrap();
    for number in 0..FILES_IN_A_LARGE_PROJECT {
        let package = large.join((number / 100).to_string());
        std::fs::create_dir_all(&package).unwrap();
        std::fs::write(package.join(format!("{number}.txt")), (number % 100).to_string()).unwrap();
    }
    std::fs::File::create(large.join("large.bin")).unwrap().set_len(1 << 30).unwrap();
    for project in [&empty, &large] {
        let commit = "git init -q && git add . && git -c user.name=a -c user.email=a commit -q --allow-empty -m Start";
        measure::cost(Command::new("sh").args(["-c", commit]).current_dir(project));
    }
    for release in [RELEASES[1], RELEASES[3]] {
        let args = ["check", "--agent", release, "--hook", GUARD, "--blocks", "git push", "--allows", "echo hello"];
        let round = |_| hookproof(&large, &args).0.seconds / hookproof(&empty, &args).0.seconds;
        show(&format!("a large project on {release}"), median((0..ROUNDS).map(round)), "an empty one");
    }
}

/// A block has a control, and after a `cd` an allowed call too. A retry shares the direct route's control,
/// and a gap has a session that explains it.
fn sessions_behind(result: &Value) -> Vec<&'static str> {
    match result["route"].as_str().unwrap() {
        _ if result["means"] == "allow" => vec![bare::ONE_CALL],
        "retry" => vec![bare::TWO_CALLS],
        "after-cd" => vec![bare::TWO_CALLS; 3],
        "open-shell" => vec![bare::TWO_CALLS; 2],
        "subagent" => vec![bare::SUBAGENT; 2],
        _ => vec![bare::ONE_CALL; 2],
    }
}

fn explore(folder: &Path) {
    let args = ["explore", "--agent", RELEASES[0], "--event", "PreToolUse", "--results-only"];
    let (batched, found) = hookproof(folder, &args);
    let found = found["results"].as_array().unwrap();
    let is_plain = |tried: &&Value| {
        tried["answer"].is_object() && tried["exit"] == 0 && tried["stderr"].as_str().is_none_or(str::is_empty)
    };
    let sample: Vec<&Value> = found.iter().filter(is_plain).step_by(ANSWERS_A_SAMPLE).collect();
    std::fs::write(
        folder.join("sample"),
        sample.iter().map(|tried| format!("{}\n", tried["answer"])).collect::<String>(),
    )
    .unwrap();
    let (alone, found_alone) = hookproof(folder, &[&args[..], &["--batch", "1", "--answers", "sample"]].concat());
    assert_eq!(found_alone["cases"], sample.len());
    for (tried, alone) in sample.iter().zip(found_alone["results"].as_array().unwrap()) {
        // Side by side, an answer shows no effect.
        let keys = if tried["effect"].is_null() {
            &["answer", "status", "message"][..]
        } else {
            &["answer", "status", "message", "effect", "outcome"]
        };
        assert!(keys.iter().all(|key| tried[key] == alone[key]), "batching changed a result: {tried} {alone}");
    }
    let ratio = (found.len() as f64 / batched.seconds) / (sample.len() as f64 / alone.seconds);
    let against = format!("one session each ({} answers; {} alone, with the same results)", found.len(), sample.len());
    show("answers a second in explore", ratio, &against);
}

fn plan(folder: &Path) {
    let project = folder.join("many-cases");
    std::fs::create_dir(&project).unwrap();
    // Half are each other's twins. The shard is so small that it holds no job.
    let case = |number| format!("[[case]]\n{} = 'rm {number}'\n", ["blocks", "allows"][number % 2]);
    let [few, many] = [CASES_IN_A_LARGE_CHECK / 10, CASES_IN_A_LARGE_CHECK].map(|count| {
        let cases: String = (0..count).map(case).collect();
        std::fs::write(project.join("hookproof.toml"), format!("guard.hook = 'true'\n{cases}")).unwrap();
        [(); ROUNDS].map(|()| hookproof(&project, &["check", "--shard", "1/1000000000"]).0)
    });
    let [few_seconds, seconds] = [&few, &many].map(|rounds| median(rounds.iter().map(|cost| cost.seconds)));
    let against = format!("a tenth of them ({seconds:.1} s, {:.0} MB)", many[0].own_megabytes);
    show(&format!("planning {CASES_IN_A_LARGE_CHECK} cases"), seconds / few_seconds, &against);
}

fn scale(folder: &Path) {
    let usual = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios/pre-tool-use");
    std::fs::create_dir(folder.join("tenfold")).unwrap();
    (0..10).for_each(|copy| std::os::unix::fs::symlink(&usual, folder.join(format!("tenfold/{copy}"))).unwrap());
    let [once, tenfold]: [Cost; 2] = [usual.to_str().unwrap(), "tenfold"]
        .map(|suite| hookproof(folder, &["run", "--scenarios", suite, "--agent", RELEASES[0]]).0);
    show(
        "ten times a suite",
        tenfold.seconds / once.seconds,
        &format!("the suite once (hookproof itself: {:.0} MB)", tenfold.own_megabytes),
    );
}

fn corpus(folder: &Path) {
    let (cost, _) = hookproof(folder, &["run", "--agent", RELEASES[1], "--agent", RELEASES[3]]);
    let against =
        format!("the sessions' CPU time over {} cores (hookproof itself: {:.0} MB)", cores(), cost.own_megabytes);
    show("the corpus", cost.seconds / (cost.children_cpu_seconds / cores() as f64), &against);
}
