//! `iconv`.

use guest_toolkit::prelude::*;

use crate::common::operands;
use charset::{Charset, Decoded};

mod bulk;
mod charset;
mod transliterate;

/// Convert the FILEs from one character encoding to another.
///
/// After the target, `//TRANSLIT` approximates the characters that it lacks, and `//IGNORE` drops them.
#[derive(Args)]
pub struct Iconv {
    /// The input is in ENCODING instead of UTF-8.
    #[flag(short = 'f', long, value = "ENCODING", default = "UTF-8".into())]
    from_code: String,
    /// The output is in ENCODING instead of UTF-8.
    #[flag(short = 't', long, value = "ENCODING", default = "UTF-8".into())]
    to_code: String,
    /// Drop what cannot be converted.
    #[flag(short = 'c')]
    omit_invalid: bool,
    /// Write to FILE.
    #[flag(short = 'o', long, value = "FILE")]
    output: Option<BString>,
    /// List the encodings.
    #[flag(short = 'l', long)]
    list: bool,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

struct Converter {
    to: Charset,
    transliterates: bool,
    ignores: bool,
    /// Where the first input that had something dropped ended.
    dropped_before: Option<u64>,
    out: operands::Output,
}

impl Command for Iconv {
    async fn run(self, cx: &Context) -> Result {
        if self.list {
            charset::ALL.iter().for_each(|(name, _)| writeln!(cx.stdout, "{name}//"));
            return Ok(());
        }
        let find = |name: &str, direction| {
            Charset::named(name)
                .ok_or_else(|| format!("conversion {direction} `{name}' is not supported; `iconv -l` lists what is"))
        };
        let (from, to, options) =
            (find(&self.from_code, "from")?, find(&self.to_code, "to")?, self.to_code.to_uppercase());
        let out = operands::output(cx, self.output.as_ref())?;
        let mut converter = Converter {
            to,
            transliterates: options.contains("TRANSLIT"),
            ignores: self.omit_invalid || options.contains("IGNORE"),
            dropped_before: None,
            out,
        };
        for name in &self.files {
            let Some(mut input) =
                cx.or_report(cx.reader(name).context(format_args!("cannot open input file `{name}'")))
            else {
                continue;
            };
            let result = converter.convert(&mut input, from).await;
            converter.out.flush().await.and(result)?;
        }
        // The output may be an input, so one that lacks a file must not take its place.
        if cx.status() == 0 {
            converter.out.finish().await?;
        }
        match converter.dropped_before {
            Some(position) if !self.omit_invalid => fail!("illegal input sequence at position {position}"),
            _ => Ok(()),
        }
    }
}

impl Converter {
    async fn convert(&mut self, input: &mut Reader, mut from: Charset) -> Result {
        let (mut position, mut has_dropped) = (0u64, false);
        while input.fill().await? {
            let (length, is_stuck) = self.convert_some(input.buffered(), &mut from, &mut has_dropped);
            position += input.consume(length).len() as u64;
            if is_stuck {
                fail!("illegal input sequence at position {position}");
            }
            self.out.flush().await?;
        }
        self.dropped_before = self.dropped_before.or(has_dropped.then_some(position));
        if input.buffered().is_empty() {
            Ok(())
        } else {
            fail!("incomplete character or shift sequence at end of buffer")
        }
    }

    /// Gives how many bytes it took, and whether it stopped at something that it cannot convert.
    fn convert_some(&mut self, bytes: &[u8], from: &mut Charset, has_dropped: &mut bool) -> (usize, bool) {
        let (out, mut rest) = (&mut *self.out.buffer(), bytes);
        let mut left_at_next_block = rest.len();
        loop {
            if rest.len() <= left_at_next_block {
                let length = bulk::convert(&rest[..rest.len().min(bulk::BLOCK)], *from, self.to, out);
                rest = &rest[length..];
                if length > 0 {
                    continue;
                }
                left_at_next_block = rest.len().saturating_sub(bulk::BLOCK);
            }
            if rest.first_chunk::<8>().is_some_and(|start| start.is_ascii()) {
                rest = &rest[from.convert_ascii(rest, self.to, out)..];
            }
            let (is_done, length) = match from.decode(rest) {
                Decoded::Character(character, length) => {
                    let plain = || transliterate::to_ascii(character);
                    let is_done = self.to.encode(character, out)
                        || (self.transliterates && plain().chars().all(|plain| self.to.encode(plain, out)));
                    (is_done, length)
                }
                Decoded::Mark(length) => (true, length),
                Decoded::Invalid(length) => (false, length),
                Decoded::Incomplete => return (bytes.len() - rest.len(), false),
            };
            if !is_done && !self.ignores {
                return (bytes.len() - rest.len(), true);
            }
            *has_dropped |= !is_done;
            rest = &rest[length..];
        }
    }
}
