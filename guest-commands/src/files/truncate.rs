//! `truncate`.

use guest_toolkit::prelude::*;

use crate::common::{operands::curly, size};

/// Set the size of each FILE, creating it if need be. Added bytes are zeros.
#[derive(Args)]
pub struct Truncate {
    /// The new size. Before it, `+` adds, `-` takes away, `<` and `>` bound, and `/` and `%` round down and up.
    #[flag(short = 's', long, value = "SIZE")]
    size: Option<BString>,
    /// Start from the size of FILE.
    #[flag(short = 'r', long, value = "FILE")]
    reference: Option<BString>,
    /// Create nothing.
    #[flag(short = 'c', long)]
    no_create: bool,
    #[operands(value = "FILE", required)]
    files: Vec<BString>,
}

impl Command for Truncate {
    async fn run(self, cx: &Context) -> Result {
        let (operator, digits) = match self.size.as_ref().map(|text| text.trim_ascii()) {
            None if self.reference.is_none() => {
                return Err(Error::usage("you must specify either ‘--size’ or ‘--reference’"));
            }
            None => (b'+', &b"0"[..]),
            Some([operator, digits @ ..]) if b"+-<>/%".contains(operator) => (*operator, digits),
            Some(digits) => (b'=', digits),
        };
        let amount = size::parse(digits).ok_or_else(|| format!("Invalid number: {}", curly(digits)))?;
        let reference = self
            .reference
            .map(|name| cx.stat(&name).context(format_args!("cannot stat {}", quote(&name))))
            .transpose()?;
        let flags = if self.no_create { OpenFlags::WRITE } else { OpenFlags::WRITE | OpenFlags::CREATE };
        for name in self.files.iter().filter(|name| !self.no_create || cx.stat(name) != Err(Errno::NotFound)) {
            let Some(file) = cx.or_report(
                cx.open_with(name, flags, 0o666).context(format_args!("cannot open {} for writing", quote(name))),
            ) else {
                continue;
            };
            let old = reference.unwrap_or(file.metadata()).size;
            let new = match operator {
                b'/' | b'%' if amount == 0 => fail!("division by zero"),
                b'+' => old.saturating_add(amount),
                b'-' => old.saturating_sub(amount),
                b'<' => old.min(amount),
                b'>' => old.max(amount),
                b'/' => old - old % amount,
                b'%' => old.div_ceil(amount).saturating_mul(amount),
                _ => amount,
            };
            cx.or_report(file.set_len(new).context(format_args!("failed to truncate {} at {new} bytes", quote(name))));
        }
        Ok(())
    }
}
