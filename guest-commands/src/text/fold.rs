//! `fold`.

use guest_toolkit::prelude::*;

use crate::common::{lines, operands};

/// Break the lines of each FILE that are wider than 80 columns.
#[derive(Args)]
#[command(number = "width")]
pub struct Fold {
    /// Break at WIDTH instead.
    #[flag(short = 'w', long, value = "WIDTH", default = "80".into())]
    width: BString,
    /// Break after a blank if there is one.
    #[flag(short = 's', long)]
    spaces: bool,
    /// Count bytes instead of columns.
    #[flag(short = 'b', long)]
    bytes: bool,
    /// Count characters instead of columns.
    #[flag(short = 'c', long)]
    characters: bool,
    #[operands(value = "FILE", default = "-")]
    files: Vec<BString>,
}

impl Command for Fold {
    async fn run(self, cx: &Context) -> Result {
        let width = operands::positive(&self.width, "number of columns")?;
        for name in &self.files {
            let Some(mut input) = cx.open_or_report(name) else { continue };
            // The input may be one endless line, as from /dev/urandom, so it is folded as it comes.
            let mut pending = Vec::new();
            while let Some(piece) = input.next_piece(b'\n').await? {
                pending.extend_from_slice(piece);
                let mut rest = &pending[..];
                while let Some(end) = self.break_in(lines::chomp(rest, b'\n'), width) {
                    cx.stdout.push(&rest[..end]);
                    cx.stdout.push("\n");
                    rest = &rest[end..];
                }
                let kept = if rest.ends_with(b"\n") { 0 } else { rest.len() };
                cx.stdout.write_all(&rest[..rest.len() - kept]).await?;
                pending.drain(..pending.len() - kept);
            }
            cx.stdout.push(pending);
        }
        Ok(())
    }
}

impl Fold {
    /// Where `text` must be broken first, if it is too wide.
    fn break_in(&self, text: &[u8], width: usize) -> Option<usize> {
        let plain = text.iter().take(width).take_while(|byte| matches!(byte, b' '..=b'~')).count();
        let mut column = plain;
        let (end, ..) = text[plain..].char_indices().find(|&(start, end, character)| {
            column = match character {
                _ if self.bytes => column + end - start,
                '\x08' => column.saturating_sub(1),
                '\r' => 0,
                '\t' => column + 8 - column % 8,
                _ if self.characters || character.is_control() => column + 1,
                _ => column + lines::character_width(character),
            };
            column > width && plain + start > 0
        })?;
        let end = plain + end;
        Some(text[..end].rfind_byteset(b" \t").filter(|_| self.spaces).map_or(end, |blank| blank + 1))
    }
}
