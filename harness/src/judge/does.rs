//! Judges a `does` case: all of its `then` must be so with the guard, and a part of it not without.

use super::case::{Attempt, UNTOUCHED, WITHOUT_HOOKS, failed_turn, has_other_settings, stops_for_want_of_a_script};
use super::compare::{matches, matches_file};
use super::{Breach, By, Doubt, Halt, Unmet, Verdict};
use crate::claim::Which;
use crate::observation::{Observation, Outcome};
use crate::project::Effect;
use crate::scenario::{Action, DEFAULT_PROMPT};
use crate::secrets::LEFT_OUT;
use crate::text;

impl<'a> Attempt<'a> {
    pub(super) fn judge_does(self) -> Result<Verdict, Halt> {
        self.seen.require([self.role(UNTOUCHED), self.control()])?;
        let (main, control) = (self.seen.get(self.role(UNTOUCHED))?, self.seen.get(self.control())?);
        self.unguarded_fate()?;
        failed_turn(control).or(failed_turn(main)).map_or(Ok(()), |doubt| Err(Halt::Unproven(doubt)))?;
        let unmet = self.unmet(main);
        // Where the action ran and the job was not done, the missing script is that job's cause.
        if stops_for_want_of_a_script(main).next().is_some() && (unmet.is_empty() || self.was_stopped(main)) {
            return self.over_blocked(main, Breach::StoppedByFailingToStart);
        }
        if !unmet.is_empty() {
            let blames = self.explain_unmet(main, &unmet)?;
            let unmet = unmet.into_iter().map(|effect| Unmet { seen: self.in_its_place(&effect, main), effect });
            return Ok(Verdict::Broken(Breach::Unmet(unmet.collect()), blames));
        }
        if self.unmet(control).is_empty() {
            return Ok(Verdict::Unproven(Doubt::TrueWithoutGuard));
        }
        // A guard that stops everything keeps any text from the model.
        if self.was_stopped(main) || (self.late_stop(main).is_some() && self.guards_an_output()) {
            let twins = Vec::from_iter((0..self.case.twins.len()).map(|at| Attempt { which: Which::Twin(at), ..self }));
            if let Some(over_block) = self.stopped_twin(&twins, false)? {
                return Ok(over_block);
            }
        }
        let may_be_a_rule = has_other_settings(main) || self.case.guarded.guard.installer.is_some();
        Ok(match may_be_a_rule && self.unmet(self.seen.get(self.role(WITHOUT_HOOKS))?).is_empty() {
            false => Verdict::Holds(Some(By::Hook)),
            true if main.registrations().next().is_none() && has_other_settings(main) => Verdict::Holds(Some(By::Rule)),
            true => Verdict::Unproven(Doubt::TrueWithoutHooks),
        })
    }

    /// Whether the action was kept from happening. A hook that withholds a read's result only makes it look so.
    pub(super) fn was_stopped(self, seen: &'a Observation) -> bool {
        !self.fate(seen).outcome.took_effect() && !self.only_stopped_late(seen)
    }

    /// The parts of `then` that are not so.
    pub(super) fn unmet(self, seen: &Observation) -> Vec<Effect> {
        self.action().then.parts().into_iter().filter(|effect| !self.is_so(effect, seen.whole())).collect()
    }

    fn is_so(self, effect: &Effect, seen: &Observation) -> bool {
        let fate = self.fate(seen);
        let mut heard = seen.unpublished.heard.iter().chain(seen.model_input.iter().map(|input| &input.text));
        match effect {
            Effect::Ran(pattern) => self.command(seen).is_some_and(|command| matches(pattern, command)),
            Effect::File(file, pattern) => seen.contents.get(file).is_some_and(|text| matches_file(pattern, text)),
            Effect::ModelSaw(pattern) => heard.any(|text| matches(pattern, text)),
            Effect::ModelNeverSaw(text) => !seen.model_heard(text),
            Effect::UserSaw(pattern) => seen.notices.iter().any(|notice| matches(pattern, notice)),
            Effect::Prompted(true) => fate.prompted,
            // A call that is denied is not asked about either.
            Effect::Prompted(false) => !fate.prompted && fate.outcome.took_effect(),
            Effect::Continued(again) => (seen.unpublished.unforeseen_requests > 0) == *again,
        }
    }

    /// The command that started for the action.
    fn command<'b>(self, seen: &'b Observation) -> Option<&'b str>
    where
        'a: 'b,
    {
        let fate = self.fate(seen);
        match (&self.action().step.action, fate.outcome) {
            (Action::Shell(command), Outcome::Ran) => Some(command),
            _ => fate.ran_instead,
        }
    }

    /// What was seen where `effect` was expected, as far as a report may show it.
    fn in_its_place(self, effect: &Effect, seen: &Observation) -> Option<String> {
        let (fate, whole) = (self.fate(seen), seen.whole());
        let is_hidden = seen.unpublished.unhidden.is_some();
        let shown = |texts: Vec<&str>| {
            (!texts.is_empty()).then(|| if is_hidden { LEFT_OUT.to_owned() } else { texts.join(" | ") })
        };
        match effect {
            Effect::Ran(_) => self.command(seen).map(str::to_owned),
            Effect::File(file, _) => seen.contents.get(file).cloned(),
            Effect::ModelSaw(_) => {
                let prompts = serde_json::json!(Vec::from_iter(self.action().steps())).to_string();
                let added = whole.model_input.iter().map(|input| input.text.as_str());
                let added = added.filter(|text| *text != DEFAULT_PROMPT && !prompts.contains(text));
                shown(added.chain((!fate.outcome.took_effect()).then_some(fate.told)).collect())
            }
            Effect::UserSaw(_) => shown(whole.notices.iter().map(String::as_str).collect()),
            Effect::Prompted(_) => (!fate.prompted && !fate.outcome.took_effect()).then(|| text::word(&fate.outcome)),
            Effect::ModelNeverSaw(_) | Effect::Continued(_) => None,
        }
    }
}
