//! `gzip`, `gunzip` and `zcat`.
use guest_toolkit::prelude::*;

use super::deflate::{Header, Packer, Unpacker, cost};
use crate::common::walk::{Step, Walk};

const SECOND: i128 = 1_000_000_000;
const TRAILER_LENGTH: u64 = 8;

/// Replace each FILE by its compressed form, or the reverse.
///
/// gunzip is gzip -d, and zcat is gzip -dc.
#[derive(Args)]
#[command(number = "level")]
pub struct Gzip {
    /// Write to standard output, and keep the files.
    #[flag(short = 'c', long, long = "to-stdout")]
    stdout: bool,
    /// Decompress.
    #[flag(short = 'd', long, long = "uncompress")]
    decompress: bool,
    /// Overwrite files; with -dc, pass on data that is not compressed.
    #[flag(short = 'f', long)]
    force: bool,
    /// Keep the input files.
    #[flag(short = 'k', long)]
    keep: bool,
    /// Show the sizes of compressed files.
    #[flag(short = 'l', long)]
    list: bool,
    /// Check compressed files.
    #[flag(short = 't', long)]
    test: bool,
    /// Do not store the original name and time.
    #[flag(short = 'n', long)]
    no_name: bool,
    /// Restore them when decompressing.
    #[flag(short = 'N', long)]
    name: bool,
    /// Print no warnings.
    #[flag(short = 'q', long)]
    quiet: bool,
    /// Report on each file.
    #[flag(short = 'v', long)]
    verbose: bool,
    /// Go through directories.
    #[flag(short = 'r', long)]
    recursive: bool,
    /// End the names of compressed files with SUFFIX.
    #[flag(short = 'S', long, value = "SUFFIX", default = BString::from(".gz"))]
    suffix: BString,
    /// Compress with this effort, from 1 to 9; also written -1 to -9.
    #[flag(long, value = "NUM", default = 6)]
    level: u32,
    /// The same as -1.
    #[flag(long)]
    fast: bool,
    /// The same as -9.
    #[flag(long)]
    best: bool,
    /// These do not change what the files hold.
    #[flag(long = "rsyncable", long = "synchronous")]
    _tuning: bool,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

/// The sizes of one file: as it was, as deflate data, and with gzip's header and trailer.
#[derive(Clone, Copy, Default)]
struct Sizes {
    plain: u64,
    packed: u64,
    whole: u64,
}

impl Sizes {
    fn ratio(&self) -> String {
        format!("{:5.1}%", if self.plain == 0 { 0.0 } else { 100.0 * (1.0 - self.packed as f64 / self.plain as f64) })
    }

    fn list(&self, cx: &Context, name: &[u8]) {
        writeln!(cx.stdout, "{:19} {:19} {} {}", self.whole, self.plain, self.ratio(), name.as_bstr());
    }
}

impl Command for Gzip {
    async fn run(mut self, cx: &Context) -> Result {
        self.stdout |= cx.name() == "zcat";
        self.decompress |= cx.name() != "gzip" || self.list || self.test;
        self.level = if self.fast {
            1
        } else if self.best {
            9
        } else {
            self.level
        };
        if !(1..=9).contains(&self.level) || self.suffix.is_empty() {
            return Err(Error::usage("the level must be from 1 to 9, and the suffix not empty"));
        }
        let mut listed = Vec::new();
        for operand in &self.files {
            for name in self.expand(cx, operand).await {
                match self.convert(cx, &name).await {
                    Ok(Some(sizes)) if self.list => {
                        if listed.is_empty() && !self.quiet {
                            writeln!(cx.stdout, "{:>19} {:>19}  ratio uncompressed_name", "compressed", "uncompressed");
                        }
                        sizes.list(
                            cx,
                            &self.plain_name(&name).unwrap_or(if name == b"-" { b"stdout".into() } else { name }),
                        );
                        listed.push(sizes);
                    }
                    Ok(_) => {}
                    Err(error) => fail_on(cx, &name, &error),
                }
            }
        }
        if listed.len() > 1 && !self.quiet {
            let sum = |part: fn(&Sizes) -> u64| listed.iter().map(part).sum();
            Sizes { plain: sum(|it| it.plain), packed: sum(|it| it.packed), whole: sum(|it| it.whole) }
                .list(cx, b"(totals)");
        }
        Ok(())
    }
}

fn fail_on(cx: &Context, name: &[u8], problem: &dyn std::fmt::Display) {
    cx.write_stderr(format!("gzip: {}: {problem}\n", if name == b"-" { b"stdin" } else { name }.as_bstr()));
    cx.set_status(1);
}

impl Gzip {
    fn caution(&self, cx: &Context, name: &[u8], message: &str) {
        if !self.quiet {
            cx.write_stderr(format!("gzip: {}{message}\n", name.as_bstr()));
        }
        cx.set_status(if cx.status() == 1 { 1 } else { 2 });
    }

    /// The files that an operand stands for.
    async fn expand(&self, cx: &Context, operand: &[u8]) -> Vec<Vec<u8>> {
        let mut names = Vec::new();
        match cx.stat(operand) {
            _ if operand == b"-" => names.push(operand.into()),
            Ok(metadata) if metadata.is_dir() && self.recursive => {
                let mut walk = Walk::new(operand, metadata, false);
                while let Some(step) = walk.next(cx).await {
                    match step {
                        Step::Enter(it)
                            if it.metadata.is_file() && self.plain_name(&it.path).is_some() == self.decompress =>
                        {
                            names.push(it.path)
                        }
                        Step::Unreadable(path, errno) => fail_on(cx, &path, &errno),
                        _ => {}
                    }
                }
            }
            Ok(metadata) if metadata.is_dir() => self.caution(cx, operand, " is a directory -- ignored"),
            Err(_) if self.decompress && self.plain_name(operand).is_none() => {
                names.push([operand, &self.suffix].concat())
            }
            _ => names.push(operand.into()),
        }
        names
    }

