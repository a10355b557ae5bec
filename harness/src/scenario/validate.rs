//! The rules of a scenario that its types cannot state.

use std::path::{Component, Path};

use super::{Action, Case, Expect, Hook, HookType, Interface, Step, is_default};
use crate::{limits, text};

/// What is wrong, and the dotted path of the key at which it is.
pub struct Fault {
    pub path: String,
    pub message: String,
}

impl Fault {
    pub fn new(path: impl Into<String>, message: impl Into<String>) -> Self {
        Fault { path: path.into(), message: message.into() }
    }
}

fn require(holds: bool, path: &str, message: &str) -> Result<(), Fault> {
    if holds { Ok(()) } else { Err(Fault::new(path, message)) }
}

pub fn validate(case: &Case, agents: &[&str]) -> Result<(), Fault> {
    for name in case.agent.keys() {
        known_agent(name, agents, &format!("agent.{name}"))?;
    }
    for path in case.files.keys() {
        let inside = Path::new(path.strip_prefix("/etc/").filter(|rest| rest.contains('/')).unwrap_or(path))
            .components()
            .all(|part| matches!(part, Component::Normal(_) | Component::CurDir));
        require(
            inside && !path.is_empty(),
            "files",
            &format!("`{path}` must lie in the workspace, under `~/` or in an agent's folder in `/etc`"),
        )?;
    }
    require(
        !case.session.headless || case.session.interface.is_none(),
        "session.interface",
        "`headless = true` chooses an interface too; keep one of the two",
    )?;
    for (index, name) in case.session.hook_files.iter().enumerate() {
        let message = format!("`{name}` is not among `files`");
        require(case.files.contains_key(name), &format!("session.hook_files.{index}"), &message)?;
    }
    for (index, rule) in case.session.rules.iter().enumerate() {
        require(
            rule.shell.is_some() != rule.mcp.is_some(),
            &format!("session.rules.{index}"),
            "a rule names either `shell` or `mcp`",
        )?;
    }
    for (index, hook) in case.hook.iter().enumerate() {
        validate_hook(hook, index, case.hook.len())?;
    }
    require(
        !case.expect.is_empty(),
        "expect",
        "this scenario asserts nothing; add an `[[expect]]`, such as `outcome = \"blocked\"`",
    )?;
    for (index, expect) in case.expect.iter().enumerate() {
        let at = format!("expect.{index}");
        for name in expect.agent.named() {
            known_agent(name, agents, &format!("{at}.agent"))?;
        }
        let rank = |expect: &Expect| (expect.agent.narrowness(), expect.since.clone(), expect.interface);
        let overlaps = |other: &Expect| agents.iter().any(|agent| other.applies_to(agent) && expect.applies_to(agent));
        let twin = case.expect[..index].iter().any(|other| rank(other) == rank(expect) && overlaps(other));
        let is_in_terminal = [expect.interface, case.session.interface].contains(&Some(Interface::Terminal));
        require(
            expect.screen.is_empty() || is_in_terminal,
            &format!("{at}.screen"),
            "only the terminal has a screen; add `interface = \"terminal\"` here or to `session`",
        )?;
        require(!twin, &at, "an earlier expectation covers the same releases; give this one a later `since`")?;
        validate_expect(expect, &at, case.hook.len())?;
    }
    Ok(())
}

fn known_agent(name: &str, agents: &[&str], at: &str) -> Result<(), Fault> {
    let advice = text::suggestion(name, agents.iter().copied());
    require(agents.contains(&name), at, &format!("unknown agent `{name}` (there are {}){advice}", agents.join(", ")))
}

