//! `openssl`, for digests, random bytes, base 64 and AES.
mod cipher;
mod digest;

use data_encoding::{BASE64, HEXLOWER};
use guest_toolkit::prelude::*;

use digest::Digest;

/// Make digests (`dgst`), random bytes (`rand`) or base 64 (`base64`), or encrypt with AES (`enc`).
///
/// dgst: -md5, -sha1, -sha224, -sha256, -sha384, -sha512 or -blake2b512, each also a command; -hex, -binary, -r, -c, -hmac KEY, -out FILE.
/// rand: -hex, -base64, -out FILE, and the number of bytes.
/// base64: -d, -A, -in FILE, -out FILE.
/// enc: those, -a, -aes-BITS-MODE for cbc, ctr and ecb, -k PASSWORD, -pass SOURCE, -pbkdf2, -iter N, -md NAME, -nosalt, -S, -K and -iv in hexadecimal, -nopad.
#[derive(Args)]
#[command(synopsis = "COMMAND [OPTION]... [OPERAND]...", raw = true, version = "OpenSSL 3.6 compatible (Wardian)")]
pub struct Openssl {
    #[operands(value = "COMMAND", required)]
    words: Vec<BString>,
}

/// OpenSSL's options are words with one dash.
struct Options<'w> {
    given: Vec<(&'w str, &'w [u8])>,
    operands: &'w [BString],
}

impl<'w> Options<'w> {
    /// `valued` lists the options that take a value.
    fn parse(mut words: &'w [BString], valued: &str, is_flag: impl Fn(&str) -> bool) -> Result<Self> {
        let mut given = Vec::new();
        while let Some(name) = words.first().and_then(|word| word.to_str().ok()?.strip_prefix('-'))
            && !name.is_empty()
        {
            words = &words[1..];
            let name = name.strip_prefix('-').unwrap_or(name);
            let value = match name {
                "" => break,
                _ if is_among(name, valued) => {
                    words.split_off_first().ok_or(format!("Option -{name} needs a value"))?
                }
                _ if is_flag(name) => &b""[..],
                _ => return Err(Error::usage(format!("the option -{name} is not supported"))),
            };
            given.push((name, value));
        }
        Ok(Self { given, operands: words })
    }

    /// The last of these options that was given.
    fn last(&self, names: &str) -> Option<(&'w str, &'w [u8])> {
        self.given.iter().copied().rfind(|(name, _)| is_among(name, names))
    }

    fn has(&self, names: &str) -> bool {
        self.last(names).is_some()
    }

    fn value(&self, name: &str) -> Option<&'w [u8]> {
        self.last(name).map(|(_, value)| value)
    }

    async fn write(&self, cx: &Context, data: &[u8]) -> Result {
        match self.value("out").filter(|name| *name != b"-") {
            Some(name) => cx.create(name).context(name.as_bstr())?.write_all(data).await.context(name.as_bstr()),
            None => cx.stdout.write_all(data).await,
        }
    }
}

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|known| known == name)
}

impl Command for Openssl {
    async fn run(self, cx: &Context) -> Result {
        let [command, words @ ..] = &self.words[..] else { return Ok(()) };
        match &*command.to_str_lossy() {
            "version" => {
                cx.stdout.write_all(format!("{}\n", <Self as guest_toolkit::args::Args>::SPEC.version).as_bytes()).await
            }
            "rand" => random(cx, words).await,
            "dgst" => digest::run(cx, None, words).await,
            "enc" => cipher::run(cx, "", words).await,
            name if name == "base64" || cipher::is_known(name) => cipher::run(cx, name, words).await,
            name if let Some(digest) = Digest::named(name) => digest::run(cx, Some(digest), words).await,
            other => fail!(
                "the command '{other}' is not supported; dgst, rand, base64 and enc are. \
                 There are no certificates, key pairs or connections"
            ),
        }
    }
}

/// In lines of 64 characters.
fn base64_lines(data: &[u8]) -> Vec<u8> {
    data.chunks(48).flat_map(|line| (BASE64.encode(line) + "\n").into_bytes()).collect()
}

async fn random(cx: &Context, words: &[BString]) -> Result {
    let options = Options::parse(words, "out", |name| is_among(name, "hex base64"))?;
    let count = if let [count] = options.operands { usize::from_arg(count).ok() } else { None };
    let count = count.filter(|&count| count > 0).ok_or(Error::usage("rand needs one number of bytes"))?;
    if !cx.has_room_for(count.saturating_mul(4)) {
        fail!("{count} bytes do not fit in the memory limit; read /dev/urandom");
    }
    let mut data = vec![0; count];
    for piece in data.chunks_mut(guest_kernel::CHUNK) {
        cx.fill_random(piece);
        cx.tick(piece.len() as u32 / 16).await;
    }
    match options.last("hex base64") {
        Some(("hex", _)) => options.write(cx, (HEXLOWER.encode(&data) + "\n").as_bytes()).await,
        Some(_) => options.write(cx, &base64_lines(&data)).await,
        None => options.write(cx, &data).await,
    }
}
