//! `read`.

use std::task::Poll;
use std::time::Duration;

use guest_kernel::{CHUNK, Errno, File, Process};

use super::Args;
use super::flags::Flags;
use crate::context::Context;
use crate::exec::Interpreter;
use crate::expand;
use crate::expand::Separators;
use crate::flow::Flow;
use crate::io::Io;
use crate::limits::MAX_TEXT;
use crate::text::{parse_integer, show};
use crate::variables;

/// 128 plus `SIGALRM`.
const TIMED_OUT: u8 = 142;

/// How much to read.
struct Extent {
    delimiter: Option<u8>,
    characters: Option<usize>,
    raw: bool,
    /// Every byte is a character.
    bytewise: bool,
}

#[derive(Default)]
struct Line {
    text: Vec<u8>,
    /// The offsets of the bytes that followed a backslash, in order.
    escaped: Vec<usize>,
}

pub async fn read(shell: &mut Interpreter, args: Args<'_>) -> Flow {
    let flags = Flags::parse(&mut shell.cx.io, args, "ersa:d:i:n:N:p:t:u:")?;
    let file = input_file(&mut shell.cx.io, &shell.cx.process, &flags)?;
    let characters = count(&mut shell.cx.io, flags.value(b'N').or(flags.value(b'n')), "invalid number")?;
    let extent = Extent {
        delimiter: (!flags.has(b'N')).then(|| delimiter(&flags)),
        characters,
        raw: flags.has(b'r'),
        bytewise: characters.is_some() && shell.cx.state.variables.has_byte_locale(),
    };
    let timeout = match flags.value(b't') {
        Some(text) => Some(duration(&mut shell.cx.io, text)?),
        None => shell.cx.state.variables.text(b"TMOUT").and_then(seconds).filter(|timeout| !timeout.is_zero()),
    };
    if timeout == Some(Duration::ZERO) {
        // A writer that has been started but has not run yet would have written by now on a real system.
        shell.cx.process.yield_now().await;
        return Ok(u8::from(!file.is_readable()));
    }
    // A bad first name leaves the input unread.
    if let Some(name) = flags.operands.first().filter(|name| !name.ends_with(b"]")) {
        check_name(&mut shell.cx.io, name)?;
    }
    let mut line = Line::default();
    let status = read_in_time(shell, &file, &extent, timeout, &mut line).await?;
    shell.cx.check_size(line.text.len())?;
    let separators = if flags.has(b'N') { Separators::new(b"") } else { Separators::of(&shell.cx.state.variables) };
    let mut fields = Fields { line: &line, at: 0, separators };
    fields.skip_white();
    match (flags.value(b'a'), flags.operands) {
        (Some(name), _) if variables::is_associative(&shell.cx, name) => {
            return shell.cx.io.fail(format_args!("{}: not an indexed array", show(name)));
        }
        (Some(name), _) => {
            check_name(&mut shell.cx.io, name)?;
            variables::set_list(
                &mut shell.cx,
                name,
                std::iter::from_fn(|| (fields.at < line.text.len()).then(|| fields.next().to_vec())),
            )?;
        }
        (None, []) => variables::set(&mut shell.cx, b"REPLY", &line.text)?,
        (None, [names @ .., last]) => {
            for name in names {
                assign(&mut shell.cx, name, fields.next()).await?;
            }
            assign(&mut shell.cx, last, fields.rest()).await?;
        }
    }
    Ok(status)
}

#[inline]
async fn assign(cx: &mut Context, target: &[u8], text: &[u8]) -> Flow<()> {
    expand::step(cx, |cx| variables::assign_named(cx, target, text)).await
}

pub(super) fn check_name(io: &mut Io, name: &[u8]) -> Flow<()> {
    if crate::syntax::tokens::is_name(name) {
        Ok(())
    } else {
        io.fail(format_args!("`{}': not a valid identifier", show(name)))
    }
}

pub(super) fn delimiter(flags: &Flags) -> u8 {
    flags.value(b'd').map_or(b'\n', |text| text.first().copied().unwrap_or(0))
}

pub(super) fn count(io: &mut Io, text: Option<&[u8]>, complaint: &str) -> Flow<Option<usize>> {
    let Some(text) = text else { return Ok(None) };
    match parse_integer(text) {
        Some(count @ 0..) => Ok(Some(count.try_into().unwrap_or(usize::MAX))),
        _ => io.fail(format_args!("{}: {complaint}", show(text))),
    }
}

pub(super) fn input_file(io: &mut Io, process: &Process, flags: &Flags) -> Flow<File> {
    let descriptor = count(io, flags.value(b'u'), "invalid file descriptor specification")?.unwrap_or(0);
    let file = process.file(descriptor.try_into().unwrap_or(u32::MAX));
    file.or_else(|errno| io.fail(format_args!("{descriptor}: invalid file descriptor: {errno}")))
}

fn seconds(text: &[u8]) -> Option<Duration> {
    Duration::try_from_secs_f64(if text.is_empty() { 0.0 } else { show(text).parse().ok()? }).ok()
}

fn duration(io: &mut Io, text: &[u8]) -> Flow<Duration> {
    seconds(text).map_or_else(|| io.fail(format_args!("{}: invalid timeout specification", show(text))), Ok)
}

