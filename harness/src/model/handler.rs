//! Answers the handlers of hooks that come to the model's server: with an HTTP request, or as a conversation.

use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;

use super::{Heard, Reaction, ToolCall, Utterance};
use crate::journal::Printed;
use crate::json::Lenient;

/// Followed by a hook's position.
pub const HOOK_PATH: &str = "/hook/";
const HOOK_MARK: &str = "Scripted hook number ";

/// Gives a hook's answer from its position, if it is a scripted one, and its input.
pub type Handlers = Box<dyn Fn(Option<usize>, String) -> BoxFuture<'static, Option<Printed>> + Send + Sync>;

/// The prompt of a scripted handler, by which its requests are known.
pub fn hook_task(index: usize) -> String {
    format!("{HOOK_MARK}{index}.")
}

pub async fn http(handlers: &Handlers, hook: usize, input: String) -> Response {
    let Some(printed) = handlers(Some(hook), input).await else { return StatusCode::NOT_FOUND.into_response() };
    let status = if printed.exit == Some(0) { StatusCode::OK } else { StatusCode::INTERNAL_SERVER_ERROR };
    (status, [(header::CONTENT_TYPE, "application/json")], printed.stdout).into_response()
}

pub(super) async fn ask(handlers: &Handlers, heard: &Heard) -> Option<Reaction> {
    // An agent that has been answered once and asks again did not take that answer.
    let answer_tool = heard.tools.iter().find(|tool| tool["input_schema"]["properties"].get("ok").is_some());
    if answer_tool.is_some() && !heard.results.is_empty() {
        return None;
    }
    let marked = heard.texts.iter().rev().find_map(|text| text.split_once(HOOK_MARK)?.1.split_once('.'));
    let input = marked.and_then(|(_, rest)| rest.get(rest.find('{')?..=rest.rfind('}')?)).unwrap_or_default();
    let printed = handlers(marked.and_then(|(position, _)| position.parse().ok()), input.to_owned()).await?;
    Some(match (answer_tool, serde_json::from_str(&printed.stdout)) {
        _ if printed.exit.is_some_and(|code| code != 0) => Reaction::Fail(400),
        (Some(tool), Ok(answer)) => {
            let call = ToolCall { id: "answer".to_owned(), ..ToolCall::json(tool["name"].text(), answer) };
            Reaction::Utter(Utterance { calls: vec![call], ..Utterance::default() })
        }
        _ => Reaction::Utter(Utterance { text: Some(printed.stdout), ..Utterance::default() }),
    })
}
