//! Plays a script over a wire protocol, and records what it was told. Knows no agent.

mod generate_content;
mod handler;
mod messages;
mod player;
mod responses;
mod script;
mod timeline;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};
use tokio::sync::{Notify, watch};

pub use handler::{HOOK_PATH, Handlers, hook_task};
pub use player::CLOSING_TEXT;
pub use script::*;

use self::player::Player;
use crate::error::{Context, Result};
use crate::journal::{Conversation, Event, Journal, ToolResult};
use crate::limits;

#[derive(Debug, Clone, Copy)]
pub enum Protocol {
    Responses,
    Messages,
    GenerateContent,
}

pub struct Request {
    pub headers: HeaderMap,
    pub body: Value,
    pub heard: Heard,
}

/// A request's content, free of its wire format.
#[derive(Default)]
pub struct Heard {
    /// Texts from anybody but the model itself, in order, tool results apart.
    pub texts: Vec<String>,
    pub results: Vec<ToolResult>,
    pub tools: Vec<Value>,
    /// It asks the server to review each call of the reply, in place of a reviewer's own conversation.
    pub wants_review: bool,
}

/// What the model says in one response.
#[derive(Default)]
struct Utterance {
    calls: Vec<ToolCall>,
    text: Option<String>,
    /// Whether the server's review allows the calls, where the request asks for one.
    review_allows: Option<bool>,
}

enum Reaction {
    Utter(Utterance),
    Stall,
    Fail(u16),
}

/// Tells which conversation a request belongs to.
pub type Router = fn(&Request) -> Conversation;

pub struct Model {
    pub url: String,
    shared: Arc<Shared>,
    server: tokio::task::JoinHandle<()>,
}

struct Shared {
    wire: Protocol,
    route: Router,
    served: BTreeMap<String, String>,
    player: std::sync::Mutex<Player>,
    journal: Journal,
    handlers: Handlers,
    stalled: Notify,
    /// Whether the main conversation has begun, and whether its first reply may go out.
    asked: watch::Sender<bool>,
    may_reply: watch::Sender<bool>,
    played: watch::Sender<()>,
    ended: watch::Sender<bool>,
}

impl Model {
    pub fn serve(
        listener: std::net::TcpListener,
        wire: Protocol,
        route: Router,
        script: Script,
        journal: Journal,
        handlers: Handlers,
    ) -> Result<Model> {
        let doing = "cannot serve the scripted model";
        let url = format!("http://127.0.0.1:{}", listener.local_addr().or_unobserved(doing)?.port());
        listener.set_nonblocking(true).or_unobserved(doing)?;
        let listener = tokio::net::TcpListener::from_std(listener).or_unobserved(doing)?;
        let listener = axum::serve::ListenerExt::tap_io(listener, |stream| _ = stream.set_nodelay(true));
        let (served, player) = (script.served.clone(), Player::new(script).into());
        let shared = Arc::new(Shared {
            wire,
            route,
            served,
            player,
            journal,
            handlers,
            stalled: Notify::new(),
            asked: Default::default(),
            may_reply: watch::Sender::new(true),
            played: Default::default(),
            ended: Default::default(),
        });
        let app = axum::Router::new().fallback(respond).with_state(shared.clone());
        let server = tokio::spawn(async move { _ = axum::serve(listener, app).await });
        Ok(Model { url, shared, server })
    }

    /// Does something between the first request of the main conversation and its reply.
    pub async fn before_first_reply<T>(&self, work: impl Future<Output = T>) -> T {
        self.shared.may_reply.send_replace(false);
        _ = self.shared.asked.subscribe().wait_for(|asked| *asked).await;
        let done = work.await;
        self.shared.may_reply.send_replace(true);
        done
    }

    /// Completes when the model has begun to stall.
    pub async fn stalled(&self) {
        self.shared.stalled.notified().await;
    }

    /// The id of the call that was under way at this time, where only one was.
    pub fn call_at(&self, time: std::time::SystemTime) -> Option<String> {
        self.shared.player.lock().unwrap().timeline.call_at(time)
    }

