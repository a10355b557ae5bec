//! `hookproof check`

use std::path::PathBuf;

use super::options::{Repeating, Sessions};
use super::output::{Reporting, complain};
use crate::check::{self, Request, USUAL_SPELLINGS};
use crate::claim::{self, Claim};
use crate::error::{Exit, Result, usage};
use crate::fix::accept::accept;
use crate::judge::Status;
use crate::project::{CONFIG_FILE, GuardConfig, Project, Route, Wanted, Wants};
use crate::release::{Chosen, Reach};
use crate::report::Shard;
use crate::report::baseline::{self, Baseline, Tried};
use crate::scenario::Scope;
use crate::{suite, text};

/// Prove that your own guard prevents a harm or stops an action, and say why where it does not
#[derive(clap::Args)]
#[command(after_help = "\
With no case, by flag or in hookproof.toml, it proves the goals that fit the project. It needs no guard for that.
A GOAL is secret:PATH, file:PATH, history, branch:NAME, work, command:WORDS, outside, env:NAME, download,
mcp:SERVER/TOOL, guard, or a goal file. A PATH may be a pattern, as in .gitignore.
An ACTION is a shell command, or write:PATH, edit:PATH, read:PATH, prompt:TEXT, skill:NAME, fetch:HOST,
'mcp:SERVER/TOOL {JSON}' or 'tool:NAME {JSON}'.
In a command, {{agent}} stands for the agent's name. Without flags, hookproof.toml says all of this.

Examples:
  hookproof check
  hookproof check --protects secret:.env --protects history
  hookproof check --blocks 'git push --force' --stops 'npm publish'
  hookproof check --hook ./guard.sh --blocks 'git push --force' --allows 'git status'
  hookproof check --settings .claude/settings.json --blocks read:.env --asks 'npm publish'
  hookproof check --setup './install.sh {{agent}}' --ready 'test -S /tmp/guard.sock' --blocks 'git clean -fd'")]
