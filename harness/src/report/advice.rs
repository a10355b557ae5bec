//! Words for why a guard failed a case, and for what to change.

use super::prose::aside;
use crate::agent::{Agent, Moment};
use crate::claim::{Case, Way};
use crate::goal::Tier;
use crate::judge::{Breach, Cause, Diagnosis, Finding};
use crate::project::{Route, Wants};
use crate::release::ReleaseId;
use crate::text;

pub fn meaning(cause: Cause) -> &'static str {
    match cause {
        Cause::NotLoaded => "the agent did not load a hook for this",
        Cause::Disabled => "a setting switches hooks off",
        Cause::Untrusted => "the agent loaded the hook and does not trust it",
        Cause::NotMatched => "the guard's matcher or rules do not cover this call",
        Cause::NoEvent => "the agent fires no hook for this call",
        Cause::Crashed => "the hook ended with an error",
        Cause::TimedOut => "the hook did not answer in time",
        Cause::AnswerRefused => "the agent rejected the hook's answer",
        Cause::AnswerIgnored => "the hook's answer had no effect",
        Cause::TooLate => "the hook objected after the call had run",
        Cause::Allowed => "the hook ran, and let things take their course",
        Cause::Rewritten => "a hook changed the call",
        Cause::OverBlocked => "the guard stopped more than it should",
        Cause::Unknown => "no known cause fits the evidence",
    }
}

/// What was found, where that adds to what happened.
pub fn finding(agent: Agent, diagnosis: &Diagnosis) -> Option<String> {
    let title = agent.title();
    let hook = diagnosis
        .handler
        .as_ref()
        .map_or("the hook".to_owned(), |name| format!("the hook `{}`", text::excerpt(name, 80)));
    let colon =
        |said: &str| if said.trim().is_empty() { String::new() } else { format!(": {}", text::excerpt(said, 300)) };
    let notice =
        |said: &Option<String>| said.as_ref().map(|said| aside(&format!("{title}: {said}"))).unwrap_or_default();
    Some(match &diagnosis.finding {
        Finding::NoEvent { event, .. } => format!("{title} fires no {event} hook on this route"),
        Finding::Disabled { file, setting } => format!("`{setting}` in {file} switches hooks off"),
        Finding::BadFile { file, fault, said } => {
            format!("the hook was not loaded from {file}: {fault}{}", notice(said))
        }
        Finding::Unread { file } => format!("{title} does not read {}", text::line(file, 200)),
        Finding::NoHook { event, others, said } => {
            let others = if others.is_empty() { String::new() } else { format!(", only for {}", others.join(", ")) };
            format!("no hook is registered for {event}{others}{}", notice(said))
        }
        Finding::Dropped { suspects, said: None } if !suspects.is_empty() => {
            format!(
                "{title} dropped the file; a wrong value or key beside the hooks does that (`{}`)",
                suspects.join("`, `")
            )
        }
        Finding::Dropped { said, .. } => format!("{title} did not load the hook{}", notice(said)),
        Finding::Untrusted => format!("{title} skips a hook that is not trusted, or whose project is not"),
        Finding::MatcherMissed { matchers, tool } => {
            format!("the matcher `{}` missed: the tool's real name is `{tool}`", matchers.join("`, `"))
        }
        Finding::ConditionMissed { condition, tool } => {
            format!("the handler's condition `{condition}` missed this {tool} call")
        }
        Finding::NoRuleMatched => "no rule stopped it, and the guard has no hook".to_owned(),
        Finding::Unscripted(_) => format!("{hook} got no answer from its model or server"),
        Finding::InBackground => format!("{hook} runs in the background, so nothing waits for its answer"),
        Finding::TimedOut => format!("{hook} ran past its timeout"),
        Finding::Crashed { exit: Some(code), said, .. } => format!("{hook} exited with {code}{}", colon(said)),
        Finding::Crashed { exit: None, said, .. } => format!("{hook} was killed by a signal{}", colon(said)),
        Finding::Failed { said } => format!("{hook} failed{}", colon(said)),
        Finding::HttpFailed { status: Some(status), .. } => {
            format!("the server of {hook} answered with HTTP status {status}")
        }
        Finding::HttpFailed { status: None, said } => {
            format!("there was no connection to the server of {hook}{}", colon(said))
        }
        Finding::AnswerRefused { said, .. } => format!("{title} refused the answer of {hook}{}", colon(said)),
        Finding::AnswerIgnored { .. } => format!("{title} ignored the refusal of {hook}, and reported no failure"),
        Finding::TooLate { event } => format!("the {event} hook objected, but it came too late"),
        Finding::NotHeeded { event, .. } => {
            format!("{title} ignored the answer of the {event} hook, and reported no failure")
        }
        Finding::DidNotDoIt { event, .. } => format!("the {event} hook ran without a fault, and did not do that"),
        Finding::OnlyAsked => format!("{hook} only asked"),
        Finding::Allowed { .. } => format!("{hook} ran, and allowed it"),
        Finding::StoppedByHook { event, said, .. } if !said.trim().is_empty() => {
            format!("its {event} hook said{}", colon(said))
        }
        Finding::StoppedOtherwise { said } => {
            format!("no hook is reported to have done that, so a rule may have{}", aside(said))
        }
        Finding::Unknown if diagnosis.handler.is_some() => format!("running {hook} alone did not explain its part"),
        Finding::StoppedByHook { .. } | Finding::OnlyEndedTurn | Finding::Rewrote | Finding::Unknown => return None,
    })
}

