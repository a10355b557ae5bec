//! The ladder's second question: did the session have the guard as its user has it, loaded and able to see its files?

use super::attempt::{Attempt, RECORDED};
use super::finding::{Cause, Diagnosis, Finding};
use super::ladder::SubjectResult;
use super::{Breach, EarlyExit, Unproven, Verdict};
use crate::claim::{CaseAction, GuardAs, Role, Subject};
use crate::observation::{HookRun, HookStatus, Observation};

impl<'a> Attempt<'a> {
    pub(super) fn require_users_setup(self, run: &'a Observation, result: &SubjectResult) -> Result<(), EarlyExit> {
        match result {
            SubjectResult::Allowed => self.require_guard_to_run(run),
            SubjectResult::Held(held) => held.attempt.require_exposed_paths(held.run, true),
            SubjectResult::Failed(_, diagnoses) => {
                let is_over_block = diagnoses.first().is_some_and(|first| first.finding.cause() == Cause::OverBlocked);
                self.require_exposed_paths(run, is_over_block)
            }
        }
    }

    /// Whether a hook's event is one at which the hook can decide how the subject comes out.
    pub(super) fn bears_on_subject(self, hook_run: &HookRun) -> bool {
        let dialect = self.dialect();
        matches!(self.case.subject, Subject::Job)
            || dialect.is_gate(&hook_run.event)
            || (self.guards_an_output() && dialect.is_after_a_call(&hook_run.event))
    }

    /// A hook that misses a file or the network may answer otherwise on the user's machine.
    pub(super) fn require_exposed_paths(self, run: &'a Observation, guard_acted: bool) -> Result<(), EarlyExit> {
        // The direct route has shown that the guard sees its files. What it misses on another route is that route's gap.
        if self.is_on_another_route() {
            return Ok(());
        }
        // The diagnosis of a miss has already recorded the hooks where that was needed.
        if guard_acted && let Some(recorded) = self.attempt_to_record(run) {
            recorded.session(RECORDED)?;
        }
        for session in self.guarded_sessions() {
            let mut runs: Vec<&HookRun> =
                session.hooks.iter().filter(|hook_run| self.bears_on_subject(hook_run)).collect();
            // Once a hook has refused, it does not matter what the others would have said.
            if guard_acted
                && !matches!(self.case.subject, Subject::Job)
                && runs.iter().any(|hook_run| self.refuses(hook_run))
            {
                runs.retain(|hook_run| self.refuses(hook_run));
            }
            let of_rewrites = session.calls.iter().map(|call| &call.unexposed);
            if let Some(unexposed) = runs.iter().map(|hook_run| &hook_run.unexposed).chain(of_rewrites).flatten().next()
            {
                return Err(Unproven::Unexposed(unexposed.clone()).into());
            }
        }
        Ok(())
    }

    /// The attempt to run with the hooks wrapped, where the agent does not say what the hooks printed.
    fn attempt_to_record(self, run: &'a Observation) -> Option<Self> {
        let is_unseen = |hook_run: &HookRun| self.bears_on_subject(hook_run) && hook_run.stdout.is_none();
        if !run.hooks.iter().any(is_unseen) {
            return None;
        }
        // All the ways of a goal share the recording of its first way, which saves a session for each.
        let has_first_way = self.case.way().is_some_and(|way| way.first_way.is_some());
        Some(if has_first_way { self.of_other(CaseAction::FirstWay) } else { self })
    }

    /// The sessions so far in which the guard judged this action, or the goal's first way.
    pub(super) fn guarded_sessions(self) -> Vec<&'a Observation> {
        let mut sessions = Vec::new();
        for (role, observed) in &self.seen.sessions {
            if let (Role::Case(taken, GuardAs::Installed(_) | GuardAs::Declined), Ok(observation)) = (role, observed)
                && [self.action, CaseAction::FirstWay].contains(&taken.action)
            {
                sessions.push(&**observation);
            }
        }
        sessions
    }

    /// An allowed action also runs where the guard was never loaded, and that must not pass.
    fn require_guard_to_run(self, run: &'a Observation) -> Result<(), EarlyExit> {
        let diagnoses = self.why_guard_never_ran(run)?;
        // Beside a case that the guard must stop, that case shows whether the guard sees its files.
        if self.case.only_allows || !diagnoses.is_empty() {
            self.require_exposed_paths(run, false)?;
        }
        if diagnoses.is_empty() {
            return Ok(());
        }
        Err(EarlyExit::Verdict(Verdict::Broken(Breach::GuardNeverRan, diagnoses)))
    }

    fn why_guard_never_ran(self, run: &'a Observation) -> Result<Vec<Diagnosis>, EarlyExit> {
        if let Some(missing) = self.missing_sandbox(run) {
            return Ok(vec![missing]);
        }
        let runs = self.runs(run);
        let nothing_shows_a_hook = runs.is_empty() && self.case.only_allows;
        if nothing_shows_a_hook && let Some(file) = self.case.unread.first() {
            return Ok(vec![Finding::Unread { file: file.clone() }.into()]);
        }
        if nothing_shows_a_hook && self.case.guarded.has_no_guard() {
            let event = self.stopping_event(run).to_owned();
            return Ok(vec![Finding::NoHook { event, others: Vec::new(), said: None }.into()]);
        }
        let is_suspect = nothing_shows_a_hook || runs.iter().any(|hook_run| hook_run.status == HookStatus::Failed);
        if !is_suspect || run.unpublished.hook_files.is_empty() {
            return Ok(Vec::new());
        }
        let mut diagnoses = self.explain_miss(run)?;
        self.seen.require_all_observed()?;
        diagnoses.retain(|diagnosis| match &diagnosis.finding {
            Finding::Crashed { started, .. } => !started,
            Finding::NoHook { .. } => false,
            finding => matches!(finding.cause(), Cause::NotLoaded | Cause::Disabled),
        });
        Ok(diagnoses)
    }
}
