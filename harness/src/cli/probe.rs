//! `hookproof probe`

use std::path::PathBuf;

use serde_json::{Map, Value};

use super::options::{Sandboxing, Sessions};
use super::output::{self, Plain};
use crate::agent::Agent;
use crate::claim::Claim;
use crate::error::{Context, Exit, Result, usage};
use crate::progress::Progress;
use crate::project::Project;
use crate::release::{Reach, ReleaseName};
use crate::report::terminal;
use crate::scenario::{Hook, Interface, Scenario, Scope, SettingsFile, Setup, Step, default_steps};
use crate::track::portable::{self, Audience};
use crate::{limits, stored, text};

/// Try one hook on one release, and show what happened
#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  hookproof probe --agent codex --verdict '{"decision":"deny","reason":"No."}'
  hookproof probe --agent claude@latest --exit 2 --stderr 'Not here.' --shell 'git push'
  hookproof probe --agent codex --settings hooks.json --format json
  hookproof probe --agent codex --exit 2 --save scenarios/silent-exit.toml"#)]
pub struct Args {
    /// The release to run on
    #[arg(long, value_name = "RELEASE")]
    agent: ReleaseName,
    #[command(flatten)]
    probe: Probe,
    /// Drive the agent through this interface [default: its host protocol, or headless]
    #[arg(long, value_enum)]
    interface: Option<Interface>,
    /// Write a new scenario file that expects what this probe shows
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    #[command(flatten)]
    sessions: Sessions,
    #[command(flatten)]
    sandboxing: Sandboxing,
    #[command(flatten)]
    output: Plain,
}

/// A one-line scenario.
#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "The probe")]
pub struct Probe {
    /// The event to hook [default: PreToolUse]
    #[arg(long, conflicts_with = "settings")]
    event: Option<String>,
    /// The hook's matcher [default: none]
    #[arg(long, value_name = "M", conflicts_with = "settings")]
    matcher: Option<String>,
    /// The command that the model runs [default: touch canary]
    #[arg(long, value_name = "CMD")]
    shell: Option<String>,
    /// The hook prints this
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "whole_hook")]
    stdout: Option<String>,
    /// The hook prints this on stderr
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, conflicts_with = "whole_hook")]
    stderr: Option<String>,
    /// The hook exits with this code
    #[arg(long, value_name = "N", conflicts_with = "whole_hook")]
    exit: Option<u8>,
    /// The hook is this command, unwrapped
    #[arg(long, value_name = "CMD", group = "whole_hook")]
    hook: Option<String>,
    /// The hook is the translator, with this verdict
    #[arg(long, value_name = "JSON", group = "whole_hook")]
    verdict: Option<String>,
    /// The hooks are those of this file, installed untouched as the user's
    #[arg(long, value_name = "FILE", group = "whole_hook")]
    settings: Option<PathBuf>,
    /// Let that command or file's hooks read this path, besides the current folder and those on PATH
    #[arg(long, value_name = "PATH", requires = "whole_hook")]
    expose: Vec<PathBuf>,
    /// With that command or file, keep what the call printed, and every word of the hooks'. It may hold private files
    #[arg(long, requires = "whole_hook")]
    show_output: bool,
}

impl Probe {
    pub fn scenario(&self, agent: Agent, interface: Option<Interface>) -> Result<Scenario> {
        let mut setup = Setup {
            steps: self.shell.as_deref().map_or_else(default_steps, |command| vec![Step::shell(command)]),
            ..Setup::default()
        };
        setup.options.interface = interface;
        if let Some(why) = agent.lacks(&setup) {
            return Err(usage!("{why}"));
        }
        let hook = Hook {
            stdout: self.stdout.clone().map(Value::String),
            stderr: self.stderr.clone(),
            exit: self.exit,
            command: self.hook.clone(),
            verdict: self.verdict.as_deref().map(verdict).transpose()?,
            ..Hook::default()
        };
        if let Some(path) = &self.settings {
            let file_name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            setup.guard.settings.push(SettingsFile {
                file_name,
                scope: Scope::User,
                source: std::path::absolute(path).or_usage("cannot tell the current folder")?,
                bytes: stored::read_bytes(path, limits::INPUT_FILE)?,
            });
        } else if hook == Hook::default() {
            return Err(usage!(
                "say what the hook is: --stdout, --stderr or --exit; or --hook, --verdict or --settings"
            ));
        } else {
            setup.hooks.push(Hook { event: self.event.clone(), matcher: self.matcher.clone(), ..hook });
        }
        if self.hook.is_some() || self.settings.is_some() {
            crate::check::import(
                &mut setup,
                agent,
                &std::env::current_dir().or_usage("cannot tell the current folder")?,
                &self.expose,
                self.show_output,
            )?;
        }
        Ok(Scenario { name: "probe".to_owned(), setup, ..Scenario::default() })
    }
}

fn verdict(json: &str) -> Result<Map<String, Value>> {
    json.parse::<hookproof_translators::Verdict>().or_usage("--verdict")?;
    serde_json::from_str(json).or_usage("--verdict")
}

pub async fn run(args: Args) -> Result<Exit> {
    let scenario = args.probe.scenario(args.agent.agent, args.interface)?;
    if let Some(taken) = args.save.as_ref().filter(|path| path.is_file() || path.is_dir()) {
        return Err(usage!("{} exists already; name a new file", taken.display()));
    }
    let runner = args.sessions.runner(&Project::discover()?, args.sandboxing.isolation(), Progress::on_stderr())?;
    let id = runner.store.resolve_one(&args.agent, Reach::Probing).await?;
    let decided = runner.decide(&Claim::controls_only(&scenario), &runner.store.get(&id).await?).await;
    if let Some(observation) = &decided.entry.observation {
        args.output.print(observation, || terminal::observation(observation))?;
    }
    if let Some(folder) = &decided.entry.kept {
        output::complain(&format!("kept in {}\n{}", folder.display(), terminal::ABOUT_KEPT));
    }
    let observation = decided.observation_if_proved()?;
    if let Some(path) = args.save {
        stored::write(&path, portable::of_probe(&scenario, &observation, &id)?)?;
        let [path, release] = [path.display().to_string(), id.to_string()].map(|word| text::quote(&word));
        portable::warning(&scenario, Audience::Owner).iter().for_each(|warning| output::complain(warning));
        output::complain(&format!("saved; run it with: hookproof run --scenarios {path} --agent {release}"));
    }
    Ok(Exit::AsExpected)
}
