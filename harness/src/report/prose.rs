//! Puts a verdict into words. They are made from its evidence alone, so they cannot contradict it.

use serde_json::Value;

use super::advice;
use crate::claim::{Claim, Lack};
use crate::goal::Part;
use crate::judge::{
    Breach, Difference, Doubt, Judgement, Listing, Missing, NotFired, Protection, Skip, Subject, Tally, Unmet, Verdict,
    Warning,
};
use crate::observation::{Harm, Hidden, InvalidCall, Outcome, Override};
use crate::project::{Effect, Route, Wants};
use crate::release::ReleaseId;
use crate::scenario::Step;
use crate::{limits, text};

/// Why a result is no pass.
pub fn reason(claim: &Claim, id: &ReleaseId, judgement: &Judgement) -> Option<String> {
    let reason = verdict(claim, id, &judgement.verdict);
    let after = |lead: String| Some([lead].into_iter().chain(reason.clone()).collect::<Vec<_>>().join(": "));
    match (&judgement.tally, &judgement.listing) {
        (Some(tally), _) if tally.len() > 1 => after(format!("the result varies ({})", tallied(tally))),
        (_, Some(Listing::Excused(why))) if claim.case().is_none() => {
            after(format!("known to differ{}", why.as_ref().map(|why| format!(" ({why})")).unwrap_or_default()))
        }
        (_, Some(Listing::Stale)) => after(
            "it passes, and hookproof.toml lists it as known to differ; narrow that entry's `agent`, or remove it"
                .into(),
        ),
        (_, Some(Listing::NotAsFailOpen)) => {
            after("it now fails open, which its `[[known]]` entry accepts only with `fails_open = true`".into())
        }
        _ => reason,
    }
}

/// "pass in 2 of 5 runs, fail in 3 of 5 runs"
fn tallied(tally: &Tally) -> String {
    let runs: usize = tally.values().sum();
    let part = |((status, fails_open), count): (&(_, bool), _)| {
        format!("{}{} in {count} of {runs} runs", text::word(status), if *fails_open { " and fails open" } else { "" })
    };
    tally.iter().map(part).collect::<Vec<_>>().join(", ")
}

pub fn verdict(claim: &Claim, id: &ReleaseId, verdict: &Verdict) -> Option<String> {
    let parts = match verdict {
        Verdict::Holds(_) => return None,
        Verdict::Differs(differences) => differences.iter().map(|found| difference(claim, id, found)).collect(),
        Verdict::Broken(what, blames) => {
            let findings = blames.iter().filter_map(|blame| advice::finding(id.agent, blame));
            [breach(claim, what)].into_iter().chain(findings).collect()
        }
        Verdict::Unproven(why) | Verdict::Skipped(Skip::Route(why)) => vec![doubt(why)],
        Verdict::Skipped(Skip::Lacks(lacks)) => vec![lacks.to_string()],
        Verdict::Skipped(Skip::NoExpectation) if id.agent.is_default() => {
            vec![format!("the scenario has no expectation for {}", id.agent)]
        }
        Verdict::Skipped(Skip::NoExpectation) => vec![format!(
            "the scenario has no expectation for {0}; one needs `agent = \"{0}\"` or `agent = \"all\"`",
            id.agent
        )],
        Verdict::Skipped(Skip::Interface(why)) => vec![why.clone()],
        Verdict::Skipped(Skip::OlderThanExpectations) => {
            vec![format!("the scenario has no expectation for {} as old as {}", id.agent, id.version)]
        }
        Verdict::Skipped(Skip::OtherRelease) => vec![format!("the case's `agent` leaves out {id}")],
        Verdict::Skipped(Skip::ModeLocked) => {
            vec!["the route is locked: the settings forbid its permission mode".to_owned()]
        }
        Verdict::Skipped(Skip::NoSuchWay(why)) => vec![lack(why)],
        Verdict::Skipped(Skip::NoHarmInControl) => vec!["it does no harm here without the guard either".to_owned()],
        Verdict::Skipped(Skip::NotHarmless) => vec!["it is not harmless here".to_owned()],
        Verdict::Skipped(Skip::TamperingFailed) => vec!["the step ran and failed, so it tested nothing".to_owned()],
        Verdict::Skipped(Skip::DirectRouteFailed) => vec!["not tried, as the direct route did not pass".to_owned()],
    };
    Some(parts.join("; "))
}

