//! Batches over HTTP. Each message goes to rmcp as a request of its own, and all their events share one stream.

use std::convert::Infallible;

use futures_lite::stream;
use http_body_util::{BodyExt, Full, Limited, StreamBody};
use hyper::body::{Bytes, Frame, Incoming};
use hyper::header::{CONTENT_LENGTH, CONTENT_TYPE, HeaderValue};
use hyper::{Method, Request, StatusCode};
use rmcp::model::JsonRpcMessage;
use serde_json::Value;
use tokio::sync::mpsc;

use super::http::{Response, Service, plain};
use super::requests::WITH_BATCHES;
use super::stdio::parse;

/// Each becomes a request at once.
const MAX_MESSAGES: usize = 256;

/// `None` for what is not a batch.
pub(super) fn split(json: &[u8]) -> Option<Vec<Bytes>> {
    let all: Vec<Value> = serde_json::from_slice(json).ok()?;
    (1..=MAX_MESSAGES).contains(&all.len()).then(|| all.iter().map(|one| one.to_string().into()).collect())
}

/// Later revisions name themselves in a header, and have no batches.
pub(super) fn may_be_in(request: &Request<Incoming>) -> bool {
    let revision = request.headers().get("mcp-protocol-version");
    request.method() == Method::POST && revision.is_none_or(|revision| revision == WITH_BATCHES.as_str())
}

pub(super) async fn handle(service: Service, request: Request<Incoming>, max_message: usize) -> Response {
    let (mut head, body) = request.into_parts();
    let Ok(body) = Limited::new(body, max_message).collect().await.map(|body| body.to_bytes()) else {
        return plain(StatusCode::PAYLOAD_TOO_LARGE, "The message is too large.\n");
    };
    head.headers.remove(CONTENT_LENGTH);
    let send = |body: Bytes| service.handle(Request::from_parts(head.clone(), Full::new(body)));
    let Some(messages) = split(&body) else { return send(body).await };

    let mut ids = Vec::new();
    for message in &messages {
        match parse(message) {
            Ok(JsonRpcMessage::Request(request)) if !ids.contains(&request.id) => ids.push(request.id),
            Ok(JsonRpcMessage::Request(_)) | Err(_) => {
                return plain(StatusCode::BAD_REQUEST, "A batch holds valid messages, and no id twice.\n");
            }
            Ok(_) => {}
        }
    }
    let (sender, events) = mpsc::channel(1);
    for message in messages {
        // What refuses one, such as an unknown session, refuses the first.
        let response = send(message).await;
        if !response.status().is_success() {
            return response;
        }
        tokio::spawn(forward(response, sender.clone()));
    }
    if ids.is_empty() {
        return plain(StatusCode::ACCEPTED, "");
    }
    let next =
        |mut events: mpsc::Receiver<Frame<Bytes>>| async { Some((Ok::<_, Infallible>(events.recv().await?), events)) };
    let mut response = Response::new(BodyExt::boxed(StreamBody::new(stream::unfold(events, next))));
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
    response
}

/// rmcp writes each event as one frame.
async fn forward(mut response: Response, events: mpsc::Sender<Frame<Bytes>>) {
    while let Some(Ok(frame)) = response.body_mut().frame().await
        && events.send(frame).await.is_ok()
    {}
}
