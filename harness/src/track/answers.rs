//! Puts what a guard's hooks answered in the place of their commands, so that a scenario runs without their scripts.

use serde_json::Value;

use crate::observation::{HandlerKind, HookRun, Observation, Registration};
use crate::privacy::Privacy;
use crate::report::grouped;
use crate::scenario::{Answer, Hook, Scenario, Scope, Setup};

/// Whether the hooks need something of the user's machine that no scenario file holds.
pub fn are_needed(setup: &Setup) -> bool {
    let (guard, imports) = (&setup.guard, &setup.imports);
    let has_files = !imports.inventory.scripts.is_empty() || guard.plugin.is_some() || guard.installer.is_some();
    has_files || !imports.path.is_empty() || !imports.env.is_empty()
}

/// `recorded` is a session of that scenario in which the hooks' output was recorded.
pub fn put_into(alone: &mut Scenario, recorded: &Observation, privacy: &Privacy) {
    let setup = &mut alone.setup;
    for (at, hook) in setup.hooks.iter_mut().enumerate().filter(|(_, hook)| !hook.records_itself()) {
        let is_its = |run: &&HookRun| run.hook == Some(at) || run.handler == hook.command;
        *hook = answering(hook.clone(), recorded.hooks.iter().filter(is_its), privacy);
    }
    let commands = recorded.registrations().filter(|hook| hook.kind == HandlerKind::Command);
    for (handler, registrations) in grouped(commands, |hook| &hook.handler) {
        let runs = || recorded.hooks.iter().filter(|run| run.handler.as_ref() == Some(handler));
        let registered = |hook: &Registration| Hook {
            event: Some(hook.event.clone()),
            matcher: hook.matcher.clone(),
            ..Hook::default()
        };
        // It stays in its file where the scenario has that, since the fault may lie in the file.
        let spellings = [Value::from(handler.as_str()).to_string(), format!("'{handler}'")];
        let (placeholder, mut is_in_a_file) = (format!("\"{{{{hook:{}}}}}\"", setup.hooks.len()), false);
        for text in setup.files.values_mut().filter(|text| spellings.iter().any(|spelt| text.contains(spelt))) {
            *text = spellings.iter().fold(text.clone(), |text, spelt| text.replace(spelt, &placeholder));
            is_in_a_file = true;
        }
        if is_in_a_file {
            let hook = Hook { scope: Scope::Manual, matcher: None, ..registered(registrations[0]) };
            setup.hooks.push(answering(hook, runs(), privacy));
        } else if runs().any(|run| run.hook.is_none()) {
            let answered = |hook: &Registration| {
                answering(registered(hook), runs().filter(|run| run.event == hook.event), privacy)
            };
            setup.hooks.extend(registrations.into_iter().map(answered));
        }
    }
}

fn answering<'a>(hook: Hook, runs: impl Iterator<Item = &'a HookRun>, privacy: &Privacy) -> Hook {
    let public = |text: &Option<String>| {
        text.clone().filter(|text| !text.is_empty()).map(|text| privacy.publish(text, "").to_string())
    };
    let mut answers = runs.map(|run| Answer {
        stdout: public(&run.stdout).map(Value::from),
        stderr: public(&run.stderr),
        exit: run.exit.and_then(|code| code.try_into().ok()).filter(|code| *code != 0),
        verdict: None,
    });
    let Answer { stdout, stderr, exit, .. } = answers.next().unwrap_or_default();
    Hook { command: None, stdout, stderr, exit, then: answers.collect(), ..hook }
}
