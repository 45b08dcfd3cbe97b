//! Memory for an engine that can be put back as it once was, which is many times quicker than making another.
#![allow(unsafe_code, reason = "an allocator is unsafe by nature")]

use std::alloc::{self, Layout};
use std::cell::RefCell;
use std::ptr::null_mut;
use std::rc::Rc;

use rquickjs::allocator::Allocator;

/// What QuickJS needs.
const ALIGNMENT: usize = 8;
/// Sizes are multiples of this, so that blocks can be compared a vector at a time.
const GRAIN: usize = 16;
/// The index of a block that was there at the mark.
const MARKED: usize = usize::MAX;

/// Stands just before each block.
#[repr(C, align(8))]
struct Header {
    /// In `Blocks::added`.
    index: usize,
    size: usize,
}

#[derive(Clone, Default)]
pub struct Heap(Rc<RefCell<Blocks>>);

#[derive(Default)]
struct Blocks {
    /// The live blocks made since the mark.
    added: Vec<*mut Header>,
    added_bytes: usize,
    /// These stay where they are, even once the engine has freed them.
    marked: Vec<*mut Header>,
    /// What they held, end to end.
    content: Vec<u8>,
}

fn layout(size: usize) -> Option<Layout> {
    Layout::from_size_align(size.checked_next_multiple_of(GRAIN)?.checked_add(size_of::<Header>())?, ALIGNMENT).ok()
}

fn header_of(block: *mut u8) -> *mut Header {
    block.cast::<Header>().wrapping_sub(1)
}

/// # Safety
/// The block must be live and initialised, and nothing else may use it while the result is held.
unsafe fn bytes_of<'a>(header: *mut Header) -> &'a mut [u8] {
    // SAFETY: as the caller promises.
    unsafe { std::slice::from_raw_parts_mut(header.add(1).cast(), (*header).size) }
}

/// # Safety
/// The block must be live, and is not afterwards.
unsafe fn release(header: *mut Header) {
    // SAFETY: this is the layout that it was made with.
    unsafe { layout((*header).size).into_iter().for_each(|layout| alloc::dealloc(header.cast(), layout)) }
}

/// WebAssembly's `memcmp` takes a byte at a time.
fn differ(left: &[u8], right: &[u8]) -> bool {
    let pairs = left.as_chunks::<8>().0.iter().zip(right.as_chunks::<8>().0);
    pairs.fold(0, |seen, (left, right)| seen | (u64::from_ne_bytes(*left) ^ u64::from_ne_bytes(*right))) != 0
}

impl Heap {
    /// Notes the state that [`Heap::rewind`] goes back to. Only the first call counts.
    ///
    /// # Safety
    /// The engine must not be running.
    pub unsafe fn mark(&self) {
        let blocks = &mut *self.0.borrow_mut();
        if blocks.is_marked() {
            return;
        }
        blocks.content.reserve_exact(std::mem::take(&mut blocks.added_bytes));
        blocks.marked = std::mem::take(&mut blocks.added);
        for &header in &blocks.marked {
            // SAFETY: the block is live, and was zeroed.
            unsafe {
                (*header).index = MARKED;
                blocks.content.extend_from_slice(bytes_of(header));
            }
        }
    }

    /// # Safety
    /// The heap must be marked, and the engine not running. Just those of its values may be held that were at the mark.
    pub unsafe fn rewind(&self) {
        let blocks = &mut *self.0.borrow_mut();
        blocks.release_added();
        let mut rest = blocks.content.as_slice();
        for &header in &blocks.marked {
            // SAFETY: a marked block is never freed.
            let now = unsafe { bytes_of(header) };
            // A page that is only read stays shared with every other sandbox.
            if let Some(then) = rest.split_off(..now.len()).filter(|then| differ(then, now)) {
                now.copy_from_slice(then);
            }
        }
    }

    /// What a rewind would give back.
    pub fn added_bytes(&self) -> usize {
        self.0.borrow().added_bytes
    }
}

impl Blocks {
    fn is_marked(&self) -> bool {
        !self.marked.is_empty()
    }

    fn add(&mut self, size: usize, must_be_zero: bool) -> *mut u8 {
        let Some(layout) = layout(size).filter(|_| self.added.try_reserve(1).is_ok()) else { return null_mut() };
        // The mark reads every byte.
        let allocate = if must_be_zero || !self.is_marked() { alloc::alloc_zeroed } else { alloc::alloc };
        // SAFETY: the layout is not empty.
        let header = unsafe { allocate(layout) }.cast::<Header>();
        if header.is_null() {
            return null_mut();
        }
        let size = layout.size() - size_of::<Header>();
        // SAFETY: the layout has room for a header.
        unsafe { header.write(Header { index: self.added.len(), size }) };
        self.added.push(header);
        self.added_bytes += size;
        header.wrapping_add(1).cast()
    }