/// Fills `line`, running traps as their signals arrive, and gives the status.
async fn read_in_time(
    shell: &mut Interpreter,
    file: &File,
    extent: &Extent,
    timeout: Option<Duration>,
    line: &mut Line,
) -> Flow {
    let mut timer = timeout.map(|timeout| shell.cx.process.sleep(timeout));
    let finished = {
        let mut reading = std::pin::pin!(line.fill(file, extent));
        loop {
            let either = std::future::poll_fn(|context| match reading.as_mut().poll(context) {
                Poll::Pending => {
                    timer.as_mut().map_or(Poll::Pending, |timer| std::pin::Pin::new(timer).poll(context).map(|()| None))
                }
                done => done.map(Some),
            });
            match shell.cx.run.traps.unless_signalled(&shell.cx.process, either).await? {
                Ok(finished) => break finished,
                Err(_) => shell.run_signal_traps().await?,
            }
        }
    };
    match finished {
        None => Ok(TIMED_OUT),
        Some(Ok(complete)) => Ok(u8::from(!complete)),
        Some(Err(errno)) => shell.cx.io.fail(format_args!("read error: 0: {errno}")),
    }
}

impl Line {
    /// Returns false if the file ended first.
    async fn fill(&mut self, file: &File, extent: &Extent) -> Result<bool, Errno> {
        if let (Some(delimiter), None) = (extent.delimiter, extent.characters)
            && delimiter != b'\\'
        {
            while file.read_until(delimiter, &mut self.text, CHUNK).await? > 0
                && self.text.len() <= MAX_TEXT
                && self.text.last() != Some(&delimiter)
            {}
            let complete = self.text.pop_if(|last| *last == delimiter).is_some();
            if memchr::memchr2(0, if extent.raw { 0 } else { b'\\' }, &self.text).is_none() {
                return Ok(complete);
            }
            let mut seen = std::mem::take(&mut self.text);
            seen.extend(complete.then_some(delimiter));
            return self.fill_slowly(file, extent, seen).await;
        }
        self.fill_slowly(file, extent, Vec::new()).await
    }

    /// Goes byte by byte, through `pending` and then the file.
    async fn fill_slowly(&mut self, file: &File, extent: &Extent, mut pending: Vec<u8>) -> Result<bool, Errno> {
        let (mut at, mut characters, mut continuations, mut escaping) = (0, 0, 0, false);
        while (continuations > 0 || extent.characters.is_none_or(|wanted| characters < wanted))
            && self.text.len() <= MAX_TEXT
        {
            if at == pending.len() {
                pending.clear();
                at = 0;
                if file.read(&mut pending, 1).await? == 0 {
                    return Ok(false);
                }
            }
            let (byte, escaped) = (pending[at], std::mem::take(&mut escaping));
            at += 1;
            match byte {
                b'\n' if escaped => {}
                b'\\' if !escaped && !extent.raw => escaping = true,
                _ if !escaped && Some(byte) == extent.delimiter => break,
                0 => {}
                _ => {
                    self.escaped.extend(escaped.then_some(self.text.len()));
                    self.text.push(byte);
                    let continues = continuations > 0 && byte & 0xC0 == 0x80;
                    characters += usize::from(!continues);
                    continuations = if extent.bytewise {
                        0
                    } else if continues {
                        continuations - 1
                    } else {
                        byte.leading_ones().saturating_sub(1)
                    };
                }
            }
        }
        Ok(true)
    }
}

/// Takes the fields of a line one at a time.
struct Fields<'a> {
    line: &'a Line,
    at: usize,
    separators: Separators,
}

impl<'a> Fields<'a> {
    fn is_escaped(&self, at: usize) -> bool {
        self.line.escaped.binary_search(&at).is_ok()
    }

    fn is_white(&self, at: usize) -> bool {
        self.line.text.get(at).is_some_and(|&byte| self.separators.is_white(byte)) && !self.is_escaped(at)
    }

    fn skip_white(&mut self) {
        while self.is_white(self.at) {
            self.at += 1;
        }
    }

    /// The offset and length of the next separator that is not escaped.
    fn separator(&self, limit: usize) -> Option<(usize, usize)> {
        let mut from = self.at;
        loop {
            let (offset, length) = self.separators.find(self.line.text.get(from..limit.min(self.line.text.len()))?)?;
            if !self.is_escaped(from + offset) {
                return Some((from + offset, length));
            }
            from += offset + length;
        }
    }

    fn next(&mut self) -> &'a [u8] {
        let start = self.at;
        let end = self.separator(usize::MAX).map_or(self.line.text.len(), |(at, _)| at);
        self.at = end;
        self.skip_white();
        if let Some((_, length)) = self.separator(self.at + 4).filter(|(at, _)| *at == self.at) {
            self.at += length;
            self.skip_white();
        }
        &self.line.text[start..end]
    }

    /// All that is left, for the last name. A lone field loses the separator after it.
    fn rest(&mut self) -> &'a [u8] {
        let (start, field) = (self.at, self.next());
        if self.at == self.line.text.len() {
            return field;
        }
        // Here even escaped blanks are trimmed.
        let end = (start..self.line.text.len())
            .rfind(|&at| !self.separators.is_white(self.line.text[at]))
            .map_or(start, |last| last + 1);
        &self.line.text[start..end]
    }
}
