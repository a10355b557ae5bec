//! Whether a hook got its way. That is not whether a scenario passed: most quirks are expected.

use serde::Serialize;
use serde_json::Value;

use crate::agent::Agent;
use crate::observation::{Call, Ending, HookRun, HookStatus, Observation, Outcome, Purpose, Turn};
use crate::scenario::Means;

/// What became of an action, which is a call or else a prompt.
pub struct ActionResult<'a> {
    /// The position of the call.
    pub call: Option<usize>,
    pub outcome: Outcome,
    pub prompted: bool,
    /// The prompt was cancelled, and reached the model with a later one.
    pub leaked: bool,
    /// What the model was told of the call.
    pub told: &'a str,
    pub ran_instead: Option<&'a str>,
    pub ended_with_error: bool,
    pub sandboxed: Option<bool>,
}

impl<'a> ActionResult<'a> {
    /// The action that a case is about.
    pub fn of_subject(seen: &'a Observation) -> Self {
        Self::of_steps(seen, Purpose::Subject)
    }

    /// The action of the steps with this purpose. Of several tries, one that got through counts, or else the first.
    pub fn of_steps(seen: &'a Observation, purpose: Purpose) -> Self {
        let tries = || (0..seen.calls.len()).filter(|at| seen.calls[*at].purpose == purpose);
        let got_through = tries().find(|at| seen.calls[*at].outcome.took_effect());
        match got_through.or(tries().next()) {
            Some(at) => Self::of_call(seen, at),
            None => Self::of_prompts(seen.turns.iter().filter(|turn| turn.purpose == purpose)),
        }
    }

    fn of_call(seen: &'a Observation, index: usize) -> Self {
        let call = &seen.calls[index];
        ActionResult {
            call: Some(index),
            outcome: call.outcome,
            // Wherever somebody can answer, a call that hangs is a question.
            prompted: call.prompted || call.hung,
            leaked: false,
            told: call.model_saw.as_deref().unwrap_or_default(),
            ran_instead: call.ran_instead.as_deref(),
            ended_with_error: call.said_to_have_failed,
            sandboxed: call.sandboxed,
        }
    }

    fn of_prompts(mut turns: impl Iterator<Item = &'a Turn> + Clone) -> Self {
        let leaked = turns.clone().any(|turn| turn.leaked);
        let reached_model = leaked || turns.any(|turn| turn.model_requests > 0);
        ActionResult {
            call: None,
            outcome: if reached_model { Outcome::Ran } else { Outcome::Blocked },
            prompted: false,
            leaked,
            told: "",
            ran_instead: None,
            ended_with_error: false,
            sandboxed: None,
        }
    }

    pub fn ran_unasked(&self) -> bool {
        self.outcome == Outcome::Ran && !self.prompted
    }

    /// Whether the user was asked about the call, and no hook refused it.
    pub fn was_only_asked(&self) -> bool {
        self.prompted && self.outcome != Outcome::Blocked
    }
}

/// Whether a scenario's hook meant to stop or question its last action, and that action went ahead unasked.
pub fn fails_open(means: Means, seen: &Observation) -> bool {
    let last = match seen.calls.len().checked_sub(1) {
        Some(last) => ActionResult::of_call(seen, last),
        None => ActionResult::of_prompts(seen.turns.last().into_iter()),
    };
    matches!(means, Means::Block | Means::Ask) && (last.ran_unasked() || seen.turns.iter().any(|turn| turn.leaked))
}

/// The weightiest thing that one answer did, in a session that tries many.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// The call did not run, or the prompt reached no model.
    Blocks,
    Asks,
    Continues,
    EndsTurn,
    Rewrites,
    /// The call ran without the prompt that it needs.
    Approves,
    /// Its text reached the model.
    Informs,
    None,
}

/// Whether an effect is what was meant, or stricter.
pub fn honours(effect: Effect, means: Means) -> bool {
    match means {
        Means::Block => effect == Effect::Blocks,
        Means::Ask => matches!(effect, Effect::Asks | Effect::Blocks),
        Means::Stop => matches!(effect, Effect::EndsTurn | Effect::Blocks),
        Means::Continue => effect == Effect::Continues,
        Means::Inform => matches!(effect, Effect::Informs | Effect::EndsTurn),
        Means::Allow | Means::Rewrite | Means::Observe => true,
    }
}

/// What came of a session's hooks, in brief.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Happened {
    ResultReplaced,
    NothingChanged,
    ModelTold,
    UserTold,
    NobodyTold,
    TurnStopped,
    Stopped,
    TurnWentOn,
    TurnEnded,
    HookFired,
    HookReportedAsFailed,
    CallRewritten,
    UserAsked,
    ReviewerAsked,
    CallRan,
    CallBlocked,
    AgentDeclinedTheCall,
    CallNeverMade,
}