    pub fn unplayed_replies(&self) -> usize {
        self.shared.player.lock().unwrap().unplayed()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.shared.ended.send_replace(true);
        self.server.abort();
    }
}

async fn respond(
    State(shared): State<Arc<Shared>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Body,
) -> Response {
    let journal = &shared.journal;
    let body = axum::body::to_bytes(body, limits::MESSAGE).await.unwrap_or_else(|cause| {
        if cause.to_string().contains("length limit") {
            journal.fail(format!("a model request was larger than {} MiB", limits::MESSAGE >> 20));
        }
        Bytes::new()
    });
    let text = String::from_utf8_lossy(&body);
    if let Some(hook) = uri.path().strip_prefix(HOOK_PATH).and_then(|position| position.parse().ok()) {
        return handler::http(&shared.handlers, hook, text.into_owned()).await;
    }
    let is_endpoint = match shared.wire {
        Protocol::Responses => uri.path() == "/v1/responses",
        Protocol::Messages => uri.path() == "/v1/messages",
        Protocol::GenerateContent => generate_content::is_endpoint(uri.path()),
    };
    if method != Method::POST || !is_endpoint {
        journal.transcribe("http", format!("{method} {uri}"));
        journal.record(Event::SideRequest(format!("{uri} {headers:?} {text}")));
        return match method {
            Method::POST => {
                ([(header::CONTENT_TYPE, "application/json")], r#"{"output":"A scripted result."}"#).into_response()
            }
            _ => shared.served.get(uri.path()).cloned().ok_or(StatusCode::NOT_FOUND).into_response(),
        };
    }
    let Ok(body) = serde_json::from_slice::<Value>(&body) else { return StatusCode::BAD_REQUEST.into_response() };
    let heard = match shared.wire {
        Protocol::Responses => responses::hear(&body),
        Protocol::Messages => messages::hear(&body),
        Protocol::GenerateContent => generate_content::hear(&body),
    };
    let request = Request { headers, body, heard };
    let conversation = (shared.route)(&request);
    if conversation == Conversation::Side {
        journal.record(Event::SideRequest(text.into_owned()));
    }
    if conversation == Conversation::Main {
        shared.asked.send_replace(true);
        _ = shared.may_reply.subscribe().wait_for(|may| *may).await;
    }
    if let Conversation::Subagent(index) = conversation {
        // A subagent that ended before its parent began to wait would leave it waiting in vain.
        let mut played = shared.played.subscribe();
        _ = played.wait_for(|()| !shared.player.lock().unwrap().has_yet_to_wait_for(index)).await;
    }
    let answered = match conversation {
        Conversation::Handler => handler::ask(&shared.handlers, &request.heard).await,
        _ => None,
    };
    let scripted = shared.player.lock().unwrap().react(conversation, &request.heard, journal);
    let reaction = answered.unwrap_or(scripted);
    shared.played.send_replace(());
    match reaction {
        Reaction::Utter(utterance) => {
            let serial = journal.read().facts.requests.len();
            let (kind, body) = match shared.wire {
                Protocol::Responses => responses::speak(&utterance, serial, &request.heard.tools),
                Protocol::Messages => messages::speak(&utterance, serial, &request.body),
                Protocol::GenerateContent => generate_content::speak(&utterance, uri.path()),
            };
            ([(header::CONTENT_TYPE, kind)], body).into_response()
        }
        Reaction::Stall => {
            shared.stalled.notify_one();
            _ = shared.ended.subscribe().wait_for(|ended| *ended).await;
            StatusCode::SERVICE_UNAVAILABLE.into_response()
        }
        Reaction::Fail(status) => {
            let error =
                json!({"type": "error", "error": {"type": "invalid_request_error", "message": "A scripted error."}});
            let status = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_REQUEST);
            (status, [("content-type", "application/json"), ("x-should-retry", "false")], error.to_string())
                .into_response()
        }
    }
}

/// Server-sent events, each named after its `type`.
fn event_stream(events: Vec<Value>) -> (&'static str, String) {
    let frames =
        events.iter().map(|event| format!("event: {}\ndata: {event}\n\n", event["type"].as_str().unwrap_or_default()));
    ("text/event-stream", frames.collect())
}
