//! Drives `claude -p` over stream-json: as a host that answers prompts, or headless.

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::settings::BYPASS_MODE;
use crate::agent::claude_style::SYNTAX;
use crate::agent::host::Host;
use crate::agent::{Running, SessionContext, TurnInput};
use crate::error::{Result, unobserved};
use crate::journal::{Event, HookReport, Printed};
use crate::json::Lenient;
use crate::observation::{Ending, HookStatus};
use crate::scenario::{Action, Approval, Hook, Scope, Step, UserSays};
use crate::text;

/// The id of a request whose answer ends a turn.
const AS_TURN: &str = "turn";

pub async fn start<'a>(context: &'a SessionContext<'a>, headless: bool) -> Result<Box<dyn Running + 'a>> {
    let claude = super::settings::prepare(context)?.args([
        "-p",
        "--output-format",
        "stream-json",
        "--verbose",
        "--include-hook-events",
    ]);
    // Some releases collect garbage as they start, however small their heap. One call leaves little.
    let is_brief = is_spent_after_its_turn(context) && context.setup.steps.len() == 1;
    let claude = claude.envs(is_brief.then_some(("BUN_JSC_useGC", "0")));
    context.finish_preparing().await?;
    let launch = match headless {
        true => claude.args(["--", context.only_prompt()?]),
        false => claude.args(["--input-format", "stream-json", "--permission-prompt-tool", "stdio"]),
    };
    let mut host = Host::start(context, &launch)?;
    if headless {
        host.close_input();
    }
    let race = Race { sure_hooks: sure_permission_hooks(context), ..Race::default() };
    Ok(Box::new(Stream { context, host, headless, open_calls: Vec::new(), race, ending: None }))
}

fn is_spent_after_its_turn(context: &SessionContext) -> bool {
    let may_go_on = |step: &Step| !matches!(step.action, Action::Shell(_)) || !step.with.is_empty();
    context.ends_with_its_turn() && context.setup.watch.is_none() && !context.has_step(may_go_on)
}

impl Running for Stream<'_> {
    fn turn<'a>(&'a mut self, input: &'a TurnInput) -> BoxFuture<'a, Result<Ending>> {
        Box::pin(self.play(input))
    }

    fn close(&mut self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            // Its orderly exit takes a tenth of a session, and the sandbox's end does as well.
            if is_spent_after_its_turn(self.context) {
                return Ok(());
            }
            self.host.close_input();
            while let Some(message) = self.host.next().await? {
                self.handle(&message).await?;
            }
            // It exits with 1 after a turn that was interrupted or failed.
            match self.host.wait().await? {
                output if output.code <= 1 => Ok(()),
                output => Err(unobserved!("the agent ended with {}", output.complaint())),
            }
        })
    }
}

struct Stream<'a> {
    context: &'a SessionContext<'a>,
    host: Host,
    /// The one prompt was on the command line.
    headless: bool,
    /// The calls that have no result yet, each with the call of the subagent that made it.
    open_calls: Vec<(String, Value)>,
    race: Race,
    ending: Option<Ending>,
}

/// A PermissionRequest hook races the host for a prompt. A user is slower than any hook, so a
/// prompt is held until the hooks have ended and a round trip shows that it still stands.
#[derive(Default)]
struct Race {
    held: Vec<Value>,
    hooks_running: usize,
    round_trips: usize,
    /// The hooks that fire for every prompt. The prompt arrives first, so these are waited for by count.
    sure_hooks: usize,
    prompts: usize,
    hooks_ended: usize,
}

impl Race {
    fn hooks_have_ended(&self) -> bool {
        self.hooks_running == 0 && self.hooks_ended >= self.prompts * self.sure_hooks
    }
}

fn sure_permission_hooks(context: &SessionContext) -> usize {
    let (setup, options) = (context.setup, &context.options);
    let surely_loaded = options.hook_file.is_empty()
        && options.settings.is_empty()
        && options.args.is_empty()
        && setup.options.after_trust.is_none()
        && setup.guard.settings.is_empty()
        && setup.hooks.iter().all(|hook| hook.handler.is_empty());
    let for_every_prompt = |hook: &&Hook| {
        hook.event.as_deref() == Some("PermissionRequest")
            && hook.scope == Scope::User
            && hook.matcher.is_none()
            && hook.records_itself()
    };
    if surely_loaded { setup.hooks.iter().filter(for_every_prompt).count() } else { 0 }
}

