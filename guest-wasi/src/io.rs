//! Reads, writes, seeks and locks.

use std::io::SeekFrom;
use std::time::Duration;

use guest_kernel::{CHUNK, Descriptor, File, LockKind, OpenFlags};

use crate::Program;
use crate::errno::{Errno, Result};
use crate::memory::Span;

/// The most that is held in the kernel at once, of a regular file's data.
const PIECE: usize = 4 * CHUNK;
/// As on Linux, one call moves less than 2 GiB.
const MAX_TRANSFER: usize = 0x7fff_0000;
/// How often a lock that is waited for is tried again.
const LOCK_RETRY: Duration = Duration::from_millis(2);

/// The buffers of one call, as one stream of bytes.
struct Buffers {
    /// What comes next is last.
    spans: Vec<Span>,
    left: usize,
}

impl Buffers {
    fn new(mut spans: Vec<Span>) -> Self {
        spans.reverse();
        let total = spans.iter().fold(0_usize, |total, span| total.saturating_add(span.length as usize));
        Self { spans, left: total.min(MAX_TRANSFER) }
    }

    /// Calls `each` with the spans that make up the next `length` bytes.
    fn advance(&mut self, mut length: usize, mut each: impl FnMut(Span) -> Result<()>) -> Result<()> {
        self.left -= length;
        while let Some(span) = self.spans.last_mut().filter(|_| length > 0) {
            let piece = span.take(length);
            length -= piece.length as usize;
            self.spans.pop_if(|span| span.length == 0);
            each(piece)?;
        }
        Ok(())
    }
}

fn require(file: &File, flag: OpenFlags) -> Result<()> {
    if file.flags().contains(flag) { Ok(()) } else { Err(Errno::BAD_DESCRIPTOR) }
}

/// An error after some bytes have moved is left for the next call to meet.
fn count_or_error(count: usize, outcome: Result<()>) -> Result<u32> {
    if count > 0 { Ok(count as u32) } else { outcome.map(|()| 0) }
}

impl Program {
    /// `vectors` is the address of an array of `iovec`, and their number.
    pub(crate) async fn read(
        &mut self,
        descriptor: Descriptor,
        vectors: Span,
        at: Option<u64>,
        out: u32,
    ) -> Result<()> {
        let file = self.process.file(descriptor)?;
        require(&file, OpenFlags::READ)?;
        let mut buffers = Buffers::new(self.memory.read_spans(vectors.address, vectors.length)?);
        if at.is_none() && buffers.left > 0 && !file.is_readable() {
            // The run's input is fetched only while something waits for it.
            if self.is_nonblocking(descriptor) && !file.is_run_input() {
                return Err(Errno::AGAIN);
            }
            // Another reader of the pipe may get there first.
            while !file.is_readable() {
                self.interruptible(file.readable()).await??;
            }
        }
        let mut count = 0;
        let outcome = self.read_pieces(&file, &mut buffers, at, &mut count).await;
        self.memory.write_u32(out, count_or_error(count, outcome)?)
    }

    async fn read_pieces(&self, file: &File, buffers: &mut Buffers, at: Option<u64>, count: &mut usize) -> Result<()> {
        let is_regular = file.metadata().is_file();
        while buffers.left > 0 {
            let (mut data, wanted) = (Vec::new(), buffers.left.min(PIECE));
            match at {
                Some(offset) => {
                    self.explained(file.read_at(offset.saturating_add(*count as u64), &mut data, wanted))?
                }
                None => file.read_now(&mut data, wanted)?,
            };
            let mut rest = data.as_slice();
            buffers.advance(data.len(), |span| {
                self.memory.write(span.address, rest.split_off(..span.length as usize).unwrap_or_default())
            })?;
            *count += data.len();
            if data.is_empty() || !is_regular {
                break;
            }
            self.process.tick(0).await;
        }
        Ok(())
    }

    pub(crate) async fn write(
        &mut self,
        descriptor: Descriptor,
        vectors: Span,
        at: Option<u64>,
        out: u32,
    ) -> Result<()> {
        let file = self.process.file(descriptor)?;
        require(&file, OpenFlags::WRITE)?;
        let mut buffers = Buffers::new(self.memory.read_spans(vectors.address, vectors.length)?);
        let (mut count, mut outcome) = (0, Ok(()));
        while buffers.left > 0 && outcome.is_ok() {
            let at = at.map(|offset| offset.saturating_add(count as u64));
            outcome = self.write_piece(descriptor, &file, &mut buffers, at).await.map(|length| count += length);
        }
        self.memory.write_u32(out, count_or_error(count, outcome)?)
    }

