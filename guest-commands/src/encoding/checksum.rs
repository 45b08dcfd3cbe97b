//! `md5sum`, `sha256sum` and their kin, and `cksum`.

use guest_toolkit::prelude::*;

use crate::common::{lines, operands};
use data_encoding::{BASE64, HEXLOWER, HEXLOWER_PERMISSIVE};
use guest_toolkit::args::choose;
use sha2::digest::DynDigest;

/// Print or check the checksum of each FILE.
#[derive(Args)]
pub struct Checksum {
    /// Read lines of checksums and names from the FILEs, and verify them.
    #[flag(short = 'c', long)]
    check: bool,
    /// For `cksum`: crc, crc32b, md5, sha1, sha224, sha256, sha384, sha512 or blake2b. For `shasum`: the bits.
    #[flag(short = 'a', long, value = "NAME")]
    algorithm: Option<BString>,
    /// Print `ALGORITHM (NAME) = SUM`, as `cksum -a` does.
    #[flag(long)]
    tag: bool,
    /// Print `SUM  NAME`, as the others do.
    #[flag(long)]
    untagged: bool,
    /// Put `*` before each name.
    #[flag(short = 'b', long)]
    binary: Mark,
    /// Undo -b.
    #[flag(short = 't', long)]
    text: Mark,
    /// End lines with NUL, and do not escape names.
    #[flag(short = 'z', long)]
    zero: bool,
    /// With -c, skip files that do not exist.
    #[flag(long)]
    ignore_missing: bool,
    /// With -c, print only failures.
    #[flag(long)]
    quiet: bool,
    /// With -c, print nothing.
    #[flag(long)]
    status: bool,
    /// With -c, fail if a line is malformed.
    #[flag(long)]
    strict: bool,
    /// With -c, name each malformed line.
    #[flag(short = 'w', long)]
    warn: bool,
    /// For BLAKE2b, make a sum of this many bits.
    #[flag(short = 'l', long, value = "BITS")]
    length: usize,
    /// Print the sum in base 64.
    #[flag(long)]
    base64: bool,
    /// Print only the sum, as bytes.
    #[flag(long)]
    raw: bool,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

#[derive(Clone, Copy)]
struct Algorithm {
    tag: &'static str,
    start: fn() -> Box<dyn DynDigest>,
    short_size: Option<usize>,
}

const fn algorithm<D: DynDigest + Default + 'static>(tag: &'static str) -> Algorithm {
    Algorithm { tag, start: || Box::<D>::default(), short_size: None }
}

const ALGORITHMS: [(&str, Algorithm); 7] = [
    ("md5", algorithm::<md5::Md5>("MD5")),
    ("sha1", algorithm::<sha1::Sha1>("SHA1")),
    ("sha224", algorithm::<sha2::Sha224>("SHA224")),
    ("sha256", algorithm::<sha2::Sha256>("SHA256")),
    ("sha384", algorithm::<sha2::Sha384>("SHA384")),
    ("sha512", algorithm::<sha2::Sha512>("SHA512")),
    ("blake2b", algorithm::<blake2::Blake2b512>("BLAKE2b")),
];

/// Takes 16 bytes at a step.
type Crc = crc::Crc<u32, crc::Table<16>>;
static POSIX_CRC: Crc = Crc::new(&crc::CRC_32_CKSUM);
static ZIP_CRC: Crc = Crc::new(&crc::CRC_32_ISO_HDLC);

impl Algorithm {
    /// BLAKE2b with fewer bits, which is not a prefix of the whole sum.
    fn shortened(self, bits: usize) -> Option<Algorithm> {
        let is_valid = self.tag == "BLAKE2b" && bits.is_multiple_of(8) && (8..=512).contains(&bits);
        is_valid.then_some(Algorithm { short_size: Some(bits / 8).filter(|size| *size < 64), ..self })
    }

    fn size(self) -> usize {
        self.short_size.unwrap_or_else(|| (self.start)().output_size())
    }

