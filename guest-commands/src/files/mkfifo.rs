//! `mkfifo`.

use guest_toolkit::prelude::*;

use crate::common::mode;

/// Make a named pipe for each NAME.
#[derive(Args)]
pub struct Mkfifo {
    /// Give it MODE, as chmod reads that.
    #[flag(short = 'm', long, value = "MODE")]
    mode: Option<BString>,
    #[operands(value = "NAME", required)]
    names: Vec<BString>,
}

impl Command for Mkfifo {
    async fn run(self, cx: &Context) -> Result {
        let mode = self.mode.map_or(Some(0o666 & !cx.umask()), |text| mode::apply(&text, 0o666, false, cx.umask()));
        let Some(mode) = mode else { fail!("invalid mode") };
        for name in &self.names {
            cx.or_report(
                cx.mkfifo(name, mode)
                    .and_then(|()| cx.chmod(name, mode))
                    .context(format_args!("cannot create fifo {}", quote(name))),
            );
        }
        Ok(())
    }
}