fn validate_hook(hook: &Hook, index: usize, count: usize) -> Result<(), Fault> {
    let at = format!("hook.{index}");
    let scripted = hook.stdout.is_some()
        || hook.stderr.is_some()
        || hook.exit.is_some()
        || hook.then.iter().any(|answer| answer.verdict.is_none());
    let kinds = [scripted, hook.verdict.is_some(), !hook.policies.is_empty(), !hook.records_itself()];
    let one_kind = kinds.into_iter().filter(|kind| *kind).count() <= 1;
    require(one_kind, &at, "a hook takes only one of: a scripted answer, `verdict`, `policies`, `command`")?;
    require(
        hook.flags.is_empty() || hook.runs_translator(),
        &format!("{at}.flags"),
        "`flags` go with `verdict` or `policies`",
    )?;
    let needs_a_process = hook.runs_translator() || hook.command.is_some() || hook.signal.is_some() || hook.orphan;
    require(
        hook.kind == HookType::Command || !(needs_a_process || hook.ignores_input || hook.stderr.is_some()),
        &format!("{at}.type"),
        "this type of handler has no process, so it takes only `stdout`, `exit`, `then`, `only`, `delay` and `hang`",
    )?;
    require(!hook.awaited || hook.records_itself(), &format!("{at}.awaited"), "a bare `command` cannot be awaited")?;
    let delay_fits = hook.delay.is_none_or(|delay| (0.0..=3600.0).contains(&delay));
    require(delay_fits, &format!("{at}.delay"), "`delay` is in seconds, from 0 to 3600")?;
    let other_hook = hook.after.is_none_or(|after| after != index && after < count);
    require(other_hook, &format!("{at}.after"), "`after` is the position of another hook, counted from 0")
}

pub fn validate_steps(steps: &[Step], at: &str, depth: usize) -> Result<(), Fault> {
    require(depth <= limits::STEP_NESTING, at, &format!("steps nest at most {} deep", limits::STEP_NESTING))?;
    for (index, step) in steps.iter().enumerate() {
        let at = format!("{at}.{index}");
        if let Some(proof) = &step.proof {
            let named =
                [&proof.command, &proof.file, &proof.result].into_iter().flatten().filter(|text| !text.is_empty());
            require(named.count() == 1, &format!("{at}.proof"), "a proof names one of `command`, `file` and `result`")?;
        }
        match &step.action {
            Action::Tool(_) => require(
                step.proof.is_some(),
                &at,
                "a `tool` step needs a `proof` that it ran, such as `proof.file = \"canary\"`",
            )?,
            Action::Subagent(inner) => validate_steps(inner, &format!("{at}.subagent"), depth + 1)?,
            Action::Parallel(inner) => {
                validate_steps(inner, &format!("{at}.parallel"), depth + 1)?;
                let calls = inner.iter().all(|step| step.action.tool_name().is_some());
                require(calls && !inner.is_empty(), &at, "`parallel` holds one or more tool calls")?;
            }
            action if action.is_the_users() || *action == Action::Interrupt => {
                require(depth == 0, &at, "the user acts only in the main conversation")?
            }
            Action::HttpError(status) => {
                require((400..600).contains(status), &at, "`http_error` is a status from 400 to 599")?
            }
            _ => {}
        }
    }
    Ok(())
}

fn validate_expect(expect: &Expect, at: &str, hooks: usize) -> Result<(), Fault> {
    if let Some(lacks) = &expect.lacks {
        require(
            lacks.event.is_some() != lacks.tool.is_some(),
            &format!("{at}.lacks"),
            "`lacks` names either an `event` or a `tool`",
        )?;
        return require(!expect.asserts_something(), at, "an expectation that skips cannot assert too");
    }
    require(
        expect.asserts_something(),
        at,
        "this expectation asserts nothing; add a key such as `outcome = \"blocked\"`",
    )?;
    require(
        expect.calls.is_empty() || is_default(&expect.last_call()),
        at,
        "describe the last call either in `calls` or beside it",
    )?;
    require(expect.hooks.is_empty() || expect.hook.is_none(), at, "use either `hook` or `hooks`")?;
    let described = expect.hooks.len() + usize::from(expect.hook.is_some());
    require(described <= hooks, at, "this describes more hooks than the scenario registers")?;
    let results = expect.calls.iter().filter_map(|call| call.model_saw.as_ref()).chain(&expect.model_saw);
    let messages = expect.hooks.iter().chain(&expect.hook).flat_map(|hook| hook.message.iter().chain(&hook.stderr));
    let mut texts = results
        .chain(messages)
        .chain(&expect.model_input)
        .chain(&expect.model_never_saw)
        .chain(&expect.notices)
        .chain(&expect.screen)
        .chain(expect.file.values())
        .chain(&expect.model_heard);
    require(
        texts.all(|text| !["", "^", "$"].contains(&text.as_str())),
        at,
        "an empty text matches anything; write `^$` for \"is empty\"",
    )
}
