//! `bzip2`, `xz`, `zstd`, and the commands that undo them.
mod bzip2;
mod xz;
mod zstd;

use guest_toolkit::prelude::*;

/// Replace each FILE by its form in bzip2, xz or zstd, or the reverse.
///
/// bunzip2, unxz and unzstd imply -d; bzcat, xzcat and zstdcat imply -dc. zstd keeps FILE, and goes no higher than level 3.
#[derive(Args)]
#[command(number = "level")]
pub struct Compress {
    /// Write to standard output, and keep the files.
    #[flag(short = 'c', long, long = "to-stdout")]
    stdout: bool,
    /// Decompress.
    #[flag(short = 'd', long, long = "uncompress")]
    decompress: bool,
    /// Compress, whatever the command is called.
    #[flag(short = 'z', long)]
    compress: bool,
    /// Overwrite files; with -dc, pass on data that is not compressed.
    #[flag(short = 'f', long)]
    force: bool,
    /// Keep the input files.
    #[flag(short = 'k', long)]
    keep: bool,
    /// For zstd: remove the input files.
    #[flag(long)]
    rm: bool,
    /// For zstd: write to FILE.
    #[flag(short = 'o', value = "FILE")]
    output: Option<BString>,
    /// Check compressed files.
    #[flag(short = 't', long)]
    test: bool,
    /// Report on each file.
    #[flag(short = 'v', long)]
    verbose: bool,
    /// Compress with this effort, up to 9; also written -1 to -9.
    #[flag(long, value = "NUM", default = 9)]
    level: u32,
    /// Has no effect: there is one thread.
    #[flag(short = 'T', long = "threads", value = "NUM")]
    _threads: usize,
    /// These do not change what the files hold.
    #[flag(
        short = 'q',
        short = 'e',
        long = "quiet",
        long = "extreme",
        long = "best",
        long = "ultra",
        long = "no-progress",
        long = "check",
        long = "single-thread"
    )]
    _tuning: bool,
    /// Nor do these.
    #[flag(long = "fast", long = "long", value = "NUM", implicit = "0")]
    _speed: usize,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Bzip2,
    Xz,
    Zstd,
}

impl Format {
    /// The format of data that starts with these bytes, of which six are enough.
    pub fn of(start: &[u8]) -> Option<Format> {
        match start {
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Some(Format::Bzip2),
            _ if start.starts_with(zstd::MAGIC) || zstd::is_skippable(start) => Some(Format::Zstd),
            _ => start.starts_with(xz::MAGIC).then_some(Format::Xz),
        }
    }

    pub fn command(self) -> &'static str {
        match self {
            Format::Bzip2 => "bzip2",
            Format::Xz => "xz",
            Format::Zstd => "zstd",
        }
    }

    /// Each suffix, the usual one first, and what replaces it.
    pub fn suffixes(self) -> &'static [(&'static str, &'static str)] {
        match self {
            Format::Bzip2 => &[(".bz2", ""), (".bz", ""), (".tbz2", ".tar"), (".tbz", ".tar")],
            Format::Xz => &[(".xz", ""), (".txz", ".tar")],
            Format::Zstd => &[(".zst", ""), (".tzst", ".tar")],
        }
    }
}

/// At least `count` bytes, unless the input ends first. They stay unread.
async fn peek(input: &mut Reader, count: usize) -> Result<&[u8]> {
    while input.buffered().len() < count && input.fill().await? {}
    Ok(input.buffered())
}

async fn emit(output: Option<&Writer>, data: &[u8]) -> Result {
    for (output, piece) in
        output.into_iter().flat_map(|it| data.chunks(guest_kernel::CHUNK).map(move |piece| (it, piece)))
    {
        output.write_all(piece).await?;
    }
    Ok(())
}

