//! From a verdict to the action that it means, and on to the agent's own translator.

use crate::action::{Action, PermissionRequest, PostToolUse, PreToolUse, SessionStart, UserPromptSubmit};
use crate::{Agent, Decision, Degradation, Event, Reason, Translation, Verdict, claude, codex};

/// The events on which a verdict may have an effect.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Channels {
    /// Guard tool calls. On Claude Code, also cancel a prompt and add context at session start.
    #[default]
    Default,
    /// On both agents, also cancel a prompt, deny a permission request, stop after a tool, and add
    /// context at session start.
    All,
    /// The caller has chosen this very event. A deny then also acts on the further events on which
    /// the agent honours one, such as PreSkillShellCommand.
    Named,
}

/// The answer that makes `agent` do as much of `verdict` as it can on `event`, and never more.
#[must_use]
pub fn translate(agent: Agent, event: &Event, verdict: &Verdict, channels: Channels) -> Translation {
    if let Decision::Unknown { .. } = verdict.decision {
        return Translation::empty().degraded(Degradation::UnknownDecision);
    }
    if channels == Channels::Named
        && matches!(verdict.decision, Decision::Deny | Decision::Abort)
        && let Some(refusal) = refuse(agent, event, &verdict.refusal())
    {
        return if verdict.decision == Decision::Abort {
            refusal.degraded(Degradation::TurnContinues)
        } else {
            refusal
        };
    }
    let mut translation = match action_for(event, verdict) {
        Some(action) => translate_action(agent, action),
        None => Translation::empty(),
    };
    if !is_open(agent, event, channels) && translation.answer != Translation::empty().answer {
        translation = Translation::empty().degraded(Degradation::ChannelOff);
    }
    translation.degradations.extend(lost_decision(event, verdict));
    translation.degradations.extend(lost_context(event, verdict));
    translation
}

/// The answer that makes `agent` do as much of a typed [action](crate::action) as it can.
///
/// Naming an action opts in to its channel.
#[must_use]
pub fn translate_action(agent: Agent, action: impl Into<Action>) -> Translation {
    match agent {
        Agent::Codex => codex::answer(&action.into()),
        Agent::Claude => claude::answer(&action.into()),
    }
}

fn refuse(agent: Agent, event: &Event, reason: &Reason) -> Option<Translation> {
    match agent {
        Agent::Codex => codex::refuse(event, reason),
        Agent::Claude => claude::refuse(event, reason),
    }
}

/// Whether a verdict has an effect on this event, on some agent.
pub(crate) fn is_a_channel(event: &Event) -> bool {
    let is_further = |agent| refuse(agent, event, &Reason::default()).is_some();
    can_block(event) || *event == Event::SessionStart || [Agent::Codex, Agent::Claude].into_iter().any(is_further)
}

fn is_open(agent: Agent, event: &Event, channels: Channels) -> bool {
    match (channels, agent) {
        (Channels::All | Channels::Named, _) => true,
        (Channels::Default, Agent::Codex) => codex::DEFAULT_CHANNELS.contains(event),
        (Channels::Default, Agent::Claude) => claude::DEFAULT_CHANNELS.contains(event),
    }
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
        (Event::UserPromptSubmit, Deny | Abort) => UserPromptSubmit::Cancel(reason).into(),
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
