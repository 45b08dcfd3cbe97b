//! `dd`.

use guest_toolkit::prelude::*;

use crate::common::{number, operands::curly, size};
use guest_kernel::CHUNK;
use std::io::SeekFrom;

const CONVERSIONS: [&str; 9] = ["notrunc", "excl", "nocreat", "sync", "ucase", "lcase", "swab", "fsync", "fdatasync"];
const FLAGS: [&str; 8] =
    ["append", "fullblock", "count_bytes", "skip_bytes", "seek_bytes", "direct", "dsync", "nocache"];

/// Copy blocks of bytes.
///
/// Operands: `if=FILE`, `of=FILE`, `bs=`, `ibs=` and `obs=SIZE`, `count=`, `skip=` and `seek=BLOCKS`,
/// `conv=notrunc,excl,nocreat,sync,ucase,lcase,swab`, `iflag=fullblock,count_bytes,skip_bytes`,
/// `oflag=append,seek_bytes` and `status=none|noxfer|progress`.
#[derive(Args)]
pub struct Dd {
    #[operands(value = "KEY=VALUE")]
    operands: Vec<BString>,
}

/// How many whole and partial blocks went by.
#[derive(Default)]
struct Records {
    whole: u64,
    partial: u64,
    bytes: u64,
}

impl Command for Dd {
    async fn run(self, cx: &Context) -> Result {
        self.check()?;
        let (started, [input_size, output_size]) = (cx.monotonic(), [self.block_size("ibs")?, self.block_size("obs")?]);
        let open = |name: &[u8]| cx.open(name).context(format_args!("failed to open {}", quote(name)));
        let input = self.get("if").map_or_else(|| Ok(cx.file(0)?), open)?;
        let output = self.open_output(cx, self.distance("seek", output_size)?.unwrap_or(0))?;
        skip(&input, self.distance("skip", input_size)?.unwrap_or(0)).await?;
        let records = self.copy(&input, &output, input_size).await?;
        if self.get("status") != Some(b"none") {
            let Records { whole, partial, bytes } = records;
            let (whole_out, partial_out) = if self.get("bs").is_some() && !self.has("conv", "sync") {
                (whole, partial)
            } else {
                (bytes / output_size, (bytes % output_size).min(1))
            };
            cx.write_stderr(format!("{whole}+{partial} records in\n{whole_out}+{partial_out} records out\n"));
            if self.get("status") != Some(b"noxfer") {
                cx.write_stderr(format!("{bytes} bytes copied, {:.6} s\n", (cx.monotonic() - started).as_secs_f64()));
            }
        }
        Ok(())
    }
}

impl Dd {
    fn values(&self, key: &str) -> impl Iterator<Item = &[u8]> {
        self.operands.iter().filter_map(move |operand| operand.strip_prefix(key.as_bytes())?.strip_prefix(b"="))
    }

    fn get(&self, key: &str) -> Option<&[u8]> {
        self.values(key).last()
    }

    fn has(&self, key: &str, word: &str) -> bool {
        self.values(key).flat_map(|list| list.split_str(",")).any(|given| given == word.as_bytes())
    }

    fn check(&self) -> Result {
        for operand in &self.operands {
            let (key, value) = operand.split_once_str("=").unwrap_or_default();
            let words: &[&str] = match key {
                b"if" | b"of" | b"bs" | b"ibs" | b"obs" | b"count" | b"skip" | b"seek" => continue,
                b"conv" => &CONVERSIONS,
                b"iflag" | b"oflag" => &FLAGS,
                b"status" => &["none", "noxfer", "progress"],
                _ => return Err(Error::Usage(format!("unrecognized operand {}", curly(operand)))),
            };
            if let Some(word) = value.split_str(",").find(|word| !words.iter().any(|known| known.as_bytes() == *word)) {
                return Err(Error::Usage(format!("invalid value of {}: {}", key.as_bstr(), curly(word))));
            }
        }
        Ok(())
    }

