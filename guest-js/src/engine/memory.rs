//! The engine's memory limit, which lies a little below the sandbox's so that there is room to save `state`.
//!
//! It is kept here and not in QuickJS, where reaching it is an error that a script can catch:
//! `try { JSON.parse(line) } catch {}` would then skip rows without a word.
#![allow(unsafe_code, reason = "an allocator is unsafe by nature")]

use std::cell::Cell;
use std::ptr::null_mut;

use rquickjs::allocator::{Allocator, RustAllocator};

/// Enough for the error that unwinds a script.
const ROOM_TO_UNWIND: usize = 256 << 10;
/// What the host charges for an instance, besides its memory.
const OVERHEAD: u64 = 1 << 20;
const NO_LIMIT: usize = usize::MAX / 2;

thread_local! {
    static USED: Cell<usize> = const { Cell::new(0) };
    static LIMIT: Cell<usize> = const { Cell::new(NO_LIMIT) };
    /// For the instance's whole memory, which also holds the holes that growing blocks leave.
    static CEILING: Cell<u64> = const { Cell::new(u64::MAX) };
    static MAY_FAIL: Cell<bool> = const { Cell::new(false) };
    static HAS_RUN_OUT: Cell<bool> = const { Cell::new(false) };
}

/// In bytes.
pub fn limit() -> usize {
    LIMIT.get()
}

/// `available` is for the whole instance. Some of it goes to the allocator's waste, and to buffers outside the engine.
pub fn fit_into(available: u64) {
    CEILING.set(available.saturating_sub(available / 32 + 2 * OVERHEAD));
    #[cfg(target_family = "wasm")]
    let available = available.saturating_sub(core::arch::wasm32::memory_size::<0>() as u64 * (64 << 10));
    let free = available.saturating_sub(OVERHEAD);
    let share = usize::try_from((free - free / 8).saturating_sub(OVERHEAD).max(free / 2)).unwrap_or(NO_LIMIT);
    LIMIT.set(USED.get().saturating_add(share).min(NO_LIMIT));
}

/// Leaves only the sandbox's limit, which ends the instance.
pub fn lift_limit() {
    LIMIT.set(NO_LIMIT);
    CEILING.set(u64::MAX);
    HAS_RUN_OUT.set(false);
}

/// Once it has, the script is unwound, and its next request ends the process.
pub fn has_run_out() -> bool {
    HAS_RUN_OUT.get()
}

pub fn run_out() {
    HAS_RUN_OUT.set(true);
    // With no room for an error that cannot be caught, QuickJS throws `null`, which can.
    LIMIT.set(LIMIT.get().max(USED.get().saturating_add(ROOM_TO_UNWIND)));
}

/// Lets `allocate` fail short of the sandbox's limit. Otherwise it would reach that, and end the instance.
#[inline]
pub fn fallibly<T>(allocate: impl FnOnce() -> T) -> T {
    MAY_FAIL.set(true);
    let result = allocate();
    MAY_FAIL.set(false);
    result
}

/// In place of the C library's, whose allocator asks it for whole pages. -1 is a refusal.
#[cfg(target_family = "wasm")]
#[unsafe(no_mangle)]
extern "C" fn sbrk(bytes: isize) -> usize {
    use core::arch::wasm32::{memory_grow, memory_size};
    const PAGE: usize = 64 << 10;
    let Ok(bytes) = usize::try_from(bytes) else { return usize::MAX };
    let is_over = memory_size::<0>() as u64 * PAGE as u64 + bytes as u64 > CEILING.get();
    if bytes > 0 && is_over && MAY_FAIL.get() && !has_run_out() {
        return usize::MAX;
    }
    let pages = if bytes == 0 { memory_size::<0>() } else { memory_grow::<0>(bytes.div_ceil(PAGE)) };
    pages.saturating_mul(PAGE)
}

pub struct Limited;

/// Lets `allocate` make a block of `size` bytes in place of `freed`, if that fits.
#[inline]
fn charge(size: usize, freed: usize, allocate: impl FnOnce() -> *mut u8) -> *mut u8 {
    let others = USED.get().saturating_sub(freed);
    let block = if others.saturating_add(size) <= limit() { fallibly(allocate) } else { null_mut() };
    if !block.is_null() {
        // SAFETY: the block is the inner allocator's.
        USED.set(others + unsafe { RustAllocator::usable_size(block) });
    } else if !has_run_out() {
        run_out();
    }
    block
}

// SAFETY: every block is the inner allocator's, unchanged.
unsafe impl Allocator for Limited {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        charge(size, 0, || RustAllocator.alloc(size))
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        charge(count.saturating_mul(size), 0, || RustAllocator.calloc(count, size))
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: as the caller promises.
        unsafe {
            USED.set(USED.get().saturating_sub(Self::usable_size(block)));
            RustAllocator.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() {
            return self.alloc(size);
        }
        // SAFETY: as the caller promises.
        unsafe { charge(size, Self::usable_size(block), || RustAllocator.realloc(block, size)) }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: as the caller promises.
        unsafe { RustAllocator::usable_size(block) }
    }
}
