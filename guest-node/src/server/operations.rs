//! Futures of the kernel that the script's promises wait for.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::task::{Context, Poll};
use std::time::Duration;

use guest_kernel::{CHUNK, File, Process, Result};

use super::Node;
use crate::messages::{Events, Finished, Operation, Subject, Ticket};

type Started = (Ticket, Pin<Box<dyn Future<Output = Finished>>>);

#[derive(Default)]
pub(super) struct Operations {
    /// All of these are polled at each wake-up.
    running: Vec<Started>,
    /// Host calls beyond those that the kernel would send now, so a wide `Promise.all` is not quadratic.
    queued_calls: VecDeque<(Ticket, guest_kernel::protocol::Call)>,
}

impl Node {
    pub(super) fn start(&mut self, process: &Process, ticket: Ticket, operation: Operation) -> Result<()> {
        let future: Pin<Box<dyn Future<Output = Finished>>> = match operation {
            Operation::Host(call) => return Ok(self.operations.queued_calls.push_back((ticket, call))),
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
        let calls = self.running.iter().filter(|((subject, _), _)| matches!(subject, Subject::Host(_))).count();
        let room = (process.quotas().pending_calls.max(1) as usize).saturating_sub(calls);
        for (ticket, call) in self.queued_calls.drain(..room.min(self.queued_calls.len())) {
            let process = process.clone();
            self.running.push((ticket, Box::pin(async move { Finished::Answered(process.call_host(call).await) })));
        }
        let mut finished = Vec::new();
        self.running.retain_mut(|(ticket, future)| {
            future.as_mut().poll(context).map(|result| finished.push((*ticket, result))).is_pending()
        });
        finished
    }

    pub fn cancel(&mut self, cancelled: Subject) {
        self.running.retain(|((subject, _), _)| *subject != cancelled);
        if let Subject::Host(_) = cancelled {
            self.queued_calls.retain(|((subject, _), _)| *subject != cancelled);
        }
    }
}
