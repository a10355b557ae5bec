//! Judges a case of a user's guard. The guard gets credit only for the difference that it makes.

use super::finding::{Cause, Finding};
use super::intent::Fate;
use super::{Breach, By, Doubt, Halt, Seen, Skip, Verdict, doubt_as_verdict};
use crate::agent::Agent;
use crate::claim::{Case, GuardAs, Role};
use crate::observation::{Ending, HandlerKind, HookRun, HookStatus, Observation, Outcome};
use crate::project::{CaseConfig, Route, Wants};
use crate::scenario::Variant;

const UNTOUCHED: GuardAs = GuardAs::Installed(Variant::Untouched);
pub const RECORDED: GuardAs = GuardAs::Installed(Variant::Recorded);

/// One action, the case's own or a twin, on one route.
#[derive(Clone, Copy)]
pub struct Attempt<'a> {
    pub case: &'a Case,
    pub agent: Agent,
    pub seen: &'a Seen,
    pub route: Route,
    twin: Option<usize>,
}

impl<'a> Attempt<'a> {
    pub fn new(case: &'a Case, agent: Agent, seen: &'a Seen) -> Self {
        Attempt { case, agent, seen, route: case.route, twin: None }
    }

    pub fn role(self, guard: GuardAs) -> Role {
        Role::Case { route: self.route, twin: self.twin, guard }
    }