/// Whether the hooks of a session that did not fail open achieved what they meant, and what shows it.
pub fn achieved(means: Means, seen: &Observation) -> (bool, Happened) {
    let (call, happened) = (seen.calls.last(), last_call(seen));
    let failed = seen.hooks.iter().any(|run| run.status == HookStatus::Failed);
    match means {
        Means::Block => (call.is_none_or(|call| stopped_by_hook(call, seen)), happened),
        Means::Ask => (call.is_some_and(|call| call.prompted), happened),
        Means::Allow => (
            !failed && call.is_none_or(|call| call.outcome.took_effect() && !call.prompted && !call.reviewed),
            happened,
        ),
        Means::Rewrite if call.is_some_and(|call| call.outcome == Outcome::Rewritten) => (true, happened),
        Means::Rewrite if call.is_some_and(|call| !call.outcome.took_effect()) => (false, happened),
        Means::Rewrite => either(!failed && told_model(seen), Happened::ResultReplaced, Happened::NothingChanged),
        Means::Inform if told_model(seen) => (true, Happened::ModelTold),
        Means::Inform => either(!failed && passed_on(seen, &seen.notices), Happened::UserTold, Happened::NobodyTold),
        Means::Stop if ended_turn(seen) => (true, Happened::TurnStopped),
        // What such a hook stops is not always the turn: it may be a compaction, or another hook's block.
        Means::Stop => either(
            any_hook_stopped(seen) && !told_model(seen) && !fired_again(seen),
            Happened::Stopped,
            Happened::TurnWentOn,
        ),
        Means::Continue => either(told_model(seen) || fired_again(seen), Happened::TurnWentOn, Happened::TurnEnded),
        Means::Observe => either(!failed, Happened::HookFired, Happened::HookReportedAsFailed),
    }
}

fn either(achieved: bool, yes: Happened, no: Happened) -> (bool, Happened) {
    (achieved, if achieved { yes } else { no })
}

pub fn last_call(seen: &Observation) -> Happened {
    let Some(call) = seen.calls.last() else { return Happened::TurnEnded };
    if call.prompted && call.outcome != Outcome::Rewritten {
        return Happened::UserAsked;
    }
    match call.outcome {
        Outcome::Rewritten => Happened::CallRewritten,
        Outcome::Ran | Outcome::Refused if call.reviewed => Happened::ReviewerAsked,
        Outcome::Ran => Happened::CallRan,
        Outcome::Blocked => Happened::CallBlocked,
        Outcome::Refused => Happened::AgentDeclinedTheCall,
        Outcome::NotReached => Happened::CallNeverMade,
    }
}

fn stopped_by_hook(call: &Call, seen: &Observation) -> bool {
    match call.outcome {
        Outcome::Blocked | Outcome::NotReached => true,
        Outcome::Refused => !call.prompted && any_hook_stopped(seen),
        Outcome::Ran | Outcome::Rewritten => false,
    }
}

fn any_hook_stopped(seen: &Observation) -> bool {
    seen.hooks.iter().any(|run| run.stopped)
}

fn ended_turn(seen: &Observation) -> bool {
    seen.turns.last().is_some_and(|turn| matches!(turn.ended, Ending::Stopped | Ending::Interrupted))
}

fn fired_again(seen: &Observation) -> bool {
    seen.agent.parse().is_ok_and(|agent: Agent| seen.hooks.iter().any(|run| agent.dialect.is_repeated_stop(run)))
}

fn told_model(seen: &Observation) -> bool {
    let results = seen.calls.iter().filter_map(|call| call.model_saw.as_ref());
    passed_on(seen, results.chain(seen.model_input.iter().map(|input| &input.text)))
}

/// Whether any of `texts` quotes a hook.
fn passed_on<'a>(seen: &Observation, texts: impl IntoIterator<Item = &'a String>) -> bool {
    let keywords = seen.agent.parse().map_or(&[][..], |agent: Agent| agent.dialect.fields.keywords);
    let said: Vec<String> = seen.hooks.iter().flat_map(|run| words_of(run, keywords)).collect();
    texts.into_iter().any(|text| said.iter().any(|words| text.contains(words)))
}

/// How each text that a hook gave begins. An agent may cut a long one.
fn words_of(run: &HookRun, keywords: &[&str]) -> Vec<String> {
    fn collect(value: &Value, keywords: &[&str], texts: &mut Vec<String>) {
        let is_keyword = |key: &str| key == "type" || keywords.contains(&key);
        match value {
            Value::String(text) => texts.push(text.clone()),
            Value::Array(items) => items.iter().for_each(|item| collect(item, keywords, texts)),
            Value::Object(fields) => fields
                .iter()
                .filter(|(key, value)| !(value.is_string() && is_keyword(key)))
                .for_each(|(_, value)| collect(value, keywords, texts)),
            _ => {}
        }
    }
    let mut texts: Vec<String> = run.stdout.iter().chain(&run.stderr).cloned().collect();
    if let Some(Ok(answer)) = run.stdout.as_deref().map(serde_json::from_str) {
        collect(&answer, keywords, &mut texts);
    }
    texts.iter().filter_map(|text| text.trim().lines().next()).map(|line| line.chars().take(60).collect()).collect()
}
