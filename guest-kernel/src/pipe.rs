//! Bounded pipes.
//!
//! A pipe is writable while it holds less than [`CHUNK`] bytes, so `yes | sleep 1` takes little memory. Every change
//! that could let one side go on wakes that side, and so does closing the other: no process waits for a pipe in vain.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;

use crate::CHUNK;
use crate::scheduler::Waiters;

#[derive(Default)]
pub(crate) struct Pipe {
    /// Whole chunks are handed to readers without copying.
    chunks: RefCell<VecDeque<Vec<u8>>>,
    /// How much of the first chunk has been read.
    consumed: Cell<usize>,
    length: Cell<usize>,
    readers: Side,
    writers: Side,
}

#[derive(Default)]
struct Side {
    open: Cell<u32>,
    /// A FIFO's other side waits for the first to open, as if its own `open` had blocked.
    ever_opened: Cell<bool>,
    waiters: Waiters,
}

impl Side {
    fn is_gone(&self) -> bool {
        self.ever_opened.get() && self.open.get() == 0
    }
}

/// Keeps one side of a pipe open, or both.
pub(crate) struct PipeEnd {
    pub pipe: Rc<Pipe>,
    pub reads: bool,
    pub writes: bool,
}

impl PipeEnd {
    pub fn new(pipe: Rc<Pipe>, reads: bool, writes: bool) -> Self {
        let end = Self { pipe, reads, writes };
        for (side, other) in end.sides() {
            side.open.set(side.open.get() + 1);
            side.ever_opened.set(true);
            other.waiters.wake_all();
        }
        end
    }

    fn sides(&self) -> impl Iterator<Item = (&Side, &Side)> {
        let Pipe { readers, writers, .. } = &*self.pipe;
        self.reads.then_some((readers, writers)).into_iter().chain(self.writes.then_some((writers, readers)))
    }
}

impl Drop for PipeEnd {
    fn drop(&mut self) {
        for (side, other) in self.sides() {
            side.open.set(side.open.get() - 1);
            other.waiters.wake_all();
        }
    }
}

impl Pipe {
    pub fn is_readable(&self) -> bool {
        self.length.get() > 0 || self.writers.is_gone()
    }

    pub fn is_empty(&self) -> bool {
        self.length.get() == 0
    }

    pub fn is_writable(&self) -> bool {
        self.is_broken() || (self.length.get() < CHUNK && self.readers.ever_opened.get())
    }

    pub fn is_broken(&self) -> bool {
        self.readers.is_gone()
    }

    pub fn read_waiters(&self) -> &Waiters {
        &self.readers.waiters
    }

    pub fn write_waiters(&self) -> &Waiters {
        &self.writers.waiters
    }

    /// Adds `data`, however full the pipe is.
    pub fn push(&self, data: &[u8]) {
        let mut chunks = self.chunks.borrow_mut();
        match chunks.back_mut() {
            Some(last) if last.len() + data.len() <= CHUNK => last.extend_from_slice(data),
            _ => chunks.extend(data.chunks(CHUNK).map(<[u8]>::to_vec)),
        }
        self.length.set(self.length.get() + data.len());
        self.readers.waiters.wake_all();
    }

    /// Puts `data` back in front of what has not been read.
    pub fn unread(&self, data: &[u8]) {
        let mut chunks = self.chunks.borrow_mut();
        if let Some(first) = chunks.front_mut() {
            first.drain(..self.consumed.take());
        }
        chunks.push_front(data.to_vec());
        self.length.set(self.length.get() + data.len());
    }

    /// Moves at most `max` bytes to `buffer`, stopping after `delimiter`, and returns how many.
    pub fn pop(&self, max: usize, delimiter: Option<u8>, buffer: &mut Vec<u8>) -> usize {
        let mut chunks = self.chunks.borrow_mut();
        let Some(first) = chunks.front_mut() else { return 0 };
        let (start, whole) = (self.consumed.get(), first.len());
        let offered = &first[start..whole.min(start.saturating_add(max))];
        let count = delimiter.and_then(|byte| memchr::memchr(byte, offered)).map_or(offered.len(), |index| index + 1);
        if count == whole && buffer.is_empty() {
            std::mem::swap(first, buffer);
        } else {
            buffer.extend_from_slice(&offered[..count]);
        }
        self.consumed.set(start + count);
        if start + count == whole {
            chunks.pop_front();
            self.consumed.set(0);
        }
        self.length.set(self.length.get() - count);
        if self.length.get() < CHUNK {
            self.writers.waiters.wake_all();
        }
        count
    }
}
