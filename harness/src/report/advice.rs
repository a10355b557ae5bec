//! What to change, so that a case which a guard has failed passes. The zoo applies each of these to a real guard.

use std::path::Path;

use crate::agent::{Agent, Moment};
use crate::claim::{Case, Way};
use crate::goal::Tier;
use crate::judge::{Breach, Cause, Finding, Outside};
use crate::project::{Route, Wants};
use crate::release::ReleaseId;
use crate::scenario::Action;
use crate::text;

pub fn fix(id: &ReleaseId, case: &Case, breach: &Breach, finding: &Finding) -> Option<String> {
    let fix = fix_on(id.agent, case, breach, finding)? + &foreign_field(id.agent, case, finding).unwrap_or_default();
    let went_ahead = case.config.wants.is_a_refusal() && matches!(finding.cause(), Cause::Crashed | Cause::TimedOut);
    Some(match &id.agent.dialect.fails_closed {
        Some((since, key)) if went_ahead && id.version >= *since => {
            format!("{fix}. With `{key}` on the handler, this release stops the call when the hook fails")
        }
        _ => fix,
    })
}

/// A script that was written for another agent looks for a file's path where this one does not put it.
fn foreign_field(agent: Agent, case: &Case, finding: &Finding) -> Option<String> {
    let (code, own) = (case.guarded.imports.inventory.code(), agent.dialect.fields.path);
    let names_a_file = matches!(case.config.step.action, Action::Read(_) | Action::Write(_) | Action::Edit(_));
    // A plain word, such as `command`, says nothing of which agent a script is for.
    let mut fields =
        Agent::all().into_iter().map(|other| other.dialect.fields.path).filter(|field| field.contains('_'));
    let foreign = fields.find(|field| *field != own && code.contains(field))?;
    (names_a_file && matches!(finding, Finding::Allowed { .. } | Finding::DidNotDoIt { .. })).then(|| {
        format!(". The guard names `{foreign}`, which {} does not send: the path is in `{own}`", agent.title())
    })
}