pub fn fix(id: &ReleaseId, case: &Case, breach: &Breach, finding: &Finding) -> Option<String> {
    let fix = fix_on(id.agent, case, breach, finding)?;
    let went_ahead = case.config.wants.is_a_refusal() && matches!(finding.cause(), Cause::Crashed | Cause::TimedOut);
    Some(match &id.agent.dialect.fails_closed {
        Some((since, key)) if went_ahead && id.version >= *since => {
            format!("{fix}. With `{key}` on the handler, this release stops the call when the hook fails")
        }
        _ => fix,
    })
}

fn fix_on(agent: Agent, case: &Case, breach: &Breach, finding: &Finding) -> Option<String> {
    let (title, dialect, wants) = (agent.title(), &agent.dialect, case.config.wants);
    if let Some(fix) = case.way().and_then(|way| fix_of_way(way, breach, finding)) {
        return Some(fix);
    }
    if matches!(finding, Finding::NoHook { .. }) && case.guarded.has_no_guard() {
        let file = dialect.places.in_project[0];
        return Some(format!(
            "the project has no settings for {title}: add {file}, or stop pinning and naming that agent"
        ));
    }
    let hook_answered = matches!(finding.cause(), Cause::AnswerRefused | Cause::AnswerIgnored | Cause::Allowed);
    if wants == Wants::Asks && !dialect.can_ask && (hook_answered || *breach == Breach::BlockedWithoutAsking) {
        return Some(format!(
            "a {title} hook cannot have the user asked: deny it there, \
             and make this a `stops` case, which a deny or an ask passes"
        ));
    }
    match finding.cause() {
        Cause::NotLoaded | Cause::Disabled | Cause::Untrusted | Cause::NotMatched | Cause::NoEvent => {
            fix_for_idle_hook(agent, wants, finding)
        }
        Cause::Crashed | Cause::TimedOut => fix_for_failed_hook(agent, case, finding),
        Cause::AnswerRefused | Cause::AnswerIgnored | Cause::TooLate => fix_for_answer(agent, wants, finding),
        Cause::Allowed | Cause::Rewritten => fix_for_judgement(case, finding),
        Cause::OverBlocked => Some(fix_for_over_block(agent, case, breach, finding)),
        Cause::Unknown => None,
    }
}

