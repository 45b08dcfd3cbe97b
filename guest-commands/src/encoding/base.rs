//! `base64` and `base32`.

use guest_toolkit::prelude::*;

use crate::common::operands;
use data_encoding::{BASE32, BASE32_NOPAD, BASE64, BASE64_NOPAD, Encoding};

/// Encode FILE as text, or decode it.
#[derive(Args)]
#[command(synopsis = "[OPTION]... [FILE]")]
pub struct Base {
    /// Decode.
    #[flag(short = 'd', long)]
    decode: bool,
    /// When decoding, skip characters that are not in the alphabet.
    #[flag(short = 'i', long)]
    ignore_garbage: bool,
    /// Break lines after COLS characters instead of 76; 0 is never.
    #[flag(short = 'w', long, value = "COLS", default = 76)]
    wrap: usize,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

struct Alphabet {
    padded: Encoding,
    unpadded: Encoding,
    is_symbol: fn(&u8) -> bool,
    /// The bytes in one group, and the symbols that stand for them.
    bytes: usize,
    symbols: usize,
}

impl Command for Base {
    async fn run(self, cx: &Context) -> Result {
        operands::at_most(&self.files, 1)?;
        let alphabet = match cx.name() {
            "base32" => Alphabet {
                padded: BASE32,
                unpadded: BASE32_NOPAD,
                is_symbol: |byte| matches!(byte, b'A'..=b'Z' | b'2'..=b'7'),
                bytes: 5,
                symbols: 8,
            },
            _ => Alphabet {
                padded: BASE64,
                unpadded: BASE64_NOPAD,
                is_symbol: |byte| byte.is_ascii_alphanumeric() || b"+/".contains(byte),
                bytes: 3,
                symbols: 4,
            },
        };
        let mut input = operands::open(cx, &self.files[0])?;
        if self.decode {
            self.decode(cx, &mut input, &alphabet).await
        } else {
            self.encode(cx, &mut input, &alphabet).await
        }
    }
}

impl Base {
    async fn encode(&self, cx: &Context, input: &mut Reader, alphabet: &Alphabet) -> Result {
        let (width, mut column) = (if self.wrap == 0 { usize::MAX } else { self.wrap }, 0);
        while let data @ [_, ..] = input.next_bytes(alphabet.bytes << 12).await? {
            let text = alphabet.padded.encode(data);
            let mut rest = text.as_bytes();
            while let Some(line) = rest.split_off(..width - column) {
                cx.stdout.push(line);
                cx.stdout.push("\n");
                column = 0;
            }
            column += if self.wrap == 0 { 0 } else { rest.len() };
            cx.stdout.write_all(rest).await?;
        }
        cx.stdout.push(if column > 0 { "\n" } else { "" });
        Ok(())
    }

    async fn decode(&self, cx: &Context, input: &mut Reader, alphabet: &Alphabet) -> Result {
        let (mut symbols, mut padding_due) = (Vec::new(), 0);
        while let Some(chunk) = input.next_chunk().await? {
            for byte in chunk {
                let is_symbol = (alphabet.is_symbol)(byte);
                if is_symbol && padding_due == 0 {
                    symbols.push(*byte);
                } else if *byte == b'=' && (padding_due > 0 || !symbols.len().is_multiple_of(alphabet.symbols)) {
                    padding_due += symbols.len().next_multiple_of(alphabet.symbols) - symbols.len();
                    padding_due -= 1;
                    alphabet.write_decoded(&std::mem::take(&mut symbols), &cx.stdout)?;
                } else if is_symbol || *byte == b'=' || !(*byte == b'\n' || self.ignore_garbage) {
                    alphabet.write_decoded(&symbols, &cx.stdout)?;
                    fail!("invalid input");
                }
            }
            let whole = symbols.len() - symbols.len() % alphabet.symbols;
            alphabet.write_decoded(symbols.drain(..whole).as_slice(), &cx.stdout)?;
            cx.stdout.drain().await?;
        }
        alphabet.write_decoded(&symbols, &cx.stdout)?;
        if padding_due > 0 { fail!("invalid input") } else { Ok(()) }
    }
}

impl Alphabet {
    /// Writes the whole bytes that `symbols` hold, even if what is left over makes them invalid.
    fn write_decoded(&self, symbols: &[u8], out: &Writer) -> Result {
        if let Ok(data) = self.unpadded.decode(symbols) {
            out.push(data);
            return Ok(());
        }
        let mut filled = symbols.to_vec();
        filled.resize(symbols.len().next_multiple_of(self.symbols), b'A');
        out.push(
            self.unpadded
                .decode(&filled)
                .unwrap_or_default()
                .get(..symbols.len() * self.bytes / self.symbols)
                .unwrap_or_default(),
        );
        fail!("invalid input")
    }
}
