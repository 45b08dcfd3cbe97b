//! Futures of the kernel that the script's promises wait for.

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll};
use std::time::Duration;

use guest_kernel::protocol::http::Streaming;
use guest_kernel::{CHUNK, Download, Errno, File, Process, Result};

use super::Node;
use crate::messages::{Events, Finished, Operation, Subject, Ticket};

type Started = (Ticket, Pin<Box<dyn Future<Output = Finished>>>);

#[derive(Default)]
pub(super) struct Operations {
    /// All of these are polled at each wake-up.
    running: Vec<Started>,
    /// So are these, which are the calls to the host.
    calls: Vec<Started>,
    /// Host calls beyond those that the kernel would send now, so a wide `Promise.all` is not quadratic.
    queued_calls: VecDeque<Started>,
    downloads: Rc<RefCell<BTreeMap<Subject, Rc<Download>>>>,
}

impl Node {
    pub(super) fn start(&mut self, process: &Process, ticket: Ticket, operation: Operation) -> Result<()> {
        let future: Pin<Box<dyn Future<Output = Finished>>> = match operation {
            Operation::Host(call) => {
                let process = process.clone();
                let answered = async move { Finished::Answered(process.call_host(call).await) };
                return Ok(self.operations.queued_calls.push_back((ticket, Box::pin(answered))));
            }
            Operation::Download(request, manner) => {
                let (process, downloads) = (process.clone(), self.operations.downloads.clone());
                let answered = async move {
                    let (answer, download) = process.download(request, manner, Streaming::default()).await;
                    downloads.borrow_mut().insert(ticket.0, download.into());
                    Finished::Answered(answer)
                };
                return Ok(self.operations.queued_calls.push_back((ticket, Box::pin(answered))));
            }
            Operation::Body => {
                let download = self.operations.downloads.borrow().get(&ticket.0).cloned().ok_or(Errno::Invalid)?;
                Box::pin(async move { Finished::Piece(download.next().await) })
            }
            Operation::Readable(descriptor) => {
                let file = process.file(descriptor)?;
                Box::pin(async move { Finished::Succeeded(file.readable().await.is_ok()) })
            }
            Operation::Feed(descriptor, data) => {
                let file = process.file(descriptor)?;
                Box::pin(async move { Finished::Succeeded(feed(&file, &data).await) })
            }
            Operation::Gather(gathering) => {
                let gathered = self.children.gather(process, gathering)?;
                Box::pin(async move { Finished::Gathered(gathered.await) })
            }
        };
        Ok(self.operations.running.push((ticket, future)))
    }
}

async fn feed(file: &File, data: &[u8]) -> bool {
    for piece in data.chunks(CHUNK) {
        file.writable().await;
        if !file.has_reader() || file.write_now(piece).is_err() {
            return false;
        }
    }
    true
}

impl Operations {
    pub async fn wait(&mut self, process: &Process, until: Option<Duration>) -> Events {
        let is_due = until == Some(Duration::ZERO);
        let mut alarm = pin!(until.filter(|_| !is_due).map(|until| process.sleep_until(until)));
        let finished = poll_fn(|context| {
            let finished = self.poll(process, context);
            let has_rung = alarm.as_mut().as_pin_mut().is_some_and(|alarm| alarm.poll(context).is_ready());
            let is_ready = is_due || has_rung || !finished.is_empty() || process.has_pending_signal();
            if is_ready { Poll::Ready(finished) } else { Poll::Pending }
        })
        .await;
        let signals = std::iter::from_fn(|| process.take_signal()).map(|signal| signal.name().into()).collect();
        Events { finished, signals }
    }

    fn poll(&mut self, process: &Process, context: &mut Context<'_>) -> Vec<(Ticket, Finished)> {
        let room = (process.quotas().pending_calls.max(1) as usize).saturating_sub(self.calls.len());
        self.calls.extend(self.queued_calls.drain(..room.min(self.queued_calls.len())));
        let mut finished = Vec::new();
        for started in [&mut self.running, &mut self.calls] {
            started.retain_mut(|(ticket, future)| {
                future.as_mut().poll(context).map(|result| finished.push((*ticket, result))).is_pending()
            });
        }
        finished
    }

    pub fn cancel(&mut self, cancelled: Subject) {
        let is_kept = |((subject, _), _): &Started| *subject != cancelled;
        self.running.retain(is_kept);
        // One that has been answered is in no queue, which may be long.
        if matches!(cancelled, Subject::Host(_)) && self.downloads.borrow_mut().remove(&cancelled).is_none() {
            self.calls.retain(is_kept);
            self.queued_calls.retain(is_kept);
        }
    }
}
