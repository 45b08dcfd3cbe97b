//! An engine's memory limit. It is kept here and not in QuickJS, where reaching it is an error that a script
//! can catch: `try { JSON.parse(line) } catch {}` would then skip rows without a word.
#![allow(unsafe_code, reason = "an allocator is unsafe by nature")]

use std::cell::Cell;
use std::ptr::null_mut;
use std::rc::Rc;

use rquickjs::allocator::Allocator;

/// Enough for the error that unwinds a script.
const ROOM_TO_UNWIND: usize = 256 << 10;

pub struct Memory {
    used: Cell<usize>,
    limit: Cell<usize>,
    has_run_out: Cell<bool>,
}

impl Default for Memory {
    fn default() -> Self {
        Self { used: Cell::new(0), limit: Cell::new(usize::MAX / 2), has_run_out: Cell::new(false) }
    }
}

impl Memory {
    /// In bytes.
    pub fn limit(&self) -> usize {
        self.limit.get()
    }

    pub fn set_limit(&self, limit: usize) {
        self.limit.set(limit);
        self.has_run_out.set(false);
    }

    /// Once it has, the process is over.
    pub fn has_run_out(&self) -> bool {
        self.has_run_out.get()
    }

    pub fn run_out(&self) {
        self.has_run_out.set(true);
        self.make_room_to_unwind();
    }

    /// With no room for an error that cannot be caught, QuickJS throws `null`, which can.
    pub fn make_room_to_unwind(&self) {
        self.limit.update(|limit| limit.max(self.used.get().saturating_add(ROOM_TO_UNWIND)));
    }

    /// For when every block has been freed behind the allocator's back.
    pub fn forget_use(&self) {
        self.used.set(0);
    }
}

pub struct Limited<A>(pub A, pub Rc<Memory>);

impl<A: Allocator> Limited<A> {
    /// Lets `allocate` make a block of `size` bytes in place of `freed`, if that fits.
    #[inline]
    fn charge(&mut self, size: usize, freed: usize, allocate: impl FnOnce(&mut A) -> *mut u8) -> *mut u8 {
        let Self(inner, memory) = self;
        let others = memory.used.get().saturating_sub(freed);
        let block = if others.saturating_add(size) <= memory.limit() { allocate(inner) } else { null_mut() };
        if !block.is_null() {
            // SAFETY: the block is the inner allocator's.
            memory.used.set(others + unsafe { A::usable_size(block) });
        } else if !memory.has_run_out() {
            memory.run_out();
        }
        block
    }
}

// SAFETY: every block is the inner allocator's, unchanged.
unsafe impl<A: Allocator> Allocator for Limited<A> {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        self.charge(size, 0, |inner| inner.alloc(size))
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        self.charge(count.saturating_mul(size), 0, |inner| inner.calloc(count, size))
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        // SAFETY: as the caller promises.
        unsafe {
            self.1.used.update(|used| used.saturating_sub(A::usable_size(block)));
            self.0.dealloc(block);
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, size: usize) -> *mut u8 {
        if block.is_null() {
            return self.alloc(size);
        }
        // SAFETY: as the caller promises.
        unsafe { self.charge(size, A::usable_size(block), |inner| inner.realloc(block, size)) }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: as the caller promises.
        unsafe { A::usable_size(block) }
    }
}
