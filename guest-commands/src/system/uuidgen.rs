//! `uuidgen`.

use guest_toolkit::prelude::*;

/// Print a random UUID.
#[derive(Args)]
pub struct Uuidgen {
    /// Make version 4, which is the default.
    #[flag(short = 'r', long)]
    _random: bool,
}

impl Command for Uuidgen {
    async fn run(self, cx: &Context) -> Result {
        let mut bytes = [0; 16];
        cx.fill_random(&mut bytes);
        (bytes[6], bytes[8]) = (bytes[6] & 0x0F | 0x40, bytes[8] & 0x3F | 0x80);
        let groups = [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| data_encoding::HEXLOWER.encode(&bytes[group]));
        writeln!(cx.stdout, "{}", groups.join("-"));
        Ok(())
    }
}