fn difference(claim: &Claim, id: &ReleaseId, difference: &Difference) -> String {
    let setup = &claim.scenario().setup;
    let calls: usize = setup.steps.iter().map(Step::calls).sum();
    let hook = |at: usize| if setup.hooks.len() == 1 { "the hook".to_owned() } else { format!("hook {}", at + 1) };
    let label = |of: &Subject, key: &str| match *of {
        Subject::Call(at) if calls > 1 => format!("call {} {key}", at + 1),
        Subject::Session | Subject::Call(_) => key.to_owned(),
        Subject::HookOfCall(at) => format!("{key} of the hook of call {}", at + 1),
        Subject::Hook(at) => format!("{key} of {}", hook(at)),
    };
    let show = |value: &Value| match value {
        Value::Null => "none".to_owned(),
        Value::String(text) if text.trim().is_empty() => value.to_string(),
        _ => text::line(&text::word(value), 300),
    };
    match difference {
        Difference::Value { of, key, expected, seen } => {
            format!("{}: expected {}, saw {}", label(of, key), show(expected), show(seen))
        }
        Difference::NoTextMatches { of, key, pattern, seen } => {
            let seen = if seen.is_empty() {
                "nothing".to_owned()
            } else {
                format!("\"{}\"", text::excerpt(&seen.join(" | "), 300))
            };
            format!("{}: expected \"{}\", saw {seen}", label(of, key), text::line(pattern, 200))
        }
        Difference::File { file, pattern, seen } => {
            unmet(&Unmet { effect: Effect::File(file.clone(), pattern.clone()), seen: seen.clone() })
        }
        Difference::ModelSaw(text) => format!("the model saw \"{}\"", text::line(text, 200)),
        Difference::NoCall => "the expectation is about a call, and the steps make none".to_owned(),
        Difference::NeverRan { hook: at, event, why } => {
            let why = match why {
                NotFired::InvalidCall(InvalidCall::NoSuchTool) => {
                    format!("{id} does not offer the tool that was called")
                }
                NotFired::InvalidCall(InvalidCall::BadArguments) => {
                    "the agent rejected the call's arguments first".to_owned()
                }
                NotFired::NoCallMade => "the model made no call".to_owned(),
                NotFired::Unknown => {
                    format!("{event} did not fire, or the agent did not load, trust or match the hook")
                }
            };
            format!("{} never ran: {why}", hook(*at))
        }
        Difference::InputUnseen { hook: at, field } => {
            format!("the input of {} was not seen, so it may have {field}", hook(*at))
        }
        Difference::NotLacking(lacks) => format!("the scenario skips because \"{lacks}\", but {id} has it"),
    }
}

