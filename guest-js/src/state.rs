//! The JSON of the global `state`, which lasts from run to run.

use std::cell::RefCell;

thread_local! {
    static JSON: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// Empty until a script has used `state`.
pub fn get() -> Vec<u8> {
    JSON.with_borrow(Vec::clone)
}

pub fn set(json: Vec<u8>) {
    JSON.set(json);
}
