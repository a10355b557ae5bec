//! Drives `copilot --headless --stdio`, the protocol of its SDK.

use futures_util::future::BoxFuture;
use serde_json::{Value, json};

use super::settings::{self, KEY};
use crate::agent::host::Host;
use crate::agent::{Running, SessionContext, TurnInput};
use crate::error::{Result, unobserved};
use crate::json::Lenient;
use crate::observation::Ending;
use crate::scenario::{Approval, Ruling, UserSays};

struct Server<'a> {
    context: &'a SessionContext<'a>,
    host: Host,
    requests: u64,
    session: Value,
    has_failed: bool,
    /// The turn is under way, so a sign of rest is not left over from the last one.
    has_begun: bool,
    is_idle: bool,
}

pub async fn start<'a>(context: &'a SessionContext<'a>) -> Result<Box<dyn Running + 'a>> {
    let launch = settings::prepare(context)?.args(["--headless", "--stdio"]);
    context.finish_preparing().await?;
    let host = Host::start(context, &launch)?.framed();
    let mut server = Server {
        context,
        host,
        requests: 0,
        session: Value::Null,
        has_failed: false,
        has_begun: false,
        is_idle: false,
    };
    // This protocol ignores the variables that name the provider.
    let mut params = json!({
        "workingDirectory": context.cwd, "requestPermission": true, "enableFileHooks": true, "enableConfigDiscovery": true,
        "model": settings::model(context), "provider": {"type": "anthropic", "baseUrl": context.model.url, "apiKey": KEY},
    });
    if context.resumes() {
        params["sessionId"] = server.request("session.getLastId", json!({})).await?["sessionId"].take();
    }
    let method = if context.resumes() { "session.resume" } else { "session.create" };
    server.session = server.request(method, params).await?["sessionId"].take();
    server.set_permissions().await?;
    Ok(Box::new(server))
}

impl Running for Server<'_> {
    fn turn<'a>(&'a mut self, input: &'a TurnInput) -> BoxFuture<'a, Result<Ending>> {
        Box::pin(self.play(input))
    }

    fn close(&mut self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            self.request("session.destroy", json!({})).await?;
            // Copilot CLI answers before the session's last hook has run, and hanging up would end that hook.
            for (position, hook) in self.context.setup.hooks.iter().enumerate() {
                if self.fires_at_close(super::PROFILE.dialect.event_of(hook)) {
                    self.context.await_hook(position).await;
                }
            }
            self.host.hang_up(self.context).await
        })
    }

    fn fires_at_close(&self, event: &str) -> bool {
        event == "sessionEnd"
    }
}

impl Server<'_> {
    /// This protocol also ignores the flags that allow and deny calls.
    async fn set_permissions(&mut self) -> Result<()> {
        let options = &self.context.setup.options;
        if options.approval == Approval::Bypass {
            self.request("session.permissions.setApproveAll", json!({"enabled": true})).await?;
        }
        let rules = |ruling: Ruling| {
            let chosen = options.rules.iter().filter(|rule| rule.decision == ruling).map(settings::rule_parts);
            Vec::from_iter(chosen.map(|(kind, argument)| json!({"kind": kind, "argument": argument})))
        };
        if !options.rules.is_empty() {
            let rules = json!({"approved": rules(Ruling::Allow), "denied": rules(Ruling::Forbid)});
            self.request("session.permissions.configure", json!({"rules": rules})).await?;
        }
        Ok(())
    }

    fn answer(&self, request: &Value) -> &'static str {
        // Where no approval is needed the host approves by itself, as the SDK's own handler does. A hook's question is the user's.
        let is_approved = self.context.setup.options.approval == Approval::None && request["kind"] != "hook";
        let agrees = is_approved || self.context.ask_user(request["toolCallId"].as_str()) != UserSays::No;
        if agrees { "approve-once" } else { "reject" }
    }

    async fn play(&mut self, input: &TurnInput) -> Result<Ending> {
        (self.has_failed, self.has_begun, self.is_idle) = (false, false, false);
        let TurnInput::Prompt(prompt) = input else {
            return self.request("session.history.compact", json!({})).await.map(|_| Ending::Completed);
        };
        self.request("session.send", json!({"prompt": prompt})).await?;
        let mut interrupted = false;
        while !self.is_idle {
            match self.host.next_in_turn(self.context.model).await? {
                Some(message) => self.handle(&message).await?,
                None => {
                    interrupted = true;
                    self.send("session.abort", json!({})).await;
                }
            }
        }
        Ok(match self.has_failed {
            _ if interrupted => Ending::Interrupted,
            true => Ending::Failed,
            false => Ending::Completed,
        })
    }

    /// Sends a request about the session, and gives its id.
    async fn send(&mut self, method: &str, mut params: Value) -> u64 {
        self.requests += 1;
        if !self.session.is_null() {
            params["sessionId"] = self.session.clone();
        }
        self.host.send(json!({"jsonrpc": "2.0", "id": self.requests, "method": method, "params": params})).await;
        self.requests
    }

    async fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        let id = self.send(method, params).await;
        while let Some(mut message) = self.host.next().await? {
            self.handle(&message).await?;
            if message.get("method").is_none() && message["id"] == id {
                return Ok(message["result"].take());
            }
        }
        Err(self.host.early_exit().await)
    }

    async fn handle(&mut self, message: &Value) -> Result<()> {
        if let Some(error) = message.get("error") {
            return Err(unobserved!("Copilot CLI refused a request: {}", error["message"].text()));
        }
        if let (Some(method), Some(_)) = (message["method"].as_str(), message.get("id")) {
            return Err(unobserved!("Copilot CLI sent the request `{method}`, which hookproof cannot answer"));
        }
        let event = &message["params"]["event"];
        match event["type"].text() {
            // The session is not idle while a command runs in the background. Older releases have only that event.
            "assistant.idle" | "session.idle" if event["agentId"].is_null() && self.has_begun => self.is_idle = true,
            "user.message" | "hook.start" => self.has_begun = true,
            "session.error" => self.has_failed = true,
            "permission.requested" if event["data"]["resolvedByHook"] != true => {
                let kind = self.answer(&event["data"]["permissionRequest"]);
                let answer = json!({"requestId": event["data"]["requestId"], "result": {"kind": kind}});
                self.send("session.permissions.handlePendingPermissionRequest", answer).await;
            }
            _ => {}
        }
        Ok(())
    }
}
