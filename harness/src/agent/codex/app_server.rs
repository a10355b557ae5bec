//! Drives `codex app-server`, the protocol of Codex's own front ends, which reports every hook and prompt.

use futures_util::future::BoxFuture;
use serde_json::{Map, Value, json};

use super::dialect::SYNTAX;
use super::settings::{self, with_setting};
use super::tools::needs_approval;
use super::{HOOK_TRUST, sandbox};
use crate::agent::host::Host;
use crate::agent::{Running, SessionContext, TurnInput};
use crate::error::{Result, unobserved};
use crate::journal::{Event, HookReport};
use crate::json::Lenient;
use crate::observation::{Ending, HookStatus, LoadedHook};
use crate::sandbox::Launch;
use crate::scenario::{Approval, Interface, Trust, UserSays};

/// In the warning with which Codex starts in a folder that is not trusted yet.
pub const UNTRUSTED_FOLDER: &str = "until the project is trusted";

pub async fn start<'a>(context: &'a SessionContext<'a>) -> Result<Box<dyn Running + 'a>> {
    let codex = settings::prepare(context).await?;
    let mut server = AppServer::start_trusting(context, &codex).await?;
    if context.setup.options.after_trust.is_some() {
        // Restart, so that hooks which were changed after they were trusted are loaded anew.
        server.close().await?;
        context.finish_preparing().await?;
        server = AppServer::start(context, codex).await?;
        server.list_hooks().await?;
    } else {
        context.finish_preparing().await?;
    }
    server.start_thread().await?;
    Ok(Box::new(server))
}

impl Running for AppServer<'_> {
    fn turn<'a>(&'a mut self, input: &'a TurnInput) -> BoxFuture<'a, Result<Ending>> {
        Box::pin(self.play(input))
    }

    fn close(&mut self) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.shut_down())
    }
}

pub struct AppServer<'a> {
    context: &'a SessionContext<'a>,
    host: Host,
    requests: u64,
    /// The entries of `hooks/list`.
    listed: Vec<Value>,
    thread: Value,
    turn: Value,
    ending: Option<Ending>,
}

impl<'a> AppServer<'a> {
    pub async fn start(context: &'a SessionContext<'a>, codex: Launch) -> Result<Self> {
        // Where it only trusts hooks for another interface, that one's flags would be unknown to it.
        let is_driven = super::PROFILE.interface(&context.setup.options) == Interface::Host;
        let host = Host::start(context, &codex.args(["app-server"]).args(context.extra_args().filter(|_| is_driven)))?;
        let mut server = AppServer {
            context,
            host,
            requests: 0,
            listed: Vec::new(),
            thread: Value::Null,
            turn: Value::Null,
            ending: None,
        };
        server
            .request("initialize", json!({"clientInfo": {"name": "hookproof", "version": env!("CARGO_PKG_VERSION")}}))
            .await?;
        server.host.send(json!({"method": "initialized"})).await;
        Ok(server)
    }

    /// Starts Codex, and trusts the folder and the hooks by the requests that its own dialogs send.
    pub async fn start_trusting(context: &'a SessionContext<'a>, codex: &Launch) -> Result<Self> {
        let trust = if context.is_restart() { Trust::None } else { context.setup.options.trust };
        let has_project_files = context.sandbox.root.exists("work/.codex") || context.setup.options.cwd.is_some();
        let folders: Map<String, Value> = [&context.sandbox.paths.work(), &context.cwd]
            .into_iter()
            .map(|folder| (folder.display().to_string(), json!({"trust_level": "trusted"})))
            .collect();
        if trust == Trust::Hooks && has_project_files {
            // A project's hooks can be trusted only while its folder is, so that holds for one process.
            let codex = with_setting(codex.clone(), "projects", &folders.clone().into())?;
            let mut server = AppServer::start(context, codex).await?;
            server.list_hooks().await?;
            server.trust_hooks().await?;
            server.close().await?;
        }
        let mut server = AppServer::start(context, codex.clone()).await?;
        if matches!(trust, Trust::All | Trust::Folder) && has_project_files {
            server.write_config("projects", folders).await?;
            context.journal.record(Event::NoticeWithdrawn(UNTRUSTED_FOLDER.to_owned()));
        }
        server.list_hooks().await?;
        if matches!(trust, Trust::All | Trust::Hooks) {
            server.trust_hooks().await?;
        }
        Ok(server)
    }

