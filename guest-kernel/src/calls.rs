//! Calls to the host, and their answers.
//!
//! A call has one slot, and takes one answer. An answer for a call that is unknown or already answered is dropped.

use std::cell::{Cell, RefCell};
use std::rc::Weak;
use std::task::Poll;

use guest_vfs::{Errno, Remote};
use hashbrown::HashMap;
use wardian_protocol::mount::{Operation, Reply};
use wardian_protocol::{Answer, ByteBuf, Call, CallId, Event, Refusal, RefusalKind, Request, State, blob};

use crate::scheduler::Waiters;
use crate::{Kernel, Process};

const CROSSING_COST: i32 = 100;

enum Slot {
    Waiting(Option<Process>),
    Answered(Answer),
}

#[derive(Default)]
pub(crate) struct Calls {
    slots: RefCell<HashMap<CallId, Slot>>,
    /// Paths and contents. An answer may arrive in the middle of a file operation, so its caller writes these.
    attachments: RefCell<HashMap<CallId, Vec<(ByteBuf, ByteBuf)>>>,
    unanswered: Cell<u32>,
    last_id: Cell<CallId>,
    waiting_for_room: Waiters,
    /// The host said to stop at a time when no process could be ended.
    is_stop_due: Cell<bool>,
}

impl Calls {
    pub fn any_pending(&self) -> bool {
        self.unanswered.get() > 0
    }

    pub fn answer(&self, id: CallId, answer: Answer) {
        if let Some(slot @ Slot::Waiting(_)) = self.slots.borrow_mut().get_mut(&id) {
            if let Slot::Waiting(Some(caller)) = std::mem::replace(slot, Slot::Answered(answer)) {
                caller.wake();
            }
            self.make_room();
        }
    }

    pub fn attach(&self, id: CallId, path: ByteBuf, data: ByteBuf) {
        if self.slots.borrow().contains_key(&id) {
            self.attachments.borrow_mut().entry(id).or_default().push((path, data));
        }
    }

    fn make_room(&self) {
        self.unanswered.set(self.unanswered.get() - 1);
        self.waiting_for_room.wake_all();
    }
}

/// A call that has been sent. Dropping it before the answer tells the host to give up.
pub(crate) struct Sent<'a> {
    kernel: &'a Kernel,
    pub id: CallId,
}

impl Sent<'_> {
    pub async fn answer(&self) -> Answer {
        std::future::poll_fn(|_| self.poll()).await
    }

    fn poll(&self) -> Poll<Answer> {
        let mut slots = self.kernel.calls.slots.borrow_mut();
        if let Some(Slot::Answered(answer)) = slots.remove(&self.id) {
            return Poll::Ready(answer);
        }
        slots.insert(self.id, Slot::Waiting(self.kernel.scheduler.current()));
        Poll::Pending
    }

    fn write_attachments(&self) -> Result<(), Refusal> {
        let files = self.kernel.calls.attachments.borrow_mut().remove(&self.id);
        let Some((files, caller)) = files.zip(self.kernel.scheduler.current()) else { return Ok(()) };
        files.into_iter().try_for_each(|(path, data)| {
            let written = caller.mkdir_all(crate::path::dirname(&path)).and_then(|()| caller.write_file(&path, &data));
            written.map_err(|errno| {
                let _ = caller.unlink(&path);
                let (path, why) = (String::from_utf8_lossy(&path), errno.text());
                let message = format!("cannot write a tool's result to {path}: {why}\n  effect: the call was made");
                Refusal { kind: RefusalKind::Failed, message }
            })
        })
    }
}

impl Drop for Sent<'_> {
    fn drop(&mut self) {
        self.kernel.calls.attachments.borrow_mut().remove(&self.id);
        let slot = self.kernel.calls.slots.borrow_mut().remove(&self.id);
        if let Some(Slot::Waiting(_)) = slot {
            self.kernel.calls.make_room();
            self.kernel.request(Request::Abandon(self.id));
        }
    }
}

