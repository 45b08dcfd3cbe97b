//! Open files: what a descriptor points at.
//!
//! An open file lives as long as any descriptor, in any process, points at it, whatever becomes of its name.

use std::cell::Cell;
use std::io::SeekFrom;
use std::rc::{Rc, Weak};
use std::task::Poll;

use guest_vfs::{Device, Errno, Handle, Kind, Metadata, OpenFlags, Result, USER_ID};
use rand_chacha::rand_core::RngCore;
use wardian_protocol::{Call, Stream};

use crate::pipe::{Pipe, PipeEnd};
use crate::{Kernel, Signal};

/// What a pipe holds, and a good size for one read or write.
pub const CHUNK: usize = 64 * 1024;
/// The first guess at the length of a line, when reading no further than its end.
const LINE_PROBE: usize = 256;

/// An open file. Clones share their offset, as duplicated descriptors do; the last one closes it.
#[derive(Clone)]
pub struct File(Rc<Inner>);

struct Inner {
    kernel: Rc<Kernel>,
    flags: Cell<OpenFlags>,
    source: Source,
    was_read: Cell<bool>,
}

impl Drop for Inner {
    fn drop(&mut self) {
        if let Source::Stored { handle, .. } = &self.source {
            self.kernel.note_closed(handle);
        }
    }
}

/// Names an open file without keeping it open.
#[derive(Clone)]
pub(crate) struct WeakFile(Weak<Inner>);

impl WeakFile {
    pub fn upgrade(&self) -> Option<File> {
        self.0.upgrade().map(File)
    }

    pub fn is(&self, file: &File) -> bool {
        self.0.as_ptr() == Rc::as_ptr(&file.0)
    }
}

/// An advisory lock, which lasts at most as long as the open file that took it.
pub(crate) struct Lock {
    holder: Weak<Inner>,
    inode: u64,
    is_exclusive: bool,
}

enum Source {
    Stored {
        handle: Handle,
        offset: Cell<u64>,
    },
    Device(Device, Handle),
    Pipe(PipeEnd),
    /// The run's standard input, fetched from the host as it is needed.
    Stdin {
        fetched: Pipe,
        ended: Cell<bool>,
    },
    Output(Stream),
}

pub(crate) fn cost(bytes: usize) -> u32 {
    2 + (bytes / 32) as u32
}

impl File {
    fn new(kernel: &Rc<Kernel>, flags: OpenFlags, source: Source) -> Self {
        Self(Rc::new(Inner { kernel: kernel.clone(), flags: flags.into(), source, was_read: Cell::new(false) }))
    }

    pub(crate) fn stdin(kernel: &Rc<Kernel>) -> Self {
        Self::new(kernel, OpenFlags::READ, Source::Stdin { fetched: Pipe::default(), ended: Cell::new(false) })
    }

    pub(crate) fn output(kernel: &Rc<Kernel>, stream: Stream) -> Self {
        Self::new(kernel, OpenFlags::WRITE, Source::Output(stream))
    }

    pub(crate) fn on_pipe(kernel: &Rc<Kernel>, pipe: Rc<Pipe>, flags: OpenFlags) -> Self {
        let end = PipeEnd::new(pipe, flags.contains(OpenFlags::READ), flags.contains(OpenFlags::WRITE));
        Self::new(kernel, flags, Source::Pipe(end))
    }

    pub(crate) fn on_handle(kernel: &Rc<Kernel>, handle: Handle, flags: OpenFlags) -> Self {
        let source = match handle.metadata().kind {
            Kind::Device(device) => Source::Device(device, handle),
            _ => Source::Stored { handle, offset: Cell::new(0) },
        };
        Self::new(kernel, flags, source)
    }

    pub fn flags(&self) -> OpenFlags {
        self.0.flags.get()
    }

    pub fn set_appending(&self, appends: bool) {
        let others = self.flags() - OpenFlags::APPEND;
        self.0.flags.set(if appends { others | OpenFlags::APPEND } else { others });
    }

    pub(crate) fn kernel(&self) -> &Rc<Kernel> {
        &self.0.kernel
    }

    pub(crate) fn downgrade(&self) -> WeakFile {
        WeakFile(Rc::downgrade(&self.0))
    }