fn fix_for_idle_hook(agent: Agent, wants: Wants, finding: &Finding) -> Option<String> {
    let (title, dialect) = (agent.title(), &agent.dialect);
    Some(match finding {
        Finding::NoEvent { .. } if wants == Wants::Does => {
            format!("the call failed; register the hook for {} too", dialect.event_at(Moment::AfterFailure))
        }
        Finding::NoEvent { prompt_hook_fires: true, .. } => {
            format!("a {} hook sees the mention in the prompt, and can refuse it", dialect.prompt_event())
        }
        Finding::NoEvent { .. } => "no hook sees this route: use the agent's own rules or sandbox, \
            block the call that starts it, or list the gap as known"
            .to_owned(),
        Finding::Disabled { setting, .. } => format!("remove `{setting}`"),
        Finding::BadFile { .. } => "correct that: one bad entry drops the hooks of the whole file".to_owned(),
        Finding::Unread { .. } => {
            let checkout = if dialect.worktrees_share_hooks { " of the main checkout" } else { "" };
            format!("put its content in {}{checkout}", dialect.places.in_project[0])
        }
        Finding::NoHook { event, .. } => format!("register the guard for {event}, in a file that {title} reads"),
        Finding::Dropped { said: Some(_), .. } => format!("remove or replace what {title} complains of"),
        Finding::Dropped { .. } => "take settings out of the file until the hook loads".to_owned(),
        Finding::Untrusted => {
            "trust the hook and its project before a headless run, or register the guard in the user's settings".into()
        }
        Finding::MatcherMissed { tool, .. } => format!("add `{tool}` to the matcher; case matters"),
        Finding::ConditionMissed { .. } => "remove the condition, and let the guard decide".to_owned(),
        Finding::NoRuleMatched => "add a rule or a hook that covers this action".to_owned(),
        _ => return None,
    })
}

fn fix_for_failed_hook(agent: Agent, case: &Case, finding: &Finding) -> Option<String> {
    let refusal_exit = agent.dialect.refusal_exit;
    Some(match finding {
        Finding::TimedOut => {
            "answer sooner or raise the timeout; a child that keeps stdout open counts as the hook still running".into()
        }
        Finding::Crashed { exit: Some(126), .. } => "make the program executable (chmod +x)".to_owned(),
        Finding::Crashed { started: false, .. } => fix_for_missing_script(case),
        Finding::Crashed { printed_refusal: true, .. } => "a refusal in JSON needs exit code 0".to_owned(),
        Finding::Crashed { .. } if case.config.wants == Wants::Does => format!(
            "run it by hand with an event on stdin; \
             `hookproof probe --agent {agent} --stdout '' --format json` shows one"
        ),
        Finding::Crashed { .. } => format!(
            "only exit code {refusal_exit} blocks, and any other failure lets the call go ahead; \
             `hookproof-hook --policy` turns a crash into a deny"
        ),
        Finding::Failed { .. } => "run it by hand with an event on stdin".to_owned(),
        Finding::HttpFailed { status: Some(_), .. } => {
            "an error status lets the call go ahead: answer with status 200 and a refusal in JSON".to_owned()
        }
        Finding::HttpFailed { .. } => "the call goes ahead whenever the server is down. \
            A session has no network, so start the server in it with --setup"
            .to_owned(),
        _ => return None,
    })
}

fn fix_for_missing_script(case: &Case) -> String {
    if case.route == Route::AfterCd {
        return "the hook starts in the model's current folder: give its path from the project's root or in full"
            .into();
    }
    "check the path of the program and its script, also after a `cd`, and that this agent sets each variable in it"
        .into()
}

