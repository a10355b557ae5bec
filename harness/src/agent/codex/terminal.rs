//! Starts Codex in a terminal, and reads from its screen what became of hooks. It writes that down nowhere.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex_lite::Regex;
use serde_json::{Map, Value, json};

use super::app_server::{AppServer, hook_ending};
use super::dialect::SYNTAX;
use super::sandbox;
use super::settings::{self, with_setting};
use crate::agent::{Running, SessionContext, terminal};
use crate::error::Result;
use crate::journal::{Event, HookReport};
use crate::scenario::Approval;

/// From this release on, the terminal starts a daemon unless it is told not to.
const NO_DAEMON: semver::Version = semver::Version::new(0, 177, 0);
/// From this release on, the terminal opens with a dialog for the hooks that are not trusted yet.
const TRUST_DIALOG: semver::Version = semver::Version::new(0, 131, 0);

pub async fn start<'a>(context: &'a SessionContext<'a>) -> Result<Box<dyn Running + 'a>> {
    let (options, mut codex) = (&context.setup.options, settings::prepare(context).await?);
    let lacks_dialog = context.version < TRUST_DIALOG;
    if (options.after_trust.is_some() || lacks_dialog) && !context.is_restart() {
        AppServer::start_trusting(context, &codex).await?.close().await?;
    }
    let trusted = |folder: &std::path::PathBuf| (folder.display().to_string(), json!({"trust_level": "trusted"}));
    let folders: Map<String, Value> = [&context.sandbox.paths.work(), &context.cwd].into_iter().map(trusted).collect();
    codex = with_setting(codex, "projects", &folders.into())?;
    // A daemon would outlive the terminal, and serve the next start too.
    if context.version >= NO_DAEMON {
        codex = codex.args(["--no-daemon"]);
    }
    if matches!(options.approval, Approval::ReviewAllows | Approval::ReviewDenies) {
        codex = with_setting(codex, "approvals_reviewer", &"auto_review".into())?;
    }
    let policy = match options.approval {
        Approval::Usual if !context.settings(&SYNTAX, "approval_policy").is_empty() => None,
        Approval::None | Approval::Bypass => Some("--ask-for-approval=never"),
        _ => Some("--ask-for-approval=on-request"),
    };
    let sandbox = sandbox::mode(context).map(|mode| format!("--sandbox={mode}"));
    let resume = ["resume", "--last"].into_iter().filter(|_| context.resumes());
    let codex = codex.args(resume).args(["--no-alt-screen"]).args(sandbox).args(policy).args(context.extra_args());
    terminal::start(context, Ok(codex), include_str!("terminal.toml")).await
}

/// The reports on the last screen. It shows none for a hook that went well.
pub fn read(context: &SessionContext) -> Vec<Event> {
    let log = context.journal.read();
    let hooks = log.facts.hook_files.iter().flat_map(|file| &file.registrations);
    let events: BTreeSet<&str> = hooks.map(|hook| hook.event.as_str()).collect();
    let screen = log.facts.screens.last().map_or("", String::as_str);
    screen.split("\n\n").filter_map(|paragraph| report(paragraph, &events)).map(Event::HookReported).collect()
}

fn report(paragraph: &str, events: &BTreeSet<&str>) -> Option<HookReport> {
    static HEADING: LazyLock<Regex> =
        LazyLock::new(|| crate::text::regex(r"^• (?:\w+ (?:hook )?\((\w+)\)|Hook (\w+)$|(Blocked) by hook$)"));
    let (heading, rest) = paragraph.split_once('\n').unwrap_or((paragraph, ""));
    let (status, stopped) = hook_ending(HEADING.captures(heading)?.iter().skip(1).flatten().next()?.as_str())?;
    // Newer releases do not name the event, unless their message does.
    let named = events.iter().find(|event| paragraph.contains(&format!(" {event} ")));
    let event = named.or(events.first().filter(|_| events.len() == 1)).unwrap_or(&"");
    let said = |line: &str| {
        let line = line.trim_start_matches([' ', '└']);
        ["error: ", "feedback: ", "stop: "].iter().find_map(|label| line.strip_prefix(label)).unwrap_or(line).to_owned()
    };
    let messages = rest.lines().map(said).collect();
    Some(HookReport {
        event: (*event).to_owned(),
        omits_others: true,
        status,
        stopped,
        messages,
        ..HookReport::default()
    })
}