    async fn sum(self, cx: &Context, name: &[u8]) -> Result<Vec<u8>> {
        let (mut input, mut digest) = (operands::open(cx, name)?, (self.start)());
        if let Some(size) = self.short_size {
            use blake2::digest::block_api::{Buffer, UpdateCore, VariableOutputCore};
            let mut core = blake2::Blake2bVarCore::new(size).context("length")?;
            let (mut buffer, mut sum) = (Buffer::<blake2::Blake2bVarCore>::default(), Default::default());
            while let Some(chunk) = input.next_chunk().await? {
                buffer.digest_blocks(chunk, |blocks| core.update_blocks(blocks));
            }
            core.finalize_variable_core(&mut buffer, &mut sum);
            return Ok(sum[..size].to_vec());
        }
        while let Some(chunk) = input.next_chunk().await? {
            digest.update(chunk);
        }
        Ok(digest.finalize().into())
    }
}

impl Command for Checksum {
    async fn run(self, cx: &Context) -> Result {
        cx.skim_files();
        let name: &[u8] = match (cx.name(), &self.algorithm) {
            ("cksum", given) => given.as_ref().map_or(b"crc", |name| name),
            ("shasum", bits) => &[&b"sha"[..], bits.as_ref().map_or(&b"1"[..], |bits| bits)].concat(),
            (_, Some(_)) => return Err(Error::usage("invalid option -- 'a'")),
            ("b2sum", _) => b"blake2b",
            (command, _) => command.trim_end_matches("sum").as_bytes(),
        };
        let algorithm =
            (!matches!(name, b"crc" | b"crc32b")).then(|| choose("--algorithm", name, &ALGORITHMS)).transpose()?;
        let algorithm = match algorithm {
            None if self.base64 || self.raw => return Err(Error::usage("--base64 and --raw need -a with a digest")),
            _ if self.length == 0 => algorithm,
            _ => Some(
                algorithm
                    .and_then(|it| it.shortened(self.length))
                    .ok_or_else(|| Error::usage("--length is for BLAKE2b, in multiples of 8 up to 512"))?,
            ),
        };
        for file in &self.files {
            cx.or_report(match algorithm {
                _ if self.check => {
                    self.check_list(cx, file, algorithm.filter(|_| cx.name() != "shasum" || self.algorithm.is_some()))
                        .await
                }
                Some(algorithm) => self.print_sum(cx, file, algorithm).await,
                None => print_crc(cx, file, name == b"crc").await,
            });
            cx.stdout.drain().await?;
        }
        Ok(())
    }
}

async fn print_crc(cx: &Context, name: &BString, is_posix: bool) -> Result {
    let table = if is_posix { &POSIX_CRC } else { &ZIP_CRC };
    let (mut input, mut digest, mut size) = (operands::open(cx, name)?, table.digest(), 0u64);
    while let Some(chunk) = input.next_chunk().await? {
        digest.update(chunk);
        size += chunk.len() as u64;
    }
    if is_posix {
        digest.update(&size.to_le_bytes()[..8 - size.leading_zeros() as usize / 8]);
    }
    write!(cx.stdout, "{} {size}", digest.finalize());
    cx.stdout.push(if cx.args().contains(name) { [b" ", &name[..], b"\n"].concat() } else { b"\n".to_vec() });
    Ok(())
}

/// How the lines of one list fared.
#[derive(Default)]
struct Tally {
    verified: u64,
    malformed: u64,
    unreadable: u64,
    wrong: u64,
    missing: u64,
}

impl Checksum {
    async fn print_sum(&self, cx: &Context, name: &[u8], algorithm: Algorithm) -> Result {
        let sum = algorithm.sum(cx, name).await?;
        if self.raw {
            return cx.stdout.write_all(&sum).await;
        }
        let sum = if self.base64 { BASE64.encode(&sum) } else { HEXLOWER.encode(&sum) };
        let bits = algorithm.short_size.map(|size| format!("-{}", 8 * size)).unwrap_or_default();
        let shown = if self.zero {
            name.to_vec()
        } else {
            name.replace("\\", "\\\\").replace("\n", "\\n").replace("\r", "\\r")
        };
        let (before, after) = match (self.tag || cx.name() == "cksum") && !self.untagged {
            true => (format!("{}{bits} (", algorithm.tag), format!(") = {sum}")),
            false => (format!("{sum} {}", if self.binary > self.text { '*' } else { ' ' }), String::new()),
        };
        cx.stdout.push(if shown == name { "" } else { "\\" });
        cx.stdout.push([before.as_bytes(), &shown, after.as_bytes(), &[lines::terminator(self.zero)]].concat());
        Ok(())
    }