    fn release_added(&mut self) {
        // SAFETY: each is live, and listed once.
        std::mem::take(&mut self.added).into_iter().for_each(|header| unsafe { release(header) });
        self.added_bytes = 0;
    }
}

impl Drop for Blocks {
    fn drop(&mut self) {
        self.added.append(&mut self.marked);
        self.release_added();
    }
}

// SAFETY: each block is aligned, has the size in its header, and lives until it is freed or rewound.
unsafe impl Allocator for Heap {
    fn alloc(&mut self, size: usize) -> *mut u8 {
        self.0.borrow_mut().add(size, false)
    }

    fn calloc(&mut self, count: usize, size: usize) -> *mut u8 {
        count.checked_mul(size).map_or(null_mut(), |size| self.0.borrow_mut().add(size, true))
    }

    unsafe fn dealloc(&mut self, block: *mut u8) {
        let (blocks, header) = (&mut *self.0.borrow_mut(), header_of(block));
        // SAFETY: the block is ours, and so are all that are listed.
        unsafe {
            let Header { index, size } = header.read();
            if index != MARKED {
                blocks.added.swap_remove(index);
                blocks.added.get(index).into_iter().for_each(|&moved| (*moved).index = index);
                blocks.added_bytes -= size;
                release(header);
            }
        }
    }

    unsafe fn realloc(&mut self, block: *mut u8, wanted: usize) -> *mut u8 {
        if block.is_null() {
            return self.alloc(wanted);
        }
        // SAFETY: the block is ours, and was made with the layout for its size.
        unsafe {
            let Header { index, size } = header_of(block).read();
            if index == MARKED || !self.0.borrow().is_marked() {
                let moved = self.alloc(wanted);
                if !moved.is_null() {
                    moved.copy_from_nonoverlapping(block, size.min(wanted));
                    self.dealloc(block);
                }
                return moved;
            }
            let Some((old, new)) = layout(size).zip(layout(wanted)) else { return null_mut() };
            let header = alloc::realloc(header_of(block).cast(), old, new.size()).cast::<Header>();
            if header.is_null() {
                return null_mut();
            }
            (*header).size = new.size() - size_of::<Header>();
            let blocks = &mut *self.0.borrow_mut();
            blocks.added[index] = header;
            blocks.added_bytes = blocks.added_bytes - size + (*header).size;
            header.add(1).cast()
        }
    }

    unsafe fn usable_size(block: *mut u8) -> usize {
        // SAFETY: the block is ours.
        if block.is_null() { 0 } else { unsafe { (*header_of(block)).size } }
    }
}

#[cfg(test)]
mod tests {
    use rquickjs::{Context, Runtime};

    use super::*;

    #[test]
    fn a_rewind_undoes_what_was_added_changed_grown_and_freed() {
        let heap = Heap::default();
        let context = Context::full(&Runtime::new_with_alloc(heap.clone()).unwrap()).unwrap();
        let evaluate = |code: &str| context.with(|ctx| ctx.eval::<String, _>(code).unwrap());
        evaluate("var list = Array(1000).fill(1), text = 'a'.repeat(9999) + 'b'; ''");
        // SAFETY: the engine is idle.
        unsafe { heap.mark() };
        for _ in 0..3 {
            assert_eq!(
                evaluate("[list.length, list[0], text.at(-1), typeof more, [].map.name] + ''"),
                "1000,1,b,undefined,map"
            );
            evaluate("list[0] = 2; for (let i = 0; i < 1e5; i++) list.push({ [i]: i }); ''");
            evaluate("text = null; globalThis.more = new Uint8Array(1e6); delete Array.prototype.map; ''");
            assert!(heap.added_bytes() > 1_000_000);
            // SAFETY: the engine is idle, and none of its values is held.
            unsafe { heap.rewind() };
            assert_eq!(heap.added_bytes(), 0);
        }
    }

    #[test]
    fn sizes_that_overflow_are_refused() {
        let mut heap = Heap::default();
        assert!(heap.alloc(usize::MAX - 3).is_null() && heap.calloc(usize::MAX / 2, 3).is_null());
    }
}
