//! The reducer: folds a session's events into lists that are easy to ask.

use serde_json::Value;

use super::event::*;
use crate::observation::{AskedSandbox, Ending, HookFile, LoadedHook, Override};

#[derive(Default)]
pub struct Facts {
    /// Ids of the calls that the model has made.
    pub issued: Vec<String>,
    pub results: Vec<ToolResult>,
    /// By call.
    pub reported_results: Vec<(String, String)>,
    /// Each distinct text in the model's requests, with the conversation that first held it.
    pub heard: Vec<(Conversation, String)>,
    pub requests: Vec<During<Conversation>>,
    /// The calls that came with the server's review, and whether that allows them.
    pub reviews: Vec<During<bool>>,
    pub side_requests: Vec<During<String>>,
    pub unforeseen_requests: usize,
    pub unplayed_replies: usize,
    pub tools: Vec<Value>,
    pub turns: Vec<TurnFacts>,
    pub commands: Vec<During<Command>>,
    pub mcp_calls: Vec<During<McpCall>>,
    pub program_starts: Vec<During<Vec<String>>>,
    pub states: Vec<String>,
    pub fixtures: Vec<String>,
    pub left_its_work: bool,
    pub firings: Vec<During<Firing>>,
    pub reports: Vec<HookReport>,
    pub prompts: Vec<During<Prompt>>,
    pub safety_check: Option<String>,
    pub hangs: Vec<During<()>>,
    pub screens: Vec<String>,
    pub notices: Vec<String>,
    pub loaded: Option<Vec<LoadedHook>>,
    pub hook_files: Vec<HookFile>,
    pub overridden: Vec<Override>,
    pub sandbox: Option<AskedSandbox>,
    pub sandboxes_left_out: Vec<Override>,
    pub mode_locked: bool,
    pub scripted_answers: usize,
    pub changes: Changes,
    /// Ids of the steps' calls in flight. New evidence is attributed to them.
    in_flight: Vec<String>,
    applied: usize,
}

/// A fact, and the calls that were in flight when it happened.
pub struct During<T> {
    pub calls: Vec<String>,
    pub fact: T,
}

#[derive(Default)]
pub struct TurnFacts {
    pub model_requests: usize,
    /// Whether the model's latest reply was a closing text.
    pub had_last_word: bool,
    pub ended: Option<Ending>,
}

/// What a hook says of itself.
pub struct Firing {
    /// The position of its start among the events.
    pub started: usize,
    pub hook: Option<usize>,
    pub event: Option<String>,
    pub input: Option<Value>,
    pub printed: Option<Printed>,
}

impl Facts {
    pub fn of(events: &[Event]) -> Facts {
        let mut facts = Facts::default();
        events.iter().for_each(|event| facts.apply(event.clone()));
        facts
    }

    pub(super) fn apply(&mut self, event: Event) {
        match event {
            Event::HookFilesRead(files) => self.hook_files = files,
            Event::Overrode(setting) => self.overridden.push(setting),
            Event::SandboxAsked(sandbox) => self.sandbox = Some(sandbox),
            Event::SandboxLeftOut(setting) => self.sandboxes_left_out.push(setting),
            Event::ModeLocked => self.mode_locked = true,
            Event::AnswerScripted => self.scripted_answers += 1,
            Event::HooksLoaded(hooks) => self.loaded = Some(hooks),
            Event::TurnBegan => self.turns.push(TurnFacts::default()),
            Event::TurnEnded(ending) => self.turns.last_mut().into_iter().for_each(|turn| turn.ended = Some(ending)),
            Event::ToolsOffered(tools) => self.tools = tools,
            Event::Heard(conversation, text) => self.heard.push((conversation, text)),
            Event::ToolResult(result) => self.results.push(result),
            Event::CallFailed(call) => self
                .results
                .iter_mut()
                .filter(|result| result.call == call)
                .for_each(|result| result.is_error = Some(true)),
            Event::ResultReported { call, text } => self.reported_results.push((call, text)),
            Event::ModelReplied(conversation, reply) => self.apply_reply(conversation, reply),
            Event::SideRequest(request) => self.side_requests.push(self.now(request)),
            Event::CommandStarted(command) => self.commands.push(self.now(command)),
            Event::McpCalled(call) => self.mcp_calls.push(self.now(call)),
            Event::ProgramStarted(args) => self.program_starts.push(self.now(args)),
            Event::StateRead(state) => self.states.push(state),
            Event::WorkRead(is_there) => self.left_its_work = is_there,
            Event::FixtureRead(state) => self.fixtures.push(state),
            Event::HookStarted { hook, event, input } => {
                // A hook that fires once a call has its result is about another: one that it was part of, or a helper's.
                let mut firing = self.now(Firing { started: self.applied, hook, event, input, printed: None });
                firing.calls.retain(|call| self.result(call).is_none());
                self.firings.push(firing);
            }
            Event::HookAnswered { started, printed } => {
                if let Some(firing) = self.firings.iter_mut().rfind(|firing| firing.fact.started == started) {
                    firing.fact.printed = Some(printed);
                }
            }
            Event::HookReported(report) => self.reports.push(report),
            Event::SafetyChecked(words) => self.safety_check = Some(words),
            Event::Hung => self.hangs.push(self.now(())),
            Event::Screen(text) => self.screens.push(text),
            Event::Prompted(prompt) => self.prompts.push(self.now(prompt)),
            Event::Notice(text) if text.trim().is_empty() || self.notices.contains(&text) => {}
            Event::Notice(text) => self.notices.push(text),
            Event::NoticeWithdrawn(text) => self.notices.retain(|notice| !notice.contains(&text)),
            Event::SessionEnded { changes, unplayed_replies } => {
                (self.changes, self.unplayed_replies) = (changes, unplayed_replies)
            }
        }
        self.applied += 1;
    }

    fn apply_reply(&mut self, conversation: Conversation, reply: ModelReply) {
        self.requests.push(self.now(conversation));
        self.unforeseen_requests += usize::from(reply.unforeseen);
        self.reviews.extend(reply.review_allows.map(|allows| During { calls: reply.calls.clone(), fact: allows }));
        self.issued.extend(reply.calls);
        if !reply.step_calls.is_empty() {
            self.in_flight = reply.step_calls;
        }
        if let Some(turn) = self.turns.last_mut().filter(|_| conversation == Conversation::Main) {
            turn.model_requests += 1;
            turn.had_last_word = reply.closes;
        }
    }

    fn now<T>(&self, fact: T) -> During<T> {
        During { calls: self.in_flight.clone(), fact }
    }

    pub fn result(&self, call: &str) -> Option<&ToolResult> {
        self.results.iter().find(|result| result.call == call)
    }
}

impl<T> During<T> {
    pub fn covers(&self, call: &str) -> bool {
        self.calls.iter().any(|id| id == call)
    }
}
