//! Lets recursive code stop with an error before the stack runs out, which would be a trap.

use std::cell::Cell;

/// What recursion may use of the guest's 4 MiB stack. Unoptimised native frames are far larger,
/// so whatever runs the guest natively gives it a thread with [`NATIVE_THREAD_STACK`].
/// Fuzzers are optimised, and keep the real budget to find recursion that does not check.
const BUDGET: usize = if cfg!(any(target_family = "wasm", fuzzing)) { 3 << 20 } else { 96 << 20 };

pub const NATIVE_THREAD_STACK: usize = 256 << 20;

thread_local! {
    static BASE: Cell<usize> = const { Cell::new(0) };
}

#[inline]
fn position() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

pub(crate) fn mark_base() {
    BASE.set(position());
}

/// Bytes that recursion may still use.
#[inline]
pub fn remaining() -> usize {
    BUDGET.saturating_sub(BASE.get().saturating_sub(position()))
}

/// Whether going deeper would risk a trap. Always false outside a running kernel.
#[inline]
pub fn is_low() -> bool {
    remaining() == 0
}

pub(crate) fn is_half_used() -> bool {
    remaining() < BUDGET / 2
}
