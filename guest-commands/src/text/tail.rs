//! `tail`.

use guest_toolkit::prelude::*;

use crate::common::duration;
use crate::common::operands::open_for_reading;
use crate::common::portion::{Banners, Portion};
use guest_kernel::CHUNK;
use guest_toolkit::args::choose;
use std::io::SeekFrom;

/// Print the last 10 lines of each FILE.
///
/// With no other option and at most one FILE, `-NUM` and `+NUM` stand for `-n NUM` and `-n +NUM`.
#[derive(Args)]
pub struct Tail {
    /// Print NUM lines; with +NUM, those from line NUM on.
    #[flag(short = 'n', long, value = "NUM")]
    lines: Option<Placed<BString>>,
    /// Count bytes instead. NUM may end in K, M or G.
    #[flag(short = 'c', long, value = "NUM")]
    bytes: Option<Placed<BString>>,
    /// Go on printing what is added.
    #[flag(short = 'f')]
    follow_descriptor: bool,
    /// Like -f; HOW is `descriptor`, or `name` to notice when a file is replaced.
    #[flag(long, value = "HOW", implicit = "descriptor")]
    follow: Option<BString>,
    /// The same as --follow=name --retry.
    #[flag(short = 'F')]
    follow_and_retry: bool,
    /// While following, wait for missing files to appear.
    #[flag(long)]
    retry: bool,
    /// Stop following when process PID has ended.
    #[flag(long, value = "PID")]
    pid: Vec<u32>,
    /// While following, look every N seconds.
    #[flag(short = 's', long, value = "N", default = "0.02".into())]
    sleep_interval: BString,
    /// Never print file names.
    #[flag(short = 'q', long, long = "silent")]
    quiet: Mark,
    /// Always print file names.
    #[flag(short = 'v', long)]
    verbose: Mark,
    /// Lines end with NUL.
    #[flag(short = 'z', long)]
    zero_terminated: bool,
    #[operands(value = "FILE")]
    files: Vec<BString>,
}

struct Followed<'a> {
    name: &'a [u8],
    file: Option<File>,
}

