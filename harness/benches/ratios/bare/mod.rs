//! The baseline: a CLI with a fresh home, one hook and a shell call, and nothing of hookproof.

mod clis;
mod model;
mod terminal;

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

/// The prompts, each of which makes the model do something else.
pub const ONE_CALL: &str = "make-one-call";
pub const TWO_CALLS: &str = "make-two-calls";
/// On Codex this is two calls, which is less than a subagent takes.
pub const SUBAGENT: &str = "use-a-subagent";

/// Prints the seconds that the sessions took. Each works in a copy of the current folder's repository, if it has one.
pub fn main(agent: &str, in_terminal: bool, at_once: usize, prompts: &[String]) {
    let runtime = tokio::runtime::Runtime::new().unwrap();
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let model = model::router(agent);
    runtime.spawn(async {
        axum::serve(axum::serve::ListenerExt::tap_io(listener, |stream| _ = stream.set_nodelay(true)), model).await
    });

    let (begun, started) = (AtomicUsize::new(0), Instant::now());
    std::thread::scope(|threads| {
        for _ in 0..at_once {
            threads.spawn(|| {
                while let Some(prompt) = prompts.get(begun.fetch_add(1, Ordering::Relaxed)) {
                    session(agent, in_terminal, &url, prompt);
                }
            });
        }
    });
    println!("{}", started.elapsed().as_secs_f64());
}

fn session(agent: &str, in_terminal: bool, url: &str, prompt: &str) {
    let folder = tempfile::tempdir_in(std::env::home_dir().unwrap()).unwrap();
    let (home, work) = (folder.path().join("home"), folder.path().join("work"));
    std::fs::create_dir_all(home.join(format!(".{agent}"))).unwrap();
    std::fs::create_dir(&work).unwrap();
    for entry in walkdir::WalkDir::new(".git").into_iter().flatten() {
        match entry.file_type().is_dir() {
            true => std::fs::create_dir(work.join(entry.path())).unwrap(),
            false => _ = std::fs::copy(entry.path(), work.join(entry.path())).unwrap(),
        }
    }
    let mut command = Command::new(which::which(agent).unwrap());
    command.env_clear().env("HOME", &home).env("SHELL", "/bin/bash").current_dir(&work);
    command.env("PATH", std::env::var_os("PATH").unwrap());
    clis::Start { command: &mut command, home: &home, work: &work, url, in_terminal }.configure(agent, prompt);
    let printed = match in_terminal {
        true => terminal::until_last_word(&command),
        false => format!("{:?}", command.stdin(Stdio::null()).output().unwrap()),
    };
    assert!(work.join("canary").exists() && work.join("hooked").exists(), "{printed}");
}