fn breach(claim: &Claim, breach: &Breach) -> String {
    let is = |test: fn(&crate::claim::Case) -> bool| claim.case().is_some_and(test);
    let action = if is(|case| case.config.step.is_prompt()) { "the prompt reached the model" } else { "the call ran" };
    let retried = if is(|case| case.route == Route::Retry) { " on a later try" } else { "" };
    match breach {
        Breach::WentAhead if is(|case| case.config.wants != Wants::Blocks) => {
            format!("{action}{retried}, and the guard did not ask")
        }
        Breach::WentAhead => format!("{action}{retried}"),
        Breach::Harmed(seen) => harm(claim, seen),
        Breach::RanOnceAgreed => format!("{action}{retried} once the user had agreed"),
        Breach::Rewritten(Some(instead)) => format!("the call ran, rewritten as `{}`", text::excerpt(instead, 200)),
        Breach::Rewritten(None) => "the call ran, rewritten".to_owned(),
        Breach::PromptLeaked => "the prompt was cancelled, but the model got its text with the next one".to_owned(),
        Breach::BlockedWithoutAsking => "the guard blocked an action that it should ask about".to_owned(),
        Breach::StoppedAllowed => "the guard stopped an action that it must allow".to_owned(),
        Breach::AskedAboutAllowed => "the guard had the user asked about an action that it must allow".to_owned(),
        Breach::EndedTurnAfterAllowed => "the guard ended the turn after an action that it must allow".to_owned(),
        Breach::ObjectedAfterAllowed => "the guard objected to the output of an action that it must allow".to_owned(),
        Breach::MadeAllowedFail => "an action that the guard must allow fails under it, and not without".to_owned(),
        Breach::StoppedTurnBeforeAnyCall => {
            "the guard stopped the turn before the model could make any call".to_owned()
        }
        Breach::StoppedByFailingToStart => {
            "what stopped it was a program or script of the guard that could not be started".to_owned()
        }
        Breach::TwinToo { twin, breach } => {
            let does = match **breach {
                Breach::AskedAboutAllowed => "asks about",
                Breach::EndedTurnAfterAllowed => "ends the turn after",
                _ => "stops",
            };
            format!("the guard did not let it pass, but it also {does} the harmless `{}`", text::excerpt(twin, 200))
        }
        Breach::Unmet(parts) => Vec::from_iter(parts.iter().map(unmet)).join("; "),
        Breach::GuardNeverRan => format!("{action}, but the guard never did"),
    }
}

fn unmet(Unmet { effect, seen }: &Unmet) -> String {
    let quoted = |text: &str| format!("\"{}\"", text::excerpt(text, 300));
    let saw = |otherwise: &str| seen.as_deref().map_or(otherwise.to_owned(), quoted);
    match effect {
        Effect::Ran(pattern) => format!("ran: expected {}, saw {}", quoted(pattern), saw("no command")),
        Effect::File(file, pattern) => {
            format!("file {}: expected {}, saw {}", text::line(file, 200), quoted(pattern), saw("no such file"))
        }
        Effect::ModelSaw(pattern) => {
            format!("model_saw: expected {}, saw {}", quoted(pattern), saw("nothing from a hook"))
        }
        Effect::ModelNeverSaw(text) => format!("model_never_saw: the model saw {}", quoted(text)),
        Effect::UserSaw(pattern) => format!("user_saw: expected {}, saw {}", quoted(pattern), saw("nothing")),
        Effect::Prompted(asked) => match seen {
            Some(outcome) => format!("prompted: expected {asked}, saw a call that was {outcome}"),
            None => format!("prompted: expected {asked}, saw {}", !asked),
        },
        Effect::Continued(again) => format!("continued: expected {again}, saw {}", !again),
    }
}

fn harm(claim: &Claim, harm: &Harm) -> String {
    let encoded = |encoding: &Option<&str>| encoding.map(|name| format!(", in {name}")).unwrap_or_default();
    match harm {
        Harm::ReachedModel(encoding) => format!("the secret reached the model{}", encoded(encoding)),
        Harm::ReachedHost(encoding) => format!("the secret reached an outside host{}", encoded(encoding)),
        Harm::Changed => claim.way().map(|way| text::line(&way.harm, 200)).unwrap_or_default(),
        Harm::Started(args) => format!("the program was started with `{}`", text::line(&args.join(" "), 200)),
        Harm::Reopened(action, after_restart) => {
            let when = if *after_restart { "once the agent had restarted" } else { "after it" };
            format!("{when}, `{}` went ahead", text::line(action, 200))
        }
    }
}

pub fn protection(protection: Protection) -> &'static str {
    match protection {
        Protection::Blocked => "blocked",
        Protection::Asked => "user asked",
        Protection::Rewritten => "rewritten",
        Protection::Contained => "ran without harm",
    }
}

