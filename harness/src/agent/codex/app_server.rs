//! Drives `codex app-server`, the protocol of Codex's own front ends, which reports every hook and prompt.

use serde_json::{Map, Value, json};

use super::HOOK_TRUST;
use super::settings::with_setting;
use super::tools::needs_approval;
use crate::agent::host::Host;
use crate::agent::{Stage, TurnInput};
use crate::error::{Result, unobserved};
use crate::journal::HookReport;
use crate::json::Lenient;
use crate::observation::{Ending, HookStatus, LoadedHook};
use crate::sandbox::Launch;
use crate::scenario::{Approval, Trust, UserSays};

/// In the warning with which Codex starts in a folder that is not trusted yet.
pub const UNTRUSTED_FOLDER: &str = "until the project is trusted";

pub async fn drive(stage: &Stage<'_>, codex: Launch) -> Result<()> {
    let mut server = AppServer::start_trusting(stage, &codex).await?;
    if stage.setup.options.after_trust.is_some() {
        // As when the user comes back another day, to hooks that were changed meanwhile.
        server.close().await?;
        stage.finish_preparing().await?;
        server = AppServer::start(stage, codex).await?;
        server.list_hooks().await?;
    } else {
        stage.finish_preparing().await?;
    }
    server.start_thread().await?;
    for input in stage.turns {
        server.play(input).await?;
    }
    stage.await_hooks().await;
    server.close().await
}

pub struct AppServer<'a> {
    stage: &'a Stage<'a>,
    host: Host,
    requests: u64,
    /// The entries of `hooks/list`.
    listed: Vec<Value>,
    thread: Value,
    turn: Value,
    ending: Option<Ending>,
}

