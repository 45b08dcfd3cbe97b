//! `hexdump` and `hd`.

use guest_toolkit::prelude::*;

use crate::common::{concatenated::Concatenated, size};
use layout::Layout;

mod layout;

/// Show the bytes of the FILEs, by default as 16-bit hexadecimal numbers.
#[derive(Args)]
pub struct Hexdump {
    /// Show bytes in hexadecimal and as text, as `hd` does.
    #[flag(short = 'C', long)]
    canonical: Mark,
    /// Show bytes in octal.
    #[flag(short = 'b', long)]
    one_byte_octal: Mark,
    /// Show bytes as characters.
    #[flag(short = 'c', long)]
    one_byte_char: Mark,
    /// Show pairs of bytes in decimal.
    #[flag(short = 'd', long)]
    two_bytes_decimal: Mark,
    /// Show pairs of bytes in octal.
    #[flag(short = 'o', long)]
    two_bytes_octal: Mark,
    /// Show pairs of bytes in hexadecimal.
    #[flag(short = 'x', long)]
    two_bytes_hex: Mark,
    /// Use a FORMAT such as `16/1 "%02x " "\n"`.
    #[flag(short = 'e', long, value = "FORMAT")]
    format: Vec<Placed<BString>>,
    /// Show at most BYTES.
    #[flag(short = 'n', long, value = "BYTES")]
    length: Option<BString>,
    /// Skip the first BYTES.
    #[flag(short = 's', long, value = "BYTES")]
    skip: Option<BString>,
    /// Do not replace repeated lines by `*`.
    #[flag(short = 'v', long)]
    no_squeezing: bool,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

const CANONICAL: [&str; 3] =
    [r#""%08_Ax\n""#, r#""%08_ax  " 8/1 "%02x " "  " 8/1 "%02x ""#, r#""  |" 16/1 "%_p" "|\n""#];

impl Command for Hexdump {
    async fn run(self, cx: &Context) -> Result {
        let formats = self.formats(cx.name() == "hd");
        let layout = Layout::parse(&formats.iter().map(Vec::as_slice).collect::<Vec<_>>())?;
        let count = |option: &Option<BString>| {
            option
                .as_ref()
                .map(|text| size::parse_any_radix(text).ok_or(format!("invalid count: '{text}'")))
                .transpose()
        };
        let mut input = Concatenated::new(cx, &self.files, count(&self.length)?);
        let mut offset = input.skip(count(&self.skip)?.unwrap_or(0)).await?;
        while let Some(block) = input.next_block(layout.block_size).await? {
            if self.no_squeezing || block.repeats == 0 {
                layout.write_block(block.bytes, offset, &mut cx.stdout.buffer());
            } else if block.repeats == 1 {
                cx.stdout.push("*\n");
            }
            offset += block.bytes.len() as u64;
            cx.stdout.drain().await?;
        }
        if offset > 0 {
            layout.write_end(offset, &mut cx.stdout.buffer());
        }
        Ok(())
    }
}

impl Hexdump {
    fn formats(&self, is_hd: bool) -> Vec<Vec<u8>> {
        let simple = |cells: &str| vec![br#""%07_Ax\n""#.to_vec(), format!(r#""%07_ax " {cells} "\n""#).into()];
        let mut given = vec![
            (self.canonical, CANONICAL.map(Vec::from).to_vec()),
            (self.one_byte_octal, simple(r#"16/1 "%03o ""#)),
            (self.one_byte_char, simple(r#"16/1 "%3_c ""#)),
            (self.two_bytes_decimal, simple(r#"8/2 "  %05u ""#)),
            (self.two_bytes_octal, simple(r#"8/2 " %06o ""#)),
            (self.two_bytes_hex, simple(r#"8/2 "   %04x ""#)),
        ];
        given.extend(self.format.iter().map(|format| (format.mark, vec![format.value.to_vec()])));
        given.retain(|(mark, _)| mark.is_set());
        given.sort();
        match (given.is_empty(), is_hd) {
            (true, true) => CANONICAL.map(Vec::from).to_vec(),
            (true, false) => simple(r#"8/2 "%04x ""#),
            _ => given.into_iter().flat_map(|(_, formats)| formats).collect(),
        }
    }
}
