//! Promises that wait for the kernel.

use std::cell::RefCell;
use std::collections::BTreeMap;

use guest_kernel::protocol::Call;
use guest_node::messages::{Finished, Operation, Request, Subject, Ticket};
use rquickjs::{Ctx, Result, Value};

use crate::instance::{Callback, Instance};
use crate::kernel;

/// A longer call may be refused for lack of memory, which its caller must hear of.
const MAX_UNSENT: usize = 4096;

/// Turns what the kernel gave into the promise's value, or throws its reason.
pub type Completion = Box<dyn for<'js> FnOnce(&Ctx<'js>, &Instance, Finished) -> Result<Value<'js>>>;

pub struct Pending {
    pub keeps_alive: bool,
    pub complete: Completion,
    pub resolve: Callback,
    pub reject: Callback,
}

impl Pending {
    pub fn settle(self, ctx: &Ctx<'_>, instance: &Instance, finished: Finished) -> Result<()> {
        match (self.complete)(ctx, instance, finished) {
            Ok(value) => self.resolve.restore(ctx)?.call((value,)),
            Err(error) if error.is_exception() => self.reject.restore(ctx)?.call((ctx.catch(),)),
            Err(error) => Err(error),
        }
    }
}

#[derive(Default)]
pub struct Operations {
    pub pending: BTreeMap<Ticket, Pending>,
    /// The latest, if it is a short call to a tool. It goes with the next wait, before which it could not move.
    pub unsent: Option<(Ticket, Operation)>,
    last_number: u64,
}

impl Operations {
    pub fn new_ticket(&mut self, subject: Subject) -> Ticket {
        self.last_number += 1;
        (subject, self.last_number)
    }

    pub fn start(operations: &RefCell<Self>, ticket: Ticket, operation: Operation) -> guest_kernel::Result<()> {
        // Asking may run the script's code, so nothing stays borrowed.
        let earlier = operations.borrow_mut().unsent.take();
        if let Some((ticket, operation)) = earlier {
            kernel::ask(Request::Start(ticket, operation)).unwrap_or_else(|_| kernel::out_of_memory())
        }
        if matches!(&operation, Operation::Host(Call::Tool { arguments, .. }) if arguments.len() <= MAX_UNSENT) {
            operations.borrow_mut().unsent = Some((ticket, operation));
            return Ok(());
        }
        kernel::ask(Request::Start(ticket, operation))
    }

    pub fn set_keeps_alive(&mut self, subject: Subject, keeps_alive: bool) {
        for (_, pending) in self.pending.range_mut((subject, 0)..=(subject, u64::MAX)) {
            pending.keeps_alive = keeps_alive;
        }
    }

    /// Their promises never settle.
    pub fn forget(&mut self, subject: Subject) {
        self.pending.extract_if((subject, 0)..=(subject, u64::MAX), |_, _| true).for_each(drop);
    }

    pub fn is_active(&self) -> bool {
        self.pending.values().any(|pending| pending.keeps_alive)
    }
}