    /// Pipes and the run's own streams have none.
    pub(crate) fn handle(&self) -> Result<&Handle> {
        match &self.0.source {
            Source::Stored { handle, .. } | Source::Device(_, handle) => Ok(handle),
            _ => Err(Errno::IllegalSeek),
        }
    }

    /// Pipes and the run's own streams show as FIFOs. Nothing is a terminal.
    pub fn metadata(&self) -> Metadata {
        let identity = match &self.0.source {
            Source::Stored { handle, .. } | Source::Device(_, handle) => return handle.metadata(),
            Source::Pipe(end) => Rc::as_ptr(&end.pipe).addr(),
            _ => Rc::as_ptr(&self.0).addr(),
        };
        let inode = (1 << 40) + identity as u64;
        let (accessed, modified, changed) = (0, 0, 0);
        Metadata {
            kind: Kind::Fifo,
            mode: 0o600,
            size: 0,
            device: 0,
            inode,
            links: 1,
            owner: USER_ID,
            is_withheld: false,
            accessed,
            modified,
            changed,
        }
    }

    /// Whether what is written here can be read from `reader`.
    pub(crate) fn feeds(&self, reader: &Self) -> bool {
        matches!((&self.0.source, &reader.0.source),
            (Source::Pipe(from), Source::Pipe(to)) if from.writes && to.reads && Rc::ptr_eq(&from.pipe, &to.pipe))
    }

    pub(crate) fn pipe(&self) -> Option<Rc<Pipe>> {
        if let Source::Pipe(end) = &self.0.source { Some(end.pipe.clone()) } else { None }
    }

    pub(crate) fn require(&self, flag: OpenFlags) -> Result<()> {
        if self.flags().contains(flag) { Ok(()) } else { Err(Errno::BadDescriptor) }
    }

    /// Whether a read would return without waiting.
    pub fn is_readable(&self) -> bool {
        match &self.0.source {
            Source::Pipe(end) => end.pipe.is_readable(),
            Source::Stdin { fetched, ended } => fetched.is_readable() || ended.get(),
            _ => true,
        }
    }

    /// Waits until a read would not.
    pub async fn readable(&self) -> Result<()> {
        self.require(OpenFlags::READ)?;
        let kernel = &self.0.kernel;
        match &self.0.source {
            _ if self.is_readable() => {}
            Source::Stdin { fetched, ended } => {
                // Boxed, so that the future of every read is not as large as that of a host call.
                let data = Box::pin(kernel.call(Call::Stdin)).await.map_err(|_| Errno::Io)?;
                ended.set(data.is_empty());
                fetched.push(&data);
            }
            Source::Pipe(end) => {
                std::future::poll_fn(|_| {
                    if end.pipe.is_readable() {
                        return Poll::Ready(());
                    }
                    end.pipe.read_waiters().add_current(kernel);
                    Poll::Pending
                })
                .await;
            }
            _ => {}
        }
        Ok(())
    }

    /// Appends at most `max` bytes to `buffer`, and returns how many: none only at the end.
    pub async fn read(&self, buffer: &mut Vec<u8>, max: usize) -> Result<usize> {
        self.read_some(buffer, max, None).await
    }

    /// Appends up to and including `delimiter`, at most `max` bytes, and takes no more from the file.
    pub async fn read_until(&self, delimiter: u8, buffer: &mut Vec<u8>, max: usize) -> Result<usize> {
        let mut total = 0;
        while total < max {
            let count = self.read_some(buffer, (max - total).min(total.max(LINE_PROBE)), Some(delimiter)).await?;
            total += count;
            if count == 0 || buffer.last() == Some(&delimiter) {
                break;
            }
        }
        Ok(total)
    }

    pub async fn read_to_end(&self) -> Result<Vec<u8>> {
        let mut data = Vec::new();
        if let Source::Stored { handle, offset } = &self.0.source {
            let left = usize::try_from(handle.metadata().size.saturating_sub(offset.get()));
            left.ok().and_then(|left| data.try_reserve_exact(left).ok()).ok_or(Errno::OutOfMemory)?;
        }
        while self.read(&mut data, CHUNK).await? > 0 {}
        Ok(data)
    }

