//! `cmp`.
use guest_toolkit::prelude::*;

use crate::common::size;

/// Compare two files byte by byte.
#[derive(Args)]
#[command(synopsis = "[OPTION]... FILE1 [FILE2 [SKIP1 [SKIP2]]]", failure = 2)]
pub struct Cmp {
    /// Show the bytes that differ.
    #[flag(short = 'b', long)]
    print_bytes: bool,
    /// Skip this many bytes of both files; A:B skips A of the first and B of the second.
    #[flag(short = 'i', long, value = "SKIP")]
    ignore_initial: Option<BString>,
    /// List every difference.
    #[flag(short = 'l', long)]
    verbose: bool,
    /// Compare at most LIMIT bytes.
    #[flag(short = 'n', long, value = "LIMIT")]
    bytes: Option<BString>,
    /// Print nothing.
    #[flag(short = 's', long, long = "silent")]
    quiet: bool,
    #[operands(value = "FILE", required)]
    operands: Vec<BString>,
}

fn count(text: &[u8]) -> Result<u64> {
    size::parse_any_radix(text).ok_or_else(|| Error::usage(format!("invalid number of bytes {}", quote(text))))
}

fn visible(byte: u8) -> String {
    match byte {
        128.. => format!("M-{}", visible(byte - 128)),
        ..32 | 127 => format!("^{}", char::from(byte ^ 64)),
        _ => char::from(byte).into(),
    }
}

impl Cmp {
    async fn open(&self, cx: &Context, side: usize) -> Result<Reader> {
        let name = self.operands.get(side).map_or(&b"-"[..], |name| name);
        let mut reader =
            cx.reader(name).context(name.as_bstr()).map_err(|error| if self.quiet { Error::exit(2) } else { error })?;
        let from_flag = self.ignore_initial.as_ref().and_then(|both| both.split_str(":").take(side + 1).last());
        let mut skip = self.operands.get(side + 2).map(|it| it.as_slice()).or(from_flag).map_or(Ok(0), count)?;
        while skip > 0 && !reader.at_end().await? {
            skip -= reader.consume(skip.min(u32::MAX.into()) as usize).len() as u64;
        }
        Ok(reader)
    }

    fn describe(&self, left: u8, right: u8) -> String {
        match (self.print_bytes, self.verbose) {
            (false, _) => format!("{left:3o} {right:3o}"),
            (true, true) => format!("{left:3o} {:4} {right:3o} {}", visible(left), visible(right)),
            (true, false) => format!("{left:3o} {} {right:3o} {}", visible(left), visible(right)),
        }
    }
}

impl Command for Cmp {
    async fn run(self, cx: &Context) -> Result {
        cx.skim_files();
        if let Some(extra) = self.operands.get(4) {
            return Err(Error::usage(format!("extra operand {}", quote(extra))));
        }
        let limit = self.bytes.as_ref().map_or(Ok(u64::MAX), |limit| count(limit))?;
        let (mut left, mut right) = (self.open(cx, 0).await?, self.open(cx, 1).await?);
        let sizes =
            [&left, &right].map(|it| it.file().metadata()).into_iter().filter(Metadata::is_file).map(|it| it.size);
        let width = sizes.fold(limit.min(i64::MAX as u64), u64::min).to_string().len();
        let (mut done, mut lines, mut ends_line) = (0u64, 0, false);
        while done < limit {
            let ended = (left.at_end().await?, right.at_end().await?);
            if ended.0 != ended.1 && !self.quiet {
                let place = match (done, ends_line) {
                    (0, _) => "which is empty".into(),
                    _ if self.verbose => format!("after byte {done}"),
                    (_, true) => format!("after byte {done}, line {lines}"),
                    (_, false) => format!("after byte {done}, in line {}", lines + 1),
                };
                let name = if ended.0 { left.name() } else { right.name() };
                cx.warn(format!("EOF on {} {place}", crate::common::operands::curly(name)));
            }
            if ended.0 || ended.1 {
                return if ended.0 == ended.1 { Ok(()) } else { Err(Error::exit(1)) };
            }
            let available = (left.buffered().len().min(right.buffered().len()) as u64).min(limit - done) as usize;
            let (first, second) = (&left.buffered()[..available], &right.buffered()[..available]);
            let differences = (0..if first == second { 0 } else { available }).filter(|at| first[*at] != second[*at]);
            for at in differences {
                let (byte, shown) = (done + at as u64 + 1, self.describe(first[at], second[at]));
                cx.set_status(1);
                if self.quiet {
                    return Ok(());
                } else if !self.verbose {
                    let line = lines + memchr::memchr_iter(b'\n', &first[..at]).count() + 1;
                    let detail = if self.print_bytes { format!(" is {shown}") } else { String::new() };
                    let unit = if self.print_bytes || !cx.is_c_locale() { "byte" } else { "char" };
                    writeln!(
                        cx.stdout,
                        "{} {} differ: {unit} {byte}, line {line}{detail}",
                        left.name().as_bstr(),
                        right.name().as_bstr()
                    );
                    return Ok(());
                }
                writeln!(cx.stdout, "{byte:width$} {shown}");
            }
            (done, lines, ends_line) =
                (done + available as u64, lines + memchr::memchr_iter(b'\n', first).count(), first.ends_with(b"\n"));
            left.consume(available);
            right.consume(available);
            cx.stdout.drain().await?;
        }
        Ok(())
    }
}
