//! Everything that the loop has yet to do.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, VecDeque};

use rquickjs::{Persistent, Value};

use super::operations::Operations;
use super::timers::Timers;
use crate::engine::raw;
use crate::instance::Callback;

type Kept = Persistent<Value<'static>>;

#[derive(Default)]
pub struct Queues {
    /// The promise of the script's end, until it settles.
    pub main: RefCell<Option<Kept>>,
    pub ticks: RefCell<VecDeque<Callback>>,
    pub immediates: RefCell<Vec<Callback>>,
    /// Callbacks for the next phase of input and output.
    pub file_events: RefCell<Vec<Callback>>,
    pub timers: RefCell<Timers>,
    pub operations: RefCell<Operations>,
    /// Rejected promises with no handler yet, and their reasons, oldest first.
    rejections: RefCell<BTreeMap<u64, (Kept, Kept)>>,
    /// The keys of `rejections`, by the promise's address.
    rejection_keys: RefCell<BTreeMap<usize, u64>>,
    rejection_count: Cell<u64>,
}

impl Queues {
    /// Whether anything keeps the process alive.
    pub fn is_active(&self) -> bool {
        self.has_callbacks_due() || self.timers.borrow().is_active() || self.operations.borrow().is_active()
    }

    pub fn has_callbacks_due(&self) -> bool {
        !self.immediates.borrow().is_empty() || !self.file_events.borrow().is_empty()
    }

    pub fn track_rejection<'js>(&self, promise: Value<'js>, reason: Value<'js>, is_handled: bool) {
        let (ctx, address) = (promise.ctx().clone(), raw::address(&promise));
        if is_handled {
            let key = self.rejection_keys.borrow_mut().remove(&address);
            key.and_then(|key| self.rejections.borrow_mut().remove(&key));
        } else {
            let key = self.rejection_count.replace(self.rejection_count.get() + 1);
            self.rejection_keys.borrow_mut().insert(address, key);
            self.rejections.borrow_mut().insert(key, (Persistent::save(&ctx, promise), Persistent::save(&ctx, reason)));
        }
    }

    pub fn take_rejection(&self) -> Option<(Kept, Kept)> {
        let oldest = self.rejections.borrow_mut().pop_first();
        if oldest.is_none() {
            self.rejection_keys.borrow_mut().clear();
        }
        oldest.map(|(_, rejection)| rejection)
    }

    /// A module that throws rejects promises of the engine's own too, which no script could handle.
    pub fn forget_rejections_with(&self, reason: &Value<'_>) {
        let is_other = |kept: &Kept| kept.clone().restore(reason.ctx()).is_ok_and(|other| !other.same_value(reason));
        self.rejections.borrow_mut().retain(|_, (_, kept)| is_other(kept));
    }
}
