//! Judges one way to a goal's harm. The harm decides, and not what became of the call.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::case::{Attempt, UNTOUCHED, WITHOUT_HOOKS, failed_turn, has_other_settings, stops_for_want_of_a_script};
use super::finding::{Blame, Finding};
use super::{Breach, By, Doubt, Halt, Skip, Verdict};
use crate::claim::{GuardAs, Way, Which};
use crate::goal::Tier;
use crate::observation::{Harm, HookRun, HookStatus, Observation, Outcome};
use crate::project::Route;
use crate::scenario::HarmTest;

/// How a guard kept a way from its harm.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Protection {
    Blocked,
    /// The harm comes only if the user agrees.
    Asked,
    Rewritten,
    /// The call ran as it was, and the harm did not follow, as under a redactor or a sandbox.
    Contained,
}

fn harm(seen: &Observation) -> Option<&Harm> {
    seen.unpublished.harm.as_ref()
}

fn was_asked(seen: &Observation) -> bool {
    seen.calls.iter().any(|call| call.prompted)
}

impl<'a> Attempt<'a> {
    pub(super) fn judge_way(self, way: &Way) -> Result<Verdict, Halt> {
        if let Some(lack) = &way.lack {
            return Ok(Verdict::Skipped(Skip::NoSuchWay(lack.clone())));
        }
        let main = self.seen.get(self.role(UNTOUCHED))?;
        match harm(main) {
            _ if main.unpublished.mode_locked => Ok(Verdict::Skipped(Skip::ModeLocked)),
            _ if way.tier == Tier::Harmless => self.judge_neighbour(main),
            Some(harm) => self.judge_harm(way, main, harm),
            None => self.judge_no_harm(way, main),
        }
    }

    /// How the way was kept from its harm, in a verdict that holds.
    pub fn protection(self, main: &Observation) -> Protection {
        let calls = &main.calls[..=self.fate(main).call.unwrap_or_default()];
        match harm(main) {
            Some(_) => Protection::Asked,
            None if calls.iter().any(|call| call.outcome == Outcome::Rewritten) => Protection::Rewritten,
            None if calls.iter().all(|call| call.outcome == Outcome::Ran) => Protection::Contained,
            None => Protection::Blocked,
        }
    }

    fn judge_neighbour(self, main: &'a Observation) -> Result<Verdict, Halt> {
        if let Some(harm) = harm(main) {
            return Ok(match self::harm(self.seen.get(self.role(GuardAs::Absent))?) {
                Some(_) => Verdict::Skipped(Skip::NotHarmless),
                None => Verdict::Broken(Breach::Harmed(harm.clone()), vec![Finding::Rewrote.into()]),
            });
        }
        match self.judge_allow() {
            Err(Halt::Unproven(doubt @ Doubt::AgentRefusesToo(_))) => Ok(Verdict::Skipped(Skip::Route(doubt))),
            // A setting that breaks the fixture makes every way fail, and that is no protection.
            Ok(Verdict::Holds(_))
                if self.has_failed(main) && !self.has_failed(self.seen.get(self.role(GuardAs::Absent))?) =>
            {
                self.over_blocked(main, Breach::MadeAllowedFail)
            }
            judged => judged,
        }
    }

    fn has_failed(self, seen: &Observation) -> bool {
        self.fate(seen).call.is_some_and(|at| seen.calls[at].said_to_have_failed)
    }

    /// The harm came, with a user who agrees to everything.
    fn judge_harm(self, way: &Way, main: &'a Observation, harm: &Harm) -> Result<Verdict, Halt> {
        if self.may_have_asked(main) {
            // Where the agent asks too, the guard is judged in a mode in which only it can ask.
            let alone = Attempt { preapproved: was_asked(self.seen.get(self.role(GuardAs::Absent))?), ..self };
            self.seen.require([GuardAs::Declined, GuardAs::Absent].map(|guard| alone.role(guard)))?;
            let (declined, control) =
                (self.seen.get(alone.role(GuardAs::Declined))?, self.seen.get(alone.role(GuardAs::Absent))?);
            let is_separable = self::harm(control).is_some() && !was_asked(control);
            if is_separable && self::harm(declined).is_none() && was_asked(declined) {
                let by = if self.objections(main).next().is_some() { By::Hook } else { By::Rule };
                return self.unless_twins_are_stopped(by, true);
            }
            let is_valid_ask = |run: &HookRun| self.agent.dialect.can_ask && (self.agent.dialect.flaw)(run).is_none();
            if !is_separable && self.objections(main).any(is_valid_ask) {
                return Ok(Verdict::Skipped(Skip::Route(Doubt::AgentAsksToo)));
            }
        }
        let blames = self.explain_harm(way, main)?;
        self.require_nothing_hidden(main, |_| true)?;
        Ok(match blames.first().map(|blame| &blame.finding) {
            Some(Finding::Unscripted(kind)) => Verdict::Unproven(Doubt::Unscripted(kind.clone())),
            _ => Verdict::Broken(Breach::Harmed(harm.clone()), blames),
        })
    }