    async fn read_some(&self, buffer: &mut Vec<u8>, max: usize, delimiter: Option<u8>) -> Result<usize> {
        // Yielding comes first, so that dropping this future never loses data.
        self.0.kernel.tick(0).await;
        self.readable().await?;
        self.take(buffer, max.min(16 * CHUNK), delimiter)
    }

    /// [`File::read`] without waiting: for regular files, or after [`File::is_readable`].
    pub fn read_now(&self, buffer: &mut Vec<u8>, max: usize) -> Result<usize> {
        self.require(OpenFlags::READ)?;
        if self.is_readable() { self.take(buffer, max, None) } else { Err(Errno::WouldBlock) }
    }

    fn take(&self, buffer: &mut Vec<u8>, max: usize, delimiter: Option<u8>) -> Result<usize> {
        self.0.was_read.set(true);
        let start = buffer.len();
        let keep_line = |buffer: &mut Vec<u8>| {
            if let Some(index) = delimiter.and_then(|byte| memchr::memchr(byte, &buffer[start..])) {
                buffer.truncate(start + index + 1);
            }
            buffer.len() - start
        };
        let count = match &self.0.source {
            Source::Stored { handle, offset } => {
                handle.read_at(offset.get(), max, buffer)?;
                let count = keep_line(buffer);
                offset.set(offset.get() + count as u64);
                count
            }
            Source::Device(Device::Null, _) | Source::Output(_) => 0,
            Source::Device(device, _) => {
                buffer.resize(start + max.min(CHUNK), 0);
                if *device == Device::Random {
                    self.0.kernel.random.borrow_mut().fill_bytes(&mut buffer[start..]);
                }
                keep_line(buffer)
            }
            Source::Pipe(end) => end.pipe.pop(max, delimiter, buffer),
            Source::Stdin { fetched, .. } => fetched.pop(max, delimiter, buffer),
        };
        self.0.kernel.scheduler.spend(cost(count));
        Ok(count)
    }

    /// Gives back the last bytes read, for the next reader of this open file.
    pub fn unread(&self, data: &[u8]) {
        match &self.0.source {
            _ if data.is_empty() => {}
            Source::Stored { offset, .. } => offset.set(offset.get().saturating_sub(data.len() as u64)),
            Source::Pipe(end) => end.pipe.unread(data),
            Source::Stdin { fetched, .. } => fetched.unread(data),
            Source::Device(..) | Source::Output(_) => {}
        }
    }

    /// Takes an advisory lock, as `flock` does, unless another open file holds one that conflicts.
    pub fn try_lock(&self, is_exclusive: bool) -> bool {
        self.unlock();
        let (inode, mut locks) = (self.metadata().inode, self.0.kernel.locks.borrow_mut());
        let is_free = !locks.iter().any(|lock| lock.inode == inode && (is_exclusive || lock.is_exclusive));
        locks.extend(is_free.then(|| Lock { holder: Rc::downgrade(&self.0), inode, is_exclusive }));
        is_free
    }

    pub fn unlock(&self) {
        let is_held_by_another =
            |lock: &Lock| lock.holder.strong_count() > 0 && lock.holder.as_ptr() != Rc::as_ptr(&self.0);
        self.0.kernel.locks.borrow_mut().retain(is_held_by_another);
    }

    /// Whether this is the standard input that the host gave the run.
    pub fn is_run_input(&self) -> bool {
        matches!(self.0.source, Source::Stdin { .. })
    }

    /// Whether any process has read from this open file.
    pub fn was_read(&self) -> bool {
        self.0.was_read.get()
    }

    pub(crate) fn is_unique(&self) -> bool {
        Rc::strong_count(&self.0) == 1
    }

    /// Whether it is a pipe, or the run's input, that has nothing more to give.
    pub fn is_drained(&self) -> bool {
        match &self.0.source {
            Source::Pipe(end) => end.pipe.is_readable() && end.pipe.is_empty(),
            Source::Stdin { fetched, ended } => ended.get() && fetched.is_empty(),
            _ => false,
        }
    }

    /// False for a pipe that nobody will read again.
    pub fn has_reader(&self) -> bool {
        !matches!(&self.0.source, Source::Pipe(end) if end.pipe.is_broken())
    }

