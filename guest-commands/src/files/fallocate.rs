//! `fallocate`.

use guest_toolkit::prelude::*;

use crate::common::{operands, size};

/// Make FILE at least LENGTH bytes long, creating it if need be.
#[derive(Args)]
#[command(synopsis = "-l LENGTH FILE")]
pub struct Fallocate {
    /// The size, such as 10M.
    #[flag(short = 'l', long, value = "LENGTH")]
    length: BString,
    #[operands(value = "FILE", required)]
    files: Vec<BString>,
}

impl Command for Fallocate {
    async fn run(self, cx: &Context) -> Result {
        operands::at_most(&self.files, 1)?;
        let Some(length @ 1..) = size::parse(&self.length) else { fail!("invalid length value specified") };
        let name = &self.files[0];
        let file = cx
            .open_with(name, OpenFlags::WRITE | OpenFlags::CREATE, 0o666)
            .context(format_args!("cannot open {name}"))?;
        file.set_len(length.max(file.metadata().size)).context("fallocate failed")
    }
}