impl Command for Compress {
    async fn run(mut self, cx: &Context) -> Result {
        let named = [Format::Xz, Format::Zstd].into_iter().find(|format| cx.name().contains(format.command()));
        let format = named.unwrap_or(Format::Bzip2);
        if format == Format::Zstd {
            self.keep |= !self.rm;
            self.force |= cx.name() == "zstdcat";
        } else if self.rm || self.output.is_some() {
            return Err(Error::usage("--rm and -o are options of zstd"));
        }
        if self.output.is_some() && self.files.len() > 1 {
            return Err(Error::usage("-o takes one input; use -c and redirect the output"));
        }
        self.stdout |= self.output.take_if(|name| name == "-").is_some();
        self.stdout |= cx.name().ends_with("cat");
        self.decompress = self.test || (!self.compress && (self.decompress || cx.name() != format.command()));
        if self.level > 9 && format != Format::Zstd {
            return Err(Error::usage("the level must be at most 9"));
        }
        for name in &self.files {
            let shown = if name == "-" { b"(stdin)".as_bstr() } else { name.as_bstr() };
            match self.convert(cx, format, name).await {
                Ok(()) if self.verbose => cx.write_stderr(format!("  {shown}: done\n")),
                Ok(()) => {}
                Err(error) => {
                    cx.warn(format!("{shown}: {error}"));
                    cx.set_status(cx.status().max(1));
                }
            }
        }
        Ok(())
    }
}

impl Compress {
    async fn convert(&self, cx: &Context, format: Format, name: &[u8]) -> Result {
        let mut input = cx.reader(name)?;
        if let Some(target) = self.output.as_ref().filter(|it| cx.stat(it).is_ok_and(|found| !found.is_file())) {
            let output = Writer::new(cx.create(target)?);
            self.pump(cx, format, &mut input, Some(&output)).await?;
            return output.flush().await;
        }
        if self.test || (self.output.is_none() && (self.stdout || name == b"-")) {
            return self.pump(cx, format, &mut input, (!self.test).then_some(&cx.stdout)).await;
        }
        let (metadata, suffixes) = (input.file().metadata(), format.suffixes());
        let plain = suffixes
            .iter()
            .find_map(|(packed, plain)| Some([name.strip_suffix(packed.as_bytes())?, plain.as_bytes()].concat()));
        let target = match (self.decompress, plain) {
            _ if let Some(target) = &self.output => target.to_vec(),
            _ if !metadata.is_file() || (cx.lstat(name)?.is_symlink() && !self.force) => {
                fail!("Not a regular file, skipping")
            }
            (true, Some(plain)) => plain,
            (true, None) if format == Format::Bzip2 => [name, b".out"].concat(),
            (true, None) => fail!("Filename has an unknown suffix, skipping"),
            (false, Some(_)) if format != Format::Zstd => {
                fail!("File already has a compressed file's suffix, skipping")
            }
            (false, _) => [name, suffixes[0].0.as_bytes()].concat(),
        };
        if cx.lstat(&target).is_ok() && !self.force {
            fail!("Output file {} already exists", target.as_bstr());
        }
        let replacement =
            Replacement::of_name(cx, &target, if metadata.is_file() { metadata.mode } else { 0o666 & !cx.umask() })?;
        let output = Writer::new(replacement.file().clone());
        self.pump(cx, format, &mut input, Some(&output)).await?;
        output.flush().await?;
        replacement.commit()?;
        if !metadata.is_file() || name == b"-" {
            return Ok(());
        }
        cx.set_times(&target, true, Some(metadata.accessed), Some(metadata.modified))?;
        if self.keep { Ok(()) } else { Ok(cx.unlink(name)?) }
    }

    async fn pump(&self, cx: &Context, format: Format, input: &mut Reader, output: Option<&Writer>) -> Result {
        let is_recognised = Format::of(peek(input, xz::MAGIC.len()).await?) == Some(format);
        let unpacked = match (format, self.decompress) {
            (Format::Bzip2, false) => return bzip2::pack(cx, input, output, self.level.max(1)).await,
            (Format::Xz, false) => return xz::pack(cx, input, output, self.level).await,
            (Format::Zstd, false) => return zstd::pack(cx, input, output, self.level).await,
            (Format::Zstd, _) if is_recognised => zstd::unpack(cx, input, output).await,
            (Format::Bzip2, _) if is_recognised => bzip2::unpack(cx, input, output).await,
            (Format::Xz, _) if is_recognised => xz::unpack(cx, input, output).await,
            _ if self.force && self.stdout => {
                while let Some(chunk) = input.next_chunk().await? {
                    emit(output, chunk).await?;
                }
                Ok(())
            }
            _ => Err("File format not recognized".to_owned().into()),
        };
        // bzip2 has a status of its own for bad data.
        unpacked.inspect_err(|_| cx.set_status(if format == Format::Bzip2 { 2 } else { 1 }))
    }
}

fn corrupt() -> Error {
    "Compressed data is corrupt or cut short".to_owned().into()
}
