//! Buffered input.

use guest_kernel::{CHUNK, File};

use crate::{Result, WithContext, quote_if_needed};

/// Reads a file by lines or chunks. Errors come as `NAME: reason`.
///
/// Lines include their delimiter, which the last one may lack.
pub struct Reader {
    file: File,
    name: Vec<u8>,
    buffer: Vec<u8>,
    start: usize,
    ended: bool,
}

impl Reader {
    pub fn new(file: File, name: &[u8]) -> Self {
        Self { file, name: name.to_vec(), buffer: Vec::new(), start: 0, ended: false }
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    pub fn name(&self) -> &[u8] {
        &self.name
    }

    /// What has been read and not yet consumed.
    #[inline]
    pub fn buffered(&self) -> &[u8] {
        &self.buffer[self.start..]
    }

    /// Takes at most `count` buffered bytes.
    #[inline]
    pub fn consume(&mut self, count: usize) -> &[u8] {
        let start = self.start;
        self.start = start.saturating_add(count).min(self.buffer.len());
        &self.buffer[start..self.start]
    }

    /// Reads more after what is buffered, and says whether there was any.
    pub async fn fill(&mut self) -> Result<bool> {
        if !self.ended {
            self.buffer.drain(..std::mem::take(&mut self.start));
            self.ended = self.file.read(&mut self.buffer, CHUNK).await.context(quote_if_needed(&self.name))? == 0;
        }
        Ok(!self.ended)
    }

    /// Whether all input has been consumed.
    pub async fn at_end(&mut self) -> Result<bool> {
        Ok(self.buffered().is_empty() && !self.fill().await?)
    }

    /// Whatever comes next, of any size.
    pub async fn next_chunk(&mut self) -> Result<Option<&[u8]>> {
        Ok(if self.at_end().await? { None } else { Some(self.consume(usize::MAX)) })
    }

    /// Up to a delimiter or the end of the buffer, so that a huge line is never held whole.
    pub async fn next_piece(&mut self, delimiter: u8) -> Result<Option<&[u8]>> {
        if self.at_end().await? {
            return Ok(None);
        }
        let length = memchr::memchr(delimiter, self.buffered()).map_or(usize::MAX, |index| index + 1);
        Ok(Some(self.consume(length)))
    }

    /// The next line if all of it is buffered: the fast path of [`Reader::next_line`].
    #[inline]
    pub fn buffered_line(&mut self, delimiter: u8) -> Option<&[u8]> {
        let index = memchr::memchr(delimiter, self.buffered())?;
        Some(self.consume(index + 1))
    }

    #[inline]
    pub async fn next_line(&mut self, delimiter: u8) -> Result<Option<&[u8]>> {
        self.next_until(|data| memchr::memchr(delimiter, data)).await
    }

    /// As many whole lines as have arrived, at least one. The fastest way to go through a file.
    pub async fn next_lines(&mut self, delimiter: u8) -> Result<Option<&[u8]>> {
        self.next_until(|data| memchr::memrchr(delimiter, data)).await
    }

    #[inline]
    async fn next_until(&mut self, find_last_byte: impl Fn(&[u8]) -> Option<usize>) -> Result<Option<&[u8]>> {
        let mut searched = 0;
        loop {
            if let Some(index) = find_last_byte(&self.buffered()[searched..]) {
                return Ok(Some(self.consume(searched + index + 1)));
            }
            searched = self.buffered().len();
            if !self.fill().await? {
                return Ok((searched > 0).then(|| self.consume(searched)));
            }
        }
    }

    /// Exactly `count` bytes, or fewer at the end of the input.
    pub async fn next_bytes(&mut self, count: usize) -> Result<&[u8]> {
        while self.buffered().len() < count && self.fill().await? {}
        Ok(self.consume(count))
    }

    pub async fn read_to_end(&mut self) -> Result<Vec<u8>> {
        self.give_back();
        self.file.read_to_end().await.context(quote_if_needed(&self.name))
    }

    /// Returns what is buffered to the file, so that the next command to read it starts there.
    pub fn give_back(&mut self) {
        self.file.unread(self.buffered());
        self.start = self.buffer.len();
    }
}