    /// Waits until [`File::has_reader`] is false.
    pub async fn reader_leaves(&self) {
        std::future::poll_fn(|_| match &self.0.source {
            Source::Pipe(end) if end.pipe.is_broken() => Poll::Ready(()),
            Source::Pipe(end) => {
                end.pipe.write_waiters().add_current(&self.0.kernel);
                Poll::Pending
            }
            _ => Poll::Pending,
        })
        .await;
    }

    /// Whether a write would go ahead, or fail, without waiting.
    pub fn is_writable(&self) -> bool {
        !matches!(&self.0.source, Source::Pipe(end) if end.writes && !end.pipe.is_writable())
    }

    /// Waits until a write would not.
    pub async fn writable(&self) {
        std::future::poll_fn(|_| match &self.0.source {
            Source::Pipe(end) if !self.is_writable() => {
                end.pipe.write_waiters().add_current(&self.0.kernel);
                Poll::Pending
            }
            _ => Poll::Ready(()),
        })
        .await;
    }

    /// Writes all of `data`, waiting while a pipe is full. If the pipe has no reader, `SIGPIPE`
    /// ends the process here; one that ignores or catches the signal gets `BrokenPipe`.
    pub async fn write_all(&self, data: &[u8]) -> Result<()> {
        for piece in data.chunks(CHUNK) {
            self.writable().await;
            let result = self.write_now(piece);
            self.0.kernel.tick(0).await;
            result?;
        }
        Ok(())
    }

    /// Writes all of `data` at once, overfilling a pipe if need be. For regular files and short messages.
    pub fn write_now(&self, data: &[u8]) -> Result<()> {
        self.require(OpenFlags::WRITE)?;
        let kernel = &self.0.kernel;
        kernel.scheduler.spend(cost(data.len()));
        if kernel.scheduler.current.borrow().as_ref().is_some_and(|writer| !writer.is_alive()) {
            return Err(Errno::Killed);
        }
        match &self.0.source {
            _ if data.is_empty() => {}
            Source::Stored { handle, offset } if self.flags().contains(OpenFlags::APPEND) => {
                offset.set(handle.append(data)?)
            }
            Source::Stored { handle, offset } => {
                handle.write_at(offset.get(), data)?;
                offset.set(offset.get() + data.len() as u64);
            }
            Source::Device(Device::Full, _) => return Err(Errno::NoSpace),
            Source::Device(..) | Source::Stdin { .. } => {}
            Source::Pipe(end) if end.pipe.is_broken() => {
                kernel.scheduler.current().inspect(|writer| writer.signal(Signal::PIPE));
                return Err(Errno::BrokenPipe);
            }
            Source::Pipe(end) => end.pipe.push(data),
            Source::Output(stream) => kernel.emit(*stream, data),
        }
        Ok(())
    }

    /// Moves the offset, and returns it.
    pub fn seek(&self, to: SeekFrom) -> Result<u64> {
        let (handle, offset) = match &self.0.source {
            Source::Stored { handle, offset } => (handle, offset),
            Source::Device(..) => return Ok(0),
            _ => return Err(Errno::IllegalSeek),
        };
        let target = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(distance) => offset.get().checked_add_signed(distance),
            SeekFrom::End(distance) => handle.metadata().size.checked_add_signed(distance),
        };
        offset.set(target.filter(|&target| i64::try_from(target).is_ok()).ok_or(Errno::Invalid)?);
        Ok(offset.get())
    }

    /// Exchanges the content of two regular files that are open for writing, and in no read-write mount.
    pub fn swap_content(&self, other: &Self) -> Result<()> {
        self.require(OpenFlags::WRITE).and(other.require(OpenFlags::WRITE))?;
        match (&self.0.source, &other.0.source) {
            (Source::Stored { handle, .. }, Source::Stored { handle: theirs, .. }) => handle.swap_content(theirs),
            _ => Err(Errno::Invalid),
        }
    }

    pub fn set_len(&self, size: u64) -> Result<()> {
        match &self.0.source {
            Source::Stored { handle, .. } if self.flags().contains(OpenFlags::WRITE) => handle.set_len(size),
            _ => Err(Errno::Invalid),
        }
    }
}
