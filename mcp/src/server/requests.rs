//! The requests of one client that await an answer, and the batches that they came in.
//!
//! rmcp knows neither batches nor two requests with one id, of which it would answer one at most.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use rmcp::ErrorData;
use rmcp::model::{
    ClientJsonRpcMessage, ClientNotification, JsonRpcMessage, ProtocolVersion, RequestId, ServerJsonRpcMessage,
    ServerResult,
};

use crate::lock;

/// The one revision that has batches.
pub(super) const WITH_BATCHES: ProtocolVersion = ProtocolVersion::V_2025_03_26;

/// The answers so far. It is complete when its last clone is given up.
pub(super) type Batch = Arc<Mutex<Vec<ServerJsonRpcMessage>>>;

#[derive(serde::Serialize)]
#[serde(untagged)]
pub(super) enum Reply {
    One(Box<ServerJsonRpcMessage>),
    Several(Vec<ServerJsonRpcMessage>),
}

impl Reply {
    /// What to send now, when `message` belongs to `batch`.
    pub fn of(message: Option<ServerJsonRpcMessage>, batch: Option<Batch>) -> Option<Self> {
        let Some(batch) = batch else { return message.map(|message| Self::One(message.into())) };
        lock(&batch).extend(message);
        Arc::into_inner(batch)?.into_inner().ok().filter(|all| !all.is_empty()).map(Self::Several)
    }
}

#[derive(Default)]
pub(super) struct Requests {
    open: HashMap<RequestId, Option<Batch>>,
    pub takes_batches: bool,
}

impl Requests {
    /// The message, unless it is refused; and whatever must be sent because of it.
    pub fn receive(
        &mut self,
        message: ClientJsonRpcMessage,
        batch: Option<Batch>,
    ) -> (Option<ClientJsonRpcMessage>, Option<Reply>) {
        match &message {
            JsonRpcMessage::Request(request) if self.open.contains_key(&request.id) => {
                let error = ErrorData::invalid_request("another request with this id awaits its answer", None);
                return (None, Reply::of(Some(ServerJsonRpcMessage::error(error, Some(request.id.clone()))), batch));
            }
            JsonRpcMessage::Request(request) => _ = self.open.insert(request.id.clone(), batch),
            JsonRpcMessage::Notification(it)
                if let ClientNotification::CancelledNotification(cancelled) = &it.notification
                    && let Some(batch) = cancelled.params.request_id.as_ref().and_then(|id| self.open.remove(id)) =>
            {
                return (Some(message), Reply::of(None, batch));
            }
            _ => {}
        }
        (Some(message), None)
    }

    /// `None` while the rest of its batch is awaited.
    pub fn send(&mut self, message: ServerJsonRpcMessage) -> Option<Reply> {
        let id = match &message {
            JsonRpcMessage::Response(response) => {
                if let ServerResult::InitializeResult(hello) = &response.result {
                    self.takes_batches = hello.protocol_version == WITH_BATCHES;
                }
                Some(&response.id)
            }
            JsonRpcMessage::Error(error) => error.id.as_ref(),
            _ => None,
        };
        let batch = id.and_then(|id| self.open.remove(id)).flatten();
        Reply::of(Some(message), batch)
    }
}
