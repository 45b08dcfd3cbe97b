//! `paste`.

use guest_toolkit::prelude::*;

use crate::common::{lines, operands};
use guest_text::utf8;

/// Join the first lines of all FILEs with tabs, then the second lines, and so on.
#[derive(Args)]
pub struct Paste {
    /// Join with the characters of LIST in turn; `\0` is none.
    #[flag(short = 'd', long, value = "LIST", default = "\t".into())]
    delimiters: BString,
    /// Join all the lines of each FILE instead.
    #[flag(short = 's', long)]
    serial: bool,
    /// Lines end with NUL.
    #[flag(short = 'z', long)]
    zero_terminated: bool,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

impl Command for Paste {
    async fn run(self, cx: &Context) -> Result {
        let (delimiters, terminator) = (self.delimiters()?, lines::terminator(self.zero_terminated));
        if !self.serial {
            return self.side_by_side(cx, &delimiters, terminator).await;
        }
        for name in &self.files {
            let Some(mut input) = cx.open_or_report(name) else { continue };
            let mut gaps = [&b""[..]].into_iter().chain(delimiters.iter().copied().cycle());
            while let Some(line) = input.next_line(terminator).await? {
                cx.stdout.push(gaps.next().unwrap_or_default());
                cx.stdout.write_all(lines::chomp(line, terminator)).await?;
            }
            cx.stdout.push_byte(terminator);
        }
        Ok(())
    }
}

impl Paste {
    fn delimiters(&self) -> Result<Vec<&[u8]>> {
        let (mut characters, mut delimiters) = (utf8::characters(&self.delimiters), Vec::<&[u8]>::new());
        while let Some(character) = characters.next() {
            delimiters.push(match (character == b"\\").then(|| characters.next()) {
                None => character,
                Some(None) => fail!("delimiter list ends with an unescaped backslash: {}", self.delimiters),
                Some(Some(b"0")) => b"",
                Some(Some(letter)) => {
                    b"btnvfr".find(letter).map_or(letter, |index| &b"\x08\t\n\x0B\x0C\r"[index..=index])
                }
            });
        }
        Ok(if delimiters.is_empty() { vec![b""] } else { delimiters })
    }

    async fn side_by_side(&self, cx: &Context, delimiters: &[&[u8]], terminator: u8) -> Result {
        let mut inputs = self.files.iter().map(|name| operands::open(cx, name)).collect::<Result<Vec<_>>>()?;
        // Every `-` takes its lines from one reader.
        let first_stdin = self.files.iter().position(|name| name == "-");
        let mut row = Vec::new();
        loop {
            let mut has_line = false;
            row.clear();
            for (index, name) in self.files.iter().enumerate() {
                if index > 0 {
                    row.extend_from_slice(delimiters[(index - 1) % delimiters.len()]);
                }
                if let Some(line) =
                    inputs[first_stdin.filter(|_| name == "-").unwrap_or(index)].next_line(terminator).await?
                {
                    row.extend_from_slice(lines::chomp(line, terminator));
                    has_line = true;
                }
            }
            if !has_line {
                return Ok(());
            }
            row.push(terminator);
            cx.stdout.write_all(&row).await?;
        }
    }
}