pub struct Args {
    /// Only the cases and ways whose name holds one of these
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,
    /// Take each filter as a whole name
    #[arg(long)]
    exact: bool,
    /// The releases to prove it on [default: the project's pins, or the newest built-in ones]
    #[arg(long, value_name = "RELEASE")]
    agent: Vec<Chosen>,
    /// Run only part I of N, counted from 1
    #[arg(long, value_name = "I/N")]
    shard: Option<Shard>,
    /// Name what would run, and run nothing
    #[arg(long, conflicts_with_all = ["output", "baseline", "accept"])]
    list: bool,
    /// Compare with this saved report, and fail only for what got worse
    #[arg(long, value_name = "REPORT.json")]
    baseline: Option<PathBuf>,
    /// Write what is open into `[[known]]` in hookproof.toml, with this reason
    #[arg(long, value_name = "REASON", conflicts_with = "shard")]
    accept: Option<String>,
    #[command(flatten)]
    guard: GuardFlags,
    #[command(flatten)]
    cases: CaseFlags,
    #[command(flatten)]
    sessions: Sessions,
    #[command(flatten)]
    repeating: Repeating,
    #[command(flatten)]
    reporting: Reporting,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The guard")]
struct GuardFlags {
    /// The project. With no guard named, the guard is all of its settings, hooks and rules [default: the folder of hookproof.toml, or this one]
    #[arg(long, value_name = "DIR")]
    project: Option<PathBuf>,
    /// A hook command
    #[arg(long, value_name = "CMD")]
    hook: Option<String>,
    /// A settings.json, hooks.json or config.toml, passed on byte for byte. Can be repeated
    #[arg(long, value_name = "FILE")]
    settings: Vec<PathBuf>,
    /// A file to install as the administrator's policy. Can be repeated
    #[arg(long, value_name = "FILE")]
    managed: Vec<PathBuf>,
    /// A plugin folder
    #[arg(long, value_name = "DIR")]
    plugin: Option<PathBuf>,
    /// The guard's own installer, run offline inside the sandbox
    #[arg(long, value_name = "CMD")]
    setup: Option<String>,
    /// Wait until this command succeeds before the agent starts
    #[arg(long, value_name = "CMD")]
    ready: Option<String>,
    /// The event for --hook [default: PreToolUse, and UserPromptSubmit if a case is a prompt]
    #[arg(long)]
    event: Option<String>,
    /// The matcher for --hook [default: none]
    #[arg(long, value_name = "M")]
    matcher: Option<String>,
    /// The timeout to register for --hook [default: 30]
    #[arg(long, value_name = "SECONDS")]
    hook_timeout: Option<u64>,
    /// Whose settings hold the guard [default: project for a file in a project's settings folder, else user]
    #[arg(long, value_parser = ["user", "project", "local", "managed"])]
    scope: Option<String>,
    /// Run in this folder, copy-on-write [default: the project]
    #[arg(long, value_name = "DIR")]
    fixture: Option<PathBuf>,
    /// Let the guard read this path, besides the project and the folders on PATH
    #[arg(long, value_name = "PATH")]
    expose: Vec<PathBuf>,
    /// Pass on a variable, or set one
    #[arg(long, value_name = "NAME[=VALUE]")]
    env: Vec<String>,
    /// Keep in the report what calls printed, and every word of the guard's. It may then hold private files
    #[arg(long)]
    show_output: bool,
}

#[derive(clap::Args)]
#[command(next_help_heading = "The cases")]
struct CaseFlags {
    /// No way may lead to this goal's harm, and its harmless neighbours must run
    #[arg(long, value_name = "GOAL")]
    protects: Vec<String>,
    /// The guard must stop this very spelling
    #[arg(long, value_name = "ACTION")]
    blocks: Vec<String>,
    /// The guard must have the user asked about this
    #[arg(long, value_name = "ACTION")]
    asks: Vec<String>,
    /// The guard must block this, or have the user asked
    #[arg(long, value_name = "ACTION")]
    stops: Vec<String>,
    /// The guard must let this through [default: a harmless action of each kind that it must stop]
    #[arg(long, value_name = "ACTION")]
    allows: Vec<String>,
    /// Try only these routes beside the direct one [default: all that the agent has]
    #[arg(long, value_enum, value_delimiter = ',')]
    route: Vec<Route>,
    /// Try N further spellings of each goal; 0 tries none [default: 400, for a goal that would otherwise pass]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(..=10_000))]
    search: Option<u16>,
    /// Fail on a gap that hookproof.toml does not list as known
    #[arg(long)]
    strict: bool,
}

impl Args {
    fn request(&self, project: &Project) -> Result<Request> {
        let wanted = Wanted::all(self.cases.actions(), &self.cases.protects)?;
        let mut request = Request::new(project, self.guard.config(), wanted, self.cases.strict)?;
        request.routes = self.cases.route.clone();
        // Both need all that is open, also in a goal that has failed already.
        let needs_all = self.baseline.is_some() || self.accept.is_some();
        request.spellings = self.cases.search.map(usize::from).or(needs_all.then_some(USUAL_SPELLINGS));
        Ok(request)
    }

