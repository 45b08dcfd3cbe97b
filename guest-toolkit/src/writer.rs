//! Buffered output.

use std::cell::{RefCell, RefMut};
use std::fmt::Arguments;
use std::io::Write;

use guest_kernel::{CHUNK, Errno, File};

use crate::{Error, Result};

/// Collects output, and writes it in chunks.
///
/// `push`, `write!` and `buffer` only collect; [`Writer::drain`] is where a full pipe suspends the
/// command. Standard output is flushed whenever the command waits and when it ends. Any other
/// writer must be flushed by its owner.
pub struct Writer {
    /// An error here is a closed descriptor, which matters only once there is output.
    file: Result<File, Errno>,
    buffer: RefCell<Vec<u8>>,
}

fn write_error(errno: Errno) -> Error {
    Error::Message(format!("write error: {errno}"))
}

impl Writer {
    pub fn new(file: File) -> Self {
        Self::maybe_closed(Ok(file))
    }

    pub(crate) fn maybe_closed(file: Result<File, Errno>) -> Self {
        Self { file, buffer: RefCell::default() }
    }

    pub fn file(&self) -> Result<&File> {
        self.file.as_ref().map_err(|&errno| write_error(errno))
    }

    /// Whether output goes to this regular file, which a command must then not read.
    pub fn writes_to(&self, file: &guest_kernel::Metadata) -> bool {
        file.is_file() && self.file.as_ref().is_ok_and(|own| own.metadata().inode == file.inode)
    }

    /// The collected bytes, to append to directly. Do not hold it across an `await`.
    #[inline]
    pub fn buffer(&self) -> RefMut<'_, Vec<u8>> {
        self.buffer.borrow_mut()
    }

    #[inline]
    pub fn push(&self, data: impl AsRef<[u8]>) {
        self.buffer().extend_from_slice(data.as_ref());
    }

    #[inline]
    pub fn push_byte(&self, byte: u8) {
        self.buffer().push(byte);
    }

    /// The same as `write!` with `{count:width$}`, and several times faster.
    pub fn push_count(&self, count: u64, width: usize) {
        let (mut digits, mut buffer) = (itoa::Buffer::new(), self.buffer());
        let digits = digits.format(count);
        buffer.extend((digits.len()..width).map(|_| b' '));
        buffer.extend_from_slice(digits.as_bytes());
    }

    /// Makes `write!` and `writeln!` collect their text. They cannot fail.
    pub fn write_fmt(&self, text: Arguments) {
        let _ = self.buffer().write_fmt(text);
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.buffer.borrow().len() >= CHUNK / 2
    }

    /// Flushes if enough has been collected. Call it once for each record.
    #[inline]
    pub async fn drain(&self) -> Result {
        if self.is_full() { self.flush().await } else { Ok(()) }
    }

    /// `push`, then `drain`, without copying large data twice.
    #[inline]
    pub async fn write_all(&self, data: &[u8]) -> Result {
        if data.len() < CHUNK / 4 {
            self.push(data);
            return self.drain().await;
        }
        self.flush().await?;
        self.file()?.write_all(data).await.map_err(write_error)
    }

    /// Call this before starting a process that writes to the same place.
    pub async fn flush(&self) -> Result {
        if self.buffer.borrow().is_empty() {
            return Ok(());
        }
        let mut data = self.buffer.take();
        self.file()?.write_all(&data).await.map_err(write_error)?;
        self.recycle(&mut data);
        Ok(())
    }

    fn recycle(&self, written: &mut Vec<u8>) {
        let mut buffer = self.buffer();
        if buffer.is_empty() {
            written.clear();
            std::mem::swap(&mut *buffer, written);
        }
    }

    /// Flushes without waiting. What fails to go out stays, so that the next flush reports it.
    pub(crate) fn flush_now(&self, even_if_full: bool) {
        if let (Ok(file), Ok(mut buffer)) = (&self.file, self.buffer.try_borrow_mut())
            && !buffer.is_empty()
            && (even_if_full || file.is_writable())
            && file.write_now(&buffer).is_ok()
        {
            buffer.clear();
        }
    }
}