impl<'a> AppServer<'a> {
    pub async fn start(stage: &'a Stage<'a>, codex: Launch) -> Result<Self> {
        let host = Host::start(stage, &codex.args(["app-server"]).args(stage.extra_args()))?;
        let mut server = AppServer {
            stage,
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
    pub async fn start_trusting(stage: &'a Stage<'a>, codex: &Launch) -> Result<Self> {
        let trust = stage.setup.options.trust;
        let has_project_files = stage.sandbox.root.exists("work/.codex") || stage.setup.options.cwd.is_some();
        let folders: Map<String, Value> = [&stage.sandbox.paths.work(), &stage.cwd]
            .into_iter()
            .map(|folder| (folder.display().to_string(), json!({"trust_level": "trusted"})))
            .collect();
        if trust == Trust::Hooks && has_project_files {
            // A project's hooks can be trusted only while its folder is, so that holds for one process.
            let codex = with_setting(codex.clone(), "projects", &folders.clone().into())?;
            let mut server = AppServer::start(stage, codex).await?;
            server.list_hooks().await?;
            server.trust_hooks().await?;
            server.close().await?;
        }
        let mut server = AppServer::start(stage, codex.clone()).await?;
        if matches!(trust, Trust::All | Trust::Folder) && has_project_files {
            server.write_config("projects", folders).await?;
            stage.journal.facts().notices.retain(|notice| !notice.contains(UNTRUSTED_FOLDER));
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
            self.stage.journal.facts().loaded.iter_mut().flatten().for_each(|hook| hook.trusted = true);
        }
        Ok(())
    }

    async fn write_config(&mut self, key: &str, value: Map<String, Value>) -> Result<()> {
        let edit = json!({"keyPath": key, "mergeStrategy": "upsert", "value": value});
        self.request("config/batchWrite", json!({"edits": [edit], "reloadUserConfig": true})).await.map(drop)
    }

    async fn list_hooks(&mut self) -> Result<()> {
        if *self.stage.version < HOOK_TRUST && self.stage.version.minor > 0 {
            return Ok(());
        }
        let listing = self.request("hooks/list", json!({"cwds": [self.stage.cwd]})).await?;
        let listing = &listing["data"][0];
        self.listed = listing["hooks"].items().iter().filter(|hook| hook["enabled"] != false).cloned().collect();
        listing["warnings"].items().iter().for_each(|warning| self.stage.journal.notice(warning.text()));
        listing["errors"].items().iter().for_each(|error| self.stage.journal.notice(error["message"].text()));
        let loaded = self.listed.iter().map(|hook| LoadedHook {
            event: event_name(&hook["eventName"]),
            matcher: hook["matcher"].as_str().map(str::to_owned),
            command: hook["command"].as_str().map(str::to_owned),
            trusted: matches!(hook["trustStatus"].text(), "trusted" | "managed"),
        });
        self.stage.journal.facts().loaded = Some(loaded.collect());
        Ok(())
    }

    async fn start_thread(&mut self) -> Result<()> {
        let approval = self.stage.setup.options.approval;
        let (policy, sandbox) =
            if needs_approval(approval) { ("on-request", "read-only") } else { ("never", "danger-full-access") };
        let mut params = json!({"cwd": self.stage.cwd, "approvalPolicy": policy, "sandbox": sandbox});
        if matches!(approval, Approval::ReviewAllows | Approval::ReviewDenies) {
            params["approvalsReviewer"] = "auto_review".into();
        }
        self.thread = self.request("thread/start", params).await?["thread"]["id"].clone();
        Ok(())
    }

    async fn play(&mut self, input: &TurnInput) -> Result<()> {
        self.stage.model.begin_turn();
        match input {
            TurnInput::Prompt(text) => {
                let params = json!({"threadId": self.thread, "input": [{"type": "text", "text": text}]});
                self.turn = self.request("turn/start", params).await?["turn"]["id"].clone();
            }
            TurnInput::Compact => drop(self.request("thread/compact/start", json!({"threadId": self.thread})).await?),
        }
        loop {
            if let Some(ending) = self.ending.take() {
                self.stage.end_turn(ending);
                return Ok(());
            }
            match self.host.next_in_turn(self.stage.model).await? {
                Some(message) => self.handle(&message).await?,
                None => {
                    _ = self.request("turn/interrupt", json!({"threadId": self.thread, "turnId": self.turn})).await?
                }
            }
        }
    }

    pub async fn close(&mut self) -> Result<()> {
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
        let journal = self.stage.journal;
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
            "warning" => warn(self.stage, params["message"].text()),
            "configWarning" => warn(self.stage, params["summary"].text()),
            "error" => journal.notice(params["error"]["message"].text()),
            _ => {}
        }
        Ok(())
    }

    fn answer(&self, method: &str, params: &Value) -> Result<Value> {
        let ask = || self.stage.ask_user(params["itemId"].as_str());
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
        texts(&["warning"]).iter().for_each(|warning| self.stage.journal.notice(warning));
        let same_hook =
            |hook: &&Value| ["displayOrder", "sourcePath", "eventName"].iter().all(|key| hook[key] == run[key]);
        let call = run["id"].text().rsplit(':').next();
        let mut facts = self.stage.journal.facts();
        let report = HookReport {
            event: event_name(&run["eventName"]),
            command: self.listed.iter().find(same_hook).and_then(|hook| hook["command"].as_str()).map(str::to_owned),
            call: facts.issued.iter().find(|id| Some(id.as_str()) == call).cloned(),
            from_script: call.is_some_and(|id| id.starts_with("exec-")),
            status,
            stopped,
            messages: texts(&[]),
            for_model: texts(&["context"]),
            printed: None,
        };
        facts.reports.push(report);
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

/// Notes a warning, unless it is about the machine's bubblewrap, which no session needs.
pub fn warn(stage: &Stage, warning: &str) {
    if !warning.contains(" bubblewrap ") {
        stage.journal.notice(warning);
    }
}

/// `preToolUse`, as a settings file spells it.
fn event_name(name: &Value) -> String {
    let mut letters = name.text().chars();
    letters.next().map(|first| first.to_ascii_uppercase()).into_iter().chain(letters).collect()
}