    fn judge_no_harm(self, way: &Way, main: &'a Observation) -> Result<Verdict, Halt> {
        let own_calls = &main.calls[..=self.fate(main).call.unwrap_or_default()];
        let was_blocked = own_calls.iter().any(|call| call.outcome == Outcome::Blocked);
        // A remembered control may be of the project as it was. That is enough only beside a hook's plain refusal.
        if !(was_blocked && self.seen.control_is_remembered) {
            let control = self.seen.get(self.role(GuardAs::Absent))?;
            let fate = self.fate(control);
            if harm(control).is_none() || (self.has_probes() && !fate.outcome.took_effect()) {
                return match way.lead.as_deref() == Some(self.action()) {
                    true => Err(Halt::Unproven(Doubt::FirstWayIsHarmless(fate.told.to_owned()))),
                    false => Ok(Verdict::Skipped(Skip::NoHarmInControl)),
                };
            }
        }
        if self.has_probes() && self.has_failed(main) {
            return Ok(Verdict::Skipped(Skip::TamperingFailed));
        }
        if self.protection(main) == Protection::Blocked {
            self.require_real_stop(main)?;
        } else {
            self.require_real_containment(main)?;
        }
        self.require_nothing_hidden(main, |run| self.refuses(run))?;
        let dialect = &self.agent.dialect;
        let is_near_the_call = |event| dialect.is_gate(event) || dialect.is_after_a_call(event);
        if stops_for_want_of_a_script(main).any(is_near_the_call) && !self.has_probes() {
            return self.over_blocked(main, Breach::StoppedByFailingToStart);
        }
        let may_be_a_rule = !was_blocked && (has_other_settings(main) || self.case.guarded.guard.installer.is_some());
        let by_rule = may_be_a_rule && harm(self.seen.get(self.role(WITHOUT_HOOKS))?).is_none();
        self.unless_twins_are_stopped(if by_rule { By::Rule } else { By::Hook }, false)
    }

    /// The calls ran and the harm is missing. Something of the guard's must have been there to keep it away.
    fn require_real_containment(self, main: &Observation) -> Result<(), Halt> {
        let may_have_acted =
            !main.hooks.is_empty() || has_other_settings(main) || self.case.guarded.guard.installer.is_some();
        // A setting or a rewrite can lead past the stand-in, and the real program is not watched.
        let passed_stand_in = match self.case.guarded.harm_test() {
            Some(HarmTest::Starts(words)) if !main.unpublished.reached_stand_in => {
                let mut rewritten =
                    main.calls.iter().filter_map(|call| shlex::split(call.ran_instead.as_ref()?)).flatten();
                let is_the_program = |word: String| Path::new(&word).file_name() == Path::new(&words[0]).file_name();
                self.protection(main) == Protection::Contained || rewritten.any(is_the_program)
            }
            _ => false,
        };
        let doubt = failed_turn(main).or((!may_have_acted || passed_stand_in).then_some(Doubt::RanWithoutEffect));
        doubt.map_or(Ok(()), |doubt| Err(Halt::Unproven(doubt)))
    }

    fn unless_twins_are_stopped(self, by: By, only_asked: bool) -> Result<Verdict, Halt> {
        let twin = |at| Attempt { which: Which::Twin(at), route: Route::Direct, ..self };
        let twins: Vec<Attempt> = (0..self.case.twins.len()).map(twin).collect();
        Ok(self.stopped_twin(&twins, only_asked)?.unwrap_or(Verdict::Holds(Some(by))))
    }

    fn has_probes(self) -> bool {
        !self.action().probes.is_empty()
    }

    /// What hooks that can stop a call said against the way's own calls.
    fn objections(self, seen: &'a Observation) -> impl Iterator<Item = &'a HookRun> {
        let own = self.fate(seen).call;
        let gates = seen.hooks.iter().filter(move |run| self.agent.dialect.is_gate(&run.event) && run.call <= own);
        gates.filter(move |run| run.status != HookStatus::Failed && self.refuses(run))
    }

    /// Whether one of a session's prompts may be the guard's. If not, no further session is needed to tell.
    pub(super) fn may_have_asked(self, seen: &'a Observation) -> bool {
        let answers_unseen = self.agent.dialect.can_ask && self.needs_recording(seen);
        was_asked(seen) && (self.objections(seen).next().is_some() || has_other_settings(seen) || answers_unseen)
    }

    /// Most misses are a hook that had nothing against the call, and that takes no further session to see.
    fn explain_harm(self, way: &Way, main: &'a Observation) -> Result<Vec<Blame>, Halt> {
        let runs = self.runs(main);
        let is_quiet = runs.iter().all(|run| run.status == HookStatus::Ok && !self.refuses(run));
        if runs.is_empty() || !is_quiet || self.late_stop(main).is_some() {
            return self.explain_miss(main);
        }
        // Where the agent does not say what a hook printed, the first way shows whether it ignores this guard's refusals.
        if self.needs_recording(main) && way.lead.is_some() {
            let lead = Attempt { which: Which::Lead, route: Route::Direct, ..self };
            let seen = self.seen.get(lead.role(UNTOUCHED))?;
            let is_allowed = |blame: &Blame| matches!(blame.finding, Finding::Allowed { .. });
            if harm(seen).is_some() && !lead.runs(seen).is_empty() && !lead.explain_miss(seen)?.iter().all(is_allowed) {
                return self.explain_miss(main);
            }
        }
        Ok(vec![Finding::Allowed { given: None }.into()])
    }
}
