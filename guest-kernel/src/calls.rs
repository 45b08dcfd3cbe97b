//! Calls to the host, and their answers.

use std::cell::{Cell, RefCell};
use std::task::Poll;

use hashbrown::HashMap;
use wardian_protocol::{Answer, Call, CallId, Refusal, RefusalKind, Request, State};

use crate::scheduler::Waiters;
use crate::{Kernel, Process};

enum Slot {
    Waiting(Option<Process>),
    Answered(Answer),
}

#[derive(Default)]
pub(crate) struct Calls {
    slots: RefCell<HashMap<CallId, Slot>>,
    unanswered: Cell<u32>,
    last_id: Cell<CallId>,
    waiting_for_room: Waiters,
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

    fn make_room(&self) {
        self.unanswered.set(self.unanswered.get() - 1);
        self.waiting_for_room.wake_all();
    }
}

/// A call that has been sent. Dropping it before the answer tells the host to give up.
struct Sent<'a> {
    kernel: &'a Kernel,
    id: CallId,
}

impl Sent<'_> {
    fn poll(&self) -> Poll<Answer> {
        let mut slots = self.kernel.calls.slots.borrow_mut();
        if let Some(Slot::Answered(answer)) = slots.remove(&self.id) {
            return Poll::Ready(answer);
        }
        slots.insert(self.id, Slot::Waiting(self.kernel.scheduler.current()));
        Poll::Pending
    }
}

impl Drop for Sent<'_> {
    fn drop(&mut self) {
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

    pub(crate) async fn call(&self, call: Call) -> Answer {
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
        let sent = self.send(call);
        std::future::poll_fn(|_| sent.poll()).await
    }

    /// Makes a call that the host answers promptly. No other process runs meanwhile.
    pub(crate) fn call_now(&self, call: Call) -> Answer {
        let sent = self.send(call);
        loop {
            self.exchange(State::Waiting { until: None });
            if let Poll::Ready(answer) = sent.poll() {
                return answer;
            }
            if self.scheduler.current().is_some_and(|caller| !caller.is_alive()) {
                return Err(Refusal { kind: RefusalKind::Failed, message: "the run was stopped".into() });
            }
        }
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
