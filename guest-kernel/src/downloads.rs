//! HTTP responses whose bodies come in pieces, each when it is asked for.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::task::Poll;

use hashbrown::HashMap;
use wardian_protocol::http::{BODIES_PER_CALL, Manner, Piece, Streaming};
use wardian_protocol::{Answer, Call, CallId, Request, http};

use crate::scheduler::Waiters;
use crate::{Kernel, Process};

#[derive(Default)]
struct Body {
    pieces: VecDeque<Piece>,
    is_asked_for: bool,
    /// Its last piece has come, so the host has forgotten it.
    is_over: bool,
    reader: Option<Process>,
}

#[derive(Default)]
pub(crate) struct Downloads {
    bodies: RefCell<HashMap<CallId, Body>>,
    count: Cell<u32>,
    waiting_for_room: Waiters,
}

impl Downloads {
    pub fn any_pending(&self) -> bool {
        self.count.get() > 0 && self.bodies.borrow().values().any(|body| body.is_asked_for)
    }

    pub fn add(&self, id: CallId, piece: Piece) {
        if let Some(body) = self.bodies.borrow_mut().get_mut(&id) {
            (body.is_asked_for, body.is_over) = (false, !matches!(piece, Piece::Data(_)));
            body.pieces.push_back(piece);
            body.reader.take().inspect(Process::wake);
        }
    }
}

/// A response's body. Dropping it closes the connection.
pub struct Download {
    kernel: Rc<Kernel>,
    /// `None` until the request has been sent.
    id: Option<CallId>,
}

impl Process {
    /// Makes a request. If the answer is a response, its body is in the download.
    pub async fn download(&self, request: http::Request, manner: Manner, streaming: Streaming) -> (Answer, Download) {
        let (kernel, downloads) = (&self.0.kernel, &self.0.kernel.downloads);
        std::future::poll_fn(|_| {
            if downloads.count.get() < kernel.quotas.get().pending_calls.saturating_mul(BODIES_PER_CALL) {
                return Poll::Ready(());
            }
            downloads.waiting_for_room.add_current(kernel);
            Poll::Pending
        })
        .await;
        downloads.count.set(downloads.count.get() + 1);
        let mut download = Download { kernel: kernel.clone(), id: None };
        let sent = kernel.send_in_turn(Call::Stream(request, manner, streaming)).await;
        downloads.bodies.borrow_mut().insert(*download.id.insert(sent.id), Body::default());
        (sent.answer().await, download)
    }
}

impl Download {
    /// Must not be called again after a piece that is not data.
    pub async fn next(&self) -> Piece {
        let (kernel, Some(id)) = (&self.kernel, self.id) else { return Piece::End };
        let piece = std::future::poll_fn(|_| {
            let mut bodies = kernel.downloads.bodies.borrow_mut();
            let Some(body) = bodies.get_mut(&id) else { return Poll::Ready(Piece::End) };
            if let Some(piece) = body.pieces.pop_front() {
                return Poll::Ready(piece);
            }
            if !std::mem::replace(&mut body.is_asked_for, true) {
                kernel.request(Request::More(id));
            }
            body.reader = kernel.scheduler.current();
            Poll::Pending
        });
        piece.await
    }
}

impl Drop for Download {
    fn drop(&mut self) {
        let downloads = &self.kernel.downloads;
        downloads.count.set(downloads.count.get() - 1);
        downloads.waiting_for_room.wake_all();
        let Some(id) = self.id else { return };
        let body = downloads.bodies.borrow_mut().remove(&id);
        if body.is_some_and(|body| !body.is_over) {
            self.kernel.request(Request::Abandon(id));
        }
    }
}
