//! `openssl enc` and `openssl base64`.

use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};
use aes::{Aes128, Aes192, Aes256, Block};
use data_encoding::{BASE64, HEXLOWER_PERMISSIVE};
use guest_toolkit::prelude::*;

use super::digest::{Digest, SHA256};
use super::{Options, base64_lines, is_among};

const BLOCK: usize = 16;
const SALTED: &[u8] = b"Salted__";
const SALT: usize = 8;
const DEFAULT_ROUNDS: u32 = 10_000;

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Cbc,
    Ctr,
    Ecb,
}

#[derive(Clone, Copy)]
struct Cipher {
    key_size: usize,
    mode: Mode,
}

impl Cipher {
    fn named(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let (bits, mode) = name.strip_prefix("aes")?.trim_start_matches('-').split_at_checked(3)?;
        let key_size = bits.parse::<usize>().ok().filter(|bits| [128, 192, 256].contains(bits))? / 8;
        let modes = [("", Mode::Cbc), ("-cbc", Mode::Cbc), ("-ctr", Mode::Ctr), ("-ecb", Mode::Ecb)];
        modes.into_iter().find(|(known, _)| *known == mode).map(|(_, mode)| Self { key_size, mode })
    }
}

pub fn is_known(name: &str) -> bool {
    Cipher::named(name).is_some()
}

pub fn from_hex(text: &[u8]) -> Result<Vec<u8>> {
    HEXLOWER_PERMISSIVE.decode(&[text, &b"0"[..text.len() % 2]].concat()).context("invalid hex value")
}

/// An option in hexadecimal, cut or filled with zeros to `size` bytes.
fn sized(options: &Options, name: &str, size: usize) -> Result<Option<Vec<u8>>> {
    let mut bytes = options.value(name).map(from_hex).transpose()?;
    bytes.iter_mut().for_each(|bytes| bytes.resize(size, 0));
    Ok(bytes)
}

/// `command` is `base64`, a cipher's name, or empty.
pub async fn run(cx: &Context, command: &str, words: &[BString]) -> Result {
    let is_flag = |name: &str| is_among(name, "d e a base64 A pbkdf2 salt nosalt nopad") || is_known(name);
    let options = Options::parse(words, "in out k kfile pass iter md S K iv", is_flag)?;
    if let Some(extra) = options.operands.first() {
        return Err(Error::usage(format!("Extra option: \"{extra}\"")));
    }
    let cipher = options.given.iter().rev().map(|(name, _)| *name).chain([command]).find_map(Cipher::named);
    let (decrypts, is_text) =
        (matches!(options.last("d e"), Some(("d", _))), command == "base64" || options.has("a base64"));
    let password = password(cx, &options).await?;
    let name = options.value("in").unwrap_or(b"-");
    let mut data = cx.reader(name).context(name.as_bstr())?.read_to_end().await?;
    if decrypts && is_text {
        data.retain(|byte| !byte.is_ascii_whitespace());
        data = BASE64.decode(&data).context("error reading input file")?;
    }
    if let Some(cipher) = cipher {
        data = convert(cx, &options, cipher, password, decrypts, data).await?;
    }
    if !decrypts && is_text {
        data = if options.has("A") { BASE64.encode(&data).into() } else { base64_lines(&data) };
    }
    options.write(cx, &data).await
}

async fn password(cx: &Context, options: &Options<'_>) -> Result<Option<Vec<u8>>> {
    let file = match options.last("k kfile pass") {
        None => return Ok(None),
        Some(("k", password)) => return Ok(Some(password.into())),
        Some(("kfile", name)) => cx.open(name),
        Some((_, b"stdin")) => cx.file(0),
        Some((_, source)) => match source.split_once_str(":") {
            Some((b"pass", password)) => return Ok(Some(password.into())),
            Some((b"env", name)) => {
                let missing = format!("No environment variable {}", name.as_bstr());
                return Ok(Some(cx.env().get(name).ok_or(missing)?.into()));
            }
            Some((b"file", name)) => cx.open(name),
            Some((b"fd", number)) => cx.file(u32::from_arg(number)?),
            _ => fail!("-pass takes pass:TEXT, env:NAME, file:NAME, fd:NUMBER or stdin"),
        },
    };
    let mut line = Vec::new();
    file.context("Error getting password")?.read_until(b'\n', &mut line, 1024).await?;
    line.pop_if(|last| *last == b'\n');
    Ok(Some(line))
}