    async fn check_list(&self, cx: &Context, list: &[u8], expected: Option<Algorithm>) -> Result {
        let (text, mut tally) = (operands::open(cx, list)?.read_to_end().await?, Tally::default());
        let list = quote_if_needed(if list == b"-" { b"standard input" } else { list });
        for (line, number) in text.lines().zip(1..).filter(|(line, _)| !line.is_empty() && !line.starts_with(b"#")) {
            let Some((algorithm, sum, name)) = parse_line(line, expected) else {
                tally.malformed += 1;
                if self.warn {
                    cx.warn(format_args!(
                        "{list}: {number}: improperly formatted {} checksum line",
                        expected.map_or("", |own| own.tag)
                    ));
                }
                continue;
            };
            let (count, verdict) = match algorithm.sum(cx, &name).await {
                Ok(own) if own == sum => (&mut tally.verified, (!self.quiet).then_some("OK")),
                Ok(_) => (&mut tally.wrong, Some("FAILED")),
                Err(_) if self.ignore_missing && cx.stat(&name) == Err(Errno::NotFound) => (&mut tally.missing, None),
                Err(error) => {
                    cx.warn(error);
                    (&mut tally.unreadable, Some("FAILED open or read"))
                }
            };
            *count += 1;
            if let Some(verdict) = verdict.filter(|_| !self.status) {
                writeln!(cx.stdout, "{}: {verdict}", quote_if_needed(&name));
            }
        }
        self.summarize(cx, &tally).context(list)
    }

    fn summarize(&self, cx: &Context, tally: &Tally) -> Result<(), &'static str> {
        if tally.verified + tally.unreadable + tally.wrong + tally.missing == 0 {
            return Err("no properly formatted checksum lines found");
        }
        for (count, one, many, problem) in [
            (tally.malformed, "line is", "lines are", "improperly formatted"),
            (tally.unreadable, "listed file", "listed files", "could not be read"),
            (tally.wrong, "computed checksum", "computed checksums", "did NOT match"),
        ] {
            if count > 0 && !self.status {
                cx.warn(format_args!("WARNING: {count} {} {problem}", if count == 1 { one } else { many }));
            }
        }
        if tally.unreadable + tally.wrong > 0 || (self.strict && tally.malformed > 0) {
            cx.set_status(1);
        }
        if self.ignore_missing && tally.verified == 0 { Err("no file was verified") } else { Ok(()) }
    }
}

/// Reads either form of line into its algorithm, its checksum and its file.
fn parse_line(line: &[u8], expected: Option<Algorithm>) -> Option<(Algorithm, Vec<u8>, Vec<u8>)> {
    let line = line.trim_ascii_start();
    let (first, rest) = line.strip_prefix(b"\\").unwrap_or(line).split_once_str(" ")?;
    let tagged = ALGORITHMS.iter().find(|(_, known)| {
        first.split_str("-").next() == Some(known.tag.as_bytes()) && expected.is_none_or(|own| own.tag == known.tag)
    });
    let by_length = || ALGORITHMS.iter().map(|&(_, known)| known).find(|known| 2 * known.size() == first.len());
    let (algorithm, (name, sum)) = match tagged {
        Some(&(_, algorithm)) => (algorithm, rest.strip_prefix(b"(")?.rsplit_once_str(") = ")?),
        None => {
            (expected.or_else(by_length)?, (rest.strip_prefix(b" ").or(rest.strip_prefix(b"*")).unwrap_or(rest), first))
        }
    };
    let unescaped =
        || bstr::join("\\", name.split_str("\\\\").map(|part| part.replace("\\n", "\n").replace("\\r", "\r")));
    let sum = HEXLOWER_PERMISSIVE.decode(sum).or_else(|_| BASE64.decode(sum)).ok()?;
    let algorithm = algorithm.shortened(8 * sum.len()).unwrap_or(algorithm);
    (sum.len() == algorithm.size())
        .then(|| (algorithm, sum, if line.starts_with(b"\\") { unescaped() } else { name.to_vec() }))
}
