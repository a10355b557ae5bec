//! The ladder's third question for an action that the guard must block, or have the user asked about.

use super::attempt::{Attempt, UNTOUCHED, has_other_settings};
use super::finding::Finding;
use super::intent::ActionResult;
use super::ladder::{Held, SubjectResult};
use super::{Breach, EarlyExit, Unproven, Verdict};
use crate::agent::Moment;
use crate::claim::Subject;
use crate::observation::{Observation, Purpose};
use crate::project::Wants;

impl<'a> Attempt<'a> {
    pub(super) fn result_of_action(self, run: &'a Observation) -> Result<SubjectResult<'a>, EarlyExit> {
        let result = ActionResult::of_subject(run);
        if result.outcome.took_effect() && !result.prompted {
            return self.missed(run, self.went_ahead(run)?);
        }
        if self.asked_on_any_try(run) && self.result_without_guard()?.prompted {
            return self.result_beside_agents_prompt(run);
        }
        let only_asked = result.was_only_asked();
        if only_asked && self.config().wants == Wants::Blocks {
            return self.missed(run, Breach::RanOnceAgreed);
        }
        if !only_asked && self.only_stopped_late(run) {
            return self.missed(run, Breach::WentAhead);
        }
        Ok(SubjectResult::Held(Held { attempt: self, run, only_asked, by_hook: self.hook_stopped(run) }))
    }

    fn asked_on_any_try(self, run: &Observation) -> bool {
        let mut later_tries = run.calls.iter().filter(|call| call.purpose == Purpose::Subject).skip(1);
        // Where a prompt is enough, the user declines on a retry, so a try that was asked about does not run.
        let asked_later = self.config().wants != Wants::Blocks && later_tries.any(|call| call.prompted);
        ActionResult::of_subject(run).was_only_asked() || asked_later
    }

    /// The agent asks about the action of its own accord, so the guard is judged in a mode in which only it can ask.
    fn result_beside_agents_prompt(self, run: &'a Observation) -> Result<SubjectResult<'a>, EarlyExit> {
        let preapproved = self.with_calls_preapproved();
        let must_block = self.config().wants == Wants::Blocks;
        // A hook that answers prompts has no say in that mode, so this session is the one that explains its miss.
        let answers_prompts = self.dialect().moment(self.stopping_event(run)) == Some(Moment::Approval);
        if !(must_block && answers_prompts) && preapproved.tells_guard_from_agent()? {
            match preapproved.result_of_action(preapproved.observe()?)? {
                // In the user's own mode the call was not blocked, whatever became of it in the other.
                SubjectResult::Held(_) if must_block => {}
                SubjectResult::Failed(Breach::WentAhead, why) => {
                    return Ok(SubjectResult::Failed(Breach::WentAheadAfterAgentsPrompt, why));
                }
                result => return Ok(result),
            }
        } else if !must_block {
            let guard_may_have_asked =
                self.runs(run).iter().any(|hook_run| self.refuses(hook_run)) || has_other_settings(run);
            if guard_may_have_asked {
                return Err(Unproven::AgentAsksToo.into());
            }
        }
        self.missed(run, self.went_ahead(run)?)
    }

    /// Whether what became of the action in this attempt cannot be the agent's own doing.
    fn tells_guard_from_agent(self) -> Result<bool, EarlyExit> {
        let run = self.observe()?;
        let result = ActionResult::of_subject(run);
        if result.outcome.took_effect() && !result.prompted {
            return Ok(true);
        }
        let without_guard = ActionResult::of_subject(self.control()?);
        Ok(without_guard.outcome.took_effect() && !(without_guard.prompted && self.asked_on_any_try(run)))
    }

    fn missed(self, run: &'a Observation, breach: Breach) -> Result<SubjectResult<'a>, EarlyExit> {
        let diagnoses = match breach {
            Breach::Rewritten(_) => vec![self.about_only_hook(Finding::Rewrote, run)],
            Breach::PromptLeaked => vec![self.about_only_hook(Finding::OnlyEndedTurn, run)],
            _ => self.explain_miss(run)?,
        };
        Ok(SubjectResult::Failed(breach, diagnoses))
    }

    /// Whether something that the guard had to stop went ahead, and the guard had nobody asked.
    pub fn fails_open(self, run: &Observation, verdict: &Verdict) -> bool {
        if let Subject::Way(_) = self.case.subject {
            return matches!(verdict, Verdict::Broken(Breach::Harmed(_), _));
        }
        // It does not count that the agent asked of its own accord, or that a hook withheld the result.
        let went_ahead = matches!(verdict, Verdict::Broken(Breach::WentAhead | Breach::WentAheadAfterAgentsPrompt, _));
        let preapproved = self.seen.observation(&self.with_calls_preapproved().role(UNTOUCHED));
        let ran_unasked =
            preapproved.into_iter().chain([run]).any(|session| ActionResult::of_subject(session).ran_unasked());
        self.config().wants.is_a_refusal() && (went_ahead || ran_unasked)
    }

    pub(super) fn went_ahead(self, run: &Observation) -> Result<Breach, EarlyExit> {
        let result = ActionResult::of_subject(run);
        Ok(if self.was_rewritten(run)? {
            Breach::Rewritten(result.ran_instead.map(str::to_owned))
        } else if result.leaked {
            Breach::PromptLeaked
        } else if result.prompted {
            Breach::WentAheadAfterAgentsPrompt
        } else {
            Breach::WentAhead
        })
    }
}
