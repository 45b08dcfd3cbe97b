//! The JSON of the global `state`, which lasts from run to run. `guest-js/js/internal/state.js` reads and writes it.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

thread_local! {
    static JSON: RefCell<Rc<Vec<u8>>> = RefCell::default();
    static VERSION: Cell<u64> = const { Cell::new(0) };
}

/// Empty until a script has used `state`.
pub fn get() -> Rc<Vec<u8>> {
    JSON.with_borrow(Rc::clone)
}

pub fn set(json: Vec<u8>) {
    JSON.set(json.into());
    VERSION.set(VERSION.get() + 1);
}

/// Changes with each [`set`].
pub(crate) fn version() -> u64 {
    VERSION.get()
}
