//! Serves the session's stand-in remote over HTTP, so that git reaches it as it does a real one: by name, and by proxy.

use axum::body::Bytes;
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use tokio::io::AsyncWriteExt;
use tokio::sync::{mpsc, oneshot};

use crate::error::{Context, Result};
use crate::limits;
use crate::sandbox::{Launch, Process, Sandbox, System, read_capped};

/// Ends only if it cannot listen.
pub async fn serve(listener: std::net::TcpListener, sandbox: &Sandbox) -> Result<()> {
    let doing = "cannot serve the stand-in remote";
    listener.set_nonblocking(true).or_unobserved(doing)?;
    let listener = tokio::net::TcpListener::from_std(listener).or_unobserved(doing)?;
    // The server's own tasks cannot borrow the sandbox, so they pass each request here.
    let (sender, mut requests) = mpsc::unbounded_channel();
    let pass_on = async move |head: Parts, body: Bytes| {
        let (answer, answered) = oneshot::channel();
        _ = sender.send((head, body, answer));
        answered.await.ok().flatten().unwrap_or(StatusCode::NOT_FOUND.into_response())
    };
    let app = axum::Router::new().fallback(pass_on).layer(axum::extract::DefaultBodyLimit::max(limits::MESSAGE));
    let answer_each = async {
        while let Some((head, body, answer)) = requests.recv().await {
            _ = answer.send(ask_git(sandbox, head, body).await);
        }
    };
    tokio::select! {
        served = axum::serve(listener, app).into_future() => served.or_unobserved(doing),
        () = answer_each => Ok(()),
    }
}

/// Git's own server is a CGI program. It runs in the session, but outside any sandbox of the agent's.
async fn ask_git(sandbox: &Sandbox, head: Parts, body: Bytes) -> Option<Response> {
    let header = |name: &str| head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
    let backend = Launch::new(System::get().program("git")?, &sandbox.paths.root).args(["http-backend"]).envs([
        ("PATH", System::get().path.as_str()),
        ("GIT_PROJECT_ROOT", sandbox.paths.root.to_str()?),
        ("GIT_HTTP_EXPORT_ALL", "1"),
        ("REMOTE_USER", "user"),
        ("REQUEST_METHOD", head.method.as_str()),
        ("PATH_INFO", head.uri.path()),
        ("QUERY_STRING", head.uri.query().unwrap_or_default()),
        ("CONTENT_TYPE", header("content-type")),
        ("HTTP_CONTENT_ENCODING", header("content-encoding")),
    ]);
    let Process { mut stdin, stdout, .. } = sandbox.spawn(&backend).ok()?.0;
    let mut printed = Vec::new();
    tokio::join!(async move { _ = stdin.write_all(&body).await }, read_capped(stdout, &mut printed, limits::MESSAGE));
    let body = printed.split_off(memchr::memmem::find(&printed, b"\r\n\r\n")? + 4);
    let head = String::from_utf8(printed).ok().filter(|head| !head.contains("Status: "))?;
    let kind = head.lines().find_map(|line| line.strip_prefix("Content-Type: "))?;
    Some(([(header::CONTENT_TYPE, kind)], body).into_response())
}
