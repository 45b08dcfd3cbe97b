//! Lets recursive code stop with an error before the stack runs out, which would be a trap.

use std::cell::Cell;

use wardian_protocol::Depths;

/// Unoptimised native frames are far larger than WebAssembly's, so whatever runs the guest
/// natively gives it a thread with [`NATIVE_THREAD_STACK`].
/// Fuzzers are optimised, and keep the real budget to find recursion that does not check.
const FRAME_SCALE: usize = if cfg!(any(target_family = "wasm", fuzzing)) { 1 } else { 32 };

pub const NATIVE_THREAD_STACK: usize = 256 << 20;

thread_local! {
    static DEPTHS: Cell<Depths> = const { Cell::new(Depths::DEFAULT) };
    /// The address that recursion must stay above.
    static FLOOR: Cell<usize> = const { Cell::new(0) };
}

pub fn limit(depths: Depths) {
    DEPTHS.set(depths);
}

#[inline]
pub fn max_nesting() -> u32 {
    DEPTHS.get().nesting
}

fn budget() -> usize {
    DEPTHS.get().stack.min(Depths::DEFAULT.stack) as usize * FRAME_SCALE
}

#[inline]
fn position() -> usize {
    let marker = 0_u8;
    std::ptr::from_ref(std::hint::black_box(&marker)).addr()
}

pub(crate) fn mark_base() {
    FLOOR.set(position().saturating_sub(budget()));
}

/// Bytes that recursion may still use.
#[inline]
pub fn remaining() -> usize {
    position().saturating_sub(FLOOR.get())
}

/// Whether going deeper would risk a trap. Always false outside a running kernel.
#[inline]
pub fn is_low() -> bool {
    remaining() == 0
}
