//! Cuts a file into records, as slices of the buffer that was read.
use std::ops::Range;
use std::rc::Rc;

use guest_kernel::{CHUNK, Errno, File};
use guest_regex::{Error, Regex};

use crate::record::find_nonempty;
use crate::value::Text;

/// What ends a record.
pub enum Terminator {
    Byte(u8),
    BlankLines,
    Regex(Rc<Regex>),
    /// A newline outside quotes.
    Csv,
}

pub enum Next {
    /// A record, and the text that ended it.
    Record(Text, Text),
    NeedsMore,
    End,
}

pub struct RecordReader {
    file: File,
    unread: Text,
    /// For a one-byte terminator, how much of `unread` is known to be without it.
    searched: usize,
    has_ended: bool,
}

impl RecordReader {
    pub fn new(file: File) -> Self {
        RecordReader { file, unread: Text::default(), searched: 0, has_ended: false }
    }

    #[inline(always)]
    pub fn next(&mut self, terminator: &Terminator) -> Result<Next, Error> {
        let end = match self.find_end(terminator)? {
            Some(end) => end,
            None if !self.has_ended => return Ok(Next::NeedsMore),
            None if self.unread.is_empty() => return Ok(Next::End),
            None => {
                let has_newline = matches!(terminator, Terminator::BlankLines) && self.unread.ends_with(b"\n");
                self.unread.len() - usize::from(has_newline)..self.unread.len()
            }
        };
        let next = Next::Record(self.unread.slice(0..end.start), self.unread.slice(end.clone()));
        self.unread.skip(end.end);
        self.searched = 0;
        Ok(next)
    }

    #[inline]
    fn find_end(&mut self, terminator: &Terminator) -> Result<Option<Range<usize>>, Error> {
        let newlines = |text: &[u8]| text.iter().take_while(|byte| **byte == b'\n').count();
        let open_ended = match terminator {
            Terminator::Byte(byte) => {
                let from = std::mem::replace(&mut self.searched, self.unread.len());
                return Ok(memchr::memchr(*byte, &self.unread[from..]).map(|at| from + at..from + at + 1));
            }
            Terminator::Csv => {
                let mut is_quoted = false;
                let end = memchr::memchr2_iter(b'\n', b'"', &self.unread).find(|at| {
                    is_quoted ^= self.unread[*at] == b'"';
                    !is_quoted && self.unread[*at] == b'\n'
                });
                return Ok(end.map(|at| at - usize::from(self.unread[..at].ends_with(b"\r"))..at + 1));
            }
            Terminator::BlankLines => {
                self.unread.skip(newlines(&self.unread));
                memchr::memmem::find(&self.unread, b"\n\n").map(|at| at..at + newlines(&self.unread[at..]))
            }
            Terminator::Regex(regex) => {
                // The byte before keeps `^` from matching anywhere but at the start of the file.
                let text = self.unread.widened();
                let lead = text.len() - self.unread.len();
                find_nonempty(regex, &text, lead)?.map(|end| end.start - lead..end.end - lead)
            }
        };
        // A terminator that reaches the end of the buffer may go on in the next piece.
        Ok(open_ended.filter(|end| self.has_ended || end.end < self.unread.len()))
    }

    pub async fn fill(&mut self) -> Result<(), Errno> {
        let mut buffer = self.unread.widened().to_vec();
        let lead = buffer.len() - self.unread.len();
        // A long record at least doubles, which keeps copying and searching linear.
        let wanted = if buffer.len() > CHUNK { 2 * buffer.len() } else { buffer.len() + 1 };
        while !self.has_ended && buffer.len() < wanted {
            self.has_ended = self.file.read(&mut buffer, CHUNK).await? == 0;
        }
        self.unread = buffer.into();
        self.unread.skip(lead);
        Ok(())
    }
}
