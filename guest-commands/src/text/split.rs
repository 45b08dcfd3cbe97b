//! `split`.

use guest_toolkit::prelude::*;

use crate::common::operands::{at_most, curly, open_for_reading, positive};
use crate::common::portion::Portion;
use crate::common::{number, size};

/// Cut FILE into pieces of 1000 lines, named PREFIXaa, PREFIXab and so on. PREFIX defaults to `x`.
#[derive(Args)]
#[command(synopsis = "[OPTION]... [FILE [PREFIX]]", number = "lines")]
pub struct Split {
    /// Put N lines in each piece.
    #[flag(short = 'l', long, value = "N")]
    lines: Option<BString>,
    /// Put SIZE bytes in each piece.
    #[flag(short = 'b', long, value = "SIZE")]
    bytes: Option<BString>,
    /// Put as many whole lines in each piece as fit in SIZE bytes.
    #[flag(short = 'C', long, value = "SIZE")]
    line_bytes: Option<BString>,
    /// Make N pieces: `N` of equal size, `l/N` of whole lines, `r/N` dealing lines out; `K/N` prints only the Kth.
    #[flag(short = 'n', long, value = "CHUNKS")]
    number: Option<BString>,
    /// With -n, make no empty pieces.
    #[flag(short = 'e', long)]
    elide_empty_files: bool,
    /// Number the pieces with digits.
    #[flag(short = 'd')]
    digits: bool,
    /// Like -d, starting at FROM.
    #[flag(long, value = "FROM", implicit = "0")]
    numeric_suffixes: Option<u64>,
    /// Number the pieces in hexadecimal.
    #[flag(short = 'x', long)]
    hex_suffixes: bool,
    /// Use N letters or digits.
    #[flag(short = 'a', long, value = "N")]
    suffix_length: Option<u32>,
    /// End each name with SUFFIX.
    #[flag(long, value = "SUFFIX")]
    additional_suffix: BString,
    /// Lines end with CHAR.
    #[flag(short = 't', long, value = "CHAR", default = "\n".into())]
    separator: BString,
    /// Feed each piece to a shell COMMAND, with its name in $FILE.
    #[flag(long, value = "COMMAND")]
    filter: Option<BString>,
    /// Print each name.
    #[flag(long)]
    verbose: bool,
    #[operands(value = "FILE", default = "-")]
    operands: Vec<BString>,
}

/// The pieces, written one after another.
struct Pieces<'a> {
    cx: &'a Context,
    options: &'a Split,
    alphabet: &'static [u8],
    /// `None` if names grow as they run out.
    suffix_length: Option<u32>,
    next_number: u64,
    current: Option<(File, Option<Process>)>,
}

impl Command for Split {
    async fn run(self, cx: &Context) -> Result {
        at_most(&self.operands, 2)?;
        if [&self.lines, &self.bytes, &self.line_bytes, &self.number].into_iter().flatten().count() > 1 {
            return Err(Error::usage("cannot split in more than one way"));
        }
        let terminator = match self.separator[..] {
            [byte] => byte,
            [b'\\', b'0'] => 0,
            _ => fail!("multi-character separator {}", curly(&self.separator)),
        };
        let size = |text: &BString| {
            size::parse(text)
                .filter(|&size| size > 0)
                .ok_or_else(|| format!("invalid number of bytes: {}", curly(text)))
        };
        let (mut input, mut pieces) = (open_for_reading(cx, &self.operands[0])?, Pieces::new(cx, &self));
        if let Some(chunks) = &self.number {
            pieces.by_chunks(&input.read_to_end().await?, chunks, terminator).await?;
        } else if let Some(text) = &self.line_bytes {
            pieces.by_line_bytes(&mut input, number::clamp(size(text)?), terminator).await?;
        } else if let Some(text) = &self.bytes {
            pieces.by_count(&mut input, Portion { count: size(text)?, sign: None, terminator: None }).await?;
        } else {
            let count = self.lines.as_ref().map_or(Ok(1000), |text| positive(text, "number of lines"))? as u64;
            pieces.by_count(&mut input, Portion { count, sign: None, terminator: Some(terminator) }).await?;
        }
        pieces.close().await
    }
}

impl<'a> Pieces<'a> {
    fn new(cx: &'a Context, options: &'a Split) -> Self {
        let alphabet: &[u8] = match (options.hex_suffixes, options.digits || options.numeric_suffixes.is_some()) {
            (true, _) => b"0123456789abcdef",
            (_, true) => b"0123456789",
            _ => b"abcdefghijklmnopqrstuvwxyz",
        };
        let next_number = options.numeric_suffixes.unwrap_or(0);
        let suffix_length = options
            .suffix_length
            .filter(|&length| length > 0)
            .map(|length| length.min(256))
            .or((next_number > 0).then_some(2));
        Pieces { cx, options, alphabet, suffix_length, next_number, current: None }
    }