impl Kernel {
    fn send(&self, call: Call) -> Sent<'_> {
        let calls = &self.calls;
        let id = calls.last_id.get().wrapping_add(1);
        calls.last_id.set(id);
        calls.unanswered.set(calls.unanswered.get() + 1);
        calls.slots.borrow_mut().insert(id, Slot::Waiting(None));
        self.request(Request::Call(id, call));
        Sent { kernel: self, id }
    }

    pub(crate) async fn send_in_turn(&self, call: Call) -> Sent<'_> {
        // A process that was killed while running stops here, before it can ask for an effect.
        self.tick(0).await;
        // Calls past the limit queue here, so a wide `Promise.all` is slowed rather than refused.
        std::future::poll_fn(|_| {
            if self.calls.unanswered.get() < self.quotas.get().pending_calls {
                return Poll::Ready(());
            }
            self.calls.waiting_for_room.add_current(self);
            Poll::Pending
        })
        .await;
        self.send(call)
    }

    pub(crate) async fn call(&self, call: Call) -> Answer {
        // A tool may change the files that are mounted.
        let is_tool = matches!(call, Call::Tool { .. } | Call::Command { .. });
        let sent = self.send_in_turn(call).await;
        let answer = sent.answer().await;
        if is_tool {
            self.vfs.expire_mounts();
            sent.write_attachments()?;
        }
        answer
    }

    /// Makes a call that the host answers promptly. No other process runs meanwhile.
    pub(crate) fn call_now(&self, call: Call) -> Answer {
        self.stop_if_due();
        let (fuel, sent) = (self.scheduler.fuel.get(), self.send(call));
        loop {
            self.exchange(State::Waiting { until: None });
            if self.scheduler.current().is_some_and(|caller| !caller.is_alive()) {
                self.scheduler.end_slice();
                return Err(Refusal { kind: RefusalKind::Failed, message: "the run was stopped".into() });
            }
            if let Poll::Ready(answer) = sent.poll() {
                // The slice goes on, or a process that does nothing else would never give others a turn.
                self.scheduler.fuel.set(fuel.saturating_sub(CROSSING_COST));
                return answer;
            }
        }
    }

    /// Like [`Kernel::call_now`], but the host answers even once it has said to stop, and stopping waits until afterwards.
    fn call_uninterrupted(&self, call: Call) -> Answer {
        let (fuel, sent) = (self.scheduler.fuel.get(), self.send(call));
        loop {
            let mut step = self.host.exchange(self.report(State::Waiting { until: None }));
            if step.events.extract_if(.., |event| matches!(event, Event::Stop)).count() > 0 {
                self.calls.is_stop_due.set(true);
            }
            self.accept(step);
            if let Poll::Ready(answer) = sent.poll() {
                self.scheduler.fuel.set(fuel.saturating_sub(CROSSING_COST));
                if self.calls.is_stop_due.get() {
                    self.scheduler.end_slice();
                }
                return answer;
            }
        }
    }

    pub(crate) fn stop_if_due(&self) {
        if self.calls.is_stop_due.take() {
            self.kill_all();
        }
    }
}

/// How the file system reaches its mounts and its blobs.
pub(crate) struct HostFiles(pub Weak<Kernel>);

impl Remote for HostFiles {
    fn request(&self, point: &[u8], path: &[u8], operation: Operation) -> Reply {
        let call = Call::Mount { point: point.to_vec().into(), path: path.to_vec().into(), operation };
        let answer = self.0.upgrade().and_then(|kernel| kernel.call_now(call).ok());
        answer.and_then(|bytes| wardian_protocol::decode(&bytes).ok()).unwrap_or(Err(Errno::Io.number()))
    }

    fn tell(&self, point: &[u8], path: &[u8], operation: Operation) {
        // No call waits under this id, so the answer is dropped.
        const UNUSED: CallId = 0;
        let call = Call::Mount { point: point.to_vec().into(), path: path.to_vec().into(), operation };
        self.0.upgrade().inspect(|kernel| kernel.request(Request::Call(UNUSED, call)));
    }

    fn blobs(&self, request: blob::Request) -> Option<ByteBuf> {
        self.0.upgrade()?.call_uninterrupted(Call::Blob(request)).ok()
    }
}

impl Process {
    /// Asks the host for something, which it checks first.
    pub async fn call_host(&self, call: Call) -> Answer {
        self.0.kernel.call(call).await
    }

    /// [`Process::call_host`] for catalogue queries, which the host answers at once.
    pub fn call_host_now(&self, call: Call) -> Answer {
        self.0.kernel.call_now(call)
    }

    /// Whether any tool is granted.
    pub fn has_tools(&self) -> bool {
        self.0.kernel.has_tools.get()
    }
}