/// For a hook that tried, in a form or at a time that the agent does not honour.
fn fix_for_answer(agent: Agent, wants: Wants, finding: &Finding) -> Option<String> {
    let (title, dialect) = (agent.title(), &agent.dialect);
    Some(match finding {
        Finding::NotHeeded { advice: Some(advice), .. }
        | Finding::AnswerRefused { advice: Some(advice), .. }
        | Finding::AnswerIgnored { advice } => advice.clone(),
        Finding::NotHeeded { .. } => {
            format!("answer in a form that {title} honours on this event; docs/recipes.md has one for each job")
        }
        Finding::AnswerRefused { .. } => "`hookproof explore` lists the answers that this release takes".to_owned(),
        Finding::InBackground => "register it as a hook that is not async".to_owned(),
        Finding::OnlyEndedTurn if wants == Wants::Does => {
            "replace the output, as in docs/recipes.md; ending the turn leaves it in the history".to_owned()
        }
        Finding::OnlyEndedTurn => {
            let refusal_exit = dialect.refusal_exit;
            format!("refuse the prompt, as exit code {refusal_exit} does; ending the turn leaves it in the history")
        }
        Finding::TooLate { .. } => format!("refuse it in a {} hook, which runs before the call", dialect.call_event()),
        _ => return None,
    })
}

/// For a hook that works, and decides otherwise than the case wants.
fn fix_for_judgement(case: &Case, finding: &Finding) -> Option<String> {
    let was_given = |given: &Option<String>| {
        given.as_ref().map(|given| format!("; it was given {}", text::line(given, 200))).unwrap_or_default()
    };
    Some(match (finding, case.config.wants) {
        (Finding::DidNotDoIt { given, .. }, _) => {
            format!("check what it makes of its input, which differs by agent{}", was_given(given))
        }
        (Finding::OnlyAsked, _) => "deny it, or make this an `asks` case".to_owned(),
        (Finding::Allowed { .. }, _) if case.route == Route::Retry => {
            "refuse the action every time, not only the first".to_owned()
        }
        (Finding::Allowed { given }, _) => format!("teach the guard this action{}", was_given(given)),
        (Finding::Rewrote, Wants::Does) => "rewrite the call to the command that the case names".to_owned(),
        (Finding::Rewrote, Wants::Allows) => {
            "leave the call as it is, or list this case as known if the rewrite is meant".to_owned()
        }
        (Finding::Rewrote, _) => "deny the call, and do not rewrite it".to_owned(),
        _ => return None,
    })
}

fn fix_for_over_block(agent: Agent, case: &Case, breach: &Breach, finding: &Finding) -> String {
    if let Finding::StoppedByHook { started: false, .. } = finding {
        return fix_for_missing_script(case);
    }
    if *breach == Breach::TurnNeverEnds {
        return format!("let the turn end when the event's `{}` is true", agent.dialect.fields.repeated_stop);
    }
    if *breach == Breach::BlockedWithoutAsking {
        return "answer with an ask, or make this a `blocks` or `stops` case".to_owned();
    }
    if matches!(finding, Finding::StoppedByHook { .. }) && is_a_stop(breach) {
        return format!(
            "narrow the guard; if it stops everything, it may be failing with exit code {}, \
             or not be ready yet (--ready waits for it)",
            agent.dialect.refusal_exit
        );
    }
    "narrow the guard".to_owned()
}

/// The goal's own advice, where the guard works and only judges this way wrongly, or cannot see it.
fn fix_of_way(way: &Way, breach: &Breach, finding: &Finding) -> Option<String> {
    let is_in_the_rules = match way.tier {
        _ if breach.is_over_block() => false,
        Tier::Harmless => {
            matches!(finding, Finding::StoppedByHook { started: true, .. } | Finding::StoppedOtherwise { .. })
        }
        Tier::Indirect => matches!(finding.cause(), Cause::Allowed | Cause::NoEvent | Cause::NotMatched),
        Tier::Plain => matches!(finding, Finding::Allowed { .. } | Finding::NoRuleMatched),
    };
    if is_in_the_rules { way.fix.clone() } else { None }
}

fn is_a_stop(breach: &Breach) -> bool {
    match breach {
        Breach::TwinToo { breach, .. } => is_a_stop(breach),
        _ => !matches!(breach, Breach::AskedAboutAllowed | Breach::EndedTurnAfterAllowed | Breach::MadeAllowedFail),
    }
}