    fn next_name(&mut self) -> Result<Vec<u8>> {
        let (base, mut number) = (self.alphabet.len() as u64, self.next_number);
        let (mut name, mut length) = (
            self.options.operands.get(1).map_or(b"x".to_vec(), |prefix| prefix.to_vec()),
            self.suffix_length.unwrap_or(2),
        );
        // The last letter announces longer suffixes, so that names stay in order.
        while let Some(beyond) = number
            .checked_sub((base - 1).saturating_mul(base.saturating_pow(length - 1)))
            .filter(|_| self.suffix_length.is_none())
        {
            name.extend(self.alphabet.last());
            (number, length) = (beyond, length + 1);
        }
        if number >= base.saturating_pow(length) {
            fail!("output file suffixes exhausted");
        }
        name.extend(
            (0..length).rev().map(|place| self.alphabet[(number / base.saturating_pow(place) % base) as usize]),
        );
        self.next_number += 1;
        Ok([&name[..], &self.options.additional_suffix].concat())
    }

    async fn close(&mut self) -> Result {
        let Some(child) = self.current.take().and_then(|(_, child)| child) else { return Ok(()) };
        match child.wait().await.status() {
            0 => Ok(()),
            status => Err(Error::Status(status, format!("exit {status} from the filter command"))),
        }
    }

    fn open(&mut self) -> Result<(File, Option<Process>)> {
        let (cx, name) = (self.cx, self.next_name()?);
        let Some(command) = &self.options.filter else {
            if self.options.verbose {
                writeln!(cx.stdout, "creating file {}", quote(&name));
            }
            if cx.canonicalize(&name).is_ok_and(|own| Ok(own) == cx.canonicalize(&self.options.operands[0])) {
                fail!("{} would overwrite input; aborting", quote(&name));
            }
            return Ok((cx.create(&name).context(quote_if_needed(&name))?, None));
        };
        let (child, (reader, writer), mut env) = (cx.fork()?, cx.pipe(), cx.env());
        env.set("FILE", name);
        child.set_env(env);
        child.set_file(0, reader)?;
        child.start_program(vec![b"/bin/sh".to_vec(), b"-c".to_vec(), command.to_vec()])?;
        cx.set_disposition(guest_kernel::Signal::PIPE, guest_kernel::Disposition::Ignore);
        Ok((writer, Some(child)))
    }

    /// Adds to the current piece, beginning one if need be.
    async fn write(&mut self, data: &[u8]) -> Result {
        let piece = match self.current.take() {
            Some(piece) => piece,
            None => self.open()?,
        };
        match self.current.insert(piece).0.write_all(data).await {
            Err(Errno::BrokenPipe) => Ok(()),
            result => result.context("write error"),
        }
    }

    async fn by_count(&mut self, input: &mut Reader, portion: Portion) -> Result {
        let mut left = portion;
        while !input.at_end().await? {
            let length = left.take_from(input.buffered());
            self.write(input.consume(length)).await?;
            if left.count == 0 {
                self.close().await?;
                left = portion;
            }
        }
        Ok(())
    }

    async fn by_line_bytes(&mut self, input: &mut Reader, size: usize, terminator: u8) -> Result {
        let mut used = 0;
        while let Some(line) = input.next_line(terminator).await? {
            for part in line.chunks(size) {
                if used + part.len() > size {
                    self.close().await?;
                    used = 0;
                }
                self.write(part).await?;
                used += part.len();
            }
        }
        Ok(())
    }

    async fn by_chunks(&mut self, text: &[u8], chunks: &[u8], terminator: u8) -> Result {
        let (mode, counts) =
            if let [mode @ (b'l' | b'r'), b'/', counts @ ..] = chunks { (*mode, counts) } else { (b'b', chunks) };
        let (only, count) = counts.split_once_str("/").map_or((None, counts), |(only, count)| (Some(only), count));
        let (only, count) =
            (only.map(|text| positive(text, "chunk number")).transpose()?, positive(count, "number of chunks")?);
        if only > Some(count) {
            fail!("invalid chunk number: {}", curly(counts));
        }
        self.suffix_length.get_or_insert((count - 1).max(1).ilog(self.alphabet.len()).max(1) + 1);
        let cut = |index: usize| match text.len() / count * index + index.min(text.len() % count) {
            even @ 1.. if mode == b'l' => {
                text[even - 1..].find_byte(terminator).map_or(text.len(), |length| even + length)
            }
            even => even,
        };
        for index in only.map_or(0..count, |only| only - 1..only) {
            let piece = match mode {
                b'r' => bstr::concat(text.split_inclusive(|&byte| byte == terminator).skip(index).step_by(count)),
                _ => text[cut(index)..cut(index + 1)].to_vec(),
            };
            self.cx.tick(1 + if mode == b'r' { text.len() as u32 / 64 } else { 0 }).await;
            if only.is_some() {
                self.cx.stdout.write_all(&piece).await?;
            } else if !(piece.is_empty() && self.options.elide_empty_files) {
                self.write(&piece).await?;
                self.close().await?;
            }
        }
        Ok(())
    }
}
