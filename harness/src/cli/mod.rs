//! Arguments in, exit code out.

mod agents;
mod bisect;
mod bump;
mod check;
mod diff;
mod doctor;
mod explore;
mod fix;
mod gate;
mod init;
mod nightly;
mod options;
mod output;
mod probe;
mod report;
mod repro;
mod run;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use tokio::signal::unix::{SignalKind, signal};

pub use options::Sessions;

use crate::error::{Context, Exit, Result};

const AFTER_HELP: &str = "\
Releases:
  codex, claude, gemini,   the newest pinned release
  copilot, qwen
  all                      that of every pinned agent
  codex@0.150.1            that release, installed on demand; or codex@latest
  codex@0.129.0..0.150.1   every stable release in the range
  codex=PATH               a local build

Exit codes:
  0 as expected   1 something differs   2 bad usage or input   3 could not be observed

Examples:
  hookproof run pre-tool-use --agent codex@latest
  hookproof probe --agent claude --exit 2 --stderr 'Not here.'";

/// Proves what coding agents really do with a hook's answer: on the real CLIs, offline, with no API key.
#[derive(Parser)]
#[command(name = "hookproof", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Probe(probe::Args),
    Check(Box<check::Args>),
    Fix(fix::Args),
    Explore(explore::Args),
    Diff(diff::Args),
    Bisect(bisect::Args),
    Gate(gate::Args),
    Bump(bump::Args),
    Nightly(nightly::Args),
    Repro(repro::Args),
    Report(report::Args),
    Init(init::Args),
    /// Translate a policy's verdict into the answer that an agent honours; see `hookproof hook --help`
    Hook,
    Agents(agents::Args),
    Doctor(doctor::Args),
    /// Print the JSON Schema of a scenario file
    #[command(after_help = "Example:\n  hookproof scenario-schema > scenario.schema.json")]
    ScenarioSchema,
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  hookproof completions bash > ~/.local/share/bash-completion/completions/hookproof"
    )]
    Completions {
        shell: clap_complete::Shell,
    },
}

pub fn main() -> ExitCode {
    // The hook parses its own arguments: an exit code of 2 from ours could trap an agent in a Stop loop.
    if std::env::args_os().nth(1).is_some_and(|command| command == "hook") {
        return hookproof_translators::run_hook(std::env::args_os().skip(2));
    }
    let command = Cli::parse().command;
    until_signal(async { execute(command).await.map(ExitCode::from) })
}

async fn execute(command: Command) -> Result<Exit> {
    match command {
        Command::Run(args) => run::run(args).await,
        Command::Probe(args) => probe::run(args).await,
        Command::Check(args) => check::run(*args).await,
        Command::Fix(args) => fix::run(args).await,
        Command::Explore(args) => explore::run(args).await,
        Command::Diff(args) => diff::run(args).await,
        Command::Bisect(args) => bisect::run(args).await,
        Command::Gate(args) => gate::run(args).await,
        Command::Bump(args) => bump::run(args).await,
        Command::Nightly(args) => nightly::run(args).await,
        Command::Repro(args) => repro::run(args).await,
        Command::Report(args) => report::run(args).await,
        Command::Init(args) => init::run(args),
        Command::Agents(args) => agents::run(args).await,
        Command::Doctor(args) => doctor::run(args).await,
        Command::ScenarioSchema => output::print_text(&crate::scenario::json_schema()).map(|()| Exit::AsExpected),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "hookproof", &mut script);
            output::print_text(&String::from_utf8_lossy(&script)).map(|()| Exit::AsExpected)
        }
        Command::Hook => unreachable!("dispatched before parsing"),
    }
}

/// Runs `work`. A signal drops it, which ends its sandboxes and removes their folders.
fn until_signal(work: impl Future<Output = Result<ExitCode>>) -> ExitCode {
    let attempt = || {
        let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build().or_unobserved("cannot start")?;
        runtime.block_on(async {
            let listen = |kind| signal(kind).or_unobserved("cannot listen for signals");
            let (mut interrupt, mut terminate) = (listen(SignalKind::interrupt())?, listen(SignalKind::terminate())?);
            tokio::select! {
                ended = work => ended,
                _ = interrupt.recv() => Ok(ExitCode::from(130)),
                _ = terminate.recv() => Ok(ExitCode::from(143)),
            }
        })
    };
    attempt().unwrap_or_else(|error| {
        output::complain(&format!("error: {error}"));
        error.exit().into()
    })
}