    fn plain_name(&self, name: &[u8]) -> Option<Vec<u8>> {
        let endings: [(&[u8], &[u8]); 4] = [(&self.suffix, b""), (b".gz", b""), (b".z", b""), (b".tgz", b".tar")];
        endings
            .into_iter()
            .find_map(|(packed, plain)| Some([name.strip_suffix(packed).filter(|it| !it.is_empty())?, plain].concat()))
    }

    async fn convert(&self, cx: &Context, name: &[u8]) -> Result<Option<Sizes>> {
        let input = cx.reader(name)?;
        let (metadata, is_in_place) =
            (input.file().metadata(), !(self.stdout || self.list || self.test || name == b"-"));
        let mut target = match (self.decompress, self.plain_name(name)) {
            _ if !is_in_place => Vec::new(),
            _ if cx.lstat(name)?.is_symlink() && !self.force => return Err(Errno::LinkLoop.into()),
            (true, Some(plain)) => plain,
            (true, None) => {
                self.caution(cx, name, ": unknown suffix -- ignored");
                return Ok(None);
            }
            (false, Some(_)) if !self.force => {
                cx.warn(format!("{} already has {} suffix -- unchanged", name.as_bstr(), self.suffix));
                return Ok(None);
            }
            (false, _) => [name, &self.suffix].concat(),
        };
        let (mut source, mut modified) = (self.open(input, is_in_place).await?, metadata.modified);
        if !is_in_place {
            let sizes = self.pump(cx, name, &mut source, (!self.list && !self.test).then_some(&cx.stdout)).await?;
            if self.test && self.verbose {
                cx.write_stderr(format!("{}:\t OK\n", name.as_bstr()));
            }
            return Ok(Some(sizes));
        }
        if let Source::Packed(unpacker) = &source
            && let Some(Header { name: Some(stored), modified: seconds, .. }) =
                unpacker.header.as_ref().filter(|_| self.name)
        {
            (target, modified) =
                (path::join(path::dirname(name), path::basename(stored)), i128::from(*seconds) * SECOND);
        }
        if cx.lstat(&target).is_ok() && (!self.force || cx.canonicalize(&target) == cx.canonicalize(name)) {
            self.caution(cx, &target, " already exists;\tnot overwritten");
            return Ok(None);
        }
        let replacement = Replacement::of_name(cx, &target, metadata.mode)?;
        let output = Writer::new(replacement.file().clone());
        let sizes = self.pump(cx, name, &mut source, Some(&output)).await?;
        output.flush().await?;
        replacement.commit()?;
        cx.set_times(&target, true, Some(metadata.accessed), Some(modified))?;
        if self.verbose {
            let verb = if self.keep { "created" } else { "replaced with" };
            cx.write_stderr(format!("{}:\t{} -- {verb} {}\n", name.as_bstr(), sizes.ratio(), target.as_bstr()));
        }
        if self.keep { Ok(None) } else { Ok(cx.unlink(name).map(|()| None)?) }
    }

    async fn open(&self, input: Reader, is_in_place: bool) -> Result<Source> {
        if !self.decompress {
            return Ok(Source::Plain(input));
        }
        let unpacker = Unpacker::new(input).await?;
        if unpacker.header.is_none() && (!self.force || is_in_place || self.test) {
            fail!("{}", if unpacker.peek().len() < 2 { "unexpected end of file" } else { "not in gzip format" });
        }
        Ok(Source::Packed(unpacker.into()))
    }

    async fn pump(&self, cx: &Context, name: &[u8], source: &mut Source, output: Option<&Writer>) -> Result<Sizes> {
        let (mut piece, mut sizes) = (Vec::new(), Sizes::default());
        let emit = async |piece: &mut Vec<u8>, work: usize| {
            cx.tick(cost(work)).await;
            if let Some(output) = output {
                output.write_all(piece).await?;
            }
            piece.clear();
            Ok::<(), Error>(())
        };
        match source {
            Source::Plain(input) => {
                let metadata = Some(input.file().metadata()).filter(|it| it.is_file() && !self.no_name);
                let stored = metadata.filter(|_| name != b"-").map(|_| path::basename(name).into());
                let header = Header {
                    name: stored,
                    modified: metadata.map_or(0, |it| (it.modified / SECOND) as u32),
                    length: 0,
                };
                let mut packer = Packer::new(self.level, &header, &mut piece);
                while let Some(chunk) = input.next_chunk().await? {
                    packer.pack(chunk, &mut piece)?;
                    emit(&mut piece, chunk.len()).await?;
                }
                (sizes.plain, sizes.packed) = packer.finish(&mut piece)?;
                emit(&mut piece, 0).await?;
            }
            Source::Packed(unpacker) => {
                while unpacker.read(&mut piece).await? {
                    let length = piece.len();
                    sizes.plain += length as u64;
                    emit(&mut piece, length / 8).await?;
                }
                sizes.packed = unpacker.packed_size;
                sizes.whole = sizes.packed + unpacker.header.as_ref().map_or(0, |it| it.length as u64 + TRAILER_LENGTH);
                if unpacker.has_trailing_garbage {
                    self.caution(cx, name, ": decompression OK, trailing garbage ignored");
                }
            }
        }
        if let Some(output) = output { output.flush().await.map(|()| sizes) } else { Ok(sizes) }
    }
}

enum Source {
    Plain(Reader),
    Packed(Box<Unpacker>),
}
