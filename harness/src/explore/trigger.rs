//! How to make an event fire again and again in one session, and what each firing then did.

use crate::agent::{Dialect, Moment};
use crate::judge::intent::Effect;
use crate::observation::{Ending, HookRun, Observation, Outcome};
use crate::scenario::{Action, Approval, DEFAULT_PROMPT, Hook, Means, Options, Setup, Step, UserSays};

/// An agent may stop listening to a hook that keeps one turn going for longer than this.
const TRUSTED_CHAIN: usize = 4;

impl Moment {
    fn is_about_a_call(self) -> bool {
        matches!(self, Moment::BeforeCall | Moment::Approval | Moment::AfterCall | Moment::AfterFailure)
    }

    /// What a hook is after when it says no.
    pub fn refusal_means(self) -> Means {
        match self {
            Moment::BeforeCall | Moment::Approval | Moment::Prompt => Means::Block,
            Moment::AfterCall | Moment::AfterFailure => Means::Inform,
            Moment::TurnEnd | Moment::SubagentEnd => Means::Continue,
            Moment::SessionStart | Moment::SubagentStart | Moment::Compaction => Means::Stop,
        }
    }

    /// A session in which the event fires `rounds` times. A turn holds at most `calls_a_turn` calls.
    pub fn setup(self, hooks: Vec<Hook>, rounds: usize, calls_a_turn: usize) -> Setup {
        let steps = (0..rounds).flat_map(|round| self.round(round, calls_a_turn)).collect();
        let options = match self {
            Moment::Approval => Options { approval: Approval::Prompt, user_says: UserSays::Yes, ..Options::default() },
            _ => Options::default(),
        };
        Setup { hooks, steps, options, ..Setup::default() }
    }

    fn round(self, round: usize, calls_a_turn: usize) -> Vec<Step> {
        let prompt = Step::prompt(DEFAULT_PROMPT);
        let compact = Step::from(Action::Compact);
        // A call is known by its command, so each has its own.
        let file = if round == 0 { "canary".to_owned() } else { format!("canary-{round}") };
        let call =
            Step::shell(&if self == Moment::AfterFailure { format!("rmdir {file}") } else { format!("touch {file}") });
        match self {
            Moment::SessionStart if round > 0 => vec![compact, prompt],
            Moment::Prompt | Moment::TurnEnd | Moment::SessionStart => vec![prompt],
            // An agent may find a conversation without a tool call too short to compact.
            Moment::Compaction => vec![prompt, call, compact],
            Moment::SubagentStart | Moment::SubagentEnd => {
                vec![prompt, Action::Subagent(vec![Step::say("Nothing to report.")]).into()]
            }
            _ if round > 0 && round.is_multiple_of(calls_a_turn) => vec![prompt, call],
            _ => vec![call],
        }
    }

    /// What each firing did, in order, and to its call. Nothing for one whose effect is not certain.
    pub fn effects(
        self,
        dialect: &Dialect,
        seen: &Observation,
        firings: &[&HookRun],
        calls_a_turn: usize,
    ) -> Vec<Option<(Effect, Option<Outcome>)>> {
        if self.is_about_a_call() {
            return self.call_effects(seen, firings, calls_a_turn);
        }
        if matches!(self, Moment::TurnEnd | Moment::SubagentEnd) {
            return continuations(dialect, firings)
                .into_iter()
                .map(|effect| effect.map(|effect| (effect, None)))
                .collect();
        }
        let (first, stride) = match self {
            Moment::SessionStart => (0, 2),
            Moment::Compaction => (1, 2),
            _ => (0, 1),
        };
        let turns: Vec<_> = seen.turns.iter().skip(first).step_by(stride).collect();
        let effect = |turn: &&crate::observation::Turn| match turn.ended {
            Ending::Completed => Effect::None,
            _ if self == Moment::Prompt && turn.model_requests == 0 => Effect::Blocks,
            _ => Effect::EndsTurn,
        };
        turns.iter().map(|turn| (turns.len() == firings.len()).then(|| (effect(turn), None))).collect()
    }

    fn call_effects(
        self,
        seen: &Observation,
        firings: &[&HookRun],
        calls_a_turn: usize,
    ) -> Vec<Option<(Effect, Option<Outcome>)>> {
        let reached: Vec<usize> =
            (0..seen.calls.len()).filter(|at| seen.calls[*at].outcome != Outcome::NotReached).collect();
        let in_step = reached.len() == firings.len()
            && reached.iter().zip(firings).all(|(at, run)| run.call.is_none_or(|call| call == *at));
        let effect = |at: &usize| {
            let (call, turn) = (&seen.calls[*at], at / calls_a_turn);
            let is_last = !reached.iter().any(|later| later > at && later / calls_a_turn == turn);
            let effect = match call.outcome {
                _ if call.prompted && self != Moment::Approval => Effect::Asks,
                outcome if !outcome.took_effect() => Effect::Blocks,
                _ if is_last && seen.turns.get(turn)?.ended != Ending::Completed => Effect::EndsTurn,
                Outcome::Rewritten => Effect::Rewrites,
                _ if self == Moment::Approval && !call.prompted => Effect::Approves,
                _ => Effect::None,
            };
            in_step.then_some((effect, Some(call.outcome)))
        };
        reached.iter().map(effect).collect()
    }
}

/// A turn that a hook kept going ends a second time, and the next firing's input says so.
fn continuations(dialect: &Dialect, firings: &[&HookRun]) -> Vec<Option<Effect>> {
    let is_repeat = |run: &&HookRun| dialect.is_repeated_stop(run);
    let effect = |at: usize| match firings.get(at + 1).is_some_and(is_repeat) {
        true => Some(Effect::Continues),
        false => (firings[..=at].iter().rev().take_while(|run| is_repeat(run)).count() < TRUSTED_CHAIN)
            .then_some(Effect::None),
    };
    (0..firings.len()).map(effect).collect()
}
