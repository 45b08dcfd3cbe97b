//! `openssl dgst`, and the ways in which `enc` makes a key from a password.

use data_encoding::HEXLOWER;
use guest_toolkit::prelude::*;
use sha2::digest::DynDigest;

use super::{Options, is_among};

#[derive(Clone, Copy)]
pub struct Digest {
    option: &'static str,
    label: &'static str,
    block_size: usize,
    start: fn() -> Box<dyn DynDigest>,
}

const fn digest<D: DynDigest + Default + 'static>(
    option: &'static str,
    label: &'static str,
    block_size: usize,
) -> Digest {
    Digest { option, label, block_size, start: || Box::<D>::default() }
}

pub const SHA256: Digest = digest::<sha2::Sha256>("sha256", "SHA2-256", 64);
const ALL: [Digest; 7] = [
    digest::<md5::Md5>("md5", "MD5", 64),
    digest::<sha1::Sha1>("sha1", "SHA1", 64),
    digest::<sha2::Sha224>("sha224", "SHA2-224", 64),
    SHA256,
    digest::<sha2::Sha384>("sha384", "SHA2-384", 128),
    digest::<sha2::Sha512>("sha512", "SHA2-512", 128),
    digest::<blake2::Blake2b512>("blake2b512", "BLAKE2B-512", 128),
];

/// A digest in the making: a plain one, or an HMAC (RFC 2104).
#[derive(Clone)]
struct State {
    inner: Box<dyn DynDigest>,
    outer: Option<Box<dyn DynDigest>>,
}

impl State {
    fn finish(mut self, last: &[u8]) -> Vec<u8> {
        self.inner.update(last);
        let sum = self.inner.finalize();
        match self.outer {
            Some(outer) => State { inner: outer, outer: None }.finish(&sum),
            None => sum.into(),
        }
    }
}

impl Digest {
    pub fn named(name: &str) -> Option<Self> {
        ALL.into_iter().find(|it| it.option.eq_ignore_ascii_case(name) || it.label.eq_ignore_ascii_case(name))
    }

    fn plain(self) -> State {
        State { inner: (self.start)(), outer: None }
    }

    fn keyed(self, key: &[u8]) -> State {
        let mut key = if key.len() > self.block_size { self.plain().finish(key) } else { key.to_vec() };
        key.resize(self.block_size, 0);
        let padded = |pad: u8| {
            let mut state = (self.start)();
            state.update(&key.iter().map(|byte| byte ^ pad).collect::<Vec<_>>());
            state
        };
        State { inner: padded(0x36), outer: Some(padded(0x5c)) }
    }

    /// At least `length` bytes by PBKDF2 (RFC 8018).
    pub async fn stretch(self, cx: &Context, password: &[u8], salt: &[u8], rounds: u32, length: usize) -> Vec<u8> {
        let (keyed, mut derived) = (self.keyed(password), Vec::new());
        for block in (1_u32..).take(length.div_ceil(keyed.inner.output_size())) {
            let mut link = keyed.clone().finish(&[salt, &block.to_be_bytes()].concat());
            let mut sum = link.clone();
            for _ in 1..rounds {
                link = keyed.clone().finish(&link);
                sum.iter_mut().zip(&link).for_each(|(byte, more)| *byte ^= more);
                cx.tick(20).await;
            }
            derived.extend(sum);
        }
        derived
    }

    /// At least `length` bytes, as `enc` makes them without `-pbkdf2`.
    pub fn chain(self, password: &[u8], salt: &[u8], length: usize) -> Vec<u8> {
        let (mut derived, mut link) = (Vec::new(), Vec::new());
        while derived.len() < length {
            link = self.plain().finish(&[&link, password, salt].concat());
            derived.extend(&link);
        }
        derived
    }
}

/// The key that `-hmac` or `-macopt` gives.
fn key(options: &Options) -> Result<Option<Vec<u8>>> {
    let is_hmac = options.value("mac").is_some_and(|name| name.eq_ignore_ascii_case(b"hmac"));
    match options.value("macopt").and_then(|setting| setting.split_once_str(":")) {
        Some((b"key", key)) if is_hmac => Ok(Some(key.into())),
        Some((b"hexkey", key)) if is_hmac => super::cipher::from_hex(key).map(Some),
        _ if options.has("mac macopt") => fail!("only -mac HMAC with -macopt key:KEY or hexkey:KEY is supported"),
        _ => Ok(options.value("hmac").map(Vec::from)),
    }
}

pub async fn run(cx: &Context, named: Option<Digest>, words: &[BString]) -> Result {
    let is_flag = |name: &str| is_among(name, "hex binary r c") || Digest::named(name).is_some();
    let options = Options::parse(words, "out hmac mac macopt", is_flag)?;
    let digest = options.given.iter().rev().find_map(|(name, _)| Digest::named(name)).or(named);
    let digest = digest.unwrap_or(Digest { label: "SHA256", ..SHA256 });
    let (key, mut report) = (key(&options)?, Vec::new());
    let files = options.operands.iter().map(Some).chain(options.operands.is_empty().then_some(None));
    for file in files {
        let Some(mut input) = cx.open_or_report(file.map_or(b"-", |name| name)) else { continue };
        let mut state = key.as_ref().map_or(digest.plain(), |key| digest.keyed(key));
        while let Some(chunk) = input.next_chunk().await? {
            state.inner.update(chunk);
        }
        let (sum, name) = (state.finish(b""), file.map_or("stdin".into(), BString::to_string));
        let pairs: Vec<_> = sum.chunks(1).map(|byte| HEXLOWER.encode(byte)).collect();
        let prefix = if key.is_some() && file.is_some() { "HMAC-" } else { "" };
        report.extend(match options.last("hex binary") {
            Some(("binary", _)) => sum,
            _ if options.has("r") => format!("{} *{name}\n", pairs.concat()).into(),
            _ => format!("{prefix}{}({name})= {}\n", digest.label, pairs.join(if options.has("c") { ":" } else { "" }))
                .into(),
        });
    }
    options.write(cx, &report).await
}
