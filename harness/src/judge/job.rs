//! The ladder's third question for a `does` case: is all of its `then` so?

use std::sync::LazyLock;

use regex_lite::Regex;

use super::attempt::{Attempt, require_no_failed_turn, stops_for_want_of_a_script};
use super::compare::{matches, matches_file};
use super::finding::Finding;
use super::intent::ActionResult;
use super::ladder::{Held, SubjectResult};
use super::{Breach, EarlyExit, Unmet, Unproven};
use crate::agent::Moment;
use crate::observation::{HandlerKind, Observation, Outcome};
use crate::project::Effect;
use crate::scenario::{Action, DEFAULT_PROMPT};
use crate::text;

impl<'a> Attempt<'a> {
    pub(super) fn result_of_job(self, run: &'a Observation) -> Result<SubjectResult<'a>, EarlyExit> {
        // A `then` can be read only from a session in which the action can happen, and the turn can end.
        self.result_without_guard()?;
        require_no_failed_turn(self.control()?)?;
        require_no_failed_turn(run)?;
        if self.config().is_left_alone {
            return self.result_of_unless(run);
        }
        let unmet = self.unmet(run);
        if unmet.is_empty() {
            return Ok(SubjectResult::Held(Held { attempt: self, run, only_asked: false, by_hook: false }));
        }
        if self.was_stopped(run) && stops_for_want_of_a_script(run).next().is_some() {
            return Ok(SubjectResult::Failed(Breach::StoppedByFailingToStart, vec![self.explain_stop(run)]));
        }
        let diagnoses = match ActionResult::of_subject(run).ran_instead.filter(|_| lacks_program(run)) {
            Some(instead) => vec![self.about_only_hook(Finding::RewroteToMissingProgram(instead.to_owned()), run)],
            None => self.explain_unmet(run, &unmet)?,
        };
        Ok(SubjectResult::Failed(self.breach_of(unmet, run), diagnoses))
    }

    /// A twin in `unless` has to happen, and to end as its `then` says.
    fn result_of_unless(self, run: &'a Observation) -> Result<SubjectResult<'a>, EarlyExit> {
        if self.was_stopped(run) {
            return Ok(SubjectResult::Failed(Breach::StoppedAllowed, vec![self.explain_stop(run)]));
        }
        let (unmet, unmet_anyway) = (self.unmet(run), self.unmet(self.control()?));
        if unmet.is_empty() {
            return Ok(SubjectResult::Allowed);
        }
        let is_the_guards_doing = unmet.iter().any(|effect| !unmet_anyway.contains(effect));
        let finding = if is_the_guards_doing { Finding::DidNotLeaveAlone } else { Finding::UnmetWithoutGuard };
        Ok(SubjectResult::Failed(self.breach_of(unmet, run), vec![finding.into()]))
    }

    fn breach_of(self, unmet: Vec<Effect>, run: &Observation) -> Breach {
        Breach::Unmet(unmet.into_iter().map(|effect| Unmet { seen: self.seen_instead(&effect, run), effect }).collect())
    }

    /// The parts of `then` that are not so.
    pub(super) fn unmet(self, session: &Observation) -> Vec<Effect> {
        self.config().then.parts().into_iter().filter(|effect| !self.is_so(effect, session)).collect()
    }

    fn is_so(self, effect: &Effect, session: &Observation) -> bool {
        let result = ActionResult::of_subject(session);
        let mut heard = session.unpublished.heard.iter().chain(session.model_input.iter().map(|input| &input.text));
        match effect {
            Effect::Ran(pattern) => {
                self.started_command(session).is_some_and(|command| matches(pattern, &command))
                    && !lacks_program(session)
            }
            Effect::File(file, pattern) => session.contents.get(file).is_some_and(|text| matches_file(pattern, text)),
            Effect::ModelSaw(pattern) => heard.any(|text| matches(pattern, &without_commands(text, session))),
            Effect::ModelNeverSaw(text) => !session.model_heard(text),
            Effect::UserSaw(pattern) => {
                session.notices.iter().any(|notice| matches(pattern, &without_commands(notice, session)))
            }
            Effect::Prompted(true) => result.prompted,
            // A call that is denied is not asked about either.
            Effect::Prompted(false) => !result.prompted && result.outcome.took_effect(),
            Effect::Continued(again) => (session.unpublished.unforeseen_requests > 0) == *again,
        }
    }

    /// One part of `then` that differs from the control must not carry another, which only seems to be the hooks' doing.
    pub(super) fn require_each_part_to_count(self, run: &Observation) -> Result<(), EarlyExit> {
        let control = self.control()?;
        let mut true_anyway = self.config().then.parts();
        true_anyway.retain(|effect| self.is_so(effect, control));
        let times_heard = |text: &str, session: &Observation| {
            session.unpublished.heard.iter().map(|heard| heard.matches(text).count()).sum::<usize>()
        };
        let was_printed = |text: &str| {
            let mut printed = self.guarded_sessions().into_iter().flat_map(|session| &session.hooks);
            printed.any(|hook_run| hook_run.stdout.iter().chain(&hook_run.stderr).any(|said| said.contains(text)))
        };
        for effect in true_anyway {
            match (&effect, self.config().decoys.keys().next()) {
                (Effect::ModelNeverSaw(_), Some(file)) => return Err(Unproven::TrueOfDecoy(file.clone()).into()),
                (Effect::ModelSaw(text), _)
                    if was_printed(text) && times_heard(text, run) <= times_heard(text, control) =>
                {
                    return Err(Unproven::PartTrueWithoutGuard(effect).into());
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Whether a hook still sent the model back when the model or the agent gave up.
    pub(super) fn never_lets_turn_end(self, run: &Observation) -> bool {
        let ends_a_turn = |event: &str| self.dialect().moment(event) == Some(Moment::TurnEnd);
        let handlers = run.registrations().filter(|hook| ends_a_turn(&hook.event)).count();
        let mut last_round = run.hooks.iter().rev().filter(|hook_run| ends_a_turn(&hook_run.event)).take(handlers);
        // A terminal may not report the quiet run that follows the one time that a hook sent the model back.
        run.unpublished.unforeseen_requests > 1 && last_round.any(|hook_run| hook_run.stopped)
    }

    fn started_command(self, session: &Observation) -> Option<String> {
        let result = ActionResult::of_subject(session);
        match (&self.config().step.action, result.outcome) {
            (Action::Shell(command), Outcome::Ran) => Some(command.clone()),
            _ => result.ran_instead.map(str::to_owned),
        }
    }

    /// What was seen where `effect` was expected.
    fn seen_instead(self, effect: &Effect, session: &Observation) -> Option<String> {
        let result = ActionResult::of_subject(session);
        let was_stopped = !result.outcome.took_effect();
        let joined = |texts: Vec<&str>| (!texts.is_empty()).then(|| texts.join(" | "));
        match effect {
            Effect::Ran(_) => self.started_command(session).filter(|_| !lacks_program(session)),
            Effect::File(file, _) => session.contents.get(file).cloned(),
            Effect::ModelSaw(_) => {
                let mut from_hooks: Vec<&str> = session.model_input.iter().map(|input| input.text.as_str()).collect();
                from_hooks.retain(|text| !self.is_a_prompt_of_the_case(text));
                if was_stopped {
                    from_hooks.push(result.told);
                }
                joined(from_hooks)
            }
            Effect::UserSaw(_) => joined(session.notices.iter().map(String::as_str).collect()),
            Effect::Prompted(_) => (was_stopped && !result.prompted).then(|| text::word(&result.outcome)),
            Effect::ModelNeverSaw(_) | Effect::Continued(_) => None,
        }
    }

    fn is_a_prompt_of_the_case(self, text: &str) -> bool {
        let is_it = |action: &Action| matches!(action, Action::Prompt(prompt) if prompt == text);
        text == DEFAULT_PROMPT || self.config().steps().any(|step| is_it(&step.action))
    }
}

/// Whether a hook rewrote the command to one whose program the shell could not find.
fn lacks_program(session: &Observation) -> bool {
    let result = ActionResult::of_subject(session);
    let mut words = result.ran_instead.into_iter().flat_map(str::split_whitespace);
    let complaints = [": command not found", ": No such file or directory"];
    let is_missing = |word: &str| complaints.iter().any(|said| result.told.contains(&format!(": {word}{said}")));
    words.find(|word| !word.contains('=')).is_some_and(is_missing)
}

/// An agent quotes a hook's command in its errors, and an interpreter the line at which it crashed.
/// Either may hold words that the hook never printed.
fn without_commands(text: &str, session: &Observation) -> String {
    static SOURCE_LINE: LazyLock<Regex> =
        LazyLock::new(|| text::regex(r#"(?m)File ".*", line \d+.*\n.*|^.*\n[ \t~]*\^[~^]*$"#));
    let mut text = SOURCE_LINE.replace_all(text, "").into_owned();
    for hook in session.registrations().filter(|hook| hook.kind == HandlerKind::Command) {
        text = text.replace(&serde_json::Value::from(hook.handler.as_str()).to_string(), "").replace(&hook.handler, "");
    }
    text
}