impl Command for Tail {
    /// Reads `-5`, `+5`, `-5c` and `-5f`.
    fn modernize(args: &[Vec<u8>]) -> Result<Option<Vec<Vec<u8>>>> {
        let Some(([sign @ (b'-' | b'+'), option @ ..], rest)) =
            args.split_first().map(|(first, rest)| (&first[..], rest))
        else {
            return Ok(None);
        };
        let (digits, letters) = option.split_at(option.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let Some(&first_digit) = digits.first() else { return Ok(None) };
        let is_alone = match rest {
            [dashes] | [dashes, _] if dashes == b"--" => true,
            [file] => !matches!(file[..], [b'-', _, ..]),
            _ => rest.is_empty(),
        };
        let (unit, follows) = letters.strip_suffix(b"f").map_or((letters, false), |unit| (unit, true));
        let (flag, unit): (&[u8], &[u8]) = match unit {
            b"" | b"l" if is_alone => (b"-n", b""),
            b"c" if is_alone => (b"-c", b""),
            b"b" if is_alone => (b"-c", b"b"),
            _ if *sign == b'+' => return Ok(None),
            _ => fail!("option used in invalid context -- {}", char::from(first_digit)),
        };
        let words = [[flag, &[*sign], digits, unit].concat()].into_iter().chain(follows.then(|| b"-f".to_vec()));
        Ok(Some(words.chain(rest.iter().cloned()).collect()))
    }

    async fn run(mut self, cx: &Context) -> Result {
        if self.files.is_empty() {
            self.files.push("-".into());
        }
        let portion = Portion::choose(&self.lines, &self.bytes, self.zero_terminated)?;
        if portion.sign != Some(b'+') {
            cx.skim_files();
        }
        let mut banners = Banners::new(self.quiet, self.verbose, self.files.len());
        let mut followed = Vec::new();
        for name in &self.files {
            let mut input = cx.or_report(open_for_reading(cx, name));
            if let Some(input) = &mut input {
                banners.print(cx, name);
                if portion.sign == Some(b'+') {
                    copy_from(cx, input, portion).await?
                } else {
                    copy_end(cx, input, portion).await?
                }
            }
            let file = input.map(|input| input.file().clone());
            if file
                .as_ref()
                .map_or(self.retry || self.follow_and_retry, |file| name != "-" || file.metadata().is_file())
            {
                followed.push(Followed { name, file });
            }
        }
        if self.follow_descriptor || self.follow_and_retry || self.follow.is_some() {
            self.follow(cx, &mut followed, &mut banners).await?;
        }
        Ok(())
    }
}

async fn copy_from(cx: &Context, input: &mut Reader, mut skipped: Portion) -> Result {
    skipped.count = skipped.count.saturating_sub(1);
    while let Some(chunk) = input.next_chunk().await? {
        cx.stdout.write_all(&chunk[skipped.take_from(chunk)..]).await?;
    }
    Ok(())
}

async fn copy_end(cx: &Context, input: &mut Reader, portion: Portion) -> Result {
    let metadata = input.file().metadata();
    let origin = if metadata.is_file() { Some(input.file().seek(SeekFrom::Current(0))?) } else { None };
    // A file is read from ever farther before its end, until that yields enough.
    let mut reach = CHUNK as u64;
    while let Some(start) =
        metadata.size.checked_sub(reach).filter(|&start| origin.is_some_and(|origin| start > origin))
    {
        input.file().seek(SeekFrom::Start(start))?;
        let data = input.read_to_end().await?;
        if let start @ 1.. = portion.start_at_end_of(&data) {
            return cx.stdout.write_all(&data[start..]).await;
        }
        reach *= 4;
    }
    if let Some(origin) = origin {
        input.file().seek(SeekFrom::Start(origin))?;
    }
    cx.stdout.write_all(&portion.hold_back(input, None).await?).await
}

impl Tail {
    async fn follow(&self, cx: &Context, followed: &mut [Followed<'_>], banners: &mut Banners) -> Result {
        if followed.is_empty() {
            return if cx.status() == 0 { Ok(()) } else { fail!("no files remaining") };
        }
        let by_name = self.follow.as_ref().map(|how| choose("--follow", how, &[("descriptor", false), ("name", true)]));
        let by_name = by_name.transpose()?.unwrap_or(self.follow_and_retry);
        let interval = duration::parse(&self.sleep_interval)?;
        let (mut current, mut data) = (followed.len() - 1, Vec::new());
        loop {
            let is_over = !self.pid.is_empty() && self.pid.iter().all(|&pid| cx.find_process(pid).is_err());
            for (index, source) in followed.iter_mut().enumerate() {
                source.refresh(cx, by_name)?;
                while let Some(file) = source.file.as_ref().filter(|file| file.is_readable())
                    && file.read(&mut data, CHUNK).await? > 0
                {
                    if std::mem::replace(&mut current, index) != index {
                        banners.print(cx, source.name);
                    }
                    cx.stdout.write_all(&std::mem::take(&mut data)).await?;
                }
            }
            if is_over {
                return Ok(());
            }
            cx.stdout.flush().await?;
            if !cx.stdout.file()?.has_reader() {
                return Err(Error::exit(141));
            }
            cx.sleep(interval).await;
            cx.tick(1).await;
        }
    }
}

impl Followed<'_> {
    /// Notices a file that has appeared, been replaced or been cut short.
    fn refresh(&mut self, cx: &Context, by_name: bool) -> Result {
        let known = self.file.as_ref().map(File::metadata);
        if (by_name || known.is_none())
            && let Ok(file) = cx.open(self.name)
            && known.is_none_or(|known| known.inode != file.metadata().inode)
        {
            let change = if known.is_some() { "been replaced" } else { "appeared" };
            cx.warn(format_args!("{} has {change};  following new file", quote(self.name)));
            self.file = Some(file);
        } else if let (Some(file), Some(known)) = (&self.file, known)
            && known.is_file()
            && known.size < file.seek(SeekFrom::Current(0))?
        {
            cx.warn(format_args!("{}: file truncated", quote_if_needed(self.name)));
            file.seek(SeekFrom::Start(0))?;
        }
        Ok(())
    }
}
