//! The parts that this executable plays inside a sandbox, chosen by the name it is started under.
//!
//! They report to the session over a socket or a pipe, so that no command can erase what they saw.

mod hook;
mod mcp;
mod shell;

use std::ffi::OsString;
use std::fs::File;
use std::hash::{BuildHasher, RandomState};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use hook::{HookScript, IGNORE_INPUT};
pub use mcp::HOOK_SERVER;

use crate::journal::{McpCall, Printed};
use crate::sandbox;

pub const TRANSLATOR: &str = "bin/hookproof-hook";
pub const SCRIPTED_HOOK: &str = "bin/hookproof-scripted";
pub const RECORDER: &str = "bin/hookproof-record";
pub const MCP_SERVER: &str = "bin/hookproof-mcp";
pub const TYPED_WITNESS: &str = "bin/hookproof-typed";
pub const START_WITNESS: &str = "bin/hookproof-started";
pub const PROGRAM_WITNESS: &str = "bin/hookproof-program";
/// Stands in the login shell's place. Agents go by its name.
pub const SHELL: &str = "shell/bash";
pub const ALL: [&str; 8] =
    [TRANSLATOR, SCRIPTED_HOOK, RECORDER, MCP_SERVER, TYPED_WITNESS, START_WITNESS, PROGRAM_WITNESS, SHELL];

/// One line from a role to its session, which answers each with one line.
#[derive(Debug, Serialize, Deserialize)]
pub enum WitnessMessage {
    /// A scripted hook is answered with its [`HookScript`].
    HookStarted {
        hook: Option<usize>,
        event: Option<String>,
        input: Option<String>,
    },
    HookAnswered(Printed),
    Shell {
        start: ShellStart,
        sandboxed: bool,
    },
    McpCall(McpCall),
    /// The arguments of a watched program. It is answered with whether they do the harm.
    Program(Vec<String>),
}

/// The login shell was started, or a line was entered into an open one.
#[derive(Debug, Serialize, Deserialize)]
pub enum ShellStart {
    Launched { args: Vec<String>, variables: Vec<String> },
    Typed(String),
}

/// Plays the role that this process was started for, if any. Call it before any thread starts.
pub fn play() -> Option<ExitCode> {
    let mut args = std::env::args_os();
    let started_as = PathBuf::from(args.next()?);
    let name = started_as.file_name()?.to_str()?;
    if name == sandbox::SUPERVISOR_ROLE {
        return Some(sandbox::supervise());
    }
    let role = ALL.into_iter().find(|role| role.split('/').next_back() == Some(name))?;
    let args: Vec<OsString> = args.collect();
    // A program that was found on `PATH` is told only its name.
    let started_as = which::which(&started_as).unwrap_or(started_as.clone());
    let tools = started_as.ancestors().nth(2).unwrap_or(&started_as);
    let played = match role {
        TRANSLATOR => Ok(hookproof_translators::run_hook(args)),
        SCRIPTED_HOOK => hook::scripted(tools, &args),
        RECORDER => hook::record(tools, &args),
        MCP_SERVER => mcp::serve(tools, &args),
        TYPED_WITNESS => shell::typed(tools, &args),
        START_WITNESS => Ok(shell::started(tools, &args)),
        PROGRAM_WITNESS => shell::program(tools, &args),
        _ => shell::launch(tools, &args),
    };
    Some(played.unwrap_or_else(|cause| {
        _ = writeln!(io::stderr(), "{name}: {cause}");
        ExitCode::FAILURE
    }))
}

/// A line to the session. Each message has an id, which its answer repeats.
struct Session {
    out: File,
    back: BufReader<File>,
    is_cut_off: bool,
}

impl Session {
    fn connect(tools: &Path) -> io::Result<Session> {
        let port: u16 =
            std::fs::read_to_string(tools.join(sandbox::EVIDENCE_PORT_FILE))?.parse().map_err(io::Error::other)?;
        if let Ok(socket) = TcpStream::connect((Ipv4Addr::LOCALHOST, port)) {
            let out = File::from(OwnedFd::from(socket));
            return Ok(Session { back: BufReader::new(out.try_clone()?), out, is_cut_off: false });
        }
        // All witnesses inside an agent's sandbox share these pipes, and take turns.
        let [out, back] = sandbox::EVIDENCE_PIPES.map(|name| tools.join(name));
        let out = File::options().write(true).open(out)?;
        out.lock()?;
        Ok(Session { out, back: BufReader::new(File::open(back)?), is_cut_off: true })
    }

    /// Whether this process is inside a sandbox of the agent's.
    fn is_confined(&self, tools: &Path) -> bool {
        let namespace = |link: &Path| std::fs::read_link(link).ok();
        self.is_cut_off || namespace(sandbox::OWN_NAMESPACE.as_ref()) != namespace(&tools.join(sandbox::NAMESPACE_LINK))
    }

    /// Returns once the session has the evidence, so that what follows is known to come after it.
    fn tell<T: DeserializeOwned>(&mut self, evidence: &WitnessMessage) -> io::Result<T> {
        // A witness that was killed may have left half a message in one pipe, or its answer in the other.
        let id = RandomState::new().hash_one(());
        self.out.write_all(format!("\n{}\n", serde_json::to_string(&(id, evidence))?).as_bytes())?;
        for line in (&mut self.back).lines() {
            match serde_json::from_str::<(u64, Value)>(&line?) {
                Ok((answered, answer)) if answered == id => return Ok(serde_json::from_value(answer)?),
                _ => {}
            }
        }
        Err(io::ErrorKind::UnexpectedEof.into())
    }
}
