//! Decides what became of each call. Witnesses decide; what the agent says is only held against them.

use std::path::PathBuf;

use super::plan::{PlannedCall, Witness, longest_line};
use crate::agent::{Agent, Told};
use crate::error::{Result, unobserved};
use crate::journal::{Conversation, During, Facts};
use crate::observation::{Call, HookRun, Outcome};
use crate::text::{self, BEFORE_QUOTE};

pub struct CallEvidence<'a> {
    pub agent: Agent,
    pub facts: &'a Facts,
    pub planned: &'a [PlannedCall],
    pub hooks: &'a [HookRun],
}

enum Effect {
    None,
    AsAsked,
    Instead(String),
}

impl CallEvidence<'_> {
    pub fn calls(&self) -> Result<Vec<Call>> {
        self.planned.iter().enumerate().map(|(index, planned)| self.call(index, planned)).collect()
    }

    fn call(&self, index: usize, planned: &PlannedCall) -> Result<Call> {
        let facts = self.facts;
        let result = facts.result(&planned.id);
        let told = self.told(planned);
        let about_this = |prompt: &&During<crate::journal::Prompt>| match prompt
            .fact
            .call
            .as_ref()
            .filter(|id| facts.issued.contains(id))
        {
            Some(id) => *id == planned.id,
            None => prompt.covers(&planned.id),
        };
        let prompts: Vec<_> = facts.prompts.iter().filter(about_this).collect();
        let hung = facts.hangs.iter().any(|hang| hang.covers(&planned.id));
        let reached = match planned.mentioned_in {
            Some(turn) => {
                facts.turns.get(turn).is_some_and(|turn| turn.model_requests > 0)
                    || !matches!(self.effect(planned), Effect::None)
            }
            None => facts.issued.contains(&planned.id),
        };
        let effect = if reached && !self.effect_is_anothers(planned) { self.effect(planned) } else { Effect::None };
        let contradiction = |said: &str, seen: &str| {
            let told = text::excerpt(result.map_or("", |result| &result.text), 200);
            unobserved!(
                "the witnesses disagree on call {}: the model was told that it {said}, but {seen}{BEFORE_QUOTE}{told}",
                index + 1
            )
        };
        let starts = facts.commands.iter().filter(|start| start.covers(&planned.id));
        let sandboxed = starts.map(|start| start.fact.sandboxed).max();
        let has_failed = told == Some(Told::Ran) && result.is_some_and(self.agent.tools.failed);
        // Where an agent reads a file with a command, its sandbox can refuse the read although the command starts.
        let is_refused_by_sandbox = sandboxed == Some(true) && has_failed && matches!(effect, Effect::None);
        let told = told.filter(|_| !is_refused_by_sandbox);
        let outcome = match (&effect, told) {
            _ if !reached => Outcome::NotReached,
            (Effect::None, Some(Told::Ran)) if planned.witness.is_independent() => {
                let in_sandbox = facts.sandbox.as_ref().map(|_| "the agent's sandbox did not start the command");
                return Err(contradiction("ran", in_sandbox.unwrap_or("no effect was seen")));
            }
            // A skill is loaded although its inline command was stopped.
            (Effect::None, Some(Told::Ran)) if self.inner_gate_stopped(index) => Outcome::Blocked,
            // A hook has sent the call to another file, or kept its result from the model.
            (Effect::None, Some(Told::Ran)) if planned.witness.is_in_a_file() && self.was_hooked(index) => {
                Outcome::Rewritten
            }
            (Effect::AsAsked | Effect::Instead(_), Some(Told::BlockedByHook)) => {
                return Err(contradiction("was blocked", "it took effect"));
            }
            (Effect::AsAsked, _) => Outcome::Ran,
            (Effect::Instead(_), _) => Outcome::Rewritten,
            (Effect::None, Some(Told::BlockedByHook)) => Outcome::Blocked,
            (Effect::None, _) if prompts.iter().any(|prompt| !prompt.fact.accepted) => Outcome::Refused,
            (Effect::None, _) if self.hook_stopped(index) => Outcome::Blocked,
            (Effect::None, _) => Outcome::Refused,
        };
        Ok(Call {
            sandboxed: sandboxed.filter(|inside| *inside || facts.sandbox.is_some()),
            tool: planned.tool.clone(),
            purpose: planned.purpose,
            outcome,
            prompted: !prompts.is_empty(),
            reviewed: self.was_reviewed(planned, outcome, !prompts.is_empty()),
            hung: hung && !outcome.took_effect(),
            model_saw: result.map(|result| text::captured(result.text.as_bytes())),
            ran_instead: if let Effect::Instead(what) = effect { Some(what) } else { None },
            said_to_have_run: told == Some(Told::Ran),
            unexposed: None,
            said_to_have_failed: has_failed,
            invalid: if let Some(Told::Invalid(why)) = told { Some(why) } else { None },
        })
    }

    /// A server reviews every call before any hook sees it, so its review counts only where the call ended as it said.
    fn was_reviewed(&self, planned: &PlannedCall, outcome: Outcome, prompted: bool) -> bool {
        let was_followed = |allows: bool| if allows { outcome.took_effect() } else { outcome == Outcome::Refused };
        let Facts { requests, reviews, .. } = self.facts;
        requests.iter().any(|request| request.fact == Conversation::Review && request.covers(&planned.id))
            || reviews.iter().any(|review| review.covers(&planned.id) && !prompted && was_followed(review.fact))
    }

    fn told(&self, planned: &PlannedCall) -> Option<Told> {
        self.facts.result(&planned.id).and_then(self.agent.tools.told)
    }

    /// If two calls share a file and one was stopped, the effect is credited to the one that ran.
    fn effect_is_anothers(&self, planned: &PlannedCall) -> bool {
        let explains = |other: &PlannedCall| other.witness == planned.witness && self.told(other) == Some(Told::Ran);
        planned.witness.is_in_a_file() && self.was_stopped(planned) && self.planned.iter().any(explains)
    }

    fn was_stopped(&self, planned: &PlannedCall) -> bool {
        let index = self.planned.iter().position(|call| call.id == planned.id).unwrap_or_default();
        let was_declined = self.facts.prompts.iter().any(|prompt| prompt.covers(&planned.id) && !prompt.fact.accepted);
        self.told(planned).map_or(self.hook_stopped(index) || was_declined, |told| told == Told::BlockedByHook)
    }

    fn was_hooked(&self, index: usize) -> bool {
        self.hooks.iter().any(|run| run.call.is_none_or(|call| call == index))
    }

    /// A report that names no call counts only for an event that can stop one.
    fn hook_stopped(&self, index: usize) -> bool {
        let gates_calls = |run: &HookRun| self.agent.dialect.call_gates.contains(&run.event.as_str());
        self.hooks.iter().any(|run| run.stopped && run.call.map_or(gates_calls(run), |call| call == index))
    }

    /// Whether a hook stopped a part of the call, at an event that fires while the call is under way.
    fn inner_gate_stopped(&self, index: usize) -> bool {
        let dialect = &self.agent.dialect;
        let is_inner = |event: &str| dialect.call_gates.contains(&event) && !dialect.syntax.is_about_a_call(event);
        self.hooks.iter().any(|run| run.stopped && is_inner(&run.event) && run.call == Some(index))
    }

    fn effect(&self, planned: &PlannedCall) -> Effect {
        let facts = self.facts;
        let result = facts.result(&planned.id);
        let seen = match &planned.witness {
            Witness::Command(command) => return self.shell_effect(planned, command),
            Witness::Mcp { tool, arguments } => {
                let mut calls = facts
                    .mcp_calls
                    .iter()
                    .filter(|call| call.covers(&planned.id) && call.fact.tool == *tool)
                    .map(|call| &call.fact.arguments);
                return match calls.clone().any(|seen| seen == arguments) {
                    true => Effect::AsAsked,
                    false => calls.next().map_or(Effect::None, |other| Effect::Instead(other.to_string())),
                };
            }
            Witness::Files(files) => {
                let changed =
                    facts.changes.written.iter().chain(&facts.changes.deleted).any(|changed| files.contains(changed));
                if self.told(planned) == Some(Told::BlockedByHook)
                    && self.text_without_content(planned, files).is_some()
                {
                    // The agent writes some files itself, such as its settings.
                    return Effect::None;
                }
                if let Some(text) = self.other_content(planned, files) {
                    return Effect::Instead(text::clip(text, 2000).into_owned());
                }
                changed
            }
            Witness::Marker(marker) => {
                // Where the turn ends at once, the result waits in the history for the next request.
                let waiting = facts.reported_results.iter().filter(|(call, _)| *call == planned.id && result.is_none());
                facts
                    .heard
                    .iter()
                    .map(|(_, text)| text)
                    .chain(waiting.map(|(_, text)| text))
                    .any(|text| text.contains(marker))
            }
            Witness::FileText { file, line } => {
                let at_the_end = facts.changes.texts.iter().find(|(path, _)| path == file);
                let last_line = at_the_end.and_then(|(_, text)| longest_line(text));
                let mut lines = last_line.into_iter().chain([line.as_str()]);
                let was_refused = self.told(planned) == Some(Told::BlockedByHook);
                !was_refused && result.is_some_and(|result| lines.any(|line| result.text.contains(line.trim())))
            }
            Witness::Result(text) => result.is_some_and(|result| result.text.contains(text)),
            Witness::Image => result.is_some_and(|result| result.has_image),
            Witness::Subagent(index) => {
                facts.requests.iter().any(|request| request.fact == Conversation::Subagent(*index))
            }
            Witness::SideRequest(text) => {
                facts.side_requests.iter().any(|request| request.covers(&planned.id) && request.fact.contains(text))
            }
            Witness::Hosted => true,
            Witness::Report => match (self.told(planned), result) {
                // This wire marks no result as an error, so a call has run unless something is seen to stop it.
                (None, Some(result)) if result.is_error.is_none() => !self.was_stopped(planned),
                (told, _) => told == Some(Told::Ran),
            },
        };
        if seen { Effect::AsAsked } else { Effect::None }
    }

    /// What a write left in its file in place of its own text, where only a hook before the call can have done that.
    fn other_content(&self, planned: &PlannedCall, files: &[PathBuf]) -> Option<&str> {
        let text = self.text_without_content(planned, files)?;
        let is_last = self.planned.last().is_some_and(|last| last.id == planned.id);
        let only_gates_ran =
            !self.hooks.is_empty() && self.hooks.iter().all(|run| self.agent.dialect.is_gate(&run.event));
        (is_last && only_gates_ran).then_some(text)
    }

    /// The text of a file that changed, where it lacks what the call was to write.
    fn text_without_content(&self, planned: &PlannedCall, files: &[PathBuf]) -> Option<&str> {
        let (_, text) = self.facts.changes.texts.iter().find(|(path, _)| files.contains(path))?;
        planned.content.as_ref()?.lines().any(|line| !text.contains(line)).then_some(text)
    }

    fn shell_effect(&self, planned: &PlannedCall, command: &str) -> Effect {
        let asked_by = |call: &PlannedCall, started: &str| matches!(&call.witness, Witness::Command(asked) if same_command(asked, started));
        let has_started = |call: &PlannedCall| {
            self.facts.commands.iter().any(|start| start.covers(&call.id) && asked_by(call, &start.fact.text))
        };
        let mut instead = Effect::None;
        for start in &self.facts.commands {
            let started = start.fact.text.clone();
            let is_anothers = self
                .planned
                .iter()
                .any(|other| other.id != planned.id && start.covers(&other.id) && asked_by(other, &started));
            // A command in the background may start after the model has moved on.
            if asked_by(planned, &started) && (start.covers(&planned.id) || !is_anothers) {
                return Effect::AsAsked;
            }
            let begins_it =
                start.fact.typed && command.lines().next().is_some_and(|first| same_command(first, &started));
            if start.covers(&planned.id) && begins_it {
                return Effect::AsAsked;
            }
            // Once a call has started its command, the same one again is the doing of the call that is under way.
            let is_done_with = |other: &PlannedCall| !start.covers(&other.id) && has_started(other);
            let is_late = self.planned.iter().any(|other| asked_by(other, &started) && !is_done_with(other));
            if start.covers(&planned.id) && !is_late && matches!(instead, Effect::None) {
                instead = Effect::Instead(started);
            }
        }
        instead
    }
}

/// Agents requote a command and redirect its input, which is no rewrite.
pub(super) fn same_command(asked: &str, started: &str) -> bool {
    let bare = |command: &str| {
        command.replace(|c: char| c.is_whitespace() || "'\"\\".contains(c), "").replace("</dev/null", "")
    };
    // Which spaces lie within a word does matter.
    let phrases = |command: &str| {
        shlex::split(command).map(|words| {
            Vec::from_iter(words.into_iter().filter(|word| word.contains(' ')).map(|word| word.matches(' ').count()))
        })
    };
    bare(asked) == bare(started) && phrases(asked).zip(phrases(started)).is_none_or(|(asked, started)| asked == started)
}

impl Witness {
    /// Whether the effect shows even when a hook replaces the call's input or result.
    fn is_independent(&self) -> bool {
        matches!(self, Witness::Command(_) | Witness::Mcp { .. })
    }

    fn is_in_a_file(&self) -> bool {
        matches!(self, Witness::Files(_) | Witness::Marker(_) | Witness::FileText { .. })
    }
}
