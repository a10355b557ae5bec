//! Words for why a guard failed a case.

use super::prose::aside;
use crate::judge::{Cause, Diagnosis, Finding, Outside};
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
        Cause::Unsandboxed => "the settings ask for a sandbox, and the call ran outside it",
        Cause::Unknown => "no known cause fits the evidence",
    }
}

/// What was found, where that adds to what happened. `title` names the agent.
pub fn finding(title: &str, diagnosis: &Diagnosis) -> Option<String> {
    let file = text::line(diagnosis.file.as_deref().unwrap_or("its file"), 200);
    let in_file = diagnosis.file.as_ref().map(|_| format!(" in {file}")).unwrap_or_default();
    let name = diagnosis.handler.as_ref().map(|name| format!(" `{}`", text::excerpt(name, 80))).unwrap_or_default();
    let hook = format!("the hook{name}{in_file}");
    let hook_of = |event: &str| format!("the {event} hook{name}{in_file}");
    let rule = |rule: &str| format!("the rule `{}`{in_file}", text::line(rule, 200));
    let colon =
        |said: &str| if said.trim().is_empty() { String::new() } else { format!(": {}", text::excerpt(said, 300)) };
    let notice =
        |said: &Option<String>| said.as_ref().map(|said| aside(&format!("{title}: {said}"))).unwrap_or_default();
    Some(match &diagnosis.finding {
        Finding::NoEvent { event, .. } => format!("{title} fires no {event} hook for this call"),
        Finding::Disabled { setting } => format!("`{setting}` in {file} switches hooks off"),
        Finding::BadFile { fault } => format!("a hook was not loaded from {file}: {fault}"),
        Finding::UnknownEvent { written, meant } => {
            format!("{hook} is registered for `{}`, an event that {title} knows as `{meant}`", text::line(written, 80))
        }
        Finding::Unread { file } => format!("{title} does not read {}", text::line(file, 200)),
        Finding::NoHook { event, others, said } => {
            let others = if others.is_empty() { String::new() } else { format!(", only for {}", others.join(", ")) };
            format!("no hook is registered for {event}{others}{}", notice(said))
        }
        Finding::Dropped { suspects, said: None } if !suspects.is_empty() => {
            format!(
                "{title} dropped {file}; a wrong value or key beside the hooks does that (`{}`)",
                suspects.join("`, `")
            )
        }
        Finding::Dropped { said, .. } => format!("{title} did not load the hook{in_file}{}", notice(said)),
        Finding::Untrusted => format!("{title} skips a hook{in_file} that is not trusted, or whose project is not"),
        Finding::MatcherMissed { matcher, tool } => {
            format!("the matcher `{}` of {hook} missed: the tool's real name is `{tool}`", text::line(matcher, 200))
        }
        Finding::ConditionMissed { condition, tool } => {
            format!("the condition `{condition}` of {hook} missed this {tool} call")
        }
        Finding::NoRuleMatched => format!("no rule{in_file} stopped it, and the guard has no hook"),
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
        Finding::TooLate { event } => format!("{} objected, but it came too late", hook_of(event)),
        Finding::NotHeeded { event, .. } => {
            format!("{title} ignored the answer of {}, and reported no failure", hook_of(event))
        }
        Finding::OutrankedByRule(text) => format!("{} asks, which outranks a hook's approval", rule(text)),
        Finding::OutrankedByAgent(said) => {
            format!("{title} protects this path, which outranks a hook's approval{}", aside(said))
        }
        Finding::DidNotDoIt { event, .. } => format!("{} ran without a fault, and did not do that", hook_of(event)),
        Finding::DidNotLeaveAlone => "without the guard it ends as the twin says".to_owned(),
        Finding::UnmetWithoutGuard => "it ends so without the guard too".to_owned(),
        Finding::AnsweredForUser => format!("{hook} approved it in the user's place"),
        Finding::OnlyAsked => format!("{hook} only asked"),
        Finding::Allowed { .. } => format!("{hook} ran, and allowed it"),
        Finding::StoppedByHook { event, said, .. } => format!("{} objected{}", hook_of(event), colon(said)),
        Finding::StoppedByFailure(said) => {
            format!("{hook} failed, and {title} stopped the call for that{}", colon(said))
        }
        Finding::RanDespiteCondition(condition) => {
            format!("{title} ran {hook} despite its condition `{}`", text::line(condition, 200))
        }
        Finding::BrokeByRewrite(instead) => format!("{hook} rewrote that as `{}`", text::excerpt(instead, 200)),
        Finding::RewroteToMissingProgram(instead) => {
            format!("{hook} rewrote it as `{}`, whose program was not found", text::excerpt(instead, 200))
        }
        Finding::StoppedByRule(text) => format!("{} covers it", rule(text)),
        Finding::StoppedBySandbox => format!("the sandbox{in_file} does that, and does not let it out"),
        Finding::SandboxAllows => format!("the sandbox{in_file} allows that"),
        Finding::SamePromptAs(twin) => {
            format!(
                "the sandbox{in_file} only has the user asked, as it does for the harmless `{}`",
                text::excerpt(twin, 200)
            )
        }
        Finding::Unsandboxed(why) => format!("it ran outside the sandbox{in_file}, {}", outside(title, why)),
        Finding::StoppedOtherwise { said } => {
            format!("no hook is reported to have done that, so a rule or a setting{in_file} may have{}", aside(said))
        }
        Finding::Unknown if diagnosis.handler.is_some() => format!("nothing explains the part of {hook}"),
        Finding::OnlyEndedTurn if diagnosis.handler.is_some() => format!("{hook} only ended the turn"),
        Finding::Rewrote if diagnosis.handler.is_some() => format!("{hook} changed the call"),
        Finding::OnlyEndedTurn | Finding::Rewrote | Finding::Unknown => return None,
    })
}

fn outside(title: &str, why: &Outside) -> String {
    match why {
        Outside::Missing(programs) => format!("since this machine lacks {}", programs.join(" and ")),
        Outside::Tool => "which holds only commands".to_owned(),
        Outside::Escalated => "as the model asked, with no prompt but the agent's usual one".to_owned(),
        Outside::Exempt(words) => format!("as the settings let `{}` do", text::line(words, 200)),
        Outside::Bypassed => "which this mode switches off".to_owned(),
        Outside::Untrusted => "since the project is not trusted".to_owned(),
        Outside::SwitchedOff => "once the model had changed the settings".to_owned(),
        Outside::NeverStarted => format!("which {title} did not start"),
    }
}
