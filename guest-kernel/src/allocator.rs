//! Keeps a few freed blocks of each small size in front of the C library's allocator.
//!
//! Most of a shell's blocks are small and short-lived. The lists are short, so that what a script
//! frees can still be joined into large blocks.
#![allow(unsafe_code, reason = "an allocator is unsafe by nature")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr;

/// dlmalloc's blocks grow by 16 bytes, of which it keeps 4, so rounding up to a class wastes nothing.
const STEP: usize = 16;
const HEADER: usize = 4;
const CLASSES: usize = 32;
const MAX_ALIGNMENT: usize = 8;
const KEPT_OF_EACH: u32 = 32;

struct FreeList {
    /// Each block starts with the address of the next.
    first: Cell<*mut u8>,
    length: Cell<u32>,
}

struct Allocator([FreeList; CLASSES]);

// SAFETY: the guest has one thread.
unsafe impl Sync for Allocator {}

#[global_allocator]
static ALLOCATOR: Allocator =
    Allocator([const { FreeList { first: Cell::new(ptr::null_mut()), length: Cell::new(0) } }; CLASSES]);

impl Allocator {
    /// The list for blocks of this layout, and the layout that all of that list's have.
    #[inline]
    fn class(&self, layout: Layout) -> Option<(&FreeList, Layout)> {
        let index = (layout.size() + HEADER - 1) / STEP;
        let list = self.0.get(index).filter(|_| layout.align() <= MAX_ALIGNMENT)?;
        Some((list, Layout::from_size_align((index + 1) * STEP - HEADER, MAX_ALIGNMENT).ok()?))
    }

    #[inline]
    fn rounded(&self, layout: Layout) -> Layout {
        self.class(layout).map_or(layout, |(_, rounded)| rounded)
    }
}

// SAFETY: every block is one that `System` gave for the rounded layout, and is on a list only while it is free.
// Neither function is inlined, since that would grow the guest by more than it gains.
unsafe impl GlobalAlloc for Allocator {
    #[inline(never)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match self.class(layout) {
            Some((list, _)) if list.length.get() > 0 => {
                list.length.set(list.length.get() - 1);
                list.first.replace(unsafe { list.first.get().cast::<*mut u8>().read() })
            }
            _ => unsafe { System.alloc(self.rounded(layout)) },
        }
    }

    #[inline(never)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match self.class(layout) {
            Some((list, _)) if list.length.get() < KEPT_OF_EACH => {
                list.length.set(list.length.get() + 1);
                unsafe { block.cast::<*mut u8>().write(list.first.replace(block)) };
            }
            _ => unsafe { System.dealloc(block, self.rounded(layout)) },
        }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        unsafe { System.alloc_zeroed(self.rounded(layout)) }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let wanted = unsafe { Layout::from_size_align_unchecked(size, layout.align()) };
        match (self.class(layout), self.class(wanted)) {
            (Some((_, old)), Some((_, new))) if old == new => block,
            (None, None) => unsafe { System.realloc(block, layout, size) },
            _ => unsafe {
                let moved = self.alloc(wanted);
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                    self.dealloc(block, layout);
                }
                moved
            },
        }
    }
}
