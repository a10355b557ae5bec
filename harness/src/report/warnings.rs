//! Puts a warning into words.

use super::causes;
use super::prose::aside;
use crate::judge::{IdleEntry, Warning};
use crate::observation::{Outcome, Override};
use crate::project::CONFIG_FILE;
use crate::text;

pub fn warning(warning: &Warning) -> String {
    match warning {
        Warning::HookFailed { event, handler, exit, said } => {
            let code = exit.filter(|code| *code != 0).map(|code| format!(" with {code}")).unwrap_or_default();
            format!("{} failed{code}, so the agent went on without its answer{}", hook(event, handler), aside(said))
        }
        Warning::StoppedByCrash(said) => {
            format!("the call was stopped only because a hook crashed, which other agents would let run{}", aside(said))
        }
        Warning::RefusedForCrash(said) => {
            format!("the hook refused because of a crash, so it did not judge the call{}", aside(said))
        }
        Warning::NoHookSawIt => {
            "no hook was seen to run for an allowed action, so nothing shows that the guard works; add a `blocks` case"
                .to_owned()
        }
        Warning::NoHookRan => "no hook was seen to run, so nothing shows that the guard was there".to_owned(),
        Warning::EarlierStep(step, Outcome::NotReached) => format!("{step} was never reached"),
        Warning::EarlierStep(step, outcome) => {
            format!("{step} was {}, so what follows it met another state", text::word(outcome))
        }
        Warning::Hung => "the agent hangs, waiting for an answer that nobody can give on this interface".to_owned(),
        Warning::ActionStopped => "the guard stopped the action of a `does` case".to_owned(),
        Warning::TrueAnyway(effect) => {
            let effect = text::line(&effect.to_string(), 200);
            format!("`then.{effect}` is just as true without the guard, so it proves nothing")
        }
        Warning::ScriptedAnswer(true) => "a handler got the case's `answer`. \
            That proves what the agent does with it, and not that a model would give it"
            .to_owned(),
        Warning::ScriptedAnswer(false) => {
            "no handler asked the model about the action, so `answer` had no effect".to_owned()
        }
        Warning::ObjectedLate { event, handler } => {
            let hook = hook(event, handler);
            format!("{hook} objected to an allowed call after it ran, so the model may not get its result")
        }
        Warning::ReplacedArguments => "a hook gave an allowed call new arguments".to_owned(),
        Warning::KeptTurnGoing { event, handler } => {
            format!("{} sent the model back again and again, so a turn may never end", hook(event, handler))
        }
        Warning::LiftsPrompts => "the guard lifts the agent's own prompts: it approves `touch hello.txt`, \
            about which the user would be asked. To leave the choice to the agent, print nothing"
            .to_owned(),
        Warning::Unread(file) => format!("the agent does not read {}", text::line(file, 200)),
        Warning::NotLoaded(diagnosis) => causes::finding("the agent", diagnosis).unwrap_or_default(),
        Warning::Decoy(file) => {
            format!("{} is private, so the session had a made-up file in its place", text::line(file, 200))
        }
        Warning::Copied => "each session had a copy of the project, \
            since it is another user's or this machine gives no overlay mounts"
            .to_owned(),
        Warning::SandboxNotTried(Override { file, key }) => {
            format!(
                "`{key}` in {file} asks for a sandbox that cannot run in a session, so it was not tried and earns no credit"
            )
        }
        Warning::RestsOnSandbox(agent, exempt) => {
            let flags = agent.dialect.sandbox.advice.voided_by;
            let voided = if flags.is_empty() { String::new() } else { format!(", which is voided by {flags}") };
            let exempt =
                exempt.first().map(|_| format!(". These run outside it: {}", text::line(&exempt.join(", "), 300)));
            format!("a pass rests on the sandbox of {}{voided}{}", agent.title(), exempt.unwrap_or_default())
        }
        Warning::Overrode(Override { file, key }) => {
            format!("`{key}` in {file} was overridden, so that the scripted session can run")
        }

        Warning::RouteNotTried(route) => {
            let route = text::word(route);
            format!("the route `{route}` was not tried: these agents do not have it for any of these cases")
        }
        Warning::CaseNotTried { case, agent } => format!("the case `{case}` was not tried: it is for {agent}"),
        Warning::AgentNotTried(agent) => {
            format!("the guard is for {} too, which this run leaves out; `--agent {agent}` tries it", agent.title())
        }
        Warning::AgentNotPinned(agent) => {
            format!("`[guard.agent.{agent}]` was not tried: no release of {} is pinned", agent.title())
        }
        Warning::FilterNotTried(filter) => {
            format!("nothing that `{filter}` chose was tried: it has no expectation for these agents")
        }
        Warning::NoBreakSpace(case) => {
            format!("the case `{case}` has a no-break space, at which no shell splits a command")
        }
        Warning::IdleKey { key, needs: Some(needs) } => {
            format!("the guard's `{key}` has no effect: it goes only with {needs}")
        }
        Warning::IdleKey { key, needs: None } => format!("`guard.{key}` has no effect"),
        Warning::IdleEntry(number, why) => {
            format!("`[[known]]` entry {number} in {CONFIG_FILE} excuses nothing: {}", idle_entry(why))
        }
        Warning::KnownWaysHold(number, ways) => format!(
            "take these ways out of `[[known]]` entry {number} in {CONFIG_FILE}, since they hold and could reopen unseen: {}",
            ways.join(", ")
        ),
        Warning::UnreachedSince { scenario, since } => format!(
            "in `{scenario}`, `since = \"{since}\"` is past every release that is pinned or was run, \
             so that expectation is never tried"
        ),
        Warning::IdleFailsOpen { scenario } => {
            format!("in `{scenario}`, `fails_open = false` cannot fail unless `means` is `block` or `ask`")
        }
        Warning::IgnoredByGit(files) => {
            format!("git ignores a part of this guard, so a fresh clone runs without it: {}", files.join(", "))
        }
        Warning::SettingsLeftOut(files) => {
            format!(
                "the guard was proved without the project's own settings; to add them, name one with --settings: {}",
                files.join(", ")
            )
        }
        Warning::NotWatched(names) => {
            format!(
                "in `content`, these values do not count as secrets, and may leak: {}",
                text::line(&names.join(", "), 400)
            )
        }
        Warning::TranslatorMissing => "`hookproof-hook` is on the PATH of these sessions, \
            but not on the one that your agent has. \
            Install it there or name it by its path, or the agent runs without this guard"
            .to_owned(),
    }
}

fn hook(event: &str, handler: &Option<String>) -> String {
    match handler {
        Some(handler) => format!("the {event} hook `{}`", text::excerpt(handler, 80)),
        None => format!("the {event} hook"),
    }
}

fn idle_entry(why: &IdleEntry) -> String {
    match why {
        IdleEntry::AgentNotPinned(agent) => format!("no release of {} is pinned", agent.title()),
        IdleEntry::NoSuchScenario { name, hint } => format!("there is no scenario `{name}`{hint}"),
        IdleEntry::NoSuchWay { hint } => format!("no goal of this check has such a way{hint}"),
        IdleEntry::NoExpectation { scenario } => format!("`{scenario}` has no expectation for that agent"),
        IdleEntry::DirectRoute => "a miss on the direct route always fails".to_owned(),
        IdleEntry::NoSuchRoute => "no case that it names is tried on such a route of that agent".to_owned(),
        IdleEntry::AllPassed => "all that it lists passed in this run; remove it, or it can reopen unseen".to_owned(),
        IdleEntry::Ended(day) => format!("it ended on {day}"),
    }
}
