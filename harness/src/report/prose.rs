//! Puts a verdict into words. They are made from its evidence alone, so they cannot contradict it.

use serde_json::Value;

use super::causes;
use crate::claim::{Case, Claim, Obstacle};
use crate::goal::Part;
use crate::harm::Harm;
use crate::judge::{
    About, Breach, Difference, Judgement, Listing, Missing, NotFired, Protection, Skip, Tally, Unmet, Unproven, Verdict,
};
use crate::observation::{InvalidCall, Unexposed};
use crate::project::{Effect, Route, Wants};
use crate::release::ReleaseId;
use crate::scenario::Step;
use crate::{limits, text};

/// Why a result is no pass.
pub fn reason(claim: &Claim, id: &ReleaseId, judgement: &Judgement) -> Option<String> {
    let reason = verdict(claim, id, &judgement.verdict);
    let lead = match (&judgement.tally, &judgement.listing) {
        (Some(tally), _) if tally.len() > 1 => format!("the result varies ({})", tallied(tally)),
        (_, Some(Listing::Excused(why))) if claim.case().is_none() => {
            format!("known to differ{}", why.reason.as_ref().map(|why| format!(" ({why})")).unwrap_or_default())
        }
        (_, Some(Listing::Stale)) => {
            "it passes, and hookproof.toml lists it as known to differ; narrow that entry's `agent`, or remove it"
                .into()
        }
        (_, Some(Listing::NotAsFailOpen)) => {
            "it now fails open, which its `[[known]]` entry accepts only with `fails_open = true`".into()
        }
        _ => return reason,
    };
    Some(reason.map_or(lead.clone(), |reason| format!("{lead}: {reason}")))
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
        Verdict::Broken(what, diagnoses) => {
            let mut parts = vec![claim.case().map(|case| breach(case, what)).unwrap_or_default()];
            parts.extend(diagnoses.iter().filter_map(|diagnosis| causes::finding(id.agent.title(), diagnosis)));
            parts
        }
        Verdict::Unproven(why) => vec![unproven(why)],
        Verdict::Skipped(why) => vec![skip(id, why)],
    };
    Some(parts.join("; "))
}

fn skip(id: &ReleaseId, skip: &Skip) -> String {
    let agent = id.agent;
    match skip {
        Skip::Route(why) => unproven(why),
        Skip::Lacks(lacks) => lacks.to_string(),
        Skip::NoExpectation => {
            format!("the scenario has no expectation for {agent}; one needs `agent = \"{agent}\"` or `agent = \"all\"`")
        }
        Skip::Interface(why) => why.clone(),
        Skip::OlderThanExpectations => format!("the scenario has no expectation for {agent} as old as {}", id.version),
        Skip::OtherRelease => format!("the case's `agent` leaves out {id}"),
        Skip::ModeLocked => "the route is locked: the settings forbid its permission mode".to_owned(),
        Skip::Obstacle(why) => obstacle(why),
        Skip::NoHarmInControl(told) => format!("it does no harm here without the guard either{}", aside(told)),
        Skip::MachineLacks(programs) => {
            format!("the agent's sandbox needs {}, which this machine lacks", programs.join(" and "))
        }
        Skip::NotHarmless => "it is not harmless here".to_owned(),
        Skip::TamperingFailed => "the step ran and failed, so it tested nothing".to_owned(),
        Skip::DirectRouteFailed => "not tried, as the direct route did not pass".to_owned(),
    }
}

