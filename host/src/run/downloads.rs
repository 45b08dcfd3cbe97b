//! The bodies of responses, which are read one piece for each that the guest asks for.
//!
//! A connection cannot be saved. So while a call waits for approval, bodies are handed over unasked until they end.
//! An event stream may never end: it is not waited for, and breaks off if the run is suspended.

use std::collections::BTreeMap;
use std::time::Instant;

use wardian_protocol::http::{BODIES_PER_CALL, Break, Failure, FailureKind, Piece, Received, TransferReply};
use wardian_protocol::{CallId, Event, encode};

use super::driver::Driver;
use super::services::result_event;
use crate::EffectOutcome;
use crate::net::Body;

pub(super) type Downloads = BTreeMap<CallId, Download>;

pub(super) struct Download {
    /// `None` while it is being read.
    body: Option<Box<dyn Body>>,
    is_event_stream: bool,
    call: String,
    started: Instant,
    bytes: usize,
}

impl Download {
    pub fn is_being_read(&self) -> bool {
        self.body.is_none()
    }
}

fn broken(message: impl ToString) -> Piece {
    Piece::Broken(Break::Failed(Failure { kind: FailureKind::Other, message: message.to_string() }))
}

impl Driver<'_> {
    /// Our guest waits for room by itself.
    pub(super) fn has_room_for_download(&self) -> bool {
        self.downloads.len() < self.setup.limits.pending_calls.saturating_mul(BODIES_PER_CALL) as usize
    }

    /// Answers a streaming call. The request has had its effect, and its audit record follows when the body ends.
    pub(super) fn open_download(
        &mut self,
        guest_id: CallId,
        call: String,
        started: Instant,
        received: Received,
        body: Box<dyn Body>,
    ) {
        self.close_download(guest_id);
        self.finish_effect(&call, EffectOutcome::Done);
        let is_event_stream = received.response.headers.iter().any(|(name, value)| {
            name == "content-type" && value.to_ascii_lowercase().starts_with(b"text/event-stream")
        });
        self.downloads.insert(guest_id, Download { body: Some(body), is_event_stream, call, started, bytes: 0 });
        self.answer(guest_id, Ok(encode(&TransferReply::Ok(received)).into()));
    }

    /// Answers a streaming call whose body has been read whole.
    pub(super) fn give_whole_download(&mut self, guest_id: CallId, mut received: Received) {
        let body = std::mem::take(&mut received.response.body);
        self.answer(guest_id, Ok(encode(&TransferReply::Ok(received)).into()));
        let pieces = (!body.is_empty()).then_some(Piece::Data(body)).into_iter().chain([Piece::End]);
        self.events.extend(pieces.map(|piece| Event::Body(guest_id, piece)));
    }

    pub(super) fn read_download(&mut self, guest_id: CallId) {
        let Some(mut body) = self.downloads.get_mut(&guest_id).and_then(|download| download.body.take()) else {
            return;
        };
        let secrets = self.setup.secrets.clone();
        let job = self.calls.permit.clone().spawn(move || (body.next(&secrets), Some(body)));
        self.launch(guest_id, job, |driver, guest_id, read| {
            let (piece, body) = read.unwrap_or_else(|lost| (broken(lost), None));
            match (&piece, driver.downloads.get_mut(&guest_id)) {
                (Piece::Data(data), Some(download)) => {
                    download.bytes += data.len();
                    download.body = body;
                }
                _ => driver.close_download(guest_id),
            }
            driver.events.push(Event::Body(guest_id, piece));
        });
    }

    pub(super) fn close_download(&mut self, guest_id: CallId) {
        if let Some(Download { call, started, bytes, .. }) = self.downloads.remove(&guest_id) {
            self.record(&result_event(&call, EffectOutcome::Done, started, bytes));
        }
    }

    pub(super) fn is_event_stream(&self, guest_id: CallId) -> bool {
        self.downloads.get(&guest_id).is_some_and(|download| download.is_event_stream)
    }

    /// Comes before each wait.
    pub(super) fn tend_downloads(&mut self) {
        let why = "the connection was closed while the run waited for approval; make the request again";
        self.events.extend(self.progress.broken_downloads.drain(..).map(|id| Event::Body(id, broken(why))));
        if !self.progress.asked.is_empty() {
            let finite = Vec::from_iter(self.downloads.keys().copied().filter(|&id| !self.is_event_stream(id)));
            finite.into_iter().for_each(|id| self.read_download(id));
        }
    }

    /// When the run ends or is suspended.
    pub(super) fn close_downloads(&mut self) {
        for (guest_id, Download { call, started, bytes, .. }) in std::mem::take(&mut self.downloads) {
            self.progress.broken_downloads.push(guest_id);
            // There is nothing left to stop if it cannot be written.
            let _ = self.monitor.record(&result_event(&call, EffectOutcome::Done, started, bytes));
        }
    }
}
