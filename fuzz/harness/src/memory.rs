//! Stands in for the sandbox's memory limit, and tells honest growth from a leap.
#![allow(unsafe_code, reason = "an allocator is unsafe by nature")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// An input that holds this much has grown step by step, and would meet its limit. It is given up.
const GROWTH: usize = 192 << 20;
/// No sandbox with the default limit can have this, so the size should have been checked first.
const LEAP: usize = 512 << 20;
/// What libFuzzer counts as running out of memory.
pub const OUT_OF_MEMORY_STATUS: i32 = 71;

static HELD: AtomicUsize = AtomicUsize::new(0);

unsafe extern "C" {
    /// Skips libFuzzer's exit handler, which would report the input.
    safe fn _exit(status: i32) -> !;
}

pub struct LimitedMemory;

fn charge(size: usize) -> bool {
    if size < LEAP && HELD.fetch_add(size, Relaxed) + size > GROWTH {
        _exit(OUT_OF_MEMORY_STATUS);
    }
    size < LEAP
}

// SAFETY: every call goes to the system's allocator unchanged, or fails.
unsafe impl GlobalAlloc for LimitedMemory {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if charge(layout.size()) { unsafe { System.alloc(layout) } } else { std::ptr::null_mut() }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        HELD.fetch_sub(layout.size(), Relaxed);
        unsafe { System.dealloc(pointer, layout) }
    }

    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if size >= LEAP {
            return std::ptr::null_mut();
        }
        HELD.fetch_sub(layout.size(), Relaxed);
        charge(size);
        unsafe { System.realloc(pointer, layout, size) }
    }
}
