//! `head`.

use guest_toolkit::prelude::*;

use crate::common::operands::open_for_reading;
use crate::common::portion::{Banners, Portion};

/// Print the first 10 lines of each FILE.
#[derive(Args)]
#[command(number = "lines")]
pub struct Head {
    /// Print NUM lines; with -NUM, all but the last NUM.
    #[flag(short = 'n', long, value = "NUM")]
    lines: Option<Placed<BString>>,
    /// Count bytes instead. NUM may end in K, M or G.
    #[flag(short = 'c', long, value = "NUM")]
    bytes: Option<Placed<BString>>,
    /// Never print file names.
    #[flag(short = 'q', long, long = "silent")]
    quiet: Mark,
    /// Always print file names.
    #[flag(short = 'v', long)]
    verbose: Mark,
    /// Lines end with NUL.
    #[flag(short = 'z', long)]
    zero_terminated: bool,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

impl Command for Head {
    /// In `-3c`, the letter is a unit.
    fn modernize(args: &[Vec<u8>]) -> Result<Option<Vec<Vec<u8>>>> {
        let Some(([b'-', option @ ..], rest)) = args.split_first().map(|(first, rest)| (&first[..], rest)) else {
            return Ok(None);
        };
        let (digits, letters) = option.split_at(option.iter().take_while(|byte| byte.is_ascii_digit()).count());
        if digits.is_empty() || letters.is_empty() {
            return Ok(None);
        }
        let (mut words, mut flag, mut unit) = (Vec::new(), b"-n", None);
        for &letter in letters {
            match letter {
                b'c' => (flag, unit) = (b"-c", None),
                b'b' | b'k' | b'm' => (flag, unit) = (b"-c", Some(letter)),
                b'l' => flag = b"-n",
                b'q' | b'v' | b'z' => words.push(vec![b'-', letter]),
                _ => return Err(Error::Usage(format!("invalid trailing option -- {}", char::from(letter)))),
            }
        }
        words.push([flag, digits, unit.as_slice()].concat());
        Ok(Some([&words, rest].concat()))
    }

    async fn run(self, cx: &Context) -> Result {
        let portion = Portion::choose(&self.lines, &self.bytes, self.zero_terminated)?;
        if portion.sign != Some(b'-') {
            cx.skim_files();
        }
        let mut banners = Banners::new(self.quiet, self.verbose, self.files.len());
        for name in &self.files {
            let Some(mut input) = cx.or_report(open_for_reading(cx, name)) else { continue };
            banners.print(cx, name);
            if portion.sign == Some(b'-') {
                portion.hold_back(&mut input, Some(&cx.stdout)).await?;
            } else {
                copy_start(cx, &mut input, portion).await?;
            }
        }
        Ok(())
    }
}

async fn copy_start(cx: &Context, input: &mut Reader, mut left: Portion) -> Result {
    while left.count > 0 && !input.at_end().await? {
        let length = left.take_from(input.buffered());
        cx.stdout.write_all(input.consume(length)).await?;
    }
    // As in GNU head, the next reader goes on from here, except after lines from a pipe.
    if left.terminator.is_none() || input.file().metadata().is_file() {
        input.give_back();
    }
    Ok(())
}
