//! `base64`, `base32` and `basenc`.

use guest_toolkit::prelude::*;

use crate::common::operands;
use data_encoding::{
    BASE32, BASE32_NOPAD, BASE32HEX, BASE32HEX_NOPAD, BASE64, BASE64_NOPAD, BASE64URL, BASE64URL_NOPAD, BitOrder,
    Encoding, HEXUPPER, HEXUPPER_PERMISSIVE, Specification,
};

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
    /// For `basenc`: use base 64.
    #[flag(long)]
    base64: Mark,
    /// Use base 64 with `-` and `_`.
    #[flag(long)]
    base64url: Mark,
    /// Use base 32.
    #[flag(long)]
    base32: Mark,
    /// Use hexadecimal.
    #[flag(long)]
    base16: Mark,
    /// Use base 32 with the digits first.
    #[flag(long)]
    base32hex: Mark,
    /// Use bits, the highest of each byte first.
    #[flag(long)]
    base2msbf: Mark,
    /// Use bits, the lowest first.
    #[flag(long)]
    base2lsbf: Mark,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

struct Alphabet {
    padded: Encoding,
    unpadded: Encoding,
    is_symbol: [bool; 256],
    /// The bytes in one group, and the symbols that stand for them.
    bytes: usize,
    symbols: usize,
}

impl Command for Base {
    async fn run(self, cx: &Context) -> Result {
        operands::at_most(&self.files, 1)?;
        let given = [
            (self.base64, "base64"),
            (self.base64url, "base64url"),
            (self.base32, "base32"),
            (self.base16, "base16"),
            (self.base32hex, "base32hex"),
            (self.base2msbf, "base2msbf"),
            (self.base2lsbf, "base2lsbf"),
        ];
        let alphabet = match Mark::last(given).unwrap_or(cx.name()) {
            "base64" => Alphabet::new(BASE64, BASE64_NOPAD, 3, 4),
            "base64url" => Alphabet::new(BASE64URL, BASE64URL_NOPAD, 3, 4),
            "base32" => Alphabet::new(BASE32, BASE32_NOPAD, 5, 8),
            "base16" => Alphabet::new(HEXUPPER, HEXUPPER_PERMISSIVE, 1, 2),
            "base32hex" => Alphabet::new(BASE32HEX, BASE32HEX_NOPAD, 5, 8),
            "base2msbf" => Alphabet::binary(BitOrder::MostSignificantFirst)?,
            "base2lsbf" => Alphabet::binary(BitOrder::LeastSignificantFirst)?,
            _ => return Err(Error::usage("missing encoding type")),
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
                let is_symbol = alphabet.is_symbol[usize::from(*byte)];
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
    fn new(padded: Encoding, unpadded: Encoding, bytes: usize, symbols: usize) -> Alphabet {
        let is_symbol =
            std::array::from_fn(|byte| unpadded.decode_mut(&[byte as u8; 8][..symbols], &mut [0; 8][..bytes]).is_ok());
        Alphabet { padded, unpadded, is_symbol, bytes, symbols }
    }

    fn binary(bit_order: BitOrder) -> Result<Alphabet> {
        let bits =
            Specification { symbols: "01".into(), bit_order, ..Specification::new() }.encoding().context("base2")?;
        Ok(Alphabet::new(bits.clone(), bits, 1, 8))
    }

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