    async fn write_piece(
        &mut self,
        descriptor: Descriptor,
        file: &File,
        buffers: &mut Buffers,
        at: Option<u64>,
    ) -> Result<usize> {
        if at.is_none() && !file.is_writable() {
            if self.is_nonblocking(descriptor) {
                return Err(Errno::AGAIN);
            }
            self.interruptible(file.writable()).await?;
        }
        let length = buffers.left.min(if file.metadata().is_file() { PIECE } else { CHUNK });
        let mut data = Vec::with_capacity(length);
        buffers.advance(length, |span| self.memory.append(span, &mut data))?;
        let written = at.map_or_else(|| file.write_now(&data), |offset| file.write_at(offset, &data));
        // `SIGPIPE` ends the process here.
        self.process.tick(0).await;
        self.explained(written).map(|()| length)
    }

    pub(crate) fn seek(&self, descriptor: Descriptor, offset: i64, whence: u32, out: u32) -> Result<()> {
        let file = self.process.file(descriptor)?;
        let to = match whence {
            0 => SeekFrom::Start(offset.try_into().map_err(|_| Errno::INVALID)?),
            1 => SeekFrom::Current(offset),
            2 => SeekFrom::End(offset),
            _ => return Err(Errno::INVALID),
        };
        self.memory.write_u64(out, file.seek(to)?)
    }

    pub(crate) fn allocate(&self, descriptor: Descriptor, offset: u64, length: u64) -> Result<()> {
        let (file, end) = (self.process.file(descriptor)?, offset.checked_add(length).ok_or(Errno::INVALID)?);
        Ok(file.set_len(end.max(file.metadata().size))?)
    }

    /// A length of 0 reaches past every end. `action` is 0 to try, 1 to wait, or 2 only to ask.
    pub(crate) async fn lock(
        &mut self,
        descriptor: Descriptor,
        kind: u32,
        start: u64,
        length: u64,
        action: u32,
    ) -> Result<()> {
        let (file, kind) = (self.process.file(descriptor)?, lock_kind(kind)?);
        let range = start..if length == 0 { u64::MAX } else { start.saturating_add(length) };
        self.acquire(action == 1, |program| match action {
            2 => Ok(kind.is_none_or(|kind| file.could_lock_range(&range, kind))),
            _ => match file.lock_range(range.clone(), kind) {
                // The host's program may close it, so this is worth waiting for like any other lock.
                locked @ Err(guest_kernel::Errno::DatabaseInUse) => program.explained(locked).or(Ok(false)),
                locked => program.explained(locked),
            },
        })
        .await
    }

    pub(crate) async fn flock(&mut self, descriptor: Descriptor, kind: u32, action: u32) -> Result<()> {
        let file = self.process.file(descriptor)?;
        let Some(kind) = lock_kind(kind)? else {
            file.unlock();
            return Ok(());
        };
        self.acquire(action == 1, |_| Ok(file.try_lock(kind == LockKind::Exclusive))).await
    }

    /// SQLite turns every error into "database is locked" or "disk I/O error", so the host's reason is said here, once.
    fn explained<T>(&self, result: guest_kernel::Result<T>) -> Result<T> {
        use guest_kernel::Errno::{DatabaseAlone, DatabaseChanged, DatabaseInUse};
        if let Err(errno @ (DatabaseAlone | DatabaseChanged | DatabaseInUse)) = result
            && self.last_explained.replace(Some(errno)) != Some(errno)
        {
            crate::complain(&self.process, errno.text());
        }
        Ok(result?)
    }

    async fn acquire(&mut self, may_wait: bool, attempt: impl Fn(&Self) -> Result<bool>) -> Result<()> {
        while !attempt(self)? {
            if !may_wait {
                return Err(Errno::AGAIN);
            }
            let pause = self.process.sleep(LOCK_RETRY);
            self.interruptible(pause).await?;
        }
        Ok(())
    }
}

fn lock_kind(number: u32) -> Result<Option<LockKind>> {
    match number {
        0 => Ok(Some(LockKind::Shared)),
        1 => Ok(Some(LockKind::Exclusive)),
        2 => Ok(None),
        _ => Err(Errno::INVALID),
    }
}