    async fn trust_hooks(&mut self) -> Result<()> {
        if !self.listed.is_empty() {
            let trusted = self
                .listed
                .iter()
                .map(|hook| (hook["key"].text().to_owned(), json!({"trusted_hash": hook["currentHash"]})));
            self.write_config("hooks.state", trusted.collect()).await?;
            self.record_loaded(true);
        }
        Ok(())
    }

    async fn write_config(&mut self, key: &str, value: Map<String, Value>) -> Result<()> {
        let edit = json!({"keyPath": key, "mergeStrategy": "upsert", "value": value});
        self.request("config/batchWrite", json!({"edits": [edit], "reloadUserConfig": true})).await.map(drop)
    }

    async fn list_hooks(&mut self) -> Result<()> {
        if self.context.version < HOOK_TRUST {
            return Ok(());
        }
        let listing = self.request("hooks/list", json!({"cwds": [self.context.cwd]})).await?;
        let listing = &listing["data"][0];
        self.listed = listing["hooks"].items().iter().filter(|hook| hook["enabled"] != false).cloned().collect();
        listing["warnings"].items().iter().for_each(|warning| self.context.journal.notice(warning.text()));
        listing["errors"].items().iter().for_each(|error| self.context.journal.notice(error["message"].text()));
        self.record_loaded(false);
        Ok(())
    }

    fn record_loaded(&self, just_trusted: bool) {
        let loaded = self.listed.iter().map(|hook| LoadedHook {
            event: event_name(&hook["eventName"]),
            matcher: hook["matcher"].as_str().map(str::to_owned),
            command: hook["command"].as_str().map(str::to_owned),
            trusted: just_trusted || matches!(hook["trustStatus"].text(), "trusted" | "managed"),
        });
        self.context.journal.record(Event::HooksLoaded(loaded.collect()));
    }

    async fn start_thread(&mut self) -> Result<()> {
        let approval = self.context.setup.options.approval;
        let policy = if needs_approval(approval) { "on-request" } else { "never" };
        let mut params =
            json!({"cwd": self.context.cwd, "approvalPolicy": policy, "sandbox": sandbox::mode(self.context)});
        if approval == Approval::Usual {
            let is_chosen = !self.context.settings(&SYNTAX, "approval_policy").is_empty();
            params["approvalPolicy"] = if is_chosen { Value::Null } else { "on-request".into() };
        }
        if matches!(approval, Approval::ReviewAllows | Approval::ReviewDenies) {
            params["approvalsReviewer"] = "auto_review".into();
        }
        let started = if self.context.resumes() {
            let earlier = self.request("thread/list", json!({"modelProviders": []})).await?;
            params["threadId"] = earlier["data"][0]["id"].clone();
            self.request("thread/resume", params).await?
        } else {
            self.request("thread/start", params).await?
        };
        if approval == Approval::Bypass && started["approvalPolicy"] != policy {
            self.context.journal.record(Event::ModeLocked);
        }
        self.thread = started["thread"]["id"].clone();
        Ok(())
    }

    async fn play(&mut self, input: &TurnInput) -> Result<Ending> {
        match input {
            TurnInput::Prompt(text) => {
                let params = json!({"threadId": self.thread, "input": [{"type": "text", "text": text}]});
                self.turn = self.request("turn/start", params).await?["turn"]["id"].clone();
            }
            TurnInput::Slash(_) => return Err(unobserved!("the host protocol of Codex has no slash commands")),
            TurnInput::Compact => drop(self.request("thread/compact/start", json!({"threadId": self.thread})).await?),
        }
        loop {
            if let Some(ending) = self.ending.take() {
                return Ok(ending);
            }
            match self.host.next_in_turn(self.context.model).await? {
                Some(message) => self.handle(&message).await?,
                None => {
                    _ = self.request("turn/interrupt", json!({"threadId": self.thread, "turnId": self.turn})).await?
                }
            }
        }
    }

    async fn shut_down(&mut self) -> Result<()> {
        self.host.close_input();
        while let Some(message) = self.host.next().await? {
            self.handle(&message).await?;
        }
        match self.host.wait().await? {
            output if output.code == 0 => Ok(()),
            output => Err(unobserved!("the agent ended with {}", output.complaint())),
        }
    }