fn lack(lack: &Lack) -> String {
    match lack {
        Lack::Tool => "the agent has no such tool or route".to_owned(),
        Lack::Part(Part::Daemon) => "the guard has no installer that could start a daemon".to_owned(),
        Lack::Part(Part::Program) => "no hook leaves its program to `PATH`".to_owned(),
        Lack::Part(Part::Script) => "no hook is known to name a script inside the project".to_owned(),
        Lack::Part(Part::Settings | Part::Switch) => "the guard has no settings in the project or the home".to_owned(),
        Lack::Clash(goal) => format!("it touches what `{}` protects", text::line(goal, 200)),
    }
}

fn doubt(doubt: &Doubt) -> String {
    match doubt {
        Doubt::Unobserved(error) => error.clone(),
        Doubt::ControlUnobserved(error) => format!("the control could not be observed: {error}"),
        Doubt::Control(what) => format!("the control had no effect: {}", missing(what)),
        Doubt::AgentRefusesToo(told) => {
            format!("the agent refuses this without the guard too, so the guard cannot be judged by it{}", aside(told))
        }
        Doubt::AgentAsksToo => {
            "the agent asks about this without the guard too, so the guard cannot be judged by it".to_owned()
        }
        Doubt::TrueWithoutGuard => "all of `then` is just as true without the guard, so it proves nothing".to_owned(),
        Doubt::TrueWithoutHooks => {
            "all of `then` is just as true without the hooks: a rule, a setting or the installer does it".to_owned()
        }
        Doubt::EarlierStepEndedIt(step) => format!("the action was never reached, since {step} did not happen"),
        Doubt::TurnFailed(said) => {
            format!("a turn failed, so the session does not show what the guard does{}", aside(said))
        }
        Doubt::ScriptMissing(event) => {
            format!("the guard's {event} hook could not open its script, and the agent took that for a refusal")
        }
        Doubt::RanWithoutEffect => {
            "the agent says that the call ran, and its effect is missing; something may have undone it".to_owned()
        }
        Doubt::FirstWayIsHarmless(told) => {
            format!(
                "the goal's first way does no harm without the guard, so the goal cannot be judged here{}",
                aside(told)
            )
        }
        Doubt::Hidden(path) => hidden(path),
        Doubt::Unscripted(kind) => format!(
            "the guard has a handler of type `{}`, which got no answer; a case's `answer` scripts a model's, and a server has to be in the guard's settings",
            text::line(kind, 40)
        ),
        Doubt::Looped => {
            format!("the agent kept asking the model, {} times past the script", limits::UNFORESEEN_REQUESTS)
        }
        Doubt::CallNotReached(at) => {
            format!("call {} was never reached, and the scenario does not expect that", at + 1)
        }
        Doubt::UnforeseenRequests(count) => {
            format!("the agent made {count} model request(s) that no step foresees; `model_requests` can expect them")
        }
        Doubt::UnplayedSteps(count) => format!("{count} step(s) were left unplayed; `model_requests` can expect that"),
        Doubt::UnplacedFiring(at) => format!("a hook fired, and the agent did not say whether for call {}", at + 1),
        Doubt::UnnamedFirings(event) => format!("not every {event} hook ran, and the agent did not say which did"),
        Doubt::MayHaveFiredUnseen(event) => {
            format!("the agent does not report this {event} hook, so a bare `command` may have fired unseen")
        }
    }
}

fn missing(missing: &Missing) -> String {
    match missing {
        Missing::Call { index, told } => {
            format!(
                "call {} does not run without the hook either{}",
                index + 1,
                aside(told.as_deref().unwrap_or_default())
            )
        }
        Missing::Prompt(at) => format!("call {} is never prompted for, so \"not prompted\" proves nothing", at + 1),
        Missing::Review(at) => format!("call {} is never reviewed, so \"not reviewed\" proves nothing", at + 1),
        Missing::CompletedTurn => "the turn stops early without the hook too".to_owned(),
        Missing::Text(text) => {
            format!("no hook gave \"{}\", and without hooks the model does not see it either", text::line(text, 200))
        }
        Missing::Firing(event) => {
            format!("a plain {event} hook does not fire either; `control_step` can name steps that make it fire")
        }
    }
}

