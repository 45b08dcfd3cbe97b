//! The WebAssembly exports and imports; `docs/architecture.md` describes them.
#![allow(unsafe_code, reason = "imports and unmangled exports are unsafe by nature")]

use std::cell::RefCell;

use guest_kernel::Host;
use wardian_protocol::{Clock, Report, Step};

use crate::Session;

#[link(wasm_import_module = "wardian")]
unsafe extern "C" {
    /// Copies the waiting step, which is `length` bytes long, to `buffer`.
    fn receive(buffer: *mut u8, length: usize);
    /// Hands over the report that ends a call of `step`.
    fn send(report: *const u8, length: usize);
    /// Hands over a report, waits for the next step, and returns its length.
    fn exchange(report: *const u8, length: usize) -> usize;
    /// Says why the guest is giving up, and traps.
    fn panic(message: *const u8, length: usize);
}

#[link(wasm_import_module = "wasi_snapshot_preview1")]
unsafe extern "C" {
    fn clock_time_get(clock: u32, precision: u64, nanoseconds: *mut u64) -> u32;
}

unsafe extern "C" {
    fn __wasm_call_ctors();
}

thread_local! {
    static SESSION: RefCell<Option<Session>> = const { RefCell::new(None) };
}

struct Imports;

impl Host for Imports {
    fn exchange(&self, report: Report) -> Step {
        let report = wardian_protocol::encode(&report);
        // SAFETY: the host only reads `report`.
        receive_step(unsafe { exchange(report.as_ptr(), report.len()) })
    }

    fn clock(&self) -> Clock {
        let [wall, monotonic] = [0, 1].map(|clock| {
            let mut nanoseconds = 0;
            // SAFETY: the host writes one `u64`.
            unsafe { clock_time_get(clock, 1, &raw mut nanoseconds) };
            nanoseconds
        });
        Clock { monotonic, wall }
    }
}

fn receive_step(length: usize) -> Step {
    let mut bytes = Vec::with_capacity(length);
    // SAFETY: the host fills exactly `length` bytes, or traps.
    unsafe {
        receive(bytes.as_mut_ptr(), length);
        bytes.set_len(length);
    }
    wardian_protocol::decode(&bytes).unwrap_or_else(|_| std::process::abort())
}

/// Runs once, before the memory is frozen as the image that every sandbox starts from.
#[unsafe(export_name = "wizer-initialize")]
extern "C" fn initialize() {
    // SAFETY: nothing else has run yet. Calling it here also keeps the linker from doing so in every export.
    unsafe { __wasm_call_ctors() };
    std::panic::set_hook(Box::new(|info| {
        let message = info.to_string();
        // SAFETY: the host only reads `message`.
        unsafe { panic(message.as_ptr(), message.len()) };
    }));
    SESSION.set(Some(Session::new(Box::new(Imports)).unwrap_or_else(|_| std::process::abort())));
    // Leaves free heap in the image. Growing the memory would take a short run's sandbox a third of its time.
    drop(std::hint::black_box(Vec::<u8>::with_capacity(48 << 10)));
}

/// Takes the waiting step, which is `length` bytes long, and sends one report.
#[unsafe(export_name = "step")]
extern "C" fn step(length: usize) {
    let step = receive_step(length);
    let report =
        SESSION.with_borrow_mut(|session| session.as_mut().unwrap_or_else(|| std::process::abort()).step(step));
    let report = wardian_protocol::encode(&report);
    // SAFETY: the host only reads `report`.
    unsafe { send(report.as_ptr(), report.len()) };
}
