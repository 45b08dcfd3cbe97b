//! The stream of input values, read from the files in turn as if they were one.
use guest_kernel::{CHUNK, File, Process};

use super::options::Options;
use crate::json::Reader;
use crate::value::Value;

/// What can be had without reading more.
pub enum Next {
    Value(Value),
    Invalid(String),
    NeedsMore,
    End,
}

pub struct Input<'o> {
    options: &'o Options,
    opened: usize,
    file: Option<File>,
    pub name: Option<Value>,
    ended: bool,
    pub has_failed: bool,
    reader: Reader,
    /// With `--raw-input`, the unread text starts at `start`, and has no newline before `searched`.
    text: Vec<u8>,
    start: usize,
    searched: usize,
    raw_lines: usize,
    /// The reader's line count when the current file was opened.
    earlier_lines: usize,
    slurped: Option<Vec<Value>>,
}

impl<'o> Input<'o> {
    pub fn new(options: &'o Options) -> Self {
        Input {
            options,
            opened: 0,
            file: None,
            name: None,
            ended: false,
            has_failed: false,
            reader: Reader::new(options.stream, options.sequence),
            text: Vec::new(),
            start: 0,
            searched: 0,
            raw_lines: 0,
            earlier_lines: 0,
            slurped: options.slurp.then(Vec::new),
        }
    }

    pub fn line_number(&mut self) -> usize {
        (self.raw_lines + self.reader.lines_read()).saturating_sub(self.earlier_lines)
    }

    pub fn poll(&mut self) -> Next {
        if self.options.raw_input {
            return self.poll_text();
        }
        loop {
            match (self.reader.next_value(), &mut self.slurped) {
                (Ok(Some(value)), Some(values)) => values.push(value),
                (Ok(Some(value)), None) => return Next::Value(value),
                (Ok(None), _) if self.ended => {
                    return self.slurped.take().map_or(Next::End, |all| Next::Value(all.into()));
                }
                (Ok(None), _) => return Next::NeedsMore,
                (Err(problem), _) if self.options.stream_errors => {
                    return Next::Value(vec![problem.into(), self.reader.error_path()].into());
                }
                (Err(problem), _) => return Next::Invalid(problem),
            }
        }
    }

    fn poll_text(&mut self) -> Next {
        let newline = memchr::memchr(b'\n', &self.text[self.searched..]).filter(|_| !self.options.slurp);
        let end = newline.map_or(self.text.len(), |at| self.searched + at);
        self.searched = end + usize::from(newline.is_some());
        match newline {
            Some(_) => self.raw_lines += 1,
            None if !self.ended => return Next::NeedsMore,
            None if self.slurped.take().is_none() && self.start == end => return Next::End,
            None => {}
        }
        let start = std::mem::replace(&mut self.start, self.searched);
        Next::Value(Value::from_bytes(&self.text[start..end]))
    }

    /// Reads one more piece. A file that cannot be read is reported and skipped.
    pub async fn fill(&mut self, process: &Process) {
        let Some(file) = &self.file else { return self.open_next(process) };
        self.text.drain(..self.start);
        self.searched -= std::mem::take(&mut self.start);
        match file.read(&mut self.text, CHUNK).await {
            Ok(0) => self.file = None,
            Ok(_) if self.options.raw_input => {}
            Ok(_) => self.reader.feed(self.text.drain(..).as_slice()),
            Err(errno) => self.fail(process, &errno.to_string()),
        }
        process.tick(1024).await;
    }

    fn open_next(&mut self, process: &Process) {
        let path = match self.options.files.get(self.opened) {
            Some(path) => path.as_slice(),
            None if self.opened == 0 => b"-",
            None => {
                self.ended = true;
                return self.reader.end();
            }
        };
        self.opened += 1;
        self.earlier_lines += self.line_number();
        self.name = Some(Value::from_bytes(if path == b"-" { b"<stdin>" } else { path }));
        match if path == b"-" { process.file(0) } else { process.open(path) } {
            Ok(file) => self.file = Some(file),
            Err(errno) => {
                self.fail(process, &format!("Could not open file {}: {errno}", String::from_utf8_lossy(path)))
            }
        }
    }

    fn fail(&mut self, process: &Process, problem: &str) {
        (self.file, self.has_failed) = (None, true);
        super::complain(process, &format!("error: {problem}"));
    }
}
