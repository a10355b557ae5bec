//! Drives Qwen Code over stream-json, as a host that answers prompts.

use futures_util::future::BoxFuture;
use rustix::process::Signal;
use serde_json::{Value, json};

use super::{log, settings};
use crate::agent::host::Host;
use crate::agent::{Running, SessionContext, TurnInput};
use crate::error::{Result, unobserved};
use crate::json::Lenient;
use crate::observation::Ending;
use crate::scenario::UserSays;

struct Stream<'a> {
    context: &'a SessionContext<'a>,
    /// Absent once the agent has hung, and was ended.
    host: Option<Host>,
}

pub async fn start<'a>(context: &'a SessionContext<'a>) -> Result<Box<dyn Running + 'a>> {
    let host = connect(context, &[], true).await?;
    Ok(Box::new(Stream { context, host: Some(host) }))
}

async fn connect(context: &SessionContext<'_>, args: &[&str], is_first: bool) -> Result<Host> {
    let launch = settings::prepare(context)?.args(["--input-format=stream-json", "--output-format=stream-json"]);
    if is_first {
        context.finish_preparing().await?;
    }
    let mut host = Host::start(context, &launch.args(args))?;
    // Only a host that has introduced itself is asked about calls.
    ask(&mut host, "initialize").await;
    Ok(host)
}

async fn ask(host: &mut Host, subtype: &str) {
    host.send(json!({"type": "control_request", "request_id": subtype, "request": {"subtype": subtype}})).await;
}

impl Running for Stream<'_> {
    fn turn<'a>(&'a mut self, input: &'a TurnInput) -> BoxFuture<'a, Result<Ending>> {
        Box::pin(self.play(input))
    }

    fn close(&mut self) -> BoxFuture<'_, Result<()>> {
        Box::pin(async {
            let Some(host) = &mut self.host else { return Ok(()) };
            host.hang_up(self.context).await
        })
    }
}

impl Stream<'_> {
    async fn play(&mut self, input: &TurnInput) -> Result<Ending> {
        let context = self.context;
        let mut host = match self.host.take() {
            Some(host) => host,
            None => connect(context, &["--continue"], false).await?,
        };
        let content = match input {
            TurnInput::Prompt(text) | TurnInput::Slash(text) => text,
            TurnInput::Compact => "/compress",
        };
        host.send(json!({"type": "user", "message": {"role": "user", "content": content}, "parent_tool_use_id": null}))
            .await;
        tokio::select! {
            ending = follow(context, &mut host) => {
                self.host = Some(host);
                ending
            }
            hung = context.until_hung(|| log::is_asking(context)) => {
                host.signals.send(Signal::KILL);
                hung.map(|()| Ending::Hung)
            }
        }
    }
}

async fn follow(context: &SessionContext<'_>, host: &mut Host) -> Result<Ending> {
    let mut interrupted = false;
    loop {
        let Some(message) = host.next_in_turn(context.model).await? else {
            interrupted = true;
            ask(host, "interrupt").await;
            continue;
        };
        match (message["type"].text(), message["request"]["subtype"].text()) {
            ("result", _) if interrupted => return Ok(Ending::Interrupted),
            ("result", _) if message["is_error"] == true => {
                context.journal.notice(message["error"]["message"].text());
                return Ok(Ending::Failed);
            }
            ("result", _) => return Ok(Ending::Completed),
            ("control_request", "can_use_tool") => {
                let answer = answer(context, &message["request"]);
                let response = json!({"subtype": "success", "request_id": message["request_id"], "response": answer});
                host.send(json!({"type": "control_response", "response": response})).await;
            }
            ("control_request", other) => {
                return Err(unobserved!("Qwen Code sent the request `{other}`, which hookproof cannot answer"));
            }
            _ => {}
        }
    }
}

fn answer(context: &SessionContext, request: &Value) -> Value {
    match context.ask_user(request["tool_use_id"].as_str()) {
        UserSays::No => json!({"behavior": "deny", "message": "The user declined."}),
        UserSays::Yes | UserSays::Always => json!({"behavior": "allow", "updatedInput": request["input"]}),
    }
}