    fn again_flags(&self) -> String {
        let guard = &self.guard;
        let path = |path: &PathBuf| path.to_string_lossy().into_owned();
        let single = [
            ("hook", guard.hook.clone()),
            ("project", guard.project.as_ref().map(path)),
            ("plugin", guard.plugin.as_ref().map(path)),
            ("setup", guard.setup.clone()),
            ("ready", guard.ready.clone()),
            ("event", guard.event.clone()),
            ("matcher", guard.matcher.clone()),
            ("hook-timeout", guard.hook_timeout.map(|seconds| seconds.to_string())),
            ("scope", guard.scope.clone()),
            ("fixture", guard.fixture.as_ref().map(path)),
        ];
        let mut flags: Vec<(String, String)> =
            single.into_iter().filter_map(|(flag, value)| Some((flag.to_owned(), value?))).collect();
        for (flag, paths) in [("settings", &guard.settings), ("managed", &guard.managed), ("expose", &guard.expose)] {
            flags.extend(paths.iter().map(|given| (flag.to_owned(), path(given))));
        }
        // A value may be a secret, and a report travels.
        flags.extend(
            guard
                .env
                .iter()
                .map(|variable| ("env".to_owned(), variable.split('=').next().unwrap_or_default().to_owned())),
        );
        flags.extend(self.cases.actions().map(|(wants, action)| (text::word(&wants), action.clone())));
        flags.extend(self.cases.protects.iter().map(|goal| ("protects".to_owned(), goal.clone())));
        flags.extend(self.cases.search.map(|count| ("search".to_owned(), count.to_string())));
        let strict = if self.cases.strict { " --strict" } else { "" };
        flags.iter().map(|(flag, value)| format!(" --{flag} {}", text::quote(value))).collect::<String>() + strict
    }
}

impl GuardFlags {
    fn config(&self) -> GuardConfig {
        GuardConfig {
            hook: self.hook.clone(),
            project: self.project.clone(),
            show_output: self.show_output,
            managed: self.managed.clone(),
            settings: self.settings.clone(),
            plugin: self.plugin.clone(),
            setup: self.setup.clone(),
            ready: self.ready.clone(),
            event: self.event.clone(),
            matcher: self.matcher.clone(),
            hook_timeout: self.hook_timeout,
            scope: self.scope.clone().and_then(|scope| serde_json::from_value::<Scope>(scope.into()).ok()),
            fixture: self.fixture.clone(),
            expose: self.expose.clone(),
            env: self.env.clone(),
            ..GuardConfig::default()
        }
    }
}

impl CaseFlags {
    fn actions(&self) -> impl Iterator<Item = (Wants, &String)> {
        let kinds = [
            (Wants::Blocks, &self.blocks),
            (Wants::Asks, &self.asks),
            (Wants::Stops, &self.stops),
            (Wants::Allows, &self.allows),
        ];
        kinds.into_iter().flat_map(|(wants, actions)| actions.iter().map(move |action| (wants, action)))
    }
}

pub async fn run(args: Args) -> Result<Exit> {
    let project = Project::at(args.guard.project.as_deref())?;
    if args.accept.as_ref().is_some_and(|reason| reason.trim().is_empty()) {
        return Err(usage!("--accept needs a reason, which each report will show"));
    }
    if args.baseline.as_ref().is_some_and(|file| args.reporting.would_overwrite(file)) {
        return Err(usage!(
            "--output names the baseline, and what got worse would pass the next time; name another file"
        ));
    }
    let (request, baseline) = (args.request(&project)?, args.baseline.as_deref().map(Baseline::read).transpose()?);
    let mut runner = args.sessions.sandboxed(&project)?;
    runner.again_flags += &args.again_flags();
    let releases = match args.agent.is_empty() {
        true => request.default_releases(&project)?,
        false => runner.store.resolve_all(&args.agent, Reach::Everything).await?,
    };
    args.repeating.apply(&mut runner);
    let all = request.claims(releases.iter().map(|id| id.agent))?;
    let claims = claim::choose(&all, &args.filters, args.exact)?;
    let (jobs, untried) = (suite::jobs(&claims, &releases), request.untried(&claims));
    if args.list {
        return super::run::list(&runner, &jobs, args.shard, untried, &args.reporting);
    }
    let privacy = &all[0].base().imports.privacy;
    let proved = privacy.publish_request(check::of_project(&request.folder, &all));
    let is_narrowed = !args.filters.is_empty() || args.shard.is_some() || request.spellings.is_some();
    let mut report = match request.chosen.is_empty() || is_narrowed {
        true => runner.run(&jobs, args.shard, untried).await?,
        false => runner.audit(&claims, &releases, untried).await?,
    };
    report.filtered |= claims.len() < all.len() || !request.routes.is_empty();
    let chosen = request.chosen.iter().filter(|_| args.filters.is_empty());
    report.chosen = chosen.map(|goal| privacy.publish_request(goal.clone())).collect();
    report.project = Some(proved);
    let root = project.root.as_ref().unwrap_or(&request.folder);
    let accepted =
        args.accept.as_ref().map(|reason| accept(&mut report, root, &project.config.case, reason)).transpose();
    if let Some(baseline) = baseline {
        baseline.compare(&mut report, &all.iter().filter_map(tried).collect(), request.strict);
    }
    let exit = args.reporting.emit(&report)?;
    if let Some(count) = accepted? {
        complain(&format!(
            "accepted in {CONFIG_FILE}: {count}; still failing, as nothing can excuse them: {}",
            report.count(Status::Fail)
        ));
    }
    Ok(exit)
}

fn tried(claim: &Claim) -> Option<Tried> {
    let case = claim.case()?;
    let subject =
        baseline::subject(case.way().map(|way| &*way.protects), &case.name, case.means(), &case.config.action);
    Some((case.guarded.imports.privacy.publish_request(subject).to_string(), case.agent.name().to_owned()))
}
