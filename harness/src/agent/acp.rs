//! Drives any agent over the Agent Client Protocol, as an editor does.

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::host::Host;
use super::{Running, SessionContext, TurnInput};
use crate::error::{Result, unobserved};
use crate::json::Lenient;
use crate::observation::Ending;
use crate::sandbox::Launch;
use crate::scenario::{Action, Setup, UserSays};

const PROTOCOL_VERSION: u64 = 1;

struct Editor<'a> {
    context: &'a SessionContext<'a>,
    host: Host,
    requests: u64,
    session: Value,
}

pub async fn start<'a>(context: &'a SessionContext<'a>, launch: Result<Launch>) -> Result<Box<dyn Running + 'a>> {
    let launch = launch?.args(["--acp"]);
    context.finish_preparing().await?;
    let mut editor = Editor { context, host: Host::start(context, &launch)?, requests: 0, session: Value::Null };
    let hello = json!({"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}});
    let version = editor.require("initialize", hello).await?["protocolVersion"].take();
    if version != PROTOCOL_VERSION {
        return Err(unobserved!("the agent speaks version {version} of ACP, and hookproof version {PROTOCOL_VERSION}"));
    }
    // The MCP servers are in the agent's own settings.
    editor.session =
        editor.require("session/new", json!({"cwd": context.cwd, "mcpServers": []})).await?["sessionId"].take();
    Ok(Box::new(editor))
}

pub fn lacks(setup: &Setup) -> Option<&'static str> {
    let resumes = setup.steps.iter().any(|step| step.action == Action::Resume);
    resumes.then_some("resuming").or(super::headless::commands(setup))
}

impl Running for Editor<'_> {
    fn turn<'a>(&'a mut self, input: &'a TurnInput) -> BoxFuture<'a, Result<Ending>> {
        Box::pin(self.play(input))
    }

    fn close(&mut self) -> BoxFuture<'_, Result<()>> {
        Box::pin(self.host.hang_up(self.context))
    }
}

impl Editor<'_> {
    async fn play(&mut self, input: &TurnInput) -> Result<Ending> {
        let TurnInput::Prompt(text) = input else { return Err(unobserved!("a turn over ACP is a prompt")) };
        let params = json!({"sessionId": self.session, "prompt": [{"type": "text", "text": text}]});
        let response = self.request("session/prompt", params).await?;
        self.context.journal.notice(response["error"]["message"].text());
        Ok(match response["result"]["stopReason"].as_str() {
            None => Ending::Failed,
            Some("cancelled") => Ending::Interrupted,
            Some(_) => Ending::Completed,
        })
    }

    async fn require(&mut self, method: &str, params: Value) -> Result<Value> {
        let mut response = self.request(method, params).await?;
        match response.get("error") {
            Some(error) => Err(unobserved!("the agent refused `{method}`: {}", error["message"].text())),
            None => Ok(response["result"].take()),
        }
    }

    /// Gives the whole response, and serves the agent's own requests until it comes.
    async fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.requests += 1;
        self.host.send(json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params})).await;
        let mut is_cancelled = false;
        loop {
            let Some(message) = self.host.next_in_turn(self.context.model).await? else {
                let params = json!({"sessionId": self.session});
                self.host.send(json!({"jsonrpc": "2.0", "method": "session/cancel", "params": params})).await;
                is_cancelled = true;
                continue;
            };
            let (key, answer) = match (message["method"].as_str(), message.get("id")) {
                (None, Some(id)) if *id == self.requests => return Ok(message),
                (Some("session/request_permission"), Some(_)) if is_cancelled => {
                    ("result", json!({"outcome": {"outcome": "cancelled"}}))
                }
                (Some("session/request_permission"), Some(_)) => ("result", self.answer(&message["params"])?),
                // An editor need not know an agent's own extensions.
                (Some(_), Some(_)) => ("error", json!({"code": -32601, "message": "Method not found"})),
                _ => continue,
            };
            self.host.send(json!({"jsonrpc": "2.0", "id": message["id"], key: answer})).await;
        }
    }

    fn answer(&self, request: &Value) -> Result<Value> {
        let kind = match self.context.ask_user(request["toolCall"]["toolCallId"].as_str()) {
            UserSays::No => "reject_once",
            UserSays::Yes => "allow_once",
            UserSays::Always => "allow_always",
        };
        let option = request["options"].items().iter().find(|option| option["kind"] == kind);
        let option = option.ok_or_else(|| unobserved!("the agent's permission request has no choice `{kind}`"))?;
        Ok(json!({"outcome": {"outcome": "selected", "optionId": option["optionId"]}}))
    }
}