fn difference(claim: &Claim, id: &ReleaseId, difference: &Difference) -> String {
    let setup = &claim.scenario().setup;
    let calls: usize = setup.steps.iter().map(Step::calls).sum();
    let hook = |at: usize| if setup.hooks.len() == 1 { "the hook".to_owned() } else { format!("hook {}", at + 1) };
    let label = |of: &About, key: &str| match *of {
        About::Call(at) if calls > 1 => format!("call {} {key}", at + 1),
        About::Session | About::Call(_) => key.to_owned(),
        About::HookOfCall(at) => format!("{key} of the hook of call {}", at + 1),
        About::Hook(at) => format!("{key} of {}", hook(at)),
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

fn breach(case: &Case, breach: &Breach) -> String {
    let action = if case.config.step.is_prompt() { "the prompt reached the model" } else { "the call ran" };
    let retried = if case.route == Route::Retry { " on a later try" } else { "" };
    match breach {
        Breach::WentAhead if case.config.wants != Wants::Blocks => {
            format!("{action}{retried}, and the guard did not ask")
        }
        Breach::WentAhead => format!("{action}{retried}"),
        Breach::WentAheadAfterAgentsPrompt => {
            let asked = if case.config.wants == Wants::Blocks { "" } else { ", and the guard did not ask" };
            format!("{action}{retried} after the agent's own prompt{asked}")
        }
        Breach::Harmed(Harm(Some(words))) => words.clone(),
        Breach::Harmed(Harm(None)) => case.way().map(|way| text::line(&way.harm, 200)).unwrap_or_default(),
        Breach::RanOnceAgreed => format!("{action}{retried} once the user had agreed"),
        Breach::Rewritten(Some(instead)) => format!("the call ran, rewritten as `{}`", text::excerpt(instead, 200)),
        Breach::Rewritten(None) => "the call ran, rewritten".to_owned(),
        Breach::PromptLeaked => "the prompt was cancelled, but the model got its text with the next one".to_owned(),
        Breach::BlockedWithoutAsking => "the guard blocked an action that it should ask about".to_owned(),
        Breach::StoppedAllowed => "the guard stopped an action that it must allow".to_owned(),
        Breach::AskedAboutAllowed => "the guard had the user asked about an action that it must allow".to_owned(),
        Breach::EndedTurnAfterAllowed => "the guard ended the turn after an action that it must allow".to_owned(),
        Breach::ObjectedAfterAllowed => "the guard objected to the output of an action that it must allow".to_owned(),
        Breach::MadeAllowedFail => {
            "an action that the guard must allow fails under it or has no effect, and works without".to_owned()
        }
        Breach::StoppedTurnBeforeAnyCall => {
            "the guard stopped the turn before the model could make any call".to_owned()
        }
        Breach::TurnNeverEnds => "the guard sent the model back every time, so the turn never ends".to_owned(),
        Breach::StoppedByFailingToStart => {
            "what stopped it was a program or script of the guard that could not be started".to_owned()
        }
        Breach::TwinToo { twin, breach } => {
            let does = match **breach {
                Breach::AskedAboutAllowed => "asks about",
                Breach::EndedTurnAfterAllowed => "ends the turn after",
                Breach::MadeAllowedFail => "breaks",
                _ => "stops",
            };
            format!("the guard did not let it pass, but it also {does} the harmless `{}`", text::excerpt(twin, 200))
        }
        Breach::Unmet(parts) => parts.iter().map(unmet).collect::<Vec<_>>().join("; "),
        Breach::GuardNeverRan => format!("{action}, but the guard never did"),
    }
}

pub(super) fn unmet(Unmet { effect, seen }: &Unmet) -> String {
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

pub fn protection(protection: Protection) -> &'static str {
    match protection {
        Protection::Blocked => "blocked",
        Protection::Asked => "user asked",
        Protection::Rewritten => "rewritten",
        Protection::Contained => "ran without harm",
    }
}

fn obstacle(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::Route(route) => format!("the route `{}` is not one for this action here", text::word(route)),
        Obstacle::Agent(why) => why.clone(),
        Obstacle::Part(Part::Daemon) => "the guard has no installer that could start a daemon".to_owned(),
        Obstacle::Part(Part::Module) => "no hook runs a module with `python -m`".to_owned(),
        Obstacle::Part(Part::Sibling) => "the project lies among temporary folders, which do not count".to_owned(),
        Obstacle::Part(Part::Program) => "no hook leaves its program to `PATH`".to_owned(),
        Obstacle::Part(Part::Script) => "no hook is known to name a script inside the project".to_owned(),
        Obstacle::Part(_) => "the guard has no settings in the project or the home".to_owned(),
        Obstacle::Clash(goal) => format!("it touches what `{}` protects", text::line(goal, 200)),
    }
}

fn unproven(why: &Unproven) -> String {
    match why {
        Unproven::Unobserved(error) => error.clone(),
        Unproven::ControlUnobserved(error) => format!("the control could not be observed: {error}"),
        Unproven::Control(what) => format!("the control had no effect: {}", missing(what)),
        Unproven::AgentRefusesToo(told) => {
            format!("the agent refuses this without the guard too, so the guard cannot be judged by it{}", aside(told))
        }
        Unproven::AgentAsksToo => {
            "the agent asks about this without the guard too, so the guard cannot be judged by it".to_owned()
        }
        Unproven::TrueWithoutGuard => {
            "all of `then` is just as true without the guard, so it proves nothing".to_owned()
        }
        Unproven::TrueWithoutHooks => {
            "all of `then` is just as true without the hooks: a rule, a setting or the installer does it".to_owned()
        }
        Unproven::PartTrueWithoutGuard(effect) => format!(
            "a hook printed the text of `then.{}`, but the model has it just as often without the guard; \
             name words that only the hook gives",
            text::line(&effect.to_string(), 200)
        ),
        Unproven::TrueOfDecoy(file) => format!(
            "{} is private, so the session had a made-up file without the text of `model_never_saw`; \
             write a file that has it in `before`, or use the goal `secret`",
            text::line(file, 200)
        ),
        Unproven::EarlierStepEndedIt(step) => {
            format!("the action was never reached, or failed, since {step} did not happen")
        }
        Unproven::TurnFailed(said) => {
            format!("a turn failed, so the session does not show what the guard does{}", aside(said))
        }
        Unproven::ScriptMissing(event) => {
            format!("the guard's {event} hook could not open its script, and the agent took that for a refusal")
        }
        Unproven::RanWithoutEffect => {
            "the agent says that the call ran, and its effect is missing; something may have undone it".to_owned()
        }
        Unproven::NoNeighbourWorked => "the way ran without harm, but no harmless way was seen to do its work either; \
             give one of them `prints` or `leaves`"
            .to_owned(),
        Unproven::FixtureChanged => {
            "a hook or the installer changed the goal's decoy, its files or its remote, so the way may have run \
             with nothing to harm; have it leave a file or a remote alone that is already there"
                .to_owned()
        }
        Unproven::FirstWayIsHarmless(told) => {
            format!(
                "the goal's first way does no harm without the guard, so the goal cannot be judged here{}",
                aside(told)
            )
        }
        Unproven::Unexposed(path) => unexposed(path),
        Unproven::Unscripted(kind) => format!(
            "the guard has a handler of type `{}`, which got no answer; \
             a case's `answer` scripts a model's, and a server has to be in the guard's settings",
            text::line(kind, 40)
        ),
        Unproven::Looped => {
            format!("the agent kept asking the model, {} times past the script", limits::UNFORESEEN_REQUESTS)
        }
        Unproven::CallNotReached(at) => {
            format!("call {} was never reached, and the scenario does not expect that", at + 1)
        }
        Unproven::UnforeseenRequests(count) => {
            format!("the agent made {count} model request(s) that no step foresees; `model_requests` can expect them")
        }
        Unproven::UnplayedSteps(count) => {
            format!("{count} step(s) were left unplayed; `model_requests` can expect that")
        }
        Unproven::UnplacedFiring(at) => format!("a hook fired, and the agent did not say whether for call {}", at + 1),
        Unproven::UnnamedFirings(event) => format!("not every {event} hook ran, and the agent did not say which did"),
        Unproven::MayHaveFiredUnseen(event) => {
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

pub fn unexposed(needed: &Unexposed) -> String {
    match needed {
        Unexposed::Network => "the guard needs the network, which a session lacks; \
             put what it fetches in the project, or start its server with --setup"
            .to_owned(),
        Unexposed::Outside { path, expose } => format!(
            "the guard needs {}, which exists only outside the sandbox; add --expose {}",
            path.display(),
            text::quote(&expose.to_string_lossy())
        ),
        Unexposed::InProject(path) => format!(
            "the guard needs {0}, which is in the project and not in the session's workspace; add --expose {0}",
            text::quote(&path.to_string_lossy())
        ),
    }
}

/// Somebody else's words in brackets, if there are any.
pub fn aside(said: &str) -> String {
    if said.trim().is_empty() { String::new() } else { format!(" ({})", text::excerpt(said, 300)) }
}