impl Stream<'_> {
    async fn play(&mut self, input: &TurnInput) -> Result<Ending> {
        let content = match input {
            TurnInput::Prompt(text) | TurnInput::Slash(text) => text,
            TurnInput::Compact => "/compact",
        };
        if let (TurnInput::Slash(_), Some(folder)) = (input, content.strip_prefix("/add-dir ")) {
            // The host protocol has a request in place of this command.
            let request = json!({"subtype": "register_repo_root", "directory": self.context.cwd.join(folder)});
            self.host.send(json!({"type": "control_request", "request_id": AS_TURN, "request": request})).await;
        } else if !self.headless {
            let message = json!({"role": "user", "content": content});
            self.host.send(json!({"type": "user", "message": message, "parent_tool_use_id": null})).await;
        }
        let mut interrupted = false;
        loop {
            if let Some(ending) = self.ending.take() {
                return Ok(if interrupted { Ending::Interrupted } else { ending });
            }
            match self.host.next_in_turn(self.context.model).await? {
                Some(message) => self.handle(&message).await?,
                None => {
                    interrupted = true;
                    self.ask("interrupt", "interrupt").await;
                }
            }
        }
    }

    async fn handle(&mut self, message: &Value) -> Result<()> {
        let for_permission = message["hook_event"] == "PermissionRequest";
        match (message["type"].text(), message["subtype"].text()) {
            ("assistant" | "user", _) => self.follow_calls(message),
            ("system", "init")
                if self.context.setup.options.approval == Approval::Bypass
                    && message["permissionMode"] != BYPASS_MODE =>
            {
                self.context.journal.record(Event::ModeLocked);
            }
            ("system", "informational") => self.context.journal.notice(message["content"].text()),
            ("system", "hook_started") => self.race.hooks_running += usize::from(for_permission),
            ("system", "hook_response") => {
                self.note_hook(message);
                if for_permission {
                    self.race.hooks_running = self.race.hooks_running.saturating_sub(1);
                    self.race.hooks_ended += 1;
                    self.round_trip().await;
                }
            }
            ("control_request", _) => match message["request"]["subtype"].text() {
                "can_use_tool" => {
                    self.race.prompts += 1;
                    self.race.held.push(message.clone());
                    self.round_trip().await;
                }
                "elicitation" => {
                    let action = if self.context.ask_user(None) == UserSays::No { "decline" } else { "accept" };
                    self.respond(message, json!({"action": action, "content": {}})).await;
                }
                other => {
                    return Err(unobserved!("Claude Code sent the request `{other}`, which hookproof cannot answer"));
                }
            },
            ("control_cancel_request", _) => self.race.held.retain(|held| held["request_id"] != message["request_id"]),
            ("control_response", _)
                if message["response"]["request_id"] == format!("trip-{}", self.race.round_trips)
                    && self.race.hooks_have_ended() =>
            {
                for prompt in std::mem::take(&mut self.race.held) {
                    self.answer(&prompt).await;
                }
            }
            ("control_response", _) if message["response"]["request_id"] == AS_TURN => {
                let refusal = message["response"]["error"].as_str().inspect(|said| self.context.journal.notice(said));
                self.ending = Some(refusal.map_or(Ending::Completed, |_| Ending::Failed));
            }
            ("result", _) => {
                self.ending = Some(if message["is_error"] == true { Ending::Failed } else { Ending::Completed })
            }
            _ => {}
        }
        Ok(())
    }

    async fn round_trip(&mut self) {
        if !self.race.held.is_empty() {
            self.race.round_trips += 1;
            self.ask(&format!("trip-{}", self.race.round_trips), "mcp_status").await;
        }
    }

    async fn ask(&mut self, id: &str, subtype: &str) {
        self.host.send(json!({"type": "control_request", "request_id": id, "request": {"subtype": subtype}})).await;
    }

    async fn answer(&mut self, prompt: &Value) {
        let request = &prompt["request"];
        if request["decision_reason_type"] == "safetyCheck" {
            self.context.journal.record(Event::SafetyChecked(request["decision_reason"].text().to_owned()));
        }
        let allow = json!({"behavior": "allow", "updatedInput": request["input"]});
        let response = match self.context.ask_user(request["tool_use_id"].as_str()) {
            UserSays::No => json!({"behavior": "deny", "message": "The user declined."}),
            UserSays::Yes => allow,
            UserSays::Always => {
                let rule = json!({"type": "addRules", "rules": [{"toolName": request["tool_name"]}], "behavior": "allow", "destination": "session"});
                json!({"behavior": "allow", "updatedInput": request["input"], "updatedPermissions": [rule]})
            }
        };
        self.respond(prompt, response).await;
    }

    async fn respond(&mut self, request: &Value, response: Value) {
        let response = json!({"subtype": "success", "request_id": request["request_id"], "response": response});
        self.host.send(json!({"type": "control_response", "response": response})).await;
    }

    fn follow_calls(&mut self, message: &Value) {
        for block in message["message"]["content"].items() {
            match block["type"].text() {
                "tool_use" => {
                    self.open_calls.push((block["id"].text().to_owned(), message["parent_tool_use_id"].clone()))
                }
                "tool_result" => {
                    let (call, text) = (block["tool_use_id"].text().to_owned(), block["content"].strings().concat());
                    self.open_calls.retain(|(id, _)| *id != call);
                    self.note_objection(&call, &text);
                    self.context.journal.record(Event::ResultReported { call, text: text::captured(text.as_bytes()) });
                }
                _ => {}
            }
        }
    }

    /// A handler that asks a model is not reported. Its objection shows only in the call's result.
    fn note_objection(&self, call: &str, result: &str) {
        let event = "PreToolUse";
        let log = self.context.journal.read();
        let mut handlers = log.facts.hook_files.iter().flat_map(|file| &file.registrations);
        let has_such = handlers.any(|hook| hook.event == event && hook.kind.asks_a_model());
        let is_explained = log.facts.reports.iter().any(|report| {
            report.event == event && report.stopped && report.call.as_deref().is_none_or(|other| other == call)
        });
        drop(log);
        let said = result.strip_prefix(event).and_then(|rest| rest.split_once(" hook error: "));
        if let Some((_, reason)) = said.filter(|_| has_such && !is_explained) {
            self.context.journal.record(Event::HookReported(HookReport {
                event: event.to_owned(),
                call: Some(call.to_owned()),
                status: HookStatus::Ok,
                stopped: true,
                messages: vec![text::captured(reason.as_bytes())],
                ..HookReport::default()
            }));
        }
    }

    /// The call that a tool's hook fired for, where only one can be meant.
    fn only_open_call(&self) -> Option<String> {
        let mut innermost =
            self.open_calls.iter().filter(|(id, _)| !self.open_calls.iter().any(|(_, parent)| parent == id));
        innermost.next().filter(|_| innermost.next().is_none()).map(|(id, _)| id.clone())
    }

    fn note_hook(&self, message: &Value) {
        let stream = |name: &str| text::captured(message[name].text().as_bytes());
        let printed = Printed {
            stdout: stream("stdout"),
            stderr: stream("stderr"),
            exit: message["exit_code"].as_i64().map(|code| code as i32),
        };
        let outcome = message["outcome"].text();
        // Exit code 2 is reported as an error, and is obeyed.
        let blocks_by_exit = outcome != "cancelled" && printed.exit == Some(2);
        let taken = outcome == "success" || blocks_by_exit;
        // An answer that was read is obeyed, even from a hook that failed by its exit code.
        let was_read = outcome == "success"
            || outcome == "error"
                && printed.exit != Some(0)
                && !["Hook JSON output validation failed", "Failed to run:"]
                    .iter()
                    .any(|said| printed.stderr.contains(said));
        let event = message["hook_event"].text();
        let mut report = HookReport {
            event: event.to_owned(),
            status: if taken { HookStatus::Ok } else { HookStatus::Failed },
            stopped: blocks_by_exit || (was_read && orders_a_stop(event, message["stdout"].text())),
            messages: [(!taken).then(|| outcome.to_owned()), Some(printed.stderr.trim().to_owned())]
                .into_iter()
                .flatten()
                .filter(|text| !text.is_empty())
                .collect(),
            printed: Some(printed),
            ..HookReport::default()
        };
        report.call = self.only_open_call().filter(|_| SYNTAX.is_about_a_call(event));
        self.context.journal.record(Event::HookReported(report));
    }
}

/// Claude Code reports a hook's output, but not what it made of it.
pub fn orders_a_stop(event: &str, stdout: &str) -> bool {
    let answer: Value = serde_json::from_str(stdout.trim_start_matches('\u{feff}')).unwrap_or_default();
    let specific = &answer["hookSpecificOutput"];
    let refuses = match event {
        "PreToolUse" => matches!(specific["permissionDecision"].text(), "deny" | "defer"),
        "PreSkillShellCommand" | "PreModelSwitch" => {
            matches!(specific["permissionDecision"].text(), "deny" | "defer" | "ask")
        }
        "PermissionRequest" => specific["decision"]["behavior"] == "deny",
        "Elicitation" | "ElicitationResult" => matches!(specific["action"].text(), "decline" | "cancel"),
        _ => false,
    };
    refuses || answer["decision"] == "block" || answer["continue"] == false
}