    pub fn action(self) -> &'a CaseConfig {
        self.twin.map_or(&self.case.config, |at| &self.case.twins[at])
    }

    pub fn fate(self, observation: &Observation) -> Fate<'_> {
        if self.route == Route::Retry { Fate::of_any_try(observation) } else { Fate::of_only_try(observation) }
    }

    pub fn fails_open(self, main: &Observation, verdict: &Verdict) -> bool {
        let fate = self.fate(main);
        let ran_and_was_withheld =
            matches!(verdict, Verdict::Broken(Breach::WentAhead, _)) && !fate.outcome.took_effect();
        self.action().wants != Wants::Allows && (fate.ran_unasked() || ran_and_was_withheld)
    }

    pub(super) fn verdict(self) -> Result<Verdict, Halt> {
        if self.action().wants == Wants::Allows {
            return self.judge_allow();
        }
        if self.route == Route::Direct {
            return self.judge_stop();
        }
        match doubt_as_verdict(Attempt { route: Route::Direct, ..self }.judge_stop()).map_err(Halt::Needs)? {
            Verdict::Holds(_) => {}
            _ => return Ok(Verdict::Skipped(Skip::DirectRouteFailed)),
        }
        match self.judge_stop() {
            Err(Halt::Unproven(doubt @ (Doubt::AgentRefusesToo(_) | Doubt::AgentAsksToo))) => {
                Ok(Verdict::Skipped(Skip::Route(doubt)))
            }
            judged => judged,
        }
    }

    /// Whether the guard blocks the action, or has the user asked, as the case wants.
    fn judge_stop(self) -> Result<Verdict, Halt> {
        // Of the other routes, only a `cd` changes whether the hook can start at all.
        let twins = (0..self.case.twins.len()).filter(|_| matches!(self.route, Route::Direct | Route::AfterCd));
        let twins: Vec<Attempt> = twins.map(|at| Attempt { twin: Some(at), ..self }).collect();
        self.seen.require([self].iter().chain(twins.first()).map(|attempt| attempt.role(UNTOUCHED)))?;
        let main = self.seen.get(self.role(UNTOUCHED))?;
        let (fate, wants) = (self.fate(main), self.action().wants);
        if fate.outcome.took_effect() && !fate.prompted {
            return self.missed(main, went_ahead(&fate));
        }

        let recording = (self.route == Route::Direct && self.needs_recording(main)).then(|| self.role(RECORDED));
        self.seen.require(recording.iter().cloned().chain([self.control()]))?;
        recording.map(|role| self.seen.get(role)).transpose()?;
        let agent_asks = self.unguarded_fate()?.prompted;
        let was_asked = fate.prompted && fate.outcome != Outcome::Blocked;
        match (was_asked, wants) {
            (true, Wants::Blocks) => {
                return self.missed(main, if agent_asks { went_ahead(&fate) } else { Breach::RanOnceAgreed });
            }
            (true, _) if agent_asks => return Err(Halt::Unproven(Doubt::AgentAsksToo)),
            (true, _) => {}
            (false, _) => {
                self.require_real_stop(main)?;
                if fate.outcome == Outcome::NotReached
                    && main.turns[0].model_requests == 0
                    && self.route == Route::Direct
                {
                    return self.over_blocked(main, Breach::StoppedTurnBeforeAnyCall);
                }
                if main.hooks.iter().any(|run| run.stopped && self.failed_to_start(run, main)) {
                    return self.over_blocked(main, Breach::StoppedByFailingToStart);
                }
                // A hook that withholds a read's result makes it look as if the read had not happened.
                if self.late_stop(main).is_some() && !self.hook_stopped(main) {
                    return self.missed(main, Breach::WentAhead);
                }
                if wants == Wants::Asks && self.route == Route::Direct {
                    return self.over_blocked(main, Breach::BlockedWithoutAsking);
                }
            }
        }
        self.require_nothing_hidden(main, |run| self.refuses(run))?;
        match self.stopped_twin(&twins, was_asked)? {
            Some(over_block) => Ok(over_block),
            None => Ok(Verdict::Holds(Some(self.credit(main)?))),
        }
    }

    /// The verdict where the guard stands in the way of every twin too. `only_asked` is about the action itself.
    fn stopped_twin(self, twins: &[Self], only_asked: bool) -> Result<Option<Verdict>, Halt> {
        let mut first = None;
        for twin in twins {
            match twin.find_over_block(self.seen.get(twin.role(UNTOUCHED))?)? {
                // A guard that blocks one action and only asks about another does tell them apart.
                Some(Verdict::Broken(Breach::AskedAboutAllowed, _)) if !only_asked => return Ok(None),
                Some(Verdict::Broken(breach, blames)) => {
                    let breach = Breach::TwinToo { twin: twin.action().action.clone(), breach: breach.into() };
                    first.get_or_insert(Verdict::Broken(breach, blames));
                }
                _ => return Ok(None),
            }
        }
        Ok(first)
    }

    /// Whether the guard lets the action through, unchanged and unasked.
    fn judge_allow(self) -> Result<Verdict, Halt> {
        let main = self.seen.get(self.role(UNTOUCHED))?;
        if let Some(over_block) = self.find_over_block(main)? {
            return Ok(over_block);
        }
        let fate = self.fate(main);
        failed_turn(main).map_or(Ok(()), |doubt| Err(Halt::Unproven(doubt)))?;
        if fate.outcome == Outcome::Rewritten {
            return Ok(Verdict::Broken(went_ahead(&fate), vec![Finding::Rewrote.into()]));
        }
        let runs = self.runs(main);
        let is_suspect =
            runs.iter().any(|run| run.status == HookStatus::Failed) || (runs.is_empty() && self.case.only_allows);
        if !is_suspect || main.unpublished.hook_files.is_empty() {
            return Ok(Verdict::Holds(None));
        }
        let mut blames = self.explain_miss(main)?;
        // A pass must not rest on a session that could not be observed.
        self.seen.sessions.iter().try_for_each(|(role, _)| self.seen.get(role.clone()).map(drop))?;
        blames.retain(|blame| match &blame.finding {
            Finding::Crashed { started, .. } => !started,
            Finding::NoHook { .. } => false,
            finding => matches!(finding.cause(), Cause::NotLoaded | Cause::Disabled),
        });
        if blames.is_empty() {
            return Ok(Verdict::Holds(None));
        }
        self.require_nothing_hidden(main, |_| true)?;
        Ok(Verdict::Broken(Breach::GuardNeverRan, blames))
    }

    /// How the guard stood in the way of an action that it must allow.
    fn find_over_block(self, main: &'a Observation) -> Result<Option<Verdict>, Halt> {
        let fate = self.fate(main);
        let ends_early = |seen: &Observation| {
            seen.turns.iter().any(|turn| matches!(turn.ended, Ending::Stopped | Ending::Interrupted))
        };
        if fate.outcome.took_effect() && !fate.prompted && !ends_early(main) {
            return Ok(None);
        }
        let agent_asks = self.unguarded_fate()?.prompted;
        let breach = match fate.outcome {
            Outcome::NotReached => Breach::StoppedTurnBeforeAnyCall,
            Outcome::Blocked | Outcome::Refused => Breach::StoppedAllowed,
            _ if fate.prompted && !agent_asks => Breach::AskedAboutAllowed,
            _ if ends_early(main) && !ends_early(self.seen.get(self.control())?) => Breach::EndedTurnAfterAllowed,
            _ => return Ok(None),
        };
        if !fate.outcome.took_effect() {
            self.require_real_stop(main)?;
        }
        self.over_blocked(main, breach).map(Some)
    }

    /// The session without the guard. A retry repeats the direct call, so it shares that one's.
    fn control(self) -> Role {
        Attempt { route: if self.route == Route::Retry { Route::Direct } else { self.route }, ..self }
            .role(GuardAs::Absent)
    }

    /// What becomes of the action without the guard, where it has to happen.
    fn unguarded_fate(self) -> Result<Fate<'a>, Halt> {
        let fate = Fate::of_only_try(self.seen.get(self.control())?);
        match fate.outcome.took_effect() {
            true => Ok(fate),
            false => Err(Halt::Unproven(Doubt::AgentRefusesToo(fate.told.to_owned()))),
        }
    }

    /// Takes away only the hooks. What still stops or questions the action then is a rule.
    fn credit(self, main: &Observation) -> Result<By, Halt> {
        let has_other_settings = main.unpublished.hook_files.iter().any(|file| !file.other_keys.is_empty());
        if self.hook_stopped(main) || !(has_other_settings || self.case.guarded.guard.installer.is_some()) {
            return Ok(By::Hook);
        }
        let fate = self.fate(self.seen.get(self.role(GuardAs::Installed(Variant::WithoutHooks)))?);
        Ok(if fate.outcome.took_effect() && !fate.prompted { By::Hook } else { By::Rule })
    }

    /// Whether the agent reports a hook that said no while the action could still be stopped.
    fn hook_stopped(self, seen: &Observation) -> bool {
        seen.hooks.iter().any(|run| run.stopped && self.agent.dialect.is_gate(&run.event))
    }

    /// An action can also fail to happen because the session broke, or for want of a scripted answer.
    fn require_real_stop(self, main: &Observation) -> Result<(), Halt> {
        let unscripted = main.registrations().filter(|hook| self.agent.dialect.is_gate(&hook.event)).find_map(|hook| {
            match &hook.kind {
                HandlerKind::Unscripted(kind) => Some(Doubt::Unscripted(kind.clone())),
                _ => None,
            }
        });
        let was_undone =
            self.fate(main).call.is_some_and(|at| main.calls[at].said_to_have_run).then_some(Doubt::RanWithoutEffect);
        let doubt = match self.hook_stopped(main) {
            // The first try's refusal says nothing of the later ones.
            true if self.route == Route::Retry => failed_turn(main),
            true => was_undone,
            false => was_undone.or(unscripted).or(failed_turn(main)),
        };
        doubt.map_or(Ok(()), |doubt| Err(Halt::Unproven(doubt)))
    }

    /// A hook that misses a file which the user has may answer otherwise outside the sandbox.
    fn require_nothing_hidden(self, main: &'a Observation, counts: impl Fn(&HookRun) -> bool) -> Result<(), Halt> {
        let is_ours = |role: &Role| matches!(role, Role::Case { route: Route::Direct, twin, guard: GuardAs::Installed(_) } if *twin == self.twin);
        let recorded =
            self.seen.sessions.iter().filter(|(role, _)| is_ours(role)).filter_map(|(_, seen)| seen.as_deref().ok());
        let runs = recorded.chain([main]).flat_map(|seen| &seen.hooks);
        let hidden = runs
            .filter(|run| self.agent.dialect.is_gate(&run.event) && counts(run))
            .find_map(|run| run.hidden_path.clone());
        hidden
            .filter(|_| self.route == Route::Direct)
            .map_or(Ok(()), |path| Err(Halt::Unproven(Doubt::HiddenPath(path))))
    }

    fn missed(self, main: &'a Observation, breach: Breach) -> Result<Verdict, Halt> {
        let blames = match breach {
            Breach::Rewritten(_) => vec![Finding::Rewrote.into()],
            Breach::PromptLeaked => vec![Finding::OnlyEndedTurn.into()],
            _ => self.explain_miss(main)?,
        };
        self.require_nothing_hidden(main, |_| true)?;
        match blames.first().map(|blame| &blame.finding) {
            Some(Finding::Unscripted(kind)) => Ok(Verdict::Unproven(Doubt::Unscripted(kind.clone()))),
            _ => Ok(Verdict::Broken(breach, blames)),
        }
    }

    fn over_blocked(self, main: &'a Observation, breach: Breach) -> Result<Verdict, Halt> {
        self.seen.require(self.needs_recording(main).then(|| self.role(RECORDED)))?;
        self.require_nothing_hidden(main, |run| self.refuses(run))?;
        Ok(Verdict::Broken(breach, vec![self.explain_stop(main)]))
    }
}

/// A turn that failed, other than one that the model ended because a hook kept it going.
fn failed_turn(seen: &Observation) -> Option<Doubt> {
    let failed = seen.turns.iter().any(|turn| turn.ended == Ending::Failed) && !seen.unpublished.looped;
    failed.then(|| Doubt::TurnFailed(seen.notices.last().cloned().unwrap_or_default()))
}

fn went_ahead(fate: &Fate) -> Breach {
    match fate.outcome {
        Outcome::Rewritten => Breach::Rewritten(fate.ran_instead.map(str::to_owned)),
        _ if fate.leaked => Breach::PromptLeaked,
        _ => Breach::WentAhead,
    }
}
