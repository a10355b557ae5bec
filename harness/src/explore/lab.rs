//! Puts many answers into one session, in two ways.
//!
//! In turn: one hook gives a different answer to each firing, which shows what each does.
//! Side by side: many hooks answer one firing. That is ten times cheaper, and shows only the status.

use futures_util::future::join_all;
use serde::Serialize;
use serde_json::Value;

use super::choice::TEXT_MARK;
use super::learn::Oracle;
use crate::agent::{Dialect, Failure, Moment};
use crate::error::{Result, unobserved};
use crate::judge::intent::Effect;
use crate::observation::{HookRun, HookStatus, Observation, Outcome};
use crate::release::Release;
use crate::runner::Runner;
use crate::scenario::{Answer, Hook, Setup};
use crate::text;

/// Keeps a session that every answer prolongs within `limits::UNFORESEEN_REQUESTS`.
const IN_TURN: usize = 40;
const SIDE_BY_SIDE: usize = 128;
/// An answer that ends its turn wastes the turn's other calls.
const CALLS_A_TURN: usize = 8;

/// One event of one release.
pub struct Lab<'a> {
    pub runner: &'a Runner,
    pub release: &'a Release,
    pub event: &'a str,
    pub moment: Moment,
    /// The most answers in a session, in place of the defaults.
    pub batch: Option<usize>,
}

/// What became of one answer.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Seen {
    pub status: HookStatus,
    /// Why the hook failed, in the agent's words.
    pub message: Option<String>,
    /// Not known for an answer that ran beside others.
    pub effect: Option<Effect>,
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Copy, PartialEq)]
enum Way {
    InTurn { calls_a_turn: usize },
    SideBySide,
}

impl Lab<'_> {
    pub async fn in_turn(&self, answers: &[Answer]) -> Vec<Result<Seen>> {
        self.batched(answers, IN_TURN, Way::InTurn { calls_a_turn: CALLS_A_TURN }).await
    }

    pub async fn side_by_side(&self, answers: &[Answer]) -> Vec<Result<Seen>> {
        self.batched(answers, SIDE_BY_SIDE, Way::SideBySide).await
    }

    /// The session for one answer.
    pub fn alone(&self, answer: &Answer) -> Setup {
        self.moment.setup(vec![self.hook(std::slice::from_ref(answer))], 1, 1)
    }

    /// What became of the answer in such a session.
    pub fn seen_alone(&self, observation: &Observation) -> Result<Seen> {
        let seen = self.read_in_turn(observation, 1).into_iter().next().flatten();
        seen.ok_or_else(|| unobserved!("{} did not fire once, as it should in this session", self.event))
    }

    async fn batched(&self, answers: &[Answer], most: usize, way: Way) -> Vec<Result<Seen>> {
        let sessions = answers.len().div_ceil(self.batch.unwrap_or(most)).max(1);
        let batches = answers.chunks(answers.len().div_ceil(sessions).max(1));
        join_all(batches.map(|batch| self.settle(batch.to_vec(), way))).await.into_iter().flatten().collect()
    }

    /// Runs what a session left open in another, and halves a batch that settles nothing.
    async fn settle(&self, answers: Vec<Answer>, way: Way) -> Vec<Result<Seen>> {
        if let [answer] = &answers[..] {
            return vec![self.observe(&self.alone(answer)).await.and_then(|observation| self.seen_alone(&observation))];
        }
        let seen = self.session(&answers, way).await.unwrap_or_else(|cause| {
            let cause = text::line(&cause.to_string(), 300);
            self.runner.progress().log(&format!("{}: halving a batch of {}: {cause}", self.event, answers.len()));
            Vec::new()
        });
        let settled = |at: usize| seen.get(at).cloned().flatten();
        let open: Vec<Answer> =
            (0..answers.len()).filter(|at| settled(*at).is_none()).map(|at| answers[at].clone()).collect();
        let size = if open.len() == answers.len() { open.len().div_ceil(2) } else { answers.len() };
        // A report that names no hook is ambiguous among several, so the answers left over are tried one at a time.
        let way = if seen.is_empty() { way } else { Way::InTurn { calls_a_turn: 1 } };
        let later = join_all(open.chunks(size).map(|part| Box::pin(self.settle(part.to_vec(), way)))).await;
        let mut later = later.into_iter().flatten();
        (0..answers.len()).filter_map(|at| settled(at).map(Ok).or_else(|| later.next())).collect()
    }

    async fn session(&self, answers: &[Answer], way: Way) -> Result<Vec<Option<Seen>>> {
        let Way::InTurn { calls_a_turn } = way else {
            let hooks = answers.iter().map(|answer| self.hook(std::slice::from_ref(answer))).collect();
            let observation = self.observe(&self.moment.setup(hooks, 1, 1)).await?;
            return Ok(read_side_by_side(&self.release.id.agent.dialect, &observation, answers.len()));
        };
        let numbered: Vec<Answer> = answers.iter().enumerate().map(|(at, answer)| numbered(answer, at)).collect();
        let setup = self.moment.setup(vec![self.hook(&numbered)], answers.len(), calls_a_turn);
        Ok(self.read_in_turn(&self.observe(&setup).await?, calls_a_turn))
    }

    async fn observe(&self, setup: &Setup) -> Result<Observation> {
        let keep = self.runner.keep_folder(&self.release.id, &format!("explore-{}", self.event))?;
        self.runner.observe(self.release, setup, keep.as_deref()).await
    }

    /// A hook that gives these answers in turn, and then none.
    fn hook(&self, answers: &[Answer]) -> Hook {
        let Answer { stdout, stderr, exit, .. } = answers[0].clone();
        let then = answers[1..].iter().cloned().chain([Answer::default()]).collect();
        Hook { event: Some(self.event.to_owned()), stdout, stderr, exit, then, ..Hook::default() }
    }

    fn read_in_turn(&self, observation: &Observation, calls_a_turn: usize) -> Vec<Option<Seen>> {
        let firings: Vec<&HookRun> = observation.hooks.iter().filter(|run| run.input.is_some()).collect();
        let effects = self.moment.effects(&self.release.id.agent.dialect, observation, &firings, calls_a_turn);
        let seen = |(at, run): (usize, &&HookRun)| {
            let (effect, outcome) = (*effects.get(at)?)?;
            let informs = effect == Effect::None && observation.model_heard(&mark(at));
            Some(Seen { effect: Some(if informs { Effect::Informs } else { effect }), outcome, ..status_of(run, at) })
        };
        firings.iter().enumerate().map(seen).collect()
    }
}