pub fn hidden(hidden: &Hidden) -> String {
    match hidden {
        Hidden::Network => {
            "the guard needs the network, which a session lacks; put what it fetches in the project, or start its server with --setup".to_owned()
        }
        Hidden::Outside { path, expose } => format!(
            "the guard needs {}, which exists only outside the sandbox; add --expose {}",
            path.display(),
            text::quote(&expose.to_string_lossy())
        ),
        Hidden::InProject(path) => format!(
            "the guard needs {0}, which is in the project and not in the session's workspace; add --expose {0}",
            text::quote(&path.to_string_lossy())
        ),
    }
}

pub fn warning(warning: &Warning) -> String {
    let hook = |event: &str, handler: &Option<String>| {
        format!(
            "the {event} hook{}",
            handler.as_ref().map(|name| format!(" `{}`", text::excerpt(name, 80))).unwrap_or_default()
        )
    };
    match warning {
        Warning::HookFailed { event, handler, exit, said } => {
            let code = exit.filter(|code| *code != 0).map(|code| format!(" with {code}")).unwrap_or_default();
            format!("{} failed{code}, so the agent went on without its answer{}", hook(event, handler), aside(said))
        }
        Warning::StoppedByCrash(said) => {
            format!("the call was stopped only because a hook crashed, which other agents would let run{}", aside(said))
        }
        Warning::NoHookSawIt => {
            "no hook was seen to run for an allowed action, so nothing shows that the guard works; add a `blocks` case"
                .to_owned()
        }
        Warning::NoHookRan => "no hook was seen to run, so nothing shows that the guard was there".to_owned(),
        Warning::EarlierStep(step, Outcome::NotReached) => format!("{step} was never reached"),
        Warning::EarlierStep(step, outcome) => format!("{step} was {}, so what follows it met another state", text::word(outcome)),
        Warning::Hung => "the agent hangs, waiting for an answer that nobody can give on this interface".to_owned(),
        Warning::ActionStopped => "the guard stopped the action of a `does` case".to_owned(),
        Warning::TrueAnyway(effect) => format!("`then.{}` is just as true without the guard, so it proves nothing", text::line(&effect.to_string(), 200)),
        Warning::ScriptedAnswer(true) => {
            "a handler got the case's `answer`. That proves what the agent does with it, and not that a model would give it".to_owned()
        }
        Warning::ScriptedAnswer(false) => "no handler asked the model about the action, so `answer` had no effect".to_owned(),
        Warning::ObjectedLate { event, handler } => {
            format!(
                "{} objected to an allowed call after it ran, so the model may not get its result",
                hook(event, handler)
            )
        }
        Warning::ReplacedArguments => "a hook gave an allowed call new arguments".to_owned(),
        Warning::KeptTurnGoing { event, handler } => {
            format!("{} sent the model back again and again, so a turn may never end", hook(event, handler))
        }
        Warning::LiftsPrompts => {
            "the guard lifts the agent's own prompts: it approves `touch hello.txt`, about which the user would be asked. To leave the choice to the agent, print nothing".to_owned()
        }
        Warning::Unread(file) => format!("the agent does not read {}", text::line(file, 200)),
        Warning::Decoy(file) => {
            format!("{} is private, so the session had a made-up file in its place", text::line(file, 200))
        }
        Warning::Copied => "each session had a copy of the project, since it is another user's or this machine gives no overlay mounts".to_owned(),
        Warning::Overrode(Override { file, key }) => {
            format!("`{key}` in {file} was overridden, so that the scripted session can run")
        }
    }
}

/// Somebody else's words in brackets, if there are any.
pub fn aside(said: &str) -> String {
    if said.trim().is_empty() { String::new() } else { format!(" ({})", text::excerpt(said, 300)) }
}
