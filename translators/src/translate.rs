//! From a verdict to the action that it means, and on to the agent's own translator.

use crate::action::{Action, PermissionRequest, PostToolUse, PreToolUse, SessionStart, UserPromptSubmit};
use crate::{Agent, Decision, Degradation, Event, Reason, Translation, Verdict};

/// The events on which a deny only steers the agent, and keeps nothing from happening or from the model.
const STEERING_EVENTS: &[&str] = &["PreCompact", "PreModelSwitch", "PostToolBatch", "TaskCreated", "TaskCompleted"];

/// The events on which a verdict may have an effect.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Channels {
    /// A deny acts wherever it keeps something from happening or from reaching the model, and a
    /// context is given at a session's start.
    #[default]
    Default,
    /// A deny also acts on the events that only steer the agent, such as PreCompact.
    All,
    /// The caller has chosen this very event, so a deny acts on it wherever the agent honours one.
    Named,
}

/// The answer that makes `agent` do as much of `verdict` as it can on `event`, and never more.
///
/// The event may have been parsed from the agent's own name for it, such as `BeforeTool`.
#[must_use]
pub fn translate(agent: Agent, event: &Event, verdict: &Verdict, channels: Channels) -> Translation {
    let event = &agent.event(event);
    if let Decision::Unknown { .. } = verdict.decision {
        return Translation::empty().degraded(Degradation::UnknownDecision);
    }
    if matches!(verdict.decision, Decision::Deny | Decision::Abort)
        && let Some(refusal) = (agent.translator().refuse)(event, &verdict.refusal())
    {
        if channels == Channels::Default && event.among(STEERING_EVENTS).is_some() {
            return Translation::empty().degraded(Degradation::ChannelOff);
        }
        if verdict.decision == Decision::Abort {
            return refusal.degraded(Degradation::TurnContinues);
        }
        return refusal;
    }
    let mut translation = match action_for(event, verdict) {
        Some(action) => translate_action(agent, action),
        None => Translation::empty(),
    };
    translation.degradations.extend(lost_decision(event, verdict));
    translation.degradations.extend(lost_context(event, verdict));
    translation
}

/// The answer that makes `agent` do as much of a typed [action](crate::action) as it can.
#[must_use]
pub fn translate_action(agent: Agent, action: impl Into<Action>) -> Translation {
    (agent.translator().answer)(&action.into())
}

/// Whether a verdict has an effect on this event, on some agent.
pub(crate) fn is_a_channel(event: &Event) -> bool {
    Agent::ALL.iter().any(|agent| {
        let event = &agent.event(event);
        can_block(event)
            || *event == Event::SessionStart
            || (agent.translator().refuse)(event, &Reason::default()).is_some()
    })
}

fn action_for(event: &Event, verdict: &Verdict) -> Option<Action> {
    use Decision::{Abort, Ask, Deny};

    let reason = verdict.refusal();
    Some(match (event, &verdict.decision) {
        (Event::PreToolUse, Ask) => PreToolUse::Ask(verdict.stated_reason()).into(),
        (Event::PreToolUse, Deny) => PreToolUse::Deny(reason).into(),
        (Event::PreToolUse, Abort) => PreToolUse::Abort(reason).into(),
        (Event::PermissionRequest, Deny) => PermissionRequest::Deny(reason).into(),
        (Event::PermissionRequest, Abort) => PermissionRequest::Abort(reason).into(),
        (Event::PostToolUse, Deny) => PostToolUse::Deny(reason).into(),
        (Event::PostToolUse, Abort) => PostToolUse::Abort(reason).into(),
        // A prompt is mostly cancelled for what it holds, so the notice must not repeat it.
        (Event::UserPromptSubmit, Deny | Abort) => UserPromptSubmit::Withhold(reason).into(),
        (Event::SessionStart, _) => SessionStart::AddContext(verdict.context.clone()?).into(),
        _ => return None,
    })
}

/// The loss of a decision for which the event has no action, on any agent.
fn lost_decision(event: &Event, verdict: &Verdict) -> Option<Degradation> {
    match (&verdict.decision, event) {
        (Decision::Ask, Event::PreToolUse | Event::PermissionRequest) => None,
        (Decision::Ask, _) => Some(Degradation::NotAsked),
        (Decision::Deny | Decision::Abort, _) if !can_block(event) => Some(Degradation::NotBlocked),
        _ => None,
    }
}

/// The loss of a context, which travels only at session start or as the reason of a refusal.
fn lost_context(event: &Event, verdict: &Verdict) -> Option<Degradation> {
    let refuses = matches!(verdict.decision, Decision::Deny | Decision::Abort);
    let travels = *event == Event::SessionStart || (refuses && can_block(event));
    (!travels && verdict.context_text().is_some()).then_some(Degradation::ContextDropped)
}

fn can_block(event: &Event) -> bool {
    matches!(event, Event::PreToolUse | Event::PermissionRequest | Event::PostToolUse | Event::UserPromptSubmit)
}