async fn convert(
    cx: &Context,
    options: &Options<'_>,
    cipher: Cipher,
    password: Option<Vec<u8>>,
    decrypts: bool,
    mut data: Vec<u8>,
) -> Result<Vec<u8>> {
    let (mut key, mut vector) = (sized(options, "K", cipher.key_size)?, sized(options, "iv", BLOCK)?);
    let mut header = Vec::new();
    if let Some(password) = password {
        let salt = match sized(options, "S", SALT)? {
            _ if matches!(options.last("salt nosalt"), Some(("nosalt", _))) => Vec::new(),
            Some(given) => given,
            None if !decrypts => {
                header = [SALTED, &cx.random().to_le_bytes()].concat();
                header[SALTED.len()..].into()
            }
            None if !data.starts_with(SALTED) || data.len() < SALTED.len() + SALT => fail!("bad magic number"),
            None => data.drain(..SALTED.len() + SALT).skip(SALTED.len()).collect(),
        };
        let derived = derive(cx, options, &password, &salt, cipher.key_size + BLOCK).await?;
        key.get_or_insert(derived[..cipher.key_size].into());
        vector.get_or_insert(derived[cipher.key_size..][..BLOCK].into());
    }
    let Some(key) = key else { fail!("there is no terminal to ask for a password; use -pass or -k") };
    let vector = vector.or((cipher.mode == Mode::Ecb).then(|| vec![0; BLOCK])).ok_or("iv undefined".to_owned())?;
    let is_padded = cipher.mode != Mode::Ctr && !options.has("nopad");
    if is_padded && !decrypts {
        let padding = BLOCK - data.len() % BLOCK;
        data.resize(data.len() + padding, padding as u8);
    }
    if cipher.mode != Mode::Ctr && !data.len().is_multiple_of(BLOCK) {
        fail!("bad {}: wrong final block length", if decrypts { "decrypt" } else { "encrypt" });
    }
    let mut chain = Chain { mode: cipher.mode, decrypts, vector: Block::try_from(&vector[..]).context("iv")? };
    match cipher.key_size {
        16 => chain.apply::<Aes128>(cx, &key, &mut data).await?,
        24 => chain.apply::<Aes192>(cx, &key, &mut data).await?,
        _ => chain.apply::<Aes256>(cx, &key, &mut data).await?,
    }
    if is_padded && decrypts {
        let padding = data.last().copied().filter(|&last| (1..=BLOCK).contains(&last.into()));
        let Some(padding) = padding.filter(|&last| data.ends_with(&vec![last; last.into()])) else {
            fail!("bad decrypt")
        };
        data.truncate(data.len() - usize::from(padding));
    }
    data.splice(..0, header);
    Ok(data)
}

async fn derive(cx: &Context, options: &Options<'_>, password: &[u8], salt: &[u8], length: usize) -> Result<Vec<u8>> {
    let digest = options.value("md").map_or(Some(SHA256), |name| Digest::named(name.to_str().ok()?));
    let digest = digest.ok_or("-md names a digest that is not supported".to_owned())?;
    if options.has("pbkdf2 iter") {
        let rounds = options.value("iter").map_or(Ok(DEFAULT_ROUNDS), u32::from_arg)?;
        return Ok(digest.stretch(cx, password, salt, rounds, length).await);
    }
    cx.write_stderr("*** WARNING : deprecated key derivation used.\nUsing -iter or -pbkdf2 would be better.\n");
    Ok(digest.chain(password, salt, length))
}

/// What one block hands to the next.
struct Chain {
    mode: Mode,
    decrypts: bool,
    vector: Block,
}

impl Chain {
    /// Only in counter mode may the last block be short.
    async fn apply<C: KeyInit + BlockCipherEncrypt<BlockSize = aes::cipher::consts::U16> + BlockCipherDecrypt>(
        &mut self,
        cx: &Context,
        key: &[u8],
        data: &mut [u8],
    ) -> Result {
        let cipher = C::new_from_slice(key).context("key")?;
        let mix = |block: &mut Block, other: &[u8]| block.iter_mut().zip(other).for_each(|(byte, it)| *byte ^= it);
        for piece in data.chunks_mut(BLOCK) {
            let mut block = Block::default();
            mix(&mut block, piece);
            match (self.mode, self.decrypts) {
                (Mode::Ecb, false) => cipher.encrypt_block(&mut block),
                (Mode::Ecb, true) => cipher.decrypt_block(&mut block),
                (Mode::Cbc, false) => {
                    mix(&mut block, &self.vector);
                    cipher.encrypt_block(&mut block);
                    self.vector = block;
                }
                (Mode::Cbc, true) => {
                    let previous = std::mem::replace(&mut self.vector, block);
                    cipher.decrypt_block(&mut block);
                    mix(&mut block, &previous);
                }
                (Mode::Ctr, _) => {
                    let next = u128::from_be_bytes(self.vector.into()).wrapping_add(1).to_be_bytes();
                    let mut stream = std::mem::replace(&mut self.vector, next.into());
                    cipher.encrypt_block(&mut stream);
                    mix(&mut block, &stream);
                }
            }
            piece.copy_from_slice(&block[..piece.len()]);
            cx.tick(10).await;
        }
        Ok(())
    }
}
