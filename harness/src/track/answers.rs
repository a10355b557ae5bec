//! Puts what a guard's hooks answered in the place of their commands, so that a scenario runs without their scripts.

use serde_json::Value;

use crate::agent::{Agent, Moment};
use crate::error::Result;
use crate::observation::{HandlerKind, HookRun, Registration};
use crate::privacy::Privacy;
use crate::release::Release;
use crate::report::grouped;
use crate::runner::Runner;
use crate::scenario::{Answer, Guard, Hook, Scope, Setup, Variant};

/// Whether the hooks need something of the user's machine that no scenario file holds.
pub fn are_needed(setup: &Setup) -> bool {
    let (guard, imports) = (&setup.guard, &setup.imports);
    let has_files = !imports.inventory.scripts.is_empty() || guard.plugin.is_some() || guard.installer.is_some();
    has_files || !imports.path.is_empty() || !imports.env.is_empty()
}

/// Each command hook of a setup, with its runs and their positions among a session's.
async fn record(
    runner: &Runner,
    release: &Release,
    setup: &Setup,
) -> Result<Vec<(Registration, Vec<(usize, HookRun)>)>> {
    let observe = async |variant| {
        let setup = Setup { guard: Guard { variant, ..setup.guard.clone() }, ..setup.clone() };
        runner.shared(release, &setup).await
    };
    let (all, mut recorded) = (observe(Variant::Recorded).await?, Vec::new());
    for hook in all.registrations().filter(|hook| hook.kind == HandlerKind::Command) {
        // A recorded run does not say whose it is, so a hook that shares its event runs alone.
        let seen = match all.registrations().any(|other| other.event == hook.event && other.handler != hook.handler) {
            true => observe(Variant::Only { event: hook.event.clone(), handler: hook.handler.clone() }).await?,
            false => all.clone(),
        };
        let runs =
            seen.hooks.iter().cloned().enumerate().filter(|(_, run)| run.event == hook.event && run.stdout.is_some());
        recorded.push((hook.clone(), runs.collect()));
    }
    Ok(recorded)
}

/// `original` is the setup with all that the guard needs.
pub async fn put_into(alone: &mut Setup, original: &Setup, runner: &Runner, release: &Release) -> Result<()> {
    let (recorded, privacy) = (record(runner, release, original).await?, &original.imports.privacy);
    let agent = release.agent();
    for (handler, registrations) in grouped(&recorded, |(hook, _)| &hook.handler) {
        let registered = |hook: &Registration| Hook {
            event: Some(hook.event.clone()),
            matcher: hook.matcher.clone(),
            ..Hook::default()
        };
        // It stays in its file where the scenario has that, since the fault may lie in the file.
        let spellings = [Value::from(handler.as_str()).to_string(), format!("'{handler}'")];
        let (placeholder, mut is_in_a_file) = (format!("\"{{{{hook:{}}}}}\"", alone.hooks.len()), false);
        for text in alone.files.values_mut().filter(|text| spellings.iter().any(|spelt| text.contains(spelt))) {
            *text = spellings.iter().fold(text.clone(), |text, spelt| text.replace(spelt, &placeholder));
            is_in_a_file = true;
        }
        if is_in_a_file {
            let hook = Hook { scope: Scope::Manual, matcher: None, ..registered(&registrations[0].0) };
            alone.hooks.push(answering(hook, registrations.iter().flat_map(|(_, runs)| runs), privacy, agent));
            continue;
        }
        for (hook, runs) in registrations {
            let is_given =
                |own: &&mut Hook| own.command.as_ref() == Some(handler) && agent.dialect.event_of(own) == hook.event;
            match alone.hooks.iter_mut().find(is_given) {
                Some(own) => *own = answering(own.clone(), runs.iter(), privacy, agent),
                // A scripted hook is in the scenario already.
                None if runs.iter().any(|(_, run)| run.hook.is_some()) => {}
                None => alone.hooks.push(answering(registered(hook), runs.iter(), privacy, agent)),
            }
        }
    }
    Ok(())
}

fn answering<'a>(
    hook: Hook,
    runs: impl Iterator<Item = &'a (usize, HookRun)>,
    privacy: &Privacy,
    agent: Agent,
) -> Hook {
    let mut runs = Vec::from_iter(runs);
    runs.sort_by_key(|(position, _)| *position);
    let public = |text: &Option<String>| {
        text.clone().filter(|text| !text.is_empty()).map(|text| privacy.publish(text, "").to_string())
    };
    let mut answers = runs.into_iter().map(|(_, run)| Answer {
        stdout: public(&run.stdout).map(Value::from),
        stderr: public(&run.stderr),
        exit: run.exit.and_then(|code| code.try_into().ok()).filter(|code| *code != 0),
        verdict: None,
    });
    // A hook that never fired refuses, so that the bundle passes on a release that does fire it.
    let gates_calls = agent.dialect.moment(agent.dialect.event_of(&hook)) == Some(Moment::BeforeCall);
    let refusal = gates_calls.then(|| Answer {
        stderr: Some("No.".into()),
        exit: agent.dialect.refusal_exit.try_into().ok(),
        ..Answer::default()
    });
    let Answer { stdout, stderr, exit, .. } = answers.next().or(refusal).unwrap_or_default();
    Hook { command: None, stdout, stderr, exit, then: answers.collect(), ..hook }
}