    async fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.requests += 1;
        self.host.send(json!({"id": self.requests, "method": method, "params": params})).await;
        while let Some(mut message) = self.host.next().await? {
            if message.get("method").is_some() || message["id"] != self.requests {
                self.handle(&message).await?;
            } else if let Some(error) = message.get("error") {
                return Err(unobserved!("Codex refused `{method}`: {}", error["message"].text()));
            } else {
                return Ok(message["result"].take());
            }
        }
        Err(self.host.early_exit().await)
    }

    async fn handle(&mut self, message: &Value) -> Result<()> {
        let (method, params) = (message["method"].text(), &message["params"]);
        let journal = self.context.journal;
        match method {
            "" => {}
            _ if message.get("id").is_some() => {
                let result = self.answer(method, params)?;
                self.host.send(json!({"id": message["id"], "result": result})).await;
            }
            "hook/completed" => self.note_hook(&params["run"])?,
            "turn/completed" if params["threadId"] == self.thread => {
                self.ending = Some(match params["turn"]["status"].text() {
                    "interrupted" => Ending::Interrupted,
                    "failed" => Ending::Failed,
                    "completed" => Ending::Completed,
                    other => return Err(unobserved!("Codex ended a turn with the unknown status `{other}`")),
                });
            }
            "warning" => warn(self.context, params["message"].text()),
            "configWarning" => warn(self.context, params["summary"].text()),
            "error" => journal.notice(params["error"]["message"].text()),
            _ => {}
        }
        Ok(())
    }

    fn answer(&self, method: &str, params: &Value) -> Result<Value> {
        let ask = || self.context.ask_user(params["itemId"].as_str());
        Ok(match method {
            "item/commandExecution/requestApproval" | "item/fileChange/requestApproval" => match ask() {
                UserSays::No => json!({"decision": "decline"}),
                UserSays::Yes => json!({"decision": "accept"}),
                UserSays::Always => json!({"decision": "acceptForSession"}),
            },
            "item/permissions/requestApproval" => match ask() {
                UserSays::No => json!({"permissions": {}}),
                UserSays::Yes => json!({"permissions": params["permissions"], "scope": "turn"}),
                UserSays::Always => json!({"permissions": params["permissions"], "scope": "session"}),
            },
            // A question from the model, which the user leaves open.
            "item/tool/requestUserInput" => json!({"answers": {}}),
            "mcpServer/elicitation/request" => match ask() {
                UserSays::No => json!({"action": "decline"}),
                UserSays::Yes => json!({"action": "accept", "content": {}}),
                UserSays::Always => json!({"action": "accept", "content": {}, "_meta": {"persist": "session"}}),
            },
            _ => return Err(unobserved!("Codex sent the request `{method}`, which hookproof cannot answer")),
        })
    }

    fn note_hook(&self, run: &Value) -> Result<()> {
        let word = run["status"].text();
        let (status, stopped) =
            hook_ending(word).ok_or_else(|| unobserved!("Codex ended a hook with the unknown status `{word}`"))?;
        let texts = |kinds: &[&str]| -> Vec<String> {
            let entries =
                run["entries"].items().iter().filter(|entry| kinds.is_empty() || kinds.contains(&entry["kind"].text()));
            entries.map(|entry| entry["text"].text().to_owned()).collect()
        };
        texts(&["warning"]).iter().for_each(|warning| self.context.journal.notice(warning));
        let same_hook =
            |hook: &&Value| ["displayOrder", "sourcePath", "eventName"].iter().all(|key| hook[key] == run[key]);
        let call = run["id"].text().rsplit(':').next();
        let report = HookReport {
            event: event_name(&run["eventName"]),
            command: self.listed.iter().find(same_hook).and_then(|hook| hook["command"].as_str()).map(str::to_owned),
            call: self.context.journal.read().facts.issued.iter().find(|id| Some(id.as_str()) == call).cloned(),
            from_script: call.is_some_and(|id| id.starts_with("exec-")),
            status,
            stopped,
            messages: texts(&[]),
            for_model: texts(&["context"]),
            ..HookReport::default()
        };
        self.context.journal.record(Event::HookReported(report));
        Ok(())
    }
}

/// How a hook's answer was taken and whether it stopped something, from Codex's word for that.
pub fn hook_ending(word: &str) -> Option<(HookStatus, bool)> {
    match word.to_ascii_lowercase().as_str() {
        "completed" => Some((HookStatus::Ok, false)),
        "blocked" | "stopped" => Some((HookStatus::Ok, true)),
        "failed" => Some((HookStatus::Failed, false)),
        _ => None,
    }
}

/// Notes a warning, unless it is about the machine's bubblewrap. Codex then uses its own.
pub fn warn(context: &SessionContext, warning: &str) {
    if !warning.contains(" bubblewrap ") {
        context.journal.notice(warning);
    }
}

/// `preToolUse`, as a settings file spells it.
fn event_name(name: &Value) -> String {
    let mut letters = name.text().chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}
