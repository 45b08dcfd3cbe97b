//! rmcp's HTTP client, with [`prepare`] before its parser.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use futures_lite::stream::{self, StreamExt};
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderName, HeaderValue};
use reqwest::{Client, Response, StatusCode};
use rmcp::model::{ClientJsonRpcMessage, ClientRequest, JsonRpcMessage};
use rmcp::transport::streamable_http_client::{
    SseError, StreamableHttpClient, StreamableHttpError, StreamableHttpPostResponse, StreamableHttpResponseLimits,
};
use sse_stream::{Sse, SseStream};

use super::messages::prepare;
use super::tokens::Tokens;

const SESSION_HEADER: &str = "mcp-session-id";

type Result<T> = std::result::Result<T, StreamableHttpError<reqwest::Error>>;
type Headers = HashMap<HeaderName, HeaderValue>;
type Events = stream::Boxed<std::result::Result<Sse, SseError>>;

#[derive(Clone)]
pub(super) struct Http {
    pub client: Client,
    pub tokens: Option<Arc<Tokens>>,
    pub max_message: usize,
}

impl StreamableHttpClient for Http {
    type Error = reqwest::Error;

    async fn post_message(
        &self,
        uri: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse> {
        let token = self.token().await?;
        // rmcp parses a JSON body as it reads it. Only the handshake, which has no data of a tool's, is left to it.
        if !is_about_tools(&message) {
            let mut limits = StreamableHttpResponseLimits::default();
            (limits.max_sse_event_size, limits.max_json_response_size) = (self.max_message, self.max_message);
            return self.client.post_message_with_response_limits(uri, message, session, token, headers, limits).await;
        }
        let request = self.client.post(&*uri).header(ACCEPT, "text/event-stream, application/json");
        let request = token.iter().fold(request, |request, token| request.bearer_auth(token));
        let request = session.iter().fold(request, |request, session| request.header(SESSION_HEADER, &**session));
        let response = request.headers(headers.into_iter().collect()).json(&message).send().await?;
        if response.status() == StatusCode::NOT_FOUND && session.is_some() {
            return Err(StreamableHttpError::SessionExpired);
        }
        self.read(response).await
    }

    async fn get_stream(
        &self,
        uri: Arc<str>,
        session: Option<Arc<str>>,
        last_event: Option<String>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<Events> {
        let (limit, token) = (self.max_message, self.token().await?);
        let opened = self.client.get_stream_with_max_sse_event_size(uri, session, last_event, token, headers, limit);
        opened.await.map(|events| self.prepared(events))
    }

    async fn delete_session(
        &self,
        uri: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<()> {
        self.client.delete_session(uri, session, self.token().await?, headers).await
    }
}

impl Http {
    async fn token(&self) -> Result<Option<String>> {
        match &self.tokens {
            Some(tokens) => Ok(tokens.current().await?),
            None => Ok(None),
        }
    }

    fn prepare(&self, message: &str) -> String {
        self.tokens.iter().fold(prepare(message), |message, tokens| tokens.mask(message))
    }

    fn prepared(&self, events: Events) -> Events {
        let this = self.clone();
        let prepare = move |event: Sse| Sse { data: event.data.as_deref().map(|data| this.prepare(data)), ..event };
        events.map(move |event| event.map(&prepare)).boxed()
    }

    async fn read(&self, response: Response) -> Result<StreamableHttpPostResponse> {
        let header = |name: &str| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
        let (session, kind) = (header(SESSION_HEADER), header(CONTENT_TYPE.as_str()));
        let has_kind = |wanted| kind.as_ref().is_some_and(|kind| kind.to_ascii_lowercase().starts_with(wanted));
        let refusal = response.error_for_status_ref().err();
        match response.status() {
            StatusCode::ACCEPTED | StatusCode::NO_CONTENT => Ok(StreamableHttpPostResponse::Accepted),
            status if status.is_success() && has_kind("text/event-stream") => {
                Ok(StreamableHttpPostResponse::Sse(self.prepared(self.events(response)), session))
            }
            _ if has_kind("application/json") => {
                let message = serde_json::from_str(&self.prepare(&self.body(response).await?));
                match (message, refusal) {
                    (Ok(JsonRpcMessage::Error(error)), _) if error.id.is_some() => {
                        Ok(StreamableHttpPostResponse::Json(JsonRpcMessage::Error(error), session))
                    }
                    (_, Some(refusal)) => Err(refusal.into()),
                    (message, None) => Ok(StreamableHttpPostResponse::Json(message?, session)),
                }
            }
            _ => Err(refusal.map_or(StreamableHttpError::UnexpectedContentType(kind.clone()), Into::into)),
        }
    }

    async fn body(&self, mut response: Response) -> Result<String> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            if body.len() + chunk.len() > self.max_message {
                return Err(StreamableHttpError::ResponseBodyTooLarge { max_size: self.max_message });
            }
            body.extend_from_slice(&chunk);
        }
        Ok(String::from_utf8_lossy(&body).into_owned())
    }

    /// The stream is for one request, so the limit is on all of it.
    fn events(&self, response: Response) -> Events {
        let mut room = self.max_message;
        let chunks = response.bytes_stream().map(move |chunk| {
            let chunk = chunk.map_err(io::Error::other)?;
            room = room.checked_sub(chunk.len()).ok_or_else(|| io::Error::other("the answer is too large"))?;
            Ok::<_, io::Error>(chunk)
        });
        SseStream::from_bytes_stream(chunks).boxed()
    }
}

fn is_about_tools(message: &ClientJsonRpcMessage) -> bool {
    let JsonRpcMessage::Request(message) = message else { return false };
    matches!(
        message.request,
        ClientRequest::CallToolRequest(_)
            | ClientRequest::ListToolsRequest(_)
            | ClientRequest::ReadResourceRequest(_)
            | ClientRequest::ListResourcesRequest(_)
            | ClientRequest::ListResourceTemplatesRequest(_)
    )
}