    fn block_size(&self, key: &str) -> Result<u64> {
        let text = self.get("bs").or(self.get(key)).unwrap_or(b"512");
        Ok(product(text).filter(|&size| size > 0).ok_or_else(|| format!("invalid number: {}", curly(text)))?)
    }

    fn is_in_bytes(&self, key: &str) -> bool {
        let flag = format!("{key}_bytes");
        self.get(key).is_some_and(|text| text.ends_with(b"B")) || self.has("iflag", &flag) || self.has("oflag", &flag)
    }

    /// The value of `count`, `skip` or `seek`, in bytes.
    fn distance(&self, key: &str, block_size: u64) -> Result<Option<u64>> {
        let Some(text) = self.get(key) else { return Ok(None) };
        let count = product(text)
            .or_else(|| product(text.strip_suffix(b"B")?))
            .ok_or_else(|| format!("invalid number: {}", curly(text)))?;
        Ok(Some(if self.is_in_bytes(key) { count } else { count.saturating_mul(block_size) }))
    }

    fn open_output(&self, cx: &Context, start: u64) -> Result<Writer> {
        let mut flags = OpenFlags::WRITE;
        flags.set(OpenFlags::CREATE, !self.has("conv", "nocreat"));
        flags.set(OpenFlags::EXCLUSIVE, self.has("conv", "excl"));
        flags.set(OpenFlags::APPEND, self.has("oflag", "append"));
        let open =
            |name: &[u8]| cx.open_with(name, flags, 0o666).context(format_args!("failed to open {}", quote(name)));
        let file = self.get("of").map_or_else(|| Ok(cx.file(1)?), open)?;
        if self.get("of").is_some() && file.metadata().is_file() && !self.has("conv", "notrunc") {
            file.set_len(start).context("failed to truncate")?;
        }
        if start > 0 {
            file.seek(SeekFrom::Current(i64::try_from(start).unwrap_or(i64::MAX))).context("cannot seek")?;
        }
        Ok(Writer::new(file))
    }

    async fn copy(&self, input: &File, output: &Writer, block_size: u64) -> Result<Records> {
        let (mut left, mut records) = (self.distance("count", block_size)?.unwrap_or(u64::MAX), Records::default());
        // As with a real pipe, a short read is a block, unless whole ones were asked for.
        let waits = self.has("iflag", "fullblock") || input.metadata().kind != Kind::Fifo;
        let [pads, raises, lowers, swaps] = ["sync", "ucase", "lcase", "swab"].map(|word| self.has("conv", word));
        let mut data = Vec::new();
        while left > 0 {
            let (wanted, mut got) = (left.min(block_size), 0);
            while got < wanted
                && (got == 0 || waits)
                && input.read(&mut data, number::clamp(wanted - got).min(CHUNK)).await.context("error reading")? > 0
            {
                data.iter_mut().filter(|_| raises).for_each(u8::make_ascii_uppercase);
                data.iter_mut().filter(|_| lowers).for_each(u8::make_ascii_lowercase);
                data.chunks_mut(2).filter(|_| swaps).for_each(<[u8]>::reverse);
                output.write_all(&data).await?;
                got += data.len() as u64;
                data.clear();
            }
            if got == 0 {
                break;
            }
            *if got == block_size { &mut records.whole } else { &mut records.partial } += 1;
            for _ in (got..block_size).take_while(|_| pads) {
                output.write_all(&[0]).await?;
            }
            records.bytes += if pads { block_size } else { got };
            left -= wanted;
            if !input.is_readable() {
                output.flush().await?;
            }
        }
        output.flush().await.and(Ok(records))
    }
}

/// Reads `4K` or `2x512`.
fn product(text: &[u8]) -> Option<u64> {
    text.split_str("x").try_fold(1u64, |product, factor| product.checked_mul(size::parse(factor)?))
}

async fn skip(input: &File, mut count: u64) -> Result {
    if input.seek(SeekFrom::Current(i64::try_from(count).unwrap_or(i64::MAX))).is_err() {
        while count > 0
            && let length @ 1.. = input.read(&mut Vec::new(), number::clamp(count).min(CHUNK)).await?
        {
            count -= length as u64;
        }
    }
    Ok(())
}
