//! Promises that wait for the kernel.

use std::collections::BTreeMap;

use guest_node::messages::{Finished, Subject, Ticket};
use rquickjs::{Ctx, Result, Value};

use crate::instance::{Callback, Instance};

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
    last_number: u64,
}

impl Operations {
    pub fn new_ticket(&mut self, subject: Subject) -> Ticket {
        self.last_number += 1;
        (subject, self.last_number)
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