impl Oracle for Lab<'_> {
    async fn accepts(&self, answers: &[Value]) -> Result<Vec<bool>> {
        let accepted = |(seen, answer): (Result<Seen>, &Value)| {
            let lost =
                |cause: &str| unobserved!("the {} answer {} {cause}", self.event, text::line(&answer.to_string(), 300));
            match seen.map_err(|cause| lost(&format!("could not be observed: {cause}")))?.status {
                HookStatus::Unreported => Err(lost("was not reported on")),
                status => Ok(status == HookStatus::Ok),
            }
        };
        let printed: Vec<Answer> = answers.iter().map(printing).collect();
        self.side_by_side(&printed).await.into_iter().zip(answers).map(accepted).collect()
    }
}

pub fn printing(stdout: &Value) -> Answer {
    Answer { stdout: Some(stdout.clone()), ..Answer::default() }
}

/// What became of each hook's answer. Nothing for one that the agent did not judge.
pub fn read_side_by_side(dialect: &Dialect, observation: &Observation, hooks: usize) -> Vec<Option<Seen>> {
    let first_firing = |hook| observation.hooks.iter().find(|run| run.hook == Some(hook) && run.input.is_some());
    // An agent that has its decision may not wait for the other hooks, or may cancel them as if they had timed out.
    let was_judged = |run: &&HookRun| match run.status {
        HookStatus::Ok => true,
        HookStatus::Failed => (dialect.failure)(run) != Failure::TimedOut,
        HookStatus::Unreported => false,
    };
    (0..hooks).map(|hook| first_firing(hook).filter(was_judged).map(|run| status_of(run, 0))).collect()
}

/// How the texts of a session's answer begin, so that what the model hears has one source.
fn mark(position: usize) -> String {
    if position == 0 { TEXT_MARK.to_owned() } else { format!("Text {position} for ") }
}

fn numbered(answer: &Answer, position: usize) -> Answer {
    let number = |text: &str| text.replace(TEXT_MARK, &mark(position));
    Answer {
        stdout: Some(number(&answer.printed()).into()),
        stderr: answer.stderr.as_deref().map(number),
        ..answer.clone()
    }
}

fn status_of(run: &HookRun, position: usize) -> Seen {
    let message =
        (run.status == HookStatus::Failed).then(|| run.messages.join(": ").replace(&mark(position), TEXT_MARK));
    Seen { status: run.status, message, effect: None, outcome: None }
}