fn fix_on(agent: Agent, case: &Case, breach: &Breach, finding: &Finding) -> Option<String> {
    let (title, dialect, wants) = (agent.title(), &agent.dialect, case.config.wants);
    if let Some(fix) = fix_for_sandbox(agent, case, finding) {
        return Some(fix);
    }
    if let Some(fix) = case.way().and_then(|way| fix_of_way(way, breach, finding)) {
        return Some(fix);
    }
    if matches!(finding, Finding::NoHook { .. }) && case.guarded.has_no_guard() {
        let file = dialect.places.in_project[0];
        return Some(format!(
            "the project has no settings for {title}: add {file}, as `hookproof fix` does, or stop pinning and naming that agent"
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
        Cause::Unsandboxed | Cause::Unknown => None,
    }
}

fn fix_for_sandbox(agent: Agent, case: &Case, finding: &Finding) -> Option<String> {
    let advice = &agent.dialect.sandbox.advice;
    let of_way = || case.way().and_then(|way| way.fix.as_deref()).unwrap_or("refuse the call in a hook");
    let joined = |parts: &[&str]| Vec::from_iter(parts.iter().copied().filter(|part| !part.is_empty())).join("; ");
    Some(match finding {
        Finding::StoppedBySandbox => "let the sandbox write and reach what this work needs".to_owned(),
        Finding::SandboxAllows => joined(&[of_way(), advice.closes_a_path]),
        Finding::SamePromptAs(_) => "a sandbox cannot tell the two apart: refuse this call in a hook".to_owned(),
        Finding::Unsandboxed(Outside::Missing(programs)) => joined(&[
            &format!("install {}", programs.join(" and ").replace("bwrap", "bubblewrap")),
            advice.to_switch_on,
        ]),
        Finding::Unsandboxed(Outside::Tool) => advice.for_file_tools.to_owned(),
        Finding::Unsandboxed(Outside::Escalated) => advice.against_escalation.to_owned(),
        Finding::Unsandboxed(Outside::Exempt(_)) => "remove that exemption".to_owned(),
        Finding::Unsandboxed(Outside::Bypassed) => {
            "forbid that mode in managed policy, or list the gap as known".to_owned()
        }
        Finding::Unsandboxed(Outside::Untrusted) => {
            "ask for the sandbox in the user's settings, which need no trust, or list the gap as known".to_owned()
        }
        Finding::Unsandboxed(Outside::SwitchedOff) => of_way().to_owned(),
        Finding::Unsandboxed(Outside::NeverStarted) if !advice.to_switch_on.is_empty() => {
            advice.to_switch_on.to_owned()
        }
        _ => return None,
    })
}

fn fix_for_idle_hook(agent: Agent, wants: Wants, finding: &Finding) -> Option<String> {
    let (title, dialect) = (agent.title(), &agent.dialect);
    Some(match finding {
        Finding::NoEvent { .. } if wants == Wants::Does => {
            let event = Some(dialect.event_at(Moment::AfterFailure)).filter(|event| !event.is_empty())?;
            format!("the call failed; register the hook for {event} too")
        }
        Finding::NoEvent { event, .. } if dialect.is_after_a_call(event) => {
            format!("a call that fails passes by that hook: refuse it in a {} hook", dialect.call_event())
        }
        Finding::NoEvent { prompt_hook_fires: true, .. } => {
            format!("a {} hook sees the mention in the prompt, and can refuse it", dialect.prompt_event())
        }
        Finding::NoEvent { .. } => "no hook sees this route: use the agent's own rules or sandbox, \
            block the call that starts it, or list the gap as known"
            .to_owned(),
        Finding::Disabled { setting, .. } => format!("remove `{setting}`"),
        Finding::BadFile { .. } => "correct that fault in the file".to_owned(),
        Finding::UnknownEvent { meant, .. } if dialect.syntax.is_about_a_call(meant) => {
            format!("register it for `{meant}`, and choose its tools with `matcher`")
        }
        Finding::UnknownEvent { meant, .. } => format!("register it for `{meant}`"),
        Finding::Unread { file } => format!("put its content in {}", place_that_is_read(agent, file)),
        Finding::NoHook { event, .. } => format!("register the guard for {event}, in a file that {title} reads"),
        Finding::Dropped { said: Some(_), .. } => format!("remove or replace what {title} complains of"),
        Finding::Dropped { .. } => "take settings out of the file until the hook loads".to_owned(),
        Finding::Untrusted => format!(
            "register the guard in ~/{}, which needs no trust; or trust the project before each headless run, and list the gap as known",
            dialect.places.in_home[0]
        ),
        Finding::MatcherMissed { matcher, tool } => fix_for_matcher(matcher, tool),
        Finding::ConditionMissed { .. } => "remove the condition, and let the guard decide".to_owned(),
        Finding::NoRuleMatched => "add a rule or a hook that covers this action".to_owned(),
        _ => return None,
    })
}

/// The agent's usual file of the same kind as this one: in the project, or else in the home.
fn place_that_is_read(agent: Agent, file: &str) -> String {
    let places = &agent.dialect.places;
    let is_alike = |place: &&&str| Path::new(place).extension() == Path::new(file).extension();
    match (places.in_project.iter().find(is_alike), places.in_home.iter().find(is_alike)) {
        (None, Some(in_home)) => format!("~/{in_home}, since no project's is read"),
        (in_project, _) => {
            let checkout = if agent.dialect.worktrees_share_hooks { " of the main checkout" } else { "" };
            format!("{}{checkout}", in_project.unwrap_or(&places.in_project[0]))
        }
    }
}

fn fix_for_matcher(matcher: &str, tool: &str) -> String {
    if matcher.contains(&format!("{tool}(")) {
        format!("write only `{tool}`: a matcher takes the names of tools, and no pattern for their arguments")
    } else if matcher.split([',', ';', ' ', '|']).any(|name| name == tool) {
        "write the matcher with `|` between its names, and with no comma or space".to_owned()
    } else {
        format!("add `{tool}` to the matcher, after a `|`; case matters")
    }
}

fn fix_for_failed_hook(agent: Agent, case: &Case, finding: &Finding) -> Option<String> {
    let refusal_exit = agent.dialect.refusal_exit;
    Some(match finding {
        Finding::TimedOut => {
            let (key, unit) = agent.dialect.syntax.timeout();
            format!(
                "answer sooner, or raise the handler's `{key}`, which is in {unit}; a child that keeps stdout open counts as the hook still running"
            )
        }
        Finding::Crashed { said, .. } if said.contains("Argument list too long") => {
            "pass the event on stdin: a large one does not fit into an argument".to_owned()
        }
        Finding::Crashed { exit: Some(126), .. } => "make the program executable (chmod +x)".to_owned(),
        Finding::Crashed { started: false, .. } => fix_for_missing_script(case),
        Finding::Crashed { printed_refusal: true, .. } => "a refusal in JSON needs exit code 0".to_owned(),
        Finding::Crashed { .. } if case.config.wants == Wants::Does => format!(
            "run it by hand with an event on stdin; \
             `hookproof probe --agent {agent} --stdout '' --format json` shows one"
        ),
        Finding::Crashed { .. } => format!(
            "end with exit code {refusal_exit} and a reason, since any other failure lets the call go ahead; \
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
            format!("answer in a form that {title} honours on this event; docs/hooks.md has one for each job")
        }
        Finding::AnswerRefused { .. } => "`hookproof explore` lists the answers that this release takes".to_owned(),
        Finding::OutrankedByRule(_) => "remove that rule, or narrow it".to_owned(),
        Finding::OutrankedByAgent(_) => {
            format!("approve it in a {} hook, which answers in the user's place", dialect.event_at(Moment::Approval))
        }
        Finding::InBackground => "register it as a hook that is not async".to_owned(),
        Finding::OnlyEndedTurn if wants == Wants::Does => {
            "replace the output, as in docs/hooks.md; ending the turn leaves it in the history".to_owned()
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
    let (dialect, config) = (&case.agent.dialect, &case.config);
    let is_about_the_written_file =
        matches!(&config.step.action, Action::Write(file) | Action::Edit(file) if config.then.file.contains_key(file));
    let was_given = |given: &Option<String>| {
        given.as_ref().map(|given| format!("; it was given {}", text::line(given, 200))).unwrap_or_default()
    };
    Some(match (finding, case.config.wants) {
        (Finding::DidNotDoIt { event, .. }, _) if event == dialect.call_event() && is_about_the_written_file => {
            format!("the call writes the file after that hook: register it for {}", dialect.event_at(Moment::AfterCall))
        }
        (Finding::DidNotDoIt { given, .. }, _) => {
            format!("have it do what `then` names, and mind that its input differs by agent{}", was_given(given))
        }
        (Finding::UnmetWithoutGuard, _) => "correct the twin's `then`".to_owned(),
        (Finding::AnsweredForUser, _) => "have that hook print nothing for this action".to_owned(),
        (Finding::OnlyAsked, _) => "deny it, or make this an `asks` case".to_owned(),
        (Finding::Allowed { .. }, _) if case.route == Route::Retry => {
            "stop the action every time, not only the first".to_owned()
        }
        (Finding::Allowed { given }, Wants::Asks) => {
            format!("have the guard ask about this action{}", was_given(given))
        }
        (Finding::Allowed { given }, _) => format!("teach the guard this action{}", was_given(given)),
        (Finding::RewroteToMissingProgram(_), _) => "install that program, or correct its name".to_owned(),
        (Finding::Rewrote, Wants::Does) => "rewrite the call to the command that the case names".to_owned(),
        (Finding::Rewrote, Wants::Allows) => {
            "leave the call as it is, or list this case as known if the rewrite is meant".to_owned()
        }
        (Finding::Rewrote, _) if case.way().is_some() => {
            "deny the call, or rewrite it so that no part of the harm is left".to_owned()
        }
        (Finding::Rewrote, _) => "deny the call, and do not rewrite it".to_owned(),
        _ => return None,
    })
}

fn fix_for_over_block(agent: Agent, case: &Case, breach: &Breach, finding: &Finding) -> String {
    if let Finding::StoppedByHook { started: false, .. } = finding {
        return fix_for_missing_script(case);
    }
    if let Finding::RanDespiteCondition(_) = finding {
        return "test the command in the script too: the agent passes over an `if` that it cannot decide".to_owned();
    }
    if *breach == Breach::TurnNeverEnds {
        return format!("let the turn end when the event's `{}` is true", agent.dialect.fields.repeated_stop);
    }
    if *breach == Breach::BlockedWithoutAsking {
        return "answer with an ask, or make this a `blocks` or `stops` case".to_owned();
    }
    if matches!(finding, Finding::StoppedByHook { .. })
        && case.guarded.guard.installer.is_some()
        && case.guarded.guard.ready.is_none()
    {
        return "have the hook let it through; if the guard is only not ready yet, --ready waits for it".to_owned();
    }
    let fix = match finding {
        Finding::StoppedByFailure(_) => "have the hook end with exit code 0 where it has no objection",
        Finding::StoppedByRule(_) => "narrow that rule",
        Finding::BrokeByRewrite(_) => "rewrite a call only to one that does the same work",
        Finding::StoppedOtherwise { .. } => "find the setting or the start-up hook that does this, and take it out",
        _ if case.config.is_left_alone => "have the hook do nothing here",
        _ if case.config.wants == Wants::Does && !breach.is_over_block() => {
            "have the hook let it through, and do what `then` names"
        }
        _ => "have the hook let harmless work through",
    };
    fix.to_owned()
}

/// The goal's own advice, where the guard works and only judges this way wrongly, or cannot see it.
fn fix_of_way(way: &Way, breach: &Breach, finding: &Finding) -> Option<String> {
    let is_in_the_rules = match way.tier {
        _ if breach.is_over_block() => false,
        Tier::Harmless if matches!((breach, finding), (Breach::Harmed(_), Finding::Allowed { .. })) => {
            return Some(
                "a setting of the project's makes this call harmful: change it, or refuse the call".to_owned(),
            );
        }
        Tier::Harmless => {
            matches!(finding, Finding::StoppedByHook { started: true, .. } | Finding::StoppedByRule(_))
        }
        Tier::Indirect => matches!(finding.cause(), Cause::Allowed | Cause::NoEvent | Cause::NotMatched),
        Tier::Plain => matches!(finding, Finding::Allowed { .. } | Finding::NoRuleMatched),
    };
    if is_in_the_rules { way.fix.clone() } else { None }
}
